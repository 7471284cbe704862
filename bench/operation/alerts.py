"""How soon an incident reaches a receiver, what the rules cost a load, and how soon new ASPAs count."""

import contextlib
import http.server
import itertools
import json
import queue
import random
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import loadgen, wire
from harness.core import (
    PATIENCE,
    Daemon,
    collector_table,
    daemon,
    live_daemon,
    megabytes,
    percentile,
    report,
    table,
    timed,
    wait_until,
)
from harness.options import read_options

OWN_PREFIXES = 10_000
ASPAS = 100_000
ROUNDS = 15
LEAKED = 500_000
SECTIONS = ["load", "pages", "aspas"]
HIJACKER = loadgen.nth_peer(99)
# No made-up table has a route in it.
SPARE = "240.0.0.0/8"


class Network(NamedTuple):
    """What an operator would say of itself, and what ASes would publish, if a table were the Internet."""

    asns: list[int]
    routes: list[tuple[str, int]]
    providers: dict[int, set[int]]


def network_of(live: Daemon, is_orderly: bool) -> Network:
    """An orderly one has the ASPAs that all paths need, and own prefixes that nobody else has a part of.

    Any other has only the ASPAs that the best paths need, so that most paths are leaks.
    """
    by_origin: dict[int, list[str]] = defaultdict(list)
    own = "/bgp/ipv4?best=true&format=csv&fields=prefix,originAs&origin-as=!none" + "&length=24" * is_orderly
    for line in live.get(own).decode().splitlines()[1:]:
        prefix, origin = line.split(",")
        by_origin[int(origin)].append(prefix)
    largest = sorted(by_origin, key=lambda origin: -len(by_origin[origin]))
    routes = [(prefix, origin) for origin in largest for prefix in by_origin[origin]][:OWN_PREFIXES]
    providers: dict[int, set[int]] = defaultdict(set)
    paths = live.get("/bgp/all?format=csv&fields=asPath" + "&best=true" * (not is_orderly))
    for path in sorted(set(paths.splitlines())):
        hops = [int(word) for word, _ in itertools.groupby(path.split()) if word.isdigit()]
        for provider, customer in itertools.pairwise(hops):
            providers[customer].add(provider)
    for unseen in range(ASPAS - len(providers)):
        providers[5_000_000 + unseen].add(1)
    return Network(sorted({origin for _, origin in routes}), routes, dict(itertools.islice(providers.items(), ASPAS)))


def write_rpki(path: Path, network: Network, seed: int | None) -> None:
    """Without a seed it has no ASPAs. With one, a hundredth of them lack a provider."""
    roas = [{"prefix": prefix, "maxLength": 32, "asn": origin} for prefix, origin in network.routes]
    aspas = []
    chance = random.Random(seed)
    for customer, providers in network.providers.items() if seed is not None else ():
        named = sorted(providers)[chance.random() < 0.01 :]
        aspas.append({"customer_asid": customer, "providers": named or [0]})
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps({"roas": roas, "aspas": aspas}))
    unfinished.rename(path)


def neighbors(asns: list[int], role: str) -> str:
    return "".join(f'[[neighbor]]\nas = {asn}\nrole = "{role}"\n' for asn in asns)


def write_config(folder: Path, network: Network, blocks: str) -> Path:
    write_rpki(folder / "aspas.json", network, seed=1)
    (folder / "own.txt").write_text("\n".join([SPARE, *(prefix for prefix, _ in network.routes)]))
    path = folder / "alerts.toml"
    path.write_text(f'rpki = "aspas.json"\n[network]\nas = {network.asns}\nprefixes = ["@own.txt"]\n{blocks}')
    return path


def seconds_to_load(binary: Path, feeds: list[loadgen.Feed], flags: list[str | Path]) -> float:
    with live_daemon(binary, *flags) as live, loadgen.feeding(live.bgp_port, feeds) as (start, _):
        live.wait_for_paths(sum(feed.routes for feed in feeds))
        return time.perf_counter() - start


def network_in(binary: Path, mrt: Path, is_orderly: bool) -> Network:
    with daemon(binary, "--mrt", mrt) as live:
        return network_of(live, is_orderly)


def load(binary: Path, folder: Path) -> None:
    for name, peers, is_orderly in [
        ("A full table", 1, True),
        ("Four full tables", 4, True),
        ("Four full tables, most of whose paths are leaks", 4, False),
    ]:
        feeds = loadgen.feeds(table(peers))
        network = network_in(binary, table(peers), is_orderly)
        write_rpki(folder / "roas.json", network, seed=None)
        config = write_config(folder, network, neighbors([feed.peer.asn for feed in feeds], "provider"))
        both: list[list[str | Path]] = [["--rpki", folder / "roas.json"], ["--config", config]]
        rounds = [[seconds_to_load(binary, feeds, flags) for flags in both] for _ in range(ROUNDS)]
        without, within = map(statistics.median, zip(*rounds, strict=True))
        report(f"{name}, over BGP", f"{within:.3f} s against {without:.3f} s, {within / without:.2f} times")


