"""Write a seeded synthetic table of a route collector, IPv4 only, as an MRT TABLE_DUMP_V2 file.

A table's cost depends on how much its paths have in common. The constants here are fitted to these figures, which
are those of RouteViews tables of 2014 and 2015:

    peers, and paths a prefix                               35, 30
    paths that bring a new attribute set                    15.5%
    paths with the set of the peer's previous prefix        45 to 49%
    paths with its time                                     42%
    for 100 sets, AS paths without their first AS           37
    for 100 sets, community lists                           4
    mean size of a set                                      48 bytes
    age of a path: 10th, 50th and 90th percentile           1, 8 and 39 days

The sharing comes from policy atoms: groups of prefixes that their origin announces alike, so that each peer has one
route for them all.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.wire import MrtWriter, Peer, RibEntry, attr, ip, segment, words

from tables.mktable import DUMP_TIME, ipv4_prefixes, public_asn

DAY = 86_400

# The share of all prefixes that each peer has. Even full feeds lack a few.
COVERAGES = [0.955] * 30 + [0.78, 0.29, 0.01, 0.005, 0.001]
# The peers that have the AS of the peer before them.
SIBLINGS = {5, 13, 22}
# Of the prefixes, the share in the previous prefix's atom, and the share in a new atom. The rest return to an old one.
SAME_ATOM = 0.49
NEW_ATOM = 0.122
# Of the paths, the share that departs from its atom in its route, and the share that does so only in its time.
OWN_ROUTE = 0.022
OWN_TIME = 0.075
# How many AS paths lead to an atom, not counting the peers' own ASes.
TAILS_PER_ATOM = 15
# Of a tagging peer's sets, the share with a community list that was never seen before.
NEW_COMMUNITY_LIST = 0.08
PREFIXES_PER_ORIGIN = 13


class Atom(NamedTuple):
    """What the routes to a group of prefixes have in common."""

    # AS paths without their first AS.
    tails: list[list[int]]
    # Encoded attributes that the origin sets, and which arrive unchanged.
    origin: bytes
    aggregation: bytes
    # When the origin last changed its announcement.
    changed: int


def time_of_change(rng: random.Random) -> int:
    """Many routes are hours old, and many have not changed for months."""
    return DUMP_TIME - int(rng.weibullvariate(20 * DAY, 0.75))


def new_tail(rng: random.Random, transits: list[int], origin_as: int) -> list[int]:
    hops = rng.choice((1, 1, 2, 2, 2, 2, 3, 3))
    repeats = rng.randrange(2, 6) if rng.random() < 0.11 else 1
    return rng.sample(transits, hops) + [origin_as] * repeats


def new_atom(rng: random.Random, transits: list[int], origin_as: int) -> Atom:
    tails = [new_tail(rng, transits, origin_as) for _ in range(TAILS_PER_ATOM)]
    is_incomplete = rng.random() < 0.1
    origin = attr(0x40, 1, b"\2" if is_incomplete else b"\0")
    aggregation = b""
    if rng.random() < 0.107:
        if rng.random() < 0.5:
            aggregation += attr(0x40, 6, b"")
        aggregation += attr(0xC0, 7, words([origin_as, rng.randrange(1 << 24, 223 << 24)]))
    return Atom(tails, origin, aggregation, time_of_change(rng))


class CollectorPeer:
    """A peer, with the habits that show in its routes."""

    def __init__(self, rng: random.Random, index: int, asn: int) -> None:
        self.rng = rng
        self.index = index
        self.identity = Peer(f"198.18.0.{index + 1}", asn, f"10.1.0.{index + 1}")
        self.coverage = COVERAGES[index]
        self.next_hop = attr(0x40, 3, ip(self.identity.address))
        self.sends_med = index % 5 < 2
        self.sends_communities = index % 2 == 0
        self.usual_communities = [self.new_communities(rng.randrange(1, 8)) for _ in range(20)]
        # Half of the sessions are as old as the collector's process.
        days_up = 47 if index % 4 < 2 else rng.uniform(2, 30)
        self.established = DUMP_TIME - int(days_up * DAY)

    def new_communities(self, count: int) -> bytes:
        values = sorted(self.rng.sample(range(1, 400), count))
        return attr(0xC0, 8, words([self.identity.asn << 16 | 10 * value for value in values]))

    def communities(self) -> bytes:
        if not self.sends_communities:
            return b""
        if self.rng.random() < NEW_COMMUNITY_LIST:
            return self.new_communities(self.rng.randrange(3, 15))
        return self.rng.choice(self.usual_communities)

    def arrival(self, changed: int) -> int:
        """When a route that changed at this time reached the collector."""
        if changed < self.established:
            # It came with the session's first table, most of which arrives in a few seconds.
            return self.established + int(self.rng.expovariate(0.7))
        # A change takes up to an advertisement interval to spread.
        return min(changed + self.rng.randrange(30), DUMP_TIME)

    def new_route(self, atom: Atom) -> RibEntry:
        path = [self.identity.asn, *self.rng.choice(atom.tails)]
        attrs = atom.origin + attr(0x40, 2, segment(2, path)) + self.next_hop
        if self.sends_med:
            attrs += attr(0x80, 4, words([self.rng.randrange(200)]))
        attrs += atom.aggregation + self.communities()
        return self.index, self.arrival(atom.changed), attrs


def collector_peers(rng: random.Random) -> list[CollectorPeer]:
    # Communities have room for only 16 bits of an AS number.
    asns = rng.sample(range(1, 23_000), len(COVERAGES))
    for index in SIBLINGS:
        asns[index] = asns[index - 1]
    return [CollectorPeer(rng, index, asn) for index, asn in enumerate(asns)]


def atoms_in_prefix_order(
    rng: random.Random, peers: list[CollectorPeer], prefixes: int
) -> Iterator[tuple[Atom, list[RibEntry]]]:
    """The atom of each prefix, with every peer's route to it."""
    transits = [public_asn(rng) for _ in range(1500)]
    origins = [public_asn(rng) for _ in range(prefixes // PREFIXES_PER_ORIGIN + 1)]
    known: list[tuple[Atom, list[RibEntry]]] = []
    current = 0
    for _ in range(prefixes):
        draw = rng.random()
        if draw < NEW_ATOM or not known:
            atom = new_atom(rng, transits, rng.choice(origins))
            known.append((atom, [peer.new_route(atom) for peer in peers]))
            current = len(known) - 1
        elif draw > NEW_ATOM + SAME_ATOM:
            # An origin's prefixes tend to lie close together, but some are anywhere.
            distance = int(len(known) ** rng.random())
            current = len(known) - distance
        yield known[current]


def entries(rng: random.Random, peers: list[CollectorPeer], atom: Atom, routes: list[RibEntry]) -> list[RibEntry]:
    """The paths of one prefix: its atom's routes, with a few gaps and departures."""
    found = []
    for peer, route in zip(peers, routes, strict=True):
        if rng.random() > peer.coverage:
            continue
        draw = rng.random()
        if draw < OWN_ROUTE:
            route = peer.new_route(atom)
        elif draw < OWN_ROUTE + OWN_TIME:
            index, _, attrs = route
            route = (index, peer.arrival(time_of_change(rng)), attrs)
        found.append(route)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--prefixes", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    rng = random.Random(args.seed)
    prefixes = ipv4_prefixes(rng, args.prefixes)
    peers = collector_peers(rng)
    atoms = atoms_in_prefix_order(rng, peers, len(prefixes))
    with args.out.open("wb") as file:
        writer = MrtWriter(file, [peer.identity for peer in peers], DUMP_TIME)
        for prefix, (atom, routes) in zip(prefixes, atoms, strict=True):
            writer.rib(1, prefix, entries(rng, peers, atom, routes))
