//! The writer's record of all heads, or of all tails: counts of references, free slots and the index by content.
//!
//! These are kept off the pages, so that counting a reference never copies one.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use super::PartId;
use super::index::PartIndex;
use super::pages::{Pages, SLOTS};
use crate::cache::warm_at;
use crate::digest::Listed;

/// What the index finds a part by. It needs no store, so a feed works it out on its own core.
#[inline]
pub(crate) fn hash(part: &[u8]) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    HASHER.hash_one(part)
}

/// About what a part takes besides its bytes: its end, its counts and its place in the index.
const OVERHEAD: usize = 24;

/// A count for each slot of a page. `None` while all are 0.
type Counts = Option<Box<[u32; SLOTS]>>;

#[derive(Default)]
struct PageUse {
    /// A free slot has none.
    references: Counts,
    /// How many of those are the history's.
    pins: Counts,
}

impl PageUse {
    #[inline(always)]
    fn is_only_pinned(&self, slot: usize) -> bool {
        let both = self.pins.as_ref().zip(self.references.as_ref());
        both.is_some_and(|(pins, references)| pins[slot] > 0 && pins[slot] == references[slot])
    }
}

/// Interned, reference-counted parts. Each method is given the pages that they lie on.
#[derive(Default)]
pub(super) struct PartStore {
    uses: Vec<PageUse>,
    /// The pages with a free slot. The lowest is filled first, so that handles stay short and the others can drain.
    with_room: BTreeSet<u32>,
    index: PartIndex,
    scratch: Vec<u8>,
    pub parts: usize,
    /// The most since it was last compacted.
    peak: usize,
    /// How many of the first pages the compaction has yet to move.
    unmoved: usize,
    pub page_bytes: usize,
    /// How many [`Counts`] there are.
    counts: usize,
    /// The bytes of the parts that only the history holds.
    pub pinned_bytes: usize,
}

impl PartStore {
    /// Appends the handle of each part, with a reference for the caller. `None` is a new one for which there is no room.
    pub fn intern_all(
        &mut self,
        pages: &mut Pages,
        listed: &[Listed],
        records: &[u8],
        may_add: bool,
        ids: &mut Vec<Option<PartId>>,
    ) {
        /// By how many parts each step of fetching one is ahead of the next step.
        const LEAD: usize = 10;
        let mut guesses = [PartId::NONE; 4 * LEAD];
        for lead in 0..listed.len() + 3 * LEAD {
            let behind = |distance| {
                let at = lead.wrapping_sub(distance);
                Some((*listed.get(at)?, at % (4 * LEAD)))
            };
            if let Some((Listed::New { start, hash, .. }, _)) = behind(0) {
                self.index.warm(hash);
                warm_at(records, start as usize);
            }
            if let Some((part, at)) = behind(LEAD) {
                guesses[at] = self.guess(pages, part);
            }
            if let Some((_, at)) = behind(2 * LEAD) {
                self.warm(pages, guesses[at]);
            }
            if let Some((part, at)) = behind(3 * LEAD) {
                ids.push(self.intern(pages, (part, guesses[at]), records, may_add));
            }
        }
    }

    /// The handle that a part is likely to have. It fetches what [`warm`](Self::warm) reads.
    #[inline(always)]
    fn guess(&self, pages: &Pages, part: Listed) -> PartId {
        let id = match part {
            Listed::New { hash, .. } => self.index.find(hash, |_| true).unwrap_or(PartId::NONE),
            Listed::Held(id) => id,
        };
        pages.warm_directory(id);
        warm_at(&self.uses, self.uses.len().min(id.index() / SLOTS));
        id
    }

    #[inline(always)]
    fn warm(&self, pages: &Pages, id: PartId) {
        pages.warm(id);
        if let Some(PageUse {
            references: Some(references),
            ..
        }) = self.uses.get(id.index() / SLOTS)
        {
            warm_at(&**references, id.index() % SLOTS);
        }
    }

    #[inline(always)]
    fn intern(
        &mut self,
        pages: &mut Pages,
        (part, guess): (Listed, PartId),
        records: &[u8],
        may_add: bool,
    ) -> Option<PartId> {
        let mut id = guess;
        if let Listed::New {
            start,
            length,
            hash,
        } = part
        {
            let bytes = &records[start as usize..][..length as usize];
            if pages.get(guess) != bytes {
                let Some(found) = self.index.find(hash, |id| pages.get(id) == bytes) else {
                    return may_add.then(|| self.add(pages, bytes, hash))?;
                };
                id = found;
            }
        }
        self.count(pages, id, 1, 0);
        Some(id)
    }

