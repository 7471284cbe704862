// Finding one's way: pages, Back, the keyboard and a phone.

import assert from "node:assert/strict";
import { BMP } from "./daemon.js";
import { follow, leadsOn, link, listed, mainJob, pageTest, region, search, sees, shown } from "./harness.js";
import { MANY, ROUTES } from "./table.js";

const focused = (page) => page.evaluate(() => document.activeElement.textContent);

mainJob("pages follow each other, also after a reload or from a pasted link", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open("#q=AS64520");
  const shows = async (tab, start) => assert.deepEqual(await listed(tab), MANY.slice(start, start + 50));
  await shows(page, 0);
  await sees(page, "120 prefixes, 120 paths");
  await leadsOn(page, () => link(page, "Next").press("Enter"));
  await shows(page, 50);
  await leadsOn(page, () => page.keyboard.press("Enter"));
  await shows(page, 100);
  assert.equal(await link(page, "Next").count(), 0);
  const pasted = await open(await page.evaluate(() => location.hash));
  await page.reload();
  await shown(page);
  for (const tab of [page, pasted]) {
    for (const start of [50, 0]) {
      await follow(tab, link(tab, "Previous"));
      await shows(tab, start);
    }
  }
  await page.keyboard.press("/");
  assert.equal(await page.evaluate(() => document.activeElement.value), "AS64520");
  await search(page, "show bgp ipv4 unicast");
  await follow(page, link(page, "Next"));
  await sees(region(page, "Output"), MANY[119]);
  await follow(page, link(page, "Previous"));
  await sees(region(page, "Output"), MANY[0]);
});

mainJob("Back returns to the same scroll position and focus", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open("#q=AS64520");
  await sees(region(page, "Upstreams"), "AS64501");
  await link(page, MANY[40]).focus();
  const top = await page.evaluate(() => scrollY);
  assert.ok(top > 300);
  await leadsOn(page, () => page.keyboard.press("Enter"));
  assert.equal(await page.evaluate(() => scrollY), 0);
  await leadsOn(page, () => page.evaluate(() => history.back()));
  assert.equal(await page.evaluate(() => scrollY), top);
  assert.equal(await focused(page), MANY[40]);
});

pageTest("a keyboard can skip a table", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open("#q=all");
  await link(page, "Next").focus();
  await page.keyboard.press("Tab");
  assert.equal(await focused(page), "Skip this table");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  assert.equal(await page.evaluate(() => document.activeElement.id), "Next-bottom");
});

pageTest("on a phone with large text nothing sticks out, and long JSON is wrapped", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  await page.setViewportSize({ width: 340, height: 700 });
  await page.evaluate(() => document.documentElement.style.setProperty("font-size", "200%"));
  for (const text of ["198.51.100.0/24", "AS64510", "help", "", "show ip bgp json"]) {
    await search(page, text);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, text);
    const button = await page.getByRole("button", { name: "Search" }).boundingBox();
    assert.ok(button.width > 80 && button.x + button.width <= 340, text);
  }
  assert.equal(await page.locator("pre").evaluate((pre) => pre.scrollWidth - pre.clientWidth), 0);
});
