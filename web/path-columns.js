// The paths of one prefix side by side, with the attribute that chose between them.

import { html } from "./dom.js";
import { COLUMNS, chips, isRouteTarget, peerLink } from "./path-rows.js";
import { utc } from "./time.js";
import { badge, scroller, skippable } from "./widgets.js";

const PEER = "Peer";

/** @type {Column<Path>[]} */
const ATTRIBUTES = [
  ["Peer AS", (path) => path.peerAs],
  ["Description", (path) => path.peerDescription],
  ["Sticky MAC", (path) => path.stickyMac && "yes"],
  ["MAC sequence", (path) => path.macSequence],
  COLUMNS.localPref,
  COLUMNS.asPath,
  COLUMNS.origin,
  COLUMNS.med,
  // The originator of a reflected route stands in for its peer.
  ["Router ID", (path) => path.originatorId ?? path.peerRouterId],
  ["Cluster list", (path) => path.clusterList?.join(" ")],
  ["Stale", (path) => path.stale && "yes"],
  COLUMNS.nextHop,
  ["Link-local", (path) => path.linkLocalNextHop],
  COLUMNS.labels,
  COLUMNS.vni,
  ["ESI", (path) => path.esi],
  COLUMNS.rpki,
  ["Communities", (path) => chips(path.communities)],
  ["Large", (path) => chips(path.largeCommunities)],
  ["Extended", (path) => chips(path.extendedCommunities, isRouteTarget)],
  ["Aggregator", (path) => path.aggregatorId && `AS${path.aggregatorAs} ${path.aggregatorId}`],
  ["Atomic aggregate", (path) => path.atomicAggregate && "yes"],
  ["Originator", (path) => path.originatorId],
  ["Only to customer", (path) => path.onlyToCustomer],
  ["AIGP", (path) => path.aigp],
  ["Unknown", (path) => chips(path.unknownAttributes ?? [], () => false)],
  ["Last update", (path) => utc(path.lastUpdate)],
];

/** From FRR's name for a step of the selection to the row that it reads. @type {Record<string, string>} */
const DECIDING_ROWS = {
  "EVPN Sticky Mac": "Sticky MAC",
  "EVPN sequence number": "MAC sequence",
  "EVPN lower IP": "Next hop",
  Weight: PEER,
  "Local Pref": "Local pref",
  "AS Path": "AS path",
  Origin: "Origin",
  MED: "MED",
  "Peer Type": "Peer AS",
  "Confed Peer Type": "Peer AS",
  "Router ID": "Router ID",
  "Cluster length": "Cluster list",
  "Path Staleness": "Stale",
  "Neighbor IP": PEER,
};

/** Attributes that no path has are left out. @param {Path[]} paths the best first */
export function sideBySide(paths) {
  const deciding = paths.length > 1 && DECIDING_ROWS[paths[0].selectionReason ?? ""];
  const row = (/** @type {string} */ name, /** @type {HTMLElement[]} */ cells) =>
    html(
      "tr",
      { class: name === deciding && "decides" },
      html("th", { scope: "row" }, name, name === deciding && [" ", badge("best", "decides")]),
      cells,
    );
  const rows = ATTRIBUTES.map(([name, cell]) => {
    const cells = paths.map((path) => html("td", { class: path.best && "best" }, cell(path)));
    return (name === deciding || cells.some((made) => made.textContent)) && row(name, cells);
  });
  const headings = paths.map((path) =>
    html("th", { scope: "col", class: path.best && "best" }, peerLink(path), " ", COLUMNS.marks[1](path)),
  );
  const whole = html(
    "table",
    { class: "side-by-side" },
    html("thead", {}, row(PEER, headings)),
    html("tbody", {}, rows),
  );
  return skippable("table", scroller(whole));
}
