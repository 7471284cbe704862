"""Two hosts on one link, in namespaces that end with the test: the router, and all that talks to it."""

import contextlib
import os
import pathlib
import socket
import subprocess
import sys
import threading
import time

ROUTER, REPLICA = "192.0.2.1", "192.0.2.9"
RELAY = "127.0.0.1"
"""Where the feed comes from, as ribstream sees it."""
HOSTS = range(11, 17)
ON_ROUTER = ["ip", "netns", "exec", "router"]


def enter_namespaces():
    """Starts this script again in new namespaces. Every process in them dies with it."""
    if not os.environ.get("WEEK_ISOLATED"):
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {**os.environ, "WEEK_ISOLATED": "1"})
    os.makedirs("/run/netns", exist_ok=True)
    mount_empty("/run/netns")


def run_ip(prefix, lines):
    batch = "\n".join([*lines, "link set lo up", "link set lan up"])
    subprocess.run([*prefix, "ip", "-batch", "-"], input=batch, text=True, check=True)


def isolate():
    enter_namespaces()
    here = ["netns add router", "link add lan type veth peer name lan netns router"]
    here += [f"address add 192.0.2.{host}/24 dev lan" for host in (9, *HOSTS)]
    there = [f"address add {ROUTER}/24 dev lan", "address add 2001:db8::1/64 dev lan nodad"]
    run_ip([], here)
    run_ip(ON_ROUTER, there)


def mount_empty(folder):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=777", "tmpfs", folder], check=True)


def work_folder(kept):
    """Unless it is kept, it goes with the namespaces. No process is left to write into it then."""
    folder = kept or pathlib.Path("/run/ribstream-week")
    folder.mkdir(parents=True, exist_ok=True)
    if not kept:
        mount_empty(folder)
    return folder


def until(what, holds, seconds=90):
    """The first true answer."""
    deadline = time.monotonic() + seconds
    while not (answer := holds()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return answer


def in_background(job, *arguments):
    threading.Thread(target=job, args=arguments, daemon=True).start()


def hang_up(link):
    with contextlib.suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)


class Relay:
    """Stands where the docs put ribstream, so that the test can see the feed and break it."""

    def __init__(self, port, to_port, recording):
        self.to_port = to_port
        self.recording = recording
        self.links = []
        self.is_open = True
        self.news = 0
        """How many messages the router has sent, keepalives and statistics aside."""
        in_background(self._accept, socket.create_server((REPLICA, port)), port == 179)

    def is_connected(self):
        return bool(self.links)

    @contextlib.contextmanager
    def broken(self):
        self.is_open = False
        for link in list(self.links):
            hang_up(link)
        until("the feed to close", lambda: not self.links)
        yield
        self.is_open = True

    def _accept(self, listener, is_bgp):
        while True:
            router, _ = listener.accept()
            replica = socket.socket()
            if not self.is_open or replica.connect_ex((RELAY, self.to_port)):
                router.close()
                continue
            self.links.append(router)
            in_background(self._pass_back, replica, router)
            in_background(self._pass_on, router, replica, is_bgp)

    def _pass_back(self, replica, router):
        with contextlib.suppress(OSError):
            while data := replica.recv(65536):
                router.sendall(data)
        hang_up(router)

    def _pass_on(self, router, replica, is_bgp):
        size, length, routine = (19, slice(16, 18), 4) if is_bgp else (6, slice(1, 5), 1)
        with contextlib.suppress(OSError), router, router.makefile("rb") as stream:
            while len(head := stream.read(size)) == size:
                message = head + stream.read(int.from_bytes(head[length], "big") - size)
                self.recording.write(message)
                replica.sendall(message)
                self.news += head[-1] != routine
        hang_up(replica)
        self.links.remove(router)
