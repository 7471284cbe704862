// What the daemon holds: views, routers, peers, and how the table looks and moves.

import { NOISE_REST, noisePanels, watchPanel } from "./activity.js";
import { apiUrl, getCount, getJson } from "./api.js";
import { lengthChart, RateMeter } from "./charts.js";
import { html } from "./dom.js";
import { FAMILIES, FAMILY_NAMES, UNICAST } from "./families.js";
import { mirrorPanel } from "./kernel-screen.js";
import { getPeers, isFullyLoaded, peerTable } from "./peers.js";
import { searchHref } from "./place.js";
import { coveragePanel, knownCount, routerPanel, viewPanel } from "./sources.js";
import { sourcesOf } from "./views.js";
import { note, number, panel, searchLink } from "./widgets.js";

/** @typedef {import("./peers.js").Peer} Peer */

/** A router's name stands also for its own routes, which the list of views counts under its Loc-RIB. @param {Visit} visit */
async function countsOf({ view, watch, scope, signal }) {
  const [, locRib] = scope.view === view.name ? [] : sourcesOf(watch.views, view);
  const counts = [];
  for (const family of FAMILIES) {
    const listed = { prefixes: view.prefixes[family], paths: view.paths[family] };
    counts.push({ family, ...(locRib?.paths[family] ? await getCount(family, scope, signal) : listed) });
  }
  return counts;
}

/** @param {View} view @param {Awaited<ReturnType<typeof countsOf>>} counts @param {Peer[]} peers */
function tiles(view, counts, peers) {
  const isKnown = view.routerConnected !== false && peers.every((peer) => peer.session !== "not known");
  const count = (/** @type {(peer: Peer) => boolean} */ holds) =>
    isKnown ? `${peers.filter(holds).length} of ${peers.length}` : "not known";
  const shown = counts.filter(({ family, prefixes }) => UNICAST.includes(family) || prefixes > 0);
  const figures = [
    ...shown.map(({ family, prefixes }) => [
      `${FAMILY_NAMES[family]} ${family === "evpn" ? "routes" : "prefixes"}`,
      knownCount(view, family, prefixes),
    ]),
    ["Paths", searchLink("all", number(counts.reduce((sum, { paths }) => sum + paths, 0)))],
    ["Peers up", count((peer) => peer.session === "up")],
    ["Peers fully loaded", count(isFullyLoaded)],
  ];
  return html(
    "dl",
    { class: "tiles" },
    figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );
}

/** @param {string} family @param {Visit} visit */
async function lengths(family, { scope, signal, view, watch }) {
  if (view.gaps[family] && !watch.families.includes(family)) return note("Not known.");
  const statistics = await getJson(apiUrl(`/bgp/${family}/statistics`, scope), signal);
  /** @type {Record<string, number>[]} */
  const entries = statistics[`${family}Unicast`]?.[0]?.prefixLength ?? [];
  return lengthChart(
    entries.flatMap((entry) => Object.entries(entry)).map(([length, count]) => [Number(length), count]),
  );
}

/** Statistics walk the table, so they are fetched again only if it has moved. @param {Visit} visit */
function lengthPanels(visit) {
  const parts = UNICAST.map((family) => visit.costlyPart(() => lengths(family, visit)));
  const version = () => JSON.stringify(visit.watch.view && sourcesOf(visit.watch.views, visit.view));
  let charted = version();
  visit.onPoll(() => {
    if (charted === version()) return;
    charted = version();
    for (const part of parts) part.refresh();
  });
  const panels = UNICAST.map((family, at) => panel(`${FAMILY_NAMES[family]} prefix lengths`, parts[at].element));
  return html("div", { class: "halves" }, panels);
}

/** @param {Visit} visit */
export async function overviewScreen(visit) {
  const { watch, place, signal } = visit;
  const main = visit.part(async (put) => {
    const { view } = visit;
    const own = watch.views.filter((other) => other.router === view.router);
    const peers = await getPeers(visit);
    put("peers", panel("Peers", peerTable(peers)));
    put("sources", [
      coveragePanel(watch.views, view),
      routerPanel(watch.views),
      own.length > 1 && viewPanel(own, view),
    ]);
    return tiles(view, await countsOf(visit), peers);
  });
  await main.require();
  const title = html(
    "div",
    { class: "title" },
    html("h1", {}, place.view ? `Overview of ${place.view}` : "Overview"),
    html("a", { class: "button", href: searchHref("compare") }, "Compare"),
  );
  const charts = lengthPanels(visit);
  const noise = visit.part(() => noisePanels(visit), { rest: NOISE_REST });
  if (place.at) return [title, main.element, main.slot("peers"), noise.element, main.slot("sources"), charts];

  const meter = new RateMeter(watch.views);
  watch.addEventListener("poll", () => meter.sample(watch.error ? undefined : watch.views));
  const rate = visit.polledPart(async () => panel("Updates a second, all views", meter.plot()));
  const watches = visit.polledPart(() => watchPanel(signal));
  visit.onPoll(() => {
    for (const part of [main, noise]) part.refresh();
  });
  return [
    title,
    main.element,
    rate.element,
    main.slot("peers"),
    noise.element,
    watches.element,
    main.slot("sources"),
    mirrorPanel(visit),
    charts,
  ];
}
