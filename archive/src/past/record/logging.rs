//! From the queue to the log. When that fails the run ends, and another begins as soon as it can.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rib::Time;
use tracing::{info, warn};

use super::Recording;
use super::clock::Clock;
use super::queue::{Entry, Queue};
use super::table::WholeTable;
use super::tap::Recorder;
use super::trouble::Trouble;
use crate::past::ArchiveError;
use crate::past::log::{LogWriter, Packing};
use crate::past::name::{Content, FileName, RunId};

/// How long a change may wait for its mark.
const PATIENCE: Duration = Duration::from_millis(100);
/// How often a log without changes says that there were none.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// A log is sorted in memory, also by a reader that wants the last minute.
const CHANGES_PER_LOG: usize = 192 << 10;
/// A run that has lasted this long shows that the cause of the last one's end is gone.
const STEADY: Duration = Duration::from_secs(30);

struct OpenLog {
    name: FileName,
    writer: LogWriter,
    changes: usize,
    opened: Instant,
}

pub struct Logging {
    /// That of the next run.
    pub clock: Clock,
    /// `None` between runs.
    log: Option<OpenLog>,
    /// Why the time before the next run has no record.
    cause: String,
    began: Instant,
    marked: Instant,
    trouble: Trouble,
}

impl Logging {
    pub fn new(clock: Clock) -> Logging {
        let (cause, now) = ("the daemon was not running".into(), Instant::now());
        Logging {
            clock,
            log: None,
            cause,
            began: now,
            marked: now,
            trouble: Trouble::default(),
        }
    }
}

impl Recording {
    fn cannot_log(&self, name: &FileName) -> impl FnOnce(io::Error) -> ArchiveError + use<> {
        ArchiveError::of(
            "write",
            self.archive.store.files.relative(name.folder(), name),
        )
    }

    fn open_log(&self, run: RunId, start: Time) -> Result<OpenLog, ArchiveError> {
        let name = FileName {
            start,
            content: Content::Log,
            run,
        };
        self.shared.lock().open_log = Some(name);
        let writer = LogWriter::create(&self.archive.store.files.path(&name))
            .map_err(self.cannot_log(&name))?;
        Ok(OpenLog {
            name,
            writer,
            changes: 0,
            opened: Instant::now(),
        })
    }

    fn check_backlog(&self, share: f64) -> Result<(), ArchiveError> {
        let backlog = self.shared.lock().status.backlog;
        let most = self.rules().max_backlog;
        let cause = || {
            format!(
                "{backlog} bytes wait to be filed or uploaded, and --archive-max-backlog is {most}"
            )
        };
        if backlog as f64 <= share * most as f64 {
            Ok(())
        } else {
            Err(ArchiveError::Setup(cause()))
        }
    }

    fn begin_run(&self, logging: &mut Logging) -> Result<(), ArchiveError> {
        self.check_backlog(0.5)?;
        let run = RunId::new(false);
        let queue = Arc::new(Queue::default());
        let subscription = self
            .rib
            .subscribe_with(Recorder::new(logging.clock.clone(), queue.clone()));
        let first = WholeTable::first_of(
            run,
            self.subscription.lock().insert(subscription),
            &logging.cause,
        );
        let Some(table) = first else {
            return Ok(());
        };
        logging.log = Some(self.open_log(run, table.name.start)?);
        logging.began = Instant::now();
        let mut shared = self.shared.lock();
        shared.run = Some((run, queue));
        shared.first_table = Some(table);
        self.has_news.notify_all();
        if self.archive.interruption.lock().take().is_some() {
            info!("the archive records again");
        }
        Ok(())
    }

