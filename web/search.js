// Turns what was typed into a request. It tells the forms apart; the daemon judges the values.

import { WELL_KNOWN } from "./communities.js";

/** @typedef {import("./api.js").Afi} Afi */
/** @typedef {{kind: "prefix", afi: Afi, target: string}} PrefixSearch */
/** @typedef {{kind: "list", afi?: Afi, filters: Record<string, string[]>}} ListSearch */
/** @typedef {PrefixSearch | ListSearch | {kind: "overview" | "help" | "command" | "unknown"}} Search */

/** Examples, each with what it finds. */
export const FORMS = [
  ["8.8.8.8", "An address: the longest prefix that holds it"],
  ["2001:4860::/32", "A prefix: its paths, ROAs and neighbouring prefixes"],
  ["8.0.0.0/8 longer", "A prefix and its more specifics; shorter finds those that cover it"],
  ["AS13335", "Routes that an AS originates"],
  ["3356:2", "A community or a large community; * stands for any number"],
  ["no-export", "A well-known community"],
  ["_3356_.*_13335$", "An AS-path pattern; _ is the edge of an AS number"],
  ["peer 192.0.2.1", "Paths from a peer; next-hop works alike"],
  ["rpki invalid best", "An RPKI state; best keeps best paths only. Filters combine"],
  ["all", "The whole table"],
  ["show bgp summary", "Any show command"],
];

const AS_NUMBER = /^(?:as(\d+(?:\.\d+)?)|(\d+))$/i;
const COMMUNITY = /^(\d+|\*):(\d+|\*)$/;
const LARGE_COMMUNITY = /^(\d+|\*)(:(\d+|\*)){2}$/;
const PATTERN = /^([\d_^$.*+?()[\]{}|,-]|\\.)+$/;
/** As a pattern, a mistyped address would find nothing and pass for a missing route. */
const DOTTED_NUMBERS = /^\d+\.[\d.]*$/;

/** @param {string} word @returns {Afi | undefined} */
function familyOf(word) {
  if (/^\d+(\.\d+){3}(\/\d+)?$/.test(word)) return "ipv4";
  if (/^[\da-f:.]+(\/\d+)?$/i.test(word) && (word.includes("::") || word.split(":").length > 6)) return "ipv6";
  return undefined;
}

/** @param {string} text @returns {Search} */
export function understand(text) {
  if (!text) return { kind: "overview" };
  if (/^(help|\?)$/i.test(text)) return { kind: "help" };
  if (/^sh(ow?)?(\s|$)/i.test(text)) return { kind: "command" };
  const family = familyOf(text);
  if (family) return { kind: "prefix", afi: family, target: text };
  return understandFilters(text.replace(/\bas\s+(?=\d)/gi, "AS").split(/\s+/));
}

/** @param {string[]} words @returns {Search} */
function understandFilters(words) {
  /** @type {ListSearch} */
  const search = { kind: "list", filters: {} };
  const add = (/** @type {string} */ name, /** @type {string} */ value) => {
    search.filters[name] = [...(search.filters[name] ?? []), value];
  };
  const pattern = [];
  for (let word = words.shift(); word; word = words.shift()) {
    const lower = word.toLowerCase();
    const origin = word.match(AS_NUMBER)?.[1];
    if (["peer", "next-hop", "rpki"].includes(lower) && words.length) add(lower, String(words.shift()).toLowerCase());
    else if (/^(longer|shorter)(-prefixes)?$/.test(lower)) add("match", lower.split("-")[0]);
    else if (lower === "best") add("best", "true");
    else if (origin) add("origin-as", origin);
    else if (COMMUNITY.test(word)) add("community", word);
    else if (WELL_KNOWN.has(lower)) add("community", String(WELL_KNOWN.get(lower)?.value));
    else if (LARGE_COMMUNITY.test(word)) add("large-community", word);
    else if (familyOf(word)) add("prefix", word);
    else if (PATTERN.test(word) && !DOTTED_NUMBERS.test(word)) pattern.push(word);
    else if (lower !== "all") return { kind: "unknown" };
  }
  // A bare number is an origin, and several are a stretch of a path.
  if (pattern.every((word) => AS_NUMBER.test(word))) {
    if (pattern.length === 1) add("origin-as", pattern[0]);
    if (pattern.length > 1) add("as-path", `_${pattern.join("_")}_`);
  } else add("as-path", pattern.join(" "));
  search.afi = familyOf(search.filters.prefix?.[0] ?? "");
  return search;
}
