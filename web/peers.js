// The peers of a view, and what is known of their sessions.

import { apiUrl, getJson } from "./api.js";
import { html } from "./dom.js";
import { versionOf } from "./families.js";
import { duration } from "./time.js";
import { age, badge, boundedTable, note, notice, number, numberIfKnown, searchLink } from "./widgets.js";

/** @typedef {Neighbor & {name: string, session: "up" | "down" | "not known"}} Peer */

/** @type {Record<string, string>} */
const FAMILY_HEADINGS = {
  ipv4Unicast: "IPv4",
  ipv6Unicast: "IPv6",
  ipv4Vpn: "VPNv4",
  ipv6Vpn: "VPNv6",
  l2VpnEvpn: "EVPN",
  ipv4LabeledUnicast: "Labelled IPv4",
  ipv6LabeledUnicast: "Labelled IPv6",
};

/** It has the own routes of a Loc-RIB, and is no session. */
const THE_ROUTER_ITSELF = "0.0.0.0";

/** Whether the source that told of the sessions is gone. @param {View} view @param {Neighbor[]} neighbors */
function isHearsay(view, neighbors) {
  if (view.routerConnected !== undefined) return !view.routerConnected;
  // Among live sessions, a view is stale only for the sake of some peer.
  return view.state === "stale" && (Boolean(view.router) || !neighbors.some((peer) => peer.tableState === "stale"));
}

/** Those in trouble first. @param {Pick<Visit, "scope" | "signal" | "view">} visit @returns {Promise<Peer[]>} */
export async function getPeers({ scope, signal, view }) {
  /** @type {Record<string, Neighbor>} */
  const reply = await getJson(apiUrl("/bgp/neighbors", scope), signal);
  const neighbors = Object.entries(reply).filter(
    ([, neighbor]) => neighbor?.bgpState && !(view.kind === "loc-rib" && neighbor.neighborAddr === THE_ROUTER_ITSELF),
  );
  const isUnknown = isHearsay(
    view,
    neighbors.map(([, neighbor]) => neighbor),
  );
  /** @type {Peer[]} */
  const peers = neighbors.map(([name, neighbor]) => {
    const told = neighbor.bgpState === "Established" ? "up" : "down";
    return { ...neighbor, name, session: isUnknown ? "not known" : told };
  });
  return peers.sort((a, b) => Number(b.session === "down") - Number(a.session === "down"));
}

/** @param {Peer} peer */
export const isFullyLoaded = (peer) => peer.session === "up" && peer.tableState === "synced";

/** @param {Peer} peer */
function progress({ session, tableState, expectedRoutes, addressFamilyInfo = {} }) {
  if (session === "not known") return badge("stale");
  // A peer that is down has nothing left to send, which the API calls synced.
  if (session === "down" && tableState === "synced") return "–";
  // A peer that is back is sending its table again, over the stale one.
  if (session === "up" && tableState === "stale") return [badge("loading"), "over its stale paths"];
  if (!expectedRoutes) return badge(tableState);
  const loaded = Object.values(addressFamilyInfo).reduce((sum, family) => sum + (family.acceptedPrefixCounter ?? 0), 0);
  return [
    badge(tableState),
    html("progress", { value: loaded, max: expectedRoutes, "aria-label": "Routes loaded" }),
    ` ${Math.floor((100 * loaded) / expectedRoutes)}% of ${number(expectedRoutes)}`,
  ];
}

/** @param {Peer} peer */
const sessionState = ({ session, bgpState, lastResetDueTo }) => [
  session === "not known" ? badge("stale", `was ${bgpState}`) : badge(bgpState),
  bgpState !== "Established" && lastResetDueTo,
];

/** A peer from a file is established, but since no time. @param {Peer} peer */
function upOrDown({ session, bgpTimerUpEstablishedEpoch, lastResetTimerMsecs }) {
  if (session === "up" && bgpTimerUpEstablishedEpoch) return age(bgpTimerUpEstablishedEpoch);
  return session === "down" && lastResetTimerMsecs !== undefined ? duration(lastResetTimerMsecs / 1000) : "–";
}

/** @param {number | null | undefined} count absent if the peer lacks the family */
const pathCount = (count) => count !== undefined && numberIfKnown(count);

/** @param {Peer} peer */
const addressOf = ({ neighborAddr, name }) => [neighborAddr ?? name].find(versionOf);

/** @param {Peer[]} peers */
export function peerTable(peers) {
  if (!peers.length) return note("This view has no peers.");
  const families = Object.keys(FAMILY_HEADINGS).filter((key) => peers.some((peer) => peer.addressFamilyInfo?.[key]));
  /** @type {Column<Peer>[]} */
  const counts = families.map((key) => [
    `${FAMILY_HEADINGS[key]} paths`,
    (peer) => pathCount(peer.addressFamilyInfo?.[key]?.acceptedPrefixCounter),
    "figure",
  ]);
  return boundedTable(
    [
      ["Peer", (peer) => (addressOf(peer) ? searchLink(`peer ${addressOf(peer)}`, peer.name) : peer.name), "mono"],
      ["State", sessionState, "prose"],
      ["AS", (peer) => peer.remoteAs, "figure"],
      ["Up/down", upOrDown, "figure"],
      ...counts,
      ["Table", progress],
      ["Description", (peer) => peer.nbrDesc],
    ],
    peers,
    searchLink("show bgp summary"),
  );
}

/** Why a peer may have no routes to show. @param {string} address @param {Parameters<typeof getPeers>[0]} table */
export async function peerWarning(address, table) {
  if (address === THE_ROUTER_ITSELF || !versionOf(address)) return null;
  // The daemon spells an IPv6 address in the shortest way, as a URL does.
  const spelled = address.includes(":") ? new URL(`http://[${address}]`).hostname.slice(1, -1) : address;
  const peers = (await getPeers(table)).filter((peer) => addressOf(peer) === spelled);
  if (!peers.length) return notice("warn", `${address} is not a peer of this view.`);
  const [{ lastResetDueTo }] = peers;
  const isDown = peers.every((peer) => peer.session === "down");
  return isDown && notice("warn", `Peer ${address} is down${lastResetDueTo ? `: ${lastResetDueTo}` : ""}.`);
}
