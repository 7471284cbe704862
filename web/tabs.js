// A search in several families: which one is shown, and a tab with the count of each.

import { html } from "./dom.js";
import { FAMILY_NAMES } from "./families.js";
import { FIRST_PAGE, hrefWith } from "./place.js";
import { tab } from "./widgets.js";

/**
 * The page of the family that the place names, or else of the first that has a match. All are asked at once.
 * @template {{rows: unknown[]}} P
 * @param {string[]} families @param {string} named @param {(family: string) => Promise<P>} load
 */
export async function firstMatch(families, named, load) {
  const asked = families.includes(named) ? [named] : families;
  const pages = asked.map(load);
  // A failure is reported where it is awaited, if that is at all.
  for (const page of pages) page.catch(() => {});
  for (const [at, family] of asked.entries()) {
    const page = await pages[at];
    if (page.rows.length) return { family, page, isOfAll: false };
  }
  return { family: asked[0], page: await pages[0], isOfAll: asked.length > 1 };
}

/** A count may walk the table, so it comes after the page. */
export class FamilyTabs {
  /** @param {string[]} families @param {Visit} visit @param {(family: string) => Promise<string>} tally */
  constructor(families, visit, tally) {
    this.families = families;
    this.links = families.map((afi) => {
      const count = visit.costlyPart(() => tally(afi).catch(() => "not counted"), { placeholder: "counting…" });
      return tab(`tab-${afi}`, hrefWith({ afi, ...FIRST_PAGE }), false, `${FAMILY_NAMES[afi]} `, count.element);
    });
    this.element = html("nav", { class: "bar tabs", "aria-label": "Address family" }, this.links);
  }

  /** @param {string} shown */
  select(shown) {
    for (const [at, family] of this.families.entries()) this.links[at].ariaCurrent = family === shown ? "true" : null;
  }
}
