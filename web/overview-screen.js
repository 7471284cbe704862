// What the daemon holds: views, routers, peers, and how the table looks and moves.

import { apiUrl, FAMILIES, FAMILY_NAMES, getJson } from "./api.js";
import { lengthChart, RATE_SECONDS, ratePlot } from "./charts.js";
import { html, patch } from "./dom.js";
import { viewHref } from "./place.js";
import { findView, pathsOf } from "./views.js";
import { age, badge, failure, later, loading, note, number, panel, searchLink, table } from "./widgets.js";

/** @typedef {import("./views.js").View} View */
/** @typedef {{remoteAs: number, state: string, peerUptime: string, peerUptimeEstablishedEpoch?: number, pfxRcd?: number | null, desc?: string, tableState?: string, expectedRoutes?: number}} Session */
/** @typedef {Session & {address: string, ipv4?: number | null, ipv6?: number | null}} Peer */
/** @typedef {Record<string, {peers?: Record<string, Session>} | undefined>} Summary */

const MOST_ROWS = 500;

/** @template R @param {import("./widgets.js").Column<R>[]} columns @param {R[]} rows @param {string} command lists them all @param {(row: R) => string | false} [classOf] */
const boundedTable = (columns, rows, command, classOf) => [
  table(columns, rows.slice(0, MOST_ROWS), classOf),
  rows.length > MOST_ROWS && note(`The first ${MOST_ROWS} of ${number(rows.length)}. See `, searchLink(command), "."),
];

/** One entry a peer, those in trouble first. @param {Summary} summary */
function peersOf(summary) {
  /** @type {Map<string, Peer>} */
  const peers = new Map();
  for (const afi of FAMILIES) {
    for (const [address, session] of Object.entries(summary[`${afi}Unicast`]?.peers ?? {})) {
      peers.set(address, { ...session, ...peers.get(address), address, [afi]: session.pfxRcd });
    }
  }
  return [...peers.values()].sort((a, b) => Number(a.state === "Established") - Number(b.state === "Established"));
}

/** @param {Peer} peer */
function progress({ state, tableState, expectedRoutes, ipv4, ipv6 }) {
  // A peer that is down has nothing left to send, which the API calls synced.
  if (state !== "Established" && tableState === "synced") return "–";
  if (!expectedRoutes) return badge(tableState);
  const loaded = (ipv4 ?? 0) + (ipv6 ?? 0);
  const share = ` ${Math.floor((100 * loaded) / expectedRoutes)}% of ${number(expectedRoutes)}`;
  return [
    badge(tableState),
    html("progress", { value: loaded, max: expectedRoutes, "aria-label": "Routes loaded" }),
    share,
  ];
}

/** A router that is gone no longer tells of its sessions. @param {Peer} peer */
const sessionState = ({ state, tableState }) =>
  state === "Established" && tableState === "stale" ? badge("stale", "was Established") : badge(state);

/** A peer from a file is established, but since no time. @param {Peer} peer */
const uptime = (peer) => (peer.state !== "Established" || peer.peerUptimeEstablishedEpoch ? peer.peerUptime : "–");

/** @param {number | null | undefined} count absent if the peer lacks the family */
const pathCount = (count) => (count === null ? "not known" : count !== undefined && number(count));

/** @param {Peer[]} peers */
function peerTable(peers) {
  if (!peers.length) return note("This view has no peers.");
  return boundedTable(
    [
      [
        "Peer",
        (peer) => (/^[\da-f.:]+$/.test(peer.address) ? searchLink(`peer ${peer.address}`, peer.address) : peer.address),
        "mono",
      ],
      ["State", sessionState],
      ["AS", (peer) => peer.remoteAs, "figure"],
      ["Up/down", uptime, "figure"],
      ["IPv4 paths", (peer) => pathCount(peer.ipv4), "figure"],
      ["IPv6 paths", (peer) => pathCount(peer.ipv6), "figure"],
      ["Table", progress],
      ["Description", (peer) => peer.desc],
    ],
    peers,
    "show bgp summary",
  );
}

/** @param {View[]} views @param {View | undefined} shown */
const viewTable = (views, shown) =>
  boundedTable(
    [
      ["View", (view) => html("a", { href: viewHref(view.default ? "" : view.name) }, view.name), "name"],
      ["State", (view) => badge(view.state)],
      ["For", (view) => age(view.stateSince), "figure"],
      ["Peers", (view) => number(view.peers), "figure"],
      ["IPv4 paths", (view) => number(view.paths.ipv4), "figure"],
      ["IPv6 paths", (view) => number(view.paths.ipv6), "figure"],
      ["Updates", (view) => number(view.updates), "figure"],
    ],
    views,
    "show bgp views",
    (view) => views.length > 1 && view === shown && "best",
  );

