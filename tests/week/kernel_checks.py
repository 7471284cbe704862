"""Holds ribstream's mirrors against zebra, and the table that it installs against its best paths."""

import contextlib
import difflib
import json
import re
import subprocess
import urllib.request

import front
from network import ON_ROUTER, until
from router import ask_vty, documented
from zebra import ip_index

FAMILIES = ("ipv4", "ipv6")
DISCARDS = ("blackhole", "reject", "adminProhibited")


def installed_by(reply, keys=("interfaceIndex",)):
    """For each prefix, the protocol and the hops of the route that packets take."""

    def hop(one):
        return one.get("ip"), [kind for kind in DISCARDS if one.get(kind)], *(one.get(key) for key in keys)

    found = {}
    for prefix, routes in reply.items():
        for route in routes:
            # Each interface has this one, and zebra selects any.
            if route.get("selected") and route.get("installed") and prefix != "fe80::/64":
                hops = [one for one in route["nexthops"] if one.get("fib") and one.get("active")]
                found[prefix] = (
                    route["protocol"],
                    sorted((hop(one) for one in hops if not one.get("duplicate")), key=repr),
                )
    return found


def mirrored(replica):
    return {prefix: routes for afi in FAMILIES for prefix, routes in replica.json(f"/kernel/{afi}").items()}


def differences(name, theirs, ours):
    prefixes = sorted(theirs.keys() | ours.keys())
    return [
        f"{name}: {one} is {ours.get(one)}, not {theirs.get(one)}"
        for one in prefixes
        if ours.get(one) != theirs.get(one)
    ]


def lacks_unreachable_paths(week):
    """FRR's BMP withdraws the paths whose next hop is unreachable, and its statistics go on counting them."""
    _, state, reason = week.near.table("ipv4")
    return bool(week.down_links) and state == "incomplete" and "the router's statistics count" in reason


def is_settled(week):
    statuses = [replica.json("/kernel/status") for replica in (week.near, week.far)]
    states = [mirror["viewState"] for status in statuses for mirror in status["mirrors"]]
    counts = statuses[0]["install"]
    is_whole = all(week.near.table(afi)[1] == "synced" for afi in FAMILIES) and counts["kept"] == 0
    return states == ["synced"] * 2 and counts["waiting"] == 0 and (is_whole or lacks_unreachable_paths(week))


def fpm_faults(week, of_zebra):
    theirs, reply = installed_by(of_zebra), mirrored(week.far)
    ours = installed_by(reply)
    for prefix, routes in reply.items():
        if routes[0].get("mayBeGone") and prefix not in theirs:
            del ours[prefix]
    if "hop-changes-unreported" in week.far.json("/kernel/ipv4/summary")["viewCaveats"]:
        assert not week.router.uses_groups
        flapped = {ip_index(uplink) for uplink in week.flapped_links}
        for prefix in ours.keys() & theirs.keys():
            for side in (ours, theirs):
                side[prefix] = side[prefix][0], [hop for hop in side[prefix][1] if hop[-1] not in flapped]
    # FPM does not tell a loopback address from its subnet.
    theirs["10.255.0.1/32"] = "local", theirs["10.255.0.1/32"][1]
    return differences("over FPM", theirs, ours)


def installed_faults(week):
    best, in_kernel = {}, {}
    for afi in FAMILIES:
        lines = week.near.get(f"/bgp/{afi}?best=true&format=ndjson")[1].splitlines()
        best |= {path["prefix"]: path["nextHop"] for path in map(json.loads, lines)}
        command = [*ON_ROUTER, "ip", f"-{afi[-1]}", "-j", "route", "show", "table", "all", "proto", "179"]
        in_kernel |= {route["dst"]: route["gateway"] for route in json.loads(subprocess.check_output(command))}
    counts = week.near.json("/kernel/status")["install"]
    lines = {table: diff_lines(week.near, table) for table in ("main", "100")}
    found = differences("in table 100", best, in_kernel)
    if len(lines["100"]) != len(found):
        return [*found, "and the diff lists:", *lines["100"]]
    # A view that has not been synced since the start leaves the routes of an earlier run as they are.
    found = [] if len(found) == counts["kept"] else found
    if (counts["installed"], counts["refused"]) != (len(in_kernel), 0):
        found.append(f"the kernel has {len(in_kernel)} routes, and the counts are {counts}")
    return found + [f"the main table differs from BGP: {line}" for line in lines["main"]]


def diff_lines(replica, table):
    return [line for afi in FAMILIES for line in replica.get(f"/kernel/{afi}/diff?table={table}")[1].splitlines()]


def confirmed_by_kernel(of_zebra):
    """After a link returns, zebra at times shows a hop as installed that it has not put back into its group."""
    for afi in FAMILIES:
        command = [*ON_ROUTER, "ip", f"-{afi[-1]}", "-j", "route", "show", "proto", "bgp"]
        for in_kernel in json.loads(subprocess.check_output(command)):
            gateways = {hop.get("gateway") for hop in in_kernel.get("nexthops", [in_kernel])}
            for route in of_zebra.get(in_kernel["dst"], []):
                for hop in route["nexthops"]:
                    if route["protocol"] == "bgp" and hop.get("fib") and hop.get("ip") not in gateways:
                        print(f"  zebra has {in_kernel['dst']} via {hop.get('ip')}, and the kernel has not", flush=True)
                        hop["fib"] = False
    return of_zebra


