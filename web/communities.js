// The well-known communities, by the names that the API gives and takes.

/** @type {Map<string, {value: string, meaning: string}>} */
export const WELL_KNOWN = new Map(
  /** @type {const} */ ([
    ["graceful-shutdown", 0, "the session is about to go down for maintenance"],
    ["accept-own", 1, "accept a route of our own from another VRF"],
    ["route-filter-translated-v4", 2, "translated route targets for VPNv4 filtering"],
    ["route-filter-v4", 3, "route targets for VPNv4 filtering"],
    ["route-filter-translated-v6", 4, "translated route targets for VPNv6 filtering"],
    ["route-filter-v6", 5, "route targets for VPNv6 filtering"],
    ["llgr-stale", 6, "kept by long-lived graceful restart"],
    ["no-llgr", 7, "not to be kept by long-lived graceful restart"],
    ["accept-own-nexthop", 8, "accept a local next hop"],
    ["blackhole", 666, "drop traffic to this prefix"],
    ["no-export", 65281, "not to be advertised to eBGP peers"],
    ["no-advertise", 65282, "not to be advertised to any peer"],
    ["local-as", 65283, "not to be advertised outside the confederation's member AS"],
    ["no-peer", 65284, "not to be advertised to bilateral peers"],
  ]).map(([name, low, meaning]) => [name, { value: `65535:${low}`, meaning }]),
);
