//! One route as a layout gets it, and the table that it is in.

use rib::Prefix;
use rib::fib::{Hop, Kind, Protocol, Route};

use super::mirror::{Mirror, Section};
use super::spelling;

/// What the rows of one table have in common.
pub(super) struct Place<'a> {
    pub mirror: &'a Mirror,
    pub section: &'a Section,
    pub now: u32,
}

impl Place<'_> {
    /// `None` if it is not known which VRF has the table.
    pub fn vrf_name(&self) -> Option<&str> {
        self.mirror
            .knows_vrf_of(self.section)
            .then(|| self.section.vrf_name())
    }

    /// Whether the router may have deleted a route without a word.
    pub fn may_be_gone(&self, row: &Row<'_>) -> bool {
        self.mirror.misses_deletions && row.route.protocol == Protocol::Kernel
    }

    /// `None` if that is not known.
    pub fn interface_name(&self, hop: &Hop) -> Option<&str> {
        self.mirror
            .fib
            .names()?
            .interfaces
            .get(&hop.interface)
            .map(String::as_str)
    }
}

/// One route of one prefix.
pub(super) struct Row<'a> {
    pub prefix: Prefix,
    pub route: &'a Route,
    /// That of the route, unless its object drops packets.
    pub kind: Kind,
    pub hops: &'a [Hop],
    pub since: u32,
    /// Whether no other route of the prefix is preferred to it.
    pub is_selected: bool,
    /// Whether it is the first row of its prefix.
    pub opens: bool,
}

impl Row<'_> {
    /// zebra takes the top byte of a foreign route's metric for its distance. The distance of its own is not known.
    pub fn distance_and_metric(&self) -> (u32, u32) {
        let metric = self.route.metric;
        if self.route.protocol == Protocol::Kernel {
            (metric >> 24, metric & 0xff_ffff)
        } else {
            (0, metric)
        }
    }

    /// Its kind, if zebra has no way to show that.
    pub fn unusual_kind(&self) -> Option<&'static str> {
        let is_usual = matches!(
            self.kind,
            Kind::Unicast | Kind::Blackhole | Kind::Unreachable | Kind::Prohibit
        );
        (!is_usual && self.route.protocol != Protocol::Local).then(|| spelling::kind(self.kind))
    }
}
