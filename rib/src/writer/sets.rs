//! Takes the attribute sets of a batch into the store, for as long as the batch lasts.

use super::Writer;
use crate::digest::Facts;
use crate::{AttrId, Batch, HeldSet, Part};

/// A set of the store.
#[derive(Clone, Copy)]
pub(super) struct StoredSet {
    pub id: AttrId,
    pub facts: Facts,
}

impl Writer {
    /// Fills `parts`, with a reference to each, and `sets`.
    pub(super) fn store_sets(&mut self, batch: &Batch) {
        if batch.sets.is_empty() {
            return;
        }
        let digest = batch.digest();
        let may_add = self.has_room_for_sets();
        for part in Part::ALL {
            let listed = &digest.parts[part as usize];
            self.attrs.intern_all(
                part,
                listed,
                &batch.records,
                may_add,
                &mut self.parts[part as usize],
            );
        }
        let [heads, tails] = &self.parts;
        self.sets.extend(digest.sets.iter().map(|set| {
            let id = AttrId {
                head: heads[set.parts[0] as usize]?,
                tail: tails[set.parts[1] as usize]?,
            };
            let facts = set.facts.unwrap_or_else(|| Facts::of(self.attrs.get(id)));
            Some(StoredSet { id, facts })
        }));
    }

    pub(super) fn release_sets(&mut self) {
        self.sets.clear();
        for part in Part::ALL {
            for id in self.parts[part as usize].drain(..).flatten() {
                self.attrs.release_part(part, id);
            }
        }
    }

    pub fn hold_sets(&mut self, batch: &Batch) -> Vec<Option<HeldSet>> {
        self.store_sets(batch);
        let held = Vec::from_iter(self.sets.iter().map(|set| Some(HeldSet(set.as_ref()?.id))));
        held.iter()
            .flatten()
            .for_each(|set| self.attrs.retain(set.0, 1));
        self.release_sets();
        held
    }
}
