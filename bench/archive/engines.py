"""A collector's table, imported: questions about it beside DuckDB, the live table and the parquet crate."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
from harness.core import ROOT, Daemon, build, collector_table, curl, daemon, report, timed

PREFIXES = 1_000_000


def medians(rounds: int, *works: Callable[[], object]) -> list[float]:
    """They take turns."""
    seconds = [[timed(work) for work in works] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*seconds, strict=True)]


def compare(name: str, ours: float, peer: str, theirs: float) -> None:
    report(name, f"{ours:.3f} s, {ours / theirs:.2f} times the {theirs:.3f} s of {peer}")


def run(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def import_anew(binary: Path, mrt: Path) -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        run(binary, "import", "--archive", folder, mrt)


def counts(served: Daemon, at: float, file: Path) -> None:
    """Both give the number of prefixes and of paths, which must agree."""
    connection = duckdb.connect()

    def ask(query: str) -> list[tuple[int, ...]]:
        return connection.execute(query.replace("FILE", f"read_parquet('{file}')")).fetchall()

    def commonest(column: str) -> int:
        query = f"SELECT one FROM (SELECT {column} AS one FROM FILE) GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"
        return ask(query)[0][0]

    origin, peer, community = map(commonest, ["originAs", "peer", "unnest(communities)"])
    for name, parameter, condition in [
        ("origin", f"origin-as={origin}", f"originAs = {origin}"),
        ("peer", f"peer={peer}", f"peer = '{peer}'"),
        ("community", f"community={community}", f"list_contains(communities, '{community}')"),
    ]:
        path = f"/bgp/ipv4?at={at}&count=true&{parameter}"
        query = f"SELECT count(DISTINCT prefix), count(*) FROM FILE WHERE {condition}"
        counted = json.loads(served.get(path))
        if [(counted["prefixes"], counted["paths"])] != ask(query):
            raise RuntimeError(f"the counts by {name} differ")
        ours, theirs = medians(7, partial(served.get, path), partial(ask, query))
        compare(f"A count by {name}, of {counted['paths']} paths", ours, "DuckDB", theirs)

    path = f"/bgp/ipv4?at={at}&group-by=originAs"
    query = "SELECT originAs, count(DISTINCT prefix), count(*) FROM FILE GROUP BY 1 ORDER BY 3 DESC"
    lines = map(json.loads, served.get(path).splitlines())
    if {(line["originAs"], line["prefixes"], line["paths"]) for line in lines} != set(ask(query)):
        raise RuntimeError("the groups differ")
    ours, theirs = medians(7, partial(served.get, path), partial(ask, query))
    compare("group-by=originAs", ours, "DuckDB", theirs)


def look_up(served: Daemon, at: float, addresses: Path) -> None:
    curl(f"{served.url}/bgp/ipv4/lookup?at={at}", "--data-binary", f"@{addresses}")


def beside_crate(file: Path, ours: dict[str, float]) -> None:
    """The crate's time is that of its own step alone, added to the steps that it cannot replace."""
    crate = json.loads(run(ROOT / "target/release/examples/parquet-crate", file))
    report("The crate's footer", f"{1e3 * crate['footer']:.0f} ms and {crate['footerBytes'] / 1e6:.0f} MB")
    report("The crate's row groups", f"{crate['bytes'] / 1e6:.0f} MB, and our file {file.stat().st_size / 1e6:.0f} MB")
    compare("import", ours["import"], "the load and the crate's writer", ours["load"] + crate["write"])
    compare("A count by origin", ours["count"], "the crate's reader", crate["footer"] + crate["origins"])
    compare("One lookup", ours["lookup"], "the crate's reader", crate["footer"] + 2 * crate["paths"] / crate["groups"])
    compare("The detail dump", ours["dump"], "the live one and the crate's reader", ours["live"] + crate["paths"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mrt", type=Path, help="a dump; without it, one is generated")
    parser.add_argument("--binary", type=Path, help="with it, the example `parquet-crate` must be built already")
    parser.add_argument("--earlier", type=Path, help="the binary of another release, for the bulk lookup")
    args = parser.parse_args()
    if not args.binary:
        subprocess.run(
            ["cargo", "build", "--quiet", "--release", "-p", "ribstream-archive", "--examples"], cwd=ROOT, check=True
        )
    binary, mrt, ours = args.binary or build(), args.mrt or collector_table(PREFIXES), {}
    load = partial(run, binary, "show", "--mrt", mrt, "bgp summary")
    ours["import"], ours["load"] = medians(3, partial(import_anew, binary, mrt), load)
    compare("import", ours["import"], "loading the file", ours["load"])

    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        run(binary, "import", "--archive", f"{folder}/archive", mrt)
        file = next(Path(folder).glob("archive/tables/*/*.parquet"))
        rng, addresses = random.Random(1), Path(folder) / "addresses"
        lines = [".".join(str(rng.randrange(1, 224)) for _ in range(4)) for _ in range(2000)]
        addresses.write_text("\n".join(lines))
        with daemon(binary, "--archive", f"{folder}/archive") as served:
            at = json.loads(served.get("/archive"))["from"]
            counts(served, at, file)
            dumps = [partial(curl, f"{served.url}/bgp/ipv4/detail{query}") for query in (f"?at={at}", "")]
            ours["dump"], ours["live"] = medians(1, *dumps)
            compare("The detail dump", ours["dump"], "the live one", ours["live"])
            queries = ["count=true&origin-as=15169", "prefix=8.8.8.8&match=longest"]
            asks = [partial(served.get, f"/bgp/ipv4?at={at}&{query}") for query in queries]
            ours["count"], ours["lookup"] = medians(7, *asks)
            (bulk,) = medians(7, partial(look_up, served, at, addresses))
            report("2,000 unsorted addresses", f"{bulk:.3f} s")
        if args.earlier:
            run(args.earlier, "import", "--archive", f"{folder}/earlier", mrt)
            with daemon(args.earlier, "--archive", f"{folder}/earlier") as served:
                compare("The same", bulk, "the other release", *medians(3, partial(look_up, served, at, addresses)))
        beside_crate(file, ours)
