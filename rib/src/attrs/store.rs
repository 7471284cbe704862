//! The writer's side of the interned attribute sets: counts of references, free slots and the index by content.
//!
//! These are kept off the pages, so that counting a reference never copies one.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use triomphe::Arc;

use super::index::SetIndex;
use super::pages::{MOST_PAGES, PAGE_BYTES, Page, SMALLEST_SLOT};
use super::{AttrId, AttrPages, Attrs};
use crate::cache::warm_at;

const SLOT_ALIGN: usize = 4;

/// What the index finds a set by. It needs no store, so a feed works it out on its own core.
pub(crate) fn hash(wire: &[u8]) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    HASHER.hash_one(wire)
}

/// Rounds up by at most an eighth, so that sets of similar sizes share pages.
fn slot_size(record_size: usize) -> usize {
    let step = (record_size.next_power_of_two() / 16).max(SLOT_ALIGN);
    record_size.next_multiple_of(step).max(SMALLEST_SLOT)
}

/// The writer's record of one page.
#[derive(Default)]
struct PageUse {
    slot_size: u32,
    occupied: u16,
    first_free: u16,
    /// For a slot in use, its references. For a free one, the next free slot.
    references: Box<[u32]>,
    /// How many of each slot's references are the history's. Empty until there is one.
    pins: Box<[u32]>,
}

impl PageUse {
    /// The bytes of a slot, if only the history holds it.
    fn pinned_bytes(&self, slot: usize) -> usize {
        match self.pins.get(slot) {
            Some(&pins) if pins > 0 && pins == self.references[slot] => self.slot_size as usize,
            _ => 0,
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.references) + size_of_val(&*self.pins)
    }
}

/// Interned, reference-counted attribute sets.
#[derive(Default)]
pub(crate) struct AttrStore {
    pub pages: AttrPages,
    uses: Vec<PageUse>,
    /// By slot size, the pages with a free slot. The lowest is filled first, so the others can drain.
    with_room: Vec<BTreeSet<usize>>,
    unused_pages: Vec<usize>,
    index: SetIndex,
    sets: usize,
    page_bytes: usize,
    count_bytes: usize,
    pinned_bytes: usize,
}

impl AttrStore {
    /// The first of two steps that make [`intern`](Self::intern) quick.
    #[inline(always)]
    pub fn warm_index(&self, hash: u64) {
        self.index.warm(hash);
    }

    /// The second, a while later.
    #[inline(always)]
    pub fn warm_set(&self, hash: u64) {
        if let Some(id) = self.index.find(hash, |_| true) {
            self.pages.warm(id);
            warm_at(&self.uses[id.page()].references, id.slot());
        }
    }

    /// The handle of a record, with a reference for the caller. `None` if every handle is in use.
    pub fn intern(&mut self, record: &[u8], hash: u64) -> Option<AttrId> {
        let wire = Attrs::read(record).wire();
        if let Some(id) = self
            .index
            .find(hash, |id| self.pages.get(id).wire() == wire)
        {
            self.retain(id);
            return Some(id);
        }
        let id = self.allocate(slot_size(record.len()))?;
        self.pages.page_mut(id.page()).write(id.slot(), record);
        self.index.insert(hash, id);
        self.sets += 1;
        Some(id)
    }

    /// Makes room in the index for this many sets in all, up to a bound that keeps a mistyped number harmless.
    pub fn reserve(&mut self, sets: u64) {
        self.index.reserve(sets.min(1 << 24) as usize);
    }

    fn allocate(&mut self, slot_size: usize) -> Option<AttrId> {
        let class = slot_size / SLOT_ALIGN;
        if self.with_room.len() <= class {
            self.with_room.resize_with(class + 1, BTreeSet::new);
        }
        let page = match self.with_room[class].first() {
            Some(&page) => page,
            None => self.open_page(slot_size)?,
        };
        let usage = &mut self.uses[page];
        let slot = usize::from(usage.first_free);
        usage.first_free = usage.references[slot] as u16;
        usage.references[slot] = 1;
        usage.occupied += 1;
        if usize::from(usage.occupied) == usage.references.len() {
            self.with_room[class].remove(&page);
        }
        Some(AttrId::new(page, slot))
    }

