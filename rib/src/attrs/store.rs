//! The writer's side of the interned attributes. A reference to a set is one to each of its parts.

use super::part_store::PartStore;
use super::{AttrId, AttrPages, Attrs, Part, PartId};
use crate::digest::Listed;

/// Interned, reference-counted attribute sets.
#[derive(Default)]
pub(crate) struct AttrStore {
    pub pages: AttrPages,
    /// By part.
    stores: [PartStore; 2],
}

impl AttrStore {
    /// Appends the handle of each of a batch's heads or tails, with a reference for the caller. `None` found no room.
    pub fn intern_all(
        &mut self,
        part: Part,
        listed: &[Listed],
        records: &[u8],
        may_add: bool,
        ids: &mut Vec<Option<PartId>>,
    ) {
        let pages = &mut self.pages.0[part as usize];
        self.stores[part as usize].intern_all(pages, listed, records, may_add, ids);
    }

    /// Gives such a reference back.
    #[inline(always)]
    pub fn release_part(&mut self, part: Part, id: PartId) {
        self.count_part(part, id, -1, 0);
    }

    /// Takes one short step of giving memory back after most parts have gone. Returns `false` if none is due.
    pub fn compact(&mut self) -> bool {
        let mut both = self.stores.iter_mut().zip(&mut self.pages.0);
        both.any(|(store, pages)| store.compact(pages))
    }

    #[inline(always)]
    fn count_part(&mut self, part: Part, id: PartId, references: i32, pins: i32) {
        let pages = &mut self.pages.0[part as usize];
        self.stores[part as usize].count(pages, id, references, pins);
    }

    #[inline(always)]
    fn count(&mut self, id: AttrId, references: i32, pins: i32) {
        self.count_part(Part::Head, id.head, references, pins);
        self.count_part(Part::Tail, id.tail, references, pins);
    }

    /// Takes more references.
    #[inline(always)]
    pub fn retain(&mut self, id: AttrId, references: u32) {
        self.count(id, references.cast_signed(), 0);
    }

    /// Gives references back. The last one frees a part.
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

    /// The set behind a handle that is still referenced.
    #[inline(always)]
    pub fn get(&self, id: AttrId) -> Attrs<'_> {
        self.pages.get(id)
    }

    fn sum(&self, figure: impl Fn(&PartStore) -> usize) -> usize {
        self.stores.iter().map(figure).sum()
    }

    /// The bytes of the parts that only the history holds.
    pub fn pinned_bytes(&self) -> usize {
        self.sum(|store| store.pinned_bytes)
    }

    /// How many distinct parts are in use.
    pub fn parts(&self) -> usize {
        self.sum(|store| store.parts)
    }

    /// The bytes of the pages.
    pub fn page_bytes(&self) -> usize {
        self.sum(|store| store.page_bytes)
    }

    /// The bytes of the indexes by content and by handle, and of the counts of references.
    pub fn index_bytes(&self) -> usize {
        let directories = Part::ALL.map(|part| self.pages.of(part).directory_bytes());
        self.sum(PartStore::index_bytes) + directories.iter().sum::<usize>()
    }
}
