// Turns the words of a search into the API's filters. It tells the forms apart; the daemon judges the values.
// A guess that finds nothing would pass for a missing route, so what is unclear is refused.

import { WELL_KNOWN } from "./communities.js";
import { FAMILIES, LABELLED, UNICAST, VPN, versionOf, WITH_DISTINGUISHERS } from "./families.js";
import { exactTime, parseTime } from "./time.js";

/** @typedef {{filters: Filters, families: string[]}} Query the families are those that the filters can apply to */

/** Words that a value follows, and their filters. @type {Record<string, string>} */
const KEYWORDS = {
  peer: "peer",
  "peer-as": "peer-as",
  "origin-as": "origin-as",
  "next-hop": "next-hop",
  rpki: "rpki",
  community: "community",
  length: "length",
  "as-path-length": "as-path-length",
  med: "med",
  "local-pref": "local-pref",
  "changed-since": "changed-since",
  rd: "rd",
  rt: "route-target",
  "route-target": "route-target",
  mac: "mac",
  vni: "vni",
  type: "route-type",
};
/** Words that stand alone. @type {Record<string, [filter: string, value: string]>} */
const SWITCHES = {
  best: ["best", "true"],
  "!best": ["best", "!true"],
  stale: ["stale", "true"],
  "!stale": ["stale", "false"],
  longer: ["match", "longer"],
  "longer-prefixes": ["match", "longer"],
  shorter: ["match", "shorter"],
  "shorter-prefixes": ["match", "shorter"],
};
/** @type {Record<string, string[]>} */
const FAMILY_WORDS = {
  all: FAMILIES,
  vpn: VPN,
  evpn: ["evpn"],
  labeled: LABELLED,
  labelled: LABELLED,
  ipv4: FAMILIES.filter((family) => family.startsWith("ipv4")),
  ipv6: FAMILIES.filter((family) => family.startsWith("ipv6")),
};
/** Filters that only some families take. @type {Record<string, string[]>} */
const FAMILIES_OF_FILTER = {
  rpki: UNICAST,
  rd: WITH_DISTINGUISHERS,
  mac: ["evpn"],
  vni: ["evpn"],
  "route-type": ["evpn"],
};

const NUMBER = /^\d+$/;
const MAC = /^([\da-f]{2}([:-][\da-f]{2}){5}|[\da-f]{4}(\.[\da-f]{4}){2})$/;
const PAIR = /^(\d+|\*):(\d+|\*)$/;
const TRIPLE = /^(\d+|\*)(:(\d+|\*)){2}$/;
const WILDCARD_ADDRESS = /^(\d{1,3}(?:\.\d{1,3}){0,2})(?:\.[*x]){1,3}$/;
const PATTERN = /^([\d_^$.*+?()[\]{}|,-]|\\.)+$/;
const BRACKETED = /\{[^}]*\}|\[[^\]]*\]/g;
const MOST_IN_COMMUNITY = 65_535;

export class Unclear extends Error {
  /** @param {string} why @param {string[]} suggestions searches that may have been meant */
  constructor(why, suggestions = []) {
    super(why);
    this.suggestions = suggestions;
  }
}

/** The prefix that some leading octets stand for. @param {string} start */
function prefixOfOctets(start) {
  const octets = start.split(".");
  const isPrefix = octets.length < 4 && octets.every((octet) => NUMBER.test(octet) && Number(octet) < 256);
  return isPrefix ? `${[...octets, 0, 0, 0].slice(0, 4).join(".")}/${8 * octets.length}` : undefined;
}

/** The filter whose form a value has. @param {string} value in lower case @returns {[filter: string, value: string] | undefined} */
function filterOf(value) {
  if (/^(as\d+(\.\d+)?|\d+)$/.test(value)) return ["origin-as", value.replace("as", "")];
  if (MAC.test(value)) return ["mac", value];
  if (versionOf(value)) return ["prefix", value];
  if (WELL_KNOWN.has(value)) return ["community", String(WELL_KNOWN.get(value)?.value)];
  if (TRIPLE.test(value)) return ["large-community", value];
  if (PAIR.test(value))
    return [value.split(":").some((part) => Number(part) > MOST_IN_COMMUNITY) ? "rd" : "community", value];
  if (/^(\d+(\.\d+){3}|\d+l):\d+$/.test(value)) return ["rd", value.toUpperCase()];
  if (/^(rt|target):[^*]+$/.test(value)) return ["route-target", value.replace(/^\w+:/, "").toUpperCase()];
  if (/^(rt|soo|et|lb|mm):./.test(value)) return ["extended-community", value];
  return undefined;
}

/** One value, or several with commas, each of which ! may negate. @param {string} word in lower case */
function filtersOf(word) {
  const items = word.split(",").filter(Boolean);
  const found = items.flatMap((item) => {
    const filter = filterOf(item.replace(/^!/, ""));
    return filter ? [[filter[0], (item.startsWith("!") ? "!" : "") + filter[1]]] : [];
  });
  const isOneList = found.length === items.length && found.every(([name]) => name === found[0][0]);
  return isOneList && found.length ? found : undefined;
}

/** As a pattern, a mistyped address or list would find nothing. @param {string} word */
const isPattern = (word) => PATTERN.test(word) && !/,|\d\.+\d|^\d+\.+$/.test(word.replace(BRACKETED, ""));

/** @param {string} word @param {string} text the whole search */
function notAForm(word, text) {
  const dotted = word
    .replaceAll(",", ".")
    .replace(/\.+/g, ".")
    .replace(/^\.|\.$/g, "");
  const prefix = prefixOfOctets(dotted);
  const meant = versionOf(dotted) ? dotted : prefix && `${prefix} longer`;
  return new Unclear(`"${word}" is none of the forms below.`, meant ? [text.replace(word, meant)] : []);
}

