"""What the benchmarks share: tables, daemons, clients and the floor."""

import contextlib
import http.client
import json
import re
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RUNNER = ROOT / "bench" / "run.py"
CACHE = ROOT / "target" / "bench"
PATIENCE = 600.0


def report(name: str, figure: str) -> None:
    print(f"| {name} | {figure} |", flush=True)


def build(profile: str = "release") -> Path:
    subprocess.run(["cargo", "build", "--quiet", "--profile", profile], cwd=ROOT, check=True)
    return ROOT / "target" / profile / "ribstream"


def generated(name: str, generator: str, flags: str) -> Path:
    """The file that a generator writes, made once."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        subprocess.run([sys.executable, RUNNER, generator, unfinished, *flags.split()], check=True)
        unfinished.rename(path)
    return path


def table(peers: int = 1, ipv4: int = 1_000_000, ipv6: int = 230_000) -> Path:
    return generated(f"{peers}x{ipv4}+{ipv6}.mrt", "mktable", f"--peers {peers} --ipv4 {ipv4} --ipv6 {ipv6}")


def full_table(prefixes: int, peers: int = 1) -> Path:
    """With this many IPv4 prefixes, and IPv6 in the Internet's proportion."""
    return table(peers, ipv4=prefixes, ipv6=prefixes * 23 // 100)


def collector_table(prefixes: int) -> Path:
    return generated(f"collector-{prefixes}.mrt", "mkcollector", f"--prefixes {prefixes}")


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def wait_until(what: str, holds: Callable[[], object], pause: float = 0.005) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(pause)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[int(share * (len(values) - 1))]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def running(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(re.findall(field + r":\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def peak_rise(pid: int, work: Callable[[], object]) -> float:
    """By how many MB the peak resident memory exceeds that before the work."""
    before = megabytes(pid)
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    work()
    return megabytes(pid, "VmHWM") - before


class Vty:
    """A client of a vty socket."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        self.buffer = bytearray(1 << 20)
        self.ask("enable")

    def ask(self, command: str, kept: bytearray | None = None) -> int:
        """Returns the size of the reply, and appends it to `kept`."""
        self.socket.sendall(command.encode() + b"\0")
        size, tail = 0, b""
        while len(tail) < 4 or tail[:3] != b"\0\0\0":
            length = self.socket.recv_into(self.buffer)
            if not length:
                raise ConnectionError(command)
            size, tail = size + length, (tail + self.buffer[max(0, length - 4) : length])[-4:]
            if kept is not None:
                kept += self.buffer[:length]
        if tail[3]:
            raise RuntimeError(f"{command}: status {tail[3]}")
        return size - 4

    def routes(self) -> int:
        """The sum of all peers' counts."""
        text = bytearray()
        self.ask("show bgp summary json", text)
        return sum(
            peer.get("pfxRcd", 0) for family in json.loads(text[:-4]).values() for peer in family["peers"].values()
        )


class Daemon:
    """A ribstream that is ready."""

    def __init__(self, pid: int, port: int, folder: Path) -> None:
        self.pid, self.port, self.folder = pid, port, folder
        self.url = f"http://127.0.0.1:{port}"
        self.connection = self.connect()

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def get(self, path: str) -> bytes:
        for last_try in (False, True):
            try:
                self.connection.request("GET", path)
                response = self.connection.getresponse()
                break
            except ConnectionError:  # the daemon closes a connection that is idle for long
                self.connection.close()
                if last_try:
                    raise
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{path}: {response.status} {body!r}")
        return body

    def feed_port(self, is_bmp: bool) -> int:
        return int(
            re.findall(f"{'BMP' if is_bmp else 'BGP'} listens on .*:(\\d+)", (self.folder / "log").read_text())[0]
        )

    @property
    def bgp_port(self) -> int:
        return self.feed_port(is_bmp=False)

    def paths(self) -> int:
        return sum(sum(view["paths"].values()) for view in json.loads(self.get("/bgp/views"))["views"])

    def updates(self) -> int:
        return sum(view["updates"] for view in json.loads(self.get("/bgp/views"))["views"])

    def token(self) -> str:
        """The present version of the IPv4 table, as the change feed names it."""
        with contextlib.closing(self.connect()) as connection:
            connection.request("HEAD", "/bgp/ipv4")
            return connection.getresponse().headers["ETag"].split('"')[1]

    def metric(self, name: str) -> float:
        """`name` includes any labels. Any thread may ask, since this takes a connection of its own."""
        with contextlib.closing(self.connect()) as connection:
            connection.request("GET", "/metrics")
            text = connection.getresponse().read().decode()
        return float(re.findall(f"^{re.escape(name)} (.*)", text, re.MULTILINE)[0])

    def wait_for_paths(self, count: int, pause: float = 0.005) -> None:
        wait_until(f"{count} paths", lambda: self.paths() == count, pause)

    def vty(self) -> Vty:
        return Vty(self.folder / "bgpd.vty")


@contextlib.contextmanager
def daemon(binary: Path, *flags: str | Path) -> Iterator[Daemon]:
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "wb") as log:
        command: list[str | Path] = [binary, "serve", "--http", str(port), "--vty-dir", folder, *flags]
        with running(command, stdout=subprocess.PIPE, stderr=log) as process:
            if not (process.stdout and process.stdout.readline()):
                raise RuntimeError(Path(log.name).read_text())
            yield Daemon(process.pid, port, Path(folder))


def live_daemon(binary: Path, *flags: str | Path) -> contextlib.AbstractContextManager[Daemon]:
    """One that takes BGP and BMP from loopback."""
    feeds = ["--local-as", "65000", "--bgp-listen", "0", "--bgp-allow", "127.0.0.0/8", "--bmp-listen", "0"]
    return daemon(binary, *feeds, *flags)


def curl(url: str, *flags: str) -> tuple[int, float, float]:
    """The size of the reply, and the seconds to its first and its last byte."""
    figures = "%{size_download} %{time_starttransfer} %{time_total}"
    output = [] if "-o" in flags else ["-o", "/dev/null"]
    size, first, last = subprocess.check_output(["curl", "-sSf", *output, "-w", figures, *flags, url]).split()
    return int(size), float(first), float(last)


def floor(size: int, tls: ssl.SSLContext | None = None) -> float:
    """The seconds in which curl receives this many bytes that cost nothing to produce."""
    chunk = b"x" * min(size + 1, 256 << 10)
    chunks = size // len(chunk) + 1

    def serve(listener: socket.socket) -> None:
        plain = listener.accept()[0]
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, size < 1 << 20)
        with tls.wrap_socket(plain, server_side=True) if tls else plain as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (chunks * len(chunk)))
            for _ in range(chunks):
                connection.sendall(chunk)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        return curl(f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}/", "--insecure")[2]
