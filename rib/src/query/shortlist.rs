//! Decides a filter once for each attribute set, in fixed memory.
//!
//! Reading each path's set costs a cache miss. So once a long search has found little, the sets are read
//! in the order that they lie in memory, and those that pass are marked in a bitmap by their handle.
//! A path whose bit is clear cannot match. The others are checked as before.
//!
//! It is asked only about paths that have not changed since the snapshot, whose sets have kept their handles.

use crate::attrs::{AttrPages, SetScan};
use crate::{AttrId, Attrs, Snapshot};

/// 1 MiB. In a larger store, several handles share a bit.
const MOST_BITS: usize = 1 << 23;

pub(super) enum Shortlist {
    /// Counting the paths of a table of this size, to tell whether it is worth making.
    Undecided {
        paths: u64,
        seen: usize,
        passed: usize,
    },
    Making(SetScan, Box<[u64]>),
    Made(Box<[u64]>),
    Useless,
}

/// The length of `words` is a power of two.
#[inline(always)]
fn place(words: &[u64], id: AttrId) -> (usize, u64) {
    (
        (id.number() as usize / 64) & (words.len() - 1),
        1 << (id.number() % 64),
    )
}

impl Shortlist {
    /// For a search of a table with this many paths.
    pub fn new(paths: u64) -> Shortlist {
        if paths > 0 {
            Shortlist::Undecided {
                paths,
                seen: 0,
                passed: 0,
            }
        } else {
            Shortlist::Useless
        }
    }

    /// Learns how many paths of a step have passed.
    #[inline]
    pub fn observe(&mut self, snapshot: &Snapshot, of: usize, passing: usize) {
        let Shortlist::Undecided {
            paths,
            seen,
            passed,
        } = self
        else {
            return;
        };
        *seen += of;
        *passed += passing;
        let handles = snapshot.access.pages().map_or(0, AttrPages::handles);
        // Pages of usual sets use about a third of their handles.
        let sets = handles / 3;
        // A search that ends sooner would not win back the time, nor would one of fewer paths than there are sets.
        if *seen > sets / 8 {
            *self = if *passed < *seen / 2 && *paths > sets as u64 {
                Shortlist::Making(
                    SetScan::default(),
                    vec![0; handles.next_power_of_two().clamp(64, MOST_BITS) / 64].into(),
                )
            } else {
                Shortlist::Useless
            };
        }
    }

    #[inline]
    pub fn is_being_made(&self) -> bool {
        matches!(self, Shortlist::Making(..))
    }

    /// Judges the next `count` sets, if it is being made.
    #[inline]
    pub fn make(
        &mut self,
        snapshot: &Snapshot,
        count: usize,
        mut may_pass: impl FnMut(Attrs<'_>) -> bool,
    ) {
        let (Shortlist::Making(scan, words), Some(pages)) = (&mut *self, snapshot.access.pages())
        else {
            return;
        };
        let mark = |id, attrs: Attrs<'_>| {
            if may_pass(attrs) {
                let (word, bit) = place(words, id);
                words[word] |= bit;
            }
        };
        if !pages.scan(scan, count, mark) {
            *self = Shortlist::Made(std::mem::take(words));
        }
    }

    /// The sets that may pass, which are all unless it is made.
    #[inline(always)]
    pub fn listed(&self) -> Listed<'_> {
        Listed(if let Shortlist::Made(words) = self {
            words
        } else {
            &[u64::MAX]
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Listed<'a>(&'a [u64]);

impl Listed<'_> {
    #[inline(always)]
    pub fn is_all(self) -> bool {
        self.0 == [u64::MAX]
    }

    #[inline(always)]
    pub fn has(self, id: AttrId) -> bool {
        let (word, bit) = place(self.0, id);
        self.0[word] & bit != 0
    }
}
