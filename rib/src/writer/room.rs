//! How much the table takes, and what becomes of paths beyond that.

use super::Writer;
use crate::{Limit, PathKey, ViewId};

impl Writer {
    /// The memory of its tiles and attributes.
    pub fn bytes(&self) -> usize {
        self.tile_bytes + self.attrs.page_bytes() + self.attrs.index_bytes()
    }

    /// Notes whether it has the memory for a batch's new paths, which are few enough to go unchecked.
    pub(super) fn review_room(&mut self) {
        let limits = &self.catalog.limits;
        self.is_out_of_memory = self.bytes() >= limits.memory;
        self.most_paths = if self.is_out_of_memory {
            0
        } else {
            limits.paths
        };
    }

    /// They have a little more than paths, so that the paths of a full table can still change.
    pub(super) fn has_room_for_sets(&self) -> bool {
        let most = self.catalog.limits.memory;
        self.bytes() < most.saturating_add(most / 16)
    }

    #[cold]
    pub(super) fn has_room_for(&self, id: ViewId, key: PathKey) -> bool {
        let table = self.contents[id.index()].tables.get(key.prefix.family());
        self.paths < self.most_paths || table.get(key).is_some()
    }

    #[cold]
    pub(super) fn lose_path(&mut self, view: ViewId, key: PathKey) {
        self.catalog.limit_reached = if self.is_out_of_memory || self.paths < self.most_paths {
            Limit::Memory
        } else {
            Limit::Paths
        };
        // What it would have replaced is no longer true.
        self.withdraw(view, key);
        self.catalog.lost_paths += 1;
        let counts = &mut self.peer_mut(view, key.peer).counts[key.prefix.family()];
        if !std::mem::replace(&mut counts.has_lost, true) {
            self.count_overflow(view, 1);
        }
    }
}
