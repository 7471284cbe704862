// Where tables come from: the routers, their views, and what each sends.

import { html } from "./dom.js";
import { FAMILIES, FAMILY_NAMES } from "./families.js";
import { viewHref } from "./place.js";
import { findView, instanceOf, isFed, pathsOf, routersOf, siblingsOf, worstOf } from "./views.js";
import { age, badge, boundedTable, note, number, numberIfKnown, panel, searchLink, table } from "./widgets.js";

/** What is lacking if a router does not send a table. */
const KINDS = {
  "pre-policy": "Routes that its policy refuses are not known.",
  "post-policy": "The paths that it accepted and did not choose are not known.",
  "loc-rib": "Best paths are ribstream's guess, and its own routes are not known.",
  "out-post-policy": "What it advertises is not known.",
};

/** A zero that only stands for routes that were never sent is no count. @param {View} view @param {string} family @param {number} count */
export const knownCount = (view, family, count) =>
  !count && (view.gaps[family] || view.sent === false) ? "not known" : number(count);

/** A Loc-RIB counts the router itself among its peers, so it is left out. @param {View[]} siblings */
function peerCount(siblings) {
  const counts = siblings.filter((view) => view.kind !== "loc-rib").map((view) => view.peers);
  return counts.length ? number(Math.max(...counts)) : "–";
}

/** @param {View[]} own the views of a router */
const sentOf = (own) => (own.some((view) => view.sent) ? own.filter((view) => view.sent) : own);

/** @param {View[]} views */
export function routerPanel(views) {
  const routers = [...routersOf(views).values()];
  const mainView = (/** @type {View[]} */ own) =>
    findView(own, String(own[0].router)) ?? findView(own, instanceOf(own[0])) ?? own[0];
  const link = (/** @type {View[]} */ own) => html("a", { href: viewHref(instanceOf(mainView(own))) }, own[0].router);
  const connection = (/** @type {View[]} */ [{ routerConnected }]) =>
    routerConnected === undefined ? "not known" : badge(routerConnected ? "connected" : "down");
  return (
    routers.length > 0 &&
    panel(
      "Routers",
      boundedTable(
        [
          ["Router", link, "name"],
          ["BMP", connection],
          ["State", (own) => badge(worstOf(sentOf(own)).state)],
          ["Address", ([view]) => view.routerAddress, "mono"],
          ["Peers", (own) => peerCount(siblingsOf(own, mainView(own))), "figure"],
          ["Paths in all views", (own) => number(own.reduce((sum, view) => sum + pathsOf(view), 0)), "figure"],
          ["Views", (own) => number(own.length), "figure"],
        ],
        routers,
        searchLink("show bgp views"),
      ),
    )
  );
}

/** @param {View[]} views @param {View} [shown] */
export function viewPanel(views, shown) {
  const families = FAMILIES.filter((family) => views.some((view) => view.paths[family] > 0));
  /** @type {Column<View>[]} */
  const counts = families.map((family) => [
    `${FAMILY_NAMES[family]} paths`,
    (view) => knownCount(view, family, view.paths[family]),
    "figure",
  ]);
  return panel(
    "Views",
    boundedTable(
      [
        ["View", (view) => html("a", { href: viewHref(view.name) }, view.name), "name"],
        ["State", (view) => (view.sent === false ? badge("unknown", "not sent") : badge(view.state))],
        ["For", (view) => age(view.stateSince), "figure"],
        ["Peers", (view) => peerCount([view]), "figure"],
        ...counts,
        ["Updates", (view) => numberIfKnown(view.updates), "figure"],
      ],
      views.filter(isFed),
      searchLink("show bgp views"),
      (view) => view === shown && "best",
    ),
  );
}

/** Why a view is in its state, and what its source leaves out. @param {View[]} views @param {View} view */
export function coveragePanel(views, view) {
  const sent = siblingsOf(views, view).flatMap((other) => (other.sent ? [other.kind] : []));
  const unsent = Object.entries(KINDS).filter(([kind]) => view.router && !sent.includes(kind));
  /** Families share their reason. @type {Map<string, string[]>} */
  const gaps = new Map();
  for (const [family, reason] of Object.entries(view.gaps))
    gaps.set(reason, [...(gaps.get(reason) ?? []), FAMILY_NAMES[family]]);
  const rows = [
    ...[...gaps].map(([reason, families]) => [families.join(", "), `Routes may be missing: ${reason}.`]),
    ...unsent.map(([kind, effect]) => [`The ${kind} table`, `The router does not send it. ${effect}`]),
  ];
  return panel(
    "What this view covers",
    note(badge(view.state), ` ${view.name}: ${view.stateReason}.`),
    rows.length > 0 &&
      table(
        [
          ["Not covered", ([what]) => what, "prose"],
          ["Why", ([, why]) => why, "prose"],
        ],
        rows,
      ),
  );
}
