// The routes that match a search, a page at a time.

import { FAMILIES, FAMILY_NAMES, getCount, getPaths, pause } from "./api.js";
import { html } from "./dom.js";
import { routesExportBar } from "./export.js";
import { byPrefix, pathRows, ROW_FIELDS } from "./paths.js";
import { hrefWith } from "./place.js";
import { liveTail, tailSwitch } from "./tail.js";
import { counted, note, panel, searchLink } from "./widgets.js";

/** @typedef {import("./api.js").Afi} Afi */
/** @typedef {Awaited<ReturnType<typeof getPaths>>} Page */

const PAGE_PREFIXES = 50;
const PATHS_PER_PREFIX = 4;
const COUNT_DELAY = 150;

/** @type {Record<string, string>} */
const FILTER_WORDS = {
  "origin-as": "origin AS",
  "as-path": "AS path",
  "large-community": "large community",
  "next-hop": "next hop",
  rpki: "RPKI",
};

/** The API pages forward only, so the way back is remembered: from a page's link to that of the page before. @type {Map<string, string>} */
const pageBefore = new Map();

/** Says how the search was read. @param {Record<string, string[]>} filters */
function describe(filters) {
  const parts = Object.entries(filters).map(([name, values]) => {
    if (name === "best") return "best paths only";
    if (name === "match") return values[0] === "longer" ? "and its more specifics" : "and those that cover it";
    return `${FILTER_WORDS[name] ?? name} ${values.join(" or ")}`;
  });
  return parts.length ? `Routes: ${parts.join(", ")}` : "All routes";
}

/**
 * A count walks the table, so it waits until the page is painted, and a first page that is also the last needs none.
 * @param {Afi} afi @param {Promise<Page> | undefined} first @param {import("./api.js").Params} params @param {AbortSignal} signal
 */
async function count(afi, first, params, signal) {
  const page = await first;
  if (page && !page.next) return { prefixes: byPrefix(page.paths).length, paths: page.paths.length };
  await pause(COUNT_DELAY, signal);
  return getCount(afi, params, signal);
}

/** @param {Afi} afi @param {boolean} isShown @param {ReturnType<typeof count>} counts */
function familyTab(afi, isShown, counts) {
  const tally = html("span", { class: "tally" }, "counting…");
  counts.then(
    ({ prefixes, paths }) =>
      tally.replaceChildren(`${counted(prefixes, "prefix", "prefixes")}, ${counted(paths, "path")}`),
    () => tally.replaceChildren("not counted"),
  );
  return html(
    "a",
    { id: `tab-${afi}`, class: "button", href: hrefWith({ afi, after: "" }), "aria-current": isShown && "true" },
    `${FAMILY_NAMES[afi]} `,
    tally,
  );
}

/** @param {Afi} afi @param {string} after @param {string | undefined} next */
function pager(afi, after, next) {
  const page = (/** @type {string} */ start) => hrefWith({ afi, after: start });
  if (next) pageBefore.set(page(next), page(after));
  const steps = { First: after && page(""), Previous: pageBefore.get(page(after)), Next: next && page(next) };
  return (/** @type {string} */ position) =>
    (after || next) &&
    html(
      "nav",
      { class: "bar", "aria-label": `Pages, ${position}` },
      Object.entries(steps).map(([name, href]) =>
        html(href ? "a" : "span", { id: `${name}-${position}`, class: "button", href: href || null }, name),
      ),
    );
}

/** @param {import("./search.js").ListSearch} search @param {import("./place.js").Place} place @param {AbortSignal} signal */
export async function listScreen(search, place, signal) {
  const params = { view: place.view, ...search.filters };
  const load = (/** @type {Afi} */ afi) =>
    getPaths(afi, { ...params, after: place.after, limit: PAGE_PREFIXES, fields: ROW_FIELDS }, signal);
  const chosen = search.afi ?? FAMILIES.find((name) => name === place.afi);
  // With no family chosen, both are searched at once, and IPv6 is shown if only it has a match.
  const loads = {
    ipv4: chosen === "ipv6" ? undefined : load("ipv4"),
    ipv6: chosen === "ipv4" ? undefined : load("ipv6"),
  };
  // Its failure is reported where it is awaited, if that is at all.
  loads.ipv6?.catch(() => {});
  const afi = chosen ?? ((await loads.ipv4)?.paths.length || !(await loads.ipv6)?.paths.length ? "ipv4" : "ipv6");
  const page = /** @type {Page} */ (await loads[afi]);
  const origin = search.filters["origin-as"]?.[0];
  const pages = pager(afi, place.after, page.next);
  const tabs = (search.afi ? [afi] : FAMILIES).map((name) =>
    familyTab(name, name === afi, count(name, place.after ? undefined : loads[name], params, signal)),
  );
  return [
    html(
      "div",
      { class: "title" },
      html(
        "div",
        {},
        html("h1", {}, describe(search.filters)),
        origin && note("See also ", searchLink(`_${origin}_`, `all paths through AS${origin}`), "."),
      ),
      tailSwitch(),
    ),
    routesExportBar(afi, params, signal),
    html("div", { class: "title" }, html("nav", { class: "bar", "aria-label": "Address family" }, tabs), pages("top")),
    place.live && liveTail(afi, params, page.version, signal),
    panel(
      "Routes",
      page.paths.length
        ? pathRows(byPrefix(page.paths), PATHS_PER_PREFIX)
        : note(
            `No ${place.after ? "further " : ""}${chosen ? `${FAMILY_NAMES[afi]} ` : ""}route in this view matches.`,
          ),
      page.isCut && note("The last prefix has more paths than are counted here."),
    ),
    pages("bottom"),
  ];
}
