#!/usr/bin/env python3
"""ASPA states on a seeded random topology, held against those of the real OpenBGPD and BIRD."""

import argparse
import collections
import json
import pathlib
import random
import re

from bird import Bird
from neighbor import LOCAL_AS, Neighbor, Route
from network import REPLICA, ROUTER, isolate, until, work_folder
from replica import Replica
from router import REPOSITORY, Router

ROLES = {11: "provider", 12: "provider", 13: "customer", 14: "peer", 15: "route-server", 16: "route-server-client"}
"""What the neighbour on each host is to the router. Its AS is 64490 more."""
OWN_ROLE = {"provider": "customer", "customer": "provider", "peer": "peer"}
OWN_ROLE |= {"route-server": "rs-client", "route-server-client": "rs"}
ROUTES_EACH = 600
BIRD_PREFERENCES = {"1": "valid", "2": "invalid", "3": "unknown"}


def asn_of(host):
    return 64490 + host


class Topology:
    """ASes in a hierarchy, of which some have an ASPA, and a few a wrong one."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.asns = [*range(1, 25), *map(asn_of, ROLES)]
        self.random.shuffle(self.asns)
        self.providers = {
            asn: self.random.sample(self.asns[:rank], 2) if rank > 3 else [] for rank, asn in enumerate(self.asns)
        }
        share = self.random.uniform(0.5, 0.9)
        self.aspas = {asn: self.attested(asn) for asn in self.asns if self.random.random() < share}

    def attested(self, asn):
        providers = self.providers[asn]
        return providers[1:] if self.random.random() < 0.1 else providers

    def path_from(self, first):
        """A walk up, down and across, now and then with prepending."""
        path = [first]
        for _ in range(self.random.randrange(6)):
            customers = [asn for asn in self.asns if path[-1] in self.providers[asn]]
            near = self.random.choice([self.providers[path[-1]], customers, customers, customers, self.asns])
            if steps := [asn for asn in near if asn not in path]:
                path += [self.random.choice(steps)] * self.random.choice([1, 1, 1, 3])
        return tuple(path)

    def routes_of(self, host):
        routes = {}
        for number in range(ROUTES_EACH):
            # A route server does not add its own AS.
            first = self.random.randrange(1, 25) if ROLES[host] == "route-server" else asn_of(host)
            prefix = (
                f"2a00:{host}:{number + 1:x}::/48" if number % 4 == 0 else f"{host}.{number >> 8}.{number & 255}.0/24"
            )
            routes[prefix, 1] = Route(self.path_from(first), 0, 1, 100)
        return routes


class OpenBgpd(Router):
    def start(self, aspas):
        lines = [f"AS {LOCAL_AS}", f"router-id {ROUTER}", "fib-update no", 'socket "/run/bgpd.sock"', "aspa-set {"]
        lines += [
            f"customer-as {asn} provider-as {{ {' '.join(map(str, named or [0]))} }}" for asn, named in aspas.items()
        ]
        lines.append("}")
        for host, role in ROLES.items():
            lines += [f"neighbor 192.0.2.{host} {{", f"remote-as {asn_of(host)}", f"role {OWN_ROLE[role]}", "passive"]
            lines += ["enforce neighbor-as no", "announce IPv4 unicast", "announce IPv6 unicast", "}"]
        (self.tree / "run/openbgpd").mkdir()
        (self.tree / "run/bgpd.conf").write_text("\n".join([*lines, "allow from any", ""]))
        self.spawn("/usr/sbin/bgpd -d -f /run/bgpd.conf")
        until("bgpd", (self.tree / "run/bgpd.sock").exists)

    def states(self):
        table = json.loads(self.run("/usr/sbin/bgpctl -j -s /run/bgpd.sock show rib"))
        return {path["prefix"]: path["avs"] for path in table.get("rib", [])}

    def stop(self):
        self.processes[0].terminate()
        self.processes[0].wait()


class VerifyingBird(Bird):
    def __init__(self, aspas, log):
        super().__init__("sid", [], [], log)
        self.aspas = aspas

    def write_config(self):
        lines = [f"router id {ROUTER};", "log stderr all;", "protocol device {}", "aspa table aspas;"]
        lines.append("protocol static { aspa;")
        for asn, named in self.aspas.items():
            lines.append(f"route aspa {asn} {'providers ' + ', '.join(map(str, named)) if named else 'transit'};")
        lines.append("}")
        for host, role in ROLES.items():
            check = f"aspa_check_{'downstream' if role == 'provider' else 'upstream'}(aspas)"
            cases = "".join(
                f"ASPA_{state.upper()}: bgp_local_pref = {mark}; " for mark, state in BIRD_PREFERENCES.items()
            )
            options = f"import filter {{ case {check} {{ {cases}}} accept; }}; export none;"
            lines.append(f"protocol bgp host{host} {{ local as {LOCAL_AS}; neighbor 192.0.2.{host} as {asn_of(host)};")
            lines.append(f"passive; ipv4 {{ {options} }}; ipv6 {{ {options} }}; }}")
        (self.tree / "run/bird.conf").write_text("\n".join(lines))

    def states(self):
        shown = self.ask("show route all table master4 table master6")
        marks = re.findall(r"^(\S+/\d+) .*?bgp_local_pref: (\d+)", shown, re.DOTALL | re.MULTILINE)
        return {prefix: BIRD_PREFERENCES[mark] for prefix, mark in marks}


def start_replica(binary, folder, aspas):
    entries = [{"customer_asid": asn, "providers": named or [0]} for asn, named in aspas.items()]
    (folder / "rpki.json").write_text(json.dumps({"roas": [], "aspas": entries}))
    blocks = [f"[[neighbor]]\nas = {asn_of(host)}\nrole = '{role}'\n" for host, role in ROLES.items()]
    (folder / "ribstream.toml").write_text("".join(blocks))
    flags = ["--config", folder / "ribstream.toml", "--rpki", folder / "rpki.json", "--local-as", str(LOCAL_AS)]
    flags += ["--bgp-listen", f"{REPLICA}:179", "--bgp-allow", "192.0.2.0/24"]
    replica = Replica(binary, flags, folder, (folder / "ribstream.log").open("w"), has_paths=False)
    replica.start()
    return replica


def states_after_feeding(address, routes, states):
    """Those that a speaker gives all routes, by prefix."""
    for host, announced in routes.items():
        neighbor = Neighbor(host, asn_of(host))
        neighbor.router_address = address
        neighbor.routes = announced
        until("the session", lambda neighbor=neighbor: neighbor.link or neighbor.up())
    until("all routes", lambda: len(states()) == ROUTES_EACH * len(ROLES))
    return states()


def run(binary, folder, seed):
    topology = Topology(seed)
    routes = {host: topology.routes_of(host) for host in ROLES}
    paths = {prefix: (ROLES[host], route.as_path) for host in ROLES for (prefix, _), route in routes[host].items()}
    replica = start_replica(binary, folder, topology.aspas)

    def our_states():
        lines = map(json.loads, replica.get("/bgp/all?fields=prefix,aspa")[1].splitlines())
        return {line["prefix"]: line["aspa"] for line in lines}

    ours = states_after_feeding(REPLICA, routes, our_states)
    counts = collections.Counter((paths[prefix][0] == "provider", state) for prefix, state in ours.items())
    assert len(counts) == 6, f"some state never came up: {counts}"

    def compare(name, router):
        theirs = states_after_feeding(ROUTER, routes, router.states)
        faults = [(paths[prefix], state, theirs[prefix]) for prefix, state in ours.items() if state != theirs[prefix]]
        assert not faults, f"{name} differs on {len(faults)}, as {faults[:5]}, with {topology.aspas}"
        print(f"  equal to {name}: {dict(counts)}", flush=True)

    openbgpd = OpenBgpd("sid", [], [], (folder / "openbgpd.log").open("w"))
    openbgpd.start(topology.aspas)
    compare("OpenBGPD", openbgpd)
    openbgpd.stop()
    bird = VerifyingBird(topology.aspas, (folder / "bird.log").open("w"))
    bird.start()
    compare("BIRD", bird)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--binary", default=REPOSITORY / "target/debug/ribstream")
    parser.add_argument("--keep", type=pathlib.Path, help="a new folder for the logs")
    options = parser.parse_args()
    isolate()
    run(options.binary, work_folder(options.keep), options.seed)


if __name__ == "__main__":
    main()
