"""The archive: its size, `import` beside bgpdump, questions about 10M changes, and what recording costs a feed."""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import loadgen
from harness.core import (
    Daemon,
    build,
    curl,
    daemon,
    floor,
    generated,
    live_daemon,
    megabytes,
    peak_rise,
    report,
    table,
    timed,
)

SECTIONS = ["files", "questions", "feed"]


def run_import(binary: Path, folder: str | Path, *files: Path) -> int:
    """Returns how many changes it has added."""
    said = subprocess.run([binary, "import", "--archive", folder, *files], capture_output=True, check=True, text=True)
    return int(re.findall(r"imported (\d+) changes", said.stdout)[0])


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*.parquet"))


def files(binary: Path, paths: list[Path]) -> None:
    """Both programs take turns, and each writes where nothing is read."""
    for path in paths:
        ours, theirs = [], []
        for _ in range(5 if path.stat().st_size < 20e6 else 1):
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                changes = run_import(binary, folder, path)
                ours.append(time.perf_counter() - start)
                sizes = [size(Path(folder) / part) for part in ("changes", "tables")]
            quiet = subprocess.DEVNULL
            theirs.append(timed(partial(subprocess.run, ["bgpdump", "-m", path], stdout=quiet, stderr=quiet)))
        seconds, peer = statistics.median(ours), statistics.median(theirs)
        disk = f"{changes} changes of {sizes[0] / changes:.1f} bytes" if changes else f"{sizes[1] / 1e6:.1f} MB"
        report(path.name, f"{disk}; {seconds:.2f} s, and bgpdump {peer:.2f} s, {peer / seconds:.1f} times as long")


def milliseconds(served: Daemon, name: str, paths: list[str]) -> None:
    seconds = [timed(partial(served.get, path)) for path in paths]
    figures = [1e3 * figure for figure in (seconds[0], statistics.median(seconds), max(seconds))]
    report(name, "first {:.0f} ms, median {:.0f} ms, worst of {count} {:.0f} ms".format(*figures, count=len(paths)))


def dumps(served: Daemon, times: list[float]) -> None:
    live, past, first_bytes, rises = [], [], [], []

    def dump(at: float) -> None:
        _, first, last = curl(f"{served.url}/bgp/ipv4/detail?at={at:.6f}")
        first_bytes.append(first)
        past.append(last)

    for at in times:
        live.append(curl(f"{served.url}/bgp/ipv4/detail")[2])
        rises.append(peak_rise(served.pid, partial(dump, at)))
    usual = statistics.median(live)
    ratios = f"median {statistics.median(past) / usual:.1f} and at worst {max(past) / usual:.1f}"
    report(f"The detail dump at {len(times)} times", f"{ratios} times the live one's {usual:.2f} s")
    report("Its first byte, and its rise in memory, at worst", f"{1e3 * max(first_bytes):.0f} ms, {max(rises):.0f} MB")


def questions(binary: Path, changes: int) -> None:
    updates, rng = (
        generated(f"updates-{changes}.mrt", "mkupdates", f"--table {table()} --changes {changes}"),
        random.Random(1),
    )
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        start = time.perf_counter()
        changes = run_import(binary, folder, table(), updates)
        of_changes, of_tables = (size(Path(folder) / part) / changes for part in ("changes", "tables"))
        disk = f"{of_changes:.1f} bytes each, and {of_tables:.1f} more for whole tables"
        report(f"Importing {changes / 1e6:.0f}M changes", f"{time.perf_counter() - start:.0f} s; {disk}")
        with daemon(binary, "--archive", folder) as served:
            coverage = json.loads(served.get("/archive"))
            times = [rng.uniform(coverage["from"], coverage["until"]) for _ in range(100)]
            prefixes = rng.sample(served.get("/bgp/ipv4?format=csv&fields=prefix").decode().split()[1:], len(times))
            milliseconds(served, "One prefix's history", [f"/bgp/ipv4/history?prefix={one}" for one in prefixes])
            addresses = [prefix.split("/")[0] for prefix in prefixes]
            lookups = [
                f"/bgp/ipv4?prefix={one}&match=longest&at={at:.6f}" for one, at in zip(addresses, times, strict=True)
            ]
            milliseconds(served, "One lookup at a past time", lookups)
            milliseconds(served, "A summary at a past time", [f"/bgp/summary?at={at:.6f}" for at in times])
            dumps(served, times[:10])
            url = f"{served.url}/bgp/ipv4/history?until={coverage['from'] + 86_400}"
            count = json.loads(served.get(url.removeprefix(served.url) + "&count=true"))["changes"]
            size_of_reply, _, seconds = curl(url)
            pace = f"{count / seconds / 1e6:.1f}M a second, {seconds / floor(size_of_reply):.1f} times the floor"
            report("All changes of a day, as NDJSON", pace)
            for query in ("count=true", "group-by=peer", "group-by=originAs"):
                report(f"The same with {query}", f"{count / curl(f'{url}&{query}')[2] / 1e6:.1f}M a second")


def feed(binary: Path) -> None:
    def load(*flags: str) -> tuple[float, float]:
        with live_daemon(binary, *flags) as live, loadgen.feeding(live.bgp_port, feeds) as (start, _):
            live.wait_for_paths(sum(one.routes for one in feeds))
            seconds = time.perf_counter() - start
            if flags and live.metric("ribstream_archive_gaps_total"):
                raise RuntimeError("the archive has a gap")
            return seconds, megabytes(live.pid)

    for peers in (1, 4):
        feeds, without, recording = loadgen.feeds(table(peers)), [], []
        for _ in range(9):
            without.append(load())
            with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
                recording.append(load("--archive", folder))
        (plain, plain_size), (seconds, with_size) = sorted(without)[4], sorted(recording)[4]
        figures = f"{seconds:.2f} s in {with_size:.0f} MB, {seconds / plain:.2f} times "
        figures += f"the {plain:.2f} s in {plain_size:.0f} MB without"
        report(f"Loading {peers} full tables over BGP", figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--mrt", type=Path, nargs="*", default=[], help="real files, for the section `files`")
    parser.add_argument("--changes", type=int, default=10_000_000)
    parser.add_argument("--binary", type=Path)
    args = parser.parse_args()
    binary, sections = args.binary or build(), args.sections or SECTIONS
    if "files" in sections:
        files(binary, [*args.mrt, table()])
    if "questions" in sections:
        questions(binary, args.changes)
    if "feed" in sections:
        feed(binary)
