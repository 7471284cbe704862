#!/usr/bin/env python3
"""One random week: week.py ROUTER FEED [--seed N]. It needs root, and the trees of .ci/routers.

A real router with scripted neighbours goes through seeded events. After each, ribstream is held against it.
"""

import argparse
import pathlib
import random
import time

import events
import front
from bird import Bird
from frr import Frr
from gobgp import GoBgp
from neighbor import LOCAL_AS, Neighbor
from network import REPLICA, Relay, isolate, until, work_folder
from replica import FEED_PORT, Replica
from router import REPOSITORY
from twins import TwinFrr, TwinNeighbor, TwinReplica
from verdict import Verdict

ROUTERS = {"frr": (Frr, "sid"), "frr-10.3": (Frr, "trixie"), "gobgp": (GoBgp, "sid"), "bird": (Bird, "sid")}
SYNC_SECONDS = 30
"""How long ribstream may say that it is not up to date, once the router has sent its last."""
RESTART_SECONDS = 150
"""The same, if it cannot know for how long the router keeps the routes of a neighbour that restarts."""
STATISTICS_SECONDS = 60
"""How long GoBGP may take to show in its statistics what it does not report."""
REST_SECONDS = 1.5
LAG_SECONDS = 5
"""How long a router may hold back news of what its table already shows."""


class Week:
    def __init__(self, options, folder):
        self.random = random.Random(options.seed)
        self.version = options.router
        self.sender = options.router.split("-")[0]
        neighbor_kind = TwinNeighbor if options.families else Neighbor
        self.neighbors = [
            neighbor_kind(11, 64501),
            neighbor_kind(12, 64502),
            neighbor_kind(13, 64502),
            neighbor_kind(14, LOCAL_AS),
            neighbor_kind(15, LOCAL_AS),
            neighbor_kind(16, 64503, is_graceful=True),
        ]
        self.neighbors[self.random.randrange(6)].is_configured = False
        self.wanted_up = [neighbor for neighbor in self.neighbors if neighbor.is_configured]
        for neighbor in self.neighbors:
            events.add_routes(self, neighbor, 12)
        self.is_feed_first = options.seed % 2 == 0 or options.feed == "loc-rib"
        """Whether neighbours wait for the feed, so that their routes come as changes and not in its first dump."""
        tables = [] if options.feed == "bgp" else options.feed.split("+")
        kind, suite = ROUTERS[options.router]
        kind, replica_kind = (TwinFrr, TwinReplica) if options.families else (kind, Replica)
        self.router = kind(suite, tables, self.neighbors, (folder / "router.log").open("w"))
        self.router.networks.add(events.NETWORKS[0])
        flags = ["--bmp-listen", str(FEED_PORT)]
        if not tables:
            flags = ["--local-as", str(LOCAL_AS), "--router-id", REPLICA]
            flags += ["--bgp-listen", str(FEED_PORT), "--bgp-allow", "127.0.0.0/8"]
        if options.upstream:
            flags += ["--upstream-vty", self.router.vty_dir, "--upstream-timeout", "10s"]
            flags += ["--vty-dir", f"{self.router.tree}{front.FRONT_DIR}"]
        self.has_upstream = options.upstream
        self.replica = replica_kind(options.binary, flags, folder, (folder / "ribstream.log").open("w"))
        self.relay = Relay(11019 if tables else 179, FEED_PORT, (folder / "feed").open("wb", buffering=0))

    def expect_not_synced(self):
        until("ribstream to say that its feed is gone", lambda: self.replica.table("ipv4")[1] != "synced", seconds=10)

    def look(self):
        """All that can move on the router's side."""
        return sorted(self.router.paths(), key=repr), self.router.sessions(), self.relay.news

    def has_its_sessions(self):
        sessions = self.router.sessions()
        if self.is_feed_first and not self.relay.is_connected():
            return False
        for neighbor in self.wanted_up:
            if not neighbor.link:
                neighbor.up()
        expected = {neighbor.address for neighbor in self.wanted_up} | (set() if self.router.tables else {REPLICA})
        return self.relay.is_connected() and sessions.keys() == expected and all(one.link for one in self.wanted_up)

    def rest(self):
        """Waits until the router stands still, and returns what it then has. ribstream is not asked."""
        deadline = time.monotonic() + 180
        while True:
            until("the router's sessions and its feed", self.has_its_sessions, seconds=180)
            before = self.look()
            time.sleep(REST_SECONDS)
            if self.look() == before and self.has_its_sessions():
                return before
            assert time.monotonic() < deadline, "the router does not come to rest"

    def check(self, is_unreported=False):
        """ribstream may say for a while that it is not up to date. Whatever else it says must be right at once."""
        seen = self.rest()
        rested, patience = time.monotonic(), SYNC_SECONDS
        while True:
            verdict = Verdict(self, *seen[:2])
            if not verdict.faults and not verdict.is_pending:
                print(f"  {'in doubt' if verdict.is_doubted else 'equal'}", flush=True)
                self.replica.remember()
                return
            time.sleep(LAG_SECONDS if verdict.faults else 1)
            if self.look() != seen:
                # The router had not finished, so the comparison was too early.
                seen = self.rest()
                rested = time.monotonic()
                continue
            if is_unreported and verdict.says("only in the router's next statistics"):
                patience = max(patience, STATISTICS_SECONDS)
            else:
                assert not verdict.faults, "\n".join([*verdict.faults, *verdict.reasons])
            if verdict.says("restarting gracefully"):
                patience = RESTART_SECONDS
            assert time.monotonic() < rested + patience, "\n".join(["it lasts:", *verdict.faults, *verdict.reasons])

    def run(self, count):
        self.replica.start()
        self.router.start()
        self.check()
        ahead = []
        for number in range(1, count + 1):
            ahead = ahead or self.random.sample(events.EVENTS, len(events.EVENTS))
            event = ahead.pop()
            if happened := event(self):
                print(f"{time.strftime('%X')} {number}: {happened}", flush=True)
                self.check(is_unreported=self.sender == "gobgp" and event in events.UNREPORTED_BY_GOBGP)
        assert self.replica.remembered, "its answers never stood still"
        self.replica.check_past(self.replica.remembered)
        if self.has_upstream:
            front.check_commands(self)
            front.check_hanging(self)
            self.check()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("router", choices=ROUTERS)
    parser.add_argument("feed", help="bgp, or the tables of BMP, as in post-policy+loc-rib")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--events", type=int, default=len(events.EVENTS))
    parser.add_argument("--upstream", action="store_true", help="put ribstream in front of FRR")
    parser.add_argument("--families", action="store_true", help="give the neighbours of FRR VPN and EVPN routes too")
    parser.add_argument("--binary", default=REPOSITORY / "target/debug/ribstream")
    parser.add_argument("--keep", type=pathlib.Path, help="a new folder for the logs and the recorded feed")
    options = parser.parse_args()
    isolate()
    Week(options, work_folder(options.keep)).run(options.events)


if __name__ == "__main__":
    main()
