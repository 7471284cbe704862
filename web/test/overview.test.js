// The overview says what the daemon knows of its routers and peers, and no more.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { announce, endOfIpv4, endOfRib, initiation, peerDown, peerUp, speaker, withdraw } from "./bmp.js";
import { BMP, FAR, file, fixture, NEAR, PEER_ADDRESS, until, withPeer } from "./daemon.js";
import { follow, link, mainJob, pageTest, region, rowsOf, search, sees, tile } from "./harness.js";
import { MANY, ROUTES } from "./table.js";

mainJob("the charts move with the tiles", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const page = await open();
  const shows = async (count) => {
    await sees(tile(page, "IPv4 prefixes"), new RegExp(`^${count}$`));
    await sees(region(page, "IPv4 prefix lengths"), new RegExp(`^${count} prefixes$`));
  };
  await shows(124);
  router.send(MANY.map((prefix) => withdraw(NEAR, prefix)));
  await shows(4);
  router.send(announce(NEAR, "20.0.0.0/9", [64501]));
  await shows(5);
  await sees(region(page, "IPv4 prefix lengths"), "/9");
});

pageTest("a router's own routes are in its tiles, as in its charts and searches", BMP, async ({ daemon, open }) => {
  const itself = { address: "0.0.0.0", as: 65000, isLocRib: true };
  const router = await daemon.router("edge", [announce(NEAR, MANY[0], [64501])]);
  router.send(peerUp(itself), announce(itself, "203.0.113.0/24", []), endOfRib(itself));
  await daemon.holds("ipv4?view=edge", 2);
  const page = await open();
  await sees(region(page, "IPv4 prefix lengths"), /^2 prefixes$/);
  assert.equal(await tile(page, "IPv4 prefixes").locator("dd").innerText(), "2");
  await sees(tile(page, "Peers up"), "2 of 2");
  assert.deepEqual(
    (await rowsOf(region(page, "Views"))).map((row) => row.split(" | ")[3]),
    ["–", "2"],
  );
  await follow(page, link(region(page, "Views"), "edge/loc-rib"));
  assert.doesNotMatch(await region(page, "Peers").innerText(), /0\.0\.0\.0/);
});

pageTest("a peer that is back from a graceful restart is up, and loading", withPeer, async ({ daemon, open }) => {
  const ipv4 = [1, 4, 0, 1, 0, 1];
  const gracefulRestart = [64, 6, 0, 120, 0, 1, 1, 0x80];
  const session = () => {
    const peer = daemon.connect("BGP", PEER_ADDRESS);
    peer.send(
      speaker.open(NEAR, [...ipv4, ...gracefulRestart]),
      speaker.keepalive(),
      speaker.announce(NEAR, MANY[0], [64501]),
    );
    return peer;
  };
  const end = speaker.update([], [], []);
  const first = session();
  first.send(speaker.announce(NEAR, MANY[1], [64501]), end);
  const page = await open();
  await sees(tile(page, "Peers fully loaded"), "1 of 1");
  first.leave();
  await sees(tile(page, "Peers up"), "0 of 1");
  const second = session();
  await sees(tile(page, "Peers up"), "1 of 1");
  assert.match(String(await rowsOf(region(page, "Peers"))), /\| Established \|.*\| loading/);
  await sees(tile(page, "Peers fully loaded"), "0 of 1");
  second.send(end);
  await sees(tile(page, "Peers fully loaded"), "1 of 1");
});

pageTest("a router whose peers have no paths is down when it disconnects", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", []);
  const page = await open();
  await sees(tile(page, "Peers up"), "2 of 2");
  router.leave();
  await sees(page, "Router edge is down");
  await sees(tile(page, "Peers up"), "not known");
  await sees(region(page, "Routers"), "down");
  assert.equal(await page.locator("main .badge.good").count(), 0);
});

pageTest("a peer that is down says why, and is in both counts of peers", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const page = await open();
  router.send(peerDown(FAR));
  await sees(tile(page, "Peers up"), "1 of 2");
  assert.match((await rowsOf(region(page, "Peers")))[0], /^192.0.2.12 \| Idle.*hold timer expired/i);
  assert.equal((await rowsOf(region(page, "Routers")))[0].split(" | ")[4], "2");
  for (const text of [`peer ${FAR.address}`, `compare peer ${NEAR.address} with peer ${FAR.address}`]) {
    await search(page, text);
    await sees(page, /Peer 192.0.2.12 is down: .*hold timer/i);
  }
  await search(page, "peer 2001:DB8:0::9");
  await sees(page, "is not a peer of this view");
});

