// Keeps a screen honest about its age: it follows the table, or says when it was read and that it has changed since.

import { html, patch } from "./dom.js";
import { Feed } from "./feed.js";
import { ROW_FIELDS } from "./paths.js";
import { hrefWith } from "./place.js";
import { Tail } from "./tail.js";
import { now, timeOfDay } from "./time.js";
import { badge, note } from "./widgets.js";

const FOLLOW_INTERVAL = 500;
const CHECK_INTERVAL = 2000;

/** @param {Child} remark */
export function asOf(time = now(), remark = null) {
  return html(
    "div",
    { id: "as-of", class: "bar" },
    note(`As of ${timeOfDay(time)} UTC. `, remark),
    html("button", { id: "refresh", class: "refresh" }, "Refresh"),
  );
}

/** Made before the screen loads, by `Freshness.of`. */
export class Freshness {
  /** @type {Tail | undefined} */
  #tail;

  /** @param {Visit} visit @param {Feed} feed */
  constructor(visit, feed) {
    this.visit = visit;
    this.feed = feed;
    this.time = now();
    if (visit.place.live && !visit.place.at) this.#tail = new Tail(visit, feed);
  }

  /** @param {Visit} visit @param {Source[]} sources what the screen shows */
  static async of(visit, sources) {
    const withFields = sources.map(({ family, params }) => ({ family, params: { ...params, fields: ROW_FIELDS } }));
    const feed = new Feed(withFields, visit.signal);
    if (!visit.place.at) await feed.begin();
    return new Freshness(visit, feed);
  }

  /** The paths on the screen, against which a change is told. @param {Path[]} paths */
  shows(paths) {
    this.#tail?.remember(paths);
  }

  /** The switch between the two ways. */
  control() {
    const { at, live } = this.visit.place;
    const attributes = {
      id: "live",
      class: live ? "button primary" : "button",
      href: hrefWith({ live: live ? "" : "1" }),
    };
    return !at && html("a", attributes, live ? "Stop following" : "Follow live");
  }

  /** Begins to watch. */
  start() {
    if (this.visit.place.at) return null;
    if (this.#tail) {
      this.#follow(this.#tail);
      return this.#tail.element;
    }
    const element = html("div", { role: "status" }, asOf(this.time));
    this.#awaitChange().then((remark) => patch(element, asOf(this.time, remark)));
    return element;
  }

  /** @param {Tail} tail */
  async #follow(tail) {
    // Ages, neighbouring prefixes and ROAs move without a change to these paths. Their counts do not.
    this.visit.onPoll(() => this.visit.refreshAllButCostly());
    for await (const news of this.feed.rounds(FOLLOW_INTERVAL)) {
      tail.take(news);
      if (news.length) this.visit.refresh();
    }
  }

  async #awaitChange() {
    for await (const news of this.feed.rounds(CHECK_INTERVAL)) {
      if (news.some(({ kind }) => kind === "reset")) return badge("stale", "These routes may have changed since");
      if (news.some(({ kind }) => kind !== "merged")) return badge("stale", "These routes have changed since");
    }
    return null;
  }
}
