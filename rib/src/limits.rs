//! Bounds on the table's size.

use crate::{Afi, Rib, Snapshot, ViewId, page};

/// How much the table takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// In all views together. A view that loses one to this says that it is incomplete.
    pub paths: u64,
    /// In each view.
    pub peers: u16,
    /// Besides the default one.
    pub views: usize,
    /// For the change feed.
    pub history_bytes: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { paths: 100_000_000, peers: u16::MAX, views: 10_000, history_bytes: 32 << 20 }
    }
}

/// The table has no room for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoRoom {
    /// For a peer.
    #[error("the view has {0} peers, which is the limit of --max-peers")]
    Peers(u16),
    /// For a view.
    #[error("there are {0} views, which is the limit of --max-views")]
    Views(usize),
}

/// The tables that some snapshots hold, without the tables themselves.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// Each with its version and size.
    tables: Vec<(ViewId, Afi, u64, usize)>,
    /// The version of the last change to any table when they were taken.
    version: u64,
}

impl Footprint {
    /// That of these snapshots.
    pub fn of(snapshots: &[Snapshot]) -> Footprint {
        let mut tables = Vec::new();
        for snapshot in snapshots {
            let beside = snapshot.companion.iter().map(|companion| (companion.id, &companion.view));
            for (id, view) in [(snapshot.id, &snapshot.view)].into_iter().chain(beside) {
                tables.extend(Afi::ALL.map(|afi| (id, afi, view.table(afi).version(), view.table(afi).bytes())));
            }
        }
        Footprint { tables, version: snapshots.first().map_or(u64::MAX, |snapshot| snapshot.taken_at) }
    }
}

impl Rib {
    /// Replaces the limits. What is there already stays.
    pub fn set_limits(&mut self, limits: Limits) {
        (self.limits, self.history.budget) = (limits, limits.history_bytes);
    }

    /// The present limits.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// How many announcements were lost to the limit on paths.
    pub fn lost_paths(&self) -> u64 {
        self.lost_paths
    }

    /// Whether anything has changed since the snapshots were taken. Until then they pin nothing.
    pub fn is_newer_than(&self, footprint: &Footprint) -> bool {
        !footprint.tables.is_empty() && self.version() > footprint.version
    }

    /// The most bytes of old trees that snapshots can pin by now: a leaf for each change, up to the whole tree.
    pub fn pinned_by(&self, footprint: &Footprint) -> usize {
        const LEAF_BYTES: usize = 2048;
        let pinned = |&(id, afi, version, bytes): &(ViewId, Afi, u64, usize)| {
            let changes = self.view(id).table(afi).version().saturating_sub(version);
            bytes.min((changes as usize).saturating_mul(LEAF_BYTES))
        };
        footprint.tables.iter().map(pinned).sum()
    }

    /// The bytes of the pages that only snapshots still hold. It is right for a process with one table.
    pub fn pinned_bytes(&self) -> usize {
        let views = self.views().map(|(_, view)| view).chain([self.view(ViewId::REFUSED)]);
        let trees: usize = views.flat_map(|view| Afi::ALL.map(|afi| view.table(afi).bytes())).sum();
        page::bytes_alive().saturating_sub(trees + self.attrs.page_bytes() + self.history.segment_bytes())
    }
}
