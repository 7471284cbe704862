//! The pages that attribute sets lie on, which is all that a reader needs of the store.
//!
//! Each page has slots of one size. Pages are copy-on-write, so the writer can fill a freed slot
//! again while a reader, in the middle of a step, still finds the old set there.

use triomphe::Arc;

use super::record::Attrs;
use crate::cache::warm_at;
use crate::cow_vec::make_mut;

/// With the count of its `Arc`, a page fills an 8 KiB allocation.
pub(super) const PAGE_BYTES: usize = 8192 - 8;
const SLOT_BITS: u32 = 8;
pub(super) const SMALLEST_SLOT: usize = 8192 >> SLOT_BITS;
pub(super) const MOST_PAGES: usize = 1 << (AttrId::BITS - SLOT_BITS);
const PAGES_PER_GROUP: usize = 64;

/// The handle of a set: its page, and its slot there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttrId(pub(crate) u32);

impl AttrId {
    /// The handle of no set.
    pub(crate) const NONE: AttrId = AttrId(u32::MAX);
    /// The width of the handle of a stored set. Handles with higher bits are those of a reader's copies.
    pub(crate) const BITS: u32 = 30;

    pub(super) fn new(page: usize, slot: usize) -> AttrId {
        AttrId((page << SLOT_BITS | slot) as u32)
    }

    /// A number that no other set of the same snapshot has.
    pub fn number(self) -> u32 {
        self.0
    }

    /// Whether it is that of a copy, which a reader has made of a set that a change replaced.
    #[inline(always)]
    pub fn is_copy(self) -> bool {
        self.0 >> AttrId::BITS != 0
    }

    #[inline(always)]
    pub(super) fn page(self) -> usize {
        (self.0 >> SLOT_BITS) as usize
    }

    #[inline(always)]
    pub(super) fn slot(self) -> usize {
        (self.0 & ((1 << SLOT_BITS) - 1)) as usize
    }
}

#[derive(Clone, Default)]
pub(super) struct Page {
    /// `None` if the page was given back.
    pub bytes: Option<Arc<[u8]>>,
    pub slot_size: usize,
}

impl Page {
    #[inline(always)]
    fn bytes_from(&self, slot: usize) -> &[u8] {
        self.bytes
            .as_deref()
            .and_then(|bytes| bytes.get(slot * self.slot_size..))
            .unwrap_or_default()
    }

    pub fn slots(&self) -> usize {
        self.bytes
            .as_ref()
            .map_or(0, |bytes| bytes.len() / self.slot_size)
    }

    pub fn write(&mut self, slot: usize, record: &[u8]) {
        let Some(bytes) = &mut self.bytes else { return };
        if !bytes.is_unique() {
            *bytes = Arc::from(&**bytes);
        }
        if let Some(bytes) = Arc::get_mut(bytes) {
            bytes[slot * self.slot_size..][..record.len()].copy_from_slice(record);
        }
    }
}

/// All pages. A clone takes constant time.
#[derive(Clone, Default)]
pub(crate) struct AttrPages(Arc<Vec<Arc<[Page; PAGES_PER_GROUP]>>>);

/// A place in a walk over all slots.
#[derive(Default)]
pub(crate) struct SetScan {
    page: usize,
    slot: usize,
}

impl AttrPages {
    #[inline(always)]
    pub(super) fn page(&self, number: usize) -> Option<&Page> {
        self.0
            .get(number / PAGES_PER_GROUP)
            .map(|group| &group[number % PAGES_PER_GROUP])
    }

    /// The page of this number, which is at most one beyond the last.
    pub(super) fn page_mut(&mut self, number: usize) -> &mut Page {
        let groups = make_mut(&mut self.0);
        if number / PAGES_PER_GROUP == groups.len() {
            groups.push(Arc::new(std::array::from_fn(|_| Page::default())));
        }
        &mut make_mut(&mut groups[number / PAGES_PER_GROUP])[number % PAGES_PER_GROUP]
    }

    #[inline(always)]
    fn bytes(&self, id: AttrId) -> &[u8] {
        self.page(id.page())
            .map_or(&[], |page| page.bytes_from(id.slot()))
    }

    #[inline(always)]
    pub fn get(&self, id: AttrId) -> Attrs<'_> {
        Attrs::read(self.bytes(id))
    }

    /// A number above that of every handle.
    pub fn handles(&self) -> usize {
        (self.0.len() * PAGES_PER_GROUP) << SLOT_BITS
    }

    /// Passes on up to `count` slots, among them free ones with what they last held. Says whether there are more.
    #[inline]
    pub fn scan(
        &self,
        at: &mut SetScan,
        count: usize,
        mut each: impl FnMut(AttrId, Attrs<'_>),
    ) -> bool {
        let Some(page) = self.page(at.page) else {
            return false;
        };
        let end = page.slots().min(at.slot + count);
        let next_page = self
            .page(at.page + 1)
            .map_or(&[][..], |next| next.bytes_from(0));
        for slot in at.slot..end {
            warm_at(next_page, slot * page.slot_size);
            warm_at(next_page, slot * page.slot_size + page.slot_size / 2);
            each(
                AttrId::new(at.page, slot),
                Attrs::read(page.bytes_from(slot)),
            );
        }
        at.slot = end;
        if end == page.slots() {
            *at = SetScan {
                page: at.page + 1,
                slot: 0,
            };
        }
        true
    }

    /// Fetches the start of a set, which is all of most.
    #[inline(always)]
    pub fn warm(&self, id: AttrId) {
        let Some(page) = self.page(id.page()) else {
            return;
        };
        let bytes = page.bytes_from(id.slot());
        warm_at(bytes, 0);
        warm_at(bytes, page.slot_size.clamp(1, 64) - 1);
        warm_at(bytes, page.slot_size.clamp(1, 128) - 1);
    }
}
