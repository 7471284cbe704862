// The search box, the time, and the warnings that stand above every screen.

import { byId, patch } from "./dom.js";
import { drawPicker } from "./picker.js";
import { go, here, hrefOf, searchHref } from "./place.js";
import { fixedTime, isPast } from "./time.js";
import { pastWarning, silenceWarning, viewWarnings } from "./warnings.js";

const query = /** @type {HTMLInputElement} */ (byId("query"));
const time = /** @type {HTMLInputElement} */ (byId("time"));

/** Once for each place, so that what the user is typing stays. @param {Place} place */
export function fillFields({ q, at }) {
  query.value = q;
  fillTime(at);
}

/** @param {string} at */
export function fillTime(at) {
  time.value = at.replace(/(\d)T/, "$1 ").replace(/Z$/, "");
}

/** @param {ViewWatch} watch @param {boolean} isAboutView whether the screen is */
export function drawHeader(watch, isAboutView) {
  const { situation, place } = watch;
  const past = situation !== "refused" && isPast(place.at) && pastWarning(place.at);
  document.title = [past && "Past", place.q, "ribstream"].filter(Boolean).join(" · ");
  document.body.classList.toggle("past", Boolean(past));
  document.body.classList.toggle("silent", situation === "silent");
  for (const [id, q] of Object.entries({ home: "", help: "help", compare: "compare" }))
    byId(id).setAttribute("href", searchHref(q));
  patch(byId("past"), past);
  patch(byId("silence"), situation === "silent" && silenceWarning(watch));
  patch(byId("flags"), situation === "ready" && isAboutView && viewWarnings(watch));
  drawPicker(watch);
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  go(hrefOf({ q: query.value.trim(), view: here().view, at: fixedTime(time.value) }));
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  query.focus();
  query.select();
});
