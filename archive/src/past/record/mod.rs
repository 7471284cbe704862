//! Keeps the changes of a live table. Four workers do that, each of which owns its state and gets a thread.
//!
//! ```text
//! tap ──queue──▶ Logger ──logs, first table──▶ Filer ──files──▶ Tidier
//!                  └──▶ Syncer
//! ```
//!
//! None holds up the one before it. So a slow object store delays no file, and a slow file delays no log.
//! All that they share is one [`Board`], under whose lock no other is taken.

mod backoff;
mod board;
mod clock;
mod filer;
mod logger;
mod queue;
mod syncer;
mod table;
mod tap;
mod tidier;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rib::{Rib, Subscription, Time};

use crate::past::log::LogReader;
use crate::past::tidy::Rules;
use crate::past::{Archive, ArchiveError};
use board::{Board, Phase};

pub use board::Status;
pub use clock::Clock;
pub use filer::Filer;
pub use logger::Logger;
pub(super) use queue::{Entry, Queue};
pub use syncer::Syncer;
pub(super) use table::{WholeTable, has_changed_enough};
pub(super) use tap::Recorder;
pub use tidier::Tidier;

/// The recording of one table.
pub struct Recording {
    archive: Arc<Archive>,
    rib: Rib,
    subscription: Subscription<Recorder>,
    board: Mutex<Board>,
    /// Tells of each mark that is logged, each first table, and each new phase.
    has_news: Condvar,
}

/// What does the work of a recording. Each must be run until it ends.
#[allow(missing_docs, reason = "their types say what they are")]
pub struct Workers {
    pub logger: Logger,
    pub syncer: Syncer,
    pub filer: Filer,
    pub tidier: Tidier,
}

impl Archive {
    /// The first time that neither a file nor a log is known to say anything of.
    fn recorded_end(&self) -> Result<Time, ArchiveError> {
        let logs = self
            .store
            .files
            .logs()
            .map_err(ArchiveError::of("list", "the logs"))?;
        let last_log = logs
            .last()
            .and_then(|&(name, _)| LogReader::open(&self.store.files, name).ok());
        Ok(self
            .known_end()
            .max(last_log.map_or(Time(0), |mut log| log.end())))
    }
}

impl Recording {
    /// Takes the table as it is, and every change from then on. Only a folder that cannot be listed is an error.
    pub fn start(
        archive: Arc<Archive>,
        rib: Rib,
        rules: Rules,
        mut clock: Clock,
    ) -> Result<(Arc<Recording>, Workers), ArchiveError> {
        archive.list_folder()?;
        let mut board = Board::new(rules);
        if let Err(error) = archive.list_briefly() {
            tracing::error!("the archive: {error}; it is tried again every few seconds");
            board.note_failure(&error);
        }
        let end = archive.recorded_end()?;
        let now = clock.now();
        if end > now && clock.pinned.is_none() {
            tracing::warn!(
                "the archive ends at {end}, and the clock says {now}; changes are dated after that end"
            );
        }
        clock.not_before(end + Time::TICK);

        let subscription = rib.subscribe_with(Recorder::new(clock));
        let recording = Arc::new(Recording {
            archive,
            rib,
            subscription,
            board: Mutex::new(board),
            has_news: Condvar::new(),
        });
        let (first_tables, for_filer) = mpsc::channel();
        let mut logger = Logger::new(recording.clone(), first_tables);
        logger.step();
        let workers = Workers {
            logger,
            syncer: Syncer::new(recording.clone()),
            filer: Filer::new(recording.clone(), for_filer),
            tidier: Tidier::new(recording.clone()),
        };
        Ok((recording, workers))
    }

    /// `None` between runs.
    fn with_recorder<T>(&self, work: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        self.subscription
            .with_tap(|recorder, _| recorder.run.is_some().then(|| work(recorder)))
            .flatten()
    }

    /// Changes the board, and wakes whoever waits for that.
    fn announce(&self, change: impl FnOnce(&mut Board)) {
        change(&mut self.board.lock());
        self.has_news.notify_all();
    }

    /// Returns whether the board has come to be so.
    fn wait_until(&self, patience: Duration, is_so: impl Fn(&Board) -> bool) -> bool {
        let mut board = self.board.lock();
        self.has_news
            .wait_while_for(&mut board, |board| !is_so(board), patience);
        is_so(&board)
    }

    fn rules(&self) -> Rules {
        self.board.lock().rules
    }

    fn phase(&self) -> Phase {
        self.board.lock().phase
    }

    /// Replaces the rules.
    pub fn set_rules(&self, rules: Rules) {
        self.board.lock().rules = rules;
    }

    /// How it stands.
    pub fn status(&self) -> Status {
        self.board.lock().status.clone()
    }

    /// The time that a change would get now. `None` while none is recorded.
    pub fn now(&self) -> Option<Time> {
        self.with_recorder(|tap| tap.clock.now())
    }

    /// Ends the replay that its clock was pinned for, once readers can see the table from before that.
    pub fn go_live(&self) {
        self.wait_until(Duration::MAX, |board| {
            board.awaited_table.is_none() || board.phase != Phase::Recording
        });
        self.subscription.with_tap(|tap, _| tap.clock.pinned = None);
    }

    /// Waits a little until readers can see every change up to a time. It fails while they lack the table of its run.
    pub fn catch_up(&self, wanted: Time) -> Result<(), ArchiveError> {
        const PATIENCE: Duration = Duration::from_secs(2);
        if !self.wait_until(PATIENCE, |board| {
            board.awaited_table.is_none_or(|start| wanted < start)
        }) {
            return Err(ArchiveError::Setup(
                "its first whole table is still being written; ask again".into(),
            ));
        }
        let is_logged = wanted < self.board.lock().logged;
        if let Some(mark) = (!is_logged)
            .then(|| self.with_recorder(|tap| tap.mark(Entry::Mark)))
            .flatten()
        {
            self.wait_until(PATIENCE, |board| {
                board.logged >= mark || board.open_log.is_none()
            });
        }
        Ok(())
    }

    /// Takes down no further change. Those so far are still logged and filed.
    pub fn stop(&self) {
        self.subscription.with_tap(|tap, _| tap.stop());
        self.announce(|board| board.phase = board.phase.max(Phase::Stopped));
    }

    /// After [`stop`](Self::stop), waits until all is in files, and a while for their upload. What is left waits for the next start.
    pub fn finish(&self, patience: Duration) -> Result<(), ArchiveError> {
        self.wait_until(Duration::MAX, |board| board.phase >= Phase::Filed);
        self.announce(|board| board.phase = Phase::Settling(Instant::now() + patience));
        if !self.wait_until(patience, |board| board.phase == Phase::Ended) {
            return Err(ArchiveError::Setup("not all files are uploaded yet".into()));
        }
        self.board.lock().last_words.take().map_or(Ok(()), Err)
    }
}
