"""Compares how two binaries, and BIRD, take four full feeds at once."""

from collections.abc import Callable
from functools import partial

from feeds.loading import bird_load, load
from harness import loadgen
from harness.comparison import Comparison, Figure, print_ratio_head
from harness.loadgen import BgpSession, BmpSession

# Loads the feeds into a new daemon, and gives the seconds and the resident MB.
Loader = Callable[[], tuple[float, float]]


def measure(protocol: str, loader: Loader) -> list[Figure]:
    seconds, resident = loader()
    return [
        Figure(f"Over {protocol}, until every route is counted", seconds, "s"),
        Figure("Resident then", resident, "MB"),
    ]


def run(comparison: Comparison) -> None:
    feeds = loadgen.feeds(comparison.full_table(peers=4))
    print_ratio_head("Four full feeds")
    for protocol, kind in [("BGP", BgpSession), ("BMP", BmpSession)]:
        old = partial(load, comparison.old, feeds, kind)
        new = partial(load, comparison.new, feeds, kind)
        comparison.alternate((old, new), partial(measure, protocol))
    if comparison.peers_tree:
        print_ratio_head("Four full feeds", old="BIRD")
        bird = partial(bird_load, comparison.peers_tree, feeds)
        new = partial(load, comparison.new, feeds, BgpSession)
        comparison.alternate((bird, new), partial(measure, "BGP"))
