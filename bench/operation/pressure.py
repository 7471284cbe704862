"""Stalled clients, warm restarts and ROAs."""

import json
import os
import random
import re
import signal
import socket
import statistics
import tempfile
import time
from pathlib import Path

from harness.churn import Churn
from harness.core import curl, daemon, live_daemon, megabytes, peak_rise, percentile, report, table, timed, wait_until
from harness.loadgen import BgpSession, nth_peer


def stalled_clients(binary: Path) -> None:
    with live_daemon(binary, "--mrt", table()) as live:
        churn = Churn(BgpSession(live.bgp_port, nth_peer(9)), 100_000)
        churn.fill()
        clients, waits = [], []

        def stall() -> None:
            for _ in range(200):
                clients.append(socket.create_connection(("127.0.0.1", live.port)))
                clients[-1].sendall(b"GET /bgp/ipv4/detail HTTP/1.1\r\nHost: localhost\r\n\r\n")
                for _ in range(10):
                    waits.append(1e3 * timed(lambda: live.get("/bgp/ipv4?prefix=8.8.8.8&match=longest")))
                    time.sleep(0.005)

        with churn.running(50_000):
            time.sleep(1)
            start, first = time.perf_counter(), live.updates()
            rise = peak_rise(live.pid, stall)
            rate = (live.updates() - first) * Churn.CHANGES_PER_UPDATE / (time.perf_counter() - start)
        aborted = live.metric('ribstream_replies_aborted_total{reason="snapshot-budget"}')
        spilled = live.metric("ribstream_snapshot_spilled_bytes") / 1e6
        allowed = (96 << 20) / 1e6 + 0.5 * len(clients)
        report(
            "200 clients stop reading, one after another",
            f"a rise of {rise:.0f} MB, of {allowed:.0f} allowed; {spilled:.0f} MB spilled; {aborted:.0f} aborted",
        )
        figures = f"{rate:,.0f} changes a second; lookups: 99th percentile {percentile(waits, 0.99):.1f} ms"
        figures += f", worst {max(waits):.1f} ms"
        report("Meanwhile, with 50,000 changes a second offered", figures)


def restart(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder) / "table"
        with daemon(binary, "--mrt", table(4), "--state-dir", folder) as first:
            os.kill(first.pid, signal.SIGTERM)
            saving = timed(lambda: wait_until("the save", state.exists))

        def once() -> float:
            start = time.perf_counter()
            with daemon(binary, "--state-dir", folder) as second:
                second.wait_for_paths(4_920_000)
                return time.perf_counter() - start

        figures = f"{statistics.median(once() for _ in range(3)):.2f} s"
        figures += f"; saving {state.stat().st_size / 1e6:.0f} MB took {saving:.2f} s"
        report("Restart to serving 4.92M paths", figures)


def roas(binary: Path) -> None:
    with daemon(binary, "--mrt", table()) as plain:
        rows = [
            json.loads(line)
            for afi in ("ipv4", "ipv6")
            for line in plain.get(f"/bgp/{afi}?format=ndjson&fields=prefix,originAs").splitlines()
        ]
        entries = [
            {
                "asn": row["originAs"] or 0,
                "prefix": row["prefix"],
                "maxLength": int(row["prefix"].split("/")[1]),
                "ta": "ripe",
                "expires": 4_000_000_000,
            }
            for row in random.Random(1).sample(rows, 700_000)
        ]
        path = plain.folder / "roas.json"
        path.write_text(json.dumps({"roas": entries}))
        with daemon(binary, "--mrt", table(), "--rpki", path) as checked:
            runs = [[curl(each.url + "/bgp/ipv4/detail")[2] for each in (plain, checked)] for _ in range(11)]
            without, with_roas = map(statistics.median, zip(*runs, strict=True))
            took = re.findall(r"VRPs from .* in (\S+) s", (checked.folder / "log").read_text())[0]
            report(
                "700,000 VRPs from a file",
                f"loaded in {took} s; {megabytes(checked.pid) - megabytes(plain.pid):.0f} MB more resident",
            )
            report("A detail dump with them", f"{with_roas:.2f} s, {with_roas / without:.2f} times one without")


def run(binary: Path, _tree: Path | None) -> None:
    stalled_clients(binary)
    restart(binary)
    roas(binary)