/** @param {View[]} views */
function routerPanel(views) {
  /** @type {Map<string, View[]>} */
  const routers = new Map();
  for (const view of views) {
    if (view.router !== undefined) routers.get(view.router)?.push(view) ?? routers.set(view.router, [view]);
  }
  return (
    routers.size > 0 &&
    panel(
      "Routers",
      boundedTable(
        [
          ["Router", ([view]) => view.router],
          ["State", (own) => [...new Set(own.map((view) => view.state))].map((state) => badge(state))],
          ["Address", ([view]) => view.routerAddress, "mono"],
          ["Views", (own) => number(own.length), "figure"],
          ["Paths", (own) => number(own.reduce((sum, view) => sum + pathsOf(view), 0)), "figure"],
        ],
        [...routers.values()],
        "show bgp views",
      ),
    )
  );
}

/** @param {View} view @param {Peer[]} peers */
function tiles(view, peers) {
  const count = (/** @type {(peer: Peer) => boolean} */ holds) => `${peers.filter(holds).length} of ${peers.length}`;
  return Object.entries({
    "IPv4 prefixes": number(view.prefixes.ipv4),
    "IPv6 prefixes": number(view.prefixes.ipv6),
    Paths: searchLink("all", number(pathsOf(view))),
    "Peers up": count((peer) => peer.state === "Established" && peer.tableState !== "stale"),
    "Peers fully loaded": count((peer) => peer.state === "Established" && peer.tableState === "synced"),
  }).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

/** @param {import("./api.js").Afi} afi @param {string} view @param {AbortSignal} signal */
async function lengths(afi, view, signal) {
  const statistics = await getJson(apiUrl(`/bgp/${afi}/statistics`, { view }), signal);
  /** @type {Record<string, number>[]} */
  const entries = statistics[`${afi}Unicast`]?.[0]?.prefixLength ?? [];
  return lengthChart(
    entries.flatMap((entry) => Object.entries(entry)).map(([length, count]) => [Number(length), count]),
  );
}

/** @param {import("./views.js").ViewWatch} watch @param {import("./place.js").Place} place @param {AbortSignal} signal */
export async function overviewScreen(watch, place, signal) {
  const getPeers = async () => peersOf(await getJson(apiUrl("/bgp/summary", { view: place.view }), signal));
  const [figures, rate, sources, peerRows] = [
    html("dl", { class: "tiles" }),
    html("div"),
    html("div", {}, loading()),
    html("div"),
  ];
  const charts = html("div", { class: "halves" });
  /** @type {{time: number, rate: number}[]} */
  let samples = [];
  /** @type {{time: number, updates: number} | undefined} */
  let before;
  /** @type {string | undefined} */
  let chartedState;

  function sample() {
    const now = { time: performance.now() / 1000, updates: watch.views.reduce((sum, view) => sum + view.updates, 0) };
    // The sum falls when a view goes away.
    if (before)
      samples.push({ time: now.time, rate: Math.max(0, now.updates - before.updates) / (now.time - before.time) });
    samples = samples.filter(({ time }) => now.time - time <= RATE_SECONDS);
    before = now;
  }

  /** @param {Peer[]} peers */
  function draw(peers) {
    const view = findView(watch.views, place.view);
    patch(rate, ratePlot(samples));
    patch(peerRows, peerTable(peers));
    if (!view) return;
    patch(figures, tiles(view, peers));
    patch(sources, routerPanel(watch.views), panel("Views", viewTable(watch.views, view)));
    // Statistics walk the table, so they are fetched again only when its state changes.
    if (view.state === chartedState) return;
    chartedState = view.state;
    const partial = view.state === "loading" ? ", so far" : "";
    charts.replaceChildren(
      ...FAMILIES.map((afi) =>
        panel(`${FAMILY_NAMES[afi]} prefix lengths${partial}`, later(lengths(afi, place.view, signal))),
      ),
    );
  }

  draw(await getPeers());
  watch.addEventListener(
    "poll",
    () => {
      if (watch.error) return;
      sample();
      getPeers().then(draw, (error) => patch(peerRows, failure(error)));
    },
    { signal },
  );
  return [
    html("h1", {}, place.view ? `Overview of ${place.view}` : "Overview"),
    figures,
    panel("Updates a second, all views", rate),
    panel("Peers", peerRows),
    sources,
    charts,
  ];
}
