"""A peer whose routes keep changing, and which knows what they are."""

import contextlib
import random
import struct
import threading
import time
from collections.abc import Iterator

from harness import wire
from harness.loadgen import Session


def nth_prefix(n: int) -> bytes:
    """/24s that are spread over the whole table, for n below 12 million."""
    return b"\x18" + (0x010000 + n * 7919 % 0xDE0001).to_bytes(3, "big")


class Churn:
    """Each UPDATE withdraws one route and gives four a MED that was never used before."""

    CHANGES_PER_UPDATE = 5

    def __init__(self, session: Session, prefixes: int) -> None:
        self.session = session
        self.prefixes = [nth_prefix(n) for n in range(prefixes)]
        self.random = random.Random(session.peer.asn)
        self.head = wire.basic_attrs(session.peer.asn) + b"\x80\x04\x04"
        self.updates = 0
        self.meds: dict[bytes, int] = {}

    def fill(self) -> None:
        """Announces every route, with four to a set as churn leaves them."""
        groups = [self.prefixes[at : at + 4] for at in range(0, len(self.prefixes), 4)]
        self.session.send_table([self.update(group) for group in groups])

    def update(self, announced: list[bytes], withdrawn: bytes = b"") -> bytes:
        self.updates += 1
        self.meds.pop(withdrawn, None)
        self.meds.update(dict.fromkeys(announced, self.updates))
        return wire.update(self.head + struct.pack("!I", self.updates), b"".join(announced), withdrawn)

    def step(self, changes: int) -> None:
        picks = self.random.choices(self.prefixes, k=changes)
        steps = range(0, changes, self.CHANGES_PER_UPDATE)
        self.session.send_updates([self.update(picks[at + 1 : at + 5], picks[at]) for at in steps])

    @contextlib.contextmanager
    def running(self, rate: int) -> Iterator[None]:
        """Makes `rate` changes a second."""
        done = threading.Event()

        def work() -> None:
            due = time.monotonic()
            while not done.wait(max(0, due - time.monotonic())):
                self.step(rate // 100)
                due += 0.01

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
