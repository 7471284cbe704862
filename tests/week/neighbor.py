"""A scripted BGP speaker, and what the router is told about it."""

import contextlib
import dataclasses
import ipaddress
import socket
import struct
import threading
import time

import nlri
from network import ROUTER, hang_up, in_background

LOCAL_AS = 65000
OPEN, UPDATE, NOTIFICATION, KEEPALIVE, ROUTE_REFRESH = range(1, 6)
RESTART_SECONDS = 12


@dataclasses.dataclass(frozen=True)
class Route:
    as_path: tuple
    med: int
    community: int
    local_pref: int


def message(kind, body=b""):
    return b"\xff" * 16 + struct.pack("!HB", 19 + len(body), kind) + body


def attribute(flags, code, value):
    return bytes([flags, code, len(value)]) + value


def update(withdrawn=b"", attributes=b"", announced=b""):
    counted = (struct.pack("!H", len(part)) + part for part in (withdrawn, attributes))
    return message(UPDATE, b"".join(counted) + announced)


def withdrawal(family, routes=b""):
    """With no routes, it is the End-of-RIB."""
    if family == "ipv4":
        return update(withdrawn=routes)
    return update(attributes=attribute(0x80, 15, nlri.family_code(family) + routes))


class Neighbor:
    """It remembers what it announces, and sends it again whenever it comes up."""

    def __init__(self, host, asn, is_graceful=False, families=("ipv4", "ipv6")):
        self.host = host
        self.address = f"192.0.2.{host}"
        self.asn = asn
        self.router_address = ROUTER
        self.is_graceful = is_graceful
        self.families = families
        self.has_add_path = False
        self.routes = {}
        """By prefix and path id."""
        self.is_configured = True
        self.is_shut_down = False
        self.policy = "plain"
        """The router's import policy for it: `plain`, `refuse` or `prefer`."""
        self.has_had_refusals = False
        self.link = None
        self.lock = threading.Lock()

    def next_hop(self, prefix):
        return f"2001:db8::{self.host}" if ":" in prefix else self.address

    def up(self):
        """Tries once."""
        self.link = self._connect()
        if not self.link:
            return
        in_background(self._listen, self.link)
        in_background(self._keep_alive, self.link)
        self._send_table()
        self.send(b"".join(map(withdrawal, self.families)))

    def down(self):
        link, self.link = self.link, None
        if link:
            hang_up(link)

    def announce(self, prefix, path_id, route):
        self.routes[prefix, path_id] = route
        self.send(self._announcement(prefix, path_id, route))

    def withdraw(self, prefix, path_id):
        del self.routes[prefix, path_id]
        self.send(withdrawal("ipv6" if ":" in prefix else "ipv4", self._nlri(prefix, path_id)))

    def _nlri(self, prefix, path_id):
        network = ipaddress.ip_network(prefix)
        packed = bytes([network.prefixlen]) + network.network_address.packed[: (network.prefixlen + 7) // 8]
        return struct.pack("!I", path_id) * self.has_add_path + packed

    def _attributes(self, route):
        """All but the next hop."""
        hops = len(route.as_path)
        attributes = attribute(0x40, 1, b"\0")
        attributes += attribute(0x40, 2, struct.pack(f"!BB{hops}I", 2, hops, *route.as_path) if hops else b"")
        attributes += attribute(0x80, 4, struct.pack("!I", route.med))
        if self.asn == LOCAL_AS:
            attributes += attribute(0x40, 5, struct.pack("!I", route.local_pref))
        return attributes + attribute(0xC0, 8, struct.pack("!HH", self.asn, route.community))

    def _announcement(self, prefix, path_id, route):
        attributes, next_hop, encoded = self._attributes(route), self.next_hop(prefix), self._nlri(prefix, path_id)
        if ":" in prefix:
            return update(attributes=attributes + attribute(0x80, 14, nlri.reach("ipv6", next_hop, encoded)))
        return update(attributes=attributes + attribute(0x40, 3, nlri.packed(next_hop)), announced=encoded)

    def _for_each_family(self, flags):
        return b"".join(nlri.family_code(family) + bytes([flags]) for family in self.families)

    def open_message(self):
        capabilities = [(1, struct.pack("!HxB", *nlri.FAMILIES[family])) for family in self.families]
        capabilities += [(2, b""), (65, struct.pack("!I", self.asn))]
        if "ipv4-vpn" in self.families:
            capabilities.append((5, struct.pack("!HHH", 1, 128, 2)))
        if self.has_add_path:
            capabilities.append((69, self._for_each_family(2)))
        if self.is_graceful:
            capabilities.append((64, struct.pack("!H", RESTART_SECONDS) + self._for_each_family(0x80)))
        listed = b"".join(bytes([2, len(value) + 2, code, len(value)]) + value for code, value in capabilities)
        head = struct.pack("!BHH", 4, self.asn, 180) + socket.inet_aton(self.address)
        return message(OPEN, head + bytes([len(listed)]) + listed)

    def _connect(self):
        with contextlib.suppress(OSError):
            link = socket.create_connection((self.router_address, 179), timeout=10, source_address=(self.address, 0))
            link.settimeout(None)
            link.sendall(self.open_message() + message(KEEPALIVE))
            if [receive(link), receive(link)] == [OPEN, KEEPALIVE]:
                return link
            link.close()
        return None

    def send(self, data):
        with self.lock, contextlib.suppress(OSError):
            if link := self.link:
                link.sendall(data)

    def _send_table(self):
        self.send(b"".join(self._announcement(*key, route) for key, route in list(self.routes.items())))

    def _listen(self, link):
        with contextlib.suppress(OSError):
            while (kind := receive(link)) != NOTIFICATION:
                if kind == ROUTE_REFRESH:
                    self._send_table()
        hang_up(link)
        if self.link is link:
            self.link = None

    def _keep_alive(self, link):
        # FRR leaves the end of a burst unread until more bytes arrive.
        while self.link is link:
            self.send(message(KEEPALIVE))
            time.sleep(0.5)


def receive(link):
    """Reads a message, and returns its type."""
    head = link.recv(19, socket.MSG_WAITALL)
    if len(head) < 19:
        raise ConnectionError("closed by the router")
    if size := int.from_bytes(head[16:18], "big") - 19:
        link.recv(size, socket.MSG_WAITALL)
    return head[18]
