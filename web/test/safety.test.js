// The page takes nothing for markup, and stays small.

import assert from "node:assert/strict";
import { BMP } from "./daemon.js";
import { pageTest, region, search, sees } from "./harness.js";
import { ROUTES } from "./table.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const ROUTER_NAME = "<i>edge&amp;<img>";

pageTest("HTML in a router's name or a search stays text", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  // The daemon replaces the odd characters of a name. The page must not depend on that.
  await page.route("**/bgp/views", async (route) => {
    const { views } = await daemon.json("/bgp/views");
    await route.fulfill({
      json: { views: [...views, { ...views[0], name: MARKUP, vrf: MARKUP }, { ...views[0], router: ROUTER_NAME }] },
    });
  });
  await sees(region(page, "Routers"), ROUTER_NAME);
  await sees(region(page, "Views"), MARKUP);
  assert.equal(await page.locator("main :is(img, i)").count(), 0);
  await page.unrouteAll({ behavior: "wait" });
  for (const text of [MARKUP, `show ${MARKUP}`, `peer ${MARKUP.replaceAll(" ", "/")}`]) {
    await search(page, text);
    assert.match(await page.getByRole("alert").innerText(), /<img.src=x.onerror=alert\(1\)>/);
    assert.equal(await page.locator("main img").count(), 0);
  }
});

pageTest("the page is under 200 KB", [], async ({ t, open }) => {
  if (process.env.WEB_FROM_DISK) return t.skip("only the daemon joins the modules");
  const sizes = await (await open()).evaluate(() =>
    performance
      .getEntries()
      .filter(({ name, entryType }) => entryType === "navigation" || name.includes("/web/"))
      .map((entry) => entry.decodedBodySize),
  );
  assert.ok(sizes.length >= 4 && sizes.every((size) => size > 0), String(sizes));
  assert.ok(sizes.reduce((sum, size) => sum + size) < 200_000);
});
