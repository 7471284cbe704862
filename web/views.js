// What the list of views says: which view a name stands for, and which routers there are.

import { FAMILIES } from "./families.js";

const DEFAULT = "default";
/** The name of a router stands for the first of these that it sends. */
const PREFERRED_KINDS = ["post-policy", "loc-rib", "pre-policy"];
const BEST_STATE_FIRST = ["synced", "loading", "stale", "incomplete"];

/** @param {View} view */
export const pathsOf = (view) => FAMILIES.reduce((sum, family) => sum + view.paths[family], 0);

/** The view `default` is listed also when nothing fills it. @param {View} view */
export const isFed = (view) => Boolean(view.router) || view.peers > 0;

/** @param {View} view of a router */
export const instanceOf = ({ router, vrf }) => (vrf === DEFAULT ? String(router) : `${router}/${vrf}`);

/** The views of the same router and VRF, itself included. @param {View[]} views @param {View} view */
export const siblingsOf = (views, view) =>
  views.filter((other) => other.router === view.router && other.vrf === view.vrf);

/** @param {View[]} siblings */
function preferred(siblings) {
  const ranked = PREFERRED_KINDS.flatMap((kind) => siblings.filter((view) => view.kind === kind));
  return ranked.find((view) => view.sent) ?? ranked.at(0) ?? siblings.at(0);
}

/** As the daemon reads a name: a VRF of the default router, a view, or ROUTER[/VRF]. @param {View[]} views @param {string} name */
export function findView(views, name) {
  const usual = views.find((view) => view.default);
  if (!name || name === DEFAULT) return usual;
  const [router, vrf = DEFAULT] = name.split(/\/(.*)/);
  return (
    preferred(views.filter((view) => view.vrf === name && view.router === usual?.router)) ??
    views.find((view) => view.name === name) ??
    preferred(views.filter((view) => view.vrf === vrf && [view.router, view.routerAddress].includes(router)))
  );
}

/** A name that goes on meaning this view's router, whichever others come and go. @param {View[]} views @param {View} view */
export const lastingName = (views, view) =>
  view.router && findView(views, instanceOf(view)) === view ? instanceOf(view) : view.name;

/** @param {View[]} views at least one */
export const worstOf = (views) =>
  views.reduce((a, b) => (BEST_STATE_FIRST.indexOf(b.state) > BEST_STATE_FIRST.indexOf(a.state) ? b : a));

/** The views that replies about this one read: best paths come from the Loc-RIB. @param {View[]} views @param {View} view */
export function sourcesOf(views, view) {
  const locRib = siblingsOf(views, view).filter((other) => other.kind === "loc-rib" && other.sent);
  return view.kind === "post-policy" ? [view, ...locRib] : [view];
}

/** Those in which a search may find something: a router's own routes are only in its Loc-RIB. @param {View[]} views @param {View} view */
export function familiesOf(views, view) {
  const sources = sourcesOf(views, view);
  return FAMILIES.filter((family) => sources.some((source) => source.paths[family] > 0));
}

/** The views of each router. @param {View[]} views */
export function routersOf(views) {
  /** @type {Map<string, View[]>} */
  const routers = new Map();
  for (const view of views) {
    if (view.router !== undefined) routers.get(view.router)?.push(view) ?? routers.set(view.router, [view]);
  }
  return routers;
}
