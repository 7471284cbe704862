//! The lists that conditions hold a path against. They may be long, so they are sorted and shared.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::{Prefix, Reach};

/// Some numbers, and perhaps the lack of one.
#[derive(Clone, Debug)]
pub struct Numbers {
    /// The first and the last of each range. They are in order, and do not overlap.
    ranges: Arc<[[u32; 2]]>,
    has_none: bool,
}

impl Numbers {
    /// `None` stands for the lack of a number.
    pub fn new(members: impl IntoIterator<Item = Option<RangeInclusive<u32>>>) -> Numbers {
        let (mut ranges, mut has_none) = (Vec::new(), false);
        for member in members {
            match member {
                Some(range) => ranges.push([*range.start(), *range.end()]),
                None => has_none = true,
            }
        }
        ranges.sort_unstable();
        ranges.dedup_by(|later, earlier| {
            let overlaps = later[0] <= earlier[1];
            if overlaps {
                earlier[1] = earlier[1].max(later[1]);
            }
            overlaps
        });
        Numbers {
            ranges: ranges.into(),
            has_none,
        }
    }

    /// One number.
    pub fn only(number: u32) -> Numbers {
        Numbers::new([Some(number..=number)])
    }

    /// Whether it has a number, or the lack of one.
    #[inline(always)]
    pub fn has(&self, number: Option<u32>) -> bool {
        let Some(number) = number else {
            return self.has_none;
        };
        let reaching = self.ranges.partition_point(|&[_, last]| last < number);
        self.ranges
            .get(reaching)
            .is_some_and(|&[first, _]| first <= number)
    }

    /// Each, unless it has a range or the lack of a number.
    pub(crate) fn listed(&self) -> Option<Vec<u32>> {
        let singles = self
            .ranges
            .iter()
            .map(|&[first, last]| (first == last).then_some(first));
        singles.collect::<Option<_>>().filter(|_| !self.has_none)
    }
}

/// The prefixes that some others select. [`Reach::Longest`] takes a table to decide, and here selects all that cover.
#[derive(Clone, Debug)]
pub struct PrefixSet {
    reach: Reach,
    /// In order. With [`Reach::Longer`], none is inside another.
    prefixes: Arc<[Prefix]>,
}

impl PrefixSet {
    /// What any of `prefixes` selects.
    pub fn new(reach: Reach, mut prefixes: Vec<Prefix>) -> PrefixSet {
        prefixes.sort_unstable();
        prefixes.dedup_by(|later, earlier| {
            later == earlier || reach == Reach::Longer && earlier.contains(*later)
        });
        PrefixSet {
            reach,
            prefixes: prefixes.into(),
        }
    }

    /// How its prefixes select.
    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// Those that select something that no other does.
    pub fn prefixes(&self) -> &[Prefix] {
        &self.prefixes
    }

    pub(crate) fn selects(&self, prefix: Prefix) -> bool {
        // Each prefix is followed by those inside it.
        let (before, from_it) = self
            .prefixes
            .split_at(self.prefixes.partition_point(|&listed| listed < prefix));
        let is_listed = from_it.first() == Some(&prefix);
        match self.reach {
            Reach::Exact => is_listed,
            Reach::Longer => is_listed || before.last().is_some_and(|outer| outer.contains(prefix)),
            Reach::Shorter | Reach::Longest => {
                from_it.first().is_some_and(|&inner| prefix.contains(inner))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Afi;

    #[test]
    fn both_equal_a_search_of_their_lists() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let ranges: Vec<_> = (0..rng.usize(..5))
                .map(|_| rng.u32(..20)..=rng.u32(..20))
                .collect();
            let numbers = Numbers::new(
                ranges
                    .iter()
                    .filter(|range| !range.is_empty())
                    .cloned()
                    .map(Some),
            );
            for number in 0..21 {
                assert_eq!(
                    numbers.has(Some(number)),
                    ranges.iter().any(|range| range.contains(&number))
                );
            }
            let mut prefix =
                || Prefix::new(Afi::ALL[rng.usize(..2)], rng.u128(..), rng.u8(..5)).unwrap();
            let (listed, asked) = ([(); 6].map(|()| prefix()), prefix());
            let selects = |reach| PrefixSet::new(reach, listed.into()).selects(asked);
            assert_eq!(selects(Reach::Exact), listed.contains(&asked));
            assert_eq!(
                selects(Reach::Longer),
                listed.iter().any(|one| one.contains(asked))
            );
            assert_eq!(
                selects(Reach::Shorter),
                listed.iter().any(|&one| asked.contains(one))
            );
        }
    }
}
