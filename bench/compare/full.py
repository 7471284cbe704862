"""Compares two binaries on one peer's full table: memory, dumps and lookups."""

from functools import partial

from dumps.http_dump import DUMP
from dumps.vty_dump import lookup_rate, random_prefixes
from harness.comparison import Comparison, Figure, download, print_ratio_head
from harness.core import Daemon, floor, megabytes


def resident(live: Daemon) -> list[Figure]:
    return [Figure("Resident", megabytes(live.pid), "MB")]


def plain_dump(live: Daemon) -> list[Figure]:
    dump = download(live, DUMP)
    least = floor(dump.size)
    return [
        *dump.figures(f"`{DUMP}`"),
        Figure("The floor", least, "s"),
        Figure("The dump against the floor", dump.seconds / least, "times"),
    ]


def compressed_dump(live: Daemon) -> list[Figure]:
    # Unlike --compressed, the bare header leaves the reply packed, so the client costs next to nothing.
    return download(live, DUMP, "-H", "Accept-Encoding: zstd").figures(f"`{DUMP}` with zstd")


def lookups(prefixes: list[bytes], live: Daemon) -> list[Figure]:
    return [Figure("Pipelined lookups on the vty socket", lookup_rate(live.vty(), prefixes), "a second")]


def run(comparison: Comparison) -> None:
    with comparison.both_serving(comparison.full_table()) as daemons:
        print_ratio_head("One peer's full table")
        comparison.alternate(daemons, resident)
        comparison.alternate(daemons, plain_dump)
        comparison.alternate(daemons, compressed_dump)
        prefixes = random_prefixes(daemons[0].vty())
        comparison.alternate(daemons, partial(lookups, prefixes))
