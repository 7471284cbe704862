// The routes that match a search, a page at a time.

import { apiUrl, getCount, getJson, getPaths } from "./api.js";
import { asPanels } from "./as-panels.js";
import { fill, html } from "./dom.js";
import { routesExportBar } from "./export.js";
import { FAMILY_NAMES, UNICAST } from "./families.js";
import { familiesIn, filtersFor } from "./filters.js";
import { Freshness } from "./freshness.js";
import { PAGE_PREFIXES, pager } from "./pager.js";
import { sideBySide } from "./path-columns.js";
import { pathRows } from "./path-rows.js";
import { ALL_FIELDS, byPrefix, ROW_FIELDS } from "./paths.js";
import { peerWarning } from "./peers.js";
import { describe, otherReadings } from "./readings.js";
import { FamilyTabs, firstMatch } from "./tabs.js";
import { timelinePanel } from "./timeline.js";
import { caveat } from "./warnings.js";
import { counted, note, notice, panel, searchLink, suggestions, table } from "./widgets.js";

/** @typedef {{mac: string, vni: number | null, vtep: string, rd: string, macSequence?: number, stickyMac?: boolean}} Location */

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
  const isOfUnicast = families.some((family) => UNICAST.includes(family));
  const kinds = families.map((family) => FAMILY_NAMES[family]).join(", ");
  if (!words) return isOfUnicast ? "All routes" : `All ${kinds} routes`;
  if (!isOfUnicast) return `${kinds} routes: ${words}`;
  return /^origin AS [\d.]+$/.test(words) ? `AS${filters["origin-as"]}` : `Routes: ${words}`;
}

/** @param {import("./search.js").ListSearch} search @param {Visit} visit */
function heading(search, { watch }) {
  const origin = only(search.filters["origin-as"]) || "";
  return [
    html("h1", {}, titleOf(search)),
    /^\d+$/.test(origin) && note("See also ", searchLink(`_${origin}_`, `all paths through AS${origin}`), "."),
    suggestions("This could also mean", otherReadings(search.filters, watch.families)),
  ];
}

/** @param {string} family @param {Page<Path>} page @param {string[]} others the families that were searched too, in vain @param {Visit} visit */
function routePanels(family, page, others, { view, place, watch }) {
  const groups = byPrefix(page.rows);
  const isOneRoute = groups.length === 1 && !UNICAST.includes(family);
  const kind = [place.after && "further", !others.length && FAMILY_NAMES[family], "route"].filter(Boolean).join(" ");
  return [
    caveat(page, watch),
    others.map(
      (other) =>
        view.gaps[other] && notice("warn", `${FAMILY_NAMES[other]} routes may be missing: ${view.gaps[other]}.`),
    ),
    panel(
      "Routes",
      groups.length
        ? pathRows(groups, isOneRoute ? MOST_COLUMNS : PATHS_PER_PREFIX)
        : note(`No ${kind} in this view matches.`),
      page.isCut && note("The last prefix has more paths than are counted here."),
    ),
    isOneRoute && panel("Paths", sideBySide(groups[0].slice(0, MOST_COLUMNS))),
    pager(page.next, "bottom", family),
  ];
}

/** The requests of one search, in each of its families. */
class Matches {
  /** The first pages that are also the last, and so need no count. @type {Map<string, Path[]>} */
  #whole = new Map();

  /** @param {Filters} filters @param {Visit} visit */
  constructor(filters, visit) {
    this.filters = filters;
    this.visit = visit;
  }

  /** @param {string} family */
  params(family) {
    return { ...this.visit.scope, ...filtersFor(family, this.filters) };
  }

  /** Any prefix that holds an address can become its longest match, before other filters apply. @param {string} family @returns {Source} */
  followed(family) {
    const params = this.params(family);
    const holding = { ...this.visit.scope, prefix: filtersFor(family, this.filters)?.prefix, match: "shorter" };
    return { family, params: this.filters.match?.[0] === "longest" && holding.prefix?.length ? holding : params };
  }

  /** @param {string} family */
  async page(family) {
    const { after, live } = this.visit.place;
    const fields = UNICAST.includes(family) ? ROW_FIELDS : ALL_FIELDS;
    const page = await getPaths(
      family,
      { ...this.params(family), after, limit: PAGE_PREFIXES, fields },
      this.visit.signal,
    );
    if (!page.next && !after && !live) this.#whole.set(family, page.rows);
    return page;
  }

  /** @param {string} family */
  async tally(family) {
    const rows = this.#whole.get(family);
    const { prefixes, paths } = rows
      ? { prefixes: byPrefix(rows).length, paths: rows.length }
      : await getCount(family, this.params(family), this.visit.signal);
    if (!paths && this.visit.view.gaps[family]) return "not known";
    const routes = family === "evpn" ? counted(prefixes, "route") : counted(prefixes, "prefix", "prefixes");
    return `${routes}, ${counted(paths, "path")}`;
  }
}

/** @param {import("./search.js").ListSearch} search @param {Visit} visit */
export async function listScreen(search, visit) {
  const families = familiesIn(search, visit.watch.families);
  const matches = new Matches(search.filters, visit);
  const freshness = await Freshness.of(
    visit,
    families.map((family) => matches.followed(family)),
  );
  const exports = html("div");
  /** While following, another family can get the first match. */
  let shown = "";
  /** @type {FamilyTabs | undefined} */
  let tabs;

  const main = visit.part(async (put) => {
    const { family, page, isOfAll } = await firstMatch(families, visit.place.afi, (name) => matches.page(name));
    if (family !== shown) fill(exports, routesExportBar(family, matches.params(family), visit.signal));
    shown = family;
    tabs?.select(family);
    freshness.shows(page.rows);
    put("top", pager(page.next, "top", family));
    const peer = !page.rows.length && only(search.filters.peer);
    return [
      peer && (await peerWarning(peer, visit)),
      routePanels(family, page, isOfAll ? families.slice(1) : [], visit),
    ];
  });
  await main.require();
  const beside = extras(search.filters, { family: shown, params: matches.params(shown) }, visit);
  tabs = new FamilyTabs(families, visit, (family) => matches.tally(family));
  tabs.select(shown);
  return [
    html("div", { class: "title" }, html("div", {}, heading(search, visit)), freshness.control()),
    exports,
    freshness.start(),
    beside,
    html("div", { class: "title" }, tabs.element, main.slot("top")),
    main.element,
  ];
}