    fn end_run(&self, logging: &mut Logging, error: &ArchiveError) {
        self.with_recorder(|tap| logging.clock = tap.clock.clone());
        *self.subscription.lock() = None;
        self.note_failure(&mut logging.trouble, error);
        logging.log = None;
        logging.cause = match error {
            ArchiveError::Access { cause, .. } => {
                format!("the archive could not be written: {cause}")
            }
            other => format!("the archive could not be written: {other}"),
        };
        let mut shared = self.shared.lock();
        shared.run = None;
        shared.open_log = None;
        if self
            .archive
            .interruption
            .lock()
            .replace(logging.cause.clone())
            .is_none()
        {
            shared.status.gaps += 1;
            warn!(
                "the archive has a gap from now on, of which replies will tell; live answers go on"
            );
        }
        self.has_news.notify_all();
    }

    fn write_entry(&self, log: &mut OpenLog, entry: &Entry) -> Result<(), ArchiveError> {
        let had = log.changes;
        let packing = if self.shared.lock().status.backlog > 32 << 20 {
            Packing::CompressedWithDigest
        } else {
            Packing::Plain
        };
        let written = entry.blocks(|block| {
            log.writer
                .add_block(block.bytes(), packing)
                .map(|()| log.changes += block.changes)
        });
        written.map_err(self.cannot_log(&log.name))?;
        self.shared.lock().status.changes += (log.changes - had) as u64;
        let (Entry::Mark(time) | Entry::Cut(time)) = *entry else {
            return Ok(());
        };
        log.writer
            .add_mark(time)
            .map_err(self.cannot_log(&log.name))?;
        let is_due =
            log.changes >= CHANGES_PER_LOG || log.opened.elapsed() >= self.rules().file_interval;
        self.shared.lock().unsynced = Some(log.writer.file.clone());
        if is_due || matches!(entry, Entry::Cut(_)) {
            *log = self.open_log(log.name.run, time)?;
        }
        self.shared.lock().logged = time;
        self.has_news.notify_all();
        Ok(())
    }

    fn write_queue(&self, logging: &mut Logging, queue: &Queue) -> Result<(), ArchiveError> {
        let idle = logging.marked.elapsed();
        let is_due = |tap: &Recorder| {
            tap.clock.pinned.is_none()
                && idle
                    >= if tap.has_unmarked() {
                        PATIENCE
                    } else {
                        HEARTBEAT
                    }
        };
        if self
            .with_recorder(|tap| is_due(tap).then(|| tap.mark(Entry::Mark)))
            .flatten()
            .is_some()
        {
            logging.marked = Instant::now();
        }
        let (Some(log), started) = (&mut logging.log, Instant::now()) else {
            return Ok(());
        };
        let is_stopped = self.shared.lock().is_stopped;
        while let Some(entry) = (is_stopped || started.elapsed() < PATIENCE)
            .then(|| queue.pop())
            .flatten()
        {
            self.write_entry(log, &entry)?;
        }
        if queue.has_ended_in_overrun() {
            return Err(ArchiveError::Setup(
                "changes came faster than the disk took them".into(),
            ));
        }
        if logging.began.elapsed() > STEADY {
            logging.trouble.clear();
        }
        self.check_backlog(1.0)
    }

    /// Writes the changes so far to the log.
    pub fn log_changes(&self) {
        let logging = &mut *self.logging.lock();
        let (run, is_stopped) = {
            let shared = self.shared.lock();
            (shared.run.clone(), shared.is_stopped)
        };
        let outcome = match run {
            Some((_, queue)) => self.write_queue(logging, &queue),
            None if is_stopped || !logging.trouble.may_retry() => Ok(()),
            None => self.begin_run(logging),
        };
        if let Err(error) = outcome {
            self.end_run(logging, &error);
        }
        if is_stopped {
            logging.log = None;
            let mut shared = self.shared.lock();
            shared.run = None;
            shared.open_log = None;
        }
    }

    /// Waits until [`log_changes`](Self::log_changes) may have something to do.
    pub fn wait_for_changes(&self) {
        let run = self.shared.lock().run.clone();
        match run {
            Some((_, queue)) => queue.wait(PATIENCE),
            None => std::thread::sleep(PATIENCE),
        }
    }
}
