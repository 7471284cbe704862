"""Other daemons, run from a Debian tree of their own so that any release can be tried. It takes root."""

import contextlib
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import wire
from harness import Vty, running, wait_until


@contextlib.contextmanager
def inside(tree: Path, command: str, config: str) -> Iterator[tuple[int, Path]]:
    """Runs `command`, in which {} is a new folder that holds the file `conf`. Gives its pid and the folder."""
    with tempfile.TemporaryDirectory(dir=tree / "tmp") as name:
        folder = Path(name)
        (folder / "conf").write_text(config)
        words = command.replace("{}", f"/tmp/{folder.name}").split()
        with running(["chroot", tree, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            yield process.pid, folder


@contextlib.contextmanager
def frr(tree: Path, port: int, peers: list[wire.Peer]) -> Iterator[tuple[int, Vty]]:
    lines = ["router bgp 65000", "bgp router-id 192.0.2.1", "no bgp ebgp-requires-policy"]
    lines += ["bgp deterministic-med", "bgp bestpath compare-routerid"]
    for peer in peers:
        lines += [
            f"neighbor {peer.address} {o}" for o in (f"remote-as {peer.asn}", "passive", "disable-connected-check")
        ]
    for family in ("ipv4", "ipv6"):
        lines += [f"address-family {family} unicast"]
        lines += [f"neighbor {p.address} {o}" for p in peers for o in ("activate", "route-map NOTHING out")]
    config = "\n".join([*lines, "route-map NOTHING deny 1", ""])
    bgpd = f"/usr/lib/frr/bgpd --no_zebra --skip_runas -l 127.0.0.1 -p {port} -P 0 --v6-with-v4-nexthops"
    with inside(tree, bgpd + " -f {}/conf -i {}/pid --vty_socket {}", config) as (pid, folder):
        wait_until("FRR's socket", (folder / "bgpd.vty").exists, pause=0.5)
        yield pid, Vty(folder / "bgpd.vty")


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
