"""Measures two ribstream binaries in turns, and prints the medians and their ratio. It needs Linux and curl.

It exits with 1 if the binaries' replies differ, or if a reader of the new one does not survive.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

from harness.comparison import Comparison
from operation import survival

from compare import collector, four_feeds, full, small

SECTIONS = {
    "collector": collector.run,
    "full": full.run,
    "feeds": four_feeds.run,
    "small": small.run,
    "survival-5m": survival.run_with_four_peers,
    "survival-30m": survival.run_with_collector,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, metavar="OLD_BINARY")
    parser.add_argument("new", type=Path, metavar="NEW_BINARY")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--tries", type=int, default=3, metavar="N", help="for each binary and row; 3 by default")
    parser.add_argument("--collector", type=Path, metavar="FILE", help="an uncompressed MRT table, not mkcollector's")
    parser.add_argument("--prefixes", type=int, default=1_000_000, metavar="N", help="IPv4 ones, of a generated table")
    parser.add_argument("--peers-tree", type=Path, metavar="DIR", help="a Debian tree with bird3, to compare with")
    parser.add_argument(
        "--case", default="", metavar="TEXT", help="run only the survival cases with this in their name"
    )
    args = parser.parse_intermixed_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    if args.tries < 1:
        parser.error("it takes at least one try")
    if not any(args.case in case for case in survival.CASES):
        parser.error(f"no such case; there are: {'; '.join(survival.CASES)}")
    return args


def allow_many_sockets() -> None:
    """A thousand peers come too close to the usual soft limit of 1024 open files."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def main() -> None:
    args = arguments()
    allow_many_sockets()
    comparison = Comparison(
        old=args.old.resolve(),
        new=args.new.resolve(),
        tries=args.tries,
        prefixes=args.prefixes,
        collector_file=args.collector,
        peers_tree=args.peers_tree,
        case=args.case,
    )
    for name in args.sections or SECTIONS:
        start = time.monotonic()
        SECTIONS[name](comparison)
        print(f"\n{name} took {time.monotonic() - start:.0f} s.", flush=True)
    sys.exit(1 if comparison.has_failed else 0)
