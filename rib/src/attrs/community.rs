//! Well-known communities and their spellings.

/// The path is about to go away, and should lose to any other (RFC 8326).
pub const GRACEFUL_SHUTDOWN: u32 = 0xffff_0000;
/// The path is kept from a router that is down (RFC 9494).
pub const LLGR_STALE: u32 = 0xffff_0006;

/// A community with a name.
pub struct WellKnown {
    /// Its value.
    pub value: u32,
    /// The name in commands and text.
    pub name: &'static str,
    /// The name in the `list` of FRR's JSON.
    pub json_name: &'static str,
}

/// The communities that FRR names.
pub static WELL_KNOWN: [WellKnown; 14] = {
    const fn named(low: u32, name: &'static str, json_name: &'static str) -> WellKnown {
        WellKnown { value: 0xffff_0000 | low, name, json_name }
    }
    [
        named(0, "graceful-shutdown", "gracefulShutdown"),
        named(1, "accept-own", "acceptown"),
        named(2, "route-filter-translated-v4", "routeFilterTranslatedV4"),
        named(3, "route-filter-v4", "routeFilterV4"),
        named(4, "route-filter-translated-v6", "routeFilterTranslatedV6"),
        named(5, "route-filter-v6", "routeFilterV6"),
        named(6, "llgr-stale", "llgrStale"),
        named(7, "no-llgr", "noLlgr"),
        named(8, "accept-own-nexthop", "acceptownnexthop"),
        named(666, "blackhole", "blackhole"),
        named(0xff01, "no-export", "noExport"),
        named(0xff02, "no-advertise", "noAdvertise"),
        named(0xff03, "local-AS", "localAs"),
        named(0xff04, "no-peer", "noPeer"),
    ]
};

/// The names of a community, if it has any.
#[inline]
pub fn well_known(value: u32) -> Option<&'static WellKnown> {
    if value < GRACEFUL_SHUTDOWN { None } else { WELL_KNOWN.iter().find(|known| known.value == value) }
}
