//! Keeps the changes of a live table. Its work is in steps, each of which the daemon gives a thread.
//!
//! No step holds up another. So a slow object store delays no file, and a slow file delays no log.

mod clock;
mod filing;
mod logging;
mod queue;
mod table;
mod tap;
mod trouble;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use clock::Clock;
use filing::Filing;
use logging::Logging;
use parking_lot::{Condvar, Mutex};
pub(super) use queue::{Entry, Queue};
use rib::{Rib, Subscription, Time};
pub(super) use table::{WholeTable, has_changed_enough};
pub(super) use tap::Recorder;
use trouble::Trouble;

use super::name::{FileName, RunId};
use super::tidy::{Housekeeping, Rules};
use super::{Archive, ArchiveError};

/// How an archive that is being recorded stands.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// Why changes are not being recorded, if they are not.
    pub interruption: Option<String>,
    /// How many have been.
    pub changes: u64,
    /// How often recording was interrupted.
    pub gaps: u64,
    /// How often a write, an upload or a removal has failed.
    pub errors: u64,
    /// Why the last did.
    pub last_error: Option<String>,
    /// The bytes of logs, and of files that wait for their upload.
    pub backlog: u64,
    /// Whether the limit on size has removed what the limit on age would still keep.
    pub is_cut_short: bool,
}

/// What the steps tell each other.
#[derive(Default)]
struct Shared {
    status: Status,
    /// The present run, and its queue.
    run: Option<(RunId, Arc<Queue>)>,
    /// The first table of a run, until it is written.
    first_table: Option<WholeTable>,
    /// The log that is being written. Those before it are closed.
    open_log: Option<FileName>,
    /// Its file, if that has bytes that a loss of power could take.
    unsynced: Option<Arc<std::fs::File>>,
    /// Every change before this time is in a log.
    logged: Time,
    is_stopped: bool,
}

/// The recording of one table.
pub struct Recording {
    archive: Arc<Archive>,
    rib: Rib,
    /// `None` between runs.
    subscription: Mutex<Option<Subscription<Recorder>>>,
    rules: Mutex<Rules>,
    shared: Mutex<Shared>,
    /// Tells of each mark that is logged, and of each log that is closed.
    has_news: Condvar,
    logging: Mutex<Logging>,
    filing: Mutex<Filing>,
    tidying: Mutex<(Trouble, Housekeeping)>,
}

impl Recording {
    /// Writes the table as it is, and takes down every change from then on. Only a folder that cannot be listed is an error.
    pub fn start(
        archive: Arc<Archive>,
        rib: Rib,
        rules: Rules,
        mut clock: Clock,
    ) -> Result<Recording, ArchiveError> {
        archive.list_folder()?;
        let recording = Recording {
            archive,
            rib,
            subscription: Mutex::default(),
            rules: Mutex::new(rules),
            shared: Mutex::default(),
            has_news: Condvar::new(),
            logging: Mutex::new(Logging::new(clock.clone())),
            filing: Mutex::default(),
            tidying: Mutex::default(),
        };
        // The logs of a process that was killed, and the bucket, tell where the archive ends.
        recording.file_changes();
        if let Err(error) = recording.archive.list_briefly() {
            recording.note_failure(&mut recording.tidying.lock().0, &error);
        }
        let (end, now) = (recording.archive.known_end(), clock.now());
        if end > now && clock.pinned.is_none() {
            tracing::warn!(
                "the archive ends at {end}, and the clock says {now}; changes are dated after that end"
            );
        }
        clock.not_before(end + Time::TICK);
        *recording.logging.lock() = Logging::new(clock);
        recording.log_changes();
        recording.file_changes();
        Ok(recording)
    }

    /// `None` between runs.
    fn with_recorder<T>(&self, work: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        self.subscription
            .lock()
            .as_ref()?
            .with_tap(|recorder, _| work(recorder))
    }

    /// A copy, so that their lock is never held while another is taken.
    fn rules(&self) -> Rules {
        *self.rules.lock()
    }

    /// Replaces the rules.
    pub fn set_rules(&self, rules: Rules) {
        *self.rules.lock() = rules;
    }

    /// How it stands.
    pub fn status(&self) -> Status {
        // The locks are taken in the order in which a run begins and ends.
        let shared = self.shared.lock();
        Status {
            interruption: self.archive.interruption.lock().clone(),
            ..shared.status.clone()
        }
    }

    fn note_failure(&self, trouble: &mut Trouble, error: &ArchiveError) {
        let status = &mut self.shared.lock().status;
        status.errors += 1;
        status.last_error = Some(error.to_string());
        trouble.note(error);
    }

    /// The time that a change would get now. `None` while none is recorded.
    pub fn now(&self) -> Option<Time> {
        self.with_recorder(|tap| tap.clock.now())
    }

    /// Ends the replay that its clock was pinned for.
    pub fn go_live(&self) {
        self.logging.lock().clock.pinned = None;
        self.with_recorder(|tap| tap.clock.pinned = None);
    }

    /// Waits a little until readers can see every change so far, if they want one that is not logged yet.
    pub fn catch_up(&self, wanted: Time) {
        const PATIENCE: Duration = Duration::from_secs(2);
        if wanted < self.shared.lock().logged {
            return;
        }
        let Some(mark) = self.with_recorder(|tap| tap.mark(Entry::Mark)) else {
            return;
        };
        let is_behind = |shared: &mut Shared| shared.logged < mark && shared.run.is_some();
        self.has_news
            .wait_while_for(&mut self.shared.lock(), is_behind, PATIENCE);
    }

    /// Makes what is logged safe from a loss of power.
    pub fn sync(&self) {
        let unsynced = self.shared.lock().unsynced.take();
        // A disk that fails here fails the next write too, which is reported.
        let _ = unsynced.map(|file| file.sync_data());
    }

    /// Uploads, merges and removes files. Returns whether there may be more to do at once.
    pub fn tidy(&self) -> bool {
        let (trouble, housekeeping) = &mut *self.tidying.lock();
        let rules = self.rules();
        if !trouble.may_retry() || self.shared.lock().is_stopped {
            return false;
        }
        let now = self.now();
        let outcome = housekeeping.step(&self.archive, &rules, now);
        if let Some(now) = now {
            self.shared.lock().status.is_cut_short = housekeeping.is_cut_short(&rules, now);
        }
        outcome
            .inspect(|_| trouble.clear())
            .inspect_err(|error| self.note_failure(trouble, error))
            .unwrap_or(false)
    }

    /// Takes down no further change. Those so far are logged.
    pub fn stop(&self) {
        self.with_recorder(|tap| tap.mark(Entry::Cut));
        self.shared.lock().is_stopped = true;
        *self.subscription.lock() = None;
        self.log_changes();
    }

    /// After [`stop`](Self::stop), puts all into files, and tries for a while to upload those. What is left waits for the next start.
    pub fn finish(&self, patience: Duration) -> Result<(), ArchiveError> {
        self.file_all()?;
        let deadline = Instant::now() + patience;
        let mut tidying = self
            .tidying
            .try_lock_until(deadline)
            .ok_or(ArchiveError::Setup("its files are still busy".into()))?;
        tidying.1.settle(&self.archive, deadline)
    }
}
