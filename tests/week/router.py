"""What the real routers have in common."""

import collections
import contextlib
import functools
import os
import pathlib
import re
import socket
import subprocess

from network import ON_ROUTER, mount_empty

REPOSITORY = pathlib.Path(__file__).resolve().parents[2]
TREES = pathlib.Path(os.environ.get("RIBSTREAM_TEST_ROUTERS", "/var/tmp/ribstream-routers"))
OWN = "0.0.0.0"
"""The peer of a router's own routes."""

Path = collections.namedtuple("Path", "prefix peer as_path next_hop med communities local_pref best")


def own_path(prefix, best):
    """Routers differ in the attributes that they give a route of their own, and tell each feed something else."""
    return Path(prefix, OWN, "", None, None, "", None, best)


def documented(name, page="feeds.md"):
    """The lines that the docs tell users to paste."""
    text = (REPOSITORY / "docs" / page).read_text()
    return re.search(rf"<!-- {name} -->\n```\w*\n(.*?)```", text, re.DOTALL)[1]


def ask_vty(path, *commands):
    """The status and text of the last of these commands."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(60)
        link.connect(str(path))
        for command in commands:
            link.sendall(command.encode() + b"\0")
            reply = b""
            while reply[-4:-1] != b"\0\0\0":
                reply += (data := link.recv(1 << 16))
                if not data:
                    raise ConnectionError("the reply has no end")
            assert reply[-1] == 0 or len(commands) <= 2, f"{command}: {reply}"
    return reply[-1], reply[:-4].decode()


@functools.cache
def mount_in(tree):
    """Once, however many routers run from it."""
    subprocess.run(["mount", "-t", "proc", "proc", tree / "proc"], check=True)
    for folder in ("run", "var/lib/frr", "var/tmp"):
        (tree / folder).mkdir(exist_ok=True)
        mount_empty(tree / folder)


class Router:
    """A router that runs from a Debian tree. `tables` are those that it sends over BMP; with none it speaks BGP."""

    families = ("ipv4", "ipv6")
    on_host = ON_ROUTER

    def __init__(self, suite, tables, neighbors, log):
        self.tree = TREES / suite
        self.tables = tables
        self.neighbors = neighbors
        self.networks = set()
        self.log = log
        self.processes = []
        mount_in(self.tree)

    def configured(self):
        return [neighbor for neighbor in self.neighbors if neighbor.is_configured]

    def spawn(self, command):
        line = [*self.on_host, "chroot", self.tree, *command.split()]
        self.processes.append(subprocess.Popen(line, stdout=self.log, stderr=self.log))

    def run(self, command):
        line = [*self.on_host, "chroot", self.tree, *command.split()]
        return subprocess.run(line, capture_output=True, text=True, check=True, timeout=60).stdout

    def answers(self):
        with contextlib.suppress(OSError, ValueError, subprocess.CalledProcessError):
            return self.sessions() is not None
        return False

    def kill(self):
        while self.processes:
            process = self.processes.pop()
            process.kill()
            process.wait()
