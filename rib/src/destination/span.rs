//! A range of destinations.

use super::{Destination, Distinguisher, EVPN_FIELDS, RouteType};
use crate::{Afi, Family, Prefix};

/// The prefixes from one through another, in the table's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The first, which need not be a real destination.
    pub first: Destination,
    /// The last.
    pub last: Destination,
}

impl Span {
    fn between(family: Family, distinguishers: [Distinguisher; 2], evpn_fields: [u128; 2]) -> Span {
        let [lowest, highest] =
            Afi::ALL.map(|afi| Prefix::default_route(family.afi().unwrap_or(afi)));
        let evpn_fields = if family == Family::Evpn {
            evpn_fields
        } else {
            [0; 2]
        };
        Span {
            first: Destination::from_parts(family, distinguishers[0], evpn_fields[0], lowest),
            last: Destination::from_parts(
                family,
                distinguishers[1],
                evpn_fields[1],
                highest.last_inside(),
            ),
        }
    }

    /// A whole table.
    pub fn all(family: Family) -> Span {
        let highest = Distinguisher(if family.has_distinguishers() {
            u64::MAX
        } else {
            0
        });
        Span::between(family, [Distinguisher::NONE, highest], [0, EVPN_FIELDS])
    }

    pub(crate) fn of_distinguisher(family: Family, distinguisher: Distinguisher) -> Span {
        Span::between(family, [distinguisher; 2], [0, EVPN_FIELDS])
    }

    pub(crate) fn of_route_type(distinguisher: Distinguisher, route_type: RouteType) -> Span {
        let first = (route_type as u128) << 80;
        Span::between(
            Family::Evpn,
            [distinguisher; 2],
            [first, first | EVPN_FIELDS >> 8],
        )
    }

    /// All that differ from this one in nothing but their prefix.
    pub(crate) fn beside(one: Destination) -> Span {
        Span::between(
            one.family(),
            [one.distinguisher(); 2],
            [one.evpn_fields(); 2],
        )
    }

    /// One prefix.
    pub fn only(prefix: Destination) -> Span {
        Span {
            first: prefix,
            last: prefix,
        }
    }

    pub(crate) fn inside(prefix: Destination) -> Span {
        Span {
            first: prefix,
            last: prefix.with_ip(prefix.ip().last_inside()),
        }
    }

    /// From its start to the end of a later one.
    pub fn through(self, later: Span) -> Span {
        Span {
            first: self.first,
            last: later.last,
        }
    }

    /// Whether nothing is left of it.
    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    pub(crate) fn contains(self, prefix: Destination) -> bool {
        self.first <= prefix && prefix <= self.last
    }

    pub(crate) fn overlaps(self, other: Span) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    /// What is left of it after `prefix`.
    pub fn after(self, prefix: Destination) -> Span {
        Span {
            first: prefix.successor(),
            last: self.last,
        }
    }
}
