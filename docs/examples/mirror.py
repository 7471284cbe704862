#!/usr/bin/env python3
"""Keeps a copy of a table, as in: mirror.py http://localhost:8179/bgp/ipv4"""

import json
import sys
from operator import itemgetter
from urllib.request import urlopen

key = itemgetter("prefix", "peer", "peerAs", "pathId")
while True:  # after a reset, start again from a dump
    with urlopen(f"{sys.argv[1]}?format=ndjson") as dump:
        token = dump.headers["ETag"].split('"')[1]
        table = {key(path): path for path in map(json.loads, dump)}
    with urlopen(f"{sys.argv[1]}/changes?since={token}&follow=true") as feed:
        for line in map(json.loads, feed):
            op = line.pop("op")
            if op == "announce":
                table[key(line)] = line
            elif op == "withdraw":
                del table[key(line)]
            elif op == "sync":  # the copy now equals the table at one instant
                print(len(table), "paths", flush=True)
