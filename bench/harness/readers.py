"""Clients of long HTTP replies, which notice when the daemon gives up on them."""

import contextlib
import hashlib
import http.client
import json
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness.core import Daemon, wait_until

CHUNK = 1 << 20


class Reply:
    """A reply whose headers have arrived, so that its instant is fixed. Its body waits until it is read."""

    def __init__(self, live: Daemon, path: str) -> None:
        self.is_cut = False
        self.connection = live.connect()
        self.connection.request("GET", path)
        self.response = self.connection.getresponse()
        if self.response.status != 200:
            raise RuntimeError(f"{path}: {self.response.status} {self.response.read()!r}")

    def chunks(self) -> Iterator[bytes]:
        with contextlib.closing(self.connection):
            try:
                while chunk := self.response.read1(CHUNK):
                    yield chunk
            except (http.client.IncompleteRead, ConnectionError):
                self.is_cut = True

    def discard(self) -> None:
        for _ in self.chunks():
            pass

    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.digest()


class SlowReader:
    """Reads one dump after another in a thread, at a limited rate."""

    def __init__(self, live: Daemon, path: str, bytes_per_second: float) -> None:
        self.live = live
        self.path = path
        self.bytes_per_second = bytes_per_second
        self.replies: list[Reply] = []
        self.is_finishing = threading.Event()
        self.reading = ThreadPoolExecutor().submit(self.read)

    def read(self) -> None:
        while not self.is_finishing.is_set():
            reply = Reply(self.live, self.path)
            self.replies.append(reply)
            for chunk in reply.chunks():
                self.is_finishing.wait(len(chunk) / self.bytes_per_second)

    def finish(self) -> None:
        """Reads the rest of the present dump at full speed, and starts no other."""
        self.is_finishing.set()
        self.reading.result()


class Follower:
    """Follows the IPv4 change feed in a thread, until the daemon ends the reply."""

    def __init__(self, live: Daemon, query: str = "") -> None:
        self.live = live
        # That of the last `sync` line; None before the first.
        self.token: str | None = None
        self.is_reset = False
        self.reply = Reply(live, f"/bgp/ipv4/changes?follow=true{query}")
        self.thread = threading.Thread(target=self.follow, daemon=True)
        self.thread.start()

    def follow(self) -> None:
        unfinished = b""
        for chunk in self.reply.chunks():
            lines, _, unfinished = (unfinished + chunk).rpartition(b"\n")
            # Parsing every line would make this client the slowest part.
            if b'{"op":"reset"' in lines:
                self.is_reset = True
            if (start := lines.rfind(b'{"op":"sync"')) >= 0:
                sync, _, _ = lines[start:].partition(b"\n")
                self.token = json.loads(sync)["token"]

    @property
    def is_following(self) -> bool:
        """False once it was cut or reset."""
        return self.thread.is_alive() and not self.is_reset

    def catch_up(self) -> None:
        """Waits until it has every change of a table that stands still, or follows no longer."""

        def is_decided() -> bool:
            return not self.is_following or self.token == self.live.token()

        wait_until("the follower", is_decided, pause=0.05)
