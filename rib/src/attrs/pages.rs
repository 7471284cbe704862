//! The pages that parts lie on, which is all that a reader needs of the store.
//!
//! A page has the ends of its slots, and then their bytes without a gap. A change makes a new page. So a page is never
//! larger than what it holds, and a reader in the middle of a step still finds the old part in a slot that was freed.

use std::ops::Range;

use triomphe::Arc;

use super::{AttrId, Attrs, Part, PartId};
use crate::cache::{warm_at, warm_ends};
use crate::cow_vec::make_mut;

pub(super) const SLOTS: usize = 16;
const ENDS_BYTES: usize = SLOTS * size_of::<u32>();
const PAGES_PER_GROUP: usize = 256;

/// `None` if all its slots are free.
#[derive(Clone, Default)]
struct Page(Option<Arc<[u8]>>);

/// Where a slot is among the bytes that follow the ends.
#[inline(always)]
fn place(ends: &[u8; ENDS_BYTES], slot: usize) -> Range<usize> {
    let end = |slot: usize| u32::from_ne_bytes(ends.as_chunks().0[slot % SLOTS]) as usize;
    let start = if slot == 0 { 0 } else { end(slot - 1) };
    start..end(slot)
}

impl Page {
    #[inline(always)]
    fn contents(&self) -> (&[u8; ENDS_BYTES], &[u8]) {
        let contents = self.0.as_deref().and_then(<[u8]>::split_first_chunk);
        contents.unwrap_or((&[0; ENDS_BYTES], &[]))
    }

    #[inline(always)]
    fn get(&self, slot: usize) -> &[u8] {
        let (ends, parts) = self.contents();
        parts.get(place(ends, slot)).unwrap_or_default()
    }

    /// The same with other bytes in one slot.
    fn with(&self, slot: usize, part: &[u8], scratch: &mut Vec<u8>) -> Page {
        let (ends, parts) = self.contents();
        let old = place(ends, slot);
        let growth = (part.len() as u32).wrapping_sub(old.len() as u32);
        let mut ends = *ends;
        for end in &mut ends.as_chunks_mut().0[slot..] {
            *end = u32::from_ne_bytes(*end).wrapping_add(growth).to_ne_bytes();
        }
        scratch.clear();
        scratch.extend_from_slice(&ends);
        scratch.extend_from_slice(&parts[..old.start]);
        scratch.extend_from_slice(part);
        scratch.extend_from_slice(&parts[old.end..]);
        Page((scratch.len() > ENDS_BYTES).then(|| Arc::from(&**scratch)))
    }

    fn bytes(&self) -> usize {
        let allocation =
            |bytes: &Arc<[u8]>| crate::allocation::size(size_of::<usize>() + bytes.len());
        self.0.as_ref().map_or(0, allocation)
    }

    /// Fetches the ends, and where the slot would be if all parts had one size.
    #[inline(always)]
    fn warm(&self, slot: usize) {
        let bytes = self.0.as_deref().unwrap_or_default();
        let usual_size = bytes.len().saturating_sub(ENDS_BYTES) / SLOTS;
        warm_at(bytes, slot * size_of::<u32>());
        warm_at(bytes, ENDS_BYTES + slot * usual_size);
        warm_at(bytes, ENDS_BYTES + (slot + 1) * usual_size);
    }
}

/// The pages of all heads, or of all tails. A clone takes constant time.
#[derive(Clone, Default)]
pub(crate) struct Pages(Arc<Vec<Arc<[Page; PAGES_PER_GROUP]>>>);

impl Pages {
    #[inline(always)]
    fn page(&self, id: PartId) -> Option<&Page> {
        let number = id.index() / SLOTS;
        let group = self.0.get(number / PAGES_PER_GROUP)?;
        Some(&group[number % PAGES_PER_GROUP])
    }

