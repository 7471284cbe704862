// Where the user is. All of it is in the fragment, so every state is a plain link and Back works.

import { queryString } from "./api.js";

/** @typedef {{q: string, view: string, afi: string, after: string, live: string}} Place */

/** @returns {Place} */
export function here() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const part = (/** @type {string} */ name) => fragment.get(name) ?? "";
  return { q: part("q").trim(), view: part("view"), afi: part("afi"), after: part("after"), live: part("live") };
}

/** This place, with some of it changed. @param {Partial<Place>} changes */
export const hrefWith = (changes) => `#${queryString({ ...here(), ...changes })}`;

/** A new search in the same view. @param {string} q */
export const searchHref = (q) => `#${queryString({ q, view: here().view })}`;

/** The same search in another view. @param {string} view */
export const viewHref = (view) => hrefWith({ view, after: "" });
