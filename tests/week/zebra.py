"""A real bgpd and zebra whose neighbours' next hops lie on three links, with zebra's FPM stream."""

import json
import subprocess

from frr import Frr
from neighbor import Neighbor
from network import ON_ROUTER, REPLICA, until
from router import ask_vty, documented

UPLINKS = (0, 1)


def ip(*lines, on_router=True):
    command = [*ON_ROUTER * on_router, "ip", "-batch", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def ip_index(uplink):
    return json.loads(subprocess.check_output([*ON_ROUTER, "ip", "-j", "link", "show", f"up{uplink}"]))[0]["ifindex"]


def address_lines(uplink):
    ipv4, ipv6 = f"10.{uplink}.0.1/24", f"2001:db8:10{uplink}::1/64"
    return [f"address replace {ipv4} dev up{uplink}", f"address replace {ipv6} dev up{uplink} nodad"]


class FarNeighbor(Neighbor):
    """Its session is on `lan`, and so outlives the link of its next hops."""

    def next_hop(self, prefix):
        uplink = self.host % 3
        if uplink not in UPLINKS:
            return super().next_hop(prefix)
        return f"2001:db8:10{uplink}::{self.host}" if ":" in prefix else f"10.{uplink}.0.{self.host}"


class Zebra(Frr):
    """It sends BMP to a ribstream on its own host, and FPM to one across `lan`."""

    def __init__(self, suite, neighbors, log, uses_groups):
        super().__init__(suite, ["post-policy", "loc-rib"], neighbors, log)
        self.uses_groups = uses_groups
        for uplink in UPLINKS:
            ip(f"link add far{uplink} type veth peer name up{uplink} netns router", on_router=False)
            ip(f"link set far{uplink} up", on_router=False)
            ip(f"link set up{uplink} up", *address_lines(uplink))
        ip("address add 10.255.0.1/32 dev lo")

    def feed_lines(self):
        lines = [line.replace(REPLICA, "127.0.0.1") for line in super().feed_lines()]
        tuning = ["bgp bestpath as-path multipath-relax", "bgp disable-ebgp-connected-route-check"]
        return [*lines, "router bgp 65000", *tuning]

    def spawn(self, command):
        super().spawn(command + " -M dplane_fpm_nl" * ("/zebra" in command))

    def start(self):
        super().start()
        until("zebra's socket", (self.vty_dir / "zebra.vty").exists)
        lines = documented("frr-fpm", "kernel.md").splitlines()
        if not self.uses_groups:
            lines.append("no fpm use-next-hop-groups")
        self.ask_zebra("configure terminal", *lines, "end")

    def ask_zebra(self, *commands):
        return ask_vty(self.vty_dir / "zebra.vty", "enable", *commands)

    def routes(self):
        """What `show ip route json` gives, for both families."""
        return {
            prefix: routes
            for family in ("ip", "ipv6")
            for prefix, routes in json.loads(self.ask_zebra(f"show {family} route json")[1]).items()
        }
