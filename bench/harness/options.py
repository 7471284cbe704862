"""The command line of a benchmark that has sections."""

import argparse
from pathlib import Path
from typing import NamedTuple

from harness.core import build


class Options(NamedTuple):
    binary: Path
    sections: list[str]
    collector: Path | None


def read_options(description: str | None, sections: list[str]) -> Options:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {sections}; all by default")
    parser.add_argument("--binary", type=Path, help="one that is built already")
    parser.add_argument("--collector", type=Path, metavar="FILE", help="a collector's table, in place of a made-up one")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(sections):
        parser.error(f"no such section: {', '.join(unknown)}")
    return Options(args.binary or build(), args.sections or sections, args.collector)
