#!/usr/bin/env python3
"""A random week of three routers that peer with each other. Answers about the network are held against theirs."""

import argparse
import collections
import json
import pathlib
import random
import time

import events
import mesh
from neighbor import LOCAL_AS, Neighbor
from network import Relay, enter_namespaces, until, work_folder
from replica import FEED_PORT, Replica
from router import OWN, REPOSITORY
from week import LAG_SECONDS, REST_SECONDS, SYNC_SECONDS

TRANSITS = {"edge1": [(11, 64501), (12, 64502)], "edge2": [(13, 64501), (14, 64503)], "core": []}
WATCH = "[[watch]]\nname = 'all'\nfilter = 'view=routers'\n"
PATHS = "/bgp/all?view=routers&fields=router,prefix,peer,asPath,best"


def prefixes_of(paths):
    return {path.prefix for path in paths}


def neighbor_as(path):
    return int(path.as_path.split()[0]) if path.as_path else None


def origin_as(path):
    return int(path.as_path.split()[-1]) if path.as_path else LOCAL_AS


def grouped(paths, value_of):
    groups = collections.defaultdict(list)
    for path in paths:
        groups[value_of(path)].append(path)
    return {value: (len(prefixes_of(group)), len(group)) for value, group in groups.items()}


class Backbone:
    config = WATCH

    def __init__(self, options, folder):
        self.random = random.Random(options.seed)
        self.routers = []
        for name, transits in TRANSITS.items():
            neighbors = [Neighbor(host, asn) for host, asn in transits]
            router = mesh.MeshFrr(name, neighbors, (folder / f"{name}.log").open("w"))
            router.networks = {f"30.{mesh.NUMBERS[name]}.0.0/16", f"2001:db8:f0{mesh.NUMBERS[name]}::/48"}
            self.routers.append(router)
        self.neighbors = [neighbor for router in self.routers for neighbor in router.neighbors]
        self.wanted_up = list(self.neighbors)
        for neighbor in self.neighbors:
            events.add_routes(self, neighbor, 9)
        (folder / "ribstream.toml").write_text(self.config)
        flags = ["--bmp-listen", str(FEED_PORT), "--config", folder / "ribstream.toml"]
        self.replica = Replica(options.binary, flags, folder, (folder / "ribstream.log").open("w"))
        self.relay = Relay(11019, FEED_PORT, (folder / "feed").open("wb", buffering=0))
        self.predicted_losses = 0
        self.remembered = []

    def lines(self, target):
        status, body = self.replica.get(target)
        assert status == 200, f"{target}: {status} {body}"
        return [json.loads(line) for line in body.splitlines()]

    def paths(self, query=""):
        return sorted(
            mesh.Path(line["router"], line["prefix"], line["peer"].replace("::", OWN), line["asPath"], line["best"])
            for line in self.lines(PATHS + query)
        )

    def look(self):
        paths = sorted(path for router in self.routers for path in router.paths())
        return paths, {router.name: router.sessions() for router in self.routers}, self.relay.news

    def has_its_sessions(self):
        for neighbor in self.wanted_up:
            if not neighbor.link:
                neighbor.up()
        for router in self.routers:
            wanted = {neighbor.address for neighbor in router.neighbors if neighbor in self.wanted_up}
            if router.sessions().keys() != wanted | set(router.others):
                return False
        return len(self.relay.links) == len(self.routers)

    def rest(self):
        """Waits until all routers stand still. ribstream is not asked."""

        def still():
            before = self.has_its_sessions() and self.look()
            time.sleep(REST_SECONDS)
            return self.look() == before and before

        return until("the routers to come to rest", still, seconds=180)

    def is_synced(self):
        states = [self.replica.get(f"/bgp/summary?view={router.name}") for router in self.routers]
        families = [family for status, body in states if status == 200 for family in json.loads(body).values()]
        is_counted = self.replica.json("/bgp/watches")["watches"][0].get("paths") is not None
        return is_counted and [family["viewState"] for family in families] == ["synced"] * 6

    def answers(self, paths, sessions):
        """For each question, what ribstream says and what the routers do."""
        yield "paths", self.paths(), paths
        for column, value_of in (("neighborAs", neighbor_as), ("originAs", origin_as)):
            groups = self.lines(f"/bgp/all?view=routers&group-by={column}")
            found = {line[column]: (line["prefixes"], line["paths"]) for line in groups}
            yield column, found, grouped(paths, value_of)
        for prefix in events.IPV4:
            counts = self.replica.json(f"/bgp/ipv4?view=routers&prefix={prefix}&count=true")
            having = {name for name, count in counts.items() if count["prefixes"]}
            yield f"who has {prefix}", having, {path.router for path in paths if path.prefix == prefix}
        summaries = self.replica.json("/bgp/summary")
        for name, peers in sessions.items():
            listed = summaries[name]["ipv4Unicast"]["peers"]
            yield f"sessions of {name}", {at for at in listed if listed[at]["state"] == "Established"}, set(peers)
        watch = self.replica.json("/bgp/watches")["watches"][0]
        ipv4 = [path for path in paths if ":" not in path.prefix]
        yield "watch", (watch["prefixes"], watch["paths"]), (len(prefixes_of(ipv4)), len(ipv4))

    def check(self):
        """Once ribstream says that it is up to date, it must be right. Returns the routers' paths."""
        while True:
            seen = self.rest()
            until("every router to be synced", self.is_synced, seconds=2 * SYNC_SECONDS)
            faults = [
                f"{what}: {ours} against {theirs}" for what, ours, theirs in self.answers(*seen[:2]) if ours != theirs
            ]
            when = time.time()
            if faults:
                time.sleep(LAG_SECONDS)
            # If the routers had not finished, the comparison was too early.
            if self.look() == seen:
                assert not faults, "\n".join(faults)
                print("  equal", flush=True)
                self.remembered.append((when, seen[0]))
                return seen[0]

    def lose_transit(self):
        up = sorted({neighbor.asn for neighbor in self.wanted_up})
        if len(up) < 2:
            return None
        asn = self.random.choice(up)
        before = self.remembered[-1][1]
        diff = self.lines(f"/bgp/all/diff?view=routers&against-neighbor-as=!{asn}&op=only-here")
        for neighbor in [neighbor for neighbor in self.wanted_up if neighbor.asn == asn]:
            self.wanted_up.remove(neighbor)
            neighbor.down()
        lost = prefixes_of(before) - prefixes_of(self.rest()[0])
        assert sorted(line["prefix"] for line in diff) == sorted(lost), f"predicted {diff}, and lost {lost}"
        self.predicted_losses += len(lost)
        return f"AS {asn} goes, and {len(lost)} prefixes with it"

    def restore_transits(self):
        self.wanted_up = list(self.neighbors)
        return "every transit is back"

    def toggle_network(self):
        router = self.random.choice(self.routers)
        prefix = self.random.choice(events.NETWORKS)
        router.networks ^= {prefix}
        router.change_network(prefix)
        return f"{router.name} toggles {prefix}"

    def restart_router(self):
        router = self.random.choice(self.routers)
        router.kill()
        until("ribstream to say that a router is gone", lambda: not self.is_synced(), seconds=10)
        for neighbor in router.neighbors:
            neighbor.down()
        unseen = events.withdraw(self)
        router.start()
        return f"{router.name} restarts, and meanwhile {unseen}"

    def restart_replica(self):
        self.replica.stop(is_orderly=True)
        with self.relay.broken():
            unseen = events.change_unseen(self)
            self.replica.start()
        return f"ribstream restarts, and meanwhile {unseen}"

    def run(self):
        self.replica.start()
        for router in self.routers:
            router.start()
        self.check()
        week = [events.announce, events.withdraw, events.flap, Backbone.toggle_network, Backbone.lose_transit] * 2
        week += [Backbone.restore_transits] * 3 + [Backbone.restart_router, Backbone.restart_replica]
        for event in [Backbone.lose_transit, *self.random.sample(week, len(week))]:
            if happened := event(self):
                print(f"{time.strftime('%X')} {happened}", flush=True)
                self.check()
        assert self.predicted_losses, "no transit was the only way to a prefix"
        for when, paths in self.remembered:
            assert self.paths(f"&at={when:.6f}") == paths, f"the archive differs at {when:.6f}"


def main(week, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--binary", default=REPOSITORY / "target/debug/ribstream")
    parser.add_argument("--keep", type=pathlib.Path, help="a new folder for the logs and the recorded feeds")
    options = parser.parse_args()
    enter_namespaces()
    mesh.connect()
    week(options, work_folder(options.keep)).run()


if __name__ == "__main__":
    main(Backbone, __doc__)
