// The overview's noisiest prefixes and peers, and its watches.

import assert from "node:assert/strict";
import { announce } from "./bmp.js";
import { archived, FAR, file, NEAR } from "./daemon.js";
import { pageTest, region, rowsOf, sees } from "./harness.js";

const WATCH = `[[watch]]
name = "foreign-origin"
filter = "prefix=10.0.0.0/8&match=longer&origin-as=!64501"
`;

pageTest(
  "the noisiest are ranked, and a watch moves",
  () => [...archived(), "--config", file("watch.toml", WATCH)],
  async ({ daemon, open }) => {
    const router = await daemon.router("edge", [announce(NEAR, "10.0.0.0/8", [64501])]);
    for (let med = 1; med <= 5; med++) {
      router.send(announce(FAR, "2001:db8::/32", [64502], { med }));
      await daemon.holds(`ipv6?med=${med}`, 1);
    }
    const page = await open();
    await sees(region(page, "Noisiest peers"), FAR.address);
    assert.deepEqual(await rowsOf(region(page, "Noisiest prefixes")), ["2001:db8::/32 | 5 | 0", "10.0.0.0/8 | 1 | 0"]);
    assert.deepEqual(await rowsOf(region(page, "Noisiest peers")), ["192.0.2.12 | 5 | 0", "192.0.2.11 | 1 | 0"]);
    const watches = region(page, "Watches");
    assert.match(String(await rowsOf(watches)), /^foreign-origin \| 0 \| 0 \| 0 \| synced/);
    router.send(announce(FAR, "10.9.0.0/16", [64502]));
    await sees(watches, /^1$/);
    assert.match(String(await rowsOf(watches)), /^foreign-origin \| 1 \| 1 \| 1 \| synced/);
  },
);

pageTest("an hour that takes too long to count gives way to a shorter span", ["--demo"], async ({ open }) => {
  const page = await open("#q=help");
  await page.route("**/history?*", (route) => {
    const query = new URL(route.request().url()).searchParams;
    return Date.parse(query.get("until")) - Date.parse(query.get("from")) > 601_000 || route.continue();
  });
  await page.getByRole("link", { name: "ribstream" }).click();
  await sees(region(page, "Noisiest peers"), "198.18.0.4");
  const span = await region(page, "Noisiest peers").locator(".note").first().innerText();
  const [from, until] = span.match(/[\d-]+ [\d:]+ UTC/g).map(Date.parse);
  assert.ok(until - from <= 600_000, span);
});
