// Watches the views, for the picker, the warnings above every screen and the overview.

import { ApiError, getJson, pause } from "./api.js";
import { html } from "./dom.js";
import { utc } from "./widgets.js";

/**
 * @typedef {object} View
 * @property {string} name
 * @property {boolean} default
 * @property {Record<import("./api.js").Afi, number>} paths
 * @property {Record<import("./api.js").Afi, number>} prefixes
 * @property {number} peers
 * @property {number} updates since the start
 * @property {string} state
 * @property {number} stateSince
 * @property {string} stateReason
 * @property {boolean} synthetic
 * @property {string} [router]
 * @property {string} [routerAddress]
 * @property {string} [vrf]
 * @property {string} [kind]
 */

const POLL_INTERVAL = 2000;
const NAME_ORDER = new Intl.Collator("en", { numeric: true });

/** @type {Record<string, string>} */
const STATE_WARNINGS = {
  loading: "A route that is missing may not have arrived yet.",
  stale: "Routes here are the last known, and may be out of date.",
  incomplete: "It may differ from the table of its source.",
};

/** @param {View[]} views @param {string} name */
export const findView = (views, name) =>
  views.find((view) => view.name === name) ?? views.find((view) => view.default && ["", "default"].includes(name));

/** @param {View} view */
export const pathsOf = (view) => view.paths.ipv4 + view.paths.ipv6;

/** What keeps a view from passing for the whole, present truth. @param {View[]} views @param {string} name */
export function warnings(views, name) {
  const view = findView(views, name);
  if (!view) return [];
  if (!pathsOf(view) && views.some(pathsOf))
    return [
      html(
        "p",
        { class: "notice warn" },
        `View ${view.name} is empty (${view.state}). Other views hold routes: choose one above.`,
      ),
    ];
  return [
    view.synthetic &&
      html(
        "p",
        { class: "notice plain" },
        "These routes are synthetic: made up for the demo, not seen on the Internet.",
      ),
    view.state !== "synced" &&
      html(
        "p",
        { class: "notice warn" },
        html("strong", {}, `View ${view.name} is ${view.state}`),
        ` since ${utc(view.stateSince)}: ${view.stateReason}. `,
        STATE_WARNINGS[view.state],
      ),
  ];
}

/** Tells its listeners of each poll, by the event "poll". */
export class ViewWatch extends EventTarget {
  /** @type {View[]} */
  views = [];
  /** @type {unknown} */
  error = null;

  /** @param {AbortSignal} signal */
  async run(signal) {
    while (!signal.aborted) {
      try {
        /** @type {{views: View[]}} */
        const { views } = await getJson("/bgp/views", signal);
        this.views = views.sort((a, b) => Number(b.default) - Number(a.default) || NAME_ORDER.compare(a.name, b.name));
        this.error = null;
      } catch (error) {
        this.error = error;
      }
      if (!signal.aborted) this.dispatchEvent(new Event("poll"));
      if (this.error instanceof ApiError && this.error.status === 401) return;
      do await pause(POLL_INTERVAL, signal);
      while (document.hidden && !signal.aborted);
    }
  }
}
