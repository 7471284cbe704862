"""A provider's network over BMP: loading, memory, questions about all routers, hold-ups of lookups, and a restart."""

import argparse
import contextlib
import json
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness.core import (
    CACHE,
    Daemon,
    build,
    collector_table,
    curl,
    daemon,
    megabytes,
    percentile,
    report,
    running,
    timed,
    wait_until,
)

STEPS = ["questions", "events", "restart"]
NAP_SECONDS = 0.002


class Player:
    """The routers. player.rs says what they send."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process

    def line(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline().decode()

    def tell(self, command: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{command}\n".encode())
        self.process.stdin.flush()
        if self.line() != "done\n":
            raise RuntimeError(command)


@contextlib.contextmanager
def playing(mrt: Path, port: int, routers: int, sharing: str) -> Iterator[Player]:
    CACHE.mkdir(parents=True, exist_ok=True)
    source = Path(__file__).with_name("player.rs")
    subprocess.run(["rustc", "-O", "--edition", "2024", source, "-o", CACHE / "player"], check=True)
    command: list[str | Path] = [CACHE / "player", mrt, str(port), str(routers), sharing]
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Player(process)


def load(live: Daemon, player: Player) -> int:
    player.line()
    start = time.perf_counter()
    paths = int(player.line().split()[1])
    live.wait_for_paths(paths, pause=0.05)
    seconds = time.perf_counter() - start
    resident = megabytes(live.pid)
    report(f"Loading {paths:,} paths", f"{seconds:.1f} s")
    report("Resident memory", f"{resident:,.0f} MB, {resident * 1e6 / paths:.1f} bytes a path")
    return paths


def best_of_three(live: Daemon, path: str) -> str:
    size, _, seconds = curl(live.url + path)
    if seconds < 3:
        seconds = min(seconds, curl(live.url + path)[2], curl(live.url + path)[2])
    return f"{seconds:.3f} s, {size / 1e6:.1f} MB"


def middle_page(live: Daemon) -> list[dict[str, Any]]:
    page = live.get("/bgp/ipv4?view=r0&format=ndjson&after=100.0.0.0/8&limit=1000")
    return [line for line in map(json.loads, page.splitlines()) if "prefix" in line]


def ask(live: Daemon) -> None:
    """About an origin and a community from the middle of a router's table."""
    path = next(line for line in middle_page(live) if line["communities"] and line["originAs"])
    for query in (
        f"origin-as={path['originAs']}&format=ndjson",
        f"community={path['communities'][0]}&count=true",
        f"as-path=_{path['originAs']}_&count=true",
        f"prefix={path['prefix']}&format=ndjson",
        "group-by=originAs&limit=10",
    ):
        report(f"`view=routers&{query}`", best_of_three(live, f"/bgp/ipv4?view=routers&{query}"))
    report("`/metrics`", best_of_three(live, "/metrics"))


def lookups_during(live: Daemon, name: str, event: Callable[[], object]) -> None:
    """Looks up one address in two routers, 500 times a second, until the event is over.

    The floor is how late its own naps end, which shows when the whole machine stands still.
    """
    waits: list[float] = []
    naps: list[float] = []
    is_over = threading.Event()
    address = middle_page(live)[0]["prefix"]

    def look_up() -> None:
        with contextlib.closing(live.connect()) as connection:
            while not is_over.is_set():
                naps.append(timed(lambda: time.sleep(NAP_SECONDS)) - NAP_SECONDS)
                start = time.perf_counter()
                connection.request("GET", f"/bgp/ipv4/route/{address}?view=r{len(waits) % 2}")
                connection.getresponse().read()
                waits.append(time.perf_counter() - start)

    thread = threading.Thread(target=look_up)
    thread.start()
    time.sleep(0.05)
    try:
        seconds = timed(event)
    finally:
        is_over.set()
        thread.join()
    worst = f"{percentile(waits, 0.99) * 1e3:.1f} ms at the 99th percentile, {max(waits) * 1e3:.1f} ms at worst"
    report(name, f"{seconds:.2f} s; lookups take {worst}; a nap ends {max(naps) * 1e3:.1f} ms late at worst")


def wait_for(live: Daemon, what: str, path: str, holds: Callable[[bytes], bool]) -> None:
    wait_until(what, lambda: holds(live.get(path)), pause=0.02)


def wait_for_state(live: Daemon, router: int, state: str) -> None:
    path = f"/bgp/ipv4?view=r{router}&limit=1"
    wait_for(live, state, path, lambda reply: json.loads(reply)["viewState"] == state)


