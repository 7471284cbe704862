// Shows the screen that the URL names, and runs the header.

import { ApiError } from "./api.js";
import { commandScreen } from "./command-screen.js";
import { fill, html, patch } from "./dom.js";
import { acceptedForms, notUnderstood, tokenScreen } from "./help-screens.js";
import { listScreen } from "./list-screen.js";
import { overviewScreen } from "./overview-screen.js";
import { here, searchHref, viewHref } from "./place.js";
import { prefixScreen } from "./prefix-screen.js";
import { understand } from "./search.js";
import { findView, ViewWatch, warnings } from "./views.js";
import { failure, loading } from "./widgets.js";

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const screen = byId("screen");
const query = /** @type {HTMLInputElement} */ (byId("query"));
const picker = /** @type {HTMLSelectElement} */ (byId("view"));
const watch = new ViewWatch();
/** Ends the requests and timers of the screen that is left. */
let visit = new AbortController();

/** @param {unknown} error @param {number} status */
const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

/** @param {import("./place.js").Place} place @param {AbortSignal} signal @returns {Promise<import("./dom.js").Child>} */
async function screenFor(place, signal) {
  const search = understand(place.q);
  switch (search.kind) {
    case "overview":
      return overviewScreen(watch, place, signal);
    case "prefix":
      return prefixScreen(search, place, signal);
    case "list":
      return listScreen(search, place, signal);
    case "command":
      return commandScreen(place, signal);
    case "help":
      return acceptedForms();
    case "unknown":
      return notUnderstood(place.q);
  }
}

/** @param {unknown} error */
function errorScreen(error) {
  if (hasStatus(error, 401)) return tokenScreen(show);
  if (hasStatus(error, 400)) return [failure(error), acceptedForms()];
  const retry = html("button", {}, "Try again");
  retry.addEventListener("click", show);
  return [failure(error), html("div", { class: "bar" }, retry, html("a", { class: "button", href: "#" }, "Overview"))];
}

function drawHeader() {
  const { views, error } = watch;
  const { view } = here();
  const options = views.map(({ name, state, default: isDefault }) =>
    html("option", { value: isDefault ? "" : name }, state === "synced" ? name : `${name} (${state})`),
  );
  patch(picker, options);
  const shown = findView(views, view);
  const index = shown ? views.indexOf(shown) : -1;
  if (picker.selectedIndex !== index) picker.selectedIndex = index;
  picker.hidden = views.length < 2;
  const lost =
    error instanceof Error && html("p", { class: "notice bad" }, `${error.message} What is shown may be out of date.`);
  patch(byId("flags"), lost || warnings(views, view));
  if (hasStatus(error, 401) && document.getElementById("token")) fill(byId("flags"));
}

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const place = here();
  const focused = screen.contains(document.activeElement) ? document.activeElement : null;
  query.value = place.q;
  document.title = place.q ? `${place.q} · ribstream` : "ribstream";
  byId("home").setAttribute("href", searchHref(""));
  fill(screen, loading());
  screen.setAttribute("aria-busy", "true");
  watch.run(signal);
  const content = await screenFor(place, signal).catch(errorScreen);
  if (signal.aborted) return;
  fill(screen, content);
  screen.removeAttribute("aria-busy");
  drawHeader();
  // The control that led here is gone. Its successor takes the focus, so that Enter pages on.
  if (focused) {
    screen.focus({ preventScroll: true });
    document.getElementById(focused.id)?.focus({ preventScroll: true });
  }
  document.getElementById("token")?.focus();
}

/** @param {string} href */
function go(href) {
  if (href === (location.hash || "#")) show();
  else location.hash = href;
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  go(searchHref(query.value.trim()));
});
picker.addEventListener("change", () => go(viewHref(picker.value)));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  query.focus();
  query.select();
});
watch.addEventListener("poll", drawHeader);
window.addEventListener("hashchange", show);
if (!here().q) query.focus();
show();
