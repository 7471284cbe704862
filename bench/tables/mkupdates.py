"""Write seeded updates to the first peer of a TABLE_DUMP_V2 file, as BGP4MP_ET records.

Prefixes that share their attributes change together, up to eight in an UPDATE. Each group moves between its own route,
five detours and a withdrawal. As on the Internet, a few are very restless: 3% of the groups make about 60% of the
updates, and the rest are spread over all others.
"""

import argparse
import itertools
import random
import struct
from collections import defaultdict
from pathlib import Path

from harness import wire
from harness.wire import attr, words

from tables.mktable import DUMP_TIME, public_asn

MOST_PREFIXES = 8
DETOURS = 5
WITHDRAWN = DETOURS + 1
UPDATES_PER_SECOND = 20
AS_PATH, COMMUNITIES = 2, 8


class Group:
    def __init__(self, afi: int, attrs: bytes, prefixes: list[bytes]) -> None:
        self.afi, self.attrs, self.prefixes = afi, attrs, prefixes
        self.state = 0
        self.messages: list[bytes | None] = [None] * (WITHDRAWN + 1)

    def detour(self, rng: random.Random, transits: list[int]) -> bytes:
        """Its attributes by way of another transit, which adds a community."""
        parts = {code: (flags, value) for flags, code, value in wire.split_attrs(self.attrs)}
        flags, path = parts[AS_PATH]
        transit = rng.choice(transits)
        parts[AS_PATH] = flags, bytes([path[0], path[1] + 1]) + path[2:6] + words([transit]) + path[6:]
        tag = words([(transit & 0x7FFF) << 16 | rng.randrange(1, 20)])
        parts[COMMUNITIES] = 0xC0, parts.get(COMMUNITIES, (0, b""))[1] + tag
        return b"".join(attr(flags, code, value) for code, (flags, value) in sorted(parts.items()))

    def message(self, rng: random.Random, transits: list[int]) -> bytes:
        packed = b"".join(self.prefixes)
        if self.state == WITHDRAWN and self.afi == 1:
            return wire.update(withdrawn=packed)
        if self.state == WITHDRAWN:
            return wire.update(attr(0x80, wire.MP_UNREACH, struct.pack("!HB", self.afi, 1) + packed))
        return next(wire.updates(self.afi, self.detour(rng, transits) if self.state else self.attrs, self.prefixes))


def groups_of(table: Path) -> list[Group]:
    alike: dict[tuple[int, bytes], list[bytes]] = defaultdict(list)
    for index, route in wire.read_routes(table):
        if index == 0:
            alike[route.afi, route.attrs].append(route.prefix)
    return [
        Group(afi, attrs, prefixes[at : at + MOST_PREFIXES])
        for (afi, attrs), prefixes in alike.items()
        for at in range(0, len(prefixes), MOST_PREFIXES)
    ]


def sender_of(table: Path) -> bytes:
    """How a record begins that is from the first peer of the index."""
    with table.open("rb") as file:
        entry = file.read(33)[20:]
    address, asn = entry[5:9], entry[9:13]
    return asn + words([65_000, 1]) + address + wire.ip("192.0.2.1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--table", type=Path, required=True)
    parser.add_argument("--changes", type=int, default=100_000_000)
    args = parser.parse_args()

    rng = random.Random(1)
    groups, sender, transits = groups_of(args.table), sender_of(args.table), [public_asn(rng) for _ in range(300)]
    rng.shuffle(groups)
    weights = list(itertools.accumulate((rank + 30) ** -1.0 for rank in range(len(groups))))
    header, microseconds, changes = struct.Struct("!IHHII"), DUMP_TIME * 10**6, 0
    with args.out.open("wb", buffering=1 << 20) as file:
        while changes < args.changes:
            for group in rng.choices(groups, cum_weights=weights, k=10_000):
                group.state = (group.state + 1 + int(rng.random() * WITHDRAWN)) % (WITHDRAWN + 1)
                body = group.messages[group.state] or sender + group.message(rng, transits)
                group.messages[group.state] = body
                microseconds += 1 + int(rng.random() * 2e6 / UPDATES_PER_SECOND)
                file.write(header.pack(microseconds // 10**6, 17, 4, 4 + len(body), microseconds % 10**6) + body)
                changes += len(group.prefixes)
