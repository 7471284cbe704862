"""The archive in large events, with default settings: peers that go down together, floods, restarts and flaps."""

import argparse
import contextlib
import json
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import loadgen, wire
from harness.core import Daemon, build, curl, live_daemon, megabytes, peak_rise, report, table, wait_until

ALLOWED_MEGABYTES = 128


@contextlib.contextmanager
def capped(live: Daemon, most: float) -> Iterator[None]:
    """Kills the daemon once it has more than so many MB, as a container's limit would."""
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(0.005):
            if megabytes(live.pid) > most:
                os.kill(live.pid, signal.SIGKILL)
                report("Killed", f"it took more than {most:.0f} MB")
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def cost(live: Daemon, work: Callable[[], object]) -> str:
    """Its time and its memory, under a cap."""
    before, start = megabytes(live.pid), time.perf_counter()
    with capped(live, before + ALLOWED_MEGABYTES):
        rise = peak_rise(live.pid, work)
    return f"{time.perf_counter() - start:.2f} s; {before:.0f} MB rise by {rise:.0f}"


def folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir="/var/tmp")


def full_feeds(peers: int) -> list[loadgen.Feed]:
    one = loadgen.feeds(table(ipv6=0))[0]
    return [one._replace(peer=loadgen.nth_peer(index)) for index in range(peers)]


def gaps(live: Daemon) -> int:
    return int(live.metric("ribstream_archive_gaps_total"))


def wait_until_logged(live: Daemon, changes: int) -> None:
    wait_until("the log", lambda: live.metric("ribstream_archive_changes_total") >= changes or gaps(live), pause=0.5)


def wait_until_filed(live: Daemon, changes: int) -> None:
    wait_until_logged(live, changes)
    wait_until("the files", lambda: live.metric("ribstream_archive_backlog_bytes") < 16e6, pause=0.5)


def peers_down(binary: Path, peers: int) -> None:
    feeds = full_feeds(peers)
    paths = sum(feed.routes for feed in feeds)
    with folder() as archive, live_daemon(binary, "--archive", archive) as live:
        with loadgen.feeding(live.bgp_port, feeds) as (_, sessions):
            wait_until_filed(live, paths)
            # Memory that was freed goes back to the system in this time.
            time.sleep(12)

            def lose_all() -> None:
                for session in sessions:
                    session.close()
                wait_until_filed(live, 2 * paths)

            figures = cost(live, lose_all)
            report(f"{peers} peers of 1M routes go down, until all is filed", f"{figures}; {gaps(live)} gaps")


def flood(binary: Path, routers: int = 10, peers: int = 10) -> None:
    """Each router sends its peers one after the other."""
    feeds = full_feeds(peers)
    paths = routers * sum(feed.routes for feed in feeds)
    with folder() as archive, live_daemon(binary, "--archive", archive, "--max-paths", str(2 * paths)) as live:
        port = live.feed_port(is_bmp=True)
        sessions = [loadgen.RouterSession(port, loadgen.nth_peer(100 + index)) for index in range(routers)]
        streams = [b"".join(wire.bmp(0, feed.peer, message) for message in feed.messages) for feed in feeds]

        def send(session: loadgen.BmpSession) -> None:
            for feed, stream in zip(feeds, streams, strict=True):
                session.peer_up(feed.peer)
                session.send(stream)

        start = time.perf_counter()
        with ThreadPoolExecutor(routers) as pool:
            list(pool.map(send, sessions))
        wait_until_logged(live, paths)
        backlog = live.metric("ribstream_archive_backlog_bytes")
        figures = f"{time.perf_counter() - start:.0f} s; {gaps(live)} gaps; {backlog / 1e6:.0f} MB of backlog"
        report(f"{routers} routers send {paths / 1e6:.0f}M paths", figures)

        view = f"view=r{loadgen.nth_peer(100).asn}"
        prefix = live.get(f"/bgp/ipv4?{view}&limit=5000&format=csv&fields=prefix").split()[-1].decode()
        path = f"/bgp/ipv4/route/{prefix.split('/')[0]}?{view}&format=ndjson&fields=prefix,peer,asPath"
        report("One past lookup while that is filed", cost(live, partial(live.get, f"{path}&at=now")))
        if live.get(f"{path}&at=now") != live.get(path):
            raise RuntimeError("the past lookup differs from the live one")
        os.kill(live.pid, signal.SIGKILL)


def restart(binary: Path, peers: int = 15) -> None:
    feeds = full_feeds(peers)
    with folder() as state:
        with live_daemon(binary, "--state-dir", state) as live, loadgen.feeding(live.bgp_port, feeds):
            live.wait_for_paths(sum(feed.routes for feed in feeds), pause=0.2)
            os.kill(live.pid, signal.SIGTERM)
            os.waitid(os.P_PID, live.pid, os.WEXITED | os.WNOWAIT)

        def start(*flags: str) -> float:
            begun = time.perf_counter()
            with live_daemon(binary, "--state-dir", state, *flags) as live:
                seconds = time.perf_counter() - begun
                os.kill(live.pid, signal.SIGKILL)
                return seconds

        without, recording = [], []
        for _ in range(3):
            without.append(start())
            with folder() as archive:
                recording.append(start("--archive", archive))
        figures = f"feeds wait {sorted(recording)[1]:.2f} s, and {sorted(without)[1]:.2f} s without the archive"
        report(f"A warm restart with {peers}M paths", figures)


def ask_at_once(live: Daemon, paths: list[str]) -> None:
    with ThreadPoolExecutor(len(paths)) as pool:
        list(pool.map(curl, [live.url + path for path in paths]))


def flaps(binary: Path, routers: int = 100, peers: int = 80) -> None:
    """A tenth of the peers of every router but the first flap 100 times."""
    route = wire.update(wire.basic_attrs(64500, 1), bytes([24, 20, 0, 0]))
    with folder() as archive, live_daemon(binary, "--archive", archive, "--archive-file-interval", "1s") as live:
        port = live.feed_port(is_bmp=True)
        sessions = [loadgen.RouterSession(port, loadgen.nth_peer(100 + index)) for index in range(routers)]
        for session in sessions:
            for peer in map(loadgen.nth_peer, range(peers)):
                session.peer_up(peer)
                session.send_updates([route])
        for _ in range(100):
            for session in sessions[1:]:
                for peer in map(loadgen.nth_peer, range(peers // 10)):
                    session.send(wire.bmp(2, peer, bytes([4])))
                    session.peer_up(peer)
                    session.send_updates([route])
            time.sleep(0.05)
        time.sleep(12)
        for name, index in [("a calm router", 100), ("one that flaps", 101)]:
            path = f"/bgp/ipv4/history?view=r{loadgen.nth_peer(index).asn}&prefix=20.0.0.0/24&count=true"
            figures = cost(live, partial(ask_at_once, live, [path] * 16))
            changes = json.loads(live.get(path))["changes"]
            report(f"16 histories of one prefix of {name}, among {routers}", f"{changes} changes; {figures}")


def main() -> None:
    sections: dict[str, Callable[[Path], None]] = {
        "down10": partial(peers_down, peers=10),
        "down30": partial(peers_down, peers=30),
        "flood": flood,
        "restart": restart,
        "flaps": flaps,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--binary", type=Path)
    args = parser.parse_args()
    binary = args.binary or build()
    for name in args.sections or sections:
        sections[name](binary)
