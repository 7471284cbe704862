// Draws a history: a lane for each peer, coloured by origin, with a mark for each change.

import { differences, particulars } from "./differences.js";
import { html, svg } from "./dom.js";
import { destinationOf } from "./paths.js";
import { exactTime, timeOfDay, utc } from "./time.js";
import { counted, note, searchLink } from "./widgets.js";

/** @typedef {import("./history.js").History} History */
/** @typedef {import("./history.js").Change} Change */
/** @typedef {import("./history.js").Lane} Lane */

/** Beyond this many, lanes without a change are left out. */
const FEW_LANES = 12;
const MOST_LANES = 64;
/** The first is quiet, for the usual origin. The others take turns. */
const COLOURS = 4;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const DAY = 86_400;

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

/** @param {History} history @param {number | undefined} shown the time of the table on the screen @param {(time: number) => string} hrefAt */
export function drawLanes({ from, until, lanes, gaps }, shown, hrefAt) {
  const share = (/** @type {number} */ seconds) => `${((100 * seconds) / (until - from || 1)).toFixed(3)}%`;
  const x = (/** @type {number} */ time) => share(Math.min(Math.max(time, from), until) - from);
  const bar = (/** @type {Span} */ span, /** @type {string | undefined} */ kind, title = "") =>
    svg(
      "rect",
      {
        class: kind,
        y: 5,
        height: 12,
        x: x(span.from),
        width: share(Math.max(0, Math.min(span.until, until) - Math.max(span.from, from))),
      },
      svg("title", {}, title),
    );
  // The list of changes has the same links for a keyboard.
  const link = (/** @type {number} */ time, /** @type {Element} */ shape) =>
    svg("a", { href: hrefAt(time), tabindex: -1 }, shape);
  const colours = coloursOf(lanes);
  const mark = (/** @type {Change} */ change) => {
    const kind = "oldOrigin" in change ? "new-origin" : change.op;
    const title = `${utc(change.time)}: ${change.op} ${change.asPath}. ${detailOf(change)}`;
    const shape = { announce: "M0 3v16", withdraw: "M-4 7l8 8m0-8l-8 8", "new-origin": "M0 1l8 10l-8 10l-8-10z" }[kind];
    const parts = [
      svg("title", {}, title),
      svg("path", { class: "reach", d: "M-6 0h12v22h-12z" }),
      svg("path", { d: shape }),
    ];
    return link(change.time, svg("svg", { class: `mark ${kind}`, x: x(change.time) }, parts));
  };
  const drawn = chosen(lanes);
  const hasSeveral = new Set(lanes.map(({ path }) => destinationOf(path))).size > 1;
  const rows = drawn.map(({ path, stretches, changes }) => [
    html(
      "div",
      { class: "lane-name" },
      hasSeveral && `${destinationOf(path)} from `,
      path.peer,
      path.pathId > 0 && ` id ${path.pathId}`,
      html("span", { class: "description" }, `AS${path.peerAs}`),
    ),
    svg(
      "svg",
      { class: "lane", "aria-hidden": "true" },
      stretches.map((stretch) =>
        link(stretch.from, bar(stretch, colours.get(stretch.path.originAs), stretch.path.asPath)),
      ),
      gaps.map((gap) => svg("line", { class: "gap", x1: x(gap.from), x2: x(gap.until), y1: "50%", y2: "50%" })),
      changes.toSorted((a, b) => Number("oldOrigin" in a) - Number("oldOrigin" in b)).map(mark),
      shown !== undefined &&
        shown >= from &&
        shown <= until &&
        svg("line", { class: "cursor", x1: x(shown), x2: x(shown), y2: "100%" }),
    ),
  ]);
  const label = (/** @type {number} */ time) =>
    until - from > DAY / 2 ? exactTime(time).slice(5, 16).replace("T", " ") : timeOfDay(time);
  const key = (/** @type {string} */ kind, /** @type {Child} */ text) =>
    html("span", {}, html("i", { class: kind }), text);
  const left = lanes.length - drawn.length;
  const isSteady = lanes.every((lane) => drawn.includes(lane) || !lane.changes.length);
  return [
    html(
      "div",
      { class: "lanes" },
      rows,
      html(
        "div",
        { class: "axis" },
        TICKS.map((part) => html("span", {}, label(from + part * (until - from)))),
      ),
    ),
    html(
      "div",
      { class: "legend" },
      [...colours].map(([asn, kind]) => key(kind, asn === null ? "no origin" : searchLink(`AS${asn}`))),
      gaps.length > 0 && key("gap", "not fully known"),
      html("span", {}, html("b", { class: "bad" }, "◆"), " new origin"),
      html("span", {}, html("b", {}, "|"), " announce"),
      html("span", {}, html("b", {}, "×"), " withdraw"),
    ),
    left > 0 && note(`${counted(left, "more path")} ${isSteady ? "had no change" : "did not fit"}.`),
  ];
}
