"""Other daemons, run from a Debian tree of their own so that any release can be tried. It takes root."""

import contextlib
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness import wire
from harness.core import Vty, running, wait_until

UNICAST = ("ipv4 unicast", "ipv6 unicast")


@contextlib.contextmanager
def inside(tree: Path, command: str, config: str) -> Iterator[tuple[int, Path]]:
    """Runs `command`, in which {} is a new folder that holds the file `conf`. Gives its pid and the folder."""
    with tempfile.TemporaryDirectory(dir=tree / "tmp") as name:
        folder = Path(name)
        (folder / "conf").write_text(config)
        words = command.replace("{}", f"/tmp/{folder.name}").split()
        with running(["chroot", tree, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            yield process.pid, folder


def wait_until_idle(pid: int) -> None:
    """A router goes on choosing best paths after it has counted its routes."""

    def ticks() -> int:
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))

    def is_idle() -> bool:
        before = ticks()
        time.sleep(1)
        return ticks() - before < 5

    wait_until("the router to be idle", is_idle)


def bgpd_config(peers: list[wire.Peer], families: Sequence[str] = UNICAST) -> str:
    lines = ["router bgp 65000", "bgp router-id 192.0.2.1", "no bgp ebgp-requires-policy"]
    lines += ["bgp deterministic-med", "bgp bestpath compare-routerid"]
    for peer in peers:
        lines += [
            f"neighbor {peer.address} {o}" for o in (f"remote-as {peer.asn}", "passive", "disable-connected-check")
        ]
    for family in families:
        lines += [f"address-family {family}"]
        lines += [f"neighbor {p.address} {o}" for p in peers for o in ("activate", "route-map NOTHING out")]
    return "\n".join([*lines, "route-map NOTHING deny 1", ""])


@contextlib.contextmanager
def frr(tree: Path, port: int, peers: list[wire.Peer], families: Sequence[str] = UNICAST) -> Iterator[tuple[int, Vty]]:
    bgpd = f"/usr/lib/frr/bgpd --no_zebra --skip_runas -l 127.0.0.1 -p {port} -P 0 --v6-with-v4-nexthops"
    with inside(tree, bgpd + " -f {}/conf -i {}/pid --vty_socket {}", bgpd_config(peers, families)) as (pid, folder):
        wait_until("FRR's socket", (folder / "bgpd.vty").exists, pause=0.5)
        yield pid, Vty(folder / "bgpd.vty")


@contextlib.contextmanager
def frr_with_zebra(tree: Path, port: int, peers: list[wire.Peer]) -> Iterator[tuple[int, Vty]]:
    """Gives the pid and the socket of zebra, which installs into the main table. It is for `namespaces.isolate`."""
    for folder in (tree / "run/frr", tree / "var/lib/frr", tree / "var/tmp"):
        folder.mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=777", "tmpfs", folder], check=True)
    (tree / "run/frr/bgpd.conf").write_text(bgpd_config(peers))

    def start(command: str) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
        words = f"/usr/lib/frr/{command} -P 0".split()
        return running(["chroot", tree, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    with start("zebra -s 90000000 -f /dev/null") as zebra:
        wait_until("zebra's socket", (tree / "run/frr/zebra.vty").exists, pause=0.5)
        with start(f"bgpd -p {port} -f /run/frr/bgpd.conf"):
            wait_until("FRR's socket", (tree / "run/frr/bgpd.vty").exists, pause=0.5)
            yield zebra.pid, Vty(tree / "run/frr/zebra.vty")


@contextlib.contextmanager
def bird(tree: Path, port: int, peers: list[wire.Peer]) -> Iterator[tuple[int, Callable[[], int]]]:
    """Gives its pid, and a function that counts its routes."""
    config = "router id 192.0.2.1; protocol device {}\n" + "".join(
        f"protocol bgp {{ local 127.0.0.1 port {port} as 65000; neighbor {peer.address} as {peer.asn}; strict bind;"
        " passive; multihop; ipv4 { import all; export none; }; ipv6 { import all; export none; }; }\n"
        for peer in peers
    )
    with inside(tree, "bird -f -c {}/conf -s {}/ctl", config) as (pid, folder):
        wait_until("BIRD's socket", (folder / "ctl").exists, pause=0.5)
        ask = ["chroot", str(tree), "birdc", "-s", f"/tmp/{folder.name}/ctl", "show protocols all"]
        yield pid, lambda: sum(map(int, re.findall(rb"(\d+) imported", subprocess.check_output(ask))))
