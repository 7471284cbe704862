//! The store of interned attribute sets.
//!
//! Records live in slots on pages, and each page has slots of one size. The pages are copy-on-write
//! and belong to every snapshot, so the writer can free a slot and fill it again while an old reader
//! still finds the old set under the same [`AttrId`].
//!
//! Reference counts, free lists and the index by content are the writer's alone. They are kept off
//! the pages, so that counting a reference never copies one.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use triomphe::{Arc, HeaderSlice};

use super::record::{self, Attrs, HEADER};
use crate::cow_vec::CowVec;
use crate::page::Meter;

/// With the count of its `Arc` and its meter, a page fills an 8 KiB allocation.
const PAGE_BYTES: usize = 8192 - 16;
const SLOT_ALIGN: usize = 8;
const OFFSET_BITS: u32 = 10;
const MAX_PAGES: usize = 1 << (AttrId::BITS - OFFSET_BITS);
/// The index grows one shard at a time, so that no change waits for millions of entries to move.
const SHARDS: usize = 256;

const PIN: u64 = 1 << 32;

/// The handle of a set: its page, and its place there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttrId(pub(crate) u32);

impl AttrId {
    /// The handle of no set, since no record fits at the very end of a page.
    pub(crate) const NONE: AttrId = AttrId((1 << AttrId::BITS) - 1);
    /// The rest of a word is left for a path's validity.
    pub(crate) const BITS: u32 = 30;

    /// A number that no other set of the same snapshot has.
    pub fn number(self) -> u32 {
        self.0
    }

    fn page(self) -> usize {
        (self.0 >> OFFSET_BITS) as usize
    }

    fn offset(self) -> usize {
        (self.0 as usize & ((1 << OFFSET_BITS) - 1)) * SLOT_ALIGN
    }
}

/// Why a set cannot be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// No BGP message could carry it.
    #[error("the attributes take more than 65535 bytes")]
    TooLong,
    /// Every handle is in use.
    #[error("the 8 GiB that attribute sets can take are full")]
    Full,
}

/// The part of the store that readers share. `None` is a page that was given back.
#[derive(Clone, Default)]
pub(crate) struct AttrPages(CowVec<Option<AttrPage>>);

type AttrPage = Arc<HeaderSlice<Meter, [u8]>>;

/// A place in a walk over all slots.
#[derive(Default)]
pub(crate) struct SetScan {
    page: usize,
    offset: usize,
}

impl AttrPages {
    #[inline]
    fn bytes(&self, id: AttrId) -> &[u8] {
        self.0[id.page()].as_deref().and_then(|page| page.slice.get(id.offset()..)).unwrap_or_default()
    }

    #[inline]
    pub fn get(&self, id: AttrId) -> Attrs<'_> {
        Attrs::read(self.bytes(id))
    }

    /// About how many sets there are.
    pub fn rough_count(&self) -> usize {
        self.0.len() * 64
    }

    /// Passes on up to `count` slots, among them free ones with what they last held. Says whether there are more.
    #[inline]
    pub fn scan(&self, at: &mut SetScan, count: usize, mut each: impl FnMut(AttrId, Attrs<'_>)) -> bool {
        if at.page == self.0.len() {
            return false;
        }
        let bytes = self.0[at.page].as_deref().map_or(&[][..], |page| &page.slice);
        // The first slot is the first to be filled, so it tells the size of all.
        let size = slot_size(Attrs::read(bytes).wire().len());
        for _ in 0..count {
            if at.offset + size > bytes.len() {
                *at = SetScan { page: at.page + 1, offset: 0 };
                break;
            }
            each(AttrId((at.page << OFFSET_BITS | (at.offset / SLOT_ALIGN)) as u32), Attrs::read(&bytes[at.offset..]));
            at.offset += size;
        }
        true
    }

    /// Reads the start of each set in one tight loop, so that their cache misses overlap.
    #[inline]
    pub fn warm(&self, ids: impl Iterator<Item = AttrId>) {
        let touch = |bytes: &[u8]| bytes.first().unwrap_or(&0) ^ bytes.get(64).unwrap_or(&0);
        std::hint::black_box(ids.fold(0, |sum, id| sum ^ touch(self.bytes(id))));
    }
}

/// The writer's record of one page.
#[derive(Default)]
struct PageUse {
    slot_size: u32,
    occupied: u32,
    first_free: u32,
    /// For a slot in use, its references in the low half and its pins in the high. For a free one, the next free slot.
    counts: Box<[u64]>,
}

