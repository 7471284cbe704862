"""The kernel's table with 1M IPv4 routes: installing them, and mirroring them. It takes root and a quiet machine."""

import argparse
import contextlib
import ipaddress
import json
import socket
import statistics
import struct
import subprocess
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import loadgen, namespaces, peers, wire
from harness.core import Daemon, Vty, build, daemon, megabytes, peak_rise, percentile, report, table, timed, wait_until
from harness.loadgen import Feed

ROUTES, TABLE, PORT = 1_000_000, 100, 1790
GATEWAY = "198.18.0.1"
DUMP = "show ip route json"
CHANGES = "ribstream_kernel_route_changes_total"


def prefixes() -> list[tuple[bytes, int]]:
    """Those of the table, in order."""
    encoded = (prefix for _, (_, prefix, _) in wire.read_routes(table(1, ROUTES, 0)))
    return [(prefix[1:].ljust(4, b"\0"), prefix[0]) for prefix in encoded]


def netlink_batches(routes: list[tuple[bytes, int]]) -> list[bytes]:
    """Requests to add them, which are answered only if they fail."""
    rest = struct.pack("=HHI", 8, 15, TABLE) + struct.pack("=HH4s", 8, 5, socket.inet_aton(GATEWAY))
    messages = [
        struct.pack("=IHHII8BIHH4s", 52, 24, 0x601, 0, 0, 2, length, 0, 0, 0, 4, 0, 1, 0, 8, 1, address) + rest
        for address, length in routes
    ]
    return [b"".join(messages[at : at + 1000]) for at in range(0, len(messages), 1000)]


def check_count() -> None:
    if (count := namespaces.largest_ipv4_table()) < ROUTES:
        raise RuntimeError(f"the kernel has only {count} routes")


def bare_program(feeds: list[Feed], batches: list[bytes]) -> float:
    with namespaces.fresh_host(feeds), socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:
        seconds = timed(lambda: [kernel.send(batch) for batch in batches])
        check_count()
        return seconds


def ip_batch(feeds: list[Feed], routes: list[tuple[bytes, int]]) -> float:
    lines = (f"route add {ipaddress.ip_address(one)}/{length} via {GATEWAY} table {TABLE}\n" for one, length in routes)
    text = "".join(lines).encode()
    with namespaces.fresh_host(feeds):
        return timed(lambda: subprocess.run(["ip", "-batch", "-"], input=text, check=True))


def counts(live: Daemon) -> dict[str, int]:
    return dict(json.loads(live.get("/kernel/status"))["install"])


@contextlib.contextmanager
def installed(binary: Path, feeds: list[Feed], *flags: str) -> Iterator[tuple[Daemon, float]]:
    """A daemon whose best paths are in the kernel, and the seconds since the first UPDATE."""
    feeding = ["--local-as", "65000", "--bgp-listen", f"{namespaces.HOST}:{PORT}", "--bgp-allow", "198.18.0.0/16"]
    with (
        daemon(binary, *feeding, "--kernel-install", str(TABLE), *flags) as live,
        namespaces.feeding(PORT, feeds) as (start, _),
    ):
        done = {"installed": ROUTES, "kept": 0, "waiting": 0}
        wait_until("the routes", lambda: done.items() <= counts(live).items(), pause=0.02)
        seconds = time.perf_counter() - start
        check_count()
        yield live, seconds


def install(binary: Path, feeds: list[Feed], *flags: str) -> float:
    with namespaces.fresh_host(feeds), installed(binary, feeds, *flags) as (_, seconds):
        return seconds


def installing(binary: Path, feeds: list[Feed]) -> None:
    routes = prefixes()
    batches = netlink_batches(routes)
    rounds = [
        (bare_program(feeds, batches), install(binary, feeds), install(binary, feeds, "--kernel")) for _ in range(5)
    ]
    bare, ours, mirrored = (statistics.median(times) for times in zip(*rounds, strict=True))
    report("A bare program that sends ready-made batches, in order", f"{bare:.2f} s")
    report("From the first UPDATE until the kernel has all", f"{ours:.2f} s, {ours / bare:.2f} times that")
    report("The same with `--kernel`", f"{mirrored:.2f} s, {mirrored / bare:.2f} times")
    report("`ip -batch`", f"{ip_batch(feeds, routes):.1f} s")


def spread(waits: list[float]) -> str:
    return f"{1e3 * percentile(waits, 0.99):.1f} ms at the 99th percentile, {1e3 * max(waits):.1f} ms at worst"


