"""Holds what ribstream says against what the router has.

Everything must be equal, unless the same reply says that it may not be. Each such excuse is granted only
to the senders and tables for which docs/feeds.md names it.
"""

import collections

from neighbor import LOCAL_AS
from network import RELAY, REPLICA
from router import OWN, Path

FAMILIES = ("ipv4", "ipv6")
UNKNOWN = "255.255.255.255"


def family_of(prefix):
    return prefix.split()[0] if " " in prefix else FAMILIES[":" in prefix]


def of_family(paths, family):
    return [path for path in paths if family_of(path.prefix) == family]


def is_vpn_default(path):
    return path.prefix.startswith("ipv4-vpn") and path.prefix.endswith("/0")


def blank(paths, *fields):
    return [path._replace(**dict.fromkeys(fields)) for path in paths]


def differences(what, expected, found):
    expected, found = collections.Counter(expected), collections.Counter(found)
    return [f"{what} lacks {path}" for path in expected - found] + [f"{what} has {path}" for path in found - expected]


def announced(week):
    """The routes of the neighbours, before the router's policy."""
    return [
        Path(
            prefix,
            neighbor.address,
            " ".join(map(str, route.as_path)),
            neighbor.next_hop(prefix),
            route.med,
            f"{neighbor.asn}:{route.community}",
            None,
            None,
        )
        for neighbor in week.wanted_up
        for (prefix, _), route in neighbor.routes.items()
    ]


def is_passing(state, reason):
    return any(state == passing or f"it is also {passing}" in reason for passing in ("loading", "stale"))


def lasting_doubts(week, table):
    """Words of the reasons for which a sender can keep a view from being `synced`."""
    doubts = []
    if week.version == "frr-10.3" and table:
        doubts.append("holds back changes")
    if week.sender == "frr" and table == "loc-rib":
        doubts += ["FRR holds back", "sends no post-policy table"]
    if week.sender == "gobgp" and table:
        doubts.append("had add-path before its restart")
    if week.sender == "gobgp" and table == "post-policy":
        if week.router.tables == [table]:
            doubts.append("routes may have been withdrawn")
        if any(neighbor.has_had_refusals for neighbor in week.neighbors):
            doubts.append("statistics count")
    return doubts


