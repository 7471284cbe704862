//! A set of pairs of ASes. A load looks up several for each AS path, so one takes a single cache line, which can be prefetched.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

/// Whoever publishes an ASPA cannot guess it. All sets share it, so that equal ones have equal slots.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// No pair has AS 0 twice.
const VACANT: [u32; 2] = [0; 2];

#[derive(Debug)]
pub(super) struct Pairs {
    /// A pair is in the first slot from its own on that was vacant. They are a power of two, and at most half full.
    slots: Vec<[u32; 2]>,
    hasher: RandomState,
}

impl PartialEq for Pairs {
    fn eq(&self, other: &Pairs) -> bool {
        self.slots == other.slots
    }
}

impl Eq for Pairs {}

impl Pairs {
    pub fn new(all: &[[u32; 2]]) -> Pairs {
        let mut pairs = Pairs {
            slots: vec![VACANT; (2 * all.len() + 1).next_power_of_two()],
            hasher: HASHER.clone(),
        };
        for &pair in all {
            let slot = pairs.slot_for(pair);
            pairs.slots[slot] = pair;
        }
        pairs
    }

    #[inline(always)]
    fn own_slot(&self, [first, second]: [u32; 2]) -> usize {
        let joined = u64::from(first) << 32 | u64::from(second);
        self.hasher.hash_one(joined) as usize & (self.slots.len() - 1)
    }

    /// The one that has it, or else would.
    #[inline(always)]
    fn slot_for(&self, pair: [u32; 2]) -> usize {
        let mut slot = self.own_slot(pair);
        while self.slots[slot] != pair && self.slots[slot] != VACANT {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    #[inline(always)]
    pub fn contains(&self, pair: [u32; 2]) -> bool {
        self.slots[self.slot_for(pair)] != VACANT
    }

    #[inline(always)]
    pub fn foresee(&self, pair: [u32; 2]) {
        crate::cache::warm_at(&self.slots, self.own_slot(pair));
    }
}
