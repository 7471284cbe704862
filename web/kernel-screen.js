// The routes of a mirrored kernel table, and the state of the mirrors.

import { ApiError, apiUrl, getJson, getRows } from "./api.js";
import { html } from "./dom.js";
import { exportBar } from "./export.js";
import { asOf } from "./freshness.js";
import { PAGE_PREFIXES, pager } from "./pager.js";
import { FamilyTabs, firstMatch } from "./tabs.js";
import {
  age,
  badge,
  counted,
  note,
  notice,
  numberIfKnown,
  panel,
  searchLink,
  table,
  wrappingTable,
} from "./widgets.js";

/** @typedef {{prefix: string, table: number, vrf: string | null, protocol: string, type: string, metric: number, selected: boolean, nextHops: string[], interface: string | null, lastUpdate: number}} Route */
/** @typedef {{source: string, viewState: string, viewStateReason: string, routes: {ipv4: number | null, ipv6: number | null}}} Mirror */

/** @type {Column<Route>[]} */
const ROUTE_COLUMNS = [
  ["Prefix", (route) => route.prefix, "mono"],
  [
    "Status",
    (route) => [route.selected && badge("best", "selected"), route.type !== "unicast" && badge("unknown", route.type)],
  ],
  ["Protocol", (route) => route.protocol],
  ["Next hops", (route) => route.nextHops.join(", "), "mono prose"],
  ["Interface", (route) => route.interface],
  ["Metric", (route) => route.metric, "figure minor"],
  ["Table", (route) => [route.table, route.vrf && html("span", { class: "description" }, route.vrf)], "minor"],
  ["Age", (route) => age(route.lastUpdate), "figure"],
];

/** Nothing if there is no mirror. @param {Visit} visit */
export function mirrorPanel(visit) {
  if (visit.place.at) return null;
  const load = async () => {
    /** @type {{mirrors: Mirror[]}} */
    const { mirrors } = await getJson("/kernel/status", visit.signal);
    /** @type {Column<Mirror>[]} */
    const columns = [
      ["Source", ({ source }) => searchLink(source === "kernel" ? source : `kernel router ${source}`, source)],
      ["IPv4", ({ routes }) => numberIfKnown(routes.ipv4), "figure"],
      ["IPv6", ({ routes }) => numberIfKnown(routes.ipv6), "figure"],
      ["State", (mirror) => [badge(mirror.viewState), mirror.viewStateReason], "prose"],
    ];
    return (
      mirrors.length > 0 && panel("Kernel tables", note("Routes in all tables together."), table(columns, mirrors))
    );
  };
  return visit.polledPart(load, { placeholder: "" }).element;
}

/** @param {Standing} reply */
const doubt = ({ state, reason }) =>
  state !== "synced" && notice("warn", html("strong", {}, `The mirror is ${state}:`), ` ${reason}.`);

/** @param {import("./search.js").KernelSearch} search @param {Visit} visit */
export async function kernelScreen({ families, params }, visit) {
  const { place, signal } = visit;
  if (place.at) throw new ApiError(400, "The kernel's table has no past.");
  const { family, page } = await firstMatch(families, place.afi, (name) =>
    getRows(`/kernel/${name}`, { ...params, after: place.after, limit: PAGE_PREFIXES }, signal),
  );
  const tabs = new FamilyTabs(families, visit, async (name) => {
    const { paths } = await getJson(apiUrl(`/kernel/${name}`, { ...params, count: "true" }), signal);
    return counted(paths, "route");
  });
  tabs.select(family);
  const url = (/** @type {string} */ format) => apiUrl(`/kernel/${family}`, { ...params, format });
  const downloads = ["csv", "json"].map((format) => ({
    label: format.toUpperCase(),
    url: url(format),
    file: `kernel-${family}.${format}`,
  }));
  const words = Object.entries(params).map((pair) => pair.join(" "));
  const rows = wrappingTable(ROUTE_COLUMNS, page.rows);
  return [
    html("h1", {}, words.length ? `Kernel routes: ${words.join(", ")}` : "Kernel routes"),
    !params.table && !params.vrf && note('Of the main table. Add "table all", "table local" or "vrf NAME" for others.'),
    exportBar(url("ndjson"), downloads, signal),
    asOf(),
    html("div", { class: "title" }, tabs.element, pager(page.next, "top", family)),
    doubt(page),
    panel("Routes", page.rows.length ? rows : note("No kernel route matches.")),
    pager(page.next, "bottom", family),
    mirrorPanel(visit),
  ];
}
