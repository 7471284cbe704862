// Paths as rows, and as columns side by side.

import { WELL_KNOWN } from "./communities.js";
import { html } from "./dom.js";
import { age, badge, counted, scroller, searchLink, table, utc } from "./widgets.js";

/** @typedef {import("./api.js").Path} Path */
/** @typedef {import("./widgets.js").Column<Path>} Column */

export const ROW_FIELDS =
  "prefix,peer,peerAs,pathId,best,nextHop,asPath,originAs,origin,med,localPref,rpki,lastUpdate,stale,peerDescription";
export const ALL_FIELDS = [
  ROW_FIELDS,
  "communities,largeCommunities,extendedCommunities,linkLocalNextHop,atomicAggregate,aggregatorAs",
  "aggregatorId,originatorId,clusterList,onlyToCustomer,aigp,unknownAttributes,selectionReason",
].join();

/** A set is one hop. @param {Path} path @returns {string[]} */
export const hopsOf = (path) => path.asPath.match(/\{[^}]*\}|\d+/g) ?? [];

/**
 * The best path and its nearest rival, then one of each other origin, then the rest by merit.
 * So a hijack that few peers see is not among the paths that a screen leaves out.
 * @param {Path[]} paths
 */
export function ranked(paths) {
  const byMerit = paths.toSorted(
    (a, b) =>
      Number(b.best) - Number(a.best) ||
      (b.localPref ?? 100) - (a.localPref ?? 100) ||
      hopsOf(a).length - hopsOf(b).length,
  );
  const origins = new Set();
  const firstOfOrigin = byMerit.filter((path) => !origins.has(path.originAs) && origins.add(path.originAs));
  return [...new Set([...byMerit.slice(0, 2), ...firstOfOrigin, ...byMerit])];
}

/** @param {Path[]} paths in the table's order */
export function byPrefix(paths) {
  /** @type {Path[][]} */
  const groups = [];
  for (const path of paths) {
    const last = groups.at(-1);
    if (last?.[0].prefix === path.prefix) last.push(path);
    else groups.push([path]);
  }
  return groups.map(ranked);
}

/** @param {Path} path */
const asPath = (path) =>
  path.asPath
    ? path.asPath.split(/(\d+)/).map((part, at) => (at % 2 ? searchLink(`AS${part}`, part) : part))
    : html("span", { class: "note" }, "(empty)");

/** @param {Path} path */
const marks = (path) => [path.best && badge("best"), path.stale && badge("stale")];

/** @param {Path} path */
const peer = (path) => [searchLink(`peer ${path.peer}`, path.peer), path.pathId > 0 && ` id ${path.pathId}`];

/** @param {string[]} values @param {boolean} isSearchable */
function chips(values, isSearchable) {
  const chip = (/** @type {string} */ value) => {
    const known = WELL_KNOWN.get(value.toLowerCase());
    const attributes = known ? { class: "badge warn", title: `${known.value}: ${known.meaning}` } : {};
    return html("span", attributes, isSearchable ? searchLink(value) : value);
  };
  // One that changes how a route is treated must not be scrolled out of sight.
  const isKnown = (/** @type {string} */ value) => Number(WELL_KNOWN.has(value.toLowerCase()));
  return (
    values.length > 0 && html("div", { class: "chips" }, values.toSorted((a, b) => isKnown(b) - isKnown(a)).map(chip))
  );
}

/** @satisfies {Record<string, Column>} */
export const COLUMNS = {
  prefix: ["Prefix", (path) => searchLink(path.prefix), "mono"],
  marks: ["Status", marks],
  rpki: ["RPKI", (path) => badge(path.rpki)],
  asPath: ["AS path", asPath, "mono as-path"],
  peer: [
    "Peer",
    (path) => [peer(path), path.peerDescription && html("span", { class: "description" }, path.peerDescription)],
    "mono peer",
  ],
  nextHop: ["Next hop", (path) => path.nextHop, "mono minor"],
  localPref: ["Local pref", (path) => path.localPref, "figure minor"],
  med: ["MED", (path) => path.med, "figure minor"],
  origin: ["Origin", (path) => path.origin, "minor"],
  age: ["Age", (path) => age(path.lastUpdate), "figure"],
};

/** A row a path. A prefix is named once, and what it has beyond `most` paths is a link. @param {Path[][]} groups @param {number} most */
export function pathRows(groups, most) {
  const firsts = new Set(groups.map((group) => group[0]));
  const hidden = new Map(groups.map((group) => [group[most - 1], group.length - most]));
  /** @type {Column} */
  const prefix = [
    "Prefix",
    (path) => {
      const more = hidden.get(path) ?? 0;
      if (firsts.has(path)) return searchLink(path.prefix);
      return (
        more > 0 && html("span", { class: "description" }, searchLink(path.prefix, `+${counted(more, "more path")}`))
      );
    },
    "mono",
  ];
  const rows = groups.flatMap((group) => group.slice(0, most));
  const columns = Object.values({ ...COLUMNS, prefix }).filter(
    (column) => column !== COLUMNS.rpki || rows.some((path) => path.rpki),
  );
  return html(
    "div",
    { class: "path-rows" },
    table(columns, rows, (path) => !firsts.has(path) && "continued"),
  );
}

/** @type {Column[]} */
const ATTRIBUTES = [
  ["Peer AS", (path) => path.peerAs],
  ["Description", (path) => path.peerDescription],
  COLUMNS.localPref,
  COLUMNS.asPath,
  COLUMNS.origin,
  COLUMNS.med,
  COLUMNS.nextHop,
  ["Link-local", (path) => path.linkLocalNextHop],
  COLUMNS.rpki,
  ["Communities", (path) => chips(path.communities, true)],
  ["Large", (path) => chips(path.largeCommunities, true)],
  ["Extended", (path) => chips(path.extendedCommunities, false)],
  ["Aggregator", (path) => path.aggregatorId && `AS${path.aggregatorAs} ${path.aggregatorId}`],
  ["Atomic aggregate", (path) => path.atomicAggregate && "yes"],
  ["Originator", (path) => path.originatorId],
  ["Cluster list", (path) => path.clusterList?.join(" ")],
  ["Only to customer", (path) => path.onlyToCustomer],
  ["AIGP", (path) => path.aigp],
  ["Unknown", (path) => chips(path.unknownAttributes ?? [], false)],
  ["Last update", (path) => utc(path.lastUpdate)],
];

/** A column a path. Attributes that no path has are left out. @param {Path[]} paths the best first */
export function sideBySide(paths) {
  const reason = paths[0].selectionReason?.toLowerCase();
  const rows = ATTRIBUTES.map(([name, cell]) => {
    const cells = paths.map((path) => html("td", { class: path.best && "best" }, cell(path)));
    const isDecisive = name.toLowerCase() === reason;
    const heading = html("th", { scope: "row" }, name, isDecisive && [" ", badge("best", "decides")]);
    return cells.some((made) => made.textContent) && html("tr", {}, heading, cells);
  });
  const headings = paths.map((path) =>
    html("th", { scope: "col", class: path.best && "best" }, peer(path), " ", marks(path)),
  );
  const head = html("thead", {}, html("tr", {}, html("th", { scope: "row" }, "Peer"), headings));
  return scroller(html("table", { class: "side-by-side" }, head, html("tbody", {}, rows)));
}
