//! What a filter can tell from less than a whole set: from one part, or from the origins of a tile.

use super::{Filter, Numbers, OfAttrs, Pattern};
use crate::table::OriginMark;
use crate::{Attrs, Family, Part, SegmentKind};

/// With more origins than this, few tiles would be passed over.
const MOST_ORIGINS: usize = 32;

/// A test of parts. Of each path that passes the filter, at least one part passes the test.
#[derive(Clone)]
pub(in crate::query) enum Sieve {
    Origin(Numbers),
    /// The AS path has one of these.
    Member(Vec<u32>),
    /// The clauses that read nothing but the head.
    Head,
    Neighbor(Numbers),
    Hops(Numbers),
    /// No part tells anything.
    Open,
}

impl OfAttrs {
    fn reads_only_head(&self) -> bool {
        match self {
            OfAttrs::Origin(_) | OfAttrs::Neighbor(_) | OfAttrs::AsPath(_) | OfAttrs::Hops(_) => {
                false
            }
            OfAttrs::NextHop(_)
            | OfAttrs::Med(_)
            | OfAttrs::LocalPrefMayPass(_)
            | OfAttrs::Communities(_)
            | OfAttrs::LargeCommunities(_)
            | OfAttrs::ExtendedCommunities(_) => true,
        }
    }
}

impl Sieve {
    /// The one that is likely to leave the least.
    pub fn of(filter: &Filter) -> Sieve {
        let mut best = (u8::MAX, Sieve::Open);
        for clause in &filter.of_attrs {
            let ranked = match clause.required() {
                _ if clause.condition.reads_only_head() => (2, Sieve::Head),
                Some(OfAttrs::Origin(numbers)) => (0, Sieve::Origin(numbers.clone())),
                Some(OfAttrs::AsPath(patterns)) => {
                    match patterns.iter().map(Pattern::required_asn).collect() {
                        Some(members) => (1, Sieve::Member(members)),
                        None => continue,
                    }
                }
                Some(OfAttrs::Neighbor(numbers)) => (3, Sieve::Neighbor(numbers.clone())),
                Some(OfAttrs::Hops(numbers)) => (4, Sieve::Hops(numbers.clone())),
                _ => continue,
            };
            if ranked.0 < best.0 {
                best = ranked;
            }
        }
        best.1
    }

    /// The kinds of part that can pass.
    pub fn parts(&self) -> &'static [Part] {
        match self {
            Sieve::Origin(_) | Sieve::Hops(_) => &[Part::Tail],
            Sieve::Head => &[Part::Head],
            Sieve::Member(_) | Sieve::Neighbor(_) => &Part::ALL,
            Sieve::Open => &[],
        }
    }

    /// Whether a set with a part that passes meets all the filter's clauses on attributes.
    pub fn is_decisive(filter: &Filter) -> bool {
        filter
            .of_attrs
            .iter()
            .all(|clause| clause.condition.reads_only_head())
    }

    /// Whether a part passes, given as a set of its own. The answer holds in any view of this family.
    #[inline(always)]
    pub fn passes(&self, filter: &Filter, family: Family, part: Part, attrs: Attrs<'_>) -> bool {
        let path = attrs.as_path();
        match self {
            // Any other origin may be the first AS, or the local one.
            Sieve::Origin(numbers) => path
                .origin(0)
                .is_none_or(|asn| asn == 0 || numbers.has(Some(asn))),
            Sieve::Member(members) => path.asns().any(|asn| members.contains(&asn)),
            Sieve::Head => filter.of_attrs.iter().all(|clause| {
                let holds = || clause.condition.holds(attrs, (family, 0), &mut Vec::new());
                !clause.condition.reads_only_head() || holds() != Ok(clause.is_negated)
            }),
            Sieve::Neighbor(numbers) => match part {
                Part::Head => numbers.has(path.first()),
                Part::Tail => path.first_kind() != Some(SegmentKind::Sequence),
            },
            Sieve::Hops(numbers) => numbers.has(Some(attrs.hops().into())),
            Sieve::Open => true,
        }
    }
}

/// The marks of the origins that a path must have one of, in a view of this AS. `None` if it may have any.
pub(in crate::query) fn origin_marks(filter: &Filter, local_as: u32) -> Option<Vec<OriginMark>> {
    let listed = |condition: &OfAttrs| match condition {
        OfAttrs::Origin(numbers) => {
            let asns = numbers.listed()?;
            let has_local = asns.contains(&local_as);
            Some((asns, has_local))
        }
        // The last AS of a path may be a member of the local confederation.
        OfAttrs::AsPath(patterns) => Some((
            patterns
                .iter()
                .map(Pattern::last_asn)
                .collect::<Option<_>>()?,
            true,
        )),
        _ => None,
    };
    let required = filter
        .of_attrs
        .iter()
        .filter_map(|clause| clause.required());
    let (asns, has_others): (Vec<u32>, bool) = required
        .filter_map(listed)
        .find(|(asns, _)| asns.len() <= MOST_ORIGINS)?;
    let origins = asns.into_iter().map(Some).chain(has_others.then_some(None));
    Some(origins.map(OriginMark::new).collect())
}
