//! Which groups one pass counts, where all are too many. The hashes of their values decide.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;

/// What a pass does with the values of one axis.
#[derive(Clone)]
pub(super) enum Choice {
    All,
    /// It counts those whose hashes end in these bits.
    Ending {
        mask: u64,
        bits: u64,
    },
    /// It counts each as one of so many buckets.
    AsBuckets(usize),
    /// It counts those of the buckets that are marked.
    InBuckets(Arc<[bool]>),
}

#[inline(always)]
fn hash(cell: &[u8]) -> u64 {
    FixedState::default().hash_one(cell)
}

/// The bucket that a cell of [`Choice::AsBuckets`] stands for.
pub(super) fn bucket_in(cell: &[u8]) -> usize {
    usize::from_le_bytes(cell.try_into().unwrap_or_default())
}

impl Choice {
    /// Passes on the cell that a value is counted under, if it is counted.
    #[inline(always)]
    pub fn pass_on(&self, cell: &[u8], mut count: impl FnMut(&[u8])) {
        let bucket = |buckets: usize| hash(cell) as usize % buckets;
        match self {
            Choice::Ending { mask, bits } if hash(cell) & mask != *bits => {}
            Choice::InBuckets(marks) if !marks[bucket(marks.len())] => {}
            Choice::AsBuckets(buckets) => count(&bucket(*buckets).to_le_bytes()),
            Choice::All | Choice::Ending { .. } | Choice::InBuckets(_) => count(cell),
        }
    }

    /// The mask and the bits that the hashes of its values end in.
    fn ending(&self) -> (u64, u64) {
        match *self {
            Choice::Ending { mask, bits } => (mask, bits),
            Choice::All | Choice::AsBuckets(_) | Choice::InBuckets(_) => (0, 0),
        }
    }
}

/// A choice for each axis.
#[derive(Clone)]
pub(super) struct Share(pub [Choice; 2]);

impl Share {
    pub const ALL: Share = Share::of_first_axis(Choice::All);

    pub const fn of_first_axis(choice: Choice) -> Share {
        Share([choice, Choice::All])
    }

    /// How many like it there are.
    pub fn among(&self) -> u64 {
        self.0.iter().map(|choice| choice.ending().0 + 1).product()
    }

    /// Itself, divided by the values of one axis.
    pub fn quarters(&self, axis: usize) -> [Share; 4] {
        let (mask, bits) = self.0[axis].ending();
        [0, 1, 2, 3].map(|quarter| {
            let mut share = self.clone();
            share.0[axis] = Choice::Ending {
                mask: mask << 2 | 3,
                bits: bits + quarter * (mask + 1),
            };
            share
        })
    }
}
