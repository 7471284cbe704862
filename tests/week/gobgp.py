"""GoBGP."""

import collections
import json
import signal

from network import ROUTER, until
from router import Path, Router, documented, own_path

FAMILIES = ("ipv4", "ipv6")
POLICIES = {"pre-policy": "pre-policy", "post-policy": "post-policy", "loc-rib": "local-rib"}


def neighbor_config(neighbor):
    is_shut_down = json.dumps(neighbor.is_shut_down)
    text = f"""
[[neighbors]]
config = {{ neighbor-address = "{neighbor.address}", peer-as = {neighbor.asn}, admin-down = {is_shut_down} }}
transport.config.passive-mode = true
graceful-restart.config.enabled = {str(neighbor.is_graceful).lower()}
"""
    for family in FAMILIES:
        text += f"""[[neighbors.afi-safis]]
config.afi-safi-name = "{family}-unicast"
add-paths.config.receive = true
mp-graceful-restart.config.enabled = {str(neighbor.is_graceful).lower()}
"""
    return text


class GoBgp(Router):
    def feed_config(self):
        if not self.tables:
            return documented("gobgp-bgp")
        policy = POLICIES[self.tables[0]] if len(self.tables) == 1 else "all"
        return documented("gobgp-bmp").replace('"all"', f'"{policy}"')

    def policy_config(self):
        """GoBGP has one import policy for all, whose statements name their neighbours."""
        text = ""
        for policy in ("refuse", "prefer"):
            members = ["192.0.2.99", *(one.address for one in self.configured() if one.policy == policy)]
            text += f"[[defined-sets.neighbor-sets]]\nneighbor-set-name = '{policy}'\nneighbor-info-list = {members}\n"
        return f"""{text}
[[defined-sets.bgp-defined-sets.community-sets]]
community-set-name = "unwanted"
community-list = ["^[0-9]+:1$"]
[[policy-definitions]]
name = "import"
[[policy-definitions.statements]]
conditions.match-neighbor-set.neighbor-set = "refuse"
conditions.bgp-conditions.match-community-set.community-set = "unwanted"
actions.route-disposition = "reject-route"
[[policy-definitions.statements]]
conditions.match-neighbor-set.neighbor-set = "prefer"
actions.bgp-actions = {{ set-local-pref = 200, set-med = "7" }}
actions.route-disposition = "accept-route"
"""

    def write_config(self):
        head = f"""[global]
config = {{ as = 65000, router-id = "{ROUTER}" }}
apply-policy.config = {{ import-policy-list = ["import"], default-import-policy = "accept-route" }}
"""
        neighbors = "".join(map(neighbor_config, self.configured()))
        (self.tree / "run/gobgpd.toml").write_text(head + self.policy_config() + neighbors + self.feed_config())

    def start(self):
        self.write_config()
        self.spawn("/usr/bin/gobgpd -f /run/gobgpd.toml --api-hosts 127.0.0.1:50051 --pprof-disable")
        until("gobgpd", self.answers)
        for prefix in self.networks:
            self.change_network(prefix)

    def change_neighbor(self, neighbor):
        self.write_config()
        self.processes[0].send_signal(signal.SIGHUP)
        if neighbor.link and neighbor.is_configured and not neighbor.is_shut_down:
            until("the new policy", lambda: self.policy_of(neighbor) == neighbor.policy)
            self.run(f"gobgp neighbor {neighbor.address} softresetin")

    def policy_of(self, neighbor):
        sets = json.loads(self.run("gobgp -j policy neighbor"))
        return next((one["name"] for one in sets if f"{neighbor.address}/32" in one["list"]), "plain")

    def change_network(self, prefix):
        verb = "add" if prefix in self.networks else "del"
        self.run(f"gobgp global rib -a {FAMILIES[':' in prefix]} {verb} {prefix}")

    def sessions(self):
        established = 6
        peers = json.loads(self.run("gobgp -j neighbor"))
        if not peers:
            return None
        # Its own count of accepted paths is wrong after a change of policy.
        counts = collections.Counter(path.peer for path in self.paths())
        up = (peer["conf"]["neighbor_address"] for peer in peers if peer["state"].get("session_state") == established)
        return {address: counts[address] for address in up}

    def paths(self):
        tables = (json.loads(self.run(f"gobgp -j global rib -a {family}")) for family in FAMILIES)
        return [read_path(prefix, path) for table in tables for prefix, paths in table.items() for path in paths]


def read_path(prefix, path):
    attributes = {attribute["type"]: attribute for attribute in path["attrs"]}
    if not path.get("peer-address"):
        return own_path(prefix, path["best"])
    return Path(
        prefix,
        path["peer-address"],
        " ".join(str(asn) for segment in attributes[2]["as_paths"] or [] for asn in segment["asns"]),
        attributes.get(14, attributes.get(3))["nexthop"],
        attributes[4]["metric"],
        " ".join(f"{one >> 16}:{one & 0xFFFF}" for one in attributes[8]["communities"]),
        attributes.get(5, {"value": 100})["value"],
        path["best"],
    )
