// First, Previous and Next. The API pages forward only, so a link carries the way back.

import { html } from "./dom.js";
import { FIRST_PAGE, here, hrefWith } from "./place.js";

export const PAGE_PREFIXES = 50;
/** Stands in the way back for the first page, which begins after nothing. */
const START = "-";
const MOST_STEPS_BACK = 100;

/** @param {string | undefined} next where the next page begins @param {"top" | "bottom"} position @param {string} [afi] the family that is paged */
export function pager(next, position, afi = "") {
  const { after, back } = here();
  if (!after && !next) return null;
  const trail = back.split(" ").filter(Boolean);
  const previous = trail.at(-1);
  const steps = {
    First: after && FIRST_PAGE,
    Previous: previous && { after: previous === START ? "" : previous, back: trail.slice(0, -1).join(" ") },
    Next: next && { after: next, back: [...trail, after || START].slice(-MOST_STEPS_BACK).join(" ") },
  };
  const controls = Object.entries(steps).map(([name, step]) =>
    step
      ? html("a", { id: `${name}-${position}`, class: "button", href: hrefWith({ afi, ...step }) }, name)
      : html("span", { class: "button" }, name),
  );
  return html("nav", { class: "bar", "aria-label": `Pages, ${position}` }, controls);
}
