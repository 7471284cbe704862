// What the screen of one prefix says about its paths.

import assert from "node:assert/strict";
import { announce } from "./bmp.js";
import { BMP, FAR, NEAR, roaFile } from "./daemon.js";
import { follow, link, mainJob, pageTest, region, search, sees } from "./harness.js";
import { ROUTES, withRoas } from "./table.js";

const links = async (page) =>
  (await page.locator(".graph path title").allTextContents())
    .map((title) => title.split(":")[0].replaceAll("AS", ""))
    .sort();
const deciding = (page) => page.locator(".decides th[scope=row]").textContent();

mainJob("a prefix shows its paths, reason, ROAs, relatives and graph", withRoas, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open("#q=AS64510");
  await follow(page, link(page, "198.51.100.0/24"));
  await sees(page, "best from 192.0.2.11, reason: AS Path");
  assert.equal(await deciding(page), "AS path decides");
  assert.deepEqual(await region(page, "Paths").locator("th[scope=col] a").allTextContents(), [
    NEAR.address,
    FAR.address,
  ]);
  await sees(region(page, "Paths"), "no-export");
  await sees(region(page, "RPKI"), "It matches");
  await sees(region(page, "Covering prefixes"), "198.51.0.0/16");
  await sees(region(page, "More specific prefixes"), "198.51.100.128/25");
  assert.deepEqual(await links(page), [
    "64501 → 64510",
    "64502 → 64505",
    "64505 → 64510",
    "this view → 64501",
    "this view → 64502",
  ]);
});

pageTest("the graph has exactly the links of the paths", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", [...ROUTES, announce(NEAR, "5.82.0.0/20", [6939, 35819, 48237, 35819])]);
  const page = await open("#q=5.82.0.0/20");
  assert.deepEqual(await links(page), ["35819 → 48237", "48237 → 35819", "6939 → 35819", "this view → 6939"]);
  await search(page, "172.16.0.0/12");
  assert.deepEqual(await links(page), [
    "64501 → 64503",
    "64502 → 64504",
    "64503 → 64504",
    "64503 → 64530",
    "64504 → 64503",
    "64504 → 64530",
    "this view → 64501",
    "this view → 64502",
  ]);
  await page.locator(".graph .box", { hasText: "AS64502" }).hover();
  assert.equal(await page.locator(".graph .lit").count(), 4);
});

const LONG = "2001:db8:aaaa:bbbb:cccc:dddd::/96";
const roas = () => [
  ...BMP,
  "--rpki",
  roaFile([
    ["5.57.0.0/21", 24, 64510],
    ["5.57.0.0/21", 22, 64511],
    ["5.58.0.0/21", 24, 65000],
    [LONG, 96, 64510],
  ]),
];

pageTest("each origin is told why it has its RPKI state", roas, async ({ daemon, open }) => {
  const peers = [1, 2, 3, 4].map((n) => ({ address: `192.0.2.2${n}`, as: 64500 + n }));
  const internal = { address: "192.0.2.30", as: 65000 };
  const ends = [64510, 64511, 64512, [64510, 64511]];
  await daemon.router(
    "edge",
    [
      ...peers.map((peer, at) => announce(peer, "5.57.1.0/24", [peer.as, ends[at]])),
      announce(internal, "5.57.1.0/24", []),
      announce(internal, "5.58.1.0/24", []),
      announce(peers[0], LONG, [64501, 64512]),
    ],
    [...peers, internal],
  );
  const page = await open("#q=5.57.1.0/24");
  const verdicts = async () => (await page.locator(".verdicts li").allTextContents()).sort();
  assert.deepEqual(await verdicts(), [
    "invalidAS64511, 1 path. /24 is too long: the ROA for 5.57.0.0/21 allows AS64511 up to /22.",
    "invalidAS64512, 1 path. No ROA allows AS64512, only AS64510, AS64511.",
    "invalidOwn route, 1 path. No ROA allows AS65000, only AS64510, AS64511.",
    "invalidSet {64510,64511}, 1 path. A path that ends in a set has no origin that a ROA could allow.",
    "validAS64510, 1 path. It matches: the ROA for 5.57.0.0/21 allows AS64510 up to /24.",
  ]);
  await search(page, "5.58.1.0/24");
  assert.match(String(await verdicts()), /^validOwn route, 1 path. It matches/);
  await search(page, LONG);
  await sees(page, "No ROA allows AS64512");
  const overflows = (section) =>
    [section, ...section.querySelectorAll(".scroller")].some((box) => box.scrollWidth > box.clientWidth);
  assert.equal(await region(page, "RPKI").evaluate(overflows), false);
});

pageTest("the router ID can decide, and no community is hidden", BMP, async ({ daemon, open }) => {
  const communities = Array.from({ length: 60 }, (_, at) => `64501:${10_000 + at}`);
  await daemon.router(
    "edge",
    [NEAR, FAR].map((peer) => announce(peer, "203.0.113.0/24", [peer.as, 64510], { communities })),
  );
  const page = await open("#q=203.0.113.0/24");
  assert.equal(await deciding(page), "Router ID decides");
  assert.deepEqual(await page.locator(".decides td").allTextContents(), [NEAR.address, FAR.address]);
  assert.equal(
    await page
      .locator(".chips")
      .first()
      .evaluate((box) => box.scrollHeight - box.clientHeight),
    0,
  );
});
