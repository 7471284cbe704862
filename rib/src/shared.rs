//! The table behind its one lock. A batch holds that for a fraction of a millisecond, and a reader to clone a few pointers.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use event_listener::{Event, EventListener};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::writer::Writer;
use crate::{
    Admission, Aspect, Batch, Catalog, ChosenView, HeldSet, Limits, NoRoom, PeerId, RoaUpdate,
    Roas, Sink, Snapshot, Snapshots, Spill, ViewId, ViewInfo, Wanted, WatchCounts, WatchList,
    cow_vec,
};

#[derive(Default)]
struct Shared {
    writer: Mutex<Writer>,
    has_work: Condvar,
    /// A copy of the catalog's, which is read without the lock.
    version: AtomicU64,
    has_changed: Event,
}

/// Every view, and the attribute sets that they share. A clone is another handle of the same.
#[derive(Clone, Default)]
pub struct Rib(Arc<Shared>);

/// What the parts of the table take that no view counts.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// How many distinct attribute sets are in use.
    pub sets: usize,
    /// Their bytes.
    pub set_bytes: usize,
    /// Those of their index and their counts of references.
    pub index_bytes: usize,
    /// The changes that tokens can ask about.
    pub changes: usize,
    /// Their bytes.
    pub history_bytes: usize,
}

/// A spill has failed, and readers were given up to make room.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct SpillError {
    /// Why it failed.
    pub cause: io::Error,
    /// How many readers that cost.
    pub readers: usize,
}

impl Rib {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Writer> {
        self.0.writer.lock()
    }

    /// Does one short piece of work, then hands the table to whoever has waited longest.
    fn write<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> T {
        let mut writer = self.lock();
        writer.history.review_leases();
        let outcome = work(&mut writer);
        let has_work = writer.finish_work();
        let version = writer.catalog.version;
        let has_changed = self.0.version.swap(version, Ordering::SeqCst) != version;
        MutexGuard::unlock_fair(writer);
        if has_work {
            self.0.has_work.notify_one();
        }
        if has_changed {
            self.0.has_changed.notify(usize::MAX);
        }
        outcome
    }

    /// That of the last change whose batch has ended.
    pub(crate) fn version(&self) -> u64 {
        self.0.version.load(Ordering::SeqCst)
    }

    pub(crate) fn next_change(&self) -> EventListener {
        self.0.has_changed.listen()
    }

    /// Takes the views and peers of a catalog for its own, without their paths. It must have no paths itself.
    pub fn adopt(&self, catalog: &Catalog) {
        self.write(|writer| writer.adopt(catalog));
    }

    /// Replaces the limits. What is there already stays.
    pub fn set_limits(&self, limits: Limits) {
        self.write(|writer| writer.catalog.limits = limits);
    }

    /// Keeps the counts of these watches from now on. New ones are left to [`sweep`](Self::sweep), unless the table is small.
    pub fn set_watches(&self, list: WatchList) {
        let replace = |writer: &mut Writer| {
            let old = writer.watches.replace(list);
            writer.count_watches();
            old
        };
        // It is freed without the lock.
        drop(self.write(replace));
    }

    /// Says which views each watch counts together. One with others than before is counted anew, as a new one is.
    pub fn set_watch_members(&self, members: Vec<crate::Members>) {
        self.write(|writer| {
            writer.watches.set_members(members);
            writer.count_watches();
        });
    }

    /// The counts of each watch, and the views at that instant. What has entered is given only once.
    pub fn take_watch_counts(&self) -> (Vec<WatchCounts>, Catalog) {
        let mut writer = self.lock();
        (writer.watches.take_counts(), writer.catalog.clone())
    }

    /// The present ROAs.
    pub fn roas(&self) -> Option<Arc<Roas>> {
        self.lock().roas.clone()
    }

    /// Validates new paths by other ROAs from now on, and leaves those that are there to [`sweep`](Self::sweep).
    pub fn set_roas(&self, update: RoaUpdate) {
        self.write(|writer| writer.set_roas(update));
    }

