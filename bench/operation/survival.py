"""Whether readers outlive a large change of the table under the default settings, and what memory that takes.

A case is one reader across one event. Each gets a new daemon, because memory that an earlier case has freed would
hide the next one's rise.
"""

import contextlib
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import loadgen, wire
from harness.comparison import Comparison, print_head, print_row
from harness.core import Daemon, live_daemon, peak_rise, timed, wait_until
from harness.loadgen import BgpSession, Feed, nth_peer
from harness.readers import Follower, Reply

# No column is an age, so the same table gives the same bytes at any time.
AGELESS_DUMP = "/bgp/ipv4?format=ndjson&fields=prefix,peer,best,asPath,med,communities,lastUpdate"
# Seconds for what follows the last counted route: End-of-RIB, and the daemon's check of its snapshot budget.
SETTLING = 1.0
WHOLE = "whole"
WHOLE_AND_EQUAL = "whole, and equal"


class Scene(NamedTuple):
    """The table in which the events happen."""

    # The daemon's flags, and the peers that stay as they are.
    flags: list[str | Path]
    bystanders: list[Feed]
    # The full peer that leaves, arrives or changes, and the UPDATEs with which it changes.
    actor: Feed
    updates: list[bytes]


def random_updates(routes: list[wire.Route]) -> list[bytes]:
    """Half as many UPDATEs as IPv4 routes. Each gives a random prefix the attributes of another."""
    rng = random.Random(1)
    ipv4 = [route for route in routes if route.afi == 1]
    return [wire.update(rng.choice(ipv4).attrs, rng.choice(ipv4).prefix) for _ in range(len(ipv4) // 2)]


def four_peers(comparison: Comparison) -> Scene:
    mrt = comparison.full_table(peers=4)
    actor, *bystanders = loadgen.feeds(mrt)
    routes = [route for index, route in wire.read_routes(mrt) if index == 0]
    return Scene([], bystanders, actor, random_updates(routes))


def collector_and_peer(comparison: Comparison) -> Scene:
    mrt = comparison.collector()
    full_table = [route for _, route in wire.read_routes(comparison.full_table())]
    # The peer announces the collector's own IPv4 prefixes, so that its paths lie among the others.
    prefixes = (prefix for afi, prefix, _ in wire.read_rib_records(mrt) if afi == 1)
    sets = (route.attrs for route in full_table if route.afi == 1)
    routes = [wire.Route(1, prefix, attrs) for prefix, attrs in zip(prefixes, sets, strict=False)]
    routes += [route for route in full_table if route.afi == 2]
    actor = Feed(nth_peer(0), loadgen.packed(routes), len(routes))
    return Scene(["--mrt", mrt], [], actor, random_updates(routes))


class Events:
    """What the full peer can do. Each returns when the daemon has done its part."""

    session: BgpSession

    def __init__(self, live: Daemon, scene: Scene, other_paths: int) -> None:
        self.live = live
        self.scene = scene
        self.other_paths = other_paths

    def arrive(self) -> None:
        self.session = BgpSession(self.live.bgp_port, self.scene.actor.peer)
        self.session.send_table(self.scene.actor.messages)
        self.live.wait_for_paths(self.other_paths + self.scene.actor.routes)

    def leave(self) -> None:
        self.session.close()
        self.live.wait_for_paths(self.other_paths)

    def change(self) -> None:
        expected = self.live.updates() + len(self.scene.updates)
        self.session.send_updates(self.scene.updates)
        wait_until("the updates", lambda: self.live.updates() >= expected)


Event = Callable[[Events], None]
# A reader is given the daemon, and a function that makes the event happen. It tells how it fared.
Reader = Callable[[Daemon, Callable[[], None]], str]


def paused_dump(before: bytes, live: Daemon, happen: Callable[[], None]) -> str:
    reply = Reply(live, AGELESS_DUMP)
    happen()
    digest = reply.digest()
    if reply.is_cut:
        return "CUT"
    return WHOLE_AND_EQUAL if digest == before else "whole, but DIFFERENT"


def full_speed_dump(live: Daemon, happen: Callable[[], None]) -> str:
    reply = Reply(live, "/bgp/ipv4/detail")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(reply.discard)
        happen()
        reading.result()
    return "CUT" if reply.is_cut else WHOLE


def follower(live: Daemon, happen: Callable[[], None]) -> str:
    client = Follower(live)
    happen()
    client.catch_up()
    if client.is_following:
        return WHOLE
    return "RESET" if client.is_reset else "CUT"


# Each prepares a reader for a daemon, before anything is measured.
READERS: dict[str, Callable[[Daemon], Reader]] = {
    "paused dump": lambda live: partial(paused_dump, Reply(live, AGELESS_DUMP).digest()),
    "full-speed dump": lambda _: full_speed_dump,
    "follower": lambda _: follower,
}
EVENTS: dict[str, Event] = {
    "peer leaves": Events.leave,
    "peer arrives": Events.arrive,
    "random updates": Events.change,
}
CASES = {f"{reader}, {event}": (READERS[reader], EVENTS[event]) for reader in READERS for event in EVENTS}


@contextlib.contextmanager
def staged(binary: Path, scene: Scene, event: Event) -> Iterator[Events]:
    """A new daemon, with the table as it is just before the event."""
    with live_daemon(binary, *scene.flags) as live:
        other_paths = live.paths() + sum(feed.routes for feed in scene.bystanders)
        with loadgen.feeding(live.bgp_port, scene.bystanders):
            live.wait_for_paths(other_paths)
            events = Events(live, scene, other_paths)
            if event is not Events.arrive:
                events.arrive()
            time.sleep(SETTLING)
            yield events


@contextlib.contextmanager
def sampling_pinned_bytes(live: Daemon) -> Iterator[list[float]]:
    samples = [0.0]
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            samples.append(live.metric("ribstream_snapshot_pinned_bytes"))

    with ThreadPoolExecutor() as pool:
        sampler = pool.submit(sample)
        try:
            yield samples
        finally:
            done.set()
        sampler.result()


class Outcome(NamedTuple):
    fate: str
    event_seconds: float
    # Peaks, in MB. When a peer arrives, the rise includes its routes. What is pinned is sampled, and so
    # may have been higher for a moment.
    rise: float
    pinned: float


def run_case(binary: Path, scene: Scene, prepare: Callable[[Daemon], Reader], event: Event) -> Outcome:
    with staged(binary, scene, event) as events:
        live = events.live
        reader = prepare(live)
        fates = []
        seconds = []

        def happen() -> None:
            seconds.append(timed(lambda: event(events)))
            time.sleep(SETTLING)

        with sampling_pinned_bytes(live) as pinned:
            rise = peak_rise(live.pid, lambda: fates.append(reader(live, happen)))
        return Outcome(fates[0], seconds[0], rise, max(pinned) / 1e6)


def run_cases(comparison: Comparison, title: str, scene: Scene) -> None:
    binaries = {"old": comparison.old, "new": comparison.new}
    if comparison.old == comparison.new:
        del binaries["old"]
    print_head(title, "Binary", "The reply", "The event takes", "Peak rise", "Peak pinned")
    for case, (prepare, event) in CASES.items():
        if comparison.case not in case:
            continue
        for name, binary in binaries.items():
            fate, seconds, rise, pinned = run_case(binary, scene, prepare, event)
            print_row(case, name, fate, f"{seconds:.2f} s", f"{rise:.0f} MB", f"{pinned:.0f} MB")
            if name == "new" and fate not in (WHOLE, WHOLE_AND_EQUAL):
                comparison.has_failed = True


def run_with_four_peers(comparison: Comparison) -> None:
    run_cases(comparison, "Four full peers", four_peers(comparison))


def run_with_collector(comparison: Comparison) -> None:
    run_cases(comparison, "A collector's table and a full peer", collector_and_peer(comparison))
