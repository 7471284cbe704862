// The page of an AS.

import assert from "node:assert/strict";
import { follow, leadsOn, link, listed, mainJob, region, rowsOf, sees } from "./harness.js";
import { ROUTES, withRoas } from "./table.js";

mainJob("an AS has its prefixes, their RPKI states and its upstreams", withRoas, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open("#q=64510");
  assert.equal(await page.locator("h1").innerText(), "AS64510");
  assert.deepEqual(await listed(page), ["198.51.100.0/24", "198.51.100.128/25"]);
  const [states, upstreams] = [region(page, "RPKI states"), region(page, "Upstreams")];
  await sees(upstreams, "AS64505");
  assert.deepEqual(await rowsOf(states), ["valid | 1 | 0 | 2", "invalid | 1 | 0 | 1", "not-found | 0 | 1 | 1"]);
  assert.deepEqual(await rowsOf(upstreams), [
    "AS64505routes | 1 | 1 | 2",
    "AS64501routes | 1 | 0 | 1",
    "AS64502routes | 1 | 0 | 1",
  ]);
  await follow(page, upstreams.getByRole("link", { name: "routes" }).last());
  assert.deepEqual(await listed(page), ["198.51.100.128/25"]);
  await leadsOn(page, () => page.evaluate(() => history.back()));
  await follow(page, link(states, "valid"));
  assert.deepEqual(await listed(page), ["198.51.100.0/24"]);
});
