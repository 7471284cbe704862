"""A week with VPN and EVPN: each route of a neighbour has a twin in both, which comes and goes with it."""

import json
import struct

import frr
import nlri
import replica
from events import PREFIXES
from neighbor import Neighbor, attribute, update, withdrawal
from router import documented

FAMILIES = ("ipv4-vpn", "ipv6-vpn", "evpn")
COMMANDS = {
    "ipv4-vpn": "ipv4 vpn detail-routes",
    "ipv6-vpn": "ipv6 vpn detail-routes",
    "evpn": "l2vpn evpn route detail",
}


class TwinNeighbor(Neighbor):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, families=("ipv4", "ipv6", *FAMILIES), **options)

    def _twins(self, prefix, path_id, label):
        """Each family with its route. Neighbours share distinguishers, so that their paths compete."""
        number, rd = PREFIXES.index(prefix), f"65000:{self.host % 2}"
        host = prefix.split("/")[0] if number % 2 and number > 3 else None
        mac = nlri.mac_ip(rd, f"02:00:00:00:00:{number:02x}", host, [label or 0])
        routes = {
            "ipv6-vpn" if ":" in prefix else "ipv4-vpn": nlri.labelled(prefix, [label] if label else [], rd),
            "evpn": mac if number % 3 else nlri.ip_prefix(rd, prefix, label or 0),
        }
        return [(family, struct.pack("!I", path_id) * self.has_add_path + route) for family, route in routes.items()]

    def _announcement(self, prefix, path_id, route):
        messages = super()._announcement(prefix, path_id, route)
        for family, twin in self._twins(prefix, path_id, 100 * self.host + route.med):
            communities = [nlri.route_target(f"65000:{route.community}")]
            communities += [nlri.VXLAN, nlri.mobility(len(route.as_path))] * (family == "evpn")
            hop = self.address if family == "evpn" else self.next_hop(prefix)
            more = attribute(0x80, 14, nlri.reach(family, hop, twin)) + attribute(0xC0, 16, b"".join(communities))
            messages += update(attributes=self._attributes(route) + more)
        return messages

    def withdraw(self, prefix, path_id):
        super().withdraw(prefix, path_id)
        self.send(b"".join(withdrawal(*twin) for twin in self._twins(prefix, path_id, None)))


def read_paths(family, reply, read_path):
    """FRR's reply or ours. The family and the distinguisher go with the prefix, and the label with the next hop."""
    tables = reply if family == "evpn" else reply.get("routes", {}).get("routeDistinguishers", {})
    for rd, routes in tables.items():
        for prefix, paths in routes.items() if isinstance(routes, dict) else ():
            if isinstance(paths, dict):
                paths = [path for (path,) in paths["paths"]]
            for path in paths if isinstance(paths, list) else ():
                plain = read_path(f"{family} {rd} {prefix}", path)
                more = path.get("vni") or path["remoteLabel"], path["extendedCommunity"]["string"]
                yield plain._replace(next_hop=(plain.next_hop, *more))


class TwinFrr(frr.Frr):
    families = ("ipv4", "ipv6", *FAMILIES)

    def feed_lines(self):
        return super().feed_lines() + documented("frr-bmp" if self.tables else "frr-bgp", "families.md").splitlines()

    def paths(self):
        found = super().paths()
        for family, words in COMMANDS.items():
            found += read_paths(family, json.loads(self.ask(f"show bgp {words} json")[1]), frr.read_path)
        return found


class TwinReplica(replica.Replica):
    def table(self, family, view="default"):
        if family not in FAMILIES:
            return super().table(family, view)
        reply = self.json(f"/bgp/{family}/detail?view={view}")
        return list(read_paths(family, reply, replica.read_path)), reply["viewState"], reply["viewStateReason"]
