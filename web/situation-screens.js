// The screens for when there is no table to show, each with what to do.

import { setToken, token } from "./api.js";
import { html } from "./dom.js";
import { mirrorPanel } from "./kernel-screen.js";
import { hrefWith } from "./place.js";
import { routerPanel, viewPanel } from "./sources.js";
import { isFed } from "./views.js";
import { note, notice, panel, table } from "./widgets.js";

const FEEDS = [
  ["--bmp-listen 11019", "Routers send their tables by BMP"],
  ["--config FILE", "With [[peer]] entries, routers peer with it by BGP"],
  ["--mrt FILE", "It reads a dump, as of RouteViews or RIPE RIS"],
  ["--demo", "It makes up a table to try"],
];

/** Content that needs nothing but the list of views. @param {Visit} visit @param {() => Child} draw */
const polled = (visit, draw) => visit.polledPart(async () => draw(), { placeholder: draw() }).element;

const noFeed = () => [
  html("h1", {}, "No feed is configured"),
  note("This ribstream has no source of BGP routes, or only files that hold none."),
  panel(
    "Start ribstream serve with one of these",
    table(
      [
        ["Option", ([option]) => option, "mono"],
        ["Then", ([, effect]) => effect, "prose"],
      ],
      FEEDS,
    ),
  ),
];

/** @param {View} view */
const nothingYet = ({ state, stateReason }) => [
  html("h1", {}, "No routes have arrived"),
  notice("warn", `The table is ${state}: ${stateReason}.`),
  note(
    "Point a router's BMP or BGP session at this host, as docs/feeds.md shows. ",
    "If one should be here, check the port and the firewall, and read the daemon's log. This screen changes by itself.",
  ),
];

/** @param {Visit} visit */
export const emptyScreen = (visit) => [
  polled(visit, () => (visit.view.state === "synced" ? noFeed() : nothingYet(visit.view))),
  mirrorPanel(visit),
];

/** @param {Visit} visit */
export const routersScreen = (visit) => [
  html("h1", {}, "Choose a router"),
  visit.place.q && note("Each has a table of its own, in which to search for ", html("code", {}, visit.place.q), "."),
  polled(visit, () => routerPanel(visit.watch.views)),
  mirrorPanel(visit),
];

/** @param {Visit} visit */
export function goneScreen(visit) {
  const { view, at } = visit.place;
  const own = () => visit.watch.views.filter((other) => other.router === view);
  if (own().length)
    return [html("h1", {}, `Router ${view} sends only VRFs: choose one`), polled(visit, () => viewPanel(own()))];
  const others = () => visit.watch.views.filter(isFed);
  return [
    html("h1", {}, at ? `There was no view ${view} then` : `View ${view} is gone`),
    !at &&
      notice(
        "bad",
        "ribstream has no such view now. Its router has been away too long, has not connected since a restart, ",
        "or has another name. This screen changes by itself if it returns.",
      ),
    note(html("a", { href: hrefWith({ view: "" }) }, "Go to the default view")),
    polled(visit, () => [routerPanel(others()), others().length > 0 && viewPanel(others())]),
  ];
}

/** @param {() => void} retry */
export function tokenScreen(retry) {
  // A header cannot hold other characters.
  const input = html("input", {
    id: "token",
    type: "password",
    required: true,
    pattern: "\\s*[ -~]+\\s*",
    autocomplete: "off",
    "aria-label": "Token",
  });
  const form = html("form", { class: "bar" }, input, html("button", { class: "primary" }, "Use token"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    retry();
  });
  return [
    html("h1", {}, "A token is needed"),
    token() && notice("bad", "That token was refused."),
    note(
      "This ribstream asks for a bearer token. It is kept in this tab until you close it, and is never part of a link.",
    ),
    form,
  ];
}
