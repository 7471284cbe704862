#!/usr/bin/env python3
"""Runs one benchmark, and prints its figures for docs/performance.md. It needs Linux, curl and a quiet machine."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from compare import binaries
from dumps import http_dump, vty_dump
from feeds import families, flame, loading
from harness.core import build
from kernel import routes
from network import routers
from operation import alerts, pressure, soak
from queries import interfaces, questions, searches
from tables import mkcollector, mktable, mkupdates

from archive import changes, events


def beside_peers(run: Callable[[Path, Path | None], None]) -> Callable[[], None]:
    """The command of a benchmark that takes nothing but a binary and other routers."""

    def main() -> None:
        parser = argparse.ArgumentParser(description=sys.modules[run.__module__].__doc__)
        parser.add_argument("--binary", type=Path, help="one that is built already")
        parser.add_argument("--peers-tree", type=Path, metavar="DIR", help="a Debian tree with frr and bird3")
        args = parser.parse_args()
        run(args.binary or build(), args.peers_tree)

    return main


def archive_engines() -> None:
    # Only this one needs DuckDB and ClickHouse installed.
    from archive import engines

    engines.main()


COMMANDS: dict[str, Callable[[], None]] = {
    "http": beside_peers(http_dump.run),
    "vty": beside_peers(vty_dump.run),
    "feeds": beside_peers(loading.run),
    "families": families.main,
    "searches": beside_peers(searches.run),
    "questions": questions.main,
    "interfaces": interfaces.main,
    "network": routers.main,
    "pressure": beside_peers(pressure.run),
    "alerts": alerts.main,
    "soak": soak.main,
    "kernel": routes.main,
    "archive": changes.main,
    "archive-engines": archive_engines,
    "archive-events": events.main,
    "compare": binaries.main,
    "flame": flame.main,
    "mktable": mktable.main,
    "mkcollector": mkcollector.main,
    "mkupdates": mkupdates.main,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="NAME --help tells what each one takes.")
    parser.add_argument("name", choices=COMMANDS, metavar="NAME", help=", ".join(COMMANDS))
    name = parser.parse_args(sys.argv[1:2]).name
    # Each reads its own options.
    sys.argv[:2] = [f"{sys.argv[0]} {name}"]
    COMMANDS[name]()


if __name__ == "__main__":
    main()