@contextlib.contextmanager
def asking(folder: Path, name: str) -> Iterator[None]:
    """Reports how long lookups and summaries take meanwhile, and as their floor an echo from `cat`."""
    waits: list[float] = []
    echoes: list[float] = []
    is_over = threading.Event()

    def ask() -> None:
        vty = Vty(folder / "zebra.vty")
        ours, theirs = socket.socketpair()
        with subprocess.Popen(["cat"], stdin=theirs.fileno(), stdout=theirs.fileno()), theirs, ours:
            while not is_over.wait(0.002):
                for words in (GATEWAY, "summary"):
                    waits.append(timed(partial(vty.ask, f"show ip route {words} json")))
                    echoes.append(timed(lambda: (ours.send(b"?"), ours.recv(1))))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    yield
    is_over.set()
    thread.join()
    report(name, f"{spread(waits)}. The floor: {spread(echoes)}")


def restart(binary: Path, feeds: list[Feed]) -> None:
    with namespaces.fresh_host(feeds):
        with (
            daemon(binary, "--kernel") as mirror,
            asking(mirror.folder, "A lookup or summary while they are installed"),
        ):
            with installed(binary, feeds) as (live, _):
                report("Resident memory of the daemon that installs", f"{megabytes(live.pid):.0f} MB")
        with installed(binary, feeds, "--kernel") as (live, _):
            time.sleep(2)
            report("Kernel changes for a restart after `kill -9`", f"{live.metric(CHANGES):.0f}")
            seconds = timed(lambda: live.get(f"/kernel/ipv4/diff?table={TABLE}"))
            report("BGP against the kernel", f"{seconds:.2f} s")


def mirroring(binary: Path) -> float:
    """Returns the seconds of a dump of the main table."""
    start = time.perf_counter()
    with daemon(binary, "--kernel") as mirror:
        report(
            "The mirror, from start to ready", f"{time.perf_counter() - start:.2f} s, {megabytes(mirror.pid):.0f} MB"
        )
        vty = Vty(mirror.folder / "zebra.vty")
        rise = peak_rise(mirror.pid, partial(vty.ask, DUMP))
        seconds = statistics.median(timed(partial(vty.ask, DUMP)) for _ in range(5))
        report(f"`{DUMP}`", f"{seconds:.2f} s for {vty.ask(DUMP) / 1e6:.0f} MB, with a rise of {rise:.1f} MB")
        report(
            "`show ip route`", f"{statistics.median(timed(partial(vty.ask, 'show ip route')) for _ in range(5)):.2f} s"
        )
        with asking(mirror.folder, "A lookup or summary during dumps"):
            for _ in range(10):
                vty.ask(DUMP)

        def read_again() -> None:
            namespaces.ip("address add 203.0.113.1/32 dev lo")
            wait_until("the address", lambda: b"203.0.113.1" in mirror.get("/kernel/ipv4?prefix=203.0.113.1"))

        before, start = megabytes(mirror.pid), time.perf_counter()
        peak = before + peak_rise(mirror.pid, read_again)
        report("Reading all again", f"{time.perf_counter() - start:.2f} s, with a peak of {peak:.0f} MB")
        return seconds


def beside_zebra(binary: Path, feeds: list[Feed], tree: Path) -> None:
    with (
        namespaces.fresh_host(feeds),
        peers.frr_with_zebra(tree, PORT, [feeds[0].peer]) as (pid, zebra),
        namespaces.feeding(PORT, feeds) as (start, sessions),
    ):

        def is_installed() -> bool:
            # FRR leaves the end of a burst unread until more bytes arrive.
            sessions[0].send(wire.message(wire.KEEPALIVE))
            return namespaces.largest_ipv4_table() >= ROUTES

        wait_until("FRR's routes", is_installed, pause=1)
        report("FRR, from the first UPDATE until the kernel has all", f"{time.perf_counter() - start:.0f} s")
        time.sleep(10)
        size, seconds = megabytes(pid), []
        ours = mirroring(binary)
        rise = peak_rise(pid, lambda: seconds.append(timed(partial(zebra.ask, DUMP))))
        figures = (
            f"{seconds[0]:.1f} s, {seconds[0] / ours:.0f} times as long; {size:.0f} MB, with a rise of {rise:.0f} MB"
        )
        report(f"`{DUMP}` from zebra", figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers-tree", type=Path, metavar="DIR", required=True, help="a Debian tree with frr")
    parser.add_argument("--binary", type=Path, help="one that is built already")
    parser.add_argument("--only", choices=["install", "restart", "mirror"])
    args = parser.parse_args()
    namespaces.isolate()
    binary, feeds = args.binary or build(), namespaces.on_link(loadgen.feeds(table(1, ROUTES, 0)))
    if args.only in (None, "install"):
        installing(binary, feeds)
    if args.only in (None, "restart"):
        restart(binary, feeds)
    if args.only in (None, "mirror"):
        beside_zebra(binary, feeds, args.peers_tree)
