// A piece of a screen that loads by itself, and can load again.

import { hasStatus, pause } from "./api.js";
import { html, patch } from "./dom.js";
import { failure, loading } from "./widgets.js";

/**
 * @typedef {object} Options
 * @property {number} [rest] the least milliseconds between two loads
 * @property {(work: () => Promise<void>) => Promise<void>} [queue] runs each load when its turn comes
 * @property {Child} [placeholder]
 */

const LEAST_REST = 250;
/** A load that is slow is repeated rarely, so that an open tab takes a small share of the daemon. */
const REST_FACTOR = 10;
/** A load may have been slow only because the daemon was away, so a rest is at most this many times the least. */
const MOST_RESTS = 20;

export class Part {
  element = html("div");
  /** Why the last load failed. @type {unknown} */
  error = null;
  /** @type {Map<string, HTMLElement>} */
  #slots = new Map();
  /** @type {"idle" | "busy" | "busy and wanted again"} */
  #state = "idle";
  #load;
  #signal;
  #options;

  /**
   * @param {(put: (slot: string, content: Child) => void) => Promise<Child>} load gives the content of `element`
   * @param {AbortSignal} signal @param {Options} options
   */
  constructor(load, signal, options = {}) {
    this.#load = load;
    this.#signal = signal;
    this.#options = options;
    patch(this.element, options.placeholder ?? loading());
    /** The end of the first load. */
    this.loaded = this.refresh();
  }

  /** A place elsewhere on the screen for more of the same load. @param {string} name */
  slot(name) {
    const element = this.#slots.get(name) ?? html("div");
    this.#slots.set(name, element);
    return element;
  }

  /** For the part that a screen is nothing without. */
  async require() {
    await this.loaded;
    if (this.error) throw this.error;
  }

  /** Whether asking again may help. */
  get hasPassingFault() {
    return Boolean(this.error) && !hasStatus(this.error, 400);
  }

  async refresh() {
    if (this.#state !== "idle") {
      this.#state = "busy and wanted again";
      return;
    }
    this.#state = "busy";
    const { queue = (work) => work(), rest = LEAST_REST } = this.#options;
    let cost = 0;
    await queue(async () => {
      const start = performance.now();
      await this.#draw();
      cost = performance.now() - start;
    });
    pause(Math.max(rest, Math.min(MOST_RESTS * rest, REST_FACTOR * cost)), this.#signal).then(() => {
      const isWanted = this.#state === "busy and wanted again";
      this.#state = "idle";
      if (isWanted && !this.#signal.aborted) this.refresh();
    });
  }

  /** A failure takes the place of all that was shown, which would otherwise pass for current. */
  async #draw() {
    /** @type {Map<HTMLElement, Child>} */
    const contents = new Map();
    try {
      contents.set(this.element, await this.#load((name, content) => contents.set(this.slot(name), content)));
      this.error = null;
    } catch (error) {
      this.error = error;
      contents.clear();
      contents.set(this.element, failure(error));
    }
    if (this.#signal.aborted) return;
    for (const element of [this.element, ...this.#slots.values()]) patch(element, contents.get(element));
  }
}
