"""A host and its peers in network namespaces of their own, joined by one link. It takes root."""

import contextlib
import ctypes
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import loadgen

HOST = "198.18.255.254"
CLONE_NEWNET = 0x4000_0000


def isolate() -> None:
    """Starts this script again in new namespaces. Every process in them dies with it."""
    if not os.environ.get("BENCH_ISOLATED"):
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        os.execvpe("unshare", [*unshare, *sys.orig_argv], {**os.environ, "BENCH_ISOLATED": "1"})
    os.makedirs("/run/netns", exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run/netns"], check=True)


def ip(*lines: str, namespace: str | None = None) -> None:
    place = ["-n", namespace] if namespace else []
    subprocess.run(["ip", *place, "-batch", "-"], input="\n".join(lines), text=True, check=True)


@contextlib.contextmanager
def inside(name: str) -> Iterator[None]:
    """Sockets and processes that this thread makes meanwhile are in that namespace."""

    def enter(descriptor: int) -> None:
        if ctypes.CDLL(None, use_errno=True).setns(descriptor, CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "setns")

    with open("/proc/thread-self/ns/net") as here, open(f"/run/netns/{name}") as there:
        enter(there.fileno())
        try:
            yield
        finally:
            enter(here.fileno())


def on_link(feeds: list[loadgen.Feed]) -> list[loadgen.Feed]:
    """The same tables, from peers that have the addresses of their next hops."""
    addresses = (f"198.18.{index // 200}.{index % 200 + 1}" for index in range(len(feeds)))
    return [feed._replace(peer=feed.peer._replace(address=next(addresses))) for feed in feeds]


@contextlib.contextmanager
def fresh_host(feeds: list[loadgen.Feed]) -> Iterator[None]:
    """Moves into a namespace with empty tables. The peers are in one called `peers`."""
    ip("netns add host", "netns add peers", "link add lan netns host type veth peer name lan netns peers")
    addresses = [f"address add {HOST}/16 dev lan", "address add 2001:db8::ffff/64 dev lan nodad"]
    ip(*addresses, "link set lo up", "link set lan up", namespace="host")
    ip(*(f"address add {feed.peer.address}/16 dev lan" for feed in feeds), "link set lan up", namespace="peers")
    try:
        with inside("host"):
            yield
    finally:
        # The kernel would otherwise free the routes in the background, during the next measurement.
        ip("link delete lan", namespace="host")
        ip("netns delete host", "netns delete peers")


@contextlib.contextmanager
def feeding(port: int, feeds: list[loadgen.Feed]) -> Iterator[tuple[float, list[loadgen.Session]]]:
    """As `loadgen.feeding`, across the link."""

    class AcrossLink(loadgen.BgpSession):
        host = HOST

    with contextlib.ExitStack() as stack:
        with inside("peers"):
            started = stack.enter_context(loadgen.feeding(port, feeds, AcrossLink))
        yield started


def largest_ipv4_table() -> int:
    """How many routes that has, by the kernel's own count."""
    return max(map(int, re.findall(r"Prefixes:\s+(\d+)", Path("/proc/thread-self/net/fib_triestat").read_text())))
