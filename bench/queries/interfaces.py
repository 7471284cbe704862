"""Each kind of question through HTTP, TLS, the vty socket and the command line, on a tiny and on a large table.

Each time is followed by its ratio to what the reply should cost in that way: the floor for as many bytes, and 10 ns for
each path that it has to look at. The command line's floor includes the start of curl.
"""

import argparse
import ssl
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from harness.comparison import print_head, print_row
from harness.core import Daemon, build, collector_table, curl, daemon, floor, table, timed

SECONDS_PER_PATH = 10e-9
SAMPLE_BYTES = 10**9


class Question(NamedTuple):
    command: str
    # With any, the vty socket cannot be asked.
    params: dict[str, str] = {}
    # Whether it takes a look at every path.
    is_walk: bool = True


QUESTIONS = [
    Question("show bgp summary json", is_walk=False),
    Question("show bgp neighbors", is_walk=False),
    Question("show bgp ipv4 0.0.0.0/2 longer-prefixes json", {"limit": "100"}, is_walk=False),
    Question("show bgp ipv4"),
    Question("show bgp ipv4 json"),
    Question("show bgp ipv4 detail"),
    Question("show bgp ipv4 detail json"),
    Question("show bgp ipv4 | include 8.8.8.0"),
    Question("show bgp ipv4 statistics"),
    Question("show bgp ipv4 cidr-only json", {"count": "true"}),
    Question("show bgp ipv4 regexp _174_.*_64999$"),
    Question("show bgp ipv4 regexp ^[0-9]+$"),
    Question(r"show bgp ipv4 regexp _([0-9]+)_\2_\2_\2_\2_\2_\2_\2_"),
    Question("show bgp ipv4 community 65535:666"),
    Question("show bgp ipv4", {"format": "ndjson"}),
    Question("show bgp ipv4", {"format": "csv", "best": "true"}),
    Question("show bgp ipv4", {"format": "mrt"}),
    Question("show bgp ipv4", {"format": "parquet"}),
    Question("show bgp ipv4", {"group-by": "community"}),
    Question("show bgp ipv4", {"group-by": "peer,origin"}),
    Question("show bgp ipv4", {"group-by": "nextHop", "best": "true"}),
    Question("show bgp ipv4", {"group-by": "asPath", "limit": "5"}),
]


def certificate(folder: Path) -> list[str | Path]:
    """Makes one for 127.0.0.1, and returns the flags that serve it."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    names = ["-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", *key, *names, "-out", "cert.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"]


def best(seconds: Callable[[], float]) -> float:
    """Of three tries, unless one takes long."""
    first = seconds()
    return first if first > 1 else min(first, seconds(), seconds())


class Floor(NamedTuple):
    """What moving a reply costs in one way, in seconds."""

    of_request: float
    of_byte: float


class Floors(NamedTuple):
    plain: Floor
    tls: Floor
    cli: Floor


def measure_floors(folder: Path) -> Floors:
    def of(tls: ssl.SSLContext | None) -> Floor:
        return Floor(best(lambda: floor(0, tls)), best(lambda: floor(SAMPLE_BYTES, tls)) / SAMPLE_BYTES)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    plain = of(None)
    return Floors(plain, of(context), plain._replace(of_request=best(lambda: timed(lambda: floor(0)))))


def through_cli(binary: Path, live: Daemon, question: Question) -> float:
    flags = [f"--{name}" if name == "count" else f"--{name}={value}" for name, value in question.params.items()]
    command: list[str | Path] = [binary, "show", "--http", f"127.0.0.1:{live.port}", *flags, question.command]
    return timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True))


def through_vty(live: Daemon, question: Question) -> float:
    return timed(lambda: live.vty().ask(question.command))


def measure(binary: Path, question: Question, live: Daemon, secure: Daemon, floors: Floors) -> None:
    pairs = {"cmd": question.command, **question.params}
    path = "/show?" + "&".join(f"{name}={quote(value)}" for name, value in pairs.items())
    size, _, first = curl(live.url + path)
    walk = question.is_walk * live.paths() * SECONDS_PER_PATH

    def cell(seconds: float, least: Floor) -> str:
        return f"{seconds * 1e3:,.1f} ({seconds / (least.of_request + size * least.of_byte + walk):.1f})"

    http = cell(first if first > 1 else best(lambda: curl(live.url + path)[2]), floors.plain)
    tls = cell(best(lambda: curl(secure.url.replace("http", "https") + path, "--insecure")[2]), floors.tls)
    cli = cell(best(lambda: through_cli(binary, live, question)), floors.cli)
    vty = "" if question.params else cell(best(lambda: through_vty(live, question)), floors.plain)
    name = " ".join([question.command, *(f"{name}={value}" for name, value in question.params.items())])
    print_row("`" + name.replace("|", r"\|") + "`", f"{size / 1e6:,.2f}", http, tls, vty, cli)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="one that is built already")
    parser.add_argument("--collector", type=Path, metavar="FILE", help="a collector's table, in place of a made-up one")
    args = parser.parse_args()
    binary = args.binary or build()
    with tempfile.TemporaryDirectory() as folder:
        tls_flags = certificate(Path(folder))
        floors = measure_floors(Path(folder))
        for mrt in (table(2, 100, 0), args.collector or collector_table(1_000_000)):
            with daemon(binary, "--mrt", mrt) as live, daemon(binary, "--mrt", mrt, *tls_flags) as secure:
                print_head(f"{live.paths():,} paths", "MB", "HTTP, ms", "TLS", "vty", "CLI")
                for question in QUESTIONS:
                    measure(binary, question, live, secure, floors)
