"""FRR's bgpd and zebra."""

import json

from network import ROUTER, until
from nlri import FRR_NAMES
from router import Path, Router, ask_vty, documented, own_path

FAMILIES = ("ipv4", "ipv6")
PREAMBLE = f"""hostname r1
bgp route-map delay-timer 1
bgp community-list standard unwanted permit 64501:1
bgp community-list standard unwanted permit 64502:1
bgp community-list standard unwanted permit 64503:1
bgp community-list standard unwanted permit 65000:1
route-map plain permit 1
route-map refuse deny 1
 match community unwanted
route-map refuse permit 2
route-map prefer permit 1
 set local-preference 200
 set metric 7
exit
router bgp 65000
 bgp router-id {ROUTER}
 no bgp ebgp-requires-policy
 no bgp network import-check
""".splitlines()


def in_family(family, lines):
    return [f"address-family {FRR_NAMES[family]}", *lines, "exit-address-family"]


class Frr(Router):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.vty_dir = self.tree / "run/frr"
        self.vty_dir.mkdir()
        self.vty_dir.chmod(0o777)

    def feed_lines(self):
        if not self.tables:
            return documented("frr-bgp").splitlines()
        lines = []
        for line in documented("frr-bmp").splitlines():
            if line.endswith("post-policy"):
                lines += [line.replace("post-policy", table) for table in self.tables if table != "loc-rib"]
            elif "loc-rib" in self.tables or not line.endswith("loc-rib"):
                lines.append(line)
        return lines

    def neighbor_lines(self, neighbor):
        name = f"neighbor {neighbor.address}"
        if not neighbor.is_configured:
            return [f"no {name}"]
        lines = [f"{name} remote-as {neighbor.asn}", f"{name} passive"]
        lines.append(f"{'' if neighbor.is_shut_down else 'no '}{name} shutdown")
        options = ["activate", f"route-map {neighbor.policy} in"]
        if "pre-policy" in self.tables:
            options.append("soft-reconfiguration inbound")
        for family in self.families:
            lines += in_family(family, [f"{name} {option}" for option in options])
        return lines

    def network_lines(self, prefix):
        line = f"{'' if prefix in self.networks else 'no '}network {prefix}"
        return in_family(FAMILIES[":" in prefix], [line])

    def start(self):
        lines = list(PREAMBLE)
        for neighbor in self.configured():
            lines += self.neighbor_lines(neighbor)
        for prefix in self.networks:
            lines += self.network_lines(prefix)
        (self.vty_dir / "bgpd.conf").write_text("\n".join([*lines, "exit", *self.feed_lines(), ""]))
        (self.vty_dir / "zserv.api").unlink(missing_ok=True)
        self.spawn("/usr/lib/frr/zebra -P 0 -f /dev/null")
        until("zebra", (self.vty_dir / "zserv.api").exists)
        self.spawn("/usr/lib/frr/bgpd -P 0 -M bmp -f /run/frr/bgpd.conf --log stdout")
        until("bgpd", self.answers)

    def ask(self, *commands):
        return ask_vty(self.vty_dir / "bgpd.vty", "enable", *commands)

    def configure(self, lines):
        self.ask("configure terminal", "router bgp 65000", *lines, "end")

    def change_neighbor(self, neighbor):
        self.configure(self.neighbor_lines(neighbor))

    def change_network(self, prefix):
        self.configure(self.network_lines(prefix))

    def sessions(self):
        """For each neighbour that is up, how many paths it has in the table."""
        counts = {}
        for family in json.loads(self.ask("show bgp summary json")[1]).values():
            for address, peer in family["peers"].items():
                if peer["state"] == "Established":
                    counts[address] = counts.get(address, 0) + peer["pfxRcd"]
        return counts

    def paths(self):
        found = []
        for family in FAMILIES:
            for prefix, paths in json.loads(self.ask(f"show bgp {family} detail json")[1])["routes"].items():
                found += [read_path(prefix, path) for path in (paths["paths"] if "paths" in paths else paths)]
        return found


def read_path(prefix, path):
    best = path.get("bestpath", {}).get("overall", False)
    if path.get("sourced"):
        return own_path(prefix, best)
    return Path(
        prefix,
        path["peer"]["peerId"],
        path["aspath"]["string"].replace("Local", ""),
        path["nexthops"][0]["ip"],
        path.get("metric"),
        path["community"]["string"],
        path.get("locPrf", 100),
        best,
    )
