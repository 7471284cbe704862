// One prefix: its paths, its past, its ROAs and the prefixes around it.

import { getCount, getPaths } from "./api.js";
import { html } from "./dom.js";
import { routesExportBar } from "./export.js";
import { lengthOf } from "./families.js";
import { Freshness } from "./freshness.js";
import { pathGraph } from "./graph.js";
import { sideBySide } from "./path-columns.js";
import { pathRows } from "./path-rows.js";
import { ALL_FIELDS, byPrefix, ranked } from "./paths.js";
import { otherTables } from "./readings.js";
import { rpkiVerdicts } from "./rpki.js";
import { timelinePanel } from "./timeline.js";
import { caveat } from "./warnings.js";
import {
  badge,
  counted,
  failure,
  note,
  panel,
  scroller,
  searchLink,
  separated,
  skippable,
  suggestions,
  table,
} from "./widgets.js";

const MOST_COLUMNS = 4;
const MOST_DRAWN = 64;
const MOST_ROWS = 500;
const MOST_SPECIFICS = 10;
/** A hijack is often a more specific. Those of a shorter prefix would drown its own changes. @type {Record<string, number>} */
const SHORTEST_FOLLOWED_WHOLE = { ipv4: 12, ipv6: 28 };

/** @param {Path[]} paths */
const originsOf = (paths) => [...new Set(paths.map((path) => path.originAs))].filter((asn) => asn !== null);

/** @param {Path[]} paths */
const statesOf = (paths) => [...new Set(paths.map((path) => path.rpki))];

/** @param {Path[]} paths */
const originLinks = (paths) => separated(originsOf(paths).map((asn) => searchLink(`AS${asn}`)));

/** @param {"shorter" | "longer"} match @param {string} prefix @param {string} family @param {Visit} visit */
async function relatives(match, prefix, family, { scope, signal }) {
  const params = { ...scope, prefix, match };
  const limit = match === "longer" ? MOST_SPECIFICS : undefined;
  const page = await getPaths(family, { ...params, limit, fields: "prefix,best,asPath,originAs,rpki" }, signal);
  const all = byPrefix(page.rows);
  const groups = all.filter(([path]) => lengthOf(path.prefix) !== lengthOf(prefix));
  if (!groups.length) return note(page.state === "synced" ? "None." : "None is known.");
  const total = page.next && (await getCount(family, params, signal)).prefixes - (all.length - groups.length);
  return [
    table(
      [
        ["Prefix", ([path]) => searchLink(path.prefix), "mono"],
        ["Origin", originLinks, "mono prose"],
        ["Paths", (group) => group.length, "figure"],
        ["RPKI", (group) => statesOf(group).map((state) => badge(state))],
      ],
      groups,
    ),
    total && note(searchLink(`${prefix} longer`, `All ${counted(total, "more specific")}`)),
  ];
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
      statesOf(paths).map((state) => badge(state, `RPKI ${state}`)),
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

/** @param {Path[]} paths @param {number} most */
const ofAll = (paths, most) =>
  paths.length > most && note(`The first ${most} of ${counted(paths.length, "path")}. A download has them all.`);

/** @param {Path[]} paths the best first @param {Child} rpki */
function pathPanels(paths, rpki) {
  if (!paths.length) return rpki;
  const chosen = paths.slice(0, MOST_DRAWN);
  const isWide = paths.length > MOST_COLUMNS;
  return [
    panel(
      "Paths",
      sideBySide(chosen),
      ofAll(paths, MOST_DRAWN) ||
        (isWide && note(`All ${paths.length} paths are here: scroll sideways, or see them as rows below.`)),
    ),
    html(
      "div",
      { class: "split" },
      panel(
        "AS paths",
        skippable("graph", scroller(pathGraph(chosen))),
        note(
          "The best path is bold and origins are filled. Prepending is left out, and an AS in a loop is drawn twice.",
        ),
        ofAll(paths, MOST_DRAWN),
      ),
      rpki,
    ),
  ];
}

/** @param {import("./search.js").PrefixSearch} search @param {Visit} visit */
export async function prefixScreen({ family, target }, visit) {
  const { scope, signal, watch } = visit;
  const isAddress = !target.includes("/");
  const params = { ...scope, prefix: target, match: isAddress ? "longest" : undefined };
  // Any prefix that holds an address can become its longest match.
  const matching = { family, params: { ...params, match: isAddress ? "shorter" : undefined } };
  const isSmall = !isAddress && lengthOf(target) >= SHORTEST_FOLLOWED_WHOLE[family];
  const freshness = await Freshness.of(visit, [
    isSmall ? { family, params: { ...params, match: "longer" } } : matching,
  ]);
  let prefix = target;

  const main = visit.part(async (put) => {
    const page = await getPaths(family, { ...params, fields: ALL_FIELDS }, signal);
    const paths = ranked(page.rows);
    prefix = paths[0]?.prefix ?? target;
    freshness.shows(paths);
    put("paths", pathPanels(paths, panel("RPKI", await rpkiVerdicts(prefix, paths, visit).catch(failure))));
    if (paths.length > MOST_COLUMNS)
      put("rows", panel("Paths as rows", pathRows([paths.slice(0, MOST_ROWS)], MOST_ROWS), ofAll(paths, MOST_ROWS)));
    return [
      headline(target, paths),
      page.isCut && note("It has more paths than this page reads. A download has them all."),
      suggestions("Other tables of this view:", otherTables(target, family, watch.families)),
      caveat(page, watch),
    ];
  });
  await main.require();
  const around = (/** @type {"shorter" | "longer"} */ match) =>
    visit.part(() => relatives(match, prefix, family, visit)).element;
  return [
    html("div", { class: "title" }, main.element, freshness.control()),
    routesExportBar(family, params, signal),
    freshness.start(),
    timelinePanel(matching, visit),
    main.slot("paths"),
    html(
      "div",
      { class: "halves" },
      panel("Covering prefixes", around("shorter")),
      panel("More specific prefixes", around("longer")),
    ),
    main.slot("rows"),
  ];
}
