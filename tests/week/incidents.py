#!/usr/bin/env python3
"""A random week of three routers, in which each hijack, leak and outage is one incident and nothing else is any.

A real Alertmanager must pass each on as firing, and then as resolved.
"""

import http.server
import json
import signal
import subprocess
import time

import backbone
import events
from neighbor import LOCAL_AS, Route
from network import in_background, until

OWN_PREFIXES = {"edge1": "30.1.0.0/16", "edge2": "30.2.0.0/16", "core": "30.3.0.0/16"}
PROVIDERS, CUSTOMER = (64501, 64502), 64503
PAGER_PORT = 9000
CONFIG = f"""
[network]
as = [{LOCAL_AS}]
prefixes = {[*OWN_PREFIXES.values(), *(f"2001:db8:f0{number}::/48" for number in (1, 2, 3))]}
[[neighbor]]
as = {PROVIDERS[0]}
role = "provider"
[[neighbor]]
address = "192.0.2.12"
role = "provider"
[[neighbor]]
as = {CUSTOMER}
role = "customer"
[alerts]
alertmanager = "http://127.0.0.1:9093"
flap_time = "3s"
# FRR may wait 10 s to connect again, and longer on a busy machine.
router_gone_after = "45s"
"""
ALERTMANAGER = f"""
route: {{receiver: pager, group_by: ['...'], group_wait: 0s, group_interval: 1s}}
receivers: [{{name: pager, webhook_configs: [{{url: 'http://127.0.0.1:{PAGER_PORT}/'}}]}}]
"""
PAGES = []
"""The status and the incident of each, as Alertmanager sends them."""


