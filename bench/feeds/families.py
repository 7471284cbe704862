"""VPNv4 and EVPN tables from two reflectors, beside FRR. With FRR it takes root, 12 GB and a quiet machine."""

import argparse
import ipaddress
import random
import statistics
import struct
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import loadgen, peers, wire
from harness.core import Daemon, Vty, build, free_port, live_daemon, megabytes, peak_rise, report, timed, wait_until
from harness.wire import attr, words

DISTINGUISHERS, EDGES = 5000, 100
VPN_ROUTES, MACS = 2_000_000, 1_000_000
ROUTES_PER_SET = 20
"""A site has about so many prefixes, and an UPDATE so many MACs."""
VXLAN = bytes.fromhex("030c000000000008")


def edge(number: int) -> bytes:
    """The router that has the distinguisher of this number."""
    return wire.ip(f"198.18.0.{number % EDGES + 1}")


def distinguisher(number: int) -> bytes:
    return b"\0\1" + edge(number) + struct.pack("!H", number // EDGES)


def customer(number: int) -> int:
    """Each is on ten routers."""
    return 10_000 + number // 10


def route_target(number: int) -> bytes:
    return struct.pack("!BBHI", 0, 2, 65_000, customer(number))


def networks_of(number: int) -> list[int]:
    """Each /26 of 10.0.0.0/8 is in about eight RDs. FRR takes time in the square of that number to load them."""
    chosen = random.Random(number).sample(range(1 << 18), VPN_ROUTES // DISTINGUISHERS)
    return [10 << 24 | network << 6 for network in chosen]


def vpn_updates() -> Iterator[tuple[int, bytes, bytes]]:
    """The number of a distinguisher, attributes and routes. Each route has a label of its own."""
    rng = random.Random(1)
    for number in range(DISTINGUISHERS):
        networks = networks_of(number)
        for first in range(0, len(networks), ROUTES_PER_SET):
            attrs = attr(0x40, 2, wire.segment(2, [64_512 + rng.randrange(400)]))
            attrs += attr(0x80, 4, words([rng.randrange(4) * 10])) + attr(0xC0, 16, route_target(number))
            routes = b""
            for at, network in enumerate(networks[first : first + ROUTES_PER_SET], first):
                label = 16 + number // EDGES * len(networks) + at
                routes += words([114 << 24 | label << 4 | 1]) + distinguisher(number) + words([network])
            yield number, attrs, routes


def host(index: int) -> tuple[bytes, bytes]:
    """A MAC and an address that no other has, in no order."""
    scrambled = index * 2_654_435_761 % (1 << 24)
    return b"\2\0\0" + scrambled.to_bytes(3, "big"), words([10 << 24 | scrambled])


def mac_updates() -> Iterator[tuple[int, bytes, bytes]]:
    for first in range(0, MACS, ROUTES_PER_SET):
        number, routes = first * DISTINGUISHERS // MACS, b""
        for mac, address in map(host, range(first, first + ROUTES_PER_SET)):
            fields = distinguisher(number) + bytes(14) + b"\x30" + mac + b"\x20" + address
            routes += bytes([2, len(fields) + 3]) + fields + customer(number).to_bytes(3, "big")
        yield number, attr(0x40, 2, b"") + attr(0xC0, 16, route_target(number) + VXLAN), routes


def vpn_questions(rng: random.Random) -> dict[str, str]:
    address = ipaddress.ip_address(rng.choice(networks_of(rng.randrange(DISTINGUISHERS))) + 1)
    return {
        "An address, in all RDs": f"route/{address}",
        "What a route target imports": f"?route-target=65000:{customer(rng.randrange(DISTINGUISHERS))}&best=true",
    }


def evpn_questions(rng: random.Random) -> dict[str, str]:
    mac, address = host(rng.randrange(MACS))
    return {
        "Where a MAC is": f"locate/{mac.hex(':')}",
        "Where an address is": f"locate/{ipaddress.ip_address(address)}",
        "The routes of a MAC": f"?mac={mac.hex(':')}",
    }


class Table(NamedTuple):
    keyword: str
    codes: wire.Family
    frr_name: str
    dump: str
    routes: int
    updates: Callable[[], Iterator[tuple[int, bytes, bytes]]]
    questions: Callable[[random.Random], dict[str, str]]


TABLES = [
    Table("ipv4-vpn", (1, 128), "ipv4 vpn", "detail-routes json", VPN_ROUTES, vpn_updates, vpn_questions),
    Table("evpn", (25, 70), "l2vpn evpn", "route detail json", MACS, mac_updates, evpn_questions),
]


def reflectors(table: Table) -> list[loadgen.Feed]:
    updates, family = list(table.updates()), struct.pack("!HB", *table.codes)
    feeds = []
    for index in range(2):
        peer, messages = loadgen.nth_peer(index)._replace(asn=65_000, families=(table.codes,)), []
        for number, attrs, routes in updates:
            hop = bytes(8 if table.keyword == "ipv4-vpn" else 0) + edge(number)
            reach = attr(0x80, wire.MP_REACH, family + bytes([len(hop)]) + hop + b"\0" + routes)
            reflected = attr(0x80, 9, edge(number)) + attr(0x80, 10, wire.ip(peer.router_id))
            messages.append(wire.update(reach + attr(0x40, 1, b"\0") + attr(0x40, 5, words([100])) + reflected + attrs))
        feeds.append(loadgen.Feed(peer, messages, table.routes))
    return feeds


def report_questions(live: Daemon, table: Table) -> None:
    rng = random.Random(2)
    rounds = [table.questions(rng) for _ in range(200)]
    for name in rounds[0]:
        paths = [f"/bgp/{table.keyword}{'' if one[name][0] == '?' else '/'}{one[name]}" for one in rounds]
        if min(len(live.get(path)) for path in paths[:5]) < 300:
            raise RuntimeError(f"{name}: nothing is found")
        times = [timed(partial(live.get, path)) * 1000 for path in paths]
        report(name, f"{statistics.median(times):.1f} ms, and {max(times):.1f} ms at worst")


def report_dump(name: str, pid: int, vty: Vty, table: Table, tries: int) -> float:
    command, sizes, times = f"show bgp {table.frr_name} {table.dump}", [], []

    def dump() -> None:
        for _ in range(tries):
            times.append(timed(lambda: sizes.append(vty.ask(command))))

    rise, seconds = peak_rise(pid, dump), statistics.median(times)
    report(f"{name}: `{command}`", f"{seconds:.2f} s for {sizes[0] / 1e6:.0f} MB, with a rise of {rise:.1f} MB")
    return seconds


def measure_ours(binary: Path, table: Table, feeds: list[loadgen.Feed]) -> tuple[float, float]:
    """The resident MB, and the seconds of a dump."""
    with live_daemon(binary) as live, loadgen.feeding(live.bgp_port, feeds) as (start, _):
        live.wait_for_paths(2 * table.routes)
        seconds, resident = time.perf_counter() - start, megabytes(live.pid)
        report("ribstream: loading", f"{seconds:.2f} s, in {resident:.0f} MB")
        seconds = report_dump("ribstream", live.pid, live.vty(), table, tries=5)
        report_questions(live, table)
        return resident, seconds


def measure_frr(tree: Path, table: Table, feeds: list[loadgen.Feed]) -> tuple[float, float]:
    port = free_port()
    router = peers.frr(tree, port, [feed.peer for feed in feeds], [table.frr_name])
    with router as (pid, vty), loadgen.feeding(port, feeds) as (start, sessions):

        def has_all() -> bool:
            # FRR leaves the end of a burst unread until more bytes arrive.
            for session in sessions:
                session.send(wire.message(wire.KEEPALIVE))
            return vty.routes() == 2 * table.routes

        wait_until("FRR's table", has_all, pause=0.5)
        seconds = time.perf_counter() - start
        peers.wait_until_idle(pid)
        resident = megabytes(pid)
        report("FRR: loading", f"{seconds:.1f} s, in {resident:.0f} MB")
        return resident, report_dump("FRR", pid, vty, table, tries=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="ipv4-vpn or evpn; both by default")
    parser.add_argument("--peers-tree", type=Path, metavar="DIR", help="a Debian tree with frr, to compare with")
    parser.add_argument("--binary", type=Path, help="one that is built already")
    args = parser.parse_args()
    if unknown := set(args.families) - {table.keyword for table in TABLES}:
        parser.error(f"no such family: {', '.join(unknown)}")
    binary = args.binary or build()
    for table in (table for table in TABLES if not args.families or table.keyword in args.families):
        print(f"\n| {table.keyword} | |\n|---|---|")
        feeds = reflectors(table)
        resident, seconds = measure_ours(binary, table, feeds)
        if args.peers_tree:
            their_resident, their_seconds = measure_frr(args.peers_tree, table, feeds)
            report("FRR / ribstream", f"dump {their_seconds / seconds:.1f}, memory {their_resident / resident:.1f}")
