#!/usr/bin/env python3
"""Every random week, several at a time. Words after it choose those whose line has them all."""

import argparse
import concurrent.futures
import pathlib
import subprocess
import sys

FRR_TABLES = ["post-policy+loc-rib", "post-policy", "loc-rib", "pre-policy"]
FRR_TABLES += ["pre-policy+post-policy+loc-rib", "pre-policy+post-policy", "pre-policy+loc-rib"]
FEEDS = {
    "frr": [*FRR_TABLES, "bgp", "post-policy+loc-rib --upstream", "bgp --upstream"],
    "frr-10.3": [*FRR_TABLES, "bgp"],
    "gobgp": ["pre-policy+post-policy+loc-rib", "post-policy", "loc-rib", "pre-policy", "bgp"],
    "bird": ["post-policy", "pre-policy+post-policy", "pre-policy", "bgp"],
}
"""The first of each is what docs/feeds.md gives."""


def weeks(first_seed):
    """Each feed has a seed of its own, and the documented one has two more. The kernel's table has four."""
    lines = [f"{router} {feed}" for router, feeds in FEEDS.items() for feed in [feeds[0], feeds[0], *feeds]]
    lines = [f"week.py {line}" for line in lines] + ["kernel.py"] * 4
    lines += [f"week.py frr {feed} --families" for feed in ("post-policy+loc-rib", "bgp")] * 2
    lines += ["backbone.py", "backbone.py", "incidents.py", *["aspa.py"] * 3]
    seeded = [f"{line} --seed {seed}" for seed, line in enumerate(lines, first_seed)]
    # Those of three routers take the longest.
    return sorted(seeded, key=lambda line: not line.startswith(("incidents.py", "backbone.py")))


def passes(line, more):
    script, *words = line.split()
    command = [sys.executable, pathlib.Path(__file__).with_name(script), *words, *more]
    ended = subprocess.run(
        ["timeout", "-s", "KILL", "30m", *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    counts = ", ".join(f"{ended.stdout.count(f'  {outcome}')} {outcome}" for outcome in ("equal", "in doubt"))
    print(f"FAILED {line}\n{ended.stdout}" if ended.returncode else f"ok {line}: {counts}", flush=True)
    return ended.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=18, help="a week mostly waits, so this may be far above the cores")
    parser.add_argument("--binary", help="another ribstream than the debug build")
    parser.add_argument("--keep", type=pathlib.Path, help="a new folder for the logs and the recorded feeds")
    options = parser.parse_args()

    def run(line):
        more = ["--binary", options.binary] if options.binary else []
        return passes(line, more + (["--keep", options.keep / line.split()[-1]] if options.keep else []))

    chosen = [line for line in weeks(options.first_seed) if set(options.words) <= set(line.split())]
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(run, chosen))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    sys.exit(not results or not all(results))


if __name__ == "__main__":
    main()