    /// Adds a part that is not there, with one reference. `None` if every handle is in use.
    fn add(&mut self, pages: &mut Pages, part: &[u8], hash: u64) -> Option<PartId> {
        let id = self.allocate()?;
        self.write(pages, id, part);
        self.index.insert(hash, id);
        self.parts += 1;
        self.peak = self.peak.max(self.parts);
        Some(id)
    }

    /// Takes one short step of moving the pages that have outlived most others together. Returns `false` if none is due.
    pub fn compact(&mut self, pages: &mut Pages) -> bool {
        const LEAST_PEAK: usize = 10_000;
        const PAGES_PER_STEP: usize = 1024;
        if self.peak >= LEAST_PEAK && self.parts <= self.peak / 3 {
            self.peak = self.parts;
            self.unmoved = self.uses.len();
        }
        let due = self.unmoved.saturating_sub(PAGES_PER_STEP)..self.unmoved;
        self.unmoved = due.start;
        for page in due.clone() {
            let references = &mut self.uses[page].references;
            if references.is_some() {
                *references = references.clone();
                pages.renew(page);
            }
        }
        !due.is_empty()
    }

    fn write(&mut self, pages: &mut Pages, id: PartId, part: &[u8]) {
        let growth = pages.set(id, part, &mut self.scratch);
        self.page_bytes = self.page_bytes.wrapping_add_signed(growth);
    }

    fn allocate(&mut self) -> Option<PartId> {
        if self.with_room.is_empty() && self.uses.len() < (1 << PartId::BITS) / SLOTS {
            self.with_room.insert(self.uses.len() as u32);
            self.uses.push(PageUse::default());
        }
        let page = *self.with_room.first()? as usize;
        self.counts += usize::from(self.uses[page].references.is_none());
        let references = self.uses[page].references.get_or_insert_default();
        let slot = references.iter().position(|&count| count == 0)?;
        references[slot] = 1;
        if !references[slot..].contains(&0) {
            self.with_room.pop_first();
        }
        Some(PartId((page * SLOTS + slot) as u32))
    }

    /// Changes the counts of a part, and frees it if no reference is left.
    #[inline(always)]
    pub fn count(&mut self, pages: &mut Pages, id: PartId, references: i32, pins: i32) {
        let usage = &mut self.uses[id.index() / SLOTS];
        if pins == 0
            && usage.pins.is_none()
            && let Some(counts) = &mut usage.references
        {
            let count = &mut counts[id.index() % SLOTS];
            *count = count.wrapping_add_signed(references);
            if *count == 0 {
                self.free(pages, id);
            }
        } else {
            self.count_with_pins(pages, id, references, pins);
        }
    }

    #[inline(never)]
    fn count_with_pins(&mut self, pages: &mut Pages, id: PartId, references: i32, pins: i32) {
        let usage = &mut self.uses[id.index() / SLOTS];
        let slot = id.index() % SLOTS;
        let was_only_pinned = usage.is_only_pinned(slot);
        let mut add = |counts: &mut Counts, change: i32| {
            self.counts += usize::from(counts.is_none());
            let count = &mut counts.get_or_insert_default()[slot];
            *count = count.wrapping_add_signed(change);
            *count
        };
        let left = add(&mut usage.references, references);
        add(&mut usage.pins, pins);
        match (was_only_pinned, usage.is_only_pinned(slot)) {
            (false, true) => self.pinned_bytes += OVERHEAD + pages.get(id).len(),
            (true, false) => self.pinned_bytes -= OVERHEAD + pages.get(id).len(),
            _ => {}
        }
        if pins < 0 {
            self.counts -= drop_if_zero(&mut usage.pins);
        }
        if left == 0 {
            self.free(pages, id);
        }
    }

    #[inline(never)]
    fn free(&mut self, pages: &mut Pages, id: PartId) {
        self.index.remove(hash(pages.get(id)), id);
        self.write(pages, id, &[]);
        self.parts -= 1;
        let page = id.index() / SLOTS;
        self.counts -= drop_if_zero(&mut self.uses[page].references);
        self.with_room.insert(page as u32);
    }

    /// The bytes of the index by content, and of the counts.
    pub fn index_bytes(&self) -> usize {
        self.counts * size_of::<[u32; SLOTS]>() + size_of_val(&*self.uses) + self.index.bytes()
    }
}

/// Returns how many it dropped.
fn drop_if_zero(counts: &mut Counts) -> usize {
    counts.take_if(|counts| **counts == [0; SLOTS]).iter().len()
}
