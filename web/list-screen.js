// The routes that match a search, a page at a time.

import { apiUrl, getCount, getJson, getPaths } from "./api.js";
import { asPanels } from "./as-panels.js";
import { html } from "./dom.js";
import { routesExportBar } from "./export.js";
import { FAMILY_NAMES, UNICAST } from "./families.js";
import { familiesIn, filtersFor } from "./filters.js";
import { Freshness } from "./freshness.js";
import { pager } from "./pager.js";
import { sideBySide } from "./path-columns.js";
import { pathRows } from "./path-rows.js";
import { ALL_FIELDS, byPrefix, ROW_FIELDS } from "./paths.js";
import { describe, otherReadings } from "./readings.js";
import { FamilyTabs, firstMatch } from "./tabs.js";
import { timelinePanel } from "./timeline.js";
import { caveat } from "./warnings.js";
import { counted, note, notice, panel, searchLink, suggestions, table } from "./widgets.js";

/** @typedef {{mac: string, vni: number | null, vtep: string, rd: string, macSequence?: number, stickyMac?: boolean}} Location */

const PAGE_PREFIXES = 50;
const PATHS_PER_PREFIX = 4;
const MOST_COLUMNS = 64;

/** The value of a filter that has just one, and does not negate it. @param {string[] | undefined} values */
const only = (values) => values?.length === 1 && !values[0].startsWith("!") && values[0];

/** @param {string} host a MAC or an address @param {Visit} visit */
async function whereabouts(host, { scope, signal }) {
  /** @type {{locations: Location[]}} */
  const { locations } = await getJson(apiUrl(`/bgp/evpn/locate/${encodeURIComponent(host)}`, scope), signal);
  if (!locations.length) return note("No MAC route has this host.");
  return table(
    [
      ["MAC", (location) => searchLink(location.mac), "mono"],
      ["Behind", (location) => location.vtep, "mono"],
      ["VNI", ({ vni }) => !!vni && searchLink(`vni ${vni}`, vni), "mono"],
      ["RD", ({ rd }) => searchLink(`rd ${rd}`, rd), "mono"],
      ["Sequence", ({ macSequence, stickyMac }) => (stickyMac ? "sticky" : macSequence), "figure"],
    ],
    locations,
  );
}

/** What a search for one AS, one host or one VPN prefix has beside its routes. @param {Filters} filters @param {Source} source @param {Visit} visit */
function extras(filters, source, visit) {
  const isUnicast = UNICAST.includes(source.family);
  const target = !isUnicast && (only(filters.mac) || (!filters.match && only(filters.prefix)));
  const host =
    source.family === "evpn" && (only(filters.mac) || (filters.match?.[0] === "longest" && only(filters.prefix)));
  const asn = Object.keys(filters).length === 1 && only(filters["origin-as"]);
  return [
    asn && asn !== "none" && asPanels(asn, visit),
    host && panel("Where this host is", visit.part(() => whereabouts(host, visit)).element),
    target && timelinePanel(source, visit),
  ];
}

/** @param {import("./search.js").ListSearch} search */
function titleOf({ filters, families }) {
  const words = describe(filters);
  const kind = families.some((family) => UNICAST.includes(family))
    ? ""
    : families.map((family) => FAMILY_NAMES[family]).join(", ");
  if (/^origin AS [\d.]+$/.test(words) && !kind) return `AS${filters["origin-as"]}`;
  return words ? `${kind ? `${kind} routes` : "Routes"}: ${words}` : `All ${kind} routes`.replace("  ", " ");
}

/** @param {import("./search.js").ListSearch} search @param {Visit} visit */
export async function listScreen(search, visit) {
  const { place, scope, signal, watch } = visit;
  const families = familiesIn(search, watch.families);
  const paramsOf = (/** @type {string} */ family) => ({ ...scope, ...filtersFor(family, search.filters) });
  // Any prefix that holds an address can become its longest match.
  const followed = (/** @type {string} */ family) => {
    const params = paramsOf(family);
    return { family, params: search.filters.match?.[0] === "longest" ? { ...params, match: "shorter" } : params };
  };
  const freshness = await Freshness.of(visit, families.map(followed));
  /** The first pages that are also the last, and so need no count. @type {Map<string, Path[]>} */
  const whole = new Map();
  const load = async (/** @type {string} */ family) => {
    const fields = UNICAST.includes(family) ? ROW_FIELDS : ALL_FIELDS;
    const page = await getPaths(
      family,
      { ...paramsOf(family), after: place.after, limit: PAGE_PREFIXES, fields },
      signal,
    );
    if (!page.next && !place.after && !place.live) whole.set(family, page.rows);
    freshness.shows(page.rows);
    return page;
  };
  const tally = async (/** @type {string} */ family) => {
    const rows = whole.get(family);
    const { prefixes, paths } = rows
      ? { prefixes: byPrefix(rows).length, paths: rows.length }
      : await getCount(family, paramsOf(family), signal);
    if (!paths && visit.view.gaps[family]) return "not known";
    return `${family === "evpn" ? counted(prefixes, "route") : counted(prefixes, "prefix", "prefixes")}, ${counted(paths, "path")}`;
  };
  const exports = html("div");
  let shown = "";
  /** @type {FamilyTabs | undefined} */
  let tabs;

  const main = visit.part(async (put) => {
    const { family, page, isOfAll } = await firstMatch(families, place.afi, load);
    const groups = byPrefix(page.rows);
    const isOneRoute = groups.length === 1 && !UNICAST.includes(family);
    const unknown = isOfAll ? families.slice(1).filter((other) => visit.view.gaps[other]) : [];
    if (family !== shown) exports.replaceChildren(routesExportBar(family, paramsOf(family), signal));
    shown = family;
    tabs?.select(family);
    put("top", pager(page.next, "top", family));
    return [
      caveat(page, watch),
      unknown.map((other) =>
        notice("warn", `${FAMILY_NAMES[other]} routes may be missing: ${visit.view.gaps[other]}.`),
      ),
      panel(
        "Routes",
        groups.length
          ? pathRows(groups, isOneRoute ? MOST_COLUMNS : PATHS_PER_PREFIX)
          : note(
              `No ${place.after ? "further " : ""}${isOfAll ? "" : `${FAMILY_NAMES[family]} `}route in this view matches.`,
            ),
        page.isCut && note("The last prefix has more paths than are counted here."),
      ),
      isOneRoute && panel("Paths", sideBySide(groups[0].slice(0, MOST_COLUMNS))),
      pager(page.next, "bottom", family),
    ];
  });
  await main.require();
  const beside = extras(search.filters, { family: shown, params: paramsOf(shown) }, visit);
  tabs = new FamilyTabs(families, visit, tally);
  tabs.select(shown);
  const origin = only(search.filters["origin-as"]);
  const heading = [
    html("h1", {}, titleOf(search)),
    origin &&
      /^\d+$/.test(origin) &&
      note("See also ", searchLink(`_${origin}_`, `all paths through AS${origin}`), "."),
    suggestions("This could also mean", otherReadings(search.filters, watch.families)),
  ];
  return [
    html("div", { class: "title" }, html("div", {}, heading), freshness.control()),
    exports,
    freshness.start(),
    beside,
    html("div", { class: "title" }, tabs.element, main.slot("top")),
    main.element,
  ];
}
