// The live tail: the changes that match a search, newest first.

import { differences, particulars } from "./differences.js";
import { html, patch } from "./dom.js";
import { FAMILY_NAMES } from "./families.js";
import { MOST_AT_ONCE } from "./feed.js";
import { COLUMNS } from "./path-rows.js";
import { identityOf } from "./paths.js";
import { now, timeOfDay } from "./time.js";
import { badge, causeOf, counted, note, notice, number, panel, wrappingTable } from "./widgets.js";

/** @typedef {import("./feed.js").Change & {seen: number, detail: string}} Entry */
/** @typedef {{search: string, entries: Entry[], total: number, gaps: string[]}} Log */

const MOST_KEPT = 100;
const MOST_GAPS = 3;
const MOST_REMEMBERED = 50_000;
/** A path that passes these does so until it is withdrawn. */
const LASTING_PARAMS = [
  "view",
  "at",
  "fields",
  "prefix",
  "match",
  "length",
  "peer",
  "peer-as",
  "rd",
  "mac",
  "route-type",
];

/** @type {Column<Entry>[]} */
const ENTRY_COLUMNS = [
  ["Seen (UTC)", (entry) => timeOfDay(entry.seen), "mono"],
  ["Change", (entry) => badge(entry.op)],
  COLUMNS.prefix,
  ["Status", (entry) => entry.op === "announce" && [COLUMNS.marks[1](entry), badge(entry.rpki)]],
  COLUMNS.asPath,
  COLUMNS.peer,
  ["Details", (entry) => entry.detail, "prose"],
];

/** The log outlives a screen that is made anew, as when its view goes and returns. @type {Log | undefined} */
let lastLog;

/** @param {Exclude<import("./feed.js").News, {kind: "changes"}>} news */
function gapOf(news) {
  if (news.kind === "merged")
    return `No contact for ${Math.round(news.seconds)} s: the changes of that time were merged, and what came and went is not listed.`;
  if (news.kind === "flood") return `More than ${number(MOST_AT_ONCE)} changes came at once, and are not listed.`;
  return "Some changes were missed, as after a restart. The routes were read again.";
}

export class Tail {
  element = html("div");
  /** Each path as it was last seen. @type {Map<string, Path>} */
  #known = new Map();
  #log;
  #withdrawalDetail;

  /** @param {Visit} visit @param {import("./feed.js").Feed} feed */
  constructor({ place, watch }, feed) {
    const search = `${place.view} ${place.q}`;
    const canStopMatching = Object.keys(feed.sources[0].params).some((name) => !LASTING_PARAMS.includes(name));
    this.#withdrawalDetail = canStopMatching ? "withdrawn, or no longer matches" : "";
    this.feed = feed;
    this.watch = watch;
    if (lastLog?.search !== search) lastLog = { search, entries: [], total: 0, gaps: [] };
    this.#log = lastLog;
    if (this.#log.total) this.#noteGap("Following began anew. Changes just before this may be missing.");
    watch.addEventListener("poll", () => this.#draw());
    this.#draw();
  }

  /** What the feed has told is newer than what the screen has read. @param {Path[]} paths */
  remember(paths) {
    for (const path of paths) if (!this.#known.has(identityOf(path))) this.#known.set(identityOf(path), path);
  }

  /** @param {import("./feed.js").News[]} news */
  take(news) {
    for (const item of news) {
      if (item.kind === "changes") for (const change of item.changes) this.#add(change);
      else this.#noteGap(gapOf(item));
      if (["flood", "reset"].includes(item.kind) || this.#known.size > MOST_REMEMBERED) this.#known.clear();
    }
    this.#log.entries = this.#log.entries.slice(-MOST_KEPT);
    this.#draw();
  }

  /** @param {string} text */
  #noteGap(text) {
    this.#log.gaps = [`${timeOfDay(now())} UTC: ${text}`, ...this.#log.gaps].slice(0, MOST_GAPS);
  }

  /** @param {import("./feed.js").Change} change */
  #add(change) {
    const key = identityOf(change);
    const old = this.#known.get(key);
    const isAnnounced = change.op === "announce";
    const detail = isAnnounced ? (old && differences(old, change)) || particulars(change) : this.#withdrawalDetail;
    if (isAnnounced) this.#known.set(key, change);
    else this.#known.delete(key);
    this.#log.entries.push({ ...change, seen: now(), detail });
    this.#log.total++;
  }

  #draw() {
    const { entries, total, gaps } = this.#log;
    const error = this.watch.error ?? this.feed.error;
    const families = this.feed.sources.map(({ family }) => FAMILY_NAMES[family]).join(", ");
    const status = error
      ? [badge("interrupted"), ` ${causeOf(error)} Trying again. `]
      : [badge("synced", `following ${families}`), " "];
    const shown = total > MOST_KEPT ? `, of which the last ${MOST_KEPT} are shown` : "";
    patch(
      this.element,
      panel(
        "Live changes",
        note(status, total ? `${counted(total, "change")}${shown}.` : "No change yet."),
        html(
          "div",
          {},
          gaps.map((gap) => notice("warn", gap)),
        ),
        total > 0 && html("div", { class: "tail" }, wrappingTable(ENTRY_COLUMNS, entries.toReversed())),
      ),
    );
  }
}
