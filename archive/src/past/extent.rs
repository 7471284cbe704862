//! The prefixes that a question can be about. What is only in logs yet is sorted for those alone.

use std::sync::Arc;

use query::Selection;
use rib::{Family, Scope, Searched, Span};

/// More single prefixes than this are read as a walk is.
const MOST_POINTS: usize = 1024;

#[derive(Clone)]
pub enum Extent {
    Whole,
    /// In order.
    Spans(Arc<[Span]>),
}

impl Extent {
    /// That of a question about peers and counts.
    pub fn nothing() -> Extent {
        Extent::Spans(Arc::new([]))
    }

    pub fn of(selection: &Selection) -> Extent {
        if selection.query.prefixes.is_none() {
            return Extent::Whole;
        }
        let of_family = |&family: &Family| match family.has_distinguishers() {
            // Its routes are found by a search, and may lead to others.
            true => vec![Span::all(family)],
            false => {
                Searched::new(Scope {
                    after: None,
                    ..selection.query.scope(family)
                })
                .spans
            }
        };
        let mut spans = Vec::from_iter(selection.families.list().iter().flat_map(of_family));
        spans.sort_unstable_by_key(|span| span.first);
        Extent::Spans(spans.into())
    }

    pub fn covers(&self, span: Span) -> bool {
        let Extent::Spans(spans) = self else {
            return true;
        };
        let reaching = spans.partition_point(|own| own.last < span.last);
        spans
            .get(reaching)
            .is_some_and(|own| own.first <= span.first)
    }

    /// Its spans, if they are a few single prefixes, as those of a lookup are.
    pub fn points(&self) -> Option<&[Span]> {
        match self {
            Extent::Spans(spans)
                if spans.len() <= MOST_POINTS
                    && spans.iter().all(|span| span.first == span.last) =>
            {
                Some(spans)
            }
            _ => None,
        }
    }
}
