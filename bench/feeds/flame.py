"""Profiles the daemon with perf while configured peers load a full table, and writes to target/profile/.

It needs perf, and for the flame graph `cargo install inferno`. --kernel takes root.
"""

import argparse
import contextlib
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import loadgen, namespaces
from harness.core import ROOT, Daemon, build, daemon, free_port, megabytes, running, table, wait_until

OUT = ROOT / "target" / "profile"


def config(listen: str, feeds: list[loadgen.Feed]) -> str:
    blocks = (
        f'[[peer]]\naddress = "{feed.peer.address}"\nas = {feed.peer.asn}\npassive = true\n'
        f'import = "internet"\nexpected_routes = {feed.routes}\n'
        for feed in feeds
    )
    return f'local_as = 65000\nbgp_listen = "{listen}"\n' + "".join(blocks)


def pipe(command: str, text: bytes = b"") -> bytes:
    return subprocess.run(command.split(), input=text, cwd=OUT, check=True, stdout=subprocess.PIPE).stdout


def wait_for_kernel(live: Daemon, start: float, routes: int) -> str:
    def has_all() -> bool:
        counts = json.loads(live.get("/kernel/status"))["install"]
        return bool(counts["installed"] == routes and counts["waiting"] == 0)

    wait_until("the kernel", has_all, pause=0.02)
    took, changes = time.perf_counter() - start, live.metric("ribstream_kernel_route_changes_total")
    return f"{routes} routes in the kernel after {took:.2f} s, ribstream_kernel_route_changes_total {changes:.0f}\n"


def record(binary: Path, feeds: list[loadgen.Feed], with_kernel: bool) -> str:
    """Writes perf.data, and returns the figures."""
    port = free_port()
    host, feeding = (namespaces.HOST, namespaces.feeding) if with_kernel else ("127.0.0.1", loadgen.feeding)
    (OUT / "ribstream.toml").write_text("kernel_install = 100\n" * with_kernel + config(f"{host}:{port}", feeds))
    with daemon(binary, "--config", OUT / "ribstream.toml") as live:
        command = f"perf record --quiet -F 997 --call-graph dwarf,8192 -o perf.data -p {live.pid}"
        with running(command.split(), cwd=OUT) as perf:
            time.sleep(1)
            with feeding(port, feeds) as (start, _):
                wait_until("the table", lambda: b'"state":"synced"' in live.get("/bgp/views"))
                took = time.perf_counter() - start
                figures = (
                    f"{live.paths()} paths in the table after {took:.2f} s, {megabytes(live.pid):.0f} MB resident\n"
                )
                if with_kernel:
                    figures += wait_for_kernel(live, start, feeds[0].routes)
                perf.send_signal(signal.SIGINT)
                perf.wait()
    return figures


def profile(binary: Path, peers: int, with_kernel: bool) -> None:
    feeds = loadgen.feeds(table(peers))
    feeds = namespaces.on_link(feeds) if with_kernel else feeds
    OUT.mkdir(parents=True, exist_ok=True)
    with namespaces.fresh_host(feeds) if with_kernel else contextlib.nullcontext():
        figures = record(binary, feeds, with_kernel)
    (OUT / "figures.txt").write_text(figures)
    for name, flag in [("self", "--no-children"), ("total", "--children")]:
        (OUT / f"{name}.txt").write_bytes(
            pipe(f"perf report -i perf.data --stdio --no-inline -g none --sort symbol {flag}")
        )
    stacks = pipe("inferno-collapse-perf", pipe("perf script -i perf.data --no-inline"))
    (OUT / "flame.svg").write_bytes(pipe("inferno-flamegraph --title ribstream", stacks))
    print(f"{figures}Wrote flame.svg, self.txt, total.txt and figures.txt to {OUT}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=int, default=1)
    parser.add_argument(
        "--kernel", action="store_true", help="install the routes too, in a namespace beside the peers'"
    )
    parser.add_argument("--binary", type=Path, help="one that is built already")
    args = parser.parse_args()
    if missing := [tool for tool in ("perf", "inferno-flamegraph") if not shutil.which(tool)]:
        sys.exit(f"{' and '.join(missing)} must be installed; see --help")
    if args.kernel:
        namespaces.isolate()
    profile(args.binary or build("profiling"), args.peers, args.kernel)
