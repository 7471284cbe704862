"""ribstream, as a client sees it."""

import contextlib
import http.client
import json
import signal
import subprocess
import time

from network import until
from router import OWN, Path, own_path

HTTP_PORT, FEED_PORT = 8179, 1790
FIELDS = "view,rd,prefix,peer,peerAs,pathId,best,selectionReason,stale,nextHop,asPath,communities,labels,lastUpdate"


class Replica:
    def __init__(self, binary, flags, folder, log, has_paths=True):
        self.command = [binary, "serve", "--state-dir", folder / "state", *flags]
        if has_paths:
            self.command += ["--archive", folder / "archive"]
            self.command += ["--archive-file-interval", "2s", "--archive-table-interval", "20s"]
        self.remembered = []
        self.host = "127.0.0.1"
        self.log = log
        self.process = None

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=self.log, stderr=self.log)
        until("ribstream", self._is_ready)

    def stop(self, is_orderly):
        self.process.send_signal(signal.SIGTERM if is_orderly else signal.SIGKILL)
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, "ribstream has ended"
        with contextlib.suppress(OSError):
            return self.get("/readyz")[0] == 200
        return False

    def get(self, target):
        """The status and the body."""
        with contextlib.closing(http.client.HTTPConnection(self.host, HTTP_PORT, timeout=60)) as connection:
            connection.request("GET", target)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def json(self, target):
        status, body = self.get(target)
        assert status == 200, f"{target}: {status} {body}"
        return json.loads(body)

    def table(self, family, view="default"):
        """The paths, with the state and the reason that the same reply gives."""
        reply = self.json(f"/bgp/{family}/detail?view={view}")
        paths = [read_path(prefix, path) for prefix, paths in reply["routes"].items() for path in paths]
        return paths, reply["viewState"], reply.get("viewStateReason", "")

    def _everything(self, query=""):
        """The paths of every view, the router's own table, and the counts and states of all views."""
        paths = self.get(f"/show?cmd=show+bgp+all&view=all&format=ndjson&fields={FIELDS}{query}")
        own = self.get(f"/show?cmd=show+bgp+all&format=ndjson&fields={FIELDS}{query}")
        views = {view["name"]: view | {"updates": None} for view in self.json(f"/bgp/views?{query}")["views"]}
        for view in views.values():
            view["viewCaveats"] = [code for code in view["viewCaveats"] if code != "from-archive"]
        if not query:
            # The archive keeps no word of the connection beyond the state, so a past view must lack this key.
            for view in views.values():
                view.pop("routerConnected", None)
        return sorted(paths[1].splitlines()), own, views

    def remember(self):
        """Notes what it answers now, unless that moves. The archive must say the same of this time."""
        before, now, after = self._everything(), time.time(), self._everything()
        if before == after:
            self.remembered.append((now, before))
            self.check_past(self.remembered[-1:])

    def check_past(self, remembered):
        for when, live in remembered:
            past = self._everything(f"&at={when:.6f}")
            assert past == live, f"at {when:.6f} it had\n{live}\nand the archive has\n{past}"

    def peers(self):
        """For each neighbour, whether it is up and how many paths it has. That is `None` if it is not known."""
        found = {}
        for family in self.json("/bgp/summary").values():
            for address, peer in family["peers"].items():
                counts = [found.get(address, (None, 0))[1], peer["pfxRcd"]]
                found[address] = (peer["state"] == "Established", None if None in counts else sum(counts))
        return found


def read_path(prefix, path):
    best = path.get("bestpath", {}).get("overall", False)
    as_path = path["aspath"]["string"].replace("Local", "")
    communities = path.get("community", {}).get("string", "")
    # Every route of a neighbour has a community. Over BGP that alone tells the router's own.
    if not as_path and not communities:
        return own_path(prefix, best)._replace(peer=path["peer"]["peerId"].replace("::", OWN))
    next_hop = path["nexthops"][0]["ip"]
    return Path(
        prefix, path["peer"]["peerId"], as_path, next_hop, path.get("metric"), communities, path.get("locPrf"), best
    )