    /// Keeps the sets of a batch until they are released. `None` is one that found no room.
    pub fn hold_sets(&self, batch: &Batch) -> Vec<Option<HeldSet>> {
        self.write(|writer| writer.hold_sets(batch))
    }

    /// Lets go of sets. Paths that have them keep them.
    pub fn release_sets(&self, sets: &[HeldSet]) {
        self.write(|writer| sets.iter().for_each(|set| writer.attrs.release(set.0, 1)));
    }

    /// The views that `choose` picks, all at this instant.
    pub fn snapshots<E>(
        &self,
        aspect: Aspect,
        wanted: Wanted,
        choose: impl FnOnce(&Catalog) -> Result<Vec<ChosenView>, E>,
    ) -> Result<Snapshots, E> {
        let mut writer = self.lock();
        let selections = choose(&writer.catalog)?;
        Ok(Snapshots::take(
            self,
            &mut writer,
            selections,
            aspect,
            wanted,
        ))
    }

    /// One view alone with all its paths, as it is now.
    pub fn snapshot(&self, id: ViewId) -> Snapshot {
        let mut writer = self.lock();
        Snapshots::take(
            self,
            &mut writer,
            vec![id.into()],
            Aspect::Alone,
            Wanted::ALL_PATHS,
        )
        .first()
    }

    /// Takes one short step of the work that changes leave behind. Returns `false` if there was nothing to do.
    pub fn sweep(&self) -> bool {
        self.write(Writer::sweep)
    }

    /// Waits until [`sweep`](Self::sweep) or [`spill`](Self::spill) has work. What readers let go is found after `patience`.
    pub fn wait_for_work(&self, patience: Duration) {
        let mut writer = self.lock();
        if !writer.has_work() {
            self.0.has_work.wait_for(&mut writer, patience);
        }
    }

    /// Moves what readers need beyond their budget to `spill`, without the lock. Returns whether there was any.
    pub fn spill(&self, spill: &dyn Spill) -> Result<bool, SpillError> {
        let Some(job) = self.lock().plan_spill() else {
            return Ok(false);
        };
        match job.write(spill, &|| self.lock().attrs.pages.clone()) {
            Ok(spilled) => self.lock().history.finish_spill(&job, spilled),
            Err(cause) => {
                return Err(SpillError {
                    cause,
                    readers: self.lock().history.revoke_oldest(&job),
                });
            }
        }
        Ok(true)
    }

    /// Its sizes.
    pub fn memory(&self) -> Memory {
        let Writer { attrs, history, .. } = &*self.lock();
        let (changes, history_bytes) = history.recent_size(attrs);
        Memory {
            sets: attrs.sets(),
            set_bytes: attrs.page_bytes(),
            index_bytes: attrs.index_bytes(),
            changes,
            history_bytes,
        }
    }

    /// The bytes in memory of the changes that readers need to see the table as it was.
    pub fn pinned_change_bytes(&self) -> usize {
        let Writer { attrs, history, .. } = &mut *self.lock();
        history.pinned_bytes(attrs)
    }

    /// The bytes of old views and peers that snapshots hold, in the whole process. These cannot be spilled.
    pub fn pinned_catalog_bytes() -> usize {
        cow_vec::retired_bytes()
    }
}

impl Sink for Rib {
    fn apply(&self, batch: &Batch) {
        self.write(|writer| writer.apply(batch));
    }

    fn catalog(&self) -> Catalog {
        self.lock().catalog.clone()
    }

    fn catalog_after(&self, batch: &Batch) -> Catalog {
        self.write(|writer| {
            writer.apply(batch);
            writer.note_sweeping();
            writer.catalog.clone()
        })
    }

    fn add_view(&self, info: ViewInfo) -> Result<ViewId, NoRoom> {
        self.write(|writer| writer.add_view(info))
    }

    fn add_peer(
        &self,
        view: ViewId,
        address: IpAddr,
        admission: Admission,
    ) -> Result<PeerId, NoRoom> {
        self.write(|writer| writer.add_peer(view, address, admission))
    }

    fn peers_at(&self, view: ViewId, address: IpAddr) -> Vec<PeerId> {
        self.lock().peers_at(view, address).to_vec()
    }
}
