// Says how a search was read, and how else it could have been.

import { FAMILIES, VPN, WITH_DISTINGUISHERS } from "./families.js";

/** @type {Record<string, string>} */
const FILTER_WORDS = {
  "origin-as": "origin AS",
  "peer-as": "peer AS",
  "as-path": "AS path",
  "as-path-length": "AS path length",
  "large-community": "large community",
  "extended-community": "extended community",
  "next-hop": "next hop",
  "local-pref": "local pref",
  "changed-since": "changed since",
  "route-target": "route target",
  "route-type": "route type",
  med: "MED",
  rpki: "RPKI",
  rd: "RD",
  mac: "MAC",
  vni: "VNI",
};
/** @type {Record<string, string>} */
const PREFIX_WORDS = { longest: "longest match for", longer: "within", shorter: "covering" };
/** @type {Record<string, string>} */
const SWITCH_WORDS = {
  "best true": "best paths only",
  "best !true": "not best",
  "stale true": "stale",
  "stale false": "not stale",
};

/** @param {string[]} values */
function anyOf(values) {
  const [refused, wanted] = [true, false].map((isNegated) =>
    values.filter((value) => value.startsWith("!") === isNegated),
  );
  return [wanted.join(" or "), ...refused.map((value) => `not ${value.slice(1)}`)].filter(Boolean).join(" and ");
}

/** @param {Filters} filters */
export function describe({ match, ...filters }) {
  const parts = Object.entries(filters).map(([name, values]) => {
    const word = name === "prefix" ? (PREFIX_WORDS[match?.[0]] ?? name) : (FILTER_WORDS[name] ?? name);
    return SWITCH_WORDS[`${name} ${values}`] ?? `${word} ${anyOf(values)}`;
  });
  return parts.join(", ");
}

/** @param {string[]} filled the families that have routes @param {string[]} families */
const has = (filled, families) => families.some((family) => filled.includes(family));

/** The same words can be a community, an RD, a route target or the start of a prefix. @param {Filters} filters @param {string[]} filled */
export function otherReadings(filters, filled) {
  const [[name, [value] = []] = [], ...more] = Object.entries(filters);
  if (!name || more.length || filters[name].length > 1 || /[!*]/.test(value)) return [];
  const readings = [];
  if (name === "origin-as" && has(filled, ["evpn"])) readings.push(`vni ${value}`);
  if (name === "community" && has(filled, WITH_DISTINGUISHERS)) readings.push(`rd ${value}`);
  if (["community", "rd"].includes(name) && has(filled, WITH_DISTINGUISHERS)) readings.push(`rt ${value}`);
  if (name.endsWith("community") && /^2\d{3}(:\d{1,4})+$/.test(value) && has(filled, ["ipv6"]))
    readings.push(`${value}::/${16 * value.split(":").length} longer`);
  return readings;
}

/** An address alone is looked up in unicast. @param {string} target @param {string} family @param {string[]} filled */
export function otherTables(target, family, filled) {
  const word = (/** @type {string} */ other) => (VPN.includes(other) ? "vpn" : other.replace(/^ipv.-/, ""));
  return FAMILIES.filter((other) => other.startsWith(`${family}-`) || other === "evpn")
    .filter((other) => has(filled, [other]))
    .map((other) => `${word(other)} ${target}`);
}
