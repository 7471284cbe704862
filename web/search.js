// Tells the kinds of search apart.

import { UNICAST, versionOf } from "./families.js";
import { readFilters, Unclear } from "./filters.js";
import { fixedTime } from "./time.js";

/** @typedef {import("./filters.js").Query} Query */
/** @typedef {{kind: "prefix", family: string, target: string}} PrefixSearch */
/** @typedef {{kind: "list"} & Query} ListSearch */
/** The other side of a comparison, and the column that is compared. @typedef {{peer?: string, view?: string, at?: string, by?: string, show?: string}} Against */
/** @typedef {{kind: "compare", subject: string, against: Against} & Query} CompareSearch */
/** @typedef {{kind: "kernel", families: string[], params: Record<string, string>}} KernelSearch */
/** @typedef {{kind: "unknown", why: string, suggestions: string[]}} UnknownSearch */
/** @typedef {PrefixSearch | ListSearch | CompareSearch | KernelSearch | UnknownSearch | {kind: "overview" | "help" | "command"}} Search */

const COMMAND = /^(do\s+)?sh(ow?)?(\s|$)/i;
const COMPARISON = /^(?:compare|diff)\b\s*(.*?)\s*(?:\bwith\b(.*))?$/i;
const AGAINST_WORD = /(?:^|\s)(peer|view|at|by|show)\s+/i;
const WITH_NETMASK = /(\d+(?:\.\d+){3})[\s/]+(255(?:\.\d+){3})/g;
const KERNEL_WORDS = ["table", "vrf", "protocol", "router"];

/** The time at the end of a search, as in "8.8.8.8 at -1h". @param {string} text @returns {{q: string, at?: string}} */
export function splitTime(text) {
  const [, q, at] = text.match(/^(.*?)\s*\bat\s+([-\d].*|now)$/i) ?? [];
  // There "at" belongs to the other side, or to a pattern.
  const isTaken = /\bwith\b|\|\s*[a-z]/i.test(q ?? "");
  return at && !isTaken ? { q, at } : { q: text };
}

/** So that each page is held against the same time. @param {string} text */
export const withFixedTime = (text) =>
  COMPARISON.test(text) ? text.replace(/(?<=\bwith\b.*\bat\s+)-\d+[dhms]\b/i, fixedTime) : text;

/** @param {string} subject @param {string} other @param {string} time @returns {CompareSearch} */
function readComparison(subject, other, time) {
  const [stray, ...parts] = other.trim().split(AGAINST_WORD);
  if (stray) {
    const named = (/** @type {string} */ side) => (versionOf(side) ? `peer ${side}` : side);
    const suggestion = `compare ${named(subject)} with ${versionOf(stray) ? "peer" : "view"} ${other.trim()}`;
    throw new Unclear('After "with" comes peer, view or at.', [suggestion]);
  }
  /** @type {Record<string, string>} */
  const against = {};
  for (let at = 0; at < parts.length; at += 2) against[parts[at].toLowerCase()] = parts[at + 1].trim();
  return { kind: "compare", subject, against, ...readFilters(subject, time) };
}

/** @param {string[]} words @returns {KernelSearch} */
function readKernel(words) {
  /** @type {Record<string, string>} */
  const params = {};
  for (let word = words.shift(); word; word = words.shift()) {
    const lower = word.toLowerCase();
    if (KERNEL_WORDS.includes(lower) && words.length) params[lower] = String(words.shift());
    else if (["longer", "shorter"].includes(lower)) params.match = lower;
    else if (versionOf(word) && !params.prefix) params.prefix = word;
    else throw new Unclear(`After "kernel" come one address or prefix, longer, shorter, ${KERNEL_WORDS.join(", ")}.`);
  }
  if (params.prefix && !params.prefix.includes("/")) params.match ??= "longest";
  const family = versionOf(params.prefix ?? "");
  return { kind: "kernel", families: family ? [family] : UNICAST, params };
}

/** @param {string} written @param {string} address @param {string} mask */
function withLength(written, address, mask) {
  const bits = mask
    .split(".")
    .map((octet) => Number(octet).toString(2).padStart(8, "0"))
    .join("");
  return /^1+0*$/.test(bits) && bits.length === 32 ? `${address}/${bits.lastIndexOf("1") + 1}` : written;
}

/** @param {string} text @param {string} at @returns {Search} */
function read(text, at) {
  if (!text) return { kind: "overview" };
  if (/^(help|\?)$/i.test(text)) return { kind: "help" };
  if (COMMAND.test(text)) return { kind: "command" };
  if (/^kernel(\s|$)/i.test(text)) return readKernel(text.split(/\s+/).slice(1));
  const comparison = text.match(COMPARISON);
  if (comparison) return readComparison(comparison[1], comparison[2] ?? "", at);
  const written = text.replace(WITH_NETMASK, withLength);
  const target = written.replace(/[\s,;]+$/, "");
  const family = versionOf(target);
  return family ? { kind: "prefix", family, target } : { kind: "list", ...readFilters(written, at) };
}

/** @param {string} text @param {string} at the time of the table @returns {Search} */
export function understand(text, at) {
  try {
    return read(text, at);
  } catch (error) {
    if (error instanceof Unclear) return { kind: "unknown", why: error.message, suggestions: error.suggestions };
    throw error;
  }
}
