// Shows the screen that the URL names, and shows it anew when the daemon's situation changes.

import { ApiError, hasStatus, pause } from "./api.js";
import { arrive, leave, position } from "./bookmark.js";
import { commandScreen } from "./command-screen.js";
import { compareScreen } from "./compare-screen.js";
import { byId, delegate, fill, html } from "./dom.js";
import { drawHeader, fillFields, fillTime } from "./header.js";
import { acceptedForms, notUnderstood } from "./help-screen.js";
import { kernelScreen } from "./kernel-screen.js";
import { listScreen } from "./list-screen.js";
import { overviewScreen } from "./overview-screen.js";
import { here, hrefOf, timeHref } from "./place.js";
import { prefixScreen } from "./prefix-screen.js";
import { splitTime, understand, withFixedTime } from "./search.js";
import { emptyScreen, goneScreen, routersScreen, tokenScreen } from "./situation-screens.js";
import { fixedTime, isPast, TIME_FORMS } from "./time.js";
import { lastingName } from "./views.js";
import { Visit } from "./visit.js";
import { failure, loading } from "./widgets.js";

/** @typedef {import("./search.js").Search} Search */

/** A position can be restored only on a screen that has its full height. */
const SETTLE_TIME = 1000;
/** A screen that is only redrawn need not flicker. But it may be of another time than the header now says. */
const LINGER_TIME = 300;
const ABOUT_A_VIEW = ["overview", "prefix", "list", "compare"];

const screen = byId("screen");
/** @type {Visit | undefined} */
let current;

/** @param {Search} search @param {Visit} visit @returns {Promise<Child>} */
async function screenFor(search, visit) {
  const { situation, error } = visit.watch;
  const { at } = visit.place;
  if (at && !isPast(at)) throw new ApiError(409, `"${at}" is not a time in the past. Write ${TIME_FORMS}.`);
  if (error) throw error;
  if (ABOUT_A_VIEW.includes(search.kind)) {
    if (situation === "gone") return goneScreen(visit);
    if (situation === "empty") return emptyScreen(visit);
    if (situation === "unchosen") return routersScreen(visit);
  }
  switch (search.kind) {
    case "overview":
      return overviewScreen(visit);
    case "prefix":
      return prefixScreen(search, visit);
    case "list":
      return listScreen(search, visit);
    case "compare":
      return compareScreen(search, visit);
    case "kernel":
      return kernelScreen(search, visit);
    case "command":
      return commandScreen(visit);
    case "help":
      return acceptedForms(visit);
    case "unknown":
      return notUnderstood(search, visit);
  }
}

/** @param {unknown} error @param {Visit} visit */
function errorScreen(error, visit) {
  if (hasStatus(error, 401)) return tokenScreen(show);
  const isFaultOfTime = visit.place.at && (visit.watch.situation === "refused" || !isPast(visit.place.at));
  if (isFaultOfTime) return [failure(error), html("a", { class: "button", href: timeHref("") }, "Back to now")];
  if (hasStatus(error, 400)) return [failure(error), acceptedForms(visit)];
  visit.onPoll(show);
  // The warning above the screen has said why.
  const cause = visit.watch.situation !== "silent" && failure(error);
  return [cause, html("div", { class: "bar" }, html("button", { class: "refresh" }, "Try again"))];
}

/** Makes the URL mean the same later: a distance becomes a time, and the default router gets its name. @param {Visit} visit */
function pin({ place, watch }) {
  if (place.at.startsWith("-")) {
    place.at = fixedTime(place.at);
    fillTime(place.at);
  }
  if (!place.view && watch.view?.router) place.view = lastingName(watch.views, watch.view);
  if (hrefOf(place) !== hrefOf(here())) history.replaceState(history.state, "", hrefOf(place));
}

/** A search may end in its time. */
function placeToShow() {
  const place = here();
  const { q, at = place.at } = splitTime(place.q);
  const isRelative = at.startsWith("-");
  // The daemon knows best what a distance means, until its clock is known.
  return { ...place, q: withFixedTime(q), at: isRelative && !current ? at : fixedTime(at) };
}

async function show() {
  const [place, previous] = [placeToShow(), current?.place];
  const [saved, left] = [leave(), position()];
  const isSameSearch = previous?.q === place.q && previous.after === place.after;
  const search = understand(place.q, place.at);
  const isAboutView = [...ABOUT_A_VIEW, "command"].includes(search.kind);
  current?.end();
  const visit = new Visit(place);
  const { watch, signal } = visit;
  current = visit;
  if (!previous || hrefOf(previous) !== hrefOf(place)) fillFields(place);
  screen.setAttribute("aria-busy", "true");
  if (isSameSearch)
    pause(LINGER_TIME, signal).then(() => !signal.aborted && screen.ariaBusy && fill(screen, loading()));
  else fill(screen, loading());

  await watch.poll();
  if (signal.aborted) return;
  pin(visit);
  drawHeader(watch, isAboutView);
  const { situation } = watch;
  watch.addEventListener("poll", () => {
    drawHeader(watch, isAboutView);
    // While the daemon is silent the screen stays, under a warning.
    if (![situation, "silent"].includes(watch.situation)) show();
  });
  watch.run();

  const content = await screenFor(search, visit).catch((error) => errorScreen(error, visit));
  if (saved?.top || isSameSearch) await visit.settled(SETTLE_TIME);
  if (signal.aborted) return;
  // The user may have gone on to type while this loaded.
  const isInHeader = document.querySelector("header")?.contains(document.activeElement);
  const onward = { ...(isInHeader ? position() : left), top: isSameSearch ? left.top : 0 };
  fill(screen, content);
  screen.removeAttribute("aria-busy");
  arrive(saved && !isSameSearch ? saved : onward);
  document.getElementById("token")?.focus();
}

window.addEventListener("hashchange", show);
delegate("click", ".refresh", show);
if (!here().q) byId("query").focus();
show();
