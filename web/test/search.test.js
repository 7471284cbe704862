// The box finds what was meant, or says that it did not understand.

import assert from "node:assert/strict";
import { BMP } from "./daemon.js";
import { download, follow, link, listed, mainJob, pageTest, region, search, sees } from "./harness.js";
import { MANY, ROUTES, withRoas } from "./table.js";

async function finds(page, cases) {
  for (const [text, prefixes] of Object.entries(cases)) {
    await search(page, text);
    assert.equal(await region(page, "Routes").count(), 1, await page.locator("main").innerText());
    assert.deepEqual(await listed(page), prefixes, text);
  }
}

mainJob("each form of search finds its routes", withRoas, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  await finds(page, {
    AS64510: ["198.51.100.0/24", "198.51.100.128/25"],
    "64501:7": ["198.51.100.0/24"],
    "no-export": ["198.51.100.0/24"],
    "^64501$": ["198.51.0.0/16"],
    "^64502 .* 64530$": ["172.16.0.0/12"],
    "64505 64510": ["198.51.100.0/24"],
    "rpki invalid peer 192.0.2.12": ["198.51.100.128/25"],
    "198.51.100.0/24 shorter": ["198.51.0.0/16", "198.51.100.0/24"],
    "peer-as 64501 !AS64520 length 12-16": ["172.16.0.0/12", "198.51.0.0/16"],
    "length 48": ["2001:db8:5::/48"],
    "length 25-48": ["198.51.100.128/25"],
    "1:2:3": [],
  });
  await sees(page, "No route in this view matches");
  await search(page, "198.51.100.200");
  assert.match(await page.locator("h1").innerText(), /^198.51.100.128\/25 RPKI invalid/);
  await search(page, "2001:db8::1");
  await sees(page, "No route holds this address");
  await search(page, "show bgp summary");
  assert.match(await page.locator("pre").innerText(), /192\.0\.2\.12 +4 +64502/);
});

pageTest("an address with filters is its longest match, filtered", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  await finds(page, {
    "198.51.100.8 best": ["198.51.100.0/24"],
    "198.51.100.8 AS64510": ["198.51.100.0/24"],
    "198.51.100.8 AS64501": [],
    "198.51.100.8 10.1.4.4": ["10.1.4.0/24", "198.51.100.0/24"],
    "198.51.100.8, 2001:db8:5::1": ["198.51.100.0/24"],
  });
  await follow(page, page.locator("#tab-ipv6"));
  assert.deepEqual(await listed(page), ["2001:db8:5::/48"]);
});

pageTest("lists, wildcards and slips are not run as an AS-path pattern", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  await finds(page, {
    "198.51.100.0 255.255.255.0 best": ["198.51.100.0/24"],
    "AS64510 ipv6": ["2001:db8:5::/48"],
    "198.51.100.*": ["198.51.100.0/24", "198.51.100.128/25"],
    "64501,64530": ["172.16.0.0/12", "198.51.0.0/16"],
    "64501, 64530": ["172.16.0.0/12", "198.51.0.0/16"],
  });
  await search(page, "198.51.100.8,");
  await sees(page, "Longest match for 198.51.100.8");
  for (const [slip, meant, found] of [
    ["198.51.100,8", "198.51.100.8", "198.51.100.0/24"],
    ["64505 AS64510", "64505 64510", "198.51.100.0/24"],
    ["10.1.2", "10.1.2.0/24 longer", "10.1.2.0/24"],
    ["_64502_ _64530_", "_64502_(.*_)?64530_", "172.16.0.0/12"],
  ]) {
    await search(page, slip);
    assert.match(await page.getByRole("alert").innerText(), /not understood/);
    await region(page, "The search accepts").waitFor();
    await follow(page, link(page, meant));
    await sees(page.locator("main"), found);
  }
});

pageTest("a search that is refused says why, and lists the forms", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  for (const [text, complaint] of [
    ["what is this", /"what" is none of the forms/],
    ["constructor", /none of the forms/],
    ["peer", /needs a value/],
    ["198.51.100.8 10.*", /one kind at a time/],
    ["198.51.100.8 10.0.0.0/8", /one kind at a time/],
    ["rpki valid vni 5", /No address family/],
    ["10.0.0.0/33", /prefix/],
    ["(1", /regular expression/],
  ]) {
    await search(page, text);
    assert.match(await page.getByRole("alert").innerText(), complaint);
    await region(page, "The search accepts").waitFor();
  }
});

pageTest("each example of the help finds something", withRoas, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open("#q=help");
  await link(page, "rpki invalid best").waitFor();
  const examples = await region(page, "The search accepts").getByRole("link").allTextContents();
  assert.ok(examples.length >= 11, String(examples));
  for (const example of examples) {
    await search(page, example);
    assert.doesNotMatch(
      await page.locator("main").innerText(),
      /No \w* ?route|not understood|printed nothing/,
      example,
    );
    assert.equal(await page.getByRole("alert").count(), 0, example);
  }
});

pageTest("a pipe searches the whole table", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  const command = "show ip bgp | include 10.1.119.0";
  await search(page, command);
  const expected = await daemon.get(`/show?cmd=${encodeURIComponent(command)}`);
  assert.match(expected, /10\.1\.119\.0/);
  assert.equal((await page.locator("pre").innerText()).trim(), expected.trim());
});

pageTest("a command offers only downloads that are valid", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open();
  const checks = { Text: /^[^{]/, CSV: /^prefix,peer,/, JSON: /^\{/ };
  for (const [command, labels] of Object.entries({
    "show version": ["Text"],
    "show ip bgp | include 10.1.7": ["Text"],
    "show bgp summary": ["Text", "JSON"],
    "show bgp summary json": ["JSON"],
    "show ip bgp": ["Text", "CSV", "JSON"],
  })) {
    await search(page, command);
    assert.deepEqual(
      await page.getByText("↓").allTextContents(),
      labels.map((label) => `↓ ${label}`),
      command,
    );
    for (const label of labels) {
      const content = await download(page, label);
      assert.match(content, checks[label], command);
      if (label === "JSON") assert.equal(JSON.parse(content).error, undefined);
    }
  }
});

pageTest("downloads and the curl line hold all pages", BMP, async ({ daemon, open }) => {
  await daemon.router("edge", ROUTES);
  const page = await open("#q=AS64520");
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