class Pager(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]:
            PAGES.append((alert["status"], alert["annotations"]["id"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def route(*as_path):
    return Route(as_path, 0, 2, 100)


class Week(backbone.Backbone):
    config = backbone.WATCH + CONFIG

    def __init__(self, options, folder):
        super().__init__(options, folder)
        self.expected = []
        (folder / "alertmanager.yml").write_text(ALERTMANAGER)
        flags = ["--config.file=alertmanager.yml", "--storage.path=alertmanager", "--cluster.listen-address="]
        flags.append("--web.listen-address=127.0.0.1:9093")
        subprocess.Popen(["prometheus-alertmanager", *flags], cwd=folder, stderr=(folder / "am.log").open("w"))
        in_background(http.server.ThreadingHTTPServer(("127.0.0.1", PAGER_PORT), Pager).serve_forever)

    def incidents(self, query=""):
        return self.replica.json(f"/incidents{query}")["incidents"][::-1]

    def assert_no_others(self):
        incidents = self.incidents()
        assert [incident["kind"] for incident in incidents] == self.expected, json.dumps(incidents, indent=1)

    def begins(self, kind):
        self.expected.append(kind)
        until(f"a {kind}", lambda: len(self.incidents()) >= len(self.expected))
        until("the page", lambda: ("firing", self.incidents()[-1]["id"]) in PAGES)
        self.assert_no_others()

    def at_rest(self):
        """The last incident, once the routers have spread its cause."""
        self.rest()
        self.assert_no_others()
        assert self.incidents()[-1]["end"] is None, self.incidents()[-1]
        return self.incidents()[-1]

    def ends(self):
        until("its end", lambda: not self.incidents("?open=true"))
        until("the page of its end", lambda: ("resolved", self.incidents()[-1]["id"]) in PAGES)
        # Anything later is no longer a flap of this one.
        time.sleep(3)

    def with_asn(self, asn):
        return [neighbor for neighbor in self.neighbors if neighbor.asn == asn]

    def announce_for_a_while(self, kind, neighbors, prefixes, *behind):
        for neighbor in neighbors:
            for prefix in prefixes:
                neighbor.announce(prefix, 1, route(neighbor.asn, *behind))
        self.begins(kind)
        incident = self.at_rest()
        self.restart_replica_alone()
        assert self.at_rest()["id"] == incident["id"]
        for neighbor in neighbors:
            for prefix in prefixes:
                neighbor.withdraw(prefix, 1)
        self.ends()
        return incident

    def hijack(self):
        prefixes = ["30.3.7.0/24", "2001:db8:f01:1::/64"]
        incident = self.announce_for_a_while("foreign-origin", self.with_asn(PROVIDERS[0]), prefixes, 666)
        assert (incident["originAs"], incident["best"]) == (666, True), incident
        assert (sorted(incident["routers"]), sorted(incident["prefixes"])) == (sorted(OWN_PREFIXES), sorted(prefixes))
        return "a hijack on both edges"

    def flapping_hijack(self):
        neighbor = self.random.choice(self.neighbors)
        for _ in range(4):
            neighbor.announce(OWN_PREFIXES["core"], 1, route(neighbor.asn, 667))
            time.sleep(0.7)
            neighbor.withdraw(OWN_PREFIXES["core"], 1)
            time.sleep(0.7)
        neighbor.announce(OWN_PREFIXES["core"], 1, route(neighbor.asn, 667))
        self.begins("foreign-origin")
        assert self.at_rest()["best"] is False, self.incidents()[-1]
        neighbor.withdraw(OWN_PREFIXES["core"], 1)
        self.ends()
        return "a hijack that flaps, and that no router prefers"

    def leak(self):
        prefixes = [f"40.0.{number}.0/24" for number in range(150)] + ["2a00::/32"]
        incident = self.announce_for_a_while("leak", self.with_asn(CUSTOMER), prefixes, PROVIDERS[1], 100)
        assert (incident["subject"], len(incident["routers"])) == (f"AS{CUSTOMER}", 3), incident
        return "the customer leaks"

    def transit_outage(self):
        for neighbor in self.with_asn(PROVIDERS[0]):
            self.wanted_up.remove(neighbor)
            neighbor.down()
        self.begins("session-down")
        assert sorted(self.at_rest()["routers"]) == ["edge1", "edge2"], self.incidents()[-1]
        self.restore_transits()
        self.rest()
        self.ends()
        return "a transit goes on both edges"

    def router_outage(self):
        router = self.random.choice(self.routers)
        router.kill()
        for neighbor in router.neighbors:
            neighbor.down()
        self.begins("session-down")
        until("the router to be missed", lambda: f"{router.name} is gone" in self.incidents()[-1]["summary"])
        assert OWN_PREFIXES[router.name] in self.incidents()[-1]["prefixes"], self.incidents()[-1]
        router.start()
        self.rest()
        self.ends()
        return f"{router.name} dies"

    def own_prefix_goes(self):
        router = self.random.choice(self.routers)
        prefix = OWN_PREFIXES[router.name]
        router.networks.remove(prefix)
        router.change_network(prefix)
        self.begins("vanished")
        assert len(self.at_rest()["routers"]) == 3, self.incidents()[-1]
        router.networks.add(prefix)
        router.change_network(prefix)
        self.ends()
        return f"{router.name} stops announcing {prefix}"

    def restart_replica_alone(self):
        self.replica.stop(is_orderly=True)
        with self.relay.broken():
            self.replica.start()
        self.check()
        return "ribstream restarts"

    def break_feeds(self):
        with self.relay.broken():
            unseen = events.withdraw(self)
        return f"the feeds break, and meanwhile {unseen}"

    def reload(self):
        self.replica.process.send_signal(signal.SIGHUP)
        return "ribstream reloads"

    def run(self):
        self.replica.start()
        for router in self.routers:
            router.start()
        self.check()
        week = [Week.hijack, Week.flapping_hijack, Week.leak, Week.transit_outage, Week.router_outage]
        week += [Week.own_prefix_goes, Week.restart_replica_alone, Week.break_feeds, Week.reload]
        week += [events.announce, events.withdraw, Week.toggle_network]
        for event in self.random.sample(week, len(week)):
            print(f"{time.strftime('%X')} {event(self)}", flush=True)
            self.check()
            self.assert_no_others()
        assert {paged for _, paged in PAGES} == {incident["id"] for incident in self.incidents()}, PAGES
        past = self.incidents("?from=-1h")
        assert [incident["kind"] for incident in past] == self.expected, json.dumps(past, indent=1)


if __name__ == "__main__":
    backbone.main(Week, __doc__)