    /// The bytes of a part. A free slot has none.
    #[inline(always)]
    pub fn get(&self, id: PartId) -> &[u8] {
        self.page(id)
            .map_or(&[], |page| page.get(id.index() % SLOTS))
    }

    /// Fills or frees a slot, which is on a page at most one beyond the last. Returns the growth in bytes.
    pub(super) fn set(&mut self, id: PartId, part: &[u8], scratch: &mut Vec<u8>) -> isize {
        let number = id.index() / SLOTS;
        let groups = make_mut(&mut self.0);
        if number / PAGES_PER_GROUP == groups.len() {
            groups.push(Arc::new(std::array::from_fn(|_| Page::default())));
        }
        let page = &mut make_mut(&mut groups[number / PAGES_PER_GROUP])[number % PAGES_PER_GROUP];
        let had = page.bytes();
        *page = page.with(id.index() % SLOTS, part, scratch);
        page.bytes().cast_signed() - had.cast_signed()
    }

    /// Copies a page to wherever the allocator has room now.
    pub(super) fn renew(&mut self, number: usize) {
        let group = make_mut(&mut make_mut(&mut self.0)[number / PAGES_PER_GROUP]);
        let Page(page) = &mut group[number % PAGES_PER_GROUP];
        *page = page.as_deref().map(Arc::from);
    }

    /// A number above that of every handle.
    pub fn handles(&self) -> usize {
        self.0.len() * PAGES_PER_GROUP * SLOTS
    }

    /// The bytes of the list of pages.
    pub(super) fn directory_bytes(&self) -> usize {
        self.0.len() * size_of::<[Page; PAGES_PER_GROUP]>()
    }

    /// Passes on the parts that have some handles.
    #[inline]
    pub fn scan(&self, handles: Range<usize>, mut each: impl FnMut(PartId, &[u8])) {
        /// By how many parts the fetching is ahead.
        const LEAD: u32 = 2 * SLOTS as u32;
        for number in handles {
            let id = PartId(number as u32);
            self.warm(PartId(id.0 + LEAD));
            let part = self.get(id);
            if !part.is_empty() {
                each(id, part);
            }
        }
    }

    /// Fetches what [`warm`](Self::warm) reads.
    #[inline(always)]
    pub(super) fn warm_directory(&self, id: PartId) {
        self.page(id).into_iter().for_each(warm_ends);
    }

    /// Fetches many parts.
    #[inline(always)]
    pub fn warm_all(&self, ids: impl Iterator<Item = PartId> + Clone) {
        ids.clone().for_each(|id| self.warm_directory(id));
        ids.for_each(|id| self.warm(id));
    }

    /// Fetches a part, or most likely so.
    #[inline(always)]
    pub fn warm(&self, id: PartId) {
        if let Some(page) = self.page(id) {
            page.warm(id.index() % SLOTS);
        }
    }
}

/// The pages of heads and of tails. A clone takes constant time.
#[derive(Clone, Default)]
pub(crate) struct AttrPages(pub(super) [Pages; 2]);

impl AttrPages {
    #[inline(always)]
    pub fn of(&self, part: Part) -> &Pages {
        &self.0[part as usize]
    }

    #[inline(always)]
    pub fn get(&self, id: AttrId) -> Attrs<'_> {
        Attrs::of_parts(
            self.of(Part::Head).get(id.head),
            self.of(Part::Tail).get(id.tail),
        )
    }

    /// The origin of a set's AS path, with no local AS. The head is read only if the tail does not tell.
    #[inline(always)]
    pub fn origin(&self, id: AttrId) -> Option<u32> {
        let tail = Attrs::of_part(Part::Tail, self.of(Part::Tail).get(id.tail));
        let known = tail.as_path().origin(0).filter(|&asn| asn != 0);
        known.or_else(|| self.get(id).as_path().origin(0))
    }

    #[inline(always)]
    pub fn warm(&self, id: AttrId) {
        self.of(Part::Head).warm(id.head);
        self.of(Part::Tail).warm(id.tail);
    }
}