    fn open_page(&mut self, slot_size: usize) -> Option<usize> {
        let number = self.unused_pages.pop().unwrap_or(self.uses.len());
        if number == MOST_PAGES {
            return None;
        }
        if number == self.uses.len() {
            self.uses.push(PageUse::default());
        }
        let size = PAGE_BYTES.max(slot_size);
        let page = Page {
            bytes: Some(Arc::from(&*vec![0; size])),
            slot_size,
        };
        let references = (1..=page.slots() as u32).collect();
        self.uses[number] = PageUse {
            slot_size: slot_size as u32,
            references,
            ..PageUse::default()
        };
        *self.pages.page_mut(number) = page;
        self.with_room[slot_size / SLOT_ALIGN].insert(number);
        self.page_bytes += size;
        self.count_bytes += self.uses[number].bytes();
        Some(number)
    }

    /// Changes the counts of a set, and frees it if no reference is left.
    #[inline(always)]
    fn count(&mut self, id: AttrId, references: i32, pins: i32) {
        let (usage, slot) = (&mut self.uses[id.page()], id.slot());
        let pinned_before = usage.pinned_bytes(slot);
        usage.references[slot] = usage.references[slot].wrapping_add_signed(references);
        if pins != 0 {
            if usage.pins.is_empty() {
                usage.pins = vec![0; usage.references.len()].into();
                self.count_bytes += size_of_val(&*usage.pins);
            }
            usage.pins[slot] = usage.pins[slot].wrapping_add_signed(pins);
        }
        self.pinned_bytes = self.pinned_bytes + usage.pinned_bytes(slot) - pinned_before;
        if usage.references[slot] == 0 {
            self.free(id);
        }
    }

    /// Takes one more reference.
    #[inline(always)]
    pub fn retain(&mut self, id: AttrId) {
        let usage = &mut self.uses[id.page()];
        self.pinned_bytes -= usage.pinned_bytes(id.slot());
        usage.references[id.slot()] += 1;
    }

    /// Gives references back. The last one frees the set.
    pub fn release(&mut self, id: AttrId, references: u32) {
        self.count(id, -references.cast_signed(), 0);
    }

    /// Hands references over to the history.
    pub fn pin(&mut self, id: AttrId, references: u32) {
        self.count(id, 0, references.cast_signed());
    }

    /// Gives references of the history back.
    pub fn unpin(&mut self, id: AttrId, references: u32) {
        self.count(id, -references.cast_signed(), -references.cast_signed());
    }

    /// The bytes of the sets that only the history holds.
    pub fn pinned_bytes(&self) -> usize {
        self.pinned_bytes
    }

    #[inline(never)]
    fn free(&mut self, id: AttrId) {
        self.index.remove(hash(self.pages.get(id).wire()), id);
        self.sets -= 1;
        let page = id.page();
        let usage = &mut self.uses[page];
        usage.references[id.slot()] = usage.first_free.into();
        usage.first_free = id.slot() as u16;
        usage.occupied -= 1;
        let with_room = &mut self.with_room[usage.slot_size as usize / SLOT_ALIGN];
        if usage.occupied == 0 {
            with_room.remove(&page);
            self.page_bytes -= PAGE_BYTES.max(usage.slot_size as usize);
            self.count_bytes -= usage.bytes();
            self.uses[page] = PageUse::default();
            *self.pages.page_mut(page) = Page::default();
            self.unused_pages.push(page);
        } else if usize::from(usage.occupied) + 1 == usage.references.len() {
            with_room.insert(page);
        }
    }

    /// The set behind a handle that is still referenced.
    pub fn get(&self, id: AttrId) -> Attrs<'_> {
        self.pages.get(id)
    }

    /// How many distinct sets are in use.
    pub fn sets(&self) -> usize {
        self.sets
    }

    /// The bytes of the pages.
    pub fn page_bytes(&self) -> usize {
        self.page_bytes
    }

    /// The bytes of the index by content, and of the counts of references.
    pub fn index_bytes(&self) -> usize {
        self.count_bytes + self.index.bytes()
    }
}