def write_roas(file: Path, seed: int) -> None:
    """100,000 of them. Each seed makes others, so that the validity of many paths changes."""
    rng = random.Random(seed)
    prefixes = (f"{rng.randrange(1, 224)}.{rng.randrange(256)}.{rng.randrange(256)}.0/24" for _ in range(100_000))
    roas = [{"prefix": prefix, "maxLength": 24, "asn": rng.randrange(1, 65_000)} for prefix in prefixes]
    file.write_text(json.dumps({"roas": roas}))


def go_through_events(live: Daemon, player: Player, routers: int, roas: Path) -> None:
    def lose_peer() -> None:
        player.tell("down 0")
        wait_for(live, "the loss", "/bgp/ipv4?view=r0&peer=10.0.0.2&count=true", lambda reply: b'"paths":0' in reply)

    def lose_router() -> None:
        player.tell("close 1")
        wait_for_state(live, 1, "stale")

    def play_router() -> None:
        player.tell("play 1")
        wait_for(live, "its return", "/bgp/ipv4?view=r1&stale=true&count=true", lambda reply: b'"paths":0' in reply)

    def load_roas() -> None:
        subprocess.run(["cp", roas.with_suffix(".next"), roas], check=True)
        os.kill(live.pid, signal.SIGHUP)
        time.sleep(10)

    def lose_all() -> None:
        for router in range(routers):
            player.tell(f"close {router}")
        for router in range(routers):
            wait_for_state(live, router, "stale")

    lookups_during(live, "Nothing happens", lambda: time.sleep(3))
    lookups_during(live, "Ten scrapes", lambda: [curl(live.url + "/metrics") for _ in range(10)])
    lookups_during(live, "A full peer goes down", lose_peer)
    lookups_during(live, "A router is lost", lose_router)
    lookups_during(live, "It returns", play_router)
    write_roas(roas.with_suffix(".next"), 2)
    lookups_during(live, "The first 10 s after new ROAs", load_roas)
    lookups_during(live, "All routers are lost", lose_all)


def save(live: Daemon, config: Path) -> None:
    """Has the daemon save once, while it still answers."""
    usual = config.read_text()
    config.write_text('save_interval = "1s"\n')
    os.kill(live.pid, signal.SIGHUP)
    wait_until("the start of a save", lambda: any(config.parent.glob("state/table*")), pause=0.05)
    config.write_text(usual)
    os.kill(live.pid, signal.SIGHUP)
    wait_until("a save", lambda: (config.parent / "state/table").exists(), pause=0.05)


def measure(args: argparse.Namespace, folder: Path) -> None:
    steps = args.steps or STEPS
    binary = args.binary or build()
    config = folder / "ribstream.toml"
    config.write_text('save_interval = "24h"\n')
    flags: list[str | Path] = ["--config", config, "--bmp-listen", "0"]
    flags += ["--state-dir", folder / "state", *args.flag]
    if "events" in steps:
        (folder / "roas.json").write_text('{"roas": [{"prefix": "192.0.2.0/24", "maxLength": 24, "asn": 64500}]}')
        flags += ["--rpki", folder / "roas.json"]
    mrt = args.collector or collector_table(1_000_000)
    with daemon(binary, *flags) as live, playing(mrt, live.feed_port(True), args.routers, args.sharing) as player:
        load(live, player)
        if "questions" in steps:
            ask(live)
        if "events" in steps:
            go_through_events(live, player, args.routers, folder / "roas.json")
        if "restart" not in steps:
            return
        paths = live.paths()
        lookups_during(live, "A save", lambda: save(live, config))
        report("Its file", f"{(folder / 'state/table').stat().st_size / 1e6:,.0f} MB")
        report("Peak resident memory", f"{megabytes(live.pid, 'VmHWM'):,.0f} MB")
    start = time.perf_counter()
    with daemon(binary, *flags) as live:
        report("A restart", f"{time.perf_counter() - start:.1f} s, {megabytes(live.pid):,.0f} MB")
        if live.paths() != paths:
            raise RuntimeError(f"it has {live.paths()} of {paths} paths")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"after loading, any of {STEPS}; all by default")
    parser.add_argument("--routers", type=int, default=112, help="each has 3.1M paths; 112 by default")
    parser.add_argument("--sharing", choices=["shared", "distinct"], default="shared", help="of the routers' AS paths")
    parser.add_argument("--collector", type=Path, metavar="FILE", help="a collector's table, in place of a made-up one")
    parser.add_argument("--binary", type=Path, help="one that is built already")
    parser.add_argument("--flag", action="append", default=[], help="for the daemon, as in --flag=--max-paths=1000")
    args = parser.parse_args()
    if unknown := set(args.steps) - set(STEPS):
        parser.error(f"no such step: {', '.join(unknown)}")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        measure(args, Path(folder))