def faults(week):
    of_zebra, keys = confirmed_by_kernel(week.router.routes()), ("interfaceIndex", "interfaceName")
    found = differences("over netlink", installed_by(of_zebra, keys), installed_by(mirrored(week.near), keys))
    return found + fpm_faults(week, of_zebra) + installed_faults(week)


COMMANDS = """
show ip route
show ip route json
show ipv6 route bgp
show ipv6 route bgp json
show ip route vrf all
show ip route vrf all connected json
show ip route vrf default local
show ip route vrf nowhere
show ip route vrf nowhere json
show ip route table 254 kernel
show ip route table 200
show ip route table 200 json
show ip route table 201 json
show ip route 20.0.0.0/22 longer-prefixes
show ip route 20.0.0.0/22 longer-prefixes bgp json
show ip route 20.0.1.1
show ip route 20.0.1.0/24 json
show ip route 20.0.1.0/25
show ip route 20.0.1.0/25 json
show ip route vrf all 20.0.1.0/25
show ip route vrf all 20.0.1.1 json
show ip route 10.255.0.1
show ip route 40.0.0.1
show ip route 41.0.0.1 json
show ip route 42.0.0.1
show ipv6 route 2a00:1::1
show ipv6 route 2a00:1::1 json
show ip route 2a00:1::1
show ip route rip
show ip route summary table 200
show ip route summary table 200 json
show vrf
""".strip().splitlines()
ROUTES = [
    "40.0.0.0/8 via 192.0.2.99 src 192.0.2.1 metric 7 mtu 1400",
    "unreachable 41.0.0.0/8",
    "42.0.0.0/8 via 9.9.9.9 dev lan onlink metric 33554442",
    "blackhole 43.0.0.0/8 table 200",
]
NEUTRAL = [
    (r"\d\d:\d\d:\d\d", "TIME"),
    (r'(exthopGroupId":)\d+', r"\1"),
    (r',\s*"viewState":.*\n.*\n.*\n\s*"viewCaveats":\[[^]]*]', ""),
    # Of a route of its own, only zebra knows the distance, the metric and the flags.
    (r"(?m)^(B.*) \[\d+/\d+\]", r"\1 [0/20]"),
    (r'"bgp", distance.*\n(.*\n)  Flags: .*', r'"bgp"\1'),
    (r'(?s)("bgp",[^\[]*?"distance":)\d+(,\s*"metric":)\d+([^\[]*?"internalFlags":)\d+', r"\1\2\3"),
    (r'"flags":\d+(,\s*"status")', r"\1"),
]
"""What docs/kernel.md lists as different."""


def check_commands(week):
    """Byte for byte, but for what only zebra knows."""

    def neutral(text):
        for pattern, replacement in NEUTRAL:
            text = re.sub(pattern, replacement, text)
        return text

    subprocess.run(
        [*ON_ROUTER, "ip", "-batch", "-"], input="".join(f"route add {one}\n" for one in ROUTES).encode(), check=True
    )
    week.check()
    for command in COMMANDS:
        theirs, ours = week.router.ask_zebra(command), ask_vty(week.vty_dir / "zebra.vty", command)
        changed = difflib.unified_diff(neutral(theirs[1]).split("\n"), neutral(ours[1]).split("\n"), lineterm="")
        assert (ours[0], neutral(ours[1])) == (theirs[0], neutral(theirs[1])), "\n".join([command, *changed])
    _, text = front.vtysh(week.router, front.FRONT_DIR, "show ip route json")
    assert json.loads(text).keys() == json.loads(week.router.ask_zebra("show ip route json")[1]).keys()


def check_exporter(week):
    """The newest that Debian has, with the flags of docs/kernel.md."""
    command = documented("exporter", "kernel.md").split() + ["--web.listen-address", "127.0.0.1:9342"]
    with subprocess.Popen(["chroot", week.router.tree, *command], stderr=week.router.log) as exporter:

        def scrape():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with contextlib.suppress(OSError), opener.open("http://127.0.0.1:9342/metrics", timeout=60) as reply:
                return reply.read().decode()
            return None

        try:
            metrics = until("the exporter", scrape)
        finally:
            exporter.kill()
    assert re.search(r"(?m)^frr_status_up\{.*\} 1$", metrics), metrics
    assert not re.search(r"(?m)^frr_collector_up\{.*\} 0$", metrics), metrics
    for family, afi in (("ip", "ipv4"), ("ipv6", "ipv6")):
        total = json.loads(week.router.ask_zebra(f"show {family} route summary json")[1])["routesTotalFib"]
        assert f'frr_route_total_fib{{afi="{afi}",vrf="default"}} {total}\n' in metrics, f"{total} in {metrics}"
