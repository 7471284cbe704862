"""Groups, diffs and formats on a collector's table, questions about a network, and what watches cost a feed."""

import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import loadgen
from harness.core import Daemon, collector_table, curl, daemon, live_daemon, peak_rise, report, table, timed
from harness.loadgen import Feed
from harness.options import read_options

WATCHES = 1000
ROUNDS = 15
ROUTERS = 8
SECTIONS = ["diffs", "formats", "groups", "network", "watches"]


def seconds(url: str) -> float:
    return statistics.median(curl(url)[2] for _ in range(5))


def groups(live: Daemon) -> None:
    floor = seconds(f"{live.url}/bgp/ipv4?format=ndjson&fields=prefix,originAs")
    report(f"Beside them: all {live.paths():,} paths, two NDJSON columns", f"{floor:.2f} s")
    for columns in ["originAs", "length", "peer", "upstreamAs,originAs", "community", "prefix"]:
        url = f"{live.url}/bgp/ipv4?group-by={columns}"
        rise = peak_rise(live.pid, partial(curl, url))
        lines = live.get(f"/bgp/ipv4?group-by={columns}").count(b"\n")
        report(f"`group-by={columns}`, {lines:,} groups", f"{seconds(url):.2f} s, with a rise of {rise:.1f} MB")


def diffs(live: Daemon) -> None:
    peers = json.loads(live.get("/bgp/summary"))["ipv4Unicast"]["peers"]
    here, there = sorted(peers, key=lambda address: peers[address]["pfxRcd"])[-2:]
    for more in ["&fields=asPath", "&fields=originAs", "&fields=asPath&count=true"]:
        url = f"{live.url}/bgp/ipv4/diff?peer={here}&against-peer={there}{more}"
        rise = peak_rise(live.pid, partial(curl, url))
        name = f"A diff of two peers with {peers[here]['pfxRcd']:,} paths, `{more}`"
        report(name, f"{seconds(url):.2f} s for {curl(url)[0] / 1e6:.1f} MB, with a rise of {rise:.1f} MB")


def measure(live: Daemon, path: str) -> None:
    url = live.url + path
    rise = peak_rise(live.pid, partial(curl, url))
    report(f"`{path}`", f"{seconds(url):.3f} s for {curl(url)[0] / 1e6:.1f} MB, with a rise of {rise:.1f} MB")


def formats(live: Daemon) -> None:
    for name in ("ndjson", "csv", "arrow", "parquet"):
        measure(live, f"/bgp/ipv4?format={name}")


def network(binary: Path) -> None:
    """Each router has one full peer."""
    feeds = loadgen.feeds(table(ROUTERS))
    transit = feeds[0].peer.asn
    with live_daemon(binary) as live, loadgen.feeding(live.feed_port(is_bmp=True), feeds, loadgen.RouterSession):
        live.wait_for_paths(sum(feed.routes for feed in feeds))
        measure(live, f"/bgp/all?view=r{transit}&fields=prefix,originAs")
        prefix = json.loads(live.get(f"/bgp/ipv4?view=r{transit}&format=ndjson&limit=1"))["prefix"]
        for question in (
            "/all?fields=prefix,originAs",
            f"/ipv4?prefix={prefix}&count=true",
            "/ipv4?format=ndjson&limit=100&after=100.0.0.0/8",
            "/all?group-by=neighborAs",
            "/all?group-by=originAs",
            f"/all/diff?against-neighbor-as=!{transit}&op=only-here",
        ):
            measure(live, f"/bgp{question}&view=routers")


def filters_of(binary: Path, mrt: Path) -> dict[str, Callable[[int], str]]:
    """Ways to make the nth watch, each from a route that the table has."""
    with daemon(binary, "--mrt", mrt) as live:
        lines = live.get("/bgp/ipv4?best=true&format=ndjson&fields=prefix,originAs").splitlines()
    routes = [json.loads(line) for line in random.Random(1).sample(lines, WATCHES)]
    by_route = [
        "prefix={prefix}&match=longer&origin-as=!{originAs}",
        "prefix={prefix}&match=more-specific",
        "prefix={prefix}&origin-as={originAs}",
        "origin-as={originAs}&rpki=invalid",
    ]
    others = ["origin-as={originAs}", "as-path=_{originAs}_", "community=64500:{n}", "prefix={prefix}&match=shorter"]
    return {
        "a prefix with its origin, its more specifics or its validity": lambda n: by_route[n % 4].format(**routes[n]),
        "origins, AS paths, communities and covering prefixes": lambda n: others[n % 4].format(n=n, **routes[n]),
    }


def load(binary: Path, feeds: list[Feed], config: Path) -> tuple[float, float]:
    """The seconds until every route is counted, and those of a scrape then."""
    with live_daemon(binary, "--config", config) as live, loadgen.feeding(live.bgp_port, feeds) as (start, _):
        live.wait_for_paths(sum(feed.routes for feed in feeds))
        return time.perf_counter() - start, timed(partial(live.get, "/metrics"))


def watches(binary: Path) -> None:
    feeds = loadgen.feeds(table())
    with tempfile.TemporaryDirectory() as folder:
        configs = {"none": Path(folder, "none")}
        configs["none"].write_text("")
        for name, make in filters_of(binary, table()).items():
            configs[name] = Path(folder, name)
            configs[name].write_text(
                "".join(f'[[watch]]\nname = "{n}"\nfilter = "{make(n)}"\n' for n in range(WATCHES))
            )
        rounds = [{name: load(binary, feeds, config) for name, config in configs.items()} for _ in range(ROUNDS)]
    medians = {name: [statistics.median(one[name][at] for one in rounds) for at in (0, 1)] for name in configs}
    for name, (took, scrape) in medians.items():
        figures = f"{took:.3f} s, {took / medians['none'][0]:.2f} times; a scrape takes {1e3 * scrape:.1f} ms"
        report(f"A full table over BGP; watches: {name}", figures)


def main() -> None:
    binary, sections, collector = read_options(__doc__, SECTIONS)
    # Diffs come first, since memory that groups have given back would hide their rise.
    if of_table := [section for section in (diffs, formats, groups) if section.__name__ in sections]:
        with daemon(binary, "--mrt", collector or collector_table(1_000_000)) as live:
            for section in of_table:
                section(live)
    if "network" in sections:
        network(binary)
    if "watches" in sections:
        watches(binary)
