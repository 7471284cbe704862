#!/usr/bin/env python3
"""One random week of the kernel's table: kernel.py [--seed N]. It needs root, and the trees of .ci/routers.

A real bgpd and zebra go through seeded events. One ribstream on their host mirrors the kernel and installs its best
paths into a table of its own, and another mirrors zebra over FPM. After each event all three are held against zebra.
"""

import argparse
import pathlib
import random
import time

import kernel_checks
from neighbor import LOCAL_AS, Route
from network import ON_ROUTER, ROUTER, isolate, until, work_folder
from replica import Replica
from router import REPOSITORY
from zebra import UPLINKS, FarNeighbor, Zebra, address_lines, ip

PREFIXES = [f"20.0.{number}.0/24" for number in range(12)] + [f"2a00:{number}::/32" for number in range(1, 9)]
SYNC_SECONDS = 60
"""How long ribstream may say that it is not up to date."""
REST_SECONDS = 2


class Week:
    def __init__(self, options, folder):
        self.random = random.Random(options.seed)
        self.neighbors = [FarNeighbor(host, asn) for host, asn in enumerate([64501, 64502, 64503, 64501, LOCAL_AS], 11)]
        self.wanted_up = list(self.neighbors)
        self.down_links = set()
        self.flapped_links = set()
        self.statics = set()
        for neighbor in self.neighbors:
            self.announce(neighbor, 14)
        log = (folder / "log").open("w")
        self.router = Zebra("sid", self.neighbors, log, uses_groups=options.seed % 2 == 1)
        self.vty_dir = self.router.tree / "run/ribstream"
        self.far_vty_dir = folder / "far"
        flags = ["--kernel", "--kernel-install", "100", "--bmp-listen", "11019", "--vty-dir", self.vty_dir]
        self.near = Replica(options.binary, [*flags, "--http", f"{ROUTER}:8179", "--public"], folder, log)
        self.near.command = [*ON_ROUTER, *self.near.command]
        self.near.host = ROUTER
        flags = ["--fpm-listen", "0.0.0.0:2620", "--fpm-allow", ROUTER, "--vty-dir", self.far_vty_dir]
        self.far = Replica(options.binary, flags, self.far_vty_dir, log, has_paths=False)

    def announce(self, neighbor, count):
        for prefix in self.random.sample(PREFIXES, count):
            first = () if neighbor.asn == LOCAL_AS else (neighbor.asn,)
            as_path = (*first, *[7] * self.random.randint(2 - len(first), 3 - len(first)))
            neighbor.announce(prefix, 0, Route(as_path, med=0, community=2, local_pref=100))

    def change_routes(self):
        neighbor = self.random.choice(self.neighbors)
        for prefix, path_id in self.random.sample(sorted(neighbor.routes), len(neighbor.routes) // 2):
            neighbor.withdraw(prefix, path_id)
        self.announce(neighbor, 7)
        return f"{neighbor.address} changes its routes"

    def flap_neighbor(self):
        neighbor = self.random.choice(self.neighbors)
        if neighbor not in self.wanted_up:
            self.wanted_up.append(neighbor)
            return f"{neighbor.address} returns"
        self.wanted_up.remove(neighbor)
        neighbor.down()
        return f"{neighbor.address} leaves"

    def flap_link(self):
        uplink = self.random.choice(UPLINKS)
        self.down_links ^= {uplink}
        self.flapped_links.add(uplink)
        if uplink not in self.down_links:
            ip(f"link set far{uplink} up", on_router=False)
            ip(f"link set up{uplink} up", *address_lines(uplink))
            return f"up{uplink} returns"
        if self.random.random() < 0.5:
            ip(f"link set far{uplink} down", on_router=False)
            return f"up{uplink} loses its carrier"
        ip(f"link set up{uplink} down")
        return f"up{uplink} is shut down"

    def change_kernel_route(self):
        route = self.random.choice(["30.0.0.0/8 via 192.0.2.99 metric 5", "blackhole 31.0.0.0/8", "prohibit 2a10::/16"])
        self.statics ^= {route}
        ip(command := f"route {'add' if route in self.statics else 'del'} {route}")
        return f"ip {command}"

    def delete_installed_routes(self):
        ip("route flush table 100")
        return "someone flushes the installed IPv4 routes"

    def kill_replicas(self):
        for replica in (self.near, self.far):
            replica.stop(is_orderly=False)
            replica.start()
        self.check()
        changes = self.near.json("/kernel/status")["install"]
        # It asks again for what the kernel refuses.
        assert changes["changes"] == 0 or changes["refused"], changes
        return "ribstream is killed, and nothing has changed"

    def kill_replicas_for_a_while(self):
        for replica in (self.near, self.far):
            replica.stop(is_orderly=False)
        happened = f"{self.change_routes()}, and {self.flap_link()}"
        self.rest()
        for replica in (self.near, self.far):
            replica.start()
        return f"ribstream is killed, and meanwhile {happened}"

    def restart_router(self):
        self.router.kill()
        for neighbor in self.neighbors:
            neighbor.down()
        until(
            "the FPM mirror to say that it is stale",
            lambda: self.far.json("/kernel/ipv4/summary")["viewState"] == "stale",
        )
        self.router.start()
        return "the router is killed and started"

    def look(self):
        """All that can move on the router's side."""
        return kernel_checks.installed_by(self.router.routes()), sorted(self.router.paths(), key=repr)

    def has_its_sessions(self):
        for neighbor in self.wanted_up:
            if not neighbor.link:
                neighbor.up()
        return self.router.sessions().keys() == {neighbor.address for neighbor in self.wanted_up}

    def rest(self):
        """Waits until the router stands still, and returns what it then has. ribstream is not asked."""

        def stands_still():
            before = self.has_its_sessions() and self.look()
            time.sleep(REST_SECONDS)
            return before == self.look() and before

        return until("the router to rest", stands_still, seconds=180)

    def check(self):
        """ribstream may say for a while that it is not up to date. Whatever else it says must be right at once."""
        while True:
            seen = self.rest()
            try:
                until("ribstream to be synced", lambda: kernel_checks.is_settled(self), SYNC_SECONDS)
            except AssertionError as error:
                reasons = [self.near.table(afi)[1:] for afi in kernel_checks.FAMILIES]
                raise AssertionError(
                    reasons, self.near.get("/kernel/status"), self.far.get("/kernel/status")
                ) from error
            faults = kernel_checks.faults(self)
            if faults:
                time.sleep(REST_SECONDS)
            # If the router had not finished, the comparison was too early.
            if not faults or self.look() == seen:
                break
        assert not faults, "\n".join(faults)
        print("  equal", flush=True)

    def run(self, rounds):
        self.near.start()
        self.far.start()
        self.router.start()
        self.check()
        kernel_checks.check_commands(self)
        kernel_checks.check_exporter(self)
        events = [self.change_routes, self.flap_neighbor, self.flap_link, self.change_kernel_route] * 2
        events += [self.flap_link, self.delete_installed_routes, self.restart_router]
        events += [self.kill_replicas, self.kill_replicas_for_a_while]
        for _ in range(rounds):
            for event in self.random.sample(events, len(events)):
                print(f"{time.strftime('%X')} {event()}", flush=True)
                self.check()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="with an odd one, FPM has next-hop groups")
    parser.add_argument("--rounds", type=int, default=2, help="how often each event happens")
    parser.add_argument("--binary", default=REPOSITORY / "target/debug/ribstream")
    parser.add_argument("--keep", type=pathlib.Path, help="a new folder for the log")
    options = parser.parse_args()
    isolate()
    Week(options, work_folder(options.keep)).run(options.rounds)


if __name__ == "__main__":
    main()
