// What moves: the noisiest prefixes and peers in the archive, and the watches.

import { getJson, getRows, hasStatus, inTime } from "./api.js";
import { html } from "./dom.js";
import { UNICAST } from "./families.js";
import { archiveSpan } from "./history.js";
import { exactTime, parseTime, utc } from "./time.js";
import { badge, boundedTable, note, number, numberIfKnown, panel, searchLink, table } from "./widgets.js";

/** @typedef {{prefix: string, peer: string, changes: number, withdrawals: number}} Noise */
/** @typedef {{name: string, family: string, filter: string, paths: number | null, prefixes: number | null, entered: number, viewState: string, viewStateReason: string}} Watch */

/** A span with a whole table's load in it takes too long to count, so shorter ones are tried. */
const WINDOWS = [3600, 600, 60];
const TOP = 8;
/** Enough of each family that a peer of both is ranked by its sum. */
const MOST_GROUPS = 1000;
const NOISE_PATIENCE = 4000;
export const NOISE_REST = 15_000;

/** @param {"prefix" | "peer"} column @param {Params} params @param {AbortSignal} signal */
async function noisiest(column, params, signal) {
  /** @type {Map<string, Noise>} */
  const sums = new Map();
  let doubt = "";
  for (const family of UNICAST) {
    const limit = column === "peer" ? MOST_GROUPS : TOP;
    /** @type {Page<Noise>} */
    const page = await getRows(`/bgp/${family}/history`, { ...params, "group-by": column, limit }, signal);
    if (page.state !== "synced" && page.rows.length) doubt = page.reason;
    for (const row of page.rows) {
      const { changes = 0, withdrawals = 0 } = sums.get(row[column]) ?? {};
      sums.set(row[column], { ...row, changes: changes + row.changes, withdrawals: withdrawals + row.withdrawals });
    }
  }
  const rows = [...sums.values()].sort((a, b) => b.changes - a.changes).slice(0, TOP);
  const link = (/** @type {Noise} */ row) =>
    searchLink(column === "peer" ? `peer ${row.peer}` : row.prefix, row[column]);
  if (!rows.length) return note("No change is recorded.");
  return [
    table(
      [
        [column === "peer" ? "Peer" : "Prefix", link, "mono"],
        ["Changes", (row) => number(row.changes), "figure"],
        ["Withdrawals", (row) => number(row.withdrawals), "figure"],
      ],
      rows,
    ),
    doubt &&
      html("p", { class: "note", title: doubt }, badge("stale", "incomplete"), "The archive has gaps in this time."),
  ];
}

/** @param {Span} span @param {string} view @param {AbortSignal} signal */
async function rankings({ from, until }, view, signal) {
  const params = { view, from: exactTime(from), until: exactTime(until) };
  const span = () => note(`Unicast, from ${utc(from)} to ${utc(until)}.`);
  return html(
    "div",
    { class: "halves" },
    panel("Noisiest prefixes", span(), await noisiest("prefix", params, signal)),
    panel("Noisiest peers", span(), await noisiest("peer", params, signal)),
  );
}

/** @param {Visit} visit */
export async function noisePanels({ place, signal }) {
  const unknown = (/** @type {string} */ why) => panel("Noisiest prefixes and peers", note(`Not known: ${why}.`));
  const archive = await archiveSpan(signal);
  if (typeof archive === "string") return unknown(archive);
  const until = Math.min(archive.until, parseTime(place.at) ?? archive.until);
  for (const from of new Set(WINDOWS.map((seconds) => Math.max(archive.from, until - seconds)))) {
    try {
      return await inTime(signal, (limited) => rankings({ from, until }, place.view, limited), NOISE_PATIENCE);
    } catch (error) {
      if (!hasStatus(error, 0)) throw error;
    }
  }
  return unknown("the changes of the last minute could not be counted in time");
}

/** @param {AbortSignal} signal */
export async function watchPanel(signal) {
  /** @type {{watches: Watch[]}} */
  const { watches } = await getJson("/bgp/watches", signal);
  if (!watches.length)
    return panel("Watches", note("None. A [[watch]] in the configuration keeps the count of a filter."));
  return panel(
    "Watches",
    boundedTable(
      [
        ["Watch", (watch) => watch.name],
        ["Prefixes", (watch) => numberIfKnown(watch.prefixes), "figure"],
        ["Paths", (watch) => numberIfKnown(watch.paths), "figure"],
        ["Entered", (watch) => number(watch.entered), "figure"],
        ["State", (watch) => [badge(watch.viewState), watch.viewState !== "synced" && watch.viewStateReason], "prose"],
        ["Filter", (watch) => `${watch.family} ${watch.filter}`, "mono prose"],
      ],
      watches,
      html("code", {}, "/bgp/watches"),
    ),
  );
}
