// No screen goes on showing a daemon, a view or a token that is gone.

import assert from "node:assert/strict";
import { announce } from "./bmp.js";
import { BMP, FAR, file, NEAR, withPeer } from "./daemon.js";
import { download, follow, leadsOn, link, loses, mainJob, pageTest, region, search, sees, tile } from "./harness.js";
import { ROUTES } from "./table.js";

mainJob("a daemon that hangs is warned of within seconds", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open("#q=198.51.100.0/24&live=1");
  daemon.child.kill("SIGSTOP");
  await sees(page.locator("#silence"), "did not answer within 3 seconds");
  await sees(region(page, "Live changes"), "interrupted");
  daemon.child.kill("SIGCONT");
  await loses(page, "did not answer");
  await sees(region(page, "Live changes"), "following");
});

pageTest("a search made while the daemon is down is answered when it is back", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  await daemon.stop();
  await search(page, "AS64510");
  await sees(page, "ribstream does not answer");
  await daemon.start();
  await daemon.router("edge", ROUTES);
  await sees(region(page, "Routes"), "198.51.100.128/25");
  await loses(page, "does not answer");
});

pageTest("a view whose router does not return after a restart is gone", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  await sees(region(page, "Routers"), "synced");
  await daemon.stop();
  await daemon.start();
  await sees(page, "View edge is gone");
  assert.equal(await page.getByText("synced").count(), 0);
  await daemon.router("edge", ROUTES);
  await sees(tile(page, "Peers up"), "2 of 2");
});

pageTest(
  "a URL stays with its router when another takes its place",
  [...BMP, "--stale-time", "1s"],
  async ({ daemon, open }) => {
    const first = await daemon.router("first", [announce(NEAR, "10.0.0.0/8", [64501])]);
    const page = await open("#q=10.0.0.0/8&live=1");
    assert.match(page.url(), /view=first/);
    await daemon.router("second", [announce(FAR, "10.0.0.0/8", [64502])]);
    first.leave();
    await sees(page, "View first is gone");
    await page.reload();
    await sees(page, "View first is gone");
    assert.doesNotMatch(await page.locator("main").innerText(), /64502/);
    await follow(page, link(region(page, "Routers"), "second"));
    await sees(region(page, "Paths"), "64502");
  },
);

const MARKUP = "<img src=x onerror=alert(1)>";
const [TOKEN, NEXT_TOKEN] = ["a-token-for-the-page-test", "the-token-that-replaces-it"];
const guarded = () => [
  ...withPeer("expected_routes = 1000", `description = "${MARKUP}"`),
  "--token-file",
  file("tokens", TOKEN),
];

pageTest(
  "a token is asked for, kept out of links, and asked for again when it is revoked",
  guarded,
  async ({ daemon, open }) => {
    const page = await open();
    const enter = async (token) => {
      await page.getByLabel("Token").fill(token);
      await leadsOn(page, () => page.keyboard.press("Enter"));
    };
    await enter("wrong");
    await sees(page, "That token was refused");
    await enter(TOKEN);
    await sees(region(page, "Peers"), MARKUP);
    await sees(region(page, "Peers"), "0% of 1,000");
    await sees(page.locator("#flags"), "View default is loading");
    assert.equal(await page.locator("main img").count(), 0);
    await search(page, "all");
    assert.match(await page.locator("#curl").innerText(), /Bearer \$RIBSTREAM_TOKEN/);
    assert.match(await download(page, "CSV"), /^prefix,peer,/);
    assert.ok(!(page.url() + (await page.content())).includes(TOKEN));

    file("tokens", NEXT_TOKEN);
    daemon.child.kill("SIGHUP");
    await sees(page, "A token is needed");
    assert.equal(
      await page
        .locator("#pinned, #flags")
        .allInnerTexts()
        .then((texts) => texts.join("")),
      "",
    );
    await enter(NEXT_TOKEN);
    await sees(page, "All routes");
  },
);
