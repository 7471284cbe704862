//! How much the table takes, and what becomes of paths beyond that.

use super::Writer;
use crate::peer::Losses;
use crate::{Family, Limit, PathKey, PeerId, ViewId};

/// One peer's paths of one family.
type PeerTable = (ViewId, PeerId, Family);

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
        let limit = if self.is_out_of_memory || self.paths < self.most_paths {
            Limit::Memory
        } else {
            Limit::Paths
        };
        // What it would have replaced is no longer true.
        self.withdraw(view, key);
        self.note_lost_paths((view, key.peer, key.prefix.family()), 1, limit);
    }

    pub(super) fn note_lost_paths(&mut self, table: PeerTable, paths: u64, limit: Limit) {
        self.catalog.limit_reached = limit;
        self.catalog.lost_paths += paths;
        self.change_losses(table, |losses| Losses {
            fresh: true,
            ..losses
        });
    }

    /// Keeps the view's state in line with them.
    pub(super) fn change_losses(
        &mut self,
        (view, peer, family): PeerTable,
        change: impl FnOnce(Losses) -> Losses,
    ) {
        let old = self.catalog.view(view).peer(peer).counts[family].losses;
        let new = change(old);
        if new != old {
            self.peer_mut(view, peer).counts[family].losses = new;
        }
        if new.any() != old.any() {
            self.count_overflow(view, if new.any() { 1 } else { -1 });
        }
    }
}
