"""Routes of the labelled, VPN and EVPN families, and their attributes, as bytes."""

import ipaddress
import struct

FAMILIES = {
    "ipv4": (1, 1),
    "ipv6": (2, 1),
    "ipv4-vpn": (1, 128),
    "ipv6-vpn": (2, 128),
    "ipv4-labeled": (1, 4),
    "ipv6-labeled": (2, 4),
    "evpn": (25, 70),
}
FRR_NAMES = {
    "ipv4": "ipv4 unicast",
    "ipv6": "ipv6 unicast",
    "ipv4-vpn": "ipv4 vpn",
    "ipv6-vpn": "ipv6 vpn",
    "ipv4-labeled": "ipv4 labeled-unicast",
    "ipv6-labeled": "ipv6 labeled-unicast",
    "evpn": "l2vpn evpn",
}
VXLAN = bytes.fromhex("030c000000000008")
DEFAULT_GATEWAY = bytes.fromhex("030d000000000000")
NO_ESI = "00" * 10


def packed(address):
    return ipaddress.ip_address(address).packed


def octets(text):
    return bytes.fromhex(text.replace(":", ""))


def family_code(family):
    return struct.pack("!HB", *FAMILIES[family])


def administered(text):
    """The type and the six bytes of `65000:1`, `192.0.2.1:1` or `4200000000:1`."""
    owner, number = text.split(":")
    if "." in owner:
        return 1, packed(owner) + struct.pack("!H", int(number))
    kind = 2 if int(owner) > 0xFFFF else 0
    return kind, struct.pack("!IH" if kind else "!HI", int(owner), int(number))


def distinguisher(text):
    kind, value = administered(text)
    return bytes([0, kind]) + value


def labelled(prefix, labels, rd=None):
    """With no labels it is the withdrawal of RFC 8277, 2.4."""
    network = ipaddress.ip_network(prefix)
    fields = [label << 4 for label in labels[:-1]] + [labels[-1] << 4 | 1 if labels else 0x800000]
    head = b"".join(field.to_bytes(3, "big") for field in fields) + (distinguisher(rd) if rd else b"")
    address = network.network_address.packed[: (network.prefixlen + 7) // 8]
    return bytes([8 * len(head) + network.prefixlen]) + head + address


def evpn(kind, rd, *fields):
    body = distinguisher(rd) + b"".join(fields)
    return bytes([kind, len(body)]) + body


def sized(address):
    value = packed(address) if address else b""
    return bytes([8 * len(value)]) + value


def vnis(*numbers):
    return b"".join(number.to_bytes(3, "big") for number in numbers)


def auto_discovery(rd, esi, tag, vni):
    return evpn(1, rd, octets(esi), struct.pack("!I", tag), vnis(vni))


def mac_ip(rd, mac, ip, labels, esi=NO_ESI, tag=0):
    return evpn(2, rd, octets(esi), struct.pack("!IB", tag, 48), octets(mac), sized(ip), vnis(*labels))


def multicast(rd, vtep, tag=0):
    return evpn(3, rd, struct.pack("!I", tag), sized(vtep))


def segment(rd, esi, vtep):
    return evpn(4, rd, octets(esi), sized(vtep))


def ip_prefix(rd, prefix, vni, gateway=None, esi=NO_ESI, tag=0):
    network = ipaddress.ip_network(prefix)
    address = network.network_address.packed
    gateway = packed(gateway) if gateway else bytes(len(address))
    return evpn(5, rd, octets(esi), struct.pack("!IB", tag, network.prefixlen), address, gateway, vnis(vni))


def reach(family, next_hop, routes):
    """The value of MP_REACH."""
    hop = bytes(8 * family.endswith("vpn") * (family != "evpn")) + packed(next_hop)
    return family_code(family) + bytes([len(hop)]) + hop + b"\0" + routes


def route_target(text, subtype=2):
    kind, value = administered(text)
    return bytes([kind, subtype]) + value


def mobility(sequence, is_sticky=False):
    return struct.pack("!BBBxI", 6, 0, is_sticky, sequence)


def router_mac(mac):
    return b"\6\3" + octets(mac)


def ingress_replication(vni, vtep):
    """The value of PMSI_TUNNEL."""
    return b"\0\6" + vnis(vni) + packed(vtep)
