#!/usr/bin/env python3
"""Runs the daemon under churn, flaps, dumps, followers and hang-ups, and checks its memory and its table."""

import argparse
import contextlib
import itertools
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

from churn import Churn
from harness import Daemon, build, live_daemon, megabytes, report, running, table, wait_until
from loadgen import BgpSession, nth_peer


def hang_up(live: Daemon, path: str) -> None:
    with socket.create_connection(("127.0.0.1", live.port)) as client:
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        client.recv(1 << 16)


def is_mirrored(live: Daemon, churn: Churn) -> bool:
    rows = live.get(f"/bgp/ipv4?peer={churn.session.peer.address}&format=csv&fields=prefix,med").decode().split()[1:]
    return sorted(rows) == sorted(f"{p[1]}.{p[2]}.{p[3]}.0/24,{med}" for p, med in churn.meds.items())


def soak(binary: Path, minutes: int) -> bool:
    with live_daemon(binary, "--mrt", table()) as live, contextlib.ExitStack() as followers:
        steady, flapping = (
            Churn(BgpSession(live.bgp_port, nth_peer(n)), size) for n, size in [(8, 100_000), (9, 20_000)]
        )
        steady.fill()
        live.wait_for_paths(1_330_000)
        queries = ["", "&best=true", "&origin-as=1", "&format=sse"]
        follow = [
            ["curl", "-sf", "-o", "/dev/null", f"{live.url}/bgp/ipv4/changes?follow=true{query}"] for query in queries
        ]
        following = [followers.enter_context(running(command)) for command in follow]
        dumps = itertools.cycle(["/bgp/ipv4/detail", "/bgp/ipv6?format=text", "/bgp/ipv4?format=mrt", "/metrics"])
        start, rounds, restarts, cut = time.monotonic(), 0, 0, 0
        samples: list[list[float]] = [[] for _ in range(minutes)]
        with steady.running(10_000):
            while (minute := int((time.monotonic() - start) / 60)) < minutes:
                flapping.session.close()
                flapping.session, flapping.meds = BgpSession(live.bgp_port, nth_peer(9)), {}
                flapping.fill()
                cut += subprocess.call(["curl", "-sf", "-o", "/dev/null", live.url + next(dumps)]) != 0
                hang_up(live, "/bgp/ipv4/detail")
                hang_up(live, "/bgp/ipv4/changes?follow=true")
                for at, process in enumerate(following):
                    if process.poll() is not None:  # a burst has taken it past the snapshot budget
                        following[at], restarts = followers.enter_context(running(follow[at])), restarts + 1
                time.sleep(3)
                samples[minute].append(megabytes(live.pid))
                rounds += 1
        time.sleep(1)
        wait_until("the sweep", lambda: live.paths() == live.vty().routes())
        is_equal = is_mirrored(live, steady) and is_mirrored(live, flapping)
        early, late = statistics.median(samples[1]), statistics.median(samples[-1])
        report(
            f"{minutes} minutes",
            f"{steady.updates * Churn.CHANGES_PER_UPDATE:,} changes, {rounds} flaps and dumps",
        )
        report(
            "Resident memory",
            f"{early:.0f} MB in minute two, {late:.0f} MB in the last ({100 * (late / early - 1):+.0f}%)",
        )
        report("The table equals the generator's", "yes" if is_equal else "NO")
        report("Aborted", f"{cut} dumps, and {restarts} times one of the four followers")
        return is_equal and late <= 1.1 * early


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--binary", type=Path, help="one that is built already")
    args = parser.parse_args()
    if args.minutes < 2:
        parser.error("it takes at least 2 minutes")
    sys.exit(not soak(args.binary or build(), args.minutes))
