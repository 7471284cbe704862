// The small parts that all screens are made of.

import { ApiError } from "./api.js";
import { delegate, html } from "./dom.js";
import { here, searchHref } from "./place.js";
import { duration, now, parseTime, utc } from "./time.js";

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
  connected: "good",
  different: "warn",
  unknown: "plain",
};
const FEW_ROWS = 3;
const MOST_ROWS = 500;

/** @param {number} value */
export const number = (value) => value.toLocaleString("en-US");

/** @param {number | null} count */
export const numberIfKnown = (count) => (count === null ? "not known" : number(count));

/** @param {number} count @param {string} one */
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** How long before the table's own time. @param {number} time */
export const age = (time) => html("span", { title: utc(time) }, duration((parseTime(here().at) ?? now()) - time));

/** A state that is not known to be harmless is red. @param {string | null | undefined} state */
export const badge = (state, text = state) => state && html("span", { class: `badge ${TONES[state] ?? "bad"}` }, text);

/** @param {string} query @param {Child} text */
export const searchLink = (query, text = query) => html("a", { href: searchHref(query) }, text);

/** @param {Child[]} children */
export const note = (...children) => html("p", { class: "note" }, ...children);

export const loading = () => html("p", { class: "note loading", role: "status" }, "Loading…");

/** @param {"bad" | "warn" | "plain"} tone @param {Child[]} children */
export const notice = (tone, ...children) =>
  html("p", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, ...children);

/** @param {unknown} error */
export const causeOf = (error) =>
  error instanceof ApiError ? error.message : `The reply broke off or cannot be read (${error}).`;

/** @param {unknown} error */
export const failure = (error) => notice("bad", causeOf(error));

/** @param {Child[]} items */
export const separated = (items, separator = ", ") =>
  items.filter(Boolean).map((item, at) => [at > 0 && separator, item]);

/** @param {string} lead @param {string[]} searches */
export const suggestions = (lead, searches) =>
  searches.length > 0 &&
  note(
    `${lead} `,
    separated(
      searches.map((query) => html("code", {}, searchLink(query))),
      " or ",
    ),
  );

/** @param {string} id keeps the focus on it when it is followed @param {string} href @param {boolean} isCurrent @param {Child[]} children */
export const tab = (id, href, isCurrent, ...children) =>
  html("a", { id, class: "button", href, "aria-current": isCurrent && "true" }, ...children);

/** @param {string} title @param {Child[]} children */
export const panel = (title, ...children) =>
  html("section", { "aria-label": title }, html("h2", {}, title), ...children);

/** What is too wide scrolls by itself, and takes the focus so that the arrow keys work. @param {Child} content */
export const scroller = (content) => html("div", { class: "scroller", tabindex: 0 }, content);

/** Lets a keyboard pass all the links in it at once. @param {string} name @param {Child} content */
export const skippable = (name, content) =>
  html(
    "div",
    { class: "skippable" },
    html("button", { class: "skip" }, `Skip this ${name}`),
    content,
    html("div", { tabindex: -1 }),
  );

delegate("click", ".skip", (button) => {
  const end = button.parentElement?.lastElementChild;
  if (end instanceof HTMLElement) end.focus();
});

/** @template R @param {Column<R>[]} columns @param {R[]} rows @param {(row: R) => string | false} classOf */
export function table(columns, rows, classOf = () => false) {
  const headings = columns.map(([heading, , className]) => html("th", { scope: "col", class: className }, heading));
  const cells = (/** @type {R} */ row) =>
    columns.map(([, cell, className]) => html("td", { class: className }, cell(row)));
  const body = rows.map((row) => html("tr", { class: classOf(row) }, cells(row)));
  const whole = scroller(html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, body)));
  return rows.length > FEW_ROWS ? skippable("table", whole) : whole;
}

/** One whose rows wrap over lines on a phone. @template R @param {Column<R>[]} columns @param {R[]} rows @param {(row: R) => string | false} [classOf] */
export const wrappingTable = (columns, rows, classOf) =>
  html("div", { class: "path-rows" }, table(columns, rows, classOf));

/** @template R @param {Column<R>[]} columns @param {R[]} rows @param {Child} whole leads to all of them @param {(row: R) => string | false} [classOf] */
export const boundedTable = (columns, rows, whole, classOf) => [
  table(columns, rows.slice(0, MOST_ROWS), classOf),
  rows.length > MOST_ROWS && note(`The first ${MOST_ROWS} of ${number(rows.length)}. See `, whole, "."),
];
