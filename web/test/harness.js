// Runs a test in a browser, against a daemon of its own.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { LAUNCHERS } from "./browsers.js";
import { Daemon, until } from "./daemon.js";

const browsers = new Map();
after(() => Promise.all([...browsers.values()].map(async (browser) => (await browser).close())));

/** Saves building the daemon after each edit. */
async function serveFromDisk(context) {
  await context.route("**/web/*", (route) => {
    const name = new URL(route.request().url()).pathname.split("/").at(-1);
    return route.fulfill({ path: fileURLToPath(new URL(`../${name}`, import.meta.url)) });
  });
}

/**
 * The body gets `daemon`, and `open`, which gives a tab at a fragment.
 * It also fails on a script error, a breach of the page's policy or a request elsewhere.
 */
export function pageTest(name, args, body, browserName = "Chromium") {
  test(name, { timeout: 120_000 }, async (t) => {
    const daemon = new Daemon(typeof args === "function" ? args() : args);
    t.after(() => daemon.stop());
    if (!browsers.has(browserName)) browsers.set(browserName, LAUNCHERS[browserName]());
    const [browser] = await Promise.all([browsers.get(browserName), daemon.start()]);
    const context = await browser.newContext();
    t.after(() => context.close());
    context.setDefaultTimeout(20_000);
    if (process.env.WEB_FROM_DISK) await serveFromDisk(context);
    const faults = [];
    async function open(fragment = "", origin = daemon.origin) {
      const page = await context.newPage();
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("request", (request) => new URL(request.url()).origin === origin || faults.push(request.url()));
      await page.addInitScript(() =>
        document.addEventListener("securitypolicyviolation", (event) =>
          reportError(new Error(event.violatedDirective)),
        ),
      );
      const response = await page.goto(`${origin}/${fragment}`);
      assert.match(response.headers()["content-security-policy"], /default-src 'none'/);
      await shown(page);
      return page;
    }
    await body({ t, daemon, open });
    assert.deepEqual(faults, []);
  });
}

/** One of the main jobs, which must work in Firefox too. */
export function mainJob(name, args, body) {
  for (const browser of Object.keys(LAUNCHERS)) pageTest(`${name} (${browser})`, args, body, browser);
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true }).first();
export const sees = (within, text) => within.getByText(text).first().waitFor();
export const loses = (within, text) => within.getByText(text).first().waitFor({ state: "detached" });
export const listed = (page) => region(page, "Routes").locator("tr:not(.continued) td:first-child").allTextContents();
export const tile = (page, name) => page.locator(".tiles > div", { has: page.getByText(name, { exact: true }) });
export const shown = (page) =>
  page.locator("main:not([aria-busy]) > :not(noscript)").first().waitFor({ state: "attached" });

/** The cells of each row, with bars between them. */
export const rowsOf = (within) =>
  within
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()).join(" | ")));

/** Does something that leads to another screen, and waits for that. */
export async function leadsOn(page, action) {
  const before = await page.locator("main > *").first().elementHandle();
  await action();
  await until("no other screen came", () => before.evaluate((element) => !element.isConnected));
  await shown(page);
}

export const follow = (page, target) => leadsOn(page, () => target.click());

export async function search(page, text) {
  await page.getByRole("searchbox").fill(text);
  await leadsOn(page, () => page.keyboard.press("Enter"));
}

export async function download(page, label) {
  const [saved] = await Promise.all([page.waitForEvent("download"), page.getByText(`↓ ${label}`).click()]);
  return readFileSync(await saved.path(), "utf8");
}
