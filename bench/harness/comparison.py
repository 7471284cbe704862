"""Measures two daemons in turns, and prints their figures side by side.

A machine's speed drifts by more than most changes are worth. Taking turns gives both daemons the same drift, so the
ratio of their figures can be trusted where the figures themselves cannot.
"""

import contextlib
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from harness.core import Daemon, collector_table, curl, daemon, full_table, peak_rise

Subject = TypeVar("Subject")


class Figure(NamedTuple):
    """What one try measured for one row."""

    row: str
    value: float
    unit: str
    # Makes one value of those of all tries.
    summarize: Callable[[list[float]], float] = statistics.median


@dataclass
class Comparison:
    """The settings of a run, and what has gone wrong in it."""

    old: Path
    new: Path
    tries: int
    # The IPv4 prefixes of a full table.
    prefixes: int
    # None stands for mkcollector's table.
    collector_file: Path | None
    # None leaves out other routers.
    peers_tree: Path | None
    # Only the survival cases with this in their name are run.
    case: str
    has_failed: bool = False

    @property
    def binaries(self) -> tuple[Path, Path]:
        return self.old, self.new

    def full_table(self, peers: int = 1) -> Path:
        return full_table(self.prefixes, peers)

    def collector(self) -> Path:
        return self.collector_file or collector_table(self.prefixes)

    @contextlib.contextmanager
    def both_serving(self, mrt: Path) -> Iterator[tuple[Daemon, Daemon]]:
        with daemon(self.old, "--mrt", mrt) as old, daemon(self.new, "--mrt", mrt) as new:
            yield old, new

    def alternate(self, pair: tuple[Subject, Subject], measure: Callable[[Subject], list[Figure]]) -> None:
        """Prints a row for each figure that `measure` gives."""
        old_tries: list[list[Figure]] = []
        new_tries: list[list[Figure]] = []
        turns = [(pair[0], old_tries), (pair[1], new_tries)]
        for _ in range(self.tries):
            for subject, tries in turns:
                tries.append(measure(subject))
            # Neither should always be the one that finds the caches warm.
            turns.reverse()
        for old, new in zip(summarized(old_tries), summarized(new_tries), strict=True):
            ratio = f"{new.value / old.value:.2f}" if old.value > 0 else ""
            print_row(old.row, formatted(old), formatted(new), ratio)


def summarized(tries: Sequence[list[Figure]]) -> Iterator[Figure]:
    for figures in zip(*tries, strict=True):
        first = figures[0]
        yield first._replace(value=first.summarize([figure.value for figure in figures]))


def formatted(figure: Figure) -> str:
    number = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
    return f"{number} {figure.unit}"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_ratio_head(title: str, old: str = "old") -> None:
    print_head(title, old, "new", f"new / {old}")


class Download(NamedTuple):
    """A reply through curl, and what it cost."""

    size: int
    seconds: float
    rise: float

    def figures(self, row: str) -> list[Figure]:
        return [
            Figure(row, self.seconds, "s"),
            Figure("Its size", self.size / 1e6, "MB"),
            # Later tries reuse the memory that the first one took, so their median would hide it.
            Figure("Its rise in resident memory, at worst", self.rise, "MB", summarize=max),
        ]


def download(live: Daemon, path: str, *curl_flags: str) -> Download:
    replies = []
    rise = peak_rise(live.pid, lambda: replies.append(curl(live.url + path, *curl_flags)))
    size, _, seconds = replies[0]
    return Download(size, seconds, rise)