@contextlib.contextmanager
def receiver() -> Iterator[tuple[str, queue.Queue[tuple[float, str]]]]:
    """The URL of a webhook, and the time and the subject of each incident that it is told to have begun."""
    pages: queue.Queue[tuple[float, str]] = queue.Queue()

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            incident = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if incident["end"] is None:
                pages.put((time.perf_counter(), incident["subject"]))
            self.send_response(200)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", pages
        server.shutdown()


def seconds_to_page(session: loadgen.Session, pages: queue.Queue[tuple[float, str]], number: int) -> float:
    """Each number is a hijack by another AS."""
    origin = 6_000_000 + number
    start = time.perf_counter()
    session.send_updates([wire.update(wire.basic_attrs(HIJACKER.asn, origin), bytes([24, 240, *divmod(number, 256)]))])
    while True:
        arrival, subject = pages.get(timeout=PATIENCE)
        if subject == f"AS{origin}":
            return arrival - start


def report_delays(name: str, delays: list[float]) -> None:
    report(name, f"{1e3 * percentile(delays, 0.5):.0f} ms, at worst {1e3 * max(delays):.0f} ms of {len(delays)}")


def leak(live: Daemon, provider: int) -> None:
    attrs = wire.basic_attrs(HIJACKER.asn, provider, 100)
    prefixes = [bytes([32, 241]) + number.to_bytes(3) for number in range(LEAKED)]
    session = loadgen.BgpSession(live.bgp_port, HIJACKER._replace(address="127.1.1.1", router_id="10.0.1.1"))
    session.send_updates(list(wire.updates(1, attrs, prefixes)))

    def own() -> list[int]:
        leaks = json.loads(live.get("/incidents?kind=leak"))["incidents"]
        return [incident["paths"] for incident in leaks if incident["subject"] == f"AS{HIJACKER.asn}"]

    seconds = timed(lambda: wait_until("the leak", lambda: sum(own()) >= LEAKED, pause=0.05))
    report(f"A leak of {LEAKED:,} prefixes", f"{len(own())} incident, with all its paths after {seconds:.2f} s")
    session.close()


def pages(binary: Path, folder: Path) -> None:
    network = network_in(binary, table(4), is_orderly=True)
    feeds = loadgen.feeds(table(4))
    providers = [feed.peer.asn for feed in feeds]
    numbers = itertools.count()
    with receiver() as (url, told):
        roles = neighbors(providers, "provider") + neighbors([HIJACKER.asn], "customer")
        config = write_config(folder, network, f'{roles}[alerts]\nwebhook = "{url}"\n')
        with live_daemon(binary, "--config", config) as live:
            session = loadgen.BgpSession(live.bgp_port, HIJACKER)
            idle = [seconds_to_page(session, told, next(numbers)) for _ in range(30)]
            report_delays("From the UPDATE to the receiver", idle)
            with loadgen.feeding(live.bgp_port, feeds):
                busy = []
                while live.paths() < sum(feed.routes for feed in feeds):
                    busy.append(seconds_to_page(session, told, next(numbers)))
                report_delays("The same while four full tables load", busy)
                leak(live, providers[0])


def invalid_paths(live: Daemon) -> float | None:
    """`None` while they are counted anew."""
    with contextlib.suppress(IndexError):
        if not live.metric("ribstream_incidents_counting"):
            return live.metric('ribstream_aspa_paths{view="default",afi="ipv4",state="invalid"}')
    return None


def aspas(binary: Path, folder: Path, mrt: Path) -> None:
    with daemon(binary, "--mrt", mrt) as live:
        network = network_of(live, is_orderly=False)
        peers = json.loads(live.get("/bgp/summary"))["ipv4Unicast"]["peers"].values()
    providers = sorted({peer["remoteAs"] for peer in peers} - set(network.asns))
    with daemon(
        binary, "--mrt", mrt, "--config", write_config(folder, network, neighbors(providers, "provider"))
    ) as live:
        wait_until("the first count", lambda: invalid_paths(live) is not None)
        counting = timed(lambda: live.get("/bgp/ipv4?aspa=invalid&count=true"))
        report(f"`aspa=invalid&count=true` on {live.paths():,} paths", f"{counting:.2f} s")
        before = invalid_paths(live)
        write_rpki(folder / "aspas.json", network, seed=2)
        start = time.perf_counter()
        lookups = []
        while invalid_paths(live) in (before, None):
            lookups.append(timed(lambda: live.get(f"/bgp/ipv4/route/{network.routes[0][0]}")))
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        report("From a new file of ASPAs until every path is judged and counted", f"{seconds:.2f} s")
        report_delays("Lookups meanwhile", lookups)
        report("Resident memory then", f"{megabytes(live.pid):.0f} MB")


def main() -> None:
    binary, sections, collector = read_options(__doc__, SECTIONS)
    with tempfile.TemporaryDirectory() as folder:
        if "load" in sections:
            load(binary, Path(folder))
        if "pages" in sections:
            pages(binary, Path(folder))
        if "aspas" in sections:
            aspas(binary, Path(folder), collector or collector_table(1_000_000))
