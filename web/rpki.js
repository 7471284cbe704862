// Why each origin of a prefix has its RPKI state, and the ROAs that say so.

import { apiUrl, getJson } from "./api.js";
import { html } from "./dom.js";
import { lengthOf } from "./families.js";
import { hopsOf } from "./paths.js";
import { badge, counted, note, notice, searchLink, table } from "./widgets.js";

/** @typedef {{prefix: string, maxLength: number, asn: number}} Roa */
/** `asn` is what a ROA must name, which a set cannot be. @typedef {{name: string, asn: number | null, state: string | null, count: number}} Origin */

const MOST_NAMED = 4;

/** @param {Path[]} paths */
function originsOf(paths) {
  /** @type {Map<string, Origin>} */
  const origins = new Map();
  for (const path of paths) {
    const last = hopsOf(path).at(-1);
    const isOwn = /^$|[)\]]$/.test(path.asPath);
    const asn = isOwn ? (path.originAs ?? 0) : path.originAs;
    const name = isOwn ? "Own route" : asn === null ? `Set ${last}` : `AS${asn}`;
    const key = `${name} ${path.rpki}`;
    origins.set(key, { name, asn, state: path.rpki, count: (origins.get(key)?.count ?? 0) + 1 });
  }
  return [...origins.values()].sort((a, b) => b.count - a.count);
}

/** The steps of RFC 6811. The state itself is the daemon's. @param {Origin} origin @param {Roa[]} roas @param {number} length */
function why({ asn, state }, roas, length) {
  const own = roas.filter((roa) => roa.asn === asn && asn !== 0).sort((a, b) => b.maxLength - a.maxLength);
  const [widest] = own;
  const allows = widest && `the ROA for ${widest.prefix} allows AS${asn} up to /${widest.maxLength}`;
  if (state === "valid") return widest?.maxLength >= length && `It matches: ${allows}.`;
  if (state !== "invalid") return false;
  if (asn === null) return "A path that ends in a set has no origin that a ROA could allow.";
  if (widest) return widest.maxLength < length && `/${length} is too long: ${allows}.`;
  const others = [...new Set(roas.map((roa) => roa.asn))].filter(Boolean).map((other) => `AS${other}`);
  if (!others.length) return "The ROA is for AS0, which allows no origin.";
  const named = others.slice(0, MOST_NAMED).join(", ") + (others.length > MOST_NAMED ? " and others" : "");
  return `No ROA allows ${asn ? `AS${asn}` : "a local AS that is not known"}, only ${named}.`;
}

/** @param {string} prefix @param {Path[]} paths @param {Visit} visit */
export async function rpkiVerdicts(prefix, paths, { signal }) {
  /** @type {{loaded: boolean, lastError: string | null, roas: Roa[]}} */
  const { loaded, lastError, roas } = await getJson(apiUrl("/rpki", { prefix }), signal);
  const warning = lastError && notice("warn", `The ROAs may be out of date: ${lastError}`);
  if (!loaded) return [warning, note("No ROAs are loaded, so origins are not validated.")];
  if (!roas.length) return [warning, note(badge("not-found"), " No ROA covers this prefix.")];
  const verdicts = originsOf(paths).map((origin) =>
    html(
      "li",
      {},
      badge(origin.state),
      html("strong", {}, origin.name.startsWith("AS") ? searchLink(origin.name) : origin.name),
      `, ${counted(origin.count, "path")}. `,
      why(origin, roas, lengthOf(prefix)),
    ),
  );
  return [
    warning,
    html("ul", { class: "verdicts" }, verdicts),
    table(
      [
        ["ROA", (roa) => searchLink(roa.prefix), "mono name"],
        ["Max length", (roa) => roa.maxLength, "figure"],
        ["Origin", (roa) => searchLink(`AS${roa.asn}`), "mono"],
      ],
      roas,
    ),
  ];
}
