"""Write a seeded synthetic Internet table as an MRT TABLE_DUMP_V2 file.

Every peer announces every prefix, with about one distinct attribute set per six prefixes.
"""

import argparse
import itertools
import random
import struct

from harness.wire import MrtWriter, Peer, attr, ip, segment, words

V4_LENGTHS = {24: 6200, 23: 1050, 22: 1150, 21: 520, 20: 460, 19: 250, 18: 135, 17: 82, 16: 135, 15: 12, 14: 6}
V6_LENGTHS = {48: 46, 47: 4, 46: 3, 44: 10, 40: 10, 36: 4, 34: 3, 33: 3, 32: 12, 29: 3, 28: 2}
PREFIXES_PER_SET = 6
DUMP_TIME = 1_790_000_000


def ipv4_prefixes(rng: random.Random, count: int) -> list[bytes]:
    lengths, weights = list(V4_LENGTHS), list(V4_LENGTHS.values())
    # The public space holds about 2.5M prefixes of the usual lengths; larger tables use longer ones.
    shift = max(0, (count // 2_000_000).bit_length())
    octets = [o for o in range(1, 224) if o not in (10, 100, 127, 169, 172, 192, 198, 203)]
    found: set[tuple[int, int]] = set()
    while len(found) < count:
        for length in rng.choices(lengths, weights, k=count - len(found)):
            length += shift
            address = rng.choice(octets) << 24 | rng.getrandbits(24)
            found.add((address >> (32 - length) << (32 - length), length))
    return [bytes([n]) + a.to_bytes(4, "big")[: (n + 7) // 8] for a, n in sorted(found)]


def ipv6_prefixes(rng: random.Random, count: int) -> list[bytes]:
    lengths, weights = list(V6_LENGTHS), list(V6_LENGTHS.values())
    blocks = [
        rng.choice((0x240, 0x260, 0x280, 0x2A0, 0x2C0)) << 20 | rng.getrandbits(20) for _ in range(count // 4 + 1)
    ]
    found: set[tuple[int, int]] = set()
    while len(found) < count:
        for length in rng.choices(lengths, weights, k=count - len(found)):
            address = rng.choice(blocks) << 32 | rng.getrandbits(32)
            found.add((address >> (64 - length) << (64 - length), length))
    return [bytes([n]) + a.to_bytes(8, "big")[: (n + 7) // 8] for a, n in sorted(found)]


def public_asn(rng: random.Random) -> int:
    return rng.choice((rng.randrange(1, 23000), rng.randrange(24000, 64000), rng.randrange(131072, 400000)))


def attribute_set(rng: random.Random, afi: int, index: int, peer: Peer, origin: int, transits: list[int]) -> bytes:
    path = [peer.asn] + rng.sample(transits, rng.choices((0, 1, 2, 3, 4), (5, 30, 38, 19, 8))[0])
    path += [origin] * (rng.randrange(2, 6) if rng.random() < 0.15 else 1)
    out = attr(0x40, 1, bytes([2 if rng.random() < 0.1 else 0])) + attr(0x40, 2, segment(2, path))
    if afi == 1:
        out += attr(0x40, 3, ip(peer.address))
    if rng.random() < 0.3:
        out += attr(0x80, 4, words([rng.randrange(2000)]))
    if rng.random() < 0.05:
        out += attr(0x40, 6, b"")
    if rng.random() < 0.1:
        out += attr(0xC0, 7, words([origin, rng.randrange(1 << 24, 223 << 24)]))
    if count := rng.choices((0, 1, 2, 4, 7, 12, 30), (15, 10, 20, 25, 20, 9, 1))[0]:
        owners = [asn for asn in path if asn < 65536]
        out += attr(
            0xC0, 8, words(sorted({rng.choice(owners) << 16 | rng.randrange(1, 60) * 50 for _ in range(count)}))
        )
    if afi == 2:
        out += attr(0x80, 14, b"\x10" + ip(f"2001:db8::{index + 1:x}"))
    if rng.random() < 0.03:
        out += attr(0xC0, 16, struct.pack("!BBHI", 0, 2, peer.asn, rng.randrange(1000)))
    if rng.random() < 0.15:
        large = sorted({(path[1], rng.randrange(20), rng.randrange(300)) for _ in range(rng.randrange(1, 4))})
        out += attr(0xC0, 32, b"".join(words(one) for one in large))
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--ipv4", type=int, default=1_000_000)
    parser.add_argument("--ipv6", type=int, default=230_000)
    parser.add_argument("--peers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    rng = random.Random(args.seed)
    peers = [
        Peer(f"198.18.{i // 200}.{i % 200 + 1}", 3000 + 7 * i, f"10.0.{i // 200}.{i % 200 + 1}")
        for i in range(args.peers)
    ]
    transits = [public_asn(rng) for _ in range(1500)]
    with open(args.out, "wb") as file:
        writer = MrtWriter(file, peers, DUMP_TIME)
        for afi, prefixes in ((1, ipv4_prefixes(rng, args.ipv4)), (2, ipv6_prefixes(rng, args.ipv6))):
            groups = len(prefixes) // PREFIXES_PER_SET + 1
            origins = [public_asn(rng) for _ in range(groups // 2 + 1)]
            entries = []
            for _ in range(groups):
                origin = rng.choice(origins)
                entries.append(
                    [(i, DUMP_TIME, attribute_set(rng, afi, i, p, origin, transits)) for i, p in enumerate(peers)]
                )
            # Each set is used once, the rest are drawn with a long tail; neighbours often share a set.
            tail = list(itertools.accumulate(1 / (rank + 20) for rank in range(groups)))
            runs = list(range(groups)) + rng.choices(range(groups), cum_weights=tail, k=len(prefixes) // 2 - groups + 1)
            rng.shuffle(runs)
            starts = set(rng.sample(range(1, len(prefixes)), len(runs) - 1)) if prefixes else set()
            run = 0
            for at, prefix in enumerate(prefixes):
                run += at in starts
                writer.rib(afi, prefix, entries[runs[run]])
