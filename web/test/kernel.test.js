// The routes of the kernel that the tests run on. They are only read.

import assert from "node:assert/strict";
import { until } from "./daemon.js";
import { follow, link, listed, pageTest, region, search, sees } from "./harness.js";

pageTest("kernel routes are listed and looked up", ["--kernel"], async ({ daemon, open }) => {
  await until(
    "the kernel was not read",
    async () => (await daemon.json("/kernel/status")).mirrors[0].viewState === "synced",
  );
  const page = await open();
  await follow(page, link(region(page, "Kernel tables"), "kernel"));
  await sees(page.locator("h1"), "Kernel routes");
  await search(page, "kernel 127.0.0.9 table local");
  assert.deepEqual(await listed(page), ["127.0.0.0/8"]);
  await search(page, "kernel vrf no-such-vrf");
  assert.match(await page.getByRole("alert").innerText(), /VRF no-such-vrf not found/);
});

pageTest("without a mirror, the kernel's table is not shown as empty", [], async ({ open }) => {
  assert.match(await (await open("#q=kernel")).getByRole("alert").innerText(), /no kernel table is mirrored/);
});
