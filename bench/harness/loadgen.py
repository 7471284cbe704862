"""Feeds a synthetic table to a daemon on 127.0.0.1, from N peers, over BGP or BMP."""

import contextlib
import pickle
import socket
import struct
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import wire
from harness.core import PATIENCE


class Feed(NamedTuple):
    """One peer's table, packed by attribute set as routers pack it."""

    peer: wire.Peer
    messages: list[bytes]
    routes: int


def nth_peer(index: int) -> wire.Peer:
    """The AS is that of mktable's peer; the address is on loopback."""
    host = f"{index // 200}.{index % 200 + 1}"
    return wire.Peer(f"127.1.{host}", 3000 + 7 * index, f"10.0.{host}")


def packed(routes: list[wire.Route]) -> list[bytes]:
    """The fewest UPDATEs that announce these routes."""
    sets: dict[tuple[int, bytes], list[bytes]] = defaultdict(list)
    for afi, prefix, attrs in routes:
        sets[afi, attrs].append(prefix)
    return [message for (afi, attrs), prefixes in sets.items() for message in wire.updates(afi, attrs, prefixes)]


def feeds(table: Path) -> list[Feed]:
    cache = table.with_suffix(".feeds")
    if not cache.exists():
        by_peer: dict[int, list[wire.Route]] = defaultdict(list)
        for index, route in wire.read_routes(table):
            by_peer[index].append(route)
        encoded = [(packed(routes), len(routes)) for routes in by_peer.values()]
        cache.write_bytes(pickle.dumps(encoded))
    return [Feed(nth_peer(index), *own) for index, own in enumerate(pickle.loads(cache.read_bytes()))]


class Session:
    """A connection that carries one peer's UPDATEs."""

    socket: socket.socket

    def __init__(self, port: int, peer: wire.Peer) -> None:
        self.port, self.peer = port, peer
        self.lock = threading.Lock()

    def send_updates(self, messages: list[bytes]) -> None:
        self.send(self.encode(messages))

    def send_table(self, messages: list[bytes]) -> None:
        self.send_updates(messages + wire.ends_of_rib(self.peer))

    def encode(self, messages: list[bytes]) -> bytes:
        return b"".join(messages)

    def send(self, data: bytes) -> None:
        with self.lock:
            self.socket.sendall(data)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()


class BgpSession(Session):
    """An established session that stays up until it is closed."""

    host = "127.0.0.1"

    def __init__(self, port: int, peer: wire.Peer, hold_time: int = 180) -> None:
        super().__init__(port, peer)
        self.up = True
        for attempts_left in reversed(range(100)):
            try:
                self.socket = socket.create_connection((self.host, port), source_address=(peer.address, 0))
                self.socket.sendall(wire.open_message(peer, hold_time) + wire.message(wire.KEEPALIVE))
                self.receive()
                self.receive()
                break
            except ConnectionError:
                if not attempts_left:
                    raise
                time.sleep(0.2)
        self.socket.settimeout(PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self.keep_alive, daemon=True).start()

    def receive(self) -> None:
        head = self.socket.recv(19, socket.MSG_WAITALL)
        if len(head) < 19 or head[18] == wire.NOTIFICATION:
            raise ConnectionError("the session ended")
        if size := int.from_bytes(head[16:18], "big") - 19:
            self.socket.recv(size, socket.MSG_WAITALL)

    def keep_alive(self) -> None:
        """Answers each message with a KEEPALIVE."""
        with contextlib.suppress(OSError):
            while True:
                self.receive()
                self.send(wire.message(wire.KEEPALIVE))
        self.up = False


class BmpSession(Session):
    """A connection of one router, which reports on one peer at a time."""

    def __init__(self, port: int, peer: wire.Peer) -> None:
        super().__init__(port, peer)
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.introduce()
        self.peer_up(peer)

    def introduce(self) -> None:
        """Without an Initiation, all connections are of one router."""

    def peer_up(self, peer: wire.Peer) -> None:
        """The UPDATEs that follow are this peer's. Earlier peers stay up."""
        self.peer = peer
        router = wire.open_message(wire.Peer("", 65000, "192.0.2.1"))
        self.send(wire.bmp(3, peer, bytes(20) + router + wire.open_message(peer)))

    def encode(self, messages: list[bytes]) -> bytes:
        return b"".join(wire.bmp(0, self.peer, message) for message in messages)


class RouterSession(BmpSession):
    """A router of its own for each peer."""

    def introduce(self) -> None:
        name = f"r{self.peer.asn}".encode()
        self.send(struct.pack("!BIBHH", 3, 10 + len(name), 4, 2, len(name)) + name)


@contextlib.contextmanager
def feeding(port: int, tables: list[Feed], kind: type[Session] = BgpSession) -> Iterator[tuple[float, list[Session]]]:
    """Starts to send all tables at once. Gives the time of the first UPDATE, and the sessions."""
    sessions = [kind(port, feed.peer) for feed in tables]
    streams = [
        session.encode(feed.messages + wire.ends_of_rib(feed.peer))
        for session, feed in zip(sessions, tables, strict=True)
    ]
    start = time.perf_counter()
    for session, stream in zip(sessions, streams, strict=True):
        threading.Thread(target=session.send, args=(stream,), daemon=True).start()
    try:
        yield start, sessions
    finally:
        for session in sessions:
            session.close()
