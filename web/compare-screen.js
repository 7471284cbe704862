// What differs between two peers, routers or times.

import { ApiError, apiUrl, getJson, getRows, hasStatus } from "./api.js";
import { COMPARED, compareForm } from "./compare-form.js";
import { html } from "./dom.js";
import { exportBar } from "./export.js";
import { FAMILY_NAMES, UNICAST } from "./families.js";
import { familiesIn, filtersFor } from "./filters.js";
import { asOf } from "./freshness.js";
import { PAGE_PREFIXES, pager } from "./pager.js";
import { asPathLinks } from "./path-rows.js";
import { peerWarning } from "./peers.js";
import { hrefOf } from "./place.js";
import { FamilyTabs, firstMatch } from "./tabs.js";
import { exactTime, parseTime, TIME_FORMS, utc } from "./time.js";
import { familiesOf, findView } from "./views.js";
import { caveat, viewWarnings } from "./warnings.js";
import { badge, failure, note, notice, number, panel, wrappingTable } from "./widgets.js";

/** @typedef {Record<string, string | number | string[] | null>} Values */
/** @typedef {{op: string, prefix: string, rd?: string, here: Values | null, there: Values | null}} Difference */
/** @typedef {{peer?: string, view?: string, at?: string}} Side */

/** @type {Record<string, string>} */
const OUTCOMES = { "only-here": "only A", "only-there": "only B", different: "different" };

/** @param {Side} side */
function nameOf({ peer, view, at }) {
  const time = parseTime(at ?? "");
  return [peer ? `peer ${peer}` : "best paths", view && `of ${view}`, time ? `at ${utc(time)}` : "now"]
    .filter(Boolean)
    .join(" ");
}

/** The search that finds its routes. A difference has less to go by than a path. @param {Difference} difference @param {string} family */
function queryOf({ prefix, rd }, family) {
  if (UNICAST.includes(family)) return prefix;
  if (family === "evpn") return `rd ${rd} evpn`;
  return rd ? `rd ${rd} ${prefix}` : `labeled ${prefix}`;
}

/** @param {Difference} difference @param {Values | null} values @param {Side} side @param {string} family */
function sideCell(difference, values, { view, at }, family) {
  if (!values) return html("span", { class: "note" }, "no route");
  const { peer, asPath, ...others } = values;
  const q = queryOf(difference, family);
  return [
    asPath !== undefined && [asPathLinks(String(asPath)), " "],
    Object.entries(others).map(
      ([name, value]) => `${COMPARED[name] ?? name} ${[value ?? []].flat().join(" ") || "none"} `,
    ),
    html("span", { class: "description" }, html("a", { href: hrefOf({ q, view, at }) }, `from ${peer}`)),
  ];
}

/** The warnings above the screen are only of A's view. @param {Side} a @param {Side} b @param {Visit} visit */
function sideWarnings(a, b, visit) {
  const { watch, signal } = visit;
  const ofPeer = (/** @type {Side} */ { peer, view = "", at = "" }) =>
    peer && peerWarning(peer, { scope: { view, at }, signal, view: findView(watch.views, view) ?? visit.view });
  const load = async () => {
    const other = findView(watch.views, b.view ?? "");
    const isWatched = other !== watch.view && a.at === b.at;
    const ofView = other ? viewWarnings(watch, other) : notice("bad", `View ${b.view} is gone.`);
    return [isWatched && ofView, await ofPeer(a), await ofPeer(b)];
  };
  return visit.polledPart(load, { placeholder: "" }).element;
}

/** @param {string | undefined} typed */
function otherTime(typed) {
  if (!typed || typed === "now") return typed;
  const time = parseTime(typed);
  if (time === undefined) throw new ApiError(400, `"${typed}" is not a time. Write ${TIME_FORMS}.`);
  return exactTime(time);
}

/** @param {import("./search.js").CompareSearch} search @param {Visit} visit */
async function results(search, visit) {
  const { place, scope, signal, watch } = visit;
  const { against, filters } = search;
  const at = otherTime(against.at);
  const a = { ...scope, peer: filters.peer?.join() };
  const b = { peer: against.peer ?? a.peer, view: against.view ?? a.view, at: at === "now" ? "" : (at ?? a.at) };
  // A family that only the other view has differs too.
  const other = findView(watch.views, b.view) ?? visit.view;
  const families = familiesIn(search, [...watch.families, ...familiesOf(watch.views, other)]);
  const paramsOf = (/** @type {string} */ family) => ({
    ...scope,
    ...filtersFor(family, filters),
    "against-peer": against.peer,
    "against-view": against.view,
    "against-at": at,
    fields: against.by ?? "asPath",
    op: against.show,
  });
  const route = (/** @type {string} */ family) => `/bgp/${family}/diff`;
  const { family, page, isOfAll } = await firstMatch(families, place.afi, (name) =>
    getRows(route(name), { ...paramsOf(name), after: place.after, limit: PAGE_PREFIXES }, signal),
  );
  const tabs = new FamilyTabs(families, visit, async (name) => {
    const counts = await getJson(apiUrl(route(name), { ...paramsOf(name), count: "true" }), signal);
    return `${number(counts.onlyHere)} only A, ${number(counts.onlyThere)} only B, ${number(counts.different)} different`;
  });
  tabs.select(family);
  const csv = {
    label: "CSV",
    url: apiUrl(route(family), { ...paramsOf(family), format: "csv" }),
    file: `diff-${family}.csv`,
  };
  /** @type {Column<Difference>[]} */
  const columns = [
    ["Prefix", ({ rd, prefix }) => [prefix, rd && html("span", { class: "description" }, rd)], "mono"],
    ["Difference", ({ op }) => badge(op === "different" ? op : "best", OUTCOMES[op])],
    [`A: ${nameOf(a)}`, (row) => sideCell(row, row.here, a, family), "mono prose side-a"],
    [`B: ${nameOf(b)}`, (row) => sideCell(row, row.there, b, family), "mono prose side-b"],
  ];
  const nothing = `Nothing ${place.after ? "more " : ""}differs${isOfAll ? "" : ` in ${FAMILY_NAMES[family]}`}.`;
  return [
    exportBar(apiUrl(route(family), paramsOf(family)), [csv], signal),
    !(a.at && b.at) && asOf(),
    html("div", { class: "title" }, tabs.element, pager(page.next, "top", family)),
    sideWarnings(a, b, visit),
    caveat({ ...page, reason: page.reason.replace(/\bhere:/, "A:").replace(/\bthere:/, "B:") }, watch),
    panel("Differences", page.rows.length ? wrappingTable(columns, page.rows) : note(nothing)),
    pager(page.next, "bottom", family),
  ];
}

/** @param {import("./search.js").CompareSearch} search @param {Visit} visit */
export async function compareScreen(search, visit) {
  const { peer, view, at } = search.against;
  const outcome =
    peer || view || at
      ? // The form stays, to put a wrong side right.
        await results(search, visit).catch((error) => {
          if (!hasStatus(error, 400, 404, 409)) throw error;
          return failure(error);
        })
      : note("Give B another peer, view or time. Of each prefix, the most preferred path of each side is compared.");
  return [html("h1", {}, "Compare"), compareForm(search, visit), outcome];
}
