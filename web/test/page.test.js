// Drives the page in Chromium, against the binary that embeds it.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { announce, endOfRib, initiation, peerUp, withdraw } from "./bmp.js";
import { startBrowser, startDaemon } from "./harness.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const ROUTER_NAME = "<i>edge&amp;<img>";
const TOKEN = "a-token-for-the-page-test";
const NEAR = { address: "192.0.2.11", as: 64501 };
const FAR = { address: "192.0.2.12", as: 64502 };
const MANY = Array.from({ length: 120 }, (_, at) => `10.1.${at}.0/24`);

const folder = mkdtempSync(join(tmpdir(), "ribstream-page-"));
let browser, daemon, guarded, router;

function file(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

before(async () => {
  const roas = JSON.stringify({ roas: [{ prefix: "198.51.100.0/24", maxLength: 24, asn: 64510 }] });
  daemon = await startDaemon(["--bmp-listen", "127.0.0.1:0", "--rpki", file("roas.json", roas)]);
  const config = `local_as = 65000\nbgp_listen = "127.0.0.1:0"\n[[peer]]\naddress = "127.0.0.2"\nas = 64501\npassive = true\nexpected_routes = 1000\ndescription = "${MARKUP}"\n`;
  guarded = await startDaemon(["--config", file("config.toml", config), "--token-file", file("tokens", TOKEN)]);
  router = connect(daemon.bmpPort, "127.0.0.1");
  router.write(
    Buffer.concat([
      initiation(ROUTER_NAME),
      ...[NEAR, FAR].map((peer) => peerUp(peer, { address: "192.0.2.1", as: 65000 })),
      announce(NEAR, "198.51.0.0/16", [64501]),
      announce(NEAR, "198.51.100.0/24", [64501, 64510], ["65535:65281", "64501:7"]),
      announce(FAR, "198.51.100.0/24", [64502, 64505, 64505, 64510]),
      announce(FAR, "198.51.100.128/25", [64502, 64510]),
      announce(NEAR, "172.16.0.0/12", [64501, 64503, 64504, 64530]),
      announce(FAR, "172.16.0.0/12", [64502, 64504, 64503, 64530]),
      ...MANY.map((prefix) => announce(NEAR, prefix, [64501, 64520])),
      ...[NEAR, FAR].map(endOfRib),
    ]),
  );
  browser = await startBrowser();
  const paths = async () => (await (await fetch(`${daemon.origin}/bgp/ipv4?count=true`)).json()).paths;
  for (let tries = 0; (await paths()) !== MANY.length + 6; tries++) {
    assert.ok(tries < 300, "the routes did not arrive");
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
});

after(async () => {
  router?.destroy();
  await Promise.all([browser?.close(), daemon?.stop(), guarded?.stop()]);
  rmSync(folder, { recursive: true });
});

/** A test in a tab of its own, which also fails on a script error, a breach of the policy or a request elsewhere. */
function pageTest(name, body, target = () => daemon) {
  test(name, { timeout: 90_000 }, async (t) => {
    const { origin } = target();
    const page = await browser.newPage();
    t.after(() => page.close());
    page.setDefaultTimeout(20_000);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => new URL(request.url()).origin === origin || faults.push(request.url()));
    await page.exposeFunction("reportFault", (fault) => faults.push(fault));
    await page.addInitScript(() =>
      document.addEventListener("securitypolicyviolation", (event) => window.reportFault(event.violatedDirective)),
    );
    const response = await page.goto(origin);
    assert.match(response.headers()["content-security-policy"], /default-src 'none'/);
    await body(page);
    assert.deepEqual(faults, []);
  });
}

const region = (page, name) => page.getByRole("region", { name, exact: true });
const sees = (within, text) => within.getByText(text).first().waitFor();
const listed = (page) => region(page, "Routes").locator("tr:not(.continued) td:first-child").allTextContents();

async function search(page, text) {
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
  await page.waitForFunction(
    (title) => document.title === title && !document.querySelector("[aria-busy]"),
    `${text} · ribstream`,
  );
}

async function download(page, label) {
  const [saved] = await Promise.all([page.waitForEvent("download"), page.getByText(`↓ ${label}`).click()]);
  return readFileSync(await saved.path(), "utf8");
}

pageTest("each form of search finds its routes", async (page) => {
  const cases = {
    AS64510: ["198.51.100.0/24", "198.51.100.128/25"],
    "64501:7": ["198.51.100.0/24"],
    "no-export": ["198.51.100.0/24"],
    "^64501$": ["198.51.0.0/16"],
    "64505 64510": ["198.51.100.0/24"],
    "rpki invalid peer 192.0.2.12": ["198.51.100.128/25"],
    "198.51.100.0/24 shorter": ["198.51.0.0/16", "198.51.100.0/24"],
    "1:2:3": [],
  };
  for (const [text, prefixes] of Object.entries(cases)) {
    await search(page, text);
    assert.deepEqual(await listed(page), prefixes, text);
  }
  await sees(page, "No route in this view matches");
  await search(page, "198.51.100.200");
  assert.match(await page.locator("h1").innerText(), /^198.51.100.128\/25 RPKI invalid/);
  await sees(region(page, "RPKI"), "/25 is too long");
  await search(page, "2001:db8::1");
  await sees(page, "No route holds this address");
  await search(page, "show bgp summary");
  assert.match(await page.locator("pre").innerText(), /192\.0\.2\.12 +4 +64502/);
});

pageTest("a prefix shows its paths, reason, ROAs, relatives and graph", async (page) => {
  await search(page, "AS64510");
  await page.getByRole("link", { name: "198.51.100.0/24" }).click();
  await sees(page, "best from 192.0.2.11, reason: AS Path");
  assert.deepEqual(await region(page, "Paths").locator("th[scope=col] a").allTextContents(), [
    NEAR.address,
    FAR.address,
  ]);
  await sees(region(page, "Paths"), "no-export");
  await sees(region(page, "RPKI"), "matches");
  await sees(region(page, "Covering prefixes"), "198.51.0.0/16");
  await sees(region(page, "More specific prefixes"), "198.51.100.128/25");
  assert.deepEqual((await page.locator(".graph a text").allTextContents()).sort(), [
    "AS64501",
    "AS64502",
    "AS64505",
    "AS64510",
  ]);
  await page.setViewportSize({ width: 360, height: 700 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await search(page, "172.16.0.0/12");
  assert.equal(await page.locator(".graph a").count(), 5, "paths that disagree on an order are drawn too");
});

pageTest("pages follow each other by keyboard, and survive Back and a reload", async (page) => {
  const shows = async (start) => {
    await sees(region(page, "Routes"), MANY[start]);
    assert.deepEqual(await listed(page), MANY.slice(start, start + 50));
  };
  await search(page, "AS64520");
  await shows(0);
  await sees(page, "120 prefixes, 120 paths");
  await page.getByRole("link", { name: "Next" }).first().press("Enter");
  await shows(50);
  await page.keyboard.press("Enter");
  await shows(100);
  assert.equal(await page.getByRole("link", { name: "Next" }).count(), 0);
  await page.getByRole("link", { name: "Previous" }).first().click();
  await shows(50);
  await page.goBack();
  await shows(100);
  await page.reload();
  await shows(100);
  await page.keyboard.press("/");
  assert.equal(await page.evaluate(() => document.activeElement.value), "AS64520");
  await search(page, "show bgp ipv4 unicast");
  await page.getByRole("link", { name: "Next" }).click();
  await sees(region(page, "Output"), MANY[119]);
});

pageTest("a live change reaches the tail and the paths", async (page) => {
  await search(page, "203.0.113.0/24");
  await page.getByRole("link", { name: "Follow live" }).click();
  const tail = region(page, "Live changes");
  await sees(tail, "No change yet");
  router.write(
    Buffer.concat([announce(FAR, "100.64.0.0/10", [64502]), announce(FAR, "203.0.113.0/24", [64502, 64540])]),
  );
  await sees(tail, "announce");
  await sees(region(page, "Paths"), "64540");
  router.write(withdraw(FAR, "203.0.113.0/24"));
  await sees(tail, "withdraw");
  await sees(page, "No route for exactly this prefix");
  assert.deepEqual(await tail.locator("td:nth-child(3)").allTextContents(), ["203.0.113.0/24", "203.0.113.0/24"]);
});

pageTest("downloads and the curl line hold all pages", async (page) => {
  await search(page, "AS64520");
  const csv = (await download(page, "CSV")).trim().split("\n");
  assert.deepEqual(
    csv.map((line) => line.split(",")[0]),
    ["prefix", ...MANY],
  );
  assert.deepEqual(Object.keys(JSON.parse(await download(page, "JSON")).routes), MANY);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy curl" }).click();
  await sees(page, "Copied");
  const [, url] = (await page.evaluate(() => navigator.clipboard.readText())).match(/^curl .*'(.+)'$/);
  assert.equal((await (await fetch(url)).text()).trim().split("\n").length, MANY.length);
});

pageTest("HTML in a router's name or a search stays text", async (page) => {
  await sees(region(page, "Routers"), "edge");
  assert.equal(await page.locator("main :is(img, i)").count(), 0);
  // The daemon replaces the odd characters of a name. The page must not depend on that.
  await page.route("**/bgp/views", async (route) => {
    const { views } = await (await fetch(route.request().url())).json();
    await route.fulfill({ json: { views: views.map((view) => ({ ...view, name: MARKUP, router: ROUTER_NAME })) } });
  });
  await sees(region(page, "Routers"), ROUTER_NAME);
  await sees(region(page, "Views"), MARKUP);
  await page.unrouteAll({ behavior: "wait" });
  assert.equal(await page.locator("main :is(img, i)").count(), 0);
  for (const text of [MARKUP, `show ${MARKUP}`, `peer ${MARKUP.replaceAll(" ", "/")}`]) {
    await search(page, text);
    assert.match(await page.getByRole("alert").innerText(), /<img.src=x.onerror=alert\(1\)>/);
    assert.equal(await page.locator("main img").count(), 0);
  }
});

pageTest("a search that is not understood lists the forms", async (page) => {
  for (const [text, complaint] of [
    ["what is this", /not understood/],
    ["10.1.2", /not understood/],
    ["10.0.0.0/33", /prefix/],
    ["(1", /regular expression/],
  ]) {
    await search(page, text);
    assert.match(await page.getByRole("alert").innerText(), complaint);
    await sees(region(page, "The search accepts"), "AS13335");
  }
});

pageTest(
  "a token is asked for and kept out of links, and HTML in a description stays text",
  async (page) => {
    const enter = async (token) => {
      await page.getByLabel("Token").fill(token);
      await page.keyboard.press("Enter");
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
  },
  () => guarded,
);

pageTest("the page is under 150 KB", async (page) => {
  await sees(page, "IPv4 prefixes");
  const sizes = await page.evaluate(() =>
    performance
      .getEntries()
      .filter(({ name, entryType }) => entryType === "navigation" || name.includes("/web/"))
      .map((entry) => entry.decodedBodySize),
  );
  assert.ok(sizes.length > 10 && sizes.every((size) => size > 0), String(sizes));
  assert.ok(sizes.reduce((sum, size) => sum + size) < 150_000);
});
