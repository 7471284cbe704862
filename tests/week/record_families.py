#!/usr/bin/env python3
"""Makes tests/fixtures/frr-families: a small table of the labelled, VPN and EVPN families, and FRR's replies about it.

It needs root, and the trees of .ci/routers. The commands are those of commands.txt there.
"""

import json
import re
import struct
import tempfile
import time

import nlri
from neighbor import LOCAL_AS, Neighbor, attribute, update
from network import ROUTER, isolate, until
from nlri import VXLAN, mobility, route_target
from router import REPOSITORY, Router, ask_vty

FOLDER = REPOSITORY / "tests/fixtures/frr-families"
PEERS = {11: LOCAL_AS, 12: LOCAL_AS, 13: 64501}
FAMILIES = [family for family in nlri.FAMILIES if family not in ("ipv4", "ipv6")]
ESI, OTHER_ESI = "03:44:38:39:ff:ff:01:00:00:01", "00:11:22:33:44:55:66:77:88:99"
RED, BLUE, LEAF1, LEAF2 = "65000:1", "4200000000:7", "192.0.2.21:2", "192.0.2.22:2"
SELECTION_SECONDS = 2
"""Far more than FRR waits before it chooses best paths."""
IN_VNI = [route_target("65000:100"), VXLAN]


def srv6_service(kind, sid, behavior, transposed=0):
    structure = struct.pack("!BH6B", 1, 6, 40, 24, 16, 0, transposed, 64 * bool(transposed))
    information = b"\0" + nlri.packed(sid) + struct.pack("!xHx", behavior) + structure
    service = b"\0" + struct.pack("!BH", 1, len(information)) + information
    return attribute(0xC0, 40, struct.pack("!BH", kind, len(service)) + service)


def route(host, family, routes, hop="192.0.2.21", communities=(), more=b"", path=()):
    """Internal peers are reflectors."""
    is_internal = PEERS[host] == LOCAL_AS
    path = path if is_internal else (PEERS[host], *path)
    attributes = attribute(0x40, 1, b"\0")
    attributes += attribute(0x40, 2, struct.pack(f"!BB{len(path)}I", 2, len(path), *path) if path else b"")
    if is_internal:
        attributes += attribute(0x40, 5, struct.pack("!I", 100))
        attributes += attribute(0x80, 9, nlri.packed("192.0.2.21" if ":" in hop else hop))
        attributes += attribute(0x80, 10, nlri.packed(f"192.0.2.{host}"))
    attributes += attribute(0x80, 14, nlri.reach(family, hop, routes))
    if communities:
        attributes += attribute(0xC0, 16, b"".join(communities))
    return host, update(attributes=attributes + more)


def vpn_routes():
    red, blue = [route_target(RED)], [route_target(BLUE), route_target("192.0.2.21:5"), route_target("65000:9", 3)]
    several = nlri.labelled("10.0.0.0/8", [100], RED) + nlri.labelled("10.1.0.0/16", [101], RED)
    med_and_community = attribute(0x80, 4, struct.pack("!I", 20)) + attribute(0xC0, 8, struct.pack("!HH", 64501, 7))
    yield route(13, "ipv4-vpn", nlri.labelled("10.1.0.0/16", [300], RED), "192.0.2.13", red, med_and_community, (100,))
    yield route(11, "ipv4-vpn", several, communities=red)
    yield route(12, "ipv4-vpn", nlri.labelled("10.0.0.0/8", [100], RED), communities=red)
    yield route(11, "ipv4-vpn", nlri.labelled("10.1.2.0/24", [1048575], BLUE), "192.0.2.22", blue, path=(64999,))
    yield route(11, "ipv4-vpn", nlri.labelled("0.0.0.0/0", [3], LEAF1), communities=red)
    yield route(11, "ipv4-vpn", nlri.labelled("172.16.100.128/25", [16], LEAF1))
    service = srv6_service(5, "2001:db8:a::", 19, 16)
    yield route(11, "ipv4-vpn", nlri.labelled("10.9.0.0/16", [4096], BLUE), "192.0.2.21", red, service)
    sixes = nlri.labelled("2001:db8:1::/48", [200], RED) + nlri.labelled("2001:db8:1:2::/64", [201], RED)
    yield from (route(host, "ipv6-vpn", sixes, "2001:db8::21", red) for host in (11, 12))
    yield route(11, "ipv6-vpn", nlri.labelled("2001:db8:2::/48", [202], LEAF1), "::ffff:192.0.2.21", blue)
    service = srv6_service(5, "2001:db8:a:0:100::", 18)
    yield route(13, "ipv6-vpn", nlri.labelled("2001:db8:1::/48", [3], BLUE), "2001:db8::13", red, service)


