"""Three FRRs of one AS on one link, each peering with the others."""

import collections
import json

from frr import FAMILIES, Frr, in_family
from neighbor import LOCAL_AS
from network import HOSTS, run_ip, until
from router import OWN, Router, documented

NUMBERS = {"edge1": 1, "edge2": 2, "core": 3}
Path = collections.namedtuple("Path", "router prefix peer as_path best")


def address_of(name):
    return f"192.0.2.{NUMBERS[name]}"


def connect():
    """Gives each router a namespace, and all of them a bridge to the neighbours and ribstream."""
    here = ["link add lan type bridge", *(f"address add 192.0.2.{host}/24 dev lan" for host in (9, *HOSTS))]
    for name in NUMBERS:
        here += [f"netns add {name}", f"link add {name} type veth peer name lan netns {name}"]
        here.append(f"link set {name} master lan up")
    run_ip([], here)
    for name, number in NUMBERS.items():
        addresses = [f"{address_of(name)}/24 dev lan", f"2001:db8::{number}/64 dev lan nodad"]
        run_ip(["ip", "netns", "exec", name], [f"address add {address}" for address in addresses])


class MeshFrr(Frr):
    def __init__(self, name, neighbors, log):
        Router.__init__(self, "sid", ["post-policy", "loc-rib"], neighbors, log)
        self.name = name
        self.on_host = ["ip", "netns", "exec", name]
        self.others = [address_of(other) for other in NUMBERS if other != name]
        self.vty_dir = self.tree / "run/frr" / name
        for folder in (self.vty_dir, self.tree / "var/lib/frr" / name):
            folder.mkdir(parents=True)
            folder.chmod(0o777)
        for neighbor in neighbors:
            neighbor.router_address = address_of(name)

    def start(self):
        lines = [f"hostname {self.name}", "route-map plain permit 1", "exit", f"router bgp {LOCAL_AS}"]
        lines += [f"bgp router-id {address_of(self.name)}", "no bgp ebgp-requires-policy"]
        lines.append("no bgp network import-check")
        for other in self.others:
            lines += [f"neighbor {other} remote-as {LOCAL_AS}", f"neighbor {other} timers connect 1"]
            lines += in_family("ipv6", [f"neighbor {other} activate"])
        for neighbor in self.neighbors:
            lines += self.neighbor_lines(neighbor)
        for prefix in self.networks:
            lines += self.network_lines(prefix)
        (self.vty_dir / "bgpd.conf").write_text("\n".join([*lines, "exit", documented("frr-bmp")]))
        (self.vty_dir / "zserv.api").unlink(missing_ok=True)
        self.spawn(f"/usr/lib/frr/zebra -N {self.name} -P 0 -f /dev/null")
        until("zebra", (self.vty_dir / "zserv.api").exists)
        self.spawn(f"/usr/lib/frr/bgpd -N {self.name} -P 0 -M bmp -f /run/frr/{self.name}/bgpd.conf --log stdout")
        until("bgpd", self.answers)

    def paths(self):
        found = []
        for family in FAMILIES:
            for prefix, paths in json.loads(self.ask(f"show bgp {family} detail json")[1])["routes"].items():
                for path in paths:
                    peer = OWN if path.get("sourced") else path["peer"]["peerId"]
                    as_path = path["aspath"]["string"].replace("Local", "")
                    found.append(Path(self.name, prefix, peer, as_path, path.get("bestpath", {}).get("overall", False)))
        return found
