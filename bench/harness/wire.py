"""Just enough BGP, BMP and MRT encoding for the benchmarks (RFC 4271, 4760, 6396, 7854)."""

import socket
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

OPEN, UPDATE, NOTIFICATION, KEEPALIVE = 1, 2, 3, 4
MP_REACH, MP_UNREACH = 14, 15
RIB_IPV4_UNICAST, RIB_IPV6_UNICAST = 2, 4

# A peer's index, the time at which its route arrived, and the route's attributes.
RibEntry = tuple[int, int, bytes]
# An AFI and a SAFI.
Family = tuple[int, int]


class Peer(NamedTuple):
    address: str
    asn: int
    router_id: str
    # Over BMP, a route distinguisher other than 0 puts the peer in a VRF.
    distinguisher: int = 0
    families: tuple[Family, ...] = ((1, 1), (2, 1))


class Route(NamedTuple):
    afi: int
    # Encoded as in an MRT RIB record.
    prefix: bytes
    attrs: bytes


def ip(text: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6 if ":" in text else socket.AF_INET, text)


def words(values: Sequence[int]) -> bytes:
    return struct.pack(f"!{len(values)}I", *values)


def attr(flags: int, code: int, value: bytes) -> bytes:
    if len(value) > 255:
        return struct.pack("!BBH", flags | 0x10, code, len(value)) + value
    return struct.pack("!BBB", flags & ~0x10, code, len(value)) + value


def split_attrs(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 0
    while at < len(data):
        head = 4 if data[at] & 0x10 else 3
        size = int.from_bytes(data[at + 2 : at + head], "big")
        yield data[at], data[at + 1], data[at + head : at + head + size]
        at += head + size


def segment(kind: int, asns: Sequence[int]) -> bytes:
    return bytes([kind, len(asns)]) + words(asns)


def basic_attrs(*asns: int) -> bytes:
    return attr(0x40, 1, b"\0") + attr(0x40, 2, segment(2, asns)) + attr(0x40, 3, ip("192.0.2.10"))


def bmp(kind: int, peer: Peer, body: bytes) -> bytes:
    """A message about a peer's post-policy table."""
    peer_type = 1 if peer.distinguisher else 0
    header = struct.pack("!BBQ", peer_type, 0x40, peer.distinguisher)
    header += bytes(12) + ip(peer.address) + words([peer.asn]) + ip(peer.router_id) + bytes(8)
    return struct.pack("!BIB", 3, 48 + len(body), kind) + header + body


def message(kind: int, body: bytes = b"") -> bytes:
    return b"\xff" * 16 + struct.pack("!HB", 19 + len(body), kind) + body


def update(attrs: bytes = b"", announced: bytes = b"", withdrawn: bytes = b"") -> bytes:
    return message(
        UPDATE, struct.pack("!H", len(withdrawn)) + withdrawn + struct.pack("!H", len(attrs)) + attrs + announced
    )


def ends_of_rib(peer: Peer) -> list[bytes]:
    marks = (attr(0x80, MP_UNREACH, struct.pack("!HB", *one)) if one != (1, 1) else b"" for one in peer.families)
    return [update(mark) for mark in marks]


def open_message(peer: Peer, hold_time: int = 180) -> bytes:
    capabilities = [(1, struct.pack("!HxB", *family)) for family in peer.families] + [(65, words([peer.asn]))]
    params = b"".join(bytes([2, len(value) + 2, code, len(value)]) + value for code, value in capabilities)
    head = struct.pack("!BHH", 4, peer.asn if peer.asn < 65536 else 23456, hold_time) + ip(peer.router_id)
    return message(OPEN, head + bytes([len(params)]) + params)


def updates(afi: int, attrs: bytes, prefixes: list[bytes]) -> Iterator[bytes]:
    """UPDATEs that announce `prefixes` (NLRI bytes) with the attributes of an MRT RIB entry."""
    per_message = (4000 - len(attrs)) // max(map(len, prefixes))
    for at in range(0, len(prefixes), per_message):
        packed = b"".join(prefixes[at : at + per_message])
        if afi == 1:
            yield update(attrs, packed)
            continue
        parts = {code: (flags, value) for flags, code, value in split_attrs(attrs)}
        reach = attr(0x80, MP_REACH, struct.pack("!HB", afi, 1) + parts.pop(MP_REACH)[1] + b"\0" + packed)
        yield update(reach + b"".join(attr(flags, code, value) for code, (flags, value) in parts.items()))


class MrtWriter:
    """Writes a TABLE_DUMP_V2 file."""

    def __init__(self, file: BinaryIO, peers: list[Peer], time: int) -> None:
        self.file, self.time, self.sequence = file, time, 0
        entries = b"".join(b"\x02" + ip(peer.router_id) + ip(peer.address) + words([peer.asn]) for peer in peers)
        self._record(1, ip("192.0.2.1") + struct.pack("!HH", 0, len(peers)) + entries)

    def _record(self, subtype: int, body: bytes) -> None:
        self.file.write(struct.pack("!IHHI", self.time, 13, subtype, len(body)) + body)

    def rib(self, afi: int, prefix: bytes, entries: list[RibEntry]) -> None:
        body = b"".join([struct.pack("!HIH", index, time, len(attrs)) + attrs for index, time, attrs in entries])
        self._record(2 * afi, words([self.sequence]) + prefix + struct.pack("!H", len(entries)) + body)
        self.sequence += 1


def read_rib_records(path: Path) -> Iterator[tuple[int, bytes, bytes]]:
    """The AFI, prefix and encoded entries of each unicast RIB record in an uncompressed TABLE_DUMP_V2 file."""
    with path.open("rb") as file:
        while head := file.read(12):
            _, _, subtype, size = struct.unpack("!IHHI", head)
            body = file.read(size)
            if subtype in (RIB_IPV4_UNICAST, RIB_IPV6_UNICAST):
                prefix_end = 5 + (body[4] + 7) // 8
                yield subtype // 2, body[4:prefix_end], body[prefix_end + 2 :]


def read_routes(path: Path) -> Iterator[tuple[int, Route]]:
    """Each route in such a file, after the index of its peer."""
    for afi, prefix, entries in read_rib_records(path):
        at = 0
        while at < len(entries):
            index, _, length = struct.unpack_from("!HIH", entries, at)
            at += 8 + length
            yield index, Route(afi, prefix, entries[at - length : at])
