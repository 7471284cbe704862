// The timeline, and tables of the past.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { announce, peerDown, withdraw } from "./bmp.js";
import { archived, BMP, FAR, NEAR, roaFile } from "./daemon.js";
import {
  download,
  follow,
  leadsOn,
  link,
  listed,
  loses,
  mainJob,
  pageTest,
  region,
  rowsOf,
  search,
  sees,
} from "./harness.js";
import { hijack, PREFIX, ROUTES } from "./table.js";

const timelineOf = (page) => region(page, "Timeline");

mainJob("a timeline shows a hijack, and a click the paths of then", archived, async ({ daemon, open }) => {
  await hijack(daemon);
  const page = await open(`#q=${PREFIX}`);
  const timeline = timelineOf(page);
  await sees(timeline, "2 of origin");
  assert.deepEqual(await timeline.locator(".lane-name").allTextContents(), ["192.0.2.11AS64501", "192.0.2.12AS64502"]);
  assert.deepEqual(
    (await rowsOf(timeline)).slice(0, 3).map((row) => row.split(" | ").slice(1).join()),
    [
      "announceorigin AS666 → AS64510,192.0.2.12,64502 64505 64510,AS path 64502 666 → 64502 64505 64510",
      "announceorigin AS64510 → AS666,192.0.2.12,64502 666,AS path 64502 64505 64505 64510 → 64502 666",
      "announce,192.0.2.11,64501 64510,MED none → 5; communities −64501:7 −no-export",
    ],
  );
  assert.equal(await page.locator(".graph").getByText("AS666").count(), 0);

  await follow(page, timeline.locator(".new-origin .reach").first());
  await sees(page.locator("#past"), /The past: \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC/);
  assert.match(await page.title(), /^Past · /);
  await sees(region(page, "Paths"), /^666$/);
  assert.equal(await page.locator(".graph .origin text", { hasText: "AS666" }).count(), 1);
  assert.equal(await link(page, "Follow live").count(), 0);
  await follow(page, link(page, "Back to now"));
  assert.equal(await page.locator("#past").innerText(), "");
  assert.equal(await region(page, "Paths").getByText("666").count(), 0);
});

pageTest("any search takes a time, and links keep it", archived, async ({ daemon, open }) => {
  const { during } = await hijack(daemon);
  const page = await open("#q=AS666");
  assert.deepEqual(await listed(page), []);
  await search(page, `AS666 at ${during}`);
  assert.deepEqual(await listed(page), [PREFIX]);
  assert.match(await download(page, "CSV"), /64502 666/);
  await follow(page, link(page, PREFIX));
  await sees(page.locator("h1"), "2 origins");
  await search(page, "show ip bgp regexp _666$");
  await sees(region(page, "Output"), PREFIX);
  await search(page, "show version");
  await sees(page, "Only show bgp has a past");
  await search(page, "");
  await sees(region(page, "Peers"), FAR.address);
  await sees(page.locator("#past"), "The past");

  const setTime = async (text) => {
    await page.getByLabel("Time").fill(text);
    await leadsOn(page, () => page.keyboard.press("Enter"));
  };
  await setTime("-1s");
  assert.match(page.url(), /at=\d{4}-\d\d-\d\dT[\d:]+Z/);
  assert.match(await (await open("#at=-1s")).getByLabel("Time").inputValue(), /^\d{4}-\d\d-\d\d [\d:]+$/);
  for (const [text, complaint] of [
    ["teatime", /is not a time/],
    ["2026-02-30", /is not a time/],
    ["2999-01-01", /is not a time in the past/],
    ["2001-01-01 9:05", /archive/],
    ["2001-01-01 10:00", /archive/],
  ]) {
    await setTime(text);
    assert.match(await page.getByRole("alert").innerText(), complaint);
    assert.equal(await page.locator("#past").innerText(), "");
  }
});

