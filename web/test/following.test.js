// A screen that follows the table stays right while routers, the network and the daemon fail.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { announce, withdraw } from "./bmp.js";
import { BMP, FAR, NEAR, network } from "./daemon.js";
import { follow, link, listed, loses, mainJob, pageTest, region, rowsOf, sees } from "./harness.js";
import { ROUTES } from "./table.js";

const PREFIX = "203.0.113.0/24";
const FOLLOWED = `#q=${PREFIX}&live=1`;
const ROUTE = announce(FAR, PREFIX, [64502, 64540]);
const tailOf = (page) => region(page, "Live changes");

mainJob("a change reaches the tail and the paths, and says what changed", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const page = await open(`#q=${PREFIX}`);
  await follow(page, link(page, "Follow live"));
  const tail = tailOf(page);
  await sees(tail, "No change yet");
  router.send(announce(FAR, "100.64.0.0/10", [64502]), ROUTE);
  await sees(region(page, "Paths"), "64540");
  await sees(tail, "1 change.");
  router.send(announce(FAR, PREFIX, [64502, 64540], { med: 7 }));
  await sees(tail, "MED none → 7");
  router.send(announce(FAR, PREFIX, [64502, 64540], { med: 7, communities: ["64502:9"] }));
  await sees(tail, "communities +64502:9");
  router.send(withdraw(FAR, PREFIX));
  await sees(tail, "withdraw");
  await sees(page, "No route for exactly this prefix");
  const rows = await rowsOf(tail);
  assert.deepEqual(
    rows.map((row) => row.split(" | ").slice(1, 4).join()),
    [`withdraw,${PREFIX},`, ...Array(3).fill(`announce,${PREFIX},best`)],
  );
});

pageTest("a followed route returns after a restart, whenever it is announced", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", [ROUTE]);
  const page = await open(FOLLOWED);
  for (const [round, delay] of [0, 1000, 1700, 2500].entries()) {
    await daemon.stop();
    await daemon.start();
    const router = await daemon.router("edge", []);
    await sleep(delay);
    router.send(announce(FAR, PREFIX, [64502, 64600 + round]));
    await sees(region(page, "Paths"), String(64600 + round));
    await sees(tailOf(page), "following");
  }
  await sees(tailOf(page), /were missed|may be missing/);
});

mainJob("following a search covers both families, and keeps its list", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const page = await open("#q=AS4242&live=1");
  await sees(page.locator("#tab-ipv6"), "0 prefixes");
  router.send(announce(NEAR, "2001:db8:42::/48", [64501, 4242]));
  await sees(region(page, "Routes"), "2001:db8:42::/48");
  router.send(announce(NEAR, PREFIX, [64501, 4242]));
  await sees(region(page, "Routes"), PREFIX);
  for (const text of ["2001:db8:42::/48", PREFIX]) await sees(tailOf(page), text);
  for (const family of ["ipv4", "ipv6"]) await sees(page.locator(`#tab-${family}`), "1 prefix, 1 path");
});

pageTest("eight tabs follow at once, and a ninth still loads", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const pages = [];
  for (let count = 0; count < 8; count++) pages.push(await open(FOLLOWED));
  router.send(ROUTE);
  for (const page of pages) await sees(region(page, "Paths"), "64540");
  await sees(await open(), "IPv4 prefixes");
});

pageTest("after a cut in the network, the tail says that changes were merged", BMP, async ({ t, daemon, open }) => {
  const router = await daemon.router("edge", [ROUTE]);
  const way = await network(t, daemon);
  const page = await open(FOLLOWED, way.origin);
  await sees(tailOf(page), "No change yet");
  const cut = way.cutFor(14_000);
  await sees(tailOf(page), "interrupted");
  router.send(withdraw(FAR, PREFIX), announce(FAR, PREFIX, [64502, 64541]));
  await cut;
  await sees(tailOf(page), /No contact for \d\d s: the changes of that time were merged/);
  await sees(region(page, "Paths"), "64541");
  await loses(page, "did not answer");
});

pageTest("a flood is told as one, and the list is still right", BMP, async ({ t, daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const way = await network(t, daemon);
  const page = await open("#q=AS4242&live=1", way.origin);
  const flood = Array.from({ length: 12_000 }, (_, at) =>
    announce(NEAR, `20.${at >> 8}.${at & 255}.0/24`, [64501, 4242]),
  );
  // The cut makes them fall into one round, or two.
  const cut = way.cutFor(3000);
  router.send(flood);
  await cut;
  await sees(tailOf(page), "More than 5,000 changes came at once");
  await sees(page.locator("#tab-ipv4"), "12,000 prefixes");
});

pageTest("a screen that does not follow says when its routes have changed", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const [page, other] = [await open("#q=AS64540"), await open("#q=AS64510")];
  await sees(page, /As of \d\d:\d\d:\d\d UTC/);
  router.send(ROUTE);
  await sees(page, "These routes have changed since");
  await follow(page, page.getByRole("button", { name: "Refresh" }));
  assert.deepEqual(await listed(page), [PREFIX]);
  for (const tab of [page, other]) assert.equal(await tab.getByText("changed since").count(), 0);
});

pageTest("a more specific is a change to a prefix, and to a filtered address", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const pages = [await open("#q=198.51.0.0/16"), await open("#q=198.51.7.7+AS64501")];
  const following = await open("#q=198.51.0.0/16&live=1");
  router.send(announce(FAR, "198.51.7.0/24", [64502, 666]));
  for (const page of pages) await sees(page, "These routes have changed since");
  await sees(tailOf(following), "198.51.7.0/24");
});

pageTest("a path that stops matching is not passed off as withdrawn", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", [ROUTE]);
  const page = await open("#q=AS64540&live=1");
  router.send(announce(FAR, PREFIX, [64502, 666]));
  await sees(tailOf(page), "or no longer matches");
});

pageTest("following counts again only when something has changed", BMP, async ({ daemon, open }) => {
  const router = await daemon.router("edge", ROUTES);
  const page = await open("#q=AS64510&live=1");
  await sees(page.locator("#tab-ipv6"), "1 prefix");
  // The polls of the views are the page's clock.
  const asked = [];
  page.on("request", (request) => asked.push(request.url()));
  for (let polls = 0; polls < 3; polls++) await page.waitForResponse("**/bgp/views");
  const wasSlow = (await tailOf(page).getByText("No contact").count()) > 0;
  assert.ok(wasSlow || !asked.some((url) => /count=true|group-by/.test(url)), String(asked));
  router.send(announce(NEAR, "2001:db8:6::/48", [64501, 64510]));
  await sees(page.locator("#tab-ipv6"), "2 prefixes");
});