impl PageUse {
    #[inline]
    fn slot(&self, id: AttrId) -> usize {
        (id.offset() as u32 / self.slot_size) as usize
    }
}

/// Interned, reference-counted attribute sets.
pub struct AttrStore {
    pub(crate) pages: AttrPages,
    uses: Vec<PageUse>,
    /// By slot size, the pages with a free slot. The lowest is filled first, so the others can drain.
    with_room: Vec<BTreeSet<u32>>,
    unused_pages: Vec<u32>,
    /// Each set with its hash, which spares reading the sets when a shard grows.
    index: Box<[HashTable<(u32, AttrId)>; SHARDS]>,
    hasher: foldhash::fast::RandomState,
    len: usize,
    page_bytes: usize,
    count_bytes: usize,
    pinned_bytes: usize,
}

impl Default for AttrStore {
    fn default() -> Self {
        AttrStore {
            pages: AttrPages::default(),
            uses: Vec::new(),
            with_room: Vec::new(),
            unused_pages: Vec::new(),
            index: Box::new(std::array::from_fn(|_| HashTable::new())),
            hasher: Default::default(),
            len: 0,
            page_bytes: 0,
            count_bytes: 0,
            pinned_bytes: 0,
        }
    }
}

/// Stretches a stored hash over the bits that the hash table looks at.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Rounds up by at most an eighth, so that sets of similar sizes share pages.
fn slot_size(wire_length: usize) -> usize {
    let size = HEADER + wire_length;
    size.next_multiple_of((size.next_power_of_two() / 16).max(SLOT_ALIGN))
}

impl AttrStore {
    /// The shard of these bytes, and their hash within it.
    #[inline]
    fn locate(&self, wire: &[u8]) -> (usize, u32) {
        let hash = self.hasher.hash_one(wire);
        ((hash >> 32) as usize % SHARDS, hash as u32)
    }

    /// The set with exactly these bytes. The caller gets a reference, to [`release`](Self::release).
    #[inline]
    pub fn find(&mut self, wire: &[u8]) -> Option<AttrId> {
        self.find_at(self.locate(wire), wire)
    }

    #[inline]
    fn find_at(&mut self, (shard, hash): (usize, u32), wire: &[u8]) -> Option<AttrId> {
        let same = |&(other, id): &(u32, AttrId)| {
            // The count is never 0. Reading it here lets its cache miss overlap with that of the set.
            let count = || self.uses[id.page()].counts[self.uses[id.page()].slot(id)];
            other == hash && count() > 0 && self.pages.get(id).wire() == wire
        };
        let &(_, id) = self.index[shard].find(spread(hash), same)?;
        self.retain(id);
        Some(id)
    }

    /// As [`find`](Self::find), but stores the set if it is new. The caller has checked the bytes.
    pub fn intern(&mut self, wire: &[u8]) -> Result<AttrId, StoreError> {
        let (shard, hash) = self.locate(wire);
        if let Some(id) = self.find_at((shard, hash), wire) {
            return Ok(id);
        }
        if wire.len() > usize::from(u16::MAX) {
            return Err(StoreError::TooLong);
        }
        let id = self.allocate(slot_size(wire.len()))?;
        if let Some(page) = self.pages.0.get_mut(id.page()) {
            if !page.is_unique() {
                *page = Arc::from_header_and_slice(Meter::new(page.slice.len()), &page.slice);
            }
            if let Some(bytes) = Arc::get_mut(page) {
                record::write(wire, &mut bytes.slice[id.offset()..]);
            }
        }
        self.index[shard].insert_unique(spread(hash), (hash, id), |&(hash, _)| spread(hash));
        self.len += 1;
        Ok(id)
    }

    /// Makes room in the index for this many sets in all, up to a bound that keeps a mistyped number harmless.
    pub fn reserve(&mut self, sets: u64) {
        let per_shard = sets.min(1 << 24) as usize / SHARDS;
        for shard in self.index.iter_mut() {
            shard.reserve(per_shard.saturating_sub(shard.len()), |&(hash, _)| spread(hash));
        }
    }

    fn allocate(&mut self, slot_size: usize) -> Result<AttrId, StoreError> {
        let class = slot_size / SLOT_ALIGN;
        if self.with_room.len() <= class {
            self.with_room.resize_with(class + 1, BTreeSet::new);
        }
        let page = match self.with_room[class].first() {
            Some(&page) => page,
            None => self.open_page(slot_size)?,
        };
        let usage = &mut self.uses[page as usize];
        let slot = usage.first_free as usize;
        usage.first_free = std::mem::replace(&mut usage.counts[slot], 1) as u32;
        usage.occupied += 1;
        if usage.occupied as usize == usage.counts.len() {
            self.with_room[class].remove(&page);
        }
        Ok(AttrId(page << OFFSET_BITS | (slot * class) as u32))
    }

