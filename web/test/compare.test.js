// Comparing two peers, routers or times.

import assert from "node:assert/strict";
import { announce } from "./bmp.js";
import { archived, BMP, FAR, NEAR } from "./daemon.js";
import { download, follow, link, mainJob, pageTest, region, rowsOf, search, sees } from "./harness.js";
import { hijack, MANY, PREFIX, ROUTES } from "./table.js";

const differences = (page) => rowsOf(region(page, "Differences"));

mainJob("two peers are compared from the form", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  await follow(page, link(page, "Compare"));
  const submit = () => follow(page, page.getByRole("button", { name: "Compare" }));
  const peerOf = (side) => page.getByRole("group", { name: side, exact: true }).getByLabel("Peer");
  await peerOf("A").fill(NEAR.address);
  await peerOf("B").fill("192.0.2.99");
  await submit();
  assert.match(await page.getByRole("alert").innerText(), /no neighbor 192.0.2.99/);
  await peerOf("B").fill(FAR.address);
  await submit();
  await sees(page.locator("#tab-ipv4"), "121 only A, 1 only B, 2 different");
  await follow(page, link(page, "Next"));
  assert.equal((await differences(page))[0], `${MANY[50]} | only A | 64501 64520 from 192.0.2.11 | no route`);
  await page.getByRole("textbox", { name: "Only" }).fill("AS64510");
  await page.getByLabel("By").selectOption("originAs");
  await submit();
  assert.deepEqual(await differences(page), [
    "198.51.100.128/25 | only B | no route | origin AS 64510 from 192.0.2.12",
  ]);
});

pageTest("Refresh keeps what was typed into the form, and another search does not", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  await search(page, `compare peer ${NEAR.address} with peer ${FAR.address}`);
  const controls = [page.getByRole("textbox", { name: "Only" }), page.getByLabel("By")];
  const values = () => Promise.all(controls.map((control) => control.inputValue()));
  await controls[0].fill("AS64510");
  await controls[1].selectOption("originAs");
  await follow(page, page.getByRole("button", { name: "Refresh" }));
  assert.deepEqual(await values(), ["AS64510", "originAs"]);
  await search(page, `compare peer ${FAR.address} with peer ${NEAR.address}`);
  assert.deepEqual(await values(), ["", "asPath"]);
});

pageTest("two routers are compared, and a side that is stale is told", BMP, async ({ daemon, open }) => {
  await daemon.router("one", [announce(NEAR, PREFIX, [64501, 1]), announce(NEAR, MANY[0], [64501])]);
  const two = await daemon.router("two", [announce(NEAR, PREFIX, [64501, 2]), announce(NEAR, MANY[0], [64501])]);
  const page = await open("#view=one");
  await search(page, "compare with view two");
  assert.deepEqual(await differences(page), [
    `${PREFIX} | different | 64501 1 from 192.0.2.11 | 64501 2 from 192.0.2.11`,
  ]);
  assert.equal((await download(page, "CSV")).trim().split("\n").length, 2);
  two.leave();
  await sees(page, "Router two is down");
  await follow(page, page.getByRole("button", { name: "Refresh" }));
  await sees(page, /This answer is stale: A: .* B: /);
});

pageTest("two times are compared, and a side leads to its table", archived, async ({ daemon, open }) => {
  const { during } = await hijack(daemon);
  const page = await open();
  await search(page, "compare with at -1s");
  assert.match(page.url(), /with\+at\+\d{4}-/);
  await search(page, `compare ${NEAR.address} with ${FAR.address}`);
  await link(page, `compare peer ${NEAR.address} with peer ${FAR.address}`).waitFor();
  await search(page, `compare peer ${FAR.address} with at ${during} by originAs`);
  assert.deepEqual(await differences(page), [
    `${PREFIX} | different | origin AS 64510 from 192.0.2.12 | origin AS 666 from 192.0.2.12`,
  ]);
  await follow(page, page.locator("td.side-b a"));
  await sees(page.locator("#past"), "The past");
  await sees(page.locator("h1"), "2 origins");
});
