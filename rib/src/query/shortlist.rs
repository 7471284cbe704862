//! Decides a filter once for each attribute set, in fixed memory.
//!
//! Reading each path's set costs a cache miss. So once a long search has found little, the sets are read
//! in the order that they lie in memory, and those that pass are marked in a bitmap by a hash of their
//! handle. A path whose bit is clear cannot match. The others are checked as before.

use crate::attrs::SetScan;
use crate::{AttrId, Attrs, Snapshot};

/// The bitmap takes 128 KiB.
const BITS: u32 = 20;

pub(super) enum Shortlist {
    /// Counting paths, to tell whether it is worth making.
    Undecided {
        seen: usize,
        passed: usize,
    },
    Making(SetScan, Box<[u64]>),
    Made(Box<[u64]>),
    Useless,
}

#[inline(always)]
fn place(id: AttrId) -> (usize, u64) {
    let hash = id.number().wrapping_mul(0x9e37_79b1) >> (32 - BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

impl Shortlist {
    /// For a search of a table with this many paths. One that has fewer than the store has sets gains nothing.
    pub fn new(snapshot: &Snapshot, paths: u64) -> Shortlist {
        if paths > snapshot.attrs.rough_count() as u64 {
            Shortlist::Undecided { seen: 0, passed: 0 }
        } else {
            Shortlist::Useless
        }
    }

    /// Learns how many paths of a step have passed.
    pub fn observe(&mut self, snapshot: &Snapshot, of: usize, passing: usize) {
        let Shortlist::Undecided { seen, passed } = self else { return };
        (*seen, *passed) = (*seen + of, *passed + passing);
        // A search that ends sooner would not win back the time.
        if *seen > snapshot.attrs.rough_count() / 8 {
            let is_selective = *passed < *seen / 8;
            *self = if is_selective {
                Shortlist::Making(SetScan::default(), vec![0; 1 << (BITS - 6)].into())
            } else {
                Shortlist::Useless
            };
        }
    }

    /// Judges the next `count` sets, if it is being made.
    #[inline]
    pub fn make(&mut self, snapshot: &Snapshot, count: usize, mut may_pass: impl FnMut(Attrs<'_>) -> bool) {
        let Shortlist::Making(scan, bits) = self else { return };
        let mark = |id, attrs: Attrs<'_>| {
            if may_pass(attrs) {
                let (word, bit) = place(id);
                bits[word] |= bit;
            }
        };
        if !snapshot.attrs.scan(scan, count, mark) {
            *self = Shortlist::Made(std::mem::take(bits));
        }
    }

    /// Once it is made, what tells the sets that may pass.
    #[inline(always)]
    pub fn test(&self) -> Option<impl Fn(AttrId) -> bool> {
        let Shortlist::Made(bits) = self else { return None };
        Some(|id| {
            let (word, bit) = place(id);
            bits[word] & bit != 0
        })
    }
}
