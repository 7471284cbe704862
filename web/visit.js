// One stay on one screen. Its requests and timers end with it.

import { pause } from "./api.js";
import { Part } from "./part.js";
import { ViewWatch } from "./watch.js";

/** @typedef {ConstructorParameters<typeof Part>[0]} Load */

/** Lets the browser paint before the table is walked for something less urgent. */
const PAINT_TIME = 150;

export class Visit {
  #end = new AbortController();
  signal = this.#end.signal;
  /** @type {Part[]} */
  #parts = [];
  /** @type {Set<Part>} */
  #costly = new Set();
  /** @type {Promise<void> | undefined} */
  #lastInQueue;

  /** @param {Place} place */
  constructor(place) {
    this.place = place;
    this.watch = new ViewWatch(place, this.signal);
    this.onPoll(() => {
      for (const part of this.#parts) if (part.hasPassingFault) part.refresh();
    });
  }

  /** The parameters that name its table. */
  get scope() {
    return { view: this.place.view, at: this.place.at };
  }

  /** A screen that needs a view is made only if there is one. */
  get view() {
    return /** @type {View} */ (this.watch.view);
  }

  end() {
    this.#end.abort();
  }

  /** Each time that the daemon answers the watch. @param {() => void} listener */
  onPoll(listener) {
    this.watch.addEventListener("poll", () => this.watch.error || listener(), { signal: this.signal });
  }

  /** @param {Load} load @param {import("./part.js").Options} [options] */
  part(load, options) {
    const part = new Part(load, this.signal, options);
    this.#parts.push(part);
    return part;
  }

  /** One that may walk the whole table. These take turns, as a browser has only six connections for all its tabs. @param {Load} load @param {import("./part.js").Options} [options] */
  costlyPart(load, options) {
    const queue = (/** @type {() => Promise<void>} */ work) => {
      this.#lastInQueue = (this.#lastInQueue ?? pause(PAINT_TIME, this.signal)).then(work);
      return this.#lastInQueue;
    };
    const part = this.part(load, { ...options, queue });
    this.#costly.add(part);
    return part;
  }

  /** One that loads again with each poll. @param {Load} load @param {import("./part.js").Options} [options] */
  polledPart(load, options) {
    const part = this.part(load, options);
    this.onPoll(() => part.refresh());
    return part;
  }

  refresh() {
    for (const part of this.#parts) part.refresh();
  }

  refreshAllButCostly() {
    for (const part of this.#parts) if (!this.#costly.has(part)) part.refresh();
  }

  /** When each part has loaded, or the time is up. @param {number} milliseconds */
  settled(milliseconds) {
    return Promise.race([Promise.all(this.#parts.map((part) => part.loaded)), pause(milliseconds, this.signal)]);
  }
}
