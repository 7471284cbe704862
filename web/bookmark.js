// The scroll position and focus of each entry in the history. The browser cannot keep them, as screens are made anew.

/** @typedef {{top: number, selector: string, nth: number}} Bookmark */

history.scrollRestoration = "manual";

/** @type {string | undefined} */
let shownEntry;

function entry() {
  if (!history.state?.key) history.replaceState({ key: `ribstream-bookmark-${Math.random()}` }, "");
  return String(history.state.key);
}

/** @param {Element | null} element */
function selectorOf(element) {
  if (element?.id) return `#${CSS.escape(element.id)}`;
  const href = element?.getAttribute("href");
  return href ? `a[href="${CSS.escape(href)}"]` : "#screen";
}

/** @returns {Bookmark} */
export function position() {
  const focused = document.activeElement;
  const selector = selectorOf(focused);
  const nth = focused ? [...document.querySelectorAll(selector)].indexOf(focused) : 0;
  return { top: scrollY, selector, nth: Math.max(0, nth) };
}

function save() {
  if (shownEntry) sessionStorage.setItem(shownEntry, JSON.stringify(position()));
}

/** Saves the position on the screen that is left. @returns {Bookmark | null} that of the entry now current, if it was seen before */
export function leave() {
  save();
  shownEntry = undefined;
  return JSON.parse(sessionStorage.getItem(entry()) ?? "null");
}

/** If the control that had the focus is gone, the screen takes it. @param {Bookmark} bookmark */
export function arrive({ top, selector, nth }) {
  shownEntry = entry();
  const target = document.querySelectorAll(selector)[nth] ?? document.getElementById("screen");
  /** @type {HTMLElement} */ (target).focus({ preventScroll: true });
  scrollTo(0, top);
}

window.addEventListener("pagehide", save);
