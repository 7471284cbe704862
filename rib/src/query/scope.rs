//! Which prefixes a query looks at.

use crate::{
    Afi, Destination, Distinguisher, Family, Lost, Mac, Prefix, RouteType, Snapshot, Span,
};

/// How a prefix in a query selects those of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Itself.
    Exact,
    /// The longest that contains it.
    Longest,
    /// Itself and all inside it.
    Longer,
    /// Itself and all that contain it.
    Shorter,
}

/// Conditions on the fields of a key that come before its prefix. An empty list is no condition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyFilter {
    /// In one of these.
    pub distinguishers: Vec<Distinguisher>,
    /// EVPN routes of one of these types.
    pub route_types: Vec<RouteType>,
    /// Those for one of these MACs.
    pub macs: Vec<Mac>,
    /// Only MAC routes without an address.
    pub is_mac_only: bool,
}

/// The prefixes that a query looks at, all of one family.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// The family.
    pub family: Family,
    /// How each of the prefixes selects. With distinguishers, it does so in each.
    pub reach: Reach,
    /// What any of these selects is in the scope. In EVPN they select hosts and subnets.
    pub prefixes: Vec<Prefix>,
    /// Only such keys.
    pub keys: KeyFilter,
    /// Only those after this one, in the table's order.
    pub after: Option<Destination>,
}

impl Scope {
    /// What one prefix selects.
    pub fn new(family: Family, reach: Reach, prefix: Prefix) -> Scope {
        Scope {
            family,
            reach,
            prefixes: vec![prefix],
            keys: KeyFilter::default(),
            after: None,
        }
    }

    /// The whole table.
    pub fn all(family: Family) -> Scope {
        let prefixes = Afi::ALL
            .into_iter()
            .filter(|&afi| family.holds(afi))
            .map(Prefix::default_route)
            .collect();
        Scope {
            family,
            reach: Reach::Longer,
            prefixes,
            keys: KeyFilter::default(),
            after: None,
        }
    }

    /// Whether its prefixes leave anything out.
    pub(super) fn has_prefixes(&self) -> bool {
        let is_whole =
            |afi| !self.family.holds(afi) || self.prefixes.contains(&Prefix::default_route(afi));
        self.reach != Reach::Longer || !Afi::ALL.into_iter().all(is_whole)
    }

    /// Replaces `spans` with its own, which do not overlap, the last first. Its family has no distinguishers.
    pub(super) fn find_spans(
        &self,
        snapshot: &mut Snapshot,
        spans: &mut Vec<Span>,
    ) -> Result<(), Lost> {
        self.find_spans_by(|prefix| snapshot.longest_match(prefix), spans)
    }

    /// The same in any table, given how to find a longest match in it.
    pub(crate) fn find_spans_by<E>(
        &self,
        longest_match: impl FnMut(Destination) -> Result<Option<Destination>, E>,
        spans: &mut Vec<Span>,
    ) -> Result<(), E> {
        self.find_spans_beside(Span::all(self.family).first, longest_match, spans)
    }

    /// The same among the destinations that differ from `one` only in their prefix.
    pub(super) fn find_spans_beside<E>(
        &self,
        one: Destination,
        mut longest_match: impl FnMut(Destination) -> Result<Option<Destination>, E>,
        spans: &mut Vec<Span>,
    ) -> Result<(), E> {
        spans.clear();
        for &ip in self
            .prefixes
            .iter()
            .filter(|ip| self.family.holds(ip.afi()))
        {
            let prefix = one.with_ip(ip);
            match self.reach {
                Reach::Exact => spans.push(Span::only(prefix)),
                Reach::Longest => spans.extend(longest_match(prefix)?.map(Span::only)),
                Reach::Longer => spans.push(Span::inside(prefix)),
                Reach::Shorter => spans
                    .extend((0..=ip.length()).map(|length| Span::only(prefix.shortened(length)))),
            }
        }
        spans.sort_unstable_by_key(|span| span.first);
        spans.dedup_by(|inner, outer| inner.last <= outer.last);
        self.finish_spans(spans);
        Ok(())
    }

    /// Cuts off what is not after `after`, and turns spans that are in order around.
    pub(super) fn finish_spans(&self, spans: &mut Vec<Span>) {
        if let Some(after) = self.after {
            spans
                .iter_mut()
                .for_each(|span| span.first = span.first.max(after.successor()));
            spans.retain(|span| !span.is_empty());
        }
        spans.reverse();
    }
}
