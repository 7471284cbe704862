"""Loading a full table from a file, and dumping it over HTTP."""

import itertools
import shutil
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from harness.core import Daemon, curl, daemon, floor, megabytes, peak_rise, percentile, report, running, table, timed

DUMP = "/bgp/ipv4/detail"


def load(binary: Path, peers: int) -> None:
    path, name = table(peers), f"{1.23 * peers:.2f}M paths"
    quiet = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def ours() -> float:
        start = time.perf_counter()
        with daemon(binary, "--mrt", path):
            return time.perf_counter() - start

    times = [ours() for _ in range(3)]
    theirs = timed(lambda: quiet(["bgpdump", "-m", path])) if shutil.which("bgpdump") else None
    seconds = statistics.median(times + [ours() for _ in range(2)])
    beside = (
        f"`bgpdump -m` {theirs:.1f} s, {theirs / seconds:.0f} times as long" if theirs else "bgpdump is not installed"
    )
    report(f"From start to ready, {name}", f"{seconds:.2f} s; {beside}")
    with daemon(binary, "--mrt", path) as loaded:
        report(f"Resident memory, {name}", f"{megabytes(loaded.pid):.0f} MB")


def waits_during_dumps(loaded: Daemon) -> None:
    prefix = loaded.get("/show?cmd=show+bgp+ipv4+8.0.0.0/16+longer-prefixes").split(b"*>")[1].split()[0].decode()
    paths = itertools.cycle(["/bgp/summary", f"/bgp/ipv4/route/{prefix}"])
    dumps = ["curl", "-sSf", *["-o", "/dev/null", loaded.url + DUMP] * 5]
    waits = []
    with running(dumps) as a, running(dumps) as b, running(dumps) as c, running(dumps) as d:
        while all(process.poll() is None for process in (a, b, c, d)):
            waits.append(1e3 * timed(lambda: loaded.get(next(paths))))
            time.sleep(0.002)
    figures = f"median {percentile(waits, 0.5):.1f} ms, 99th percentile {percentile(waits, 0.99):.1f} ms"
    report("A summary or a lookup during four dumps", f"{figures} ({len(waits)} requests)")


def run(binary: Path, _tree: Path | None) -> None:
    load(binary, 1)
    load(binary, 4)
    with daemon(binary, "--mrt", table()) as loaded:
        before = megabytes(loaded.pid)
        dumps, floors = [], []

        def ten_dumps() -> None:
            for _ in range(10):
                dumps.append(curl(loaded.url + DUMP))
                floors.append(floor(dumps[0][0]))

        rise = peak_rise(loaded.pid, ten_dumps)
        kept = megabytes(loaded.pid) - before
        for name, pick in (("best", min), ("median", statistics.median)):
            ours, least = pick([total for _, _, total in dumps]), pick(floors)
            figures = f"{ours:.2f} s, {ours / least:.2f} times the floor of {least:.2f} s"
            report(f"`{DUMP}` through curl, {dumps[0][0] / 1e6:.0f} MB, {name} of ten", figures)
        firsts = [1e3 * first for _, first, _ in dumps]
        report("First byte", f"median {statistics.median(firsts):.1f} ms, worst {max(firsts):.1f} ms")
        report("Rise in peak resident memory during the ten dumps", f"{rise:.1f} MB")
        time.sleep(12)
        report("Kept after them", f"{kept:.1f} MB at once, {megabytes(loaded.pid) - before:.1f} MB 12 s later")
        waits_during_dumps(loaded)
