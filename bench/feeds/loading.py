"""Loading over BGP and BMP, peers that go down, and dumps under churn."""

import json
import statistics
import time
from pathlib import Path

from harness import loadgen, peers, wire
from harness.churn import Churn, nth_prefix
from harness.core import Daemon, curl, free_port, live_daemon, megabytes, percentile, report, table, timed, wait_until
from harness.loadgen import BgpSession, BmpSession, Feed, Session, nth_peer


def load(binary: Path, feeds: list[Feed], kind: type[Session]) -> tuple[float, float]:
    """The seconds from the first UPDATE until every route is counted, and the memory then."""
    with live_daemon(binary) as live, loadgen.feeding(live.feed_port(kind is BmpSession), feeds, kind) as (start, _):
        live.wait_for_paths(sum(feed.routes for feed in feeds))
        return time.perf_counter() - start, megabytes(live.pid)


def bird_load(tree: Path, feeds: list[Feed]) -> tuple[float, float]:
    port = free_port()
    with peers.bird(tree, port, [f.peer for f in feeds]) as (pid, routes), loadgen.feeding(port, feeds) as (start, _):
        wait_until("BIRD's table", lambda: routes() == sum(feed.routes for feed in feeds), pause=0.1)
        return time.perf_counter() - start, megabytes(pid)


def loads(binary: Path, tree: Path | None) -> None:
    for name, path in [
        ("1.23M routes from one peer", table()),
        ("4.92M from four", table(4)),
        ("50 feeds of 200k", table(50, 200_000, 0)),
    ]:
        feeds = loadgen.feeds(path)
        routes, seconds = sum(feed.routes for feed in feeds), 0.0
        for protocol, kind in [("BMP", BmpSession), ("BGP", BgpSession)]:
            seconds, size = sorted(load(binary, feeds, kind) for _ in range(3))[1]
            report(f"{name}, {protocol}", f"{seconds:.2f} s, {routes / seconds / 1e6:.1f}M a second, {size:.0f} MB")
        if tree and len(feeds) < 50:
            theirs, size = bird_load(tree, feeds)
            report("The same into BIRD", f"{theirs:.1f} s, {theirs / seconds:.1f} times as long, {size:.0f} MB")


def large_peer_down(binary: Path) -> None:
    feeds = loadgen.feeds(table(4))[:2]
    with live_daemon(binary) as live, loadgen.feeding(live.bgp_port, feeds) as (_, sessions):
        live.wait_for_paths(2 * feeds[0].routes)
        other, vty = BgpSession(live.bgp_port, nth_peer(9)), live.vty()
        waits = [round_trip(live, other, 0)]
        start = time.perf_counter()
        sessions[0].close()
        while vty.routes() > feeds[1].routes + 1:
            waits.append(round_trip(live, other, len(waits)))
        gone = time.perf_counter() - start
        # Its memory is given back afterwards, in short steps.
        while time.perf_counter() < start + 1:
            waits.append(round_trip(live, other, len(waits)))
        report("A peer with 1.23M routes goes down", f"out of every reply in {1e3 * gone:.0f} ms")
        figures = f"median {1e3 * statistics.median(waits):.1f} ms, worst {1e3 * max(waits):.1f} ms"
        report("Meanwhile, from another peer's UPDATE to the lookup that shows it", figures)


def round_trip(live: Daemon, session: Session, mark: int) -> float:
    start = time.perf_counter()
    session.send_updates([wire.update(wire.basic_attrs(session.peer.asn, 1 + mark), b"\x08\x0a")])
    while not live.get("/bgp/ipv4?prefix=10.0.0.0/8&format=csv&fields=originAs").endswith(b"\n%d\r\n" % (1 + mark)):
        pass
    return time.perf_counter() - start


def small_peer_flaps(binary: Path) -> None:
    feeds = loadgen.feeds(table(50, 200_000, 0))
    with live_daemon(binary) as live, loadgen.feeding(live.bgp_port, feeds):
        live.wait_for_paths(10_000_000)
        routes = wire.update(wire.basic_attrs(1), b"".join(map(nth_prefix, range(100))))

        def flap() -> None:
            session = BgpSession(live.bgp_port, nth_peer(64))
            session.send_updates([routes])
            live.wait_for_paths(10_000_100, pause=0)
            session.close()
            live.wait_for_paths(10_000_000, pause=0)

        report("100 flaps of a peer with 100 routes, beside 10M paths", f"{sum(timed(flap) for _ in range(100)):.2f} s")


def dumps_under_churn(binary: Path) -> None:
    with live_daemon(binary, "--mrt", table()) as live:
        quiet = [BgpSession(live.bgp_port, nth_peer(10 + n), hold_time=3) for n in range(20)]
        churn = Churn(BgpSession(live.bgp_port, nth_peer(9)), 100_000)
        churn.fill()
        dump = live.folder / "dump"
        with churn.running(100_000):
            start, first = time.perf_counter(), live.updates()
            times = [curl(live.url + "/bgp/ipv4/detail")[2] for _ in range(10)]
            curl(live.url + "/bgp/ipv4", "-o", str(dump))
            rate = (live.updates() - first) * Churn.CHANGES_PER_UPDATE / (time.perf_counter() - start)
        # The total is a counter of the snapshot's, which a walk of a moving table would miss.
        text = dump.read_bytes()
        is_instant = text.count(b'"peerId"') == json.loads(b"{" + text[text.rindex(b'"totalRoutes"') :])["totalPaths"]
        up = sum(session.up for session in quiet)
        figures = f"median {percentile(times, 0.5):.2f} s; {'one' if is_instant else 'NOT one'} instant"
        report(
            f"Dumps during {rate:,.0f} changes a second", f"{figures}; {up} of 20 peers on a 3 s hold time stayed up"
        )


def run(binary: Path, tree: Path | None) -> None:
    loads(binary, tree)
    large_peer_down(binary)
    small_peer_flaps(binary)
    dumps_under_churn(binary)
