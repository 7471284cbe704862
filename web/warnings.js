// What keeps a table from passing for the whole, present truth.

import { html } from "./dom.js";
import { timeHref } from "./place.js";
import { duration, now, parseTime, utc } from "./time.js";
import { familiesOf, pathsOf, sourcesOf, worstOf } from "./views.js";
import { causeOf, notice } from "./widgets.js";

/** @type {Record<string, string>} */
const CONSEQUENCES = {
  loading: "A route that is missing may not have arrived yet.",
  stale: "Routes here are the last known, and may be out of date.",
  incomplete: "It may differ from the table of its source.",
};

/** @param {ViewWatch} watch */
export const silenceWarning = ({ error }) =>
  notice("bad", html("strong", {}, causeOf(error)), " What is shown may be out of date. The page keeps trying.");

/** @param {string} at */
export function pastWarning(at) {
  const time = Number(parseTime(at));
  return [
    html("span", {}, html("strong", {}, `The past: ${utc(time)}`), `, ${duration(now() - time)} ago`),
    html("a", { id: "present", class: "button", href: timeHref("") }, "Back to now"),
  ];
}

/** @param {ViewWatch} watch @param {View | undefined} view the watch's own, unless another is given */
export function viewWarnings({ views, place, view: own }, view = own) {
  if (!view) return null;
  const { name, state, stateSince, stateReason } = worstOf(sourcesOf(views, view));
  return [
    view.routerConnected === false &&
      notice("bad", html("strong", {}, `Router ${view.router} is down:`), " it has no BMP connection to ribstream."),
    state !== "synced" &&
      notice(
        "warn",
        html("strong", {}, `View ${name} ${place.at ? "was" : "is"} ${state}`),
        ` since ${utc(stateSince)}: ${stateReason}. `,
        CONSEQUENCES[state],
      ),
    !familiesOf(views, view).length &&
      views.some(pathsOf) &&
      notice("warn", `View ${view.name} holds no routes. Others do: choose one above.`),
    view.synthetic && notice("plain", "These routes are synthetic: made up for the demo, not seen on the Internet."),
  ];
}

/**
 * What a reply says of itself beyond the warnings above the screen, as of a family that is not sent or a gap in the archive.
 * @param {Standing} reply @param {ViewWatch} watch
 */
export function caveat({ state, reason }, { views, view }) {
  const warned = view && worstOf(sourcesOf(views, view));
  const isWarnedOf = warned?.state === state && reason.startsWith(warned.stateReason);
  return [
    state in CONSEQUENCES &&
      !isWarnedOf &&
      notice("warn", html("strong", {}, `This answer is ${state}:`), ` ${reason}. `, CONSEQUENCES[state]),
    reason.includes("ROAs of now") && notice("plain", "RPKI states are by the ROAs of now. The archive keeps none."),
  ];
}
