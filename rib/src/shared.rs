//! The table that all threads share. A batch holds it for a fraction of a millisecond, and a reader to clone a few pointers.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use event_listener::EventListener;
use parking_lot::MutexGuard;

use crate::relay::Relay;
use crate::standby::Readable;
use crate::turns::Turns;
use crate::writer::Writer;
use crate::{
    Admission, Aspas, Aspect, Batch, Catalog, ChosenView, HeldSet, Limits, NoRoom, PeerId,
    RoaUpdate, Roas, Roles, Rpki, Sink, Snapshot, Snapshots, Spill, ViewId, ViewInfo, Wanted,
    WatchCounts, WatchList, cow_vec,
};

#[derive(Default)]
struct Shared {
    turns: Turns,
    relay: Relay,
}

/// Every view, and the attribute sets that they share. A clone is another handle of the same.
#[derive(Clone, Default)]
pub struct Rib(Arc<Shared>);

/// What the parts of the table take that no view counts.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// How many distinct parts of attribute sets are in use.
    pub parts: usize,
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
    /// The writer, also in the middle of a turn. It may take long to get.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Writer> {
        self.0.turns.writer.lock()
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&mut dyn Readable) -> T) -> T {
        self.0.turns.read(work)
    }

    fn write<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> T {
        self.0.turns.write(work)
    }

    /// Looks at the writer after every batch so far, and outside any other thread's turn.
    fn inspect<T>(&self, look: impl FnOnce(&mut Writer) -> T) -> T {
        self.0.turns.with_pen(|| look(&mut self.lock()))
    }

    /// Does some work of which readers see all changes or none. They do not wait for it, but other writers do.
    pub fn turn<T>(&self, work: impl FnOnce() -> T) -> T {
        self.0.turns.turn(work)
    }

    /// The views and peers as a snapshot would show them now.
    pub fn shown(&self) -> Catalog {
        self.read(|table| table.shown().clone())
    }

    /// That of the last change that readers see.
    pub(crate) fn version(&self) -> u64 {
        self.0.turns.version.load(Ordering::SeqCst)
    }

    pub(crate) fn next_change(&self) -> EventListener {
        self.0.turns.has_changed.listen()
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

    /// The counts of each watch, and the views at that instant. What has entered is given only once. It waits for a turn to end.
    pub fn take_watch_counts(&self) -> (Vec<WatchCounts>, Catalog) {
        self.inspect(|writer| (writer.watches.take_counts(), writer.catalog.clone()))
    }

    /// The present ROAs.
    pub fn roas(&self) -> Option<Arc<Roas>> {
        self.read(|table| table.roas())
    }

    /// The same with the present ASPAs and roles.
    pub fn rpki(&self) -> Rpki {
        self.read(|table| Rpki {
            roas: table.roas(),
            verifier: table.shown().verifier.clone(),
        })
    }

    /// Verifies all paths by other ASPAs from now on.
    pub fn set_aspas(&self, aspas: Option<Arc<Aspas>>) {
        // The old ones are freed without the lock.
        drop(self.write(|writer| writer.change_verifier(|verifier| verifier.aspas = aspas)));
    }

    /// The same with other roles.
    pub fn set_roles(&self, roles: Arc<Roles>) {
        drop(self.write(|writer| writer.change_verifier(|verifier| verifier.roles = roles)));
    }

    /// Validates new paths by other ROAs from now on, and leaves those that are there to [`sweep`](Self::sweep).
    pub fn set_roas(&self, update: RoaUpdate) {
        self.write(|writer| writer.set_roas(update));
    }

    /// Keeps the sets of a batch until they are released. `None` is one that found no room.
    pub fn hold_sets(&self, batch: &Batch) -> Vec<Option<HeldSet>> {
        batch.prepare();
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
        self.read(|table| {
            let catalog = table.shown();
            let snapshots = catalog.snapshots(choose(catalog)?, aspect);
            Ok(snapshots.with_paths(self, table.history(), wanted))
        })
    }

    /// One view alone with all its paths, as it is now.
    pub fn snapshot(&self, id: ViewId) -> Snapshot {
        let choose = |_: &Catalog| Ok::<_, Infallible>(vec![id.into()]);
        let Ok(snapshots) = self.snapshots(Aspect::Alone, Wanted::ALL_PATHS, choose);
        snapshots.first()
    }

    /// Takes one short step of the work that changes leave behind. Returns `false` if there was nothing to do.
    pub fn sweep(&self) -> bool {
        self.write(Writer::sweep)
    }

    /// Waits until [`sweep`](Self::sweep) or [`spill`](Self::spill) has work. What readers let go is found after `patience`.
    pub fn wait_for_work(&self, patience: Duration) {
        let mut writer = self.lock();
        if !writer.has_work() {
            self.0.turns.has_work.wait_for(&mut writer, patience);
        }
    }

    /// Moves what readers need beyond their budget to `spill`, without the lock. Returns whether there was any.
    pub fn spill(&self, spill: &dyn Spill) -> Result<bool, SpillError> {
        let Some(job) = self.inspect(Writer::plan_spill) else {
            return Ok(false);
        };
        match job.write(spill, &|| self.read(|table| table.pages().clone())) {
            Ok(spilled) => self.inspect(|writer| writer.history.finish_spill(&job, spilled)),
            Err(cause) => {
                return Err(SpillError {
                    cause,
                    readers: self.inspect(|writer| writer.history.revoke_oldest(&job)),
                });
            }
        }
        Ok(true)
    }

    /// Its sizes.
    pub fn memory(&self) -> Memory {
        self.read(|table| table.memory())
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
        self.0.turns.apply(batch, |_| ());
    }

    fn post(&self, batch: &mut Batch) {
        self.0.relay.post(&self.0.turns, batch);
    }

    fn catalog(&self) -> Catalog {
        self.inspect(|writer| writer.catalog.clone())
    }

    fn catalog_after(&self, batch: &Batch) -> Catalog {
        self.0.turns.apply(batch, |writer| {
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
        self.inspect(|writer| writer.peers_at(view, address).to_vec())
    }
}