    fn open_page(&mut self, slot_size: usize) -> Result<u32, StoreError> {
        let page = self.unused_pages.pop().map_or(self.uses.len(), |page| page as usize);
        if page == MAX_PAGES {
            return Err(StoreError::Full);
        }
        if page == self.uses.len() {
            self.uses.push(PageUse::default());
            self.pages.0.push(None);
        }
        let bytes = PAGE_BYTES.max(slot_size);
        let counts = (1..=(bytes / slot_size) as u64).collect();
        self.uses[page] = PageUse { slot_size: slot_size as u32, occupied: 0, first_free: 0, counts };
        *self.pages.0.get_mut(page) = Some(Arc::from_header_and_iter(Meter::new(bytes), std::iter::repeat_n(0, bytes)));
        self.with_room[slot_size / SLOT_ALIGN].insert(page as u32);
        self.page_bytes += bytes;
        self.count_bytes += size_of_val(&*self.uses[page].counts);
        Ok(page as u32)
    }

    /// Changes the counts of a set, and frees it if none is left.
    #[inline(always)]
    fn count(&mut self, id: AttrId, change: impl FnOnce(u64) -> u64) {
        let usage = &mut self.uses[id.page()];
        let count = &mut usage.counts[usage.slot(id)];
        let (before, after) = (*count, change(*count));
        *count = after;
        if before % PIN == 0 || after % PIN == 0 {
            let pinned_alone =
                |count: u64| if count.is_multiple_of(PIN) && count > 0 { usage.slot_size as usize } else { 0 };
            self.pinned_bytes = self.pinned_bytes + pinned_alone(after) - pinned_alone(before);
            if after == 0 {
                self.free(id);
            }
        }
    }

    /// Takes one more reference.
    #[inline]
    pub fn retain(&mut self, id: AttrId) {
        self.count(id, |count| count + 1);
    }

    /// Gives a reference back. The last one frees the set.
    #[inline]
    pub fn release(&mut self, id: AttrId) {
        self.count(id, |count| count - 1);
    }

    /// Takes a reference for the history.
    pub(crate) fn pin(&mut self, id: AttrId) {
        self.count(id, |count| count + PIN);
    }

    pub(crate) fn unpin(&mut self, id: AttrId) {
        self.count(id, |count| count - PIN);
    }

    /// The bytes of the sets that only the history holds.
    pub(crate) fn pinned_bytes(&self) -> usize {
        self.pinned_bytes
    }

    fn free(&mut self, id: AttrId) {
        let (shard, hash) = self.locate(self.get(id).wire());
        let shard = &mut self.index[shard];
        if let Ok(entry) = shard.find_entry(spread(hash), |&(_, other)| other == id) {
            entry.remove();
        }
        if shard.len() < shard.capacity() / 8 {
            shard.shrink_to(shard.len() * 2, |&(hash, _)| spread(hash));
        }
        self.len -= 1;

        let page = id.page();
        let usage = &mut self.uses[page];
        let slot = usage.slot(id);
        usage.counts[slot] = std::mem::replace(&mut usage.first_free, slot as u32).into();
        usage.occupied -= 1;
        let with_room = &mut self.with_room[usage.slot_size as usize / SLOT_ALIGN];
        if usage.occupied == 0 {
            with_room.remove(&(page as u32));
            self.page_bytes -= PAGE_BYTES.max(usage.slot_size as usize);
            self.count_bytes -= size_of_val(&*usage.counts);
            self.uses[page] = PageUse::default();
            *self.pages.0.get_mut(page) = None;
            self.unused_pages.push(page as u32);
        } else if usage.occupied as usize + 1 == usage.counts.len() {
            with_room.insert(page as u32);
        }
    }

    /// The set behind a handle that is still referenced.
    #[inline]
    pub fn get(&self, id: AttrId) -> Attrs<'_> {
        self.pages.get(id)
    }

    /// How many distinct sets are in use.
    pub fn sets(&self) -> usize {
        self.len
    }

    /// The bytes of the pages.
    pub fn page_bytes(&self) -> usize {
        self.page_bytes
    }

    /// The bytes of the index by content, and of the counts of references.
    pub fn index_bytes(&self) -> usize {
        self.count_bytes + self.index.iter().map(HashTable::allocation_size).sum::<usize>()
    }
}
