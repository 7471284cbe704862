//! Which prefixes a query looks at. Each is found by seeking, not by scanning.

use crate::{Afi, Lost, Prefix, Snapshot, Span};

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
    pub(super) fn find_spans(&self, snapshot: &mut Snapshot, spans: &mut Vec<Span>) -> Result<(), Lost> {
        self.find_spans_by(|prefix| snapshot.longest_match(prefix), spans)
    }

    /// The same in any table, given how to find a longest match in it.
    pub(crate) fn find_spans_by<E>(
        &self,
        mut longest_match: impl FnMut(Prefix) -> Result<Option<Prefix>, E>,
        spans: &mut Vec<Span>,
    ) -> Result<(), E> {
        spans.clear();
        for &prefix in self.prefixes.iter().filter(|prefix| prefix.afi() == self.afi) {
            match self.reach {
                Reach::Exact => spans.push(Span::only(prefix)),
                Reach::Longest => spans.extend(longest_match(prefix)?.map(Span::only)),
                Reach::Longer => spans.push(Span::inside(prefix)),
                Reach::Shorter => {
                    spans.extend((0..=prefix.length()).map(|length| Span::only(prefix.shortened(length))))
                }
            }
        }
        spans.sort_unstable_by_key(|span| span.first);
        spans.dedup_by(|inner, outer| inner.last <= outer.last);
        if let Some(after) = self.after {
            spans.iter_mut().for_each(|span| span.first = span.first.max(after.successor()));
            spans.retain(|span| !span.is_empty());
        }
        spans.reverse();
        Ok(())
    }
}
