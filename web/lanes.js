// Draws a history: a lane for each peer, coloured by origin, with a mark for each change.

import { differences, particulars } from "./differences.js";
import { html, svg } from "./dom.js";
import { destinationOf } from "./paths.js";
import { exactTime, timeOfDay, utc } from "./time.js";
import { counted, note, searchLink } from "./widgets.js";

/** @typedef {import("./history.js").History} History */
/** @typedef {import("./history.js").Change} Change */
/** @typedef {import("./history.js").Lane} Lane */
/** @typedef {ReturnType<typeof coloursOf>} Colours */

/** Beyond this many, lanes without a change are left out. */
const FEW_LANES = 12;
const MOST_LANES = 64;
/** The first is quiet, for the usual origin. The others take turns. */
const COLOURS = 4;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const DAY = 86_400;
/** @type {Record<string, string>} */
const SHAPES = { announce: "M0 3v16", withdraw: "M-4 7l8 8m0-8l-8 8", "new-origin": "M0 1l8 10l-8 10l-8-10z" };

/** @param {number | null | undefined} asn */
export const originName = (asn) => (asn == null ? "none" : `AS${asn}`);

/** @param {Change} change */
export function detailOf(change) {
  if (change.op === "withdraw") return "";
  if (!change.replaced) return particulars(change);
  return differences(change.replaced, change) || "other attributes";
}

/** Each origin's class, the longest-lived first. @param {Lane[]} lanes */
function coloursOf(lanes) {
  /** @type {Map<number | null, number>} */
  const times = new Map();
  for (const { path, from, until } of lanes.flatMap((lane) => lane.stretches))
    times.set(path.originAs, (times.get(path.originAs) ?? 0) + until - from);
  const origins = [...times].sort((a, b) => b[1] - a[1]);
  return new Map(origins.map(([asn], at) => [asn, `origin-${at && 1 + ((at - 1) % (COLOURS - 1))}`]));
}

/** @param {Lane} lane */
const hasNewOrigin = (lane) => lane.changes.some((change) => "oldOrigin" in change);

/** If not all fit, a new origin comes before other changes. @param {Lane[]} lanes */
function chosen(lanes) {
  const moving = lanes.length > FEW_LANES ? lanes.filter((lane) => lane.changes.length) : lanes;
  const urgent = (moving.length ? moving : lanes.slice(0, FEW_LANES))
    .toSorted((a, b) => Number(hasNewOrigin(b)) - Number(hasNewOrigin(a)))
    .slice(0, MOST_LANES);
  const order = (/** @type {Lane} */ { path }) => `${destinationOf(path)} ${path.peer}`;
  return urgent.sort((a, b) => order(a).localeCompare(order(b), "en", { numeric: true }));
}

/** @param {Change} change @param {string} x */
function mark(change, x) {
  const kind = "oldOrigin" in change ? "new-origin" : change.op;
  return svg(
    "svg",
    { class: `mark ${kind}`, x },
    svg("title", {}, `${utc(change.time)}: ${change.op} ${change.asPath}. ${detailOf(change)}`),
    svg("path", { class: "reach", d: "M-6 0h12v22h-12z" }),
    svg("path", { d: SHAPES[kind] }),
  );
}

/** @param {Path} path @param {boolean} namesDestination */
const laneName = (path, namesDestination) =>
  html(
    "div",
    { class: "lane-name" },
    namesDestination && `${destinationOf(path)} from `,
    path.peer,
    path.pathId > 0 && ` id ${path.pathId}`,
    html("span", { class: "description" }, `AS${path.peerAs}`),
  );

/** @param {Lane} lane @param {History} history @param {Colours} colours @param {number | undefined} shown @param {(time: number) => string} hrefAt */
function drawLane({ stretches, changes }, { from, until, gaps }, colours, shown, hrefAt) {
  const within = (/** @type {number} */ time) => Math.min(Math.max(time, from), until);
  const share = (/** @type {number} */ seconds) => `${((100 * seconds) / (until - from || 1)).toFixed(3)}%`;
  const x = (/** @type {number} */ time) => share(within(time) - from);
  // The list of changes has the same links for a keyboard.
  const link = (/** @type {number} */ time, /** @type {Element} */ shape) =>
    svg("a", { href: hrefAt(time), tabindex: -1 }, shape);
  const bars = stretches.map(({ path, from: start, until: end }) => {
    const box = { x: x(start), y: 5, width: share(within(end) - within(start)), height: 12 };
    return link(start, svg("rect", { class: colours.get(path.originAs), ...box }, svg("title", {}, path.asPath)));
  });
  const newOriginsOnTop = changes.toSorted((a, b) => Number("oldOrigin" in a) - Number("oldOrigin" in b));
  const hasCursor = shown !== undefined && shown === within(shown);
  return svg(
    "svg",
    { class: "lane", "aria-hidden": "true" },
    bars,
    gaps.map((gap) => svg("line", { class: "gap", x1: x(gap.from), x2: x(gap.until), y1: "50%", y2: "50%" })),
    newOriginsOnTop.map((change) => link(change.time, mark(change, x(change.time)))),
    hasCursor && svg("line", { class: "cursor", x1: x(shown), x2: x(shown), y2: "100%" }),
  );
}

/** @param {Span} span */
function axis({ from, until }) {
  const label = (/** @type {number} */ time) =>
    until - from > DAY / 2 ? exactTime(time).slice(5, 16).replace("T", " ") : timeOfDay(time);
  return html(
    "div",
    { class: "axis" },
    TICKS.map((part) => html("span", {}, label(from + part * (until - from)))),
  );
}

/** @param {Colours} colours @param {boolean} hasGaps */
function legend(colours, hasGaps) {
  const key = (/** @type {string} */ kind, /** @type {Child} */ text) =>
    html("span", {}, html("i", { class: kind }), text);
  return html(
    "div",
    { class: "legend" },
    [...colours].map(([asn, kind]) => key(kind, asn === null ? "no origin" : searchLink(`AS${asn}`))),
    hasGaps && key("gap", "not fully known"),
    html("span", {}, html("b", { class: "bad" }, "◆"), " new origin"),
    html("span", {}, html("b", {}, "|"), " announce"),
    html("span", {}, html("b", {}, "×"), " withdraw"),
  );
}

/** @param {History} history @param {number | undefined} shown the time of the table on the screen @param {(time: number) => string} hrefAt */
export function drawLanes(history, shown, hrefAt) {
  const { lanes, gaps } = history;
  const colours = coloursOf(lanes);
  const drawn = chosen(lanes);
  const hasSeveral = new Set(lanes.map(({ path }) => destinationOf(path))).size > 1;
  const rows = drawn.map((lane) => [laneName(lane.path, hasSeveral), drawLane(lane, history, colours, shown, hrefAt)]);
  const left = lanes.length - drawn.length;
  const isSteady = lanes.every((lane) => drawn.includes(lane) || !lane.changes.length);
  return [
    html("div", { class: "lanes" }, rows, axis(history)),
    legend(colours, gaps.length > 0),
    left > 0 && note(`${counted(left, "more path")} ${isSteady ? "had no change" : "did not fit"}.`),
  ];
}
