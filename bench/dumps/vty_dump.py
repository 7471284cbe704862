"""Dumps, searches and lookups through the vty socket."""

import random
import re
import statistics
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from harness import loadgen, peers, wire
from harness.core import Vty, daemon, free_port, peak_rise, report, table, timed, wait_until

DUMP = "show bgp ipv4 detail json"
SUMMARY = "show bgp summary json"


def median_seconds(vty: Vty, command: str) -> float:
    return statistics.median(timed(partial(vty.ask, command)) for _ in range(5))


def random_prefixes(vty: Vty) -> list[bytes]:
    """Half of the IPv4 table, in an order that no cache can guess."""
    listing = bytearray()
    vty.ask("show bgp ipv4", listing)
    prefixes = re.findall(rb"\*>  (\S+)", listing)
    return random.Random(1).sample(prefixes, len(prefixes) // 2)


def lookup_rate(vty: Vty, prefixes: list[bytes]) -> float:
    """Lookups a second, for a client that does not wait for a reply before it asks again."""
    commands = b"".join(b"show bgp ipv4 unicast %s json\0" % prefix for prefix in prefixes)

    def ask_all() -> None:
        threading.Thread(target=vty.socket.sendall, args=(commands + b"show version\0",), daemon=True).start()
        size, tail = 0, b""
        while b"FRRouting" not in tail or not tail.endswith(b"\0" * 4):
            length = vty.socket.recv_into(vty.buffer)
            if not length:
                raise ConnectionError("the daemon left")
            size, tail = size + length, (tail + vty.buffer[max(0, length - 64) : length])[-64:]
        if size < 600 * len(prefixes):
            raise RuntimeError("the lookups found nothing")

    return len(prefixes) / timed(ask_all)


def pipelined_lookups(vty: Vty) -> None:
    prefixes = random_prefixes(vty)
    rate = statistics.median(lookup_rate(vty, prefixes) for _ in range(3))
    report("Pipelined lookups of random prefixes, as JSON", f"{rate:,.0f} a second")


def frr_dump(tree: Path) -> tuple[float, float]:
    """FRR's seconds, and its rise in memory."""
    port, feeds = free_port(), loadgen.feeds(table())
    with peers.frr(tree, port, [feeds[0].peer]) as (pid, vty), loadgen.feeding(port, feeds) as (_, sessions):

        def is_loaded() -> bool:
            # FRR leaves the end of a burst unread until more bytes arrive.
            sessions[0].send(wire.message(wire.KEEPALIVE))
            return vty.routes() == feeds[0].routes

        wait_until("FRR's table", is_loaded, pause=0.5)
        vty.ask("show bgp ipv4 community 1:1")
        seconds = []
        rise = peak_rise(pid, lambda: seconds.append(timed(partial(vty.ask, DUMP))))
        return seconds[0], rise


def forwarding(binary: Path, tree: Path) -> None:
    """The same commands at FRR's socket and at ours, in turns."""
    with peers.frr(tree, free_port(), [loadgen.feeds(table())[0].peer]) as (_, theirs):
        with daemon(binary, "--upstream-vty", theirs.path.parent) as front:
            sockets = [theirs.path, front.folder / "bgpd.vty"]
            kept = [Vty(path) for path in sockets]
            compare("A summary that is passed on to FRR", [partial(vty.ask, SUMMARY) for vty in kept])
            compare("The same on a new connection", [partial(ask_once, path) for path in sockets])


def compare(name: str, asks: Sequence[Callable[[], object]]) -> None:
    rounds = [[timed(ask) for ask in asks] for _ in range(2000)]
    direct, passed = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
    report(name, f"{passed:.3f} ms, and {direct:.3f} ms from FRR itself")


def ask_once(path: Path) -> None:
    vty = Vty(path)
    vty.ask(SUMMARY)
    vty.socket.close()


def run(binary: Path, tree: Path | None) -> None:
    with daemon(binary, "--mrt", table()) as loaded:
        vty = loaded.vty()
        rise = peak_rise(loaded.pid, partial(vty.ask, DUMP))
        ours = median_seconds(vty, DUMP)
        report(f"`{DUMP}`", f"{ours:.2f} s, with a rise of {rise:.1f} MB")
        if tree:
            theirs, their_rise = frr_dump(tree)
            report(
                "The same from FRR",
                f"{theirs:.1f} s, {theirs / ours:.0f} times as long, with a rise of {their_rise:.0f} MB",
            )
        searches = ["community 3000:50", "large-community 3000:1:1", "regexp _13335_", r"regexp _([0-9]+)_\2_\2_\2_\2$"]
        for words in ["detail", "json", "", *searches]:
            command = f"show bgp ipv4 {words}".strip()
            report(f"`{command}`", f"{median_seconds(vty, command):.3f} s, {vty.ask(command) / 1e6:.1f} MB")
        pipelined_lookups(vty)
    if tree:
        forwarding(binary, tree)
