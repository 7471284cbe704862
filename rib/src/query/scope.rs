//! Which prefixes a query looks at. Each is found by seeking, not by scanning.

use crate::snapshot::Role;
use crate::{Afi, Prefix, Snapshot};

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

/// The prefixes that a query looks at, all of one family.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// The family.
    pub afi: Afi,
    /// How each of the prefixes selects.
    pub reach: Reach,
    /// What any of these selects is in the scope.
    pub prefixes: Vec<Prefix>,
    /// Only those after this one, in the table's order.
    pub after: Option<Prefix>,
}

/// The prefixes from one through another, in the table's order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub first: Prefix,
    pub last: Prefix,
}

impl Scope {
    /// What one prefix selects.
    pub fn new(reach: Reach, prefix: Prefix) -> Scope {
        Scope { afi: prefix.afi(), reach, prefixes: vec![prefix], after: None }
    }

    /// The whole table.
    pub fn all(afi: Afi) -> Scope {
        Scope::new(Reach::Longer, Prefix::default_route(afi))
    }

    /// Replaces `spans` with its own, which do not overlap, the last first.
    pub(super) fn find_spans(&self, snapshot: &Snapshot, spans: &mut Vec<Span>) {
        spans.clear();
        let only = |prefix| Span { first: prefix, last: prefix };
        for &prefix in self.prefixes.iter().filter(|prefix| prefix.afi() == self.afi) {
            match self.reach {
                Reach::Exact => spans.push(only(prefix)),
                Reach::Longest => spans.extend(longest_match(snapshot, prefix).map(only)),
                Reach::Longer => spans.push(Span { first: prefix, last: prefix.last_inside() }),
                Reach::Shorter => spans.extend((0..=prefix.length()).map(|length| only(prefix.shortened(length)))),
            }
        }
        spans.sort_unstable_by_key(|span| span.first);
        spans.dedup_by(|inner, outer| inner.last <= outer.last);
        spans.retain(|span| self.after < Some(span.last));
        spans.reverse();
    }
}

fn longest_match(snapshot: &Snapshot, target: Prefix) -> Option<Prefix> {
    let own = snapshot.beside(target.afi()).filter(|beside| beside.role == Role::LocRib { own_routes: true });
    let among_own = own.and_then(|loc_rib| loc_rib.view.table(target.afi()).longest_match(target));
    snapshot.table(target.afi()).longest_match(target).max(among_own)
}
