// How long the page takes to show a screen, beside the time of its slowest request. Usage: node test/bench.js URL [SEARCH...]

import { LAUNCHERS } from "./browsers.js";

const ROUNDS = 7;
const [origin, ...wanted] = process.argv.slice(2);

/** Searches with many matches, few and none. One with none reads the whole table. */
async function usualSearches() {
  const [line] = (await (await fetch(`${origin}/bgp/ipv4?format=ndjson&limit=1&after=100.0.0.0/8`)).text()).split("\n");
  const { prefix, originAs, peer } = JSON.parse(line);
  const found = [prefix, prefix.split("/")[0], `AS${originAs}`, `_${originAs}_`, `peer ${peer}`, "all", "show ip bgp"];
  const missing = [
    "AS4199999",
    "_4199999_",
    "65001:65001",
    "next-hop 203.0.113.99",
    "med 777777",
    "local-pref 77",
    "stale",
  ];
  return [...found, ...missing, "changed-since -1s"];
}

/** In the page: the milliseconds from `start` until a screen has been painted, and of the slowest request until then. */
const painted = (start) =>
  new Promise((resolve) => {
    const screen = document.getElementById("screen");
    const check = () => {
      if (screen.hasAttribute("aria-busy") || !screen.querySelector("h1")) return requestAnimationFrame(check);
      setTimeout(() => {
        const requests = performance.getEntriesByType("resource").filter((entry) => entry.startTime >= start);
        resolve([performance.now() - start, Math.max(...requests.map((entry) => entry.duration))]);
      });
    };
    requestAnimationFrame(check);
  });

/** Lets counts and charts end, so that they do not slow the next round. */
const idle = (page) =>
  page.waitForFunction(() => !/Loading…|counting…/.test(document.body.textContent), null, { timeout: 120_000 });

async function firstVisit(browser) {
  const page = await browser.newPage();
  await page.addInitScript(`addEventListener("DOMContentLoaded", () => { window.times = (${painted})(0); })`);
  await page.goto(origin);
  const times = await page.evaluate(() => window.times);
  await idle(page);
  await page.close();
  return times;
}

/** What a new tab costs the browser: the same visit, to a reply of a few bytes. */
async function emptyVisit(browser) {
  const page = await browser.newPage();
  await page.addInitScript(() => {
    window.time = new Promise((resolve) =>
      addEventListener("DOMContentLoaded", () =>
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))),
      ),
    );
  });
  await page.goto(`${origin}/healthz`);
  const time = await page.evaluate(() => window.time);
  await page.close();
  return [time, 0];
}

async function search(page, text) {
  await page.goto(`${origin}/#q=show+version`);
  await page.getByRole("heading", { name: "show version" }).waitFor();
  await page.getByRole("searchbox").fill(text);
  const times = await page.evaluate(`new Promise((resolve) => {
    performance.clearResourceTimings();
    const start = performance.now();
    addEventListener("hashchange", () => resolve((${painted})(start)), { once: true });
    document.getElementById("search").requestSubmit();
  })`);
  await idle(page);
  return times;
}

async function report(name, measure) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await measure());
  const [shown, request] = [0, 1].map((at) => rounds.map((times) => Math.round(times[at])).sort((a, b) => a - b));
  console.log(`| ${name} | ${shown[ROUNDS >> 1]} | ${shown.at(-1)} | ${request[ROUNDS >> 1]} |`);
}

const browser = await LAUNCHERS.Chromium();
console.log("| Screen | Median, ms | Worst | Its slowest request |\n|---|---|---|---|");
await report("An empty page, in a new tab", () => emptyVisit(browser));
await report("The overview, in a new tab", () => firstVisit(browser));
const page = await browser.newPage();
for (const text of wanted.length ? wanted : ["", ...(await usualSearches())])
  await report(text || "The overview", () => search(page, text));
await browser.close();
