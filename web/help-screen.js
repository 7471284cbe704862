// What a search may be, with examples from the table that is loaded.

import { getPaths } from "./api.js";
import { WELL_KNOWN } from "./communities.js";
import { html } from "./dom.js";
import { UNICAST, WITH_DISTINGUISHERS } from "./families.js";
import { isRouteTarget } from "./path-rows.js";
import { hopsOf } from "./paths.js";
import { note, notice, panel, searchLink, suggestions, wrappingTable } from "./widgets.js";

/** @typedef {Record<string, Path | undefined>} Samples */
/** Its shape, what it finds, and an example that has a match, if the table has one. @typedef {[shape: string, finds: string, example: string | false | undefined]} Form */

const SAMPLE_FIELDS = "prefix,peer,asPath,originAs,communities,rpki,extendedCommunities,rd,mac,vni";
const REFINEMENTS =
  "Filters combine, a comma lists values, and ! negates one. Others are next-hop, peer-as, length, as-path-length, " +
  "med, local-pref and changed-since, each with a value, and stale.";

/** A path of each kind that an example needs. @param {Visit} visit @returns {Promise<Samples>} */
async function samples({ scope, signal, watch }) {
  const first = async (/** @type {string[]} */ families, /** @type {Params} */ filter = {}) => {
    for (const family of families.filter((name) => watch.families.includes(name))) {
      const params = { ...scope, ...filter, limit: 1, fields: SAMPLE_FIELDS };
      // A form is worth listing also if no example can be found.
      const page = await getPaths(family, params, signal).catch(() => undefined);
      if (page?.rows.length) return page.rows[0];
    }
    return undefined;
  };
  return {
    any:
      (await first(UNICAST, { "origin-as": "!none", length: "8-", "as-path-length": "2-" })) ?? (await first(UNICAST)),
    ipv6: await first(["ipv6"]),
    tagged: await first(UNICAST, { community: "*:*" }),
    wellKnown: await first(UNICAST, { community: [...WELL_KNOWN.values()].map(({ value }) => value) }),
    invalid: await first(UNICAST, { rpki: "invalid", best: "true" }),
    vpn: await first(WITH_DISTINGUISHERS, { "extended-community": "rt:*" }),
    host: await first(["evpn"], { "route-type": 2 }),
  };
}

/** @param {Samples} samples @returns {Form[]} */
function forms({ any, ipv6, tagged, wellKnown, invalid, vpn, host }) {
  const hop = any && hopsOf(any).find((one) => /^\d+$/.test(one));
  const target = vpn?.extendedCommunities.find(isRouteTarget);
  return [
    ["ADDRESS", "The longest prefix that holds an address", any?.prefix.split("/")[0]],
    ["PREFIX", "A prefix: its paths, timeline, ROAs and neighbouring prefixes", (ipv6 ?? any)?.prefix],
    [
      "PREFIX longer",
      "A prefix and its more specifics; shorter finds those that cover it",
      any && `${any.prefix} longer`,
    ],
    [
      "AS64500",
      "An AS: the routes that it originates, their RPKI states and its upstreams",
      !!any?.originAs && `AS${any.originAs}`,
    ],
    ["64500:1", "A community or a large community; * stands for any number", tagged?.communities[0]],
    [
      "no-export",
      "A well-known community",
      wellKnown?.communities.find((value) => WELL_KNOWN.has(value.toLowerCase())),
    ],
    ["_64500_", "An AS-path pattern; _ is the edge of an AS number", hop && `_${hop}_`],
    ["peer ADDRESS", "Paths from a peer", any && `peer ${any.peer}`],
    ["rpki invalid best", "An RPKI state; best keeps best paths only", invalid && "rpki invalid best"],
    ["rd RD", "VPN and EVPN routes of a route distinguisher", vpn && `rd ${vpn.rd}`],
    ["rt TARGET", "Routes with a route target", target && `rt ${target.slice(3)}`],
    ["MAC", "Where a host is, and its EVPN routes", host?.mac ?? undefined],
    ["vni NUMBER", "EVPN routes of a VNI; type takes a route type", !!host?.vni && `vni ${host.vni}`],
    ["all", "The whole table; vpn, evpn and labeled keep one kind", any && "all"],
    ["SEARCH at -1h", "The table of a past time, from the archive", undefined],
    ["compare", "What differs between two peers, routers or times", any && "compare"],
    ["kernel ADDRESS", "A mirrored kernel table; it also takes table, vrf and protocol", undefined],
    ["show …", "Any show command", any && "show bgp summary"],
  ];
}

/** @param {Samples} found */
const formTable = (found) =>
  wrappingTable(
    [
      ["Form", ([shape]) => shape, "mono"],
      ["Finds", ([, finds]) => finds, "prose"],
      ["In this table", ([, , example]) => example && searchLink(example), "mono"],
    ],
    forms(found),
  );

/** @param {Visit} visit */
export function acceptedForms(visit) {
  const examples = visit.costlyPart(async () => formTable(await samples(visit)), { placeholder: formTable({}) });
  return panel("The search accepts", examples.element, note(REFINEMENTS));
}

/** @param {import("./search.js").UnknownSearch} search @param {Visit} visit */
export const notUnderstood = (search, visit) => [
  notice("bad", "This search was not understood: ", html("code", {}, visit.place.q), `. ${search.why}`),
  suggestions("Did you mean", search.suggestions),
  acceptedForms(visit),
];
