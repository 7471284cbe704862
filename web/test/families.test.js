// VPN, EVPN and labelled routes.

import assert from "node:assert/strict";
import { fixture } from "./daemon.js";
import { follow, link, listed, mainJob, pageTest, region, rowsOf, search, sees } from "./harness.js";

const TABLE = ["--mrt", fixture("frr-families/table.mrt"), "--local-as", "65000"];

mainJob("the box understands an RD, a route target, a MAC and a VNI", TABLE, async ({ daemon, open }) => {
  const page = await open();
  for (const [text, query] of Object.entries({
    "rd 65000:1": "ipv4-vpn?rd=65000:1",
    "192.0.2.21:2 evpn": "evpn?rd=192.0.2.21:2",
    "rt 65000:100": "evpn?route-target=65000:100",
    "RT:65000:1": "ipv4-vpn?route-target=65000:1",
    "vni 100": "evpn?vni=100",
    "vpn 10.1.2.3": "ipv4-vpn?prefix=10.1.2.3&match=longest",
    labeled: "ipv4-labeled?",
    "0200.0000.0a01": "evpn?mac=02:00:00:00:0a:01",
    "02:00:00:00:0A:01": "evpn?mac=02:00:00:00:0a:01",
  })) {
    await search(page, text);
    const expected = (await daemon.get(`/bgp/${query}&best=true&format=ndjson`)).trim().split("\n");
    assert.deepEqual(
      await listed(page),
      expected.map((line) => JSON.parse(line).prefix),
      text,
    );
  }
  const [{ vtep }] = (await daemon.json("/bgp/evpn/locate/02:00:00:00:0a:01")).locations;
  await sees(region(page, "Where this host is"), vtep);
});

pageTest("a search that may be about a VPN leads there", TABLE, async ({ open }) => {
  const page = await open("#q=65000:1");
  await follow(page, link(page, "rd 65000:1"));
  assert.match((await rowsOf(region(page, "Routes")))[0], /^10.0.0.0\/8 \| 65000:1 \| best \|.*\| 100 \| RT:65000:1/);
  await follow(page, link(page, "10.0.0.0/8"));
  await sees(region(page, "Paths"), "decides");
  await search(page, "10.1.0.2");
  await follow(page, link(page, "evpn 10.1.0.2"));
  await sees(region(page, "Where this host is"), "02:00:00:00:0a:02");
});
