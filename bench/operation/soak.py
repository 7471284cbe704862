"""Runs the daemon under churn, flaps of a small and of a full peer, fast and slow dumps, followers and hang-ups.

It exits with 1 if a dump is cut, a follower is cut or reset, the table differs from the generator's at the end, or
resident memory has grown by more than a tenth since minute two.
"""

import argparse
import contextlib
import ipaddress
import itertools
import socket
import statistics
import struct
import sys
import time
from collections import defaultdict
from pathlib import Path

from harness import loadgen, wire
from harness.churn import Churn
from harness.core import Daemon, full_table, live_daemon, megabytes, report, wait_until
from harness.loadgen import BgpSession, nth_peer
from harness.readers import Follower, Reply, SlowReader

CHANGES_PER_SECOND = 10_000
SECONDS_BETWEEN_ROUNDS = 3
# The full peer is up in the first half of this many rounds.
ROUNDS_PER_FULL_FLAP = 4
FAST_DUMPS = ["/bgp/ipv4/detail", "/bgp/ipv6?format=text", "/bgp/ipv4?format=mrt", "/metrics"]
# At this rate each of these outlasts a whole flap of the full peer.
SLOW_DUMPS = ["/bgp/ipv4/detail", "/bgp/ipv4?format=ndjson"]
SLOW_BYTES_PER_SECOND = 20e6
FOLLOWER_QUERIES = ["", "&best=true", "&origin-as=1", "&format=sse"]


def hang_up(live: Daemon, path: str) -> None:
    with socket.create_connection(("127.0.0.1", live.port)) as client:
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        client.recv(1 << 16)


def prefix_text(afi: int, prefix: bytes) -> str:
    address = ipaddress.ip_address(prefix[1:].ljust(4 if afi == 1 else 16, b"\0"))
    return f"{address}/{prefix[0]}"


def as_path_text(attrs: bytes) -> str:
    """Of a path that is one sequence, as all of mktable's are."""
    segment = next(value for _, code, value in wire.split_attrs(attrs) if code == 2)
    return " ".join(str(asn) for (asn,) in struct.iter_unpack("!I", segment[2:]))


def has_rows(live: Daemon, peer: wire.Peer, column: str, expected: list[str]) -> bool:
    """Whether the peer's routes are just these, each written as `PREFIX,COLUMN`."""
    rows = []
    for family in ("ipv4", "ipv6"):
        reply = live.get(f"/bgp/{family}?peer={peer.address}&format=csv&fields=prefix,{column}")
        rows += reply.decode().splitlines()[1:]
    return sorted(rows) == sorted(expected)


class Peers:
    """The live peers: one that churns, a small one that flaps, and a full one that flaps."""

    def __init__(self, live: Daemon, mrt: Path) -> None:
        self.live = live
        self.mrt = mrt
        self.full_feed = loadgen.feeds(mrt)[0]
        # None while the full peer is down.
        self.full_session: BgpSession | None = None
        self.full_flaps = 0
        self.small = Churn(BgpSession(live.bgp_port, nth_peer(9)), 20_000)
        self.steady = Churn(BgpSession(live.bgp_port, nth_peer(8)), 100_000)
        self.steady.fill()

    def flap_small(self) -> None:
        self.small.session.close()
        self.small.session = BgpSession(self.live.bgp_port, self.small.session.peer)
        self.small.meds = {}
        self.small.fill()

    def bring_full_up(self) -> None:
        if self.full_session is None:
            self.full_session = BgpSession(self.live.bgp_port, self.full_feed.peer)
            self.full_session.send_table(self.full_feed.messages)

    def take_full_down(self) -> None:
        if self.full_session is not None:
            self.full_session.close()
            self.full_session = None
            self.full_flaps += 1

    def are_mirrored(self) -> bool:
        """Whether the daemon has each peer's routes and no others, once the full peer is up and nothing changes."""
        # The daemon has the full table twice: from the file and from the peer.
        paths = 2 * self.full_feed.routes + len(self.steady.meds) + len(self.small.meds)
        if self.live.paths() != paths:
            return False
        for churn in (self.steady, self.small):
            meds = [f"{prefix_text(1, prefix)},{med}" for prefix, med in churn.meds.items()]
            if not has_rows(self.live, churn.session.peer, "med", meds):
                return False
        routes = (route for _, route in wire.read_routes(self.mrt))
        as_paths = [f"{prefix_text(afi, prefix)},{as_path_text(attrs)}" for afi, prefix, attrs in routes]
        return has_rows(self.live, self.full_feed.peer, "asPath", as_paths)


