// The small parts that all screens are made of.

import { ApiError } from "./api.js";
import { fill, html } from "./dom.js";
import { searchHref } from "./place.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {Record<string, string>} */
const TONES = {
  valid: "good",
  synced: "good",
  Established: "good",
  announce: "good",
  best: "accent",
  "not-found": "plain",
  loading: "warn",
  stale: "warn",
};

/** @param {number} value */
export const number = (value) => value.toLocaleString("en-US");

/** @param {number} count @param {string} one */
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** @param {number} seconds since 1970 */
export const utc = (seconds) => `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;

/** @param {number} seconds since 1970 */
export function age(seconds) {
  const passed = Math.max(0, Date.now() / 1000 - seconds);
  const units = /** @type {const} */ ([
    [31_557_600, "y"],
    [86_400, "d"],
    [3600, "h"],
    [60, "m"],
  ]);
  const [size, unit] = units.find(([size]) => passed >= size) ?? [1, "s"];
  return html("span", { title: utc(seconds) }, `${Math.floor(passed / size)}${unit}`);
}

/** A state that is not known to be harmless is red. @param {string | null | undefined} state */
export const badge = (state, text = state) => state && html("span", { class: `badge ${TONES[state] ?? "bad"}` }, text);

/** @param {string} query @param {Child} text */
export const searchLink = (query, text = query) => html("a", { href: searchHref(query) }, text);

/** @param {Child[]} children */
export const note = (...children) => html("p", { class: "note" }, ...children);

export const loading = () => html("p", { class: "note loading", role: "status" }, "Loading…");

/** @param {unknown} error */
export const failure = (error) =>
  html(
    "p",
    { class: "notice bad", role: "alert" },
    error instanceof ApiError ? error.message : `The reply broke off or cannot be read (${error}).`,
  );

/** @param {string} title @param {Child[]} children */
export const panel = (title, ...children) =>
  html("section", { "aria-label": title }, html("h2", {}, title), ...children);

/** What is too wide scrolls by itself, and takes the focus so that the arrow keys work. @param {Child} content */
export const scroller = (content) => html("div", { class: "scroller", tabindex: 0 }, content);

/** @template R @typedef {[heading: string, cell: (row: R) => Child, className?: string]} Column */

/** @template R @param {Column<R>[]} columns @param {R[]} rows @param {(row: R) => string | false} classOf */
export function table(columns, rows, classOf = () => false) {
  const headings = columns.map(([heading, , className]) => html("th", { scope: "col", class: className }, heading));
  const cells = (/** @type {R} */ row) =>
    columns.map(([, cell, className]) => html("td", { class: className }, cell(row)));
  const body = rows.map((row) => html("tr", { class: classOf(row) }, cells(row)));
  return scroller(html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, body)));
}

/** A part of a screen that does not hold up the rest. @param {Promise<Child>} content */
export function later(content) {
  const slot = html("div", {}, loading());
  content.then(
    (child) => fill(slot, child),
    (error) => fill(slot, failure(error)),
  );
  return slot;
}
