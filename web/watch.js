// Asks the daemon for its views every few seconds, so that no screen outlives what it shows.

import { apiUrl, getJson, hasStatus, inTime, pause, request } from "./api.js";
import { familiesOf, findView, isFed } from "./views.js";

/**
 * - silent: the daemon does not answer
 * - locked: it wants another token
 * - refused: it has no views to give, as for a time before the archive
 * - gone: it has no view of this name
 * - empty: nothing feeds it yet
 * - unchosen: it has routers, and none is the default
 * @typedef {"ready" | "silent" | "locked" | "refused" | "gone" | "empty" | "unchosen"} Situation
 */

const POLL_INTERVAL = 2000;
const NAME_ORDER = new Intl.Collator("en", { numeric: true });

/** Tells its listeners of each poll, by the event "poll". */
export class ViewWatch extends EventTarget {
  /** @type {View[]} */
  views = [];
  /** @type {unknown} */
  error = null;

  /** @param {Place} place @param {AbortSignal} signal */
  constructor(place, signal) {
    super();
    this.place = place;
    this.signal = signal;
  }

  get view() {
    return findView(this.views, this.place.view);
  }

  /** Those that the view has routes in. */
  get families() {
    return this.view ? familiesOf(this.views, this.view) : [];
  }

  /** @returns {Situation} */
  get situation() {
    if (hasStatus(this.error, 401)) return "locked";
    if (hasStatus(this.error, 400, 404, 409)) return "refused";
    if (this.error) return "silent";
    const { view } = this;
    if (!view) return "gone";
    if (isFed(view)) return "ready";
    return this.views.length > 1 ? "unchosen" : "empty";
  }

  async poll() {
    const { at } = this.place;
    const url = apiUrl("/bgp/views", { at });
    try {
      // A past table may take long to fetch, and does not change. So only the daemon's health has a deadline.
      if (at) await inTime(this.signal, (signal) => request("/healthz", signal));
      if (at && this.views.length && !this.error) return;
      /** @type {{views: View[]}} */
      const { views } = await (at ? getJson(url, this.signal) : inTime(this.signal, (signal) => getJson(url, signal)));
      this.views = views.sort((a, b) => NAME_ORDER.compare(a.name, b.name));
      this.error = null;
    } catch (error) {
      this.error = error;
    }
  }

  /** Ends at once when a hidden tab comes back, since what it shows is then old. */
  async #rest() {
    const shown = new AbortController();
    const signal = AbortSignal.any([this.signal, shown.signal]);
    document.addEventListener("visibilitychange", () => document.hidden || shown.abort(), { signal });
    do await pause(POLL_INTERVAL, signal);
    while (document.hidden && !signal.aborted);
    shown.abort();
  }

  async run() {
    while (this.situation !== "locked") {
      await this.#rest();
      await this.poll();
      if (this.signal.aborted) return;
      this.dispatchEvent(new Event("poll"));
    }
  }
}