class Clients:
    """The readers of the table, and how they have fared."""

    def __init__(self, live: Daemon) -> None:
        self.live = live
        self.fast_paths = itertools.cycle(FAST_DUMPS)
        self.fast_dumps: list[Reply] = []
        self.slow_readers = [SlowReader(live, path, SLOW_BYTES_PER_SECOND) for path in SLOW_DUMPS]
        self.followers = {query: Follower(live, query) for query in FOLLOWER_QUERIES}
        self.lost_followers = 0

    def read_and_hang_up(self) -> None:
        reply = Reply(self.live, next(self.fast_paths))
        reply.discard()
        self.fast_dumps.append(reply)
        hang_up(self.live, "/bgp/ipv4/detail")
        hang_up(self.live, "/bgp/ipv4/changes?follow=true")

    def replace_lost_followers(self) -> None:
        for query, follower in self.followers.items():
            if not follower.is_following:
                self.lost_followers += 1
                self.followers[query] = Follower(self.live, query)

    def finish_dumps(self) -> None:
        for reader in self.slow_readers:
            reader.finish()

    def let_followers_catch_up(self) -> None:
        for follower in self.followers.values():
            follower.catch_up()
        self.replace_lost_followers()

    def have_survived(self) -> bool:
        """Reports on them too."""
        slow_dumps = [reply for reader in self.slow_readers for reply in reader.replies]
        for name, replies in [("Fast", self.fast_dumps), ("Slow", slow_dumps)]:
            report(f"{name} dumps that were cut", f"{sum(reply.is_cut for reply in replies)} of {len(replies)}")
        report("Followers that were cut or reset", str(self.lost_followers))
        is_any_cut = any(reply.is_cut for reply in self.fast_dumps + slow_dumps)
        return not is_any_cut and self.lost_followers == 0


def play_rounds(live: Daemon, peers: Peers, clients: Clients, minutes: float) -> list[list[float]]:
    """Gives the samples of resident memory in each minute. All are of the same point in the full peer's flap."""
    samples = defaultdict(list)
    start = time.monotonic()
    for number in itertools.count():
        elapsed = (time.monotonic() - start) / 60
        if elapsed >= minutes:
            break
        phase = number % ROUNDS_PER_FULL_FLAP
        if phase == 0:
            peers.bring_full_up()
        elif phase == ROUNDS_PER_FULL_FLAP // 2:
            samples[int(elapsed)].append(megabytes(live.pid))
            peers.take_full_down()
        peers.flap_small()
        clients.read_and_hang_up()
        clients.replace_lost_followers()
        time.sleep(SECONDS_BETWEEN_ROUNDS)
    return list(samples.values())


def wait_until_still(live: Daemon) -> None:
    def is_still() -> bool:
        before = (live.updates(), live.paths())
        time.sleep(1)
        return before == (live.updates(), live.paths())

    wait_until("the table to stand still", is_still)


def is_memory_steady(samples: list[list[float]]) -> bool:
    """Reports on it too. Minute one does not count, because the history is still filling."""
    if len(samples) < 3:
        report("Resident memory", "not judged in a run of less than three minutes")
        return True
    early = statistics.median(samples[1])
    late = statistics.median(samples[-1])
    report("Resident memory", f"{early:.0f} MB in minute two, {late:.0f} MB in the last ({late / early - 1:+.0%})")
    return late <= 1.1 * early


def soak(binary: Path, minutes: float, mrt: Path) -> bool:
    with live_daemon(binary, "--mrt", mrt) as live:
        peers = Peers(live, mrt)
        clients = Clients(live)
        with contextlib.ExitStack() as load:
            load.callback(clients.finish_dumps)
            load.enter_context(peers.steady.running(CHANGES_PER_SECOND))
            samples = play_rounds(live, peers, clients, minutes)
        peers.bring_full_up()
        wait_until_still(live)
        clients.let_followers_catch_up()

        changes = peers.steady.updates * Churn.CHANGES_PER_UPDATE
        report(f"{minutes:g} minutes", f"{changes:,} changes, and {peers.full_flaps} flaps of a full peer")
        is_mirrored = peers.are_mirrored()
        report("The table equals the generator's", "yes" if is_mirrored else "NO")
        have_survived = clients.have_survived()
        is_steady = is_memory_steady(samples)
        return is_mirrored and have_survived and is_steady


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--minutes", type=float, default=20, help="20 by default")
    parser.add_argument("--prefixes", type=int, default=1_000_000, metavar="N", help="IPv4 ones, of a full table")
    args = parser.parse_args()
    has_passed = soak(args.binary.resolve(), args.minutes, full_table(args.prefixes))
    sys.exit(0 if has_passed else 1)