/** Words of a pattern are joined by the space between two ASes, which cannot stand beside an edge. @param {string[]} words */
function patternOf(words) {
  if (words.every((word) => NUMBER.test(word))) return `_${words.join("_")}_`;
  const pattern = words.join(" ");
  if (!/[_$] | [_^]/.test(pattern)) return pattern;
  const cores = words.map((word) => word.replace(/^_|_$/g, ""));
  throw new Unclear(
    "A search takes one AS-path pattern. The first below finds them in this order, the second either.",
    [`_${cores.join("_(.*_)?")}_`, words.join("|")],
  );
}

/** Words that are clear alone, and not together. @param {string} text @param {Filters} filters @param {string[]} pattern */
function checkMixtures(text, filters, pattern) {
  const kinds = new Set(filters.prefix?.map((prefix) => prefix.includes("/")));
  if (kinds.size > 1 && !/longer|shorter/i.test(text))
    throw new Unclear("An address is looked up, and a prefix is not. Search for one kind at a time.");
  if (filters["origin-as"] && pattern.length === 1 && NUMBER.test(pattern[0])) {
    const numbers = text.match(/(?<=^|\s|as)\d+(?=\s|$)/gi) ?? [];
    throw new Unclear("Numbers can be a stretch of a path, as first below, or origins.", [
      numbers.join(" "),
      numbers.join(),
    ]);
  }
}

/** In a past table, "-1h" is the hour before that table's time. @param {string} typed @param {string} at */
function timeBefore(typed, at) {
  const time = at ? parseTime(typed, parseTime(at)) : undefined;
  return time === undefined ? typed : exactTime(time);
}

/** @param {string} text @param {string} at the time of the table @returns {Query} */
export function readFilters(text, at) {
  /** @type {Filters} */
  const filters = {};
  const add = (/** @type {string[]} */ [name, value]) => {
    filters[name] = [...new Set([...(filters[name] ?? []), value])];
  };
  let families = FAMILIES;
  const narrow = (/** @type {string[]} */ to) => {
    families = families.filter((family) => to.includes(family));
  };
  const pattern = [];
  const words = text
    .replace(/\bas\s+(?=\d)/gi, (as, index) => (text[index - 1] === "-" ? as : "AS"))
    .replace(/,\s+(?=!?(as)?\d)/gi, ",")
    .split(/\s+/)
    .filter(Boolean);
  for (let word = words.shift(); word; word = words.shift()) {
    const lower = word.toLowerCase().replace(/,$/, "");
    const block = prefixOfOctets(lower.match(WILDCARD_ADDRESS)?.[1] ?? "");
    const values = filtersOf(lower);
    if (Object.hasOwn(KEYWORDS, lower)) {
      const listed = words.shift()?.split(",").filter(Boolean);
      if (!listed?.length) throw new Unclear(`"${word}" needs a value after it.`);
      for (const value of listed) add([KEYWORDS[lower], lower === "rpki" ? value.toLowerCase() : value]);
    } else if (Object.hasOwn(SWITCHES, lower)) add(SWITCHES[lower]);
    else if (Object.hasOwn(FAMILY_WORDS, lower)) narrow(FAMILY_WORDS[lower]);
    else if (block) [["prefix", block], SWITCHES.longer].forEach(add);
    else if (NUMBER.test(lower)) pattern.push(lower);
    else if (values) values.forEach(add);
    else if (isPattern(word)) pattern.push(word);
    else throw notAForm(word, text);
  }
  checkMixtures(text, filters, pattern);
  // A bare number is an origin, and several are a stretch of a path.
  if (pattern.length === 1 && NUMBER.test(pattern[0])) add(["origin-as", pattern[0]]);
  else if (pattern.length) add(["as-path", patternOf(pattern)]);
  if (filters["changed-since"])
    filters["changed-since"] = filters["changed-since"].map((typed) => timeBefore(typed, at));
  if (!filters.match && filters.prefix?.some((prefix) => !prefix.includes("/"))) add(["match", "longest"]);
  for (const name of Object.keys(filters)) narrow(FAMILIES_OF_FILTER[name] ?? FAMILIES);
  narrow(families.filter((family) => filtersFor(family, filters)));
  if (!families.length) throw new Unclear("No address family has all that this search asks for.");
  return { filters, families };
}

/** A table refuses what belongs to the other version of IP. @type {Record<string, (value: string, family: string) => boolean>} */
const FITS = {
  prefix: (value, family) => family === "evpn" || family.startsWith(String(versionOf(value))),
  length: (value, family) => !(family.startsWith("ipv4") && Number.parseInt(value.replace("/", ""), 10) > 32),
};

/** The filters that one family takes. `undefined` if it can have nothing that is wanted. @param {string} family @param {Filters} filters */
export function filtersFor(family, filters) {
  const isWanted = (/** @type {string} */ value) => !value.startsWith("!");
  const own = { ...filters };
  for (const [name, fits] of Object.entries(FITS)) {
    own[name] = (filters[name] ?? []).filter((value) => fits(value.replace("!", ""), family));
    if (filters[name]?.some(isWanted) && !own[name].some(isWanted)) return undefined;
  }
  return filters.prefix && !own.prefix.length ? { ...own, match: [] } : own;
}

/** The families to search: unicast, and whatever else has routes. @param {Query} query @param {string[]} filled */
export function familiesIn({ families }, filled) {
  const present = families.filter((family) => UNICAST.includes(family) || filled.includes(family));
  return present.length ? present : families;
}
