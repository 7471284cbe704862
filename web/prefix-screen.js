// One prefix: its paths, its ROAs and the prefixes around it.

import { apiUrl, getCount, getJson, getPaths } from "./api.js";
import { fill, html } from "./dom.js";
import { routesExportBar } from "./export.js";
import { pathGraph } from "./graph.js";
import { ALL_FIELDS, byPrefix, pathRows, ranked, sideBySide } from "./paths.js";
import { liveTail, tailSwitch } from "./tail.js";
import { badge, counted, later, note, panel, scroller, searchLink, table } from "./widgets.js";

/** @typedef {import("./api.js").Path} Path */
/** @typedef {import("./api.js").Afi} Afi */
/** @typedef {{prefix: string, maxLength: number, asn: number}} Roa */

const MOST_COLUMNS = 4;
const MOST_DRAWN = 64;
const MOST_ROWS = 500;
const MOST_SPECIFICS = 10;

/** @param {string} prefix */
const lengthOf = (prefix) => Number(prefix.split("/")[1] ?? (prefix.includes(":") ? 128 : 32));

/** @param {Path[]} paths */
const originsOf = (paths) => [...new Set(paths.map((path) => path.originAs))].filter((asn) => asn !== null);

/** @param {Path[]} paths */
const statesOf = (paths) => [...new Set(paths.map((path) => path.rpki))].map((state) => badge(state, `RPKI ${state}`));

/** @param {Path[]} paths */
const originLinks = (paths) => originsOf(paths).flatMap((asn, at) => [at > 0 && ", ", searchLink(`AS${asn}`)]);

/** @param {string} prefix @param {Path[]} paths @param {AbortSignal} signal */
async function roaTable(prefix, paths, signal) {
  /** @type {{loaded: boolean, lastError: string | null, roas: Roa[]}} */
  const { loaded, lastError, roas } = await getJson(apiUrl("/rpki", { prefix }), signal);
  const warning = lastError && html("p", { class: "notice warn" }, `The ROAs may be out of date: ${lastError}`);
  if (!loaded) return [warning, note("No ROAs are loaded, so origins are not validated.")];
  if (!roas.length) return [warning, note(badge("not-found"), " No ROA covers this prefix.")];
  const verdict = (/** @type {Roa} */ roa) => {
    if (roa.asn === 0) return badge("invalid", "allows no origin");
    if (paths.length && !originsOf(paths).includes(roa.asn)) return badge("not-found", "other origin");
    if (lengthOf(prefix) > roa.maxLength) return badge("invalid", `/${lengthOf(prefix)} is too long`);
    return paths.length > 0 && badge("valid", "matches");
  };
  return [
    warning,
    table(
      [
        ["ROA", (roa) => searchLink(roa.prefix), "mono"],
        ["Max length", (roa) => roa.maxLength, "figure"],
        ["Origin", (roa) => searchLink(`AS${roa.asn}`), "mono"],
        ["Verdict", verdict],
      ],
      roas,
    ),
  ];
}

/** @param {"shorter" | "longer"} match @param {string} prefix @param {Afi} afi @param {string} view @param {AbortSignal} signal */
async function relatives(match, prefix, afi, view, signal) {
  const params = { view, prefix, match };
  const limit = match === "longer" ? MOST_SPECIFICS : undefined;
  const { paths, next } = await getPaths(afi, { ...params, limit, fields: "prefix,best,asPath,originAs,rpki" }, signal);
  const all = byPrefix(paths);
  const groups = all.filter(([path]) => lengthOf(path.prefix) !== lengthOf(prefix));
  if (!groups.length) return note("None.");
  const rows = table(
    [
      ["Prefix", ([path]) => searchLink(path.prefix), "mono"],
      ["Origin", originLinks, "mono"],
      ["Paths", (group) => group.length, "figure"],
      ["RPKI", (group) => [...new Set(group.map((path) => path.rpki))].map((state) => badge(state))],
    ],
    groups,
  );
  const linkToAll = (/** @type {{prefixes: number}} */ { prefixes }) =>
    note(searchLink(`${prefix} longer`, `All ${counted(prefixes - (all.length - groups.length), "more specific")}`));
  return [rows, next && later(getCount(afi, params, signal).then(linkToAll))];
}

