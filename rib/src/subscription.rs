//! The one way to learn of the table's changes.
//!
//! A [`Subscription`] wakes its owner when the table has changed. The owner then has two ways to learn how:
//!
//! - A [`Follower`](crate::Follower) gives the net changes since its last round. It has no queue, and may be slow.
//! - A [`Tap`] is told of every change as it is made. It is for whoever must not miss one that is soon taken back.

use std::sync::Arc;
use std::time::Duration;

use event_listener::Listener;
use parking_lot::Mutex;

use crate::table::Struck;
use crate::{
    Aspect, Attrs, Catalog, Family, Fate, Path, PeerId, Rib, Snapshot, Snapshots, Time, ViewId,
    Wanted,
};

/// What an announcement took the place of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Replaced {
    Nothing,
    Fresh,
    Stale,
    /// A stale path that was the same, and so has only become fresh.
    StaleTwin,
}

/// Paths of one peer that went at once. They can be listed later, without the table's lock.
#[derive(Clone)]
pub struct Removed {
    /// Theirs.
    pub family: Family,
    /// Which of the peer's paths they were.
    pub fate: Fate,
    pub(crate) struck: Struck,
}

impl Removed {
    /// How many they are.
    pub fn paths(&self) -> usize {
        self.struck.loose.len()
            + self
                .struck
                .runs
                .iter()
                .map(|runs| runs.paths())
                .sum::<usize>()
    }

    /// Passes on each path. Its attributes are gone.
    pub fn for_each(&self, each: impl FnMut(&Path)) {
        self.struck.for_each(self.family, each);
    }
}

/// One thing that has happened to a view.
#[allow(missing_docs, reason = "the fields are named for what they are")]
#[derive(Clone, Copy)]
pub enum Note<'a> {
    /// What follows happened at this time, and not now.
    Clock(Time),
    /// The next note replaces or withdraws this path, or gives it another RPKI state.
    Displaced(&'a Path, Attrs<'a>),
    Revalidated(&'a Path, Attrs<'a>),
    Announced(&'a Path, Attrs<'a>, Replaced),
    Withdrawn(&'a Path),
    Removed(PeerId, &'a Removed),
    /// All of a peer's paths in a family are now stale, or fresh. So many were not.
    Marked {
        peer: PeerId,
        family: Family,
        is_stale: bool,
        paths: u64,
    },
    /// A table has so many prefixes more.
    Prefixes(Family, i64),
    /// A peer may have come, changed or gone.
    Peer(PeerId),
    /// So may the view.
    View,
    /// So may a router. The view is of no account.
    Router(&'a str),
    /// So may the one that `default` stands for.
    DefaultRouter,
}

/// It is called under the table's lock, so it must be quick and never wait.
pub trait Tap: Send + 'static {
    /// `catalog` has the views and peers as they are after it.
    fn note(&mut self, catalog: &Catalog, view: ViewId, note: Note<'_>);

    /// Says that paths with these attributes are about to be noted, so that it can prefetch what it needs for them.
    fn foresee(&mut self, _view: ViewId, _attrs: Attrs<'_>) {}

    /// Offers paths of one peer that replace nothing and share their attributes. Unless it takes them, each is noted.
    fn take_new(&mut self, _: &Catalog, _: ViewId, _paths: &[Path], _: Attrs<'_>) -> bool {
        false
    }

    /// Ends a batch. The handles of its sets may be those of others from now on.
    fn end_batch(&mut self);
}

/// Its lock is only taken under the table's.
pub(crate) type SharedTap = Arc<Mutex<dyn Tap>>;

/// A standing interest in the changes of a table. It ends when it is dropped.
pub struct Subscription<T = ()> {
    rib: Rib,
    /// The version at which its owner last woke.
    seen: u64,
    /// The same tap, by its own type and as the table has it.
    tap: Option<(Arc<Mutex<T>>, SharedTap)>,
}

impl Rib {
    /// One that only wakes its owner. It costs the writer nothing while nobody waits.
    pub fn subscribe(&self) -> Subscription {
        Subscription {
            rib: self.clone(),
            seen: self.version(),
            tap: None,
        }
    }

    /// One that has every change from now on told to `tap`.
    pub fn subscribe_with<T: Tap>(&self, tap: T) -> Subscription<T> {
        let tap = Arc::new(Mutex::new(tap));
        self.lock().taps.push(tap.clone());
        Subscription {
            rib: self.clone(),
            seen: self.version(),
            tap: Some((tap.clone(), tap)),
        }
    }
}

impl<T> Subscription<T> {
    fn has_news(&mut self) -> bool {
        let version = self.rib.version();
        std::mem::replace(&mut self.seen, version) != version
    }

    /// Returns once the table has changed since the last return.
    pub async fn changed(&mut self) {
        while !self.has_news() {
            let change = self.rib.next_change();
            if self.has_news() {
                return;
            }
            change.await;
        }
    }

    /// The same for a thread, which waits no longer than `patience`.
    pub fn wait(&mut self, patience: Duration) {
        let change = self.rib.next_change();
        if !self.has_news() {
            change.wait_timeout(patience);
            self.has_news();
        }
    }

    /// Does a short piece of work on its tap, between two batches. `None` if it has none.
    pub fn with_tap<R>(&self, work: impl FnOnce(&mut T, &Catalog) -> R) -> Option<R> {
        let (tap, _) = self.tap.as_ref()?;
        let writer = self.rib.lock();
        Some(work(&mut tap.lock(), &writer.catalog))
    }

    /// The same, but never in the middle of a turn. It keeps the feeds waiting.
    pub fn with_tap_between_turns<R>(&self, work: impl FnOnce(&mut T, &Catalog) -> R) -> Option<R> {
        self.rib.turn(|| self.with_tap(work))
    }

    /// The same, and every view with all its paths at that instant. The refused routes are the second.
    pub fn snapshots_with_tap<R>(
        &self,
        work: impl FnOnce(&mut T, &Catalog) -> R,
    ) -> Option<(R, Snapshots)> {
        self.views_with_tap(|_| true, work)
    }

    /// The same with one view, between two turns. `None` if there is no such view.
    pub fn snapshot_with_tap<R>(
        &self,
        view: ViewId,
        work: impl FnOnce(&mut T, &Catalog) -> R,
    ) -> Option<(R, Snapshot)> {
        let (outcome, snapshots) = self
            .rib
            .turn(|| self.views_with_tap(|id| id == view, work))?;
        (!snapshots.is_empty()).then(|| (outcome, snapshots.first()))
    }

    fn views_with_tap<R>(
        &self,
        is_wanted: impl Fn(ViewId) -> bool,
        work: impl FnOnce(&mut T, &Catalog) -> R,
    ) -> Option<(R, Snapshots)> {
        let (tap, _) = self.tap.as_ref()?;
        let writer = &mut *self.rib.lock();
        let outcome = work(&mut tap.lock(), &writer.catalog);
        let ids = writer.catalog.every_view().map(|(id, _)| id);
        let views = ids.filter(|&id| is_wanted(id)).map(Into::into).collect();
        let snapshots = writer.catalog.snapshots(views, Aspect::Alone);
        Some((
            outcome,
            snapshots.with_paths(&self.rib, &mut writer.history, Wanted::Filled),
        ))
    }
}

impl<T> Drop for Subscription<T> {
    fn drop(&mut self) {
        if let Some((_, own)) = &self.tap {
            self.rib.lock().taps.retain(|tap| !Arc::ptr_eq(tap, own));
        }
    }
}