pageTest("a timeline follows flaps, and does not draw over a restart", archived, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const page = await open(`#q=${PREFIX}&live=1`);
  const timeline = timelineOf(page);
  router.send(peerDown(NEAR));
  await timeline.locator(".withdraw").waitFor({ state: "attached" });
  await daemon.stop("SIGTERM");
  await sleep(1000);
  await daemon.start();
  await daemon.router("edge", [announce(NEAR, PREFIX, [64501, 777])]);
  await sees(timeline.locator(".legend"), "AS777");
  await sees(timeline, /Not fully known from .* for \d+s: the daemon was not running/);
  const ends = await timeline
    .locator(".lane")
    .evaluateAll((lanes) =>
      lanes.map(
        (lane) =>
          lane.getBoundingClientRect().right - [...lane.querySelectorAll("rect")].at(-1).getBoundingClientRect().right <
          1,
      ),
    );
  assert.deepEqual(ends, [true, false], "only the path that was sent again lasts");
});

pageTest("the timeline of an address has a more specific that came and went", archived, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  router.send(announce(FAR, "198.51.100.0/26", [64502, 666]));
  await daemon.holds("ipv4?origin-as=666", 1);
  router.send(withdraw(FAR, "198.51.100.0/26"));
  await daemon.holds("ipv4?origin-as=666", 0);
  const page = await open("#q=198.51.100.1");
  await sees(timelineOf(page), "198.51.100.0/26 from 192.0.2.12");
  assert.match(String(await rowsOf(timelineOf(page))), /announceorigin AS64510 → AS666 \| 198.51.100.0\/26/);
});

pageTest("without an archive, the page says how to get a past", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open(`#q=${PREFIX}`);
  await sees(timelineOf(page), "--archive");
  await search(page, `${PREFIX} at -1h`);
  assert.match(await page.getByRole("alert").innerText(), /--archive/);
  await follow(page, link(page, "Back to now"));
  await sees(page, "2 paths");
});

pageTest(
  "a timeline with too many changes is shortened, and steps back to the rest",
  archived,
  async ({ daemon, open }) => {
    const router = await daemon.router("edge", [announce(NEAR, PREFIX, [64501, 666])]);
    for (let burst = 0; burst < 30; burst++) {
      router.send(
        Array.from({ length: 100 }, (_, at) => announce(NEAR, PREFIX, [64501, 64510], { med: 100 * burst + at })),
      );
      await sleep(100);
    }
    await daemon.holds("ipv4?med=2999", 1);
    await sleep(3000);
    const page = await open(`#q=${PREFIX}`);
    const timeline = timelineOf(page);
    await sees(timeline, "The span was shortened");
    assert.ok((await timeline.locator(".mark").count()) > 0, "the part that is shown is not the quiet one");
    for (let steps = 0; await link(timeline, "Earlier").count(); steps++) {
      assert.ok(steps < 20, "Earlier does not lead to the start");
      await follow(page, link(timeline, "Earlier"));
      await timeline.locator("nav").waitFor();
    }
    await sees(timeline.locator(".legend"), "AS666");
  },
);

pageTest(
  "a past table says whose ROAs it has, and counts distances from its own time",
  () => [...archived(), "--rpki", roaFile([[PREFIX, 24, 64510]])],
  async ({ daemon, open }) => {
    const { during } = await hijack(daemon);
    await sleep(6000);
    const page = await open(`#q=AS666+changed-since+-5s&at=${during}`);
    assert.deepEqual(await listed(page), [PREFIX]);
    await sees(page, "RPKI states are by the ROAs of now");
  },
);

pageTest("a past table neither outlives its bar nor hides a daemon that hangs", archived, async ({ daemon, open }) => {
  const { during } = await hijack(daemon);
  const page = await open(`#q=AS666&at=${during}`);
  await page.route("**/bgp/ipv4?*", () => {});
  await link(page, "Back to now").click();
  await loses(page.locator("main"), PREFIX);
  await page.unrouteAll({ behavior: "ignoreErrors" });
  daemon.child.kill("SIGSTOP");
  await page.getByLabel("Time").fill(during);
  await page.keyboard.press("Enter");
  await sees(page.locator("#silence"), "did not answer");
  daemon.child.kill("SIGCONT");
  await sees(region(page, "Routes"), PREFIX);
});