/** @param {string} target @param {Path[]} paths the best first */
function headline(target, paths) {
  const [first] = paths;
  if (!first)
    return [
      html("h1", { class: "mono" }, target),
      note(`No route ${target.includes("/") ? "for exactly this prefix" : "holds this address"} in this view.`),
    ];
  const origins = originsOf(paths).length;
  const reason = paths.length === 1 ? "the only path" : first.selectionReason;
  return [
    html(
      "h1",
      {},
      html("span", { class: "mono" }, first.prefix),
      " ",
      statesOf(paths),
      origins > 1 && badge("stale", `${origins} origins`),
    ),
    html(
      "p",
      { id: "summary" },
      !target.includes("/") && `Longest match for ${target} · `,
      counted(paths.length, "path"),
      origins > 0 && [" · origin ", originLinks(paths)],
      first.best ? [` · best from ${first.peer}, reason: `, html("strong", {}, reason)] : " · none is best",
    ),
  ];
}

/** @param {Path[]} paths the best first */
function comparison(paths) {
  const ofAll = (/** @type {number} */ most) =>
    paths.length > most && note(`The first ${most} of ${counted(paths.length, "path")}. A download has them all.`);
  const chosen = paths.slice(0, MOST_DRAWN);
  return {
    columns:
      paths.length > 0 &&
      panel(
        "Paths",
        sideBySide(chosen),
        ofAll(MOST_DRAWN) ||
          (paths.length > MOST_COLUMNS &&
            note(`All ${paths.length} paths are here: scroll sideways, or see them as rows below.`)),
      ),
    graph:
      paths.length > 0 &&
      panel(
        "AS paths",
        scroller(pathGraph(chosen)),
        note("The best path is bold and origins are filled. Prepending is left out."),
        ofAll(MOST_DRAWN),
      ),
    rows:
      paths.length > MOST_COLUMNS &&
      panel("Paths as rows", pathRows([paths.slice(0, MOST_ROWS)], MOST_ROWS), ofAll(MOST_ROWS)),
  };
}

/** @param {import("./search.js").PrefixSearch} search @param {import("./place.js").Place} place @param {AbortSignal} signal */
export async function prefixScreen({ afi, target }, { view, live }, signal) {
  const isAddress = !target.includes("/");
  const params = { view, prefix: target, match: isAddress ? "longest" : undefined };
  const [head, body, around] = [html("div"), html("div"), html("div")];
  let aroundBasis = "";

  async function load() {
    const page = await getPaths(afi, { ...params, fields: ALL_FIELDS }, signal);
    const paths = ranked(page.paths);
    const prefix = paths[0]?.prefix ?? target;
    const { columns, graph, rows } = comparison(paths);
    const basis = String([prefix, originsOf(paths).sort(), [...new Set(paths.map((path) => path.rpki))].sort()]);
    // Most live changes leave these panels as they are, and fetching them anew would make them flicker.
    if (basis !== aroundBasis)
      fill(
        around,
        panel("RPKI", later(roaTable(prefix, paths, signal))),
        panel("Covering prefixes", later(relatives("shorter", prefix, afi, view, signal))),
        panel("More specific prefixes", later(relatives("longer", prefix, afi, view, signal))),
      );
    aroundBasis = basis;
    const scrolled = body.querySelector(".scroller")?.scrollLeft ?? 0;
    fill(
      head,
      headline(target, paths),
      page.isCut && note("It has more paths than this page reads. A download has them all."),
    );
    fill(body, columns, html("div", { class: graph && "split" }, graph, around), rows);
    body.querySelector(".scroller")?.scrollTo(scrolled, 0);
    return page.version;
  }

  const version = await load();
  // Any prefix that holds an address can become its longest match.
  const followed = { ...params, match: isAddress ? "shorter" : undefined };
  const tail = live && liveTail(afi, followed, version, signal, async () => void (await load()));
  return [html("div", { class: "title" }, head, tailSwitch()), routesExportBar(afi, params, signal), tail, body];
}
