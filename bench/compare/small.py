"""Compares the memory of two binaries with many peers or views, each so small that it costs more than its routes."""

import contextlib
import time
from functools import partial
from pathlib import Path

from harness import wire
from harness.churn import nth_prefix
from harness.comparison import Comparison, Figure, print_ratio_head
from harness.core import Daemon, live_daemon, megabytes, wait_until
from harness.loadgen import BgpSession, BmpSession, nth_peer, packed

PEERS = 1000
ROUTES_PER_PEER = 200
VIEWS = 5000
ROUTES_PER_VIEW = 20
ROUTES_PER_SET = 5
PASSING_ROUTES = 12_000_000
ONE_SURVIVOR_IN = 64
SECONDS_TO_GIVE_BACK = 25


def small_table(peer: wire.Peer, first_prefix: int, size: int) -> list[bytes]:
    routes = []
    for n in range(first_prefix, first_prefix + size):
        origin_as = 100_000 + n // ROUTES_PER_SET
        routes.append(wire.Route(1, nth_prefix(n), wire.basic_attrs(peer.asn, origin_as)))
    return packed(routes)


def resident_with(live: Daemon, paths: int) -> float:
    """Measures first and counts afterwards, because listing thousands of views takes memory itself."""

    def has_stopped_growing() -> bool:
        before = megabytes(live.pid)
        time.sleep(0.5)
        return megabytes(live.pid) <= before

    wait_until("the memory to settle", has_stopped_growing)
    resident = megabytes(live.pid)
    if (counted := live.paths()) != paths:
        raise RuntimeError(f"the daemon has {counted} paths of {paths}")
    return resident


def many_peers(binary: Path, share_prefixes: bool) -> list[Figure]:
    with live_daemon(binary) as live, contextlib.ExitStack() as sessions:
        port = live.bgp_port
        for index in range(PEERS):
            session = BgpSession(port, nth_peer(index))
            sessions.callback(session.close)
            first_prefix = 0 if share_prefixes else index * ROUTES_PER_PEER
            session.send_table(small_table(session.peer, first_prefix, ROUTES_PER_PEER))
        resident = resident_with(live, PEERS * ROUTES_PER_PEER)
    prefixes = "the same prefixes" if share_prefixes else "distinct prefixes"
    return [Figure(f"{PEERS:,} BGP peers of {ROUTES_PER_PEER} routes, {prefixes}", resident, "MB")]


def many_views(binary: Path) -> list[Figure]:
    """One router with a peer in each of its VRFs."""
    peers = [nth_peer(index)._replace(distinguisher=index + 1) for index in range(VIEWS)]
    with live_daemon(binary) as live:
        with contextlib.closing(BmpSession(live.feed_port(is_bmp=True), peers[0])) as router:
            for index, peer in enumerate(peers):
                if peer != router.peer:
                    router.peer_up(peer)
                router.send_table(small_table(peer, index * ROUTES_PER_VIEW, ROUTES_PER_VIEW))
            resident = resident_with(live, VIEWS * ROUTES_PER_VIEW)
    return [Figure(f"{VIEWS:,} BMP views of {ROUTES_PER_VIEW} routes", resident, "MB")]


def survivors(binary: Path) -> list[Figure]:
    """A few routes of one peer lie scattered among those of another, which leaves."""
    with live_daemon(binary) as live, contextlib.closing(BgpSession(live.bgp_port, nth_peer(0))) as staying:
        with contextlib.closing(BgpSession(live.bgp_port, nth_peer(1))) as leaving:
            for first in range(0, PASSING_ROUTES, ONE_SURVIVOR_IN * 100):
                prefixes = [nth_prefix(n) for n in range(first, first + ONE_SURVIVOR_IN * 100)]
                attrs = partial(wire.basic_attrs, 64_500, 100_000 + first)
                leaving.send_updates(list(wire.updates(1, attrs(1), prefixes)))
                staying.send_updates(list(wire.updates(1, attrs(2), prefixes[::ONE_SURVIVOR_IN])))
            left = PASSING_ROUTES // ONE_SURVIVOR_IN
            live.wait_for_paths(PASSING_ROUTES + left)
        live.wait_for_paths(left)
        time.sleep(SECONDS_TO_GIVE_BACK)
        return [Figure(f"{left:,} routes that have outlived {PASSING_ROUTES:,}", megabytes(live.pid), "MB")]


def run(comparison: Comparison) -> None:
    print_ratio_head("Resident memory with small tables")
    comparison.alternate(comparison.binaries, partial(many_peers, share_prefixes=False))
    comparison.alternate(comparison.binaries, partial(many_peers, share_prefixes=True))
    comparison.alternate(comparison.binaries, many_views)
    comparison.alternate(comparison.binaries, survivors)