def labelled_routes():
    index = attribute(0xC0, 40, struct.pack("!BH3xI", 1, 7, 21))
    for host, prefix in ((11, "20.0.0.0/24"), (12, "20.0.0.0/24"), (11, "20.0.3.0/24"), (13, "20.0.3.0/24")):
        yield route(host, "ipv4-labeled", nlri.labelled(prefix, [1000 + host]), f"192.0.2.{host}")
    yield route(11, "ipv4-labeled", nlri.labelled("20.0.1.0/24", [500, 501]))
    yield route(11, "ipv4-labeled", nlri.labelled("20.0.2.21/32", [3]), more=index)
    yield from (route(host, "ipv6-labeled", nlri.labelled("2001:db8:3::/48", [2]), "2001:db8::21") for host in (11, 12))
    yield route(13, "ipv6-labeled", nlri.labelled("2001:db8:4::/48", [600]), "2001:db8::13")


def mac(number):
    return f"02:00:00:00:0a:{number:02x}"


def mac_routes():
    routed = [*IN_VNI, route_target("65000:5000"), nlri.router_mac("02:00:00:00:ff:21")]
    for host in (11, 12):
        yield route(host, "evpn", nlri.mac_ip(LEAF1, mac(1), None, [100]), communities=IN_VNI)
        yield route(host, "evpn", nlri.mac_ip(LEAF1, mac(1), "10.1.0.1", [100, 5000]), communities=routed)
    neighbor = [*IN_VNI, bytes.fromhex("0608010000000000"), nlri.DEFAULT_GATEWAY]
    yield route(11, "evpn", nlri.mac_ip(LEAF1, mac(1), "2001:db8:1::1", [100]), communities=neighbor)
    proxy = [*IN_VNI, *(struct.pack("!BBB5x", 6, 8, flags) for flags in (0, 2, 4, 5))]
    yield route(11, "evpn", nlri.mac_ip(LEAF1, mac(2), "10.1.0.2", [100], ESI), communities=proxy)
    yield route(11, "evpn", nlri.mac_ip(LEAF1, mac(2), None, [100], ESI), communities=IN_VNI)
    yield route(11, "evpn", nlri.mac_ip(LEAF1, mac(0), None, [101], tag=7), communities=IN_VNI)
    yield route(11, "evpn", nlri.mac_ip(LEAF2, mac(1), None, [100]), "192.0.2.22", [*IN_VNI, mobility(1)])
    contests = {
        3: [("192.0.2.21", mobility(1)), ("192.0.2.22", mobility(2))],
        4: [("192.0.2.21", mobility(9)), ("192.0.2.22", mobility(0, True))],
        5: [("192.0.2.22", mobility(3)), ("192.0.2.21", mobility(3))],
    }
    for number, rivals in contests.items():
        for host, (vtep, community) in zip((11, 12), rivals, strict=True):
            yield route(host, "evpn", nlri.mac_ip(RED, mac(number), None, [100 + host]), vtep, [*IN_VNI, community])
    yield route(13, "evpn", nlri.mac_ip(RED, mac(3), None, [113], OTHER_ESI), "192.0.2.13", IN_VNI)