class Verdict:
    def __init__(self, week, router_paths, router_sessions):
        self.week = week
        self.tables = week.router.tables
        self.table = next((one for one in ("post-policy", "loc-rib", "pre-policy") if one in self.tables), None)
        """The one that `default` stands for."""
        self.router_paths = router_paths
        self.router_sessions = {address: count for address, count in router_sessions.items() if address != REPLICA}
        self.faults = []
        self.is_pending = False
        """Whether a reply said that it is not up to date yet."""
        self.is_doubted = False
        """Whether a reply said that the sender's stream cannot give the table."""
        self.reasons = set()
        # The BMP of FRR and GoBGP has room for one path of each neighbour.
        has_one_path = (
            self.table is not None and week.sender != "bird" and (week.sender, self.table) != ("gobgp", "loc-rib")
        )
        self.collapsed = {neighbor.address for neighbor in week.wanted_up if neighbor.has_add_path and has_one_path}
        self.lacks_defaults = "ipv4-vpn" in week.router.families and bool(self.tables) and self.has_other_defaults()
        """Whether FRR's first dump has skipped the default route of a VPN."""
        for family in week.router.families:
            self.check_table(family)
        if not self.is_pending and not self.is_doubted:
            self.check_summary()
            if "pre-policy" in self.tables and len(self.tables) > 1:
                self.check_received()

    def has_other_defaults(self):
        theirs, ours = (
            {(path.prefix, path.peer, path.best) for path in paths if is_vpn_default(path)}
            for paths in (self.router_paths, self.week.replica.table("ipv4-vpn")[0])
        )
        return bool(theirs - ours)

    def says(self, words):
        return any(words in reason for reason in self.reasons)

    def must_say(self, words, reason):
        if words not in reason:
            self.faults.append(f"the reply does not say {words!r}, but {reason!r}")

    def has_passing_loc_rib(self):
        views = [view for view in self.week.replica.json("/bgp/views")["views"] if view.get("kind") == "loc-rib"]
        self.reasons |= {f"its Loc-RIB is {view['state']}: {view['stateReason']}" for view in views}
        return any(is_passing(view["state"], view["stateReason"]) for view in views)

    def check_table(self, family):
        found, state, reason = self.week.replica.table(family)
        self.reasons.add(f"{state}: {reason}")
        expected = of_family(self.router_paths, family)
        doubts = lasting_doubts(self.week, self.table) + ["statistics count"] * self.lacks_defaults
        if state != "synced" and any(words in reason for words in doubts):
            self.is_doubted = True
            return
        if is_passing(state, reason) or state == "incomplete" and self.has_passing_loc_rib():
            self.is_pending = True
            return
        if "has sent nothing" in reason and (self.is_doubted or not expected and not found):
            return
        if state != ("incomplete" if self.collapsed else "synced"):
            self.faults.append(f"{family} is {state}: {reason}")
        if family == "ipv4-vpn" and self.lacks_defaults:
            if state == "synced":
                self.must_say("default route of a VPN may be missing", reason)
            expected, found = ([one for one in both if not is_vpn_default(one)] for both in (expected, found))
            self.is_doubted = True
        if self.tables:
            expected, found = self.as_bmp_tells(expected, found, family, reason)
        else:
            expected, found = self.as_bgp_tells(expected, found, reason)
        self.faults += differences(family, expected, found)

    def as_bgp_tells(self, expected, found, reason):
        self.must_say("our guess", reason)
        self.faults += [f"{path} is not from the router" for path in found if path.peer != RELAY]
        return blank(expected, "peer", "best"), blank(found, "peer", "best")

    def as_bmp_tells(self, expected, found, family, reason):
        if self.table == "pre-policy":
            self.must_say("before the router's policy", reason)
            expected, found = of_family(announced(self.week), family), blank(found, "local_pref")
        if self.table == "loc-rib":
            self.must_say("only the router's best paths", reason)
            untold = {path.prefix for path in found if path.peer == UNKNOWN and UNKNOWN in reason}
            expected = [
                path._replace(peer=UNKNOWN) if path.prefix in untold else path for path in expected if path.best
            ]
        if "loc-rib" not in self.tables:
            self.must_say("our guess", reason)
            self.must_say("own routes", reason)
            expected, found = (blank([one for one in both if one.peer != OWN], "best") for both in (expected, found))
        else:
            # A Loc-RIB has an own route only while it is the best.
            expected = [path for path in expected if path.peer != OWN or path.best]
        for address in self.collapsed:
            self.must_say(f"paths of {address} may be missing", reason)
            # A missing path may be the best.
            shared = {path.prefix for path in self.router_paths if path.peer == address}
            expected, found = (
                [one._replace(best=None) if one.prefix in shared else one for one in both] for both in (expected, found)
            )
            expected, found = (
                [one for one in both if one.peer not in (address, UNKNOWN)] for both in (expected, found)
            )
        expected, found = self.without_unwithdrawn(self.table, reason, expected, found)
        return list(map(self.with_known_local_pref, expected)), list(map(self.with_known_local_pref, found))

    def unwithdrawn(self, table):
        """The neighbours whose refused routes the sender may leave in this table."""
        if (self.week.sender, table) not in (("bird", "post-policy"), ("frr", "pre-policy")):
            return set()
        return {neighbor.address for neighbor in self.week.neighbors if neighbor.has_had_refusals}

    def without_unwithdrawn(self, table, reason, expected, found):
        addresses = self.unwithdrawn(table)

        def certain(paths):
            return [path for path in paths if path.peer not in addresses or path.communities[-1] != "1"]

        if certain(found) != found:
            self.must_say("policy refuses may not be withdrawn", reason)
        return certain(expected), certain(found)

    def with_known_local_pref(self, path):
        # FRR leaves LOCAL_PREF out of external paths. A path without one has the default.
        if self.week.sender == "frr" and not path.communities.startswith(str(LOCAL_AS)):
            return path._replace(local_pref=None)
        return path._replace(local_pref=path.local_pref or 100)

    def check_summary(self):
        peers = self.week.replica.peers()
        found = {address: count for address, (is_up, count) in peers.items() if is_up}
        if not self.tables:
            expected = {RELAY: len(self.router_paths)}
        elif self.tables == ["loc-rib"]:
            expected = dict.fromkeys(self.router_sessions)
        elif self.table != "post-policy":
            expected = {neighbor.address: len(neighbor.routes) for neighbor in self.week.wanted_up}
            self.must_say("before the router's policy", self.week.replica.get("/bgp/summary")[1])
        else:
            expected = dict(self.router_sessions)
        counted = "post-policy" if self.table == "post-policy" else "pre-policy"
        for address in (self.collapsed | self.unwithdrawn(counted)) & found.keys() & expected.keys():
            expected[address] = found[address]
        self.faults += differences("the summary", expected.items(), found.items())

    def check_received(self):
        name = next(view["router"] for view in self.week.replica.json("/bgp/views")["views"] if "router" in view)
        replies = [self.week.replica.table(family, f"{name}/pre-policy") for family in FAMILIES]
        self.is_pending = any(is_passing(state, reason) for _, state, reason in replies)
        expected, found = (
            blank([path for path in both if path.peer not in self.collapsed], "best", "local_pref")
            for both in (announced(self.week), [path for paths, *_ in replies for path in paths])
        )
        expected, found = self.without_unwithdrawn("pre-policy", replies[0][2], expected, found)
        self.faults += [] if self.is_pending else differences("pre-policy", expected, found)
