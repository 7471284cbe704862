//! Who may change the table, and what readers see meanwhile.
//!
//! One thread at a time has the *pen*. It takes the writer's lock for one short piece of work after another, and readers
//! get in between. A *turn* is several batches that readers see all or none of: until it ends, their snapshots are of
//! the version before it. For a batch that takes long they are moved to a [`Standby`], and need no lock of the writer's.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use event_listener::Event;
use parking_lot::{Condvar, Mutex, MutexGuard, ReentrantMutex, ReentrantMutexGuard, RwLock};

use crate::Batch;
use crate::standby::{Readable, Standby};
use crate::writer::Writer;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Turn {
    #[default]
    None,
    /// It has changed nothing yet.
    Begun,
    /// Its changes are hidden.
    Hiding,
    /// The same, and readers are in the standby.
    Long(Sweep),
}

/// How far the sweep had come with what earlier changes left behind, when a long turn began.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sweep {
    Done,
    Behind,
}

#[derive(Default)]
pub(crate) struct Turns {
    pen: ReentrantMutex<Cell<Turn>>,
    /// A reader holds it while it waits for the writer, so no long batch can begin ahead of it.
    standby: RwLock<Option<Mutex<Standby>>>,
    pub writer: Mutex<Writer>,
    pub has_work: Condvar,
    /// That which readers see. It is read without a lock.
    pub version: AtomicU64,
    pub has_changed: Event,
}

impl Turns {
    /// Does one short piece of a reader's work.
    pub fn read<T>(&self, work: impl FnOnce(&mut dyn Readable) -> T) -> T {
        match &*self.standby.read() {
            Some(standby) => work(&mut *standby.lock()),
            None => work(&mut *self.writer.lock()),
        }
    }

    /// Keeps every other thread from changing the table, and then hands the pen to whoever has waited longest.
    pub fn with_pen<T>(&self, work: impl FnOnce() -> T) -> T {
        let pen = self.pen.lock();
        let outcome = work();
        ReentrantMutexGuard::unlock_fair(pen);
        outcome
    }

    /// Does one short piece of work on the table.
    pub fn write<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> T {
        self.with_pen(|| {
            // Every reader that waits goes first. One that is slow to wake would else lose the lock again and again.
            drop(self.standby.write());
            self.write_at_once(work)
        })
    }

    /// The caller has the pen.
    fn write_at_once<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> T {
        let turn = self.pen.lock();
        let mut writer = self.writer.lock();
        if turn.get() == Turn::Begun {
            writer.begin_hiding();
            turn.set(Turn::Hiding);
        }
        writer.history.review_leases();
        let outcome = work(&mut writer);
        let has_work = writer.finish_work();
        let version = writer.shown().version;
        let has_changed = self.version.swap(version, Ordering::SeqCst) != version;
        MutexGuard::unlock_fair(writer);
        if has_work {
            self.has_work.notify_one();
        }
        if has_changed {
            self.has_changed.notify(usize::MAX);
        }
        outcome
    }

    /// Applies a batch, and then looks at the writer.
    pub fn apply<T>(&self, batch: &Batch, then: impl FnOnce(&mut Writer) -> T) -> T {
        batch.prepare();
        let apply = |writer: &mut Writer| {
            writer.apply(batch);
            then(writer)
        };
        self.with_pen(|| {
            if !batch.has_strikes() || !self.writer.lock().takes_long(batch) {
                return self.write(apply);
            }
            self.turn(|| {
                self.begin_standby();
                self.write(apply)
            })
        })
    }

    fn begin_standby(&self) {
        let turn = self.pen.lock();
        if !matches!(turn.get(), Turn::Long(_)) {
            let (standby, is_behind) =
                self.write(|writer| (Standby::of(writer), writer.has_leftovers()));
            // Readers may take leases of the writer until this is done. It keeps all changes for them too.
            *self.standby.write() = Some(Mutex::new(standby));
            let sweep = if is_behind {
                Sweep::Behind
            } else {
                Sweep::Done
            };
            turn.set(Turn::Long(sweep));
        }
    }

    /// Does some work whose batches readers see together.
    pub fn turn<T>(&self, work: impl FnOnce() -> T) -> T {
        let (outcome, ended) = self.with_pen(|| {
            let turn = self.pen.lock();
            if turn.get() != Turn::None {
                return (work(), Turn::None);
            }
            turn.set(Turn::Begun);
            let outcome = work();
            let ended = turn.replace(Turn::None);
            match ended {
                Turn::None | Turn::Begun => {}
                Turn::Hiding => self.write(|writer| writer.end_hiding(None)),
                Turn::Long(_) => self.end_standby(),
            }
            (outcome, ended)
        });
        // Routers that leave one after another would otherwise leave more behind than the sweep keeps up with.
        while ended == Turn::Long(Sweep::Behind) && self.write(Writer::tidy) {}
        outcome
    }

    fn end_standby(&self) {
        let mut place = self.standby.write();
        let mut standby = place.take().map(Mutex::into_inner);
        let history = standby.as_mut().map(|standby| &mut standby.history);
        self.write_at_once(|writer| writer.end_hiding(history));
        // The copy is the last to hold many tiles, which take a while to free.
        drop(place);
    }
}
