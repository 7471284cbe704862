// Paths as rows.

import { WELL_KNOWN } from "./communities.js";
import { html } from "./dom.js";
import { age, badge, counted, searchLink, wrappingTable } from "./widgets.js";

/** @param {string} asPath */
export const asPathLinks = (asPath) =>
  asPath
    ? asPath.split(/(\d+)/).map((part, at) => (at % 2 ? searchLink(`AS${part}`, part) : part))
    : html("span", { class: "note" }, "(empty)");

/** The search that finds a route again. @param {Path} path */
function queryOf({ rd, prefix, mac, routeType, labels }) {
  if (routeType) return `rd ${rd} ${mac ?? `type ${routeType}`}`;
  if (rd) return `vpn rd ${rd} ${prefix}`;
  return labels?.length ? `labeled ${prefix}` : prefix;
}

/** @param {Path} path */
const prefixLink = (path) => searchLink(queryOf(path), path.prefix);

/** @param {Path} path */
export const peerLink = (path) => [searchLink(`peer ${path.peer}`, path.peer), path.pathId > 0 && ` id ${path.pathId}`];

/** @param {string[]} values @param {(value: string) => boolean} isSearchable */
export function chips(values, isSearchable = () => true) {
  const chip = (/** @type {string} */ value) => {
    const known = WELL_KNOWN.get(value.toLowerCase());
    const attributes = known ? { class: "badge warn", title: `${known.value}: ${known.meaning}` } : {};
    return html("span", attributes, isSearchable(value) ? searchLink(value) : value);
  };
  // One that changes how a route is treated comes first.
  const isKnown = (/** @type {string} */ value) => Number(WELL_KNOWN.has(value.toLowerCase()));
  return (
    values.length > 0 && html("div", { class: "chips" }, values.toSorted((a, b) => isKnown(b) - isKnown(a)).map(chip))
  );
}

/** @param {string} value an extended community */
export const isRouteTarget = (value) => value.startsWith("RT:");

/** @satisfies {Record<string, Column<Path>>} */
export const COLUMNS = {
  prefix: ["Prefix", (path) => [prefixLink(path), path.rd && html("span", { class: "description" }, path.rd)], "mono"],
  marks: ["Status", (path) => [path.best && badge("best"), path.stale && badge("stale")]],
  rpki: ["RPKI", (path) => badge(path.rpki)],
  asPath: ["AS path", (path) => asPathLinks(path.asPath), "mono as-path"],
  peer: [
    "Peer",
    (path) => [peerLink(path), path.peerDescription && html("span", { class: "description" }, path.peerDescription)],
    "mono peer",
  ],
  nextHop: ["Next hop", (path) => path.nextHop, "mono minor"],
  localPref: ["Local pref", (path) => path.localPref, "figure minor"],
  med: ["MED", (path) => path.med, "figure minor"],
  origin: ["Origin", (path) => path.origin, "minor"],
  age: ["Age", (path) => age(path.lastUpdate), "figure"],
  rd: ["RD", (path) => path.rd && searchLink(`rd ${path.rd}`, path.rd), "mono"],
  labels: ["Labels", (path) => !path.vni && path.labels?.join(" "), "mono minor"],
  vni: ["VNI", (path) => !!path.vni && searchLink(`vni ${path.vni}`, path.vni), "mono vni"],
  targets: ["Route targets", (path) => path.rd && chips(path.extendedCommunities.filter(isRouteTarget)), "mono minor"],
};

/** A row a path. A prefix is named once, and what it has beyond `most` paths is a link. @param {Path[][]} groups @param {number} most */
export function pathRows(groups, most) {
  const firsts = new Set(groups.map((group) => group[0]));
  const hidden = new Map(groups.map((group) => [group[most - 1], group.length - most]));
  const rows = groups.flatMap((group) => group.slice(0, most));
  /** @type {Column<Path>} */
  const prefix = [
    "Prefix",
    (path) => {
      const more = hidden.get(path) ?? 0;
      if (firsts.has(path)) return prefixLink(path);
      return (
        more > 0 && html("span", { class: "description" }, searchLink(queryOf(path), `+${counted(more, "more path")}`))
      );
    },
    "mono",
  ];
  const ifAny = (/** @type {Column<Path>[]} */ ...columns) =>
    columns.filter(([, cell]) => rows.some((path) => cell(path)));
  const { rd, marks, rpki, asPath, peer, nextHop, labels, vni, targets, localPref, med, origin } = COLUMNS;
  /** With a distinguisher it says where a route is, so a phone shows it too. @type {Column<Path>} */
  const tunnelEnd = [nextHop[0], nextHop[1], "mono via"];
  const columns = [
    prefix,
    ...ifAny(rd),
    marks,
    ...ifAny(rpki),
    asPath,
    peer,
    rows.some((path) => path.rd) ? tunnelEnd : nextHop,
    ...ifAny(labels, vni, targets),
    localPref,
    med,
    origin,
    COLUMNS.age,
  ];
  return wrappingTable(columns, rows, (path) => !firsts.has(path) && "continued");
}
