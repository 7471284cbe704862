// The timeline of a prefix: which time it shows, and the list of its changes.

import { delegate, html } from "./dom.js";
import { archiveSpan, readHistory } from "./history.js";
import { detailOf, drawLanes, originName } from "./lanes.js";
import { COLUMNS } from "./path-rows.js";
import { FIRST_PAGE, hrefWith } from "./place.js";
import { duration, exactTime, parseTime, secondsIn, utc } from "./time.js";
import { badge, counted, note, notice, panel, tab, wrappingTable } from "./widgets.js";

/** @typedef {import("./history.js").Change} Change */

const SPANS = ["1m", "10m", "1h", "6h", "1d", "7d", "30d"];
const USUAL_SPAN = "1d";
const MOST_LISTED = 200;

/** It stays so while the user clicks from change to change. */
let isListOpen = false;
delegate("click", "#changes", (summary) => {
  isListOpen = !summary.parentElement?.hasAttribute("open");
});

/** @param {Place} place */
const spanName = ({ span }) => (SPANS.includes(span) ? span : USUAL_SPAN);

/** The latest time, unless the user has moved away from it or the table shown is older. @param {Place} place @param {Span} archive */
function spanOf(place, archive) {
  const length = secondsIn(spanName(place));
  const shown = parseTime(place.at) ?? archive.until;
  const usualEnd = shown > archive.until - length ? archive.until : shown + length / 2;
  const end = parseTime(place.end) ?? Math.max(usualEnd, archive.from + length);
  const until = Math.min(Math.max(end, archive.from), archive.until);
  const from = Math.max(archive.from, until - length);
  return { from, until, focus: shown >= from && shown <= until ? shown : until };
}

/** @param {Place} place @param {Span} span @param {Span} archive */
function controls(place, { from, until }, archive) {
  const reach = SPANS.findIndex((name) => secondsIn(name) >= archive.until - archive.from);
  const offered = reach < 0 ? SPANS : SPANS.slice(0, reach + 1);
  const current = offered.includes(spanName(place)) ? spanName(place) : offered.at(-1);
  const step = (/** @type {string} */ name, /** @type {number | false} */ end) =>
    end ? tab(name, hrefWith({ end: exactTime(end) }), false, name) : html("span", { class: "button" }, name);
  return html(
    "nav",
    { class: "bar", "aria-label": "Span of the timeline" },
    step("Earlier", from > archive.from && from),
    offered.map((name) =>
      tab(`span-${name}`, hrefWith({ span: name, end: "" }), name === current, name === SPANS[reach] ? "All" : name),
    ),
    step("Later", until < archive.until && 2 * until - from),
  );
}

/** @param {Change[]} changes @param {number | undefined} shown @param {(time: number) => string} hrefAt */
function changeList(changes, shown, hrefAt) {
  const hasSeveral = changes.some((change) => change.prefix !== changes[0].prefix || change.rd);
  const newOrigin = (/** @type {Change} */ change) =>
    "oldOrigin" in change &&
    badge("invalid", `origin ${originName(change.oldOrigin)} → ${originName(change.originAs)}`);
  const latest = changes.slice(-MOST_LISTED).reverse();
  const rows = wrappingTable(
    [
      ["Time", (change) => html("a", { href: hrefAt(change.time) }, utc(change.time)), "mono"],
      ["Change", (change) => [badge(change.op), newOrigin(change)]],
      ...(hasSeveral ? [COLUMNS.prefix] : []),
      COLUMNS.peer,
      COLUMNS.asPath,
      ["Details", detailOf, "prose"],
    ],
    latest,
    (change) => shown !== undefined && exactTime(change.time) === exactTime(shown) && "best",
  );
  const origins = changes.filter((change) => "oldOrigin" in change).length;
  return html(
    "details",
    { open: isListOpen },
    html(
      "summary",
      { id: "changes" },
      `List of ${counted(changes.length, "change")}`,
      origins > 0 && `, ${origins} of origin`,
      changes.length > MOST_LISTED && `; the last ${MOST_LISTED} are listed`,
    ),
    rows,
  );
}

/** @param {import("./history.js").Gap} gap */
const gapText = ({ from, until, reason }) =>
  html(
    "span",
    { class: "line" },
    `Not fully known from ${utc(from)} for ${duration(Math.ceil(until - from))}: ${reason}.`,
  );

/** @param {Source} source @param {Visit} visit */
async function content(source, { place, signal }) {
  const archive = await archiveSpan(signal);
  if (typeof archive === "string") return note(`There is no timeline: ${archive}.`);
  const { focus, ...wanted } = spanOf(place, archive);
  const history = await readHistory({ ...source, params: { ...source.params, at: "" } }, wanted, focus, signal);
  const { from, until, lanes, changes, gaps } = history;
  const shown = parseTime(place.at);
  // The span stays where it is under the click.
  const end = wanted.until < archive.until ? exactTime(wanted.until) : "";
  const hrefAt = (/** @type {number} */ time) => hrefWith({ at: exactTime(time), end, live: "", ...FIRST_PAGE });
  return [
    html(
      "div",
      { class: "title" },
      note(`${utc(from)} to ${utc(until)}. `, lanes.length > 0 && "Click a change to see the paths as they were then."),
      controls(place, history, archive),
    ),
    lanes.length ? drawLanes(history, shown, hrefAt) : note("No path is recorded in this time."),
    history.isNarrowed &&
      notice(
        "warn",
        "The span was shortened, as it has too many changes or gaps to draw. Earlier and Later lead to the rest.",
      ),
    history.isCut && notice("warn", "Not all changes of this time are drawn."),
    gaps.length > 0 && notice("warn", gaps.map(gapText)),
    changes.length
      ? changeList(changes, shown, hrefAt)
      : lanes.length > 0 && note("No change is recorded in this time."),
  ];
}

/** @param {Source} source @param {Visit} visit */
export const timelinePanel = (source, visit) => panel("Timeline", visit.part(() => content(source, visit)).element);
