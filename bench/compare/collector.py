"""Compares two binaries on a route collector's table: loading it, dumping it and searching it."""

import json
import os
import random
import re
import socket
import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path
from urllib.parse import quote

from harness.comparison import Comparison, Figure, download, print_ratio_head, print_row
from harness.core import Daemon, curl, daemon, megabytes

TWO_COLUMNS = "fields=prefix,originAs"
# These JSON members tell of the daemon's own history, such as when it became ready, and not of the table.
VIEW_STATE = re.compile(rb',\s*"view(?:State\w*|Caveats)":(?:"[^"]*"|\d+|\[[^]]*])')


def load(mrt: Path, binary: Path) -> list[Figure]:
    start = time.perf_counter()
    with daemon(binary, "--mrt", mrt) as loaded:
        seconds = time.perf_counter() - start
        resident = megabytes(loaded.pid)
        paths = loaded.paths()
    return [
        Figure(f"From start to ready, {paths:,} paths", seconds, "s"),
        Figure("Resident", resident, "MB"),
        Figure("Resident for each path", resident * 1e6 / paths, "bytes"),
    ]


def detail_dump(live: Daemon) -> list[Figure]:
    return download(live, "/bgp/ipv4/detail").figures("`/bgp/ipv4/detail`")


def query(path: str, live: Daemon) -> list[Figure]:
    _, _, seconds = curl(live.url + path)
    return [Figure(f"`{path}`", seconds, "s")]


def bulk_lookup(live: Daemon) -> list[Figure]:
    addresses = live.folder / "addresses"
    if not addresses.exists():
        draw = random.Random(1).randbytes
        addresses.write_text("".join(socket.inet_ntoa(draw(4)) + "\n" for _ in range(1_000_000)))
    _, _, seconds = curl(f"{live.url}/bgp/ipv4/lookup?best=true&{TWO_COLUMNS}", "--data-binary", f"@{addresses}")
    return [Figure("1M random addresses in one POST, best path", seconds, "s")]


def lookup_in_file(mrt: Path, binary: Path) -> list[Figure]:
    start = time.perf_counter()
    command: list[str | Path] = [binary, "show", "--mrt", mrt, "bgp ipv4 8.8.8.8"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{binary} ended with {status}")
    return [
        Figure("`show --mrt FILE bgp ipv4 8.8.8.8`", time.perf_counter() - start, "s"),
        Figure("Its peak resident memory", usage.ru_maxrss * 1024 / 1e6, "MB"),
    ]


def largest_peer(live: Daemon) -> str:
    peers: dict[str, dict[str, int]] = json.loads(live.get("/bgp/summary"))["ipv4Unicast"]["peers"]
    return max(peers, key=lambda address: peers[address].get("pfxRcd", 0))


def common_and_rare_community(live: Daemon) -> tuple[str, str]:
    """As judged by some prefixes from all over the table."""
    counts: Counter[str] = Counter()
    for octet in range(0, 224, 8):
        for line in live.get(
            f"/bgp/ipv4?format=ndjson&fields=communities&limit=100&after={octet}.0.0.0/8"
        ).splitlines():
            counts.update(json.loads(line)["communities"])
    ranked = [community for community, _ in counts.most_common()]
    return ranked[0], ranked[-1]


def short_queries(live: Daemon) -> list[str]:
    """Those whose replies are small enough to hold and compare."""
    peer = largest_peer(live)
    common, rare = common_and_rare_community(live)
    return [
        f"/bgp/ipv4?best=true&format=csv&{TWO_COLUMNS}",
        f"/bgp/ipv4?peer={peer}",
        f"/bgp/ipv4?peer={peer}&format=ndjson&{TWO_COLUMNS}",
        f"/bgp/ipv4?count=true&community={common}",
        f"/bgp/ipv4?count=true&community={rare}",
        "/bgp/ipv4/statistics",
        "/bgp/ipv4?group-by=community",
        "/bgp/ipv4?count=true&as-path=" + quote(r"_([0-9]+)_\2_\2_\2_"),
        "/show?cmd=" + quote("show ip bgp | include 8.8.8.0"),
    ]


def have_same_reply(old: Daemon, new: Daemon, path: str) -> bool:
    return VIEW_STATE.sub(b"", old.get(path)) == VIEW_STATE.sub(b"", new.get(path))


def run(comparison: Comparison) -> None:
    mrt = comparison.collector()
    print_ratio_head("A collector's table")
    comparison.alternate(comparison.binaries, partial(load, mrt))
    comparison.alternate(comparison.binaries, partial(lookup_in_file, mrt))
    with comparison.both_serving(mrt) as daemons:
        old, new = daemons
        comparison.alternate(daemons, bulk_lookup)
        comparison.alternate(daemons, detail_dump)
        comparison.alternate(daemons, partial(query, f"/bgp/ipv4?format=ndjson&{TWO_COLUMNS}"))
        for name in ("ndjson", "parquet"):
            comparison.alternate(daemons, partial(query, f"/bgp/ipv4?format={name}"))
        for path in short_queries(old):
            comparison.alternate(daemons, partial(query, path))
            is_same = have_same_reply(old, new, path)
            print_row("Its bytes", "", "the same" if is_same else "DIFFERENT", "")
            if not is_same:
                comparison.has_failed = True
