"""Dumps against the size of the table, filters, lookups and the change feed."""

import json
import random
import re
import selectors
import shutil
import socket
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from harness import wire
from harness.churn import nth_prefix
from harness.core import (
    CACHE,
    Daemon,
    curl,
    daemon,
    live_daemon,
    megabytes,
    peak_rise,
    percentile,
    report,
    table,
    timed,
)
from harness.loadgen import BgpSession, nth_peer

from queries import plot


def seconds(url: str, *flags: str, times: int = 5) -> float:
    return statistics.median(curl(url, *flags)[2] for _ in range(times))


def scans(live: Daemon, paths: int) -> None:
    for query in ["count=true&origin-as=13335", "count=true&community=3000:50", "format=ndjson&fields=prefix,originAs"]:
        report(
            f"`{query}`, {paths // 10**6}M paths",
            f"{paths / seconds(f'{live.url}/bgp/ipv4?{query}') / 1e6:.0f}M paths a second",
        )


def since(live: Daemon, paths: int) -> None:
    session = BgpSession(live.bgp_port, nth_peer(99))
    token = live.token()
    session.send_updates([wire.update(wire.basic_attrs(1, n), nth_prefix(n)) for n in range(1, 1001)])
    live.wait_for_paths(paths + 1000)
    size, _, took = curl(f"{live.url}/bgp/ipv4/changes?since={token}")
    report(f"`since` after 1,000 changes in {paths // 10**6}M paths", f"{1e3 * took:.1f} ms, {size / 1e3:.0f} kB")


def sizes(binary: Path) -> None:
    points = []
    for millions in (1, 4, 8, 16):
        with live_daemon(binary, "--mrt", table(millions, 1_000_000, 0)) as live:
            resident, url = megabytes(live.pid), live.url + "/bgp/ipv4/detail"
            rise, took = peak_rise(live.pid, partial(curl, url)), seconds(url, times=3)
            figures = f"{took:.2f} s, {1e3 * took / millions:.0f} ns a path"
            figures += f"; {resident:.0f} MB resident, a rise of {rise:.1f} MB"
            report(f"Detail dump of {millions}M paths", figures)
            points.append((millions, took, resident))
            if millions in (1, 16):
                scans(live, millions * 10**6)
            if millions == 16:
                since(live, millions * 10**6)
    (CACHE / "scale.svg").write_text(plot.scale(points))


def followers(binary: Path) -> None:
    with live_daemon(binary, "--mrt", table()) as live, selectors.DefaultSelector() as selector:
        session = BgpSession(live.bgp_port, nth_peer(9))
        waits: list[float] = []
        for _ in range(100):
            client = socket.create_connection(("127.0.0.1", live.port))
            client.sendall(b"GET /bgp/ipv4/changes?follow=true HTTP/1.1\r\nHost: localhost\r\n\r\n")
            client.recv(4096)
            selector.register(client, selectors.EVENT_READ, client)
        for mark in range(1, 301):
            start, wanted = time.perf_counter(), len(waits) + 100
            session.send_updates([wire.update(wire.basic_attrs(1, mark), b"\x08\x0a")])
            while len(waits) < wanted:
                arrived = [key.data.recv(65536) for key, _ in selector.select(10)]
                waits += [1e3 * (time.perf_counter() - start) for data in arrived if b'"announce"' in data]
            time.sleep(random.random() / 100)
        figures = f"median {percentile(waits, 0.5):.1f} ms, 99th percentile {percentile(waits, 0.99):.1f} ms"
        report("An UPDATE's way to each of 100 followers", figures)


def lookups(binary: Path) -> None:
    with daemon(binary, "--mrt", table()) as loaded:
        draw = random.Random(1).randbytes
        (loaded.folder / "addresses").write_text("".join(socket.inet_ntoa(draw(4)) + "\n" for _ in range(1_000_000)))
        took = seconds(loaded.url + "/bgp/ipv4/lookup", "--data-binary", f"@{loaded.folder}/addresses", times=3)
        report("1M random addresses in one POST", f"{took:.2f} s")
        if not shutil.which("wrk"):
            return report("`/route/ADDRESS` under wrk", "wrk is not installed")
        prefix = json.loads(loaded.get("/bgp/ipv4?format=ndjson&after=8.0.0.0/8&limit=1"))["prefix"]

        def rate(path: str) -> float:
            output = subprocess.check_output(["wrk", "-t1", "-c32", "-d2", loaded.url + path], text=True)
            if "Non-2xx" in output:
                raise RuntimeError(output)
            return float(re.findall(r"Requests/sec:\s+(\S+)", output)[0])

        runs = [(rate("/healthz"), rate(f"/bgp/ipv4/route/{prefix.split('/')[0]}")) for _ in range(3)]
        floor, ours = map(statistics.median, zip(*runs, strict=True))
        report("`/route/ADDRESS` under wrk", f"{ours:,.0f} a second, {ours / floor:.2f} of the rate of `/healthz`")


def searches(binary: Path) -> None:
    """What the looking glass asks for a first page. One that finds nothing scans the whole table."""
    with daemon(binary, "--mrt", table(4)) as loaded:
        for query in [
            "prefix=8.0.0.0/8&match=longer",
            "community=3000:50",
            "origin-as=4000000000",
            "as-path=_4000000000_",
        ]:
            paths = [
                f"/bgp/{afi}?format=ndjson&limit=50&{query}"
                for afi in (["ipv4"] if "prefix" in query else ["ipv4", "ipv6"])
            ]
            took = statistics.median(sum(timed(partial(loaded.get, path)) for path in paths) for _ in range(5))
            report(f"First page of `{query}`, 4.92M paths", f"{1e3 * took:.0f} ms")


def run(binary: Path, _tree: Path | None) -> None:
    sizes(binary)
    followers(binary)
    lookups(binary)
    searches(binary)
