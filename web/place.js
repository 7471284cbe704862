// Where the user is. All of it is in the fragment, so every state is a plain link and Back works.

import { queryString } from "./api.js";

export const FIRST_PAGE = { after: "", back: "" };

/** @returns {Place} */
export function here() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const place = { q: "", view: "", at: "", afi: "", ...FIRST_PAGE, live: "", span: "", end: "" };
  return {
    ...place,
    ...Object.fromEntries(Object.keys(place).map((name) => [name, fragment.get(name)?.trim() ?? ""])),
  };
}

/** A bare # would scroll to the top before the old position is saved. @param {Partial<Place>} place */
export const hrefOf = (place) => `#${queryString(place) || "q="}`;

/** This place, with some of it changed. @param {Partial<Place>} changes */
export const hrefWith = (changes) => hrefOf({ ...here(), ...changes });

/** A new search in the same view, at the same time. @param {string} q */
export function searchHref(q) {
  const { view, at } = here();
  return hrefOf({ q, view, at });
}

/** The same search in another view. @param {string} view */
export const viewHref = (view) => hrefWith({ view, ...FIRST_PAGE });

/** The same search at another time, which is "" for the present. @param {string} at */
export const timeHref = (at) => hrefWith({ at, live: "", end: "", ...FIRST_PAGE });

/** Shows a place, also if it is this one. @param {string} href */
export function go(href) {
  if (href === hrefWith({})) window.dispatchEvent(new Event("hashchange"));
  else location.hash = href;
}
