// What the routes of one origin AS add up to: their RPKI states, and the ASes that they come through.

import { getRows } from "./api.js";
import { html } from "./dom.js";
import { FAMILY_NAMES, UNICAST } from "./families.js";
import { knownCount } from "./sources.js";
import { badge, note, number, panel, searchLink, table } from "./widgets.js";

/** A value of a column, with its prefixes in each family. @typedef {{value: string | number | null, prefixes: Record<string, number>, paths: number}} Group */

const FEW_UPSTREAMS = 10;

/** The most paths first. @param {string} column @param {string} asn @param {Visit} visit */
async function groupsOf(column, asn, { scope, signal }) {
  /** @type {Map<string | number | null, Group>} */
  const groups = new Map();
  for (const family of UNICAST) {
    const { rows } = await getRows(`/bgp/${family}`, { ...scope, "origin-as": asn, "group-by": column }, signal);
    for (const { [column]: value, prefixes, paths } of rows) {
      const known = groups.get(value);
      groups.set(value, {
        value,
        prefixes: { ...known?.prefixes, [family]: prefixes },
        paths: paths + (known?.paths ?? 0),
      });
    }
  }
  return [...groups.values()].sort((a, b) => b.paths - a.paths);
}

/** @param {Column<Group>} first @param {Group[]} groups @param {Visit} visit */
function groupTable(first, groups, { view }) {
  /** @type {Column<Group>[]} */
  const counts = UNICAST.map((family) => [
    `${FAMILY_NAMES[family]} prefixes`,
    ({ prefixes }) => knownCount(view, family, prefixes[family] ?? 0),
    "figure",
  ]);
  return table([first, ...counts, ["Paths", (group) => number(group.paths), "figure"]], groups);
}

/** @param {string} asn @param {Visit} visit */
async function rpkiStates(asn, visit) {
  const groups = await groupsOf("rpki", asn, visit);
  if (!groups.length) return note("It originates no unicast route here.");
  if (groups.every((group) => group.value === null)) return note("No ROAs are loaded, so origins are not validated.");
  const link = (/** @type {Group} */ { value }) => searchLink(`AS${asn} rpki ${value}`, badge(String(value)));
  return groupTable(["State", link], groups, visit);
}

/** @param {string} asn @param {Visit} visit */
async function upstreams(asn, visit) {
  const groups = await groupsOf("upstreamAs", asn, visit);
  if (!groups.length) return note("It originates no unicast route here.");
  const name = (/** @type {Group} */ { value }) =>
    value === null
      ? searchLink(`AS${asn} ^(${asn}_?)+$`, "none: straight from it")
      : [
          searchLink(`AS${value}`),
          html("span", { class: "description" }, searchLink(`AS${asn} _${value}(_${asn})+$`, "routes")),
        ];
  const rows = (/** @type {Group[]} */ some) => groupTable(["Upstream", name, "mono"], some, visit);
  const rest = groups.slice(FEW_UPSTREAMS);
  return [
    rows(groups.slice(0, FEW_UPSTREAMS)),
    rest.length > 0 && html("details", {}, html("summary", {}, `${number(rest.length)} more`), rows(rest)),
    note("The AS before it on a path. That may be a transit or a peer."),
  ];
}

/** @param {string} asn @param {Visit} visit */
export const asPanels = (asn, visit) =>
  html(
    "div",
    { class: "halves" },
    panel("RPKI states", visit.costlyPart(() => rpkiStates(asn, visit)).element),
    panel("Upstreams", visit.costlyPart(() => upstreams(asn, visit)).element),
  );