const FAMILIES = fixture("frr-families/table.mrt");

pageTest(
  "peers with no unicast routes are counted as the daemon counts them",
  ["--mrt", FAMILIES],
  async ({ daemon, open }) => {
    const [{ peers }] = (await daemon.json("/bgp/views")).views;
    const page = await open();
    await sees(tile(page, "Peers fully loaded"), `${peers} of ${peers}`);
    assert.equal((await rowsOf(region(page, "Peers"))).length, peers);
  },
);

pageTest(
  "the peers of a cut file are not fully loaded",
  () => ["--mrt", file("cut.mrt", readFileSync(FAMILIES).subarray(0, -5))],
  async ({ open }) => {
    const page = await open();
    await sees(tile(page, "Peers fully loaded"), /^0 of [1-9]/);
    await sees(page.locator("#flags"), "View default is incomplete");
  },
);

pageTest("what a router does not send is not shown as none", BMP, async ({ daemon, open }) => {
  daemon.connect("BMP").send(initiation("edge"), peerUp(NEAR), announce(NEAR, MANY[0], [64501]), endOfIpv4(NEAR));
  await until("IPv6 is still awaited", async () => (await daemon.json("/bgp/views")).views[0].state === "synced");
  const page = await open();
  await sees(tile(page, "IPv6 prefixes"), "not known");
  await sees(region(page, "What this view covers"), /IPv6/);
  await sees(region(page, "What this view covers"), "Best paths are ribstream's guess");
  await search(page, "2001:db8::1");
  await sees(page, "This answer is incomplete");
  await search(page, "AS4242");
  await sees(page, "IPv6 routes may be missing");
  await sees(page.locator("#tab-ipv6"), "not known");
});

pageTest("a daemon with no feed says so, and what to do", [], async ({ open }) => {
  const page = await open();
  await sees(page, "No feed is configured");
  await sees(page, "--bmp-listen");
  await search(page, "8.8.8.8");
  await sees(page, "No feed is configured");
});

mainJob("routers are awaited, listed, and picked by name", BMP, async ({ daemon, open }) => {
  const waiting = await open();
  await sees(waiting, "no BGP peer or BMP router has sent a table");
  await daemon.router("edge-1", ROUTES);
  await sees(waiting, "Overview of edge-1");
  for (const name of ["edge-2", "core-1"]) await daemon.router(name, [announce(FAR, "10.0.0.0/8", [64502])]);
  const page = await open();
  await sees(page, "Choose a router");
  assert.equal(await page.locator(".tiles").count(), 0);
  assert.deepEqual(await region(page, "Routers").getByRole("link").allTextContents(), ["core-1", "edge-1", "edge-2"]);
  await search(page, "10.1.1.1");
  await follow(page, link(region(page, "Routers"), "edge-1"));
  await sees(page.locator("h1"), "10.1.1.0/24");

  await page.locator("#picker summary").click();
  await page.getByLabel("Find a router or view").press("Escape");
  assert.equal(await page.evaluate(() => document.activeElement.tagName), "SUMMARY");
  await page.locator("#picker summary").click();
  await page.getByLabel("Find a router or view").fill("core");
  assert.deepEqual(await page.locator("#picker [role=group] strong").allTextContents(), ["core-1"]);
  await page.keyboard.press("Enter");
  await sees(page.locator("h1"), "10.0.0.0/8");
  assert.match(page.url(), /view=core-1/);
});

pageTest("among several routers, one with only VRFs can be opened and asked", BMP, async ({ daemon, open }) => {
  const customer = { ...NEAR, vrf: 7 };
  await daemon.router("core", ROUTES);
  await daemon.router("pe", [announce(customer, "10.7.0.0/16", [64501])], [customer]);
  await sees(await open("#view=pe"), "Router pe sends only VRFs");
  const page = await open("#q=all");
  await follow(page, link(region(page, "Routers"), "pe"));
  await sees(region(page, "Routes"), "10.7.0.0/16");
  await search(page, "show bgp vrf 65000:7 ipv4");
  await sees(region(page, "Output"), "10.7.0.0/16");
});
