// Follows the changes that match a search.
// It asks again and again, where a stream would hold one of the six connections that a browser has for all its tabs.

import { apiUrl, getRows, hasStatus, inTime, pause, request } from "./api.js";

/** @typedef {Path & {op: string, token?: string}} Change */
/**
 * - changes: each path as it is now
 * - merged: there was no round for `seconds`, so what came and went in them is not told
 * - flood: too many changes to list
 * - reset: the daemon cannot tell what changed, as after a restart
 * @typedef {{kind: "changes", changes: Change[]} | {kind: "merged", seconds: number} | {kind: "flood" | "reset"}} News
 */

export const MOST_AT_ONCE = 5000;
const MERGE_SECONDS = 3;
const PATIENCE = 10_000;

export class Feed {
  /** Why the last round failed. @type {unknown} */
  error = null;
  /** The version of each family that has been told. @type {Map<string, string>} */
  #versions = new Map();
  #lastRound = Date.now();

  /** @param {Source[]} sources @param {AbortSignal} signal */
  constructor(sources, signal) {
    this.sources = sources;
    this.signal = signal;
  }

  /** @param {Source} source @param {AbortSignal} signal */
  async #skipToPresent({ family, params }, signal) {
    const { headers } = await request(apiUrl(`/bgp/${family}`, { view: params.view }), signal, "HEAD");
    this.#versions.set(family, String(headers.get("ETag")?.split('"')[1]));
  }

  /** Comes before the screen's own requests, so that no change falls between the two. Those report any fault. */
  async begin() {
    await Promise.allSettled(this.sources.map((source) => this.#skipToPresent(source, this.signal)));
  }

  /** @param {Source} source @param {AbortSignal} signal @returns {Promise<News>} */
  async #ask(source, signal) {
    const { family, params } = source;
    const since = this.#versions.get(family);
    /** @type {Page<Change> | undefined} */
    let page;
    try {
      if (since) page = await getRows(`/bgp/${family}/changes`, { ...params, since }, signal, MOST_AT_ONCE);
    } catch (error) {
      if (!hasStatus(error, 410)) throw error;
    }
    if (!page || page.isCut) {
      await this.#skipToPresent(source, signal);
      return { kind: page ? "flood" : "reset" };
    }
    this.#versions.set(family, String(page.rows.at(-1)?.token));
    return { kind: "changes", changes: page.rows.slice(0, -1) };
  }

  async #round() {
    /** @type {News[]} */
    const news = [];
    this.error = null;
    for (const source of this.sources) {
      try {
        news.push(await inTime(this.signal, (signal) => this.#ask(source, signal), PATIENCE));
      } catch (error) {
        this.error = error;
        return news.filter(isSomething);
      }
    }
    const seconds = (Date.now() - this.#lastRound) / 1000;
    this.#lastRound = Date.now();
    if (seconds > MERGE_SECONDS) news.unshift({ kind: "merged", seconds });
    return news.filter(isSomething);
  }

  /** The news of each round, until the visit ends. @param {number} interval in milliseconds */
  async *rounds(interval) {
    for (await pause(interval, this.signal); !this.signal.aborted; await pause(interval, this.signal)) {
      const news = await this.#round();
      if (!this.signal.aborted) yield news;
    }
  }
}

/** @param {News} news */
const isSomething = (news) => news.kind !== "changes" || news.changes.length > 0;
