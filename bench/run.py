#!/usr/bin/env python3
"""Builds ribstream and prints the figures of docs/performance.md. It needs Linux, curl and a quiet machine."""

import argparse
from pathlib import Path

import feeds
import http_dump
import operation
import queries
import vty_dump
from harness import build

SECTIONS = {
    "http": http_dump.run,
    "vty": vty_dump.run,
    "feeds": feeds.run,
    "queries": queries.run,
    "operation": operation.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument(
        "--peers-tree", type=Path, metavar="DIR", help="a Debian tree with frr and bird3, to compare with"
    )
    parser.add_argument("--binary", type=Path, help="one that is built already")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    binary = args.binary or build()
    for name in args.sections or SECTIONS:
        print(f"\n| {name} | |\n|---|---|")
        SECTIONS[name](binary, args.peers_tree)


if __name__ == "__main__":
    main()
