//! What the walks of one request find out about attributes, so that each part is judged once for them all.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::shortlist::SharedShortlist;
use crate::AttrId;
use crate::cache::warm_at;

/// It may be given only to cursors with the same clauses on attributes, in one family and at one instant.
#[derive(Clone)]
pub struct Verdicts {
    pub(super) shortlist: Arc<SharedShortlist>,
    pub(super) patterns: Arc<PatternVerdicts>,
}

impl Verdicts {
    /// For walks of tables that have this many paths together.
    pub fn new(paths: u64) -> Verdicts {
        Verdicts {
            shortlist: Arc::new(SharedShortlist::new(paths)),
            patterns: Arc::default(),
        }
    }
}

/// Whether the patterns have passed the latest AS paths. An entry is a first AS, a tail, a 1 and the verdict.
#[derive(Default)]
pub(super) struct PatternVerdicts(OnceLock<Box<[AtomicU64]>>);

/// 2 MiB.
const PLACE_BITS: u32 = 18;

#[inline(always)]
fn key_and_place(id: AttrId, first_as: u32) -> (u64, usize) {
    let key = u64::from(first_as) << 32 | u64::from(id.tail.0) << 2 | 2;
    let place = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACE_BITS);
    (key, place as usize)
}

impl PatternVerdicts {
    /// Begins to remember. A search of a few paths is quicker without.
    pub fn open(&self) {
        let entries = || (0..1 << PLACE_BITS).map(|_| AtomicU64::new(0)).collect();
        self.0.get_or_init(entries);
    }

    /// Fetches the verdicts on some sets, each with what its first AS is likely to be.
    #[inline(always)]
    pub fn warm(&self, sets: impl Iterator<Item = (AttrId, u32)>) {
        if let Some(entries) = self.0.get() {
            sets.for_each(|(id, first_as)| warm_at(entries, key_and_place(id, first_as).1));
        }
    }

    /// The verdict on the AS path of a set, which `judge` finds if it is not known.
    #[inline(always)]
    pub fn get<E>(
        &self,
        id: AttrId,
        first_as: u32,
        judge: impl FnOnce() -> Result<bool, E>,
    ) -> Result<bool, E> {
        let Some(entries) = self.0.get().filter(|_| !id.is_copy()) else {
            return judge();
        };
        let (key, place) = key_and_place(id, first_as);
        let entry = &entries[place];
        let known = entry.load(Ordering::Relaxed);
        if known & !1 == key {
            return Ok(known & 1 != 0);
        }
        let verdict = judge()?;
        entry.store(key | u64::from(verdict), Ordering::Relaxed);
        Ok(verdict)
    }
}
