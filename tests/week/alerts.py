#!/usr/bin/env python3
"""Real Prometheus with the shipped rules and watches, on a mirror of a real FRR that has routes of its own.

It must stay silent while all is well, and fire for a hijack, a broken ROA, a dead router and a dead daemon.
"""

import argparse
import contextlib
import json
import pathlib
import shutil
import subprocess
import time
import urllib.parse
import urllib.request

from frr import Frr
from neighbor import LOCAL_AS, Neighbor, Route
from network import REPLICA, ROUTER, isolate, until, work_folder
from replica import Replica
from router import REPOSITORY

EXAMPLES = REPOSITORY / "docs/examples"
OWN_PREFIXES = ("198.51.100.0/24", "203.0.113.0/24")
PROMETHEUS = "127.0.0.1:9090"
PATIENCE_SECONDS = 240
"""The rules about what is dead wait two minutes."""


def query(expression):
    url = f"http://{PROMETHEUS}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError), without_proxy.open(url, timeout=30) as reply:
        return json.load(reply)["data"]["result"]
    return []


def alerts(expression):
    return {alert["metric"]["alertname"] for alert in query(expression)}


def fired():
    """All that have fired since the start."""
    return alerts('last_over_time(ALERTS{alertstate="firing"}[1h])')


def write_roas(path, origin):
    roas = [{"prefix": prefix, "maxLength": 24, "asn": origin} for prefix in OWN_PREFIXES]
    path.with_suffix(".new").write_text(json.dumps({"roas": roas}))
    path.with_suffix(".new").replace(path)


def start_prometheus(folder):
    shutil.copy(EXAMPLES / "alerts.yml", folder)
    config = (EXAMPLES / "prometheus.yml").read_text().replace("15s", "1s").replace("localhost", "127.0.0.1")
    (folder / "prometheus.yml").write_text(config)
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={PROMETHEUS}"]
    subprocess.Popen(["prometheus", *flags], cwd=folder, stderr=(folder / "prometheus.log").open("w"))
    until("the first scrape", lambda: query("up == 1"))


def start_replica(binary, folder):
    watches = (EXAMPLES / "watches.toml").read_text().replace("64500", str(LOCAL_AS))
    (folder / "ribstream.toml").write_text(watches)
    flags = ["--config", folder / "ribstream.toml", "--rpki", folder / "roas.json", "--stale-time", "5s"]
    flags += ["--bmp-listen", f"{REPLICA}:11019", "--bmp-allow", ROUTER]
    replica = Replica(binary, flags, folder, (folder / "ribstream.log").open("w"), has_paths=False)
    replica.start()
    return replica


def expect_firing(event, expected, *names):
    """Exactly these join the alerts that have fired."""
    print(event, flush=True)
    expected.update(names)
    until(" and ".join(names), lambda: fired() >= expected, seconds=PATIENCE_SECONDS)
    assert fired() == expected, fired()


def run(binary, folder):
    write_roas(folder / "roas.json", LOCAL_AS)
    replica = start_replica(binary, folder)
    start_prometheus(folder)
    transit = Neighbor(11, 64501)
    transit.announce("20.0.0.0/24", 1, Route((64501, 100), 0, 1, 100))
    router = Frr("sid", ["post-policy", "loc-rib"], [transit], (folder / "router.log").open("w"))
    router.networks.update(OWN_PREFIXES)
    router.start()
    until("the session", lambda: transit.link or transit.up())
    until("the routes", lambda: len(replica.table("ipv4")[0]) == 3)
    until("every alert to clear", lambda: query("ribstream_watch_synced == 1") and not alerts("ALERTS"))
    quiet_until = time.monotonic() + 30
    while time.monotonic() < quiet_until:
        assert query("up == 1") and not alerts("ALERTS") and not fired(), alerts("ALERTS") | fired()
        time.sleep(1)

    expected = set()
    transit.announce(OWN_PREFIXES[0], 1, Route((64501, 666), 0, 1, 100))
    expect_firing("another AS announces our prefix", expected, "ForeignOrigin")
    write_roas(folder / "roas.json", 666)
    expect_firing("our ROAs name another AS", expected, "OwnPrefixInvalid")

    router.kill()
    until("its views to go", lambda: "r1" not in replica.get("/bgp/views")[1])
    expect_firing("the router dies", expected, "RouterGone")
    replica.stop(is_orderly=True)
    replica.start()
    until("a scrape without the router", lambda: query("absent(ribstream_bmp_connections) and on () up == 1"))
    until("the alert to go on", lambda: "RouterGone" in alerts("ALERTS"))

    replica.stop(is_orderly=False)
    expect_firing("the daemon dies", expected, "DaemonDown")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="it has no use here")
    parser.add_argument("--binary", default=REPOSITORY / "target/debug/ribstream")
    parser.add_argument("--keep", type=pathlib.Path, help="a new folder for the logs")
    options = parser.parse_args()
    isolate()
    run(options.binary, work_folder(options.keep))


if __name__ == "__main__":
    main()