def other_evpn_routes():
    layer_2 = [struct.pack("!BBHH2x", 6, 4, flags, 1500) for flags in (0, 1, 2, 4, 7)]
    yield route(11, "evpn", nlri.auto_discovery(LEAF1, ESI, 0, 100), communities=[*IN_VNI, *layer_2])
    for rd, label in ((LEAF1, "0601000000000000"), (LEAF2, "0601010000000640")):
        yield route(11, "evpn", nlri.auto_discovery(rd, ESI, 0xFFFFFFFF, 0), rd[:-2], [*IN_VNI, bytes.fromhex(label)])
        tunnel = attribute(0xC0, 22, nlri.ingress_replication(100, rd[:-2]))
        yield route(11, "evpn", nlri.multicast(rd, rd[:-2]), rd[:-2], IN_VNI, tunnel)
    tunnel = attribute(0xC0, 22, nlri.ingress_replication(200, "2001:db8::23"))
    yield route(13, "evpn", nlri.multicast(BLUE, "2001:db8::23"), "2001:db8::23", IN_VNI, tunnel)
    election = [VXLAN, bytes.fromhex("0602443839ffff01"), bytes.fromhex("060602000000c350")]
    yield route(11, "evpn", nlri.segment(LEAF1, ESI, "192.0.2.21"), communities=election)
    routed = [route_target("65000:5000"), VXLAN, nlri.router_mac("02:00:00:00:ff:21")]
    for prefix in ("10.1.0.0/24", "10.0.0.0/8", "2001:db8:1::/64"):
        yield route(11, "evpn", nlri.ip_prefix(LEAF1, prefix, 5000), communities=routed)
    yield route(13, "evpn", nlri.ip_prefix(BLUE, "10.2.0.0/16", 0, "10.1.0.1"), "192.0.2.13", routed[:2])
    yield route(13, "evpn", nlri.ip_prefix(BLUE, "10.3.0.0/16", 5000, esi=ESI), "192.0.2.13", routed)


def as_mrt(host, message):
    body = struct.pack("!IIHH", PEERS[host], LOCAL_AS, 0, 1) + nlri.packed(f"192.0.2.{host}") + nlri.packed(ROUTER)
    return struct.pack("!IHHI", 1_700_000_000, 16, 4, len(body + message)) + body + message


def configuration():
    lines = ["hostname r1", "route-map nothing deny 1", f"router bgp {LOCAL_AS}", f"bgp router-id {ROUTER}"]
    lines += ["no bgp ebgp-requires-policy", "bgp deterministic-med", "bgp bestpath compare-routerid"]
    lines += ["no bgp default ipv4-unicast"]
    for host, asn in PEERS.items():
        options = [f"remote-as {asn}", "passive", "capability extended-nexthop", "disable-connected-check"]
        lines += [f"neighbor 192.0.2.{host} {option}" for option in options]
    for family in FAMILIES:
        lines.append(f"address-family {nlri.FRR_NAMES[family]}")
        # With soft reconfiguration, FRR loses the PMSI tunnel of an EVPN route.
        options = ["activate", "route-map nothing out"] + ["soft-reconfiguration inbound"] * (family != "evpn")
        for host in PEERS:
            lines += [f"neighbor 192.0.2.{host} {option}" for option in options]
        lines.append("exit-address-family")
    return "\n".join([*lines, ""])


def updates_received(socket):
    peers = json.loads(ask_vty(socket, "enable", "show bgp neighbors json")[1]).values()
    return sum(peer["messageStats"]["updatesRecv"] for peer in peers)


def main():
    isolate()
    messages = [*vpn_routes(), *labelled_routes(), *mac_routes(), *other_evpn_routes()]
    router = Router("sid", [], [], tempfile.TemporaryFile())
    socket = router.tree / "run/frr/bgpd.vty"
    socket.parent.mkdir()
    socket.parent.chmod(0o777)
    socket.with_suffix(".conf").write_text(configuration())
    router.spawn("/usr/lib/frr/bgpd -P 0 --no_zebra --v6-with-v4-nexthops -f /run/frr/bgpd.conf")
    until("bgpd", socket.exists)
    neighbors = {host: Neighbor(host, asn, families=FAMILIES) for host, asn in PEERS.items()}
    for neighbor in neighbors.values():
        until("a session", lambda neighbor=neighbor: neighbor.up() or neighbor.link)
    for count, (host, message) in enumerate(messages, 1 + len(PEERS) * len(FAMILIES)):
        # One at a time, since the reason that FRR gives for its choice depends on their order.
        neighbors[host].send(message)
        until("an UPDATE to arrive", lambda count=count: updates_received(socket) == count, 10)
    time.sleep(SELECTION_SECONDS)
    opens = [(host, neighbor.open_message()) for host, neighbor in neighbors.items()]
    (FOLDER / "table.mrt").write_bytes(b"".join(as_mrt(*one) for one in opens + messages))
    with (FOLDER / "replies.txt").open("w") as replies:
        for command in re.findall(r"^(show.*?)(?:  => .*)?$", (FOLDER / "commands.txt").read_text(), re.MULTILINE):
            status, text = ask_vty(socket, "enable", command)
            replies.write(f"### {command}\nstatus {status}\n{text}\n")


if __name__ == "__main__":
    main()
