// The header's choice of view: grouped by router, with a filter.

import { byId, delegate, html, patch } from "./dom.js";
import { go, viewHref } from "./place.js";
import { findView, isFed, routersOf } from "./views.js";
import { badge, note, number } from "./widgets.js";

const MOST_LISTED = 200;

const picker = /** @type {HTMLDetailsElement} */ (byId("picker"));
const filter = /** @type {HTMLInputElement} */ (byId("picker-filter"));
/** @type {ViewWatch | undefined} */
let watch;

/** @param {string} name @param {string} text */
const choice = (name, text) =>
  html("a", { href: viewHref(name), "aria-current": name === watch?.place.view && "true" }, text);

/** @param {View} view */
function entry(view) {
  const state = view.sent === false ? badge("unknown", "not sent") : view.state !== "synced" && badge(view.state);
  return html("li", {}, choice(view.name, view.name.slice(view.router ? view.router.length + 1 : 0)), " ", state);
}

/** @param {View} view */
const isOfVrf = (view) => view.vrf !== "default";

/** @param {View[]} views */
function choices(views) {
  const words = filter.value.toLowerCase().split(/\s+/);
  const matches = views.filter(
    (view) =>
      isFed(view) && words.every((word) => `${view.name} ${view.routerAddress ?? ""}`.toLowerCase().includes(word)),
  );
  const listed = matches.slice(0, MOST_LISTED);
  const groups = [...routersOf(listed)].map(([router, own]) =>
    html(
      "div",
      { role: "group", "aria-label": router },
      html("strong", {}, findView(views, router) ? choice(router, router) : router),
      html("span", { class: "description" }, own[0].routerAddress),
      " ",
      own[0].routerConnected === false && badge("down"),
      html("ul", {}, own.toSorted((a, b) => Number(isOfVrf(a)) - Number(isOfVrf(b))).map(entry)),
    ),
  );
  return [
    html("ul", {}, listed.filter((view) => !view.router).map(entry)),
    groups,
    !matches.length && note("No view has such a name."),
    matches.length > MOST_LISTED && note(`The first ${MOST_LISTED} of ${number(matches.length)}: type more.`),
  ];
}

/** @param {ViewWatch} [latest] */
export function drawPicker(latest = watch) {
  watch = latest;
  if (!watch) return;
  const { views, view, place, situation } = watch;
  picker.hidden = views.length < 2 && !place.view;
  patch(byId("picker-name"), situation === "unchosen" ? "not chosen" : place.view || view?.name);
  patch(byId("picker-choices"), picker.open && choices(views));
}

function close() {
  picker.open = false;
  filter.value = "";
  picker.querySelector("summary")?.focus();
}

picker.addEventListener("toggle", () => {
  drawPicker();
  if (picker.open) filter.focus();
});
picker.addEventListener("keydown", ({ key }) => key === "Escape" && close());
filter.addEventListener("input", () => drawPicker());
filter.addEventListener("keydown", (event) => {
  const first = picker.querySelector("a")?.getAttribute("href");
  if (event.key !== "Enter" || !first) return;
  event.preventDefault();
  close();
  go(first);
});
delegate("click", "#picker a", close);
document.addEventListener("click", (event) => {
  if (!event.composedPath().includes(picker)) picker.open = false;
});
