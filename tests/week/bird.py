"""BIRD 3."""

import contextlib
import re
import signal
import subprocess

from neighbor import LOCAL_AS
from network import REPLICA, ROUTER, until
from router import Path, Router, documented, own_path

FAMILIES = ("ipv4", "ipv6")
PREAMBLE = f"""router id {ROUTER};
log stderr all;
protocol device {{}}
protocol direct {{ ipv4 {{ table links4; }}; ipv6 {{ table links6; }}; }}
filter policy_plain {{ accept; }}
filter policy_refuse {{ if bgp_community ~ [(*, 1)] then reject; accept; }}
filter policy_prefer {{ bgp_local_pref = 200; bgp_med = 7; accept; }}
"""


def neighbor_config(neighbor):
    channels = ""
    for family in FAMILIES:
        resolution = f"igp table links{family[-1]};" if neighbor.asn == LOCAL_AS else ""
        options = f"import filter policy_{neighbor.policy}; export none; import table on; add paths rx; {resolution}"
        channels += f"{family} {{ {options} }};\n"
    return f"""protocol bgp host{neighbor.host} {{
local as {LOCAL_AS}; neighbor {neighbor.address} as {neighbor.asn};
passive; error wait time 1, 1; disabled {"yes" if neighbor.is_shut_down else "no"};
{channels}}}
"""


class Bird(Router):
    def feed_config(self):
        if not self.tables:
            return documented("bird-bgp")
        lines = []
        for line in documented("bird-bmp").splitlines():
            if "post_policy" in line:
                lines += [line.replace("post_policy", table.replace("-", "_")) for table in self.tables]
            else:
                lines.append(line)
        return "\n".join(lines)

    def write_config(self):
        text = "ipv4 table master4; ipv6 table master6; ipv4 table links4; ipv6 table links6;\n" + PREAMBLE
        for family in FAMILIES:
            own = (prefix for prefix in sorted(self.networks) if FAMILIES[":" in prefix] == family)
            routes = "".join(f"route {prefix} blackhole; " for prefix in own)
            text += f"protocol static own_{family} {{ {family}; {routes}}}\n"
        text += "".join(map(neighbor_config, self.configured()))
        (self.tree / "run/bird.conf").write_text(text + self.feed_config())

    def start(self):
        self.write_config()
        self.spawn("/usr/sbin/bird -f -c /run/bird.conf -s /run/bird.ctl")
        until("bird", self.answers)

    def ask(self, command):
        try:
            return self.run(f"/usr/sbin/birdc -s /run/bird.ctl {command}")
        except subprocess.CalledProcessError:
            if not self.has_crashed():
                raise
        # BIRD 3.4 now and then fails an assertion as it enables a protocol. For ribstream that is one more restart.
        print("BIRD has crashed, and restarts", flush=True)
        self.kill()
        self.start()
        return self.ask(command)

    def has_crashed(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.processes[0].wait(timeout=2) == -signal.SIGABRT
        return False

    def change_neighbor(self, _):
        self.write_config()
        self.ask("configure")

    change_network = change_neighbor

    def sessions(self):
        counts = {}
        for block in re.split(r"\n(?=\S)", self.ask("show protocols all")):
            if name := re.match(r"(?:host(\d+)|ribstream) .*Established", block):
                address = f"192.0.2.{name[1]}" if name[1] else REPLICA
                counts[address] = sum(map(int, re.findall(r"(\d+) imported", block)))
        return counts

    def paths(self):
        found, prefix = [], None
        for block in re.split(r"\n(?!\t)", self.ask("show route all table master4 table master6")):
            if head := re.match(r"(\S*) +\w+ \[(\w+) [^]]*\] ([*!]?)", block):
                prefix = head[1] or prefix
                found.append(read_path(prefix, head[2], bool(head[3]), block))
        return found


def read_path(prefix, protocol, best, block):
    if protocol.startswith("own"):
        return own_path(prefix, best)
    attributes = dict(re.findall(r"\tbgp_(\w+): ?(.*)", block))
    return Path(
        prefix,
        protocol.replace("host", "192.0.2."),
        attributes["path"].strip(),
        attributes["next_hop"].split()[0],
        int(attributes["med"]),
        attributes["community"].strip("()").replace(",", ":"),
        int(attributes["local_pref"]),
        best,
    )
