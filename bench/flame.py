#!/usr/bin/env python3
"""Profiles the daemon with perf while configured peers load a full table, and writes to target/profile/.

It needs perf, and for the flame graph `cargo install inferno`.
"""

import argparse
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import loadgen
from harness import ROOT, build, daemon, free_port, megabytes, running, table, wait_until

OUT = ROOT / "target" / "profile"


def config(port: int, feeds: list[loadgen.Feed]) -> str:
    blocks = (
        f'[[peer]]\naddress = "{feed.peer.address}"\nas = {feed.peer.asn}\npassive = true\n'
        f'import = "internet"\nexpected_routes = {feed.routes}\n'
        for feed in feeds
    )
    return f"local_as = 65000\nbgp_listen = {port}\n" + "".join(blocks)


def pipe(command: str, text: bytes = b"") -> bytes:
    return subprocess.run(command.split(), input=text, cwd=OUT, check=True, stdout=subprocess.PIPE).stdout


def profile(binary: Path, peers: int) -> None:
    feeds, port = loadgen.feeds(table(peers)), free_port()
    OUT.mkdir(parents=True, exist_ok=True)
    (OUT / "ribstream.toml").write_text(config(port, feeds))
    with daemon(binary, "--config", OUT / "ribstream.toml") as live:
        record = f"perf record --quiet -F 997 --call-graph dwarf,8192 -o perf.data -p {live.pid}"
        with running(record.split(), cwd=OUT) as perf:
            time.sleep(1)
            with loadgen.feeding(port, feeds) as (start, _):
                wait_until("the table", lambda: b'"state":"synced"' in live.get("/bgp/views"))
                took = time.perf_counter() - start
                figures = f"{live.paths()} paths in {took:.2f} s, {megabytes(live.pid):.0f} MB resident\n"
                perf.send_signal(signal.SIGINT)
                perf.wait()
    (OUT / "figures.txt").write_text(figures)
    for name, flag in [("self", "--no-children"), ("total", "--children")]:
        (OUT / f"{name}.txt").write_bytes(
            pipe(f"perf report -i perf.data --stdio --no-inline -g none --sort symbol {flag}")
        )
    stacks = pipe("inferno-collapse-perf", pipe("perf script -i perf.data --no-inline"))
    (OUT / "flame.svg").write_bytes(pipe("inferno-flamegraph --title ribstream", stacks))
    print(f"{figures}Wrote flame.svg, self.txt, total.txt and figures.txt to {OUT}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=int, default=1)
    parser.add_argument("--binary", type=Path, help="one that is built already")
    args = parser.parse_args()
    if missing := [tool for tool in ("perf", "inferno-flamegraph") if not shutil.which(tool)]:
        sys.exit(f"{' and '.join(missing)} must be installed; see --help")
    profile(args.binary or build("profiling"), args.peers)
