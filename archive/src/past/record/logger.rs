//! From the queue to the log. When that fails the run ends, and another begins as soon as it can.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use rib::Time;
use tracing::{info, warn};

use super::Recording;
use super::backoff::Backoff;
use super::board::Phase;
use super::queue::{Entry, Queue};
use super::table::WholeTable;
use super::tap::Recorder;
use crate::past::ArchiveError;
use crate::past::log::{BlockWriter, LogWriter, Packing};
use crate::past::name::{Content, FileName, RunId};

/// How long a change may wait for its mark.
const PATIENCE: Duration = Duration::from_millis(100);
/// How often a log without changes says that there were none.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// A log of this size is still sorted in one piece.
const CHANGES_PER_LOG: usize = 192 << 10;
/// A run that has lasted this long shows that the cause of the last one's end is gone.
const STEADY: Duration = Duration::from_secs(30);
/// Beyond this backlog, blocks get digests and are compressed.
const LONG_BACKLOG: u64 = 32 << 20;
/// Beyond this queue, there is no time to compress.
const LONG_QUEUE: usize = 32 << 20;

struct OpenLog {
    name: FileName,
    writer: LogWriter,
    changes: usize,
    opened: Instant,
}

struct Run {
    queue: Arc<Queue>,
    log: OpenLog,
    began: Instant,
    marked: Instant,
}

enum State {
    Recording(Run),
    /// With why the time before the next run has no record.
    Between(String),
}

/// Writes each change to a log.
pub struct Logger {
    recording: Arc<Recording>,
    state: State,
    first_tables: mpsc::Sender<WholeTable>,
    backoff: Backoff,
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
        self.board.lock().open_log = Some(name);
        let writer = LogWriter::create(&self.archive.store.files.path(&name))
            .map_err(self.cannot_log(&name))?;
        Ok(OpenLog {
            name,
            writer,
            changes: 0,
            opened: Instant::now(),
        })
    }

    /// Fails if the backlog is more than a share of its limit.
    fn check_backlog(&self, share: f64) -> Result<(), ArchiveError> {
        let board = self.board.lock();
        let backlog = board.status.backlog;
        let most = board.rules.max_backlog;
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

    /// Says why nothing is being recorded. Returns what was said so far.
    fn set_interruption(&self, cause: Option<String>) -> Option<String> {
        mem::replace(&mut self.board.lock().status.interruption, cause)
    }
}

impl Run {
    fn add_block(&mut self, recording: &Recording, block: &BlockWriter) -> io::Result<()> {
        let backlog = recording.board.lock().status.backlog;
        let packing = match backlog {
            ..=LONG_BACKLOG => Packing::Plain,
            _ if self.queue.bytes() > LONG_QUEUE => Packing::WithDigest,
            _ => Packing::CompressedWithDigest,
        };
        let bytes = self.log.writer.add_block(block.bytes(), packing)?;
        self.log.changes += block.changes;
        let status = &mut recording.board.lock().status;
        status.changes += (block.changes - block.refreshes) as u64;
        status.backlog += bytes;
        Ok(())
    }

    fn add(&mut self, recording: &Recording, entry: &Entry) -> Result<(), ArchiveError> {
        entry
            .blocks(|block| self.add_block(recording, block))
            .map_err(recording.cannot_log(&self.log.name))?;
        let (Entry::Mark(time) | Entry::Cut(time)) = *entry else {
            return Ok(());
        };
        self.log
            .writer
            .add_mark(time)
            .map_err(recording.cannot_log(&self.log.name))?;
        let file = self.log.writer.file.clone();
        let is_due = self.log.changes >= CHANGES_PER_LOG
            || self.log.opened.elapsed() >= recording.rules().file_interval;
        if is_due || matches!(entry, Entry::Cut(_)) {
            self.log = recording.open_log(self.log.name.run, time)?;
        }
        recording.announce(|board| {
            board.logged = time;
            board.unsynced.pop_if(|last| Arc::ptr_eq(last, &file));
            board.unsynced.push(file);
        });
        Ok(())
    }

    /// Writes what the queue has. Unless the tap has stopped, it soon returns, to see to the next mark.
    fn write_queue(&mut self, recording: &Recording, is_stopped: bool) -> Result<(), ArchiveError> {
        let idle = self.marked.elapsed();
        let is_due = |tap: &Recorder| {
            tap.clock.pinned.is_none()
                && idle
                    >= if tap.has_unmarked() {
                        PATIENCE
                    } else {
                        HEARTBEAT
                    }
        };
        if recording
            .with_recorder(|tap| is_due(tap).then(|| tap.mark(Entry::Mark)))
            .flatten()
            .is_some()
        {
            self.marked = Instant::now();
        }
        let started = Instant::now();
        while let Some(entry) = (is_stopped || started.elapsed() < PATIENCE)
            .then(|| self.queue.pop())
            .flatten()
        {
            self.add(recording, &entry)?;
        }
        if self.queue.has_ended_in_overrun() {
            return Err(ArchiveError::Setup(
                "changes came faster than the disk took them".into(),
            ));
        }
        let sync_failure = recording.board.lock().sync_failure.take();
        sync_failure
            .map_or(Ok(()), Err)
            .map_err(ArchiveError::of("sync", "a log"))?;
        recording.check_backlog(1.0)
    }
}

impl Logger {
    pub(super) fn new(recording: Arc<Recording>, first_tables: mpsc::Sender<WholeTable>) -> Logger {
        Logger {
            recording,
            state: State::Between("the daemon was not running".into()),
            first_tables,
            backoff: Backoff::default(),
        }
    }

    fn begin_run(&mut self, cause: &str) -> Result<(), ArchiveError> {
        let recording = &self.recording;
        recording.check_backlog(0.5)?;
        recording
            .archive
            .store
            .mend_folders()
            .map_err(ArchiveError::of("make", "its folders"))?;
        *recording.archive.interruption.lock() = Some(cause.into());
        let queue = Arc::new(Queue::default());
        let Some(table) = WholeTable::first_of(
            RunId::new(false),
            &recording.subscription,
            queue.clone(),
            cause,
        ) else {
            return Ok(());
        };
        recording.board.lock().awaited_table = Some(table.name.start);
        let log = recording
            .open_log(table.name.run, table.name.start)
            .inspect_err(|_| recording.announce(|board| board.awaited_table = None))?;
        // The filer ends after the logger.
        let _ = self.first_tables.send(table);
        recording.announce(|board| board.sync_failure = None);
        self.state = State::Recording(Run {
            queue,
            log,
            began: Instant::now(),
            marked: Instant::now(),
        });
        if recording.set_interruption(None).is_some() {
            info!("the archive records again");
        }
        Ok(())
    }

    fn end_run(&mut self, error: &ArchiveError) {
        let cause = match error {
            ArchiveError::Access { cause, .. } => {
                format!("the archive could not be written: {cause}")
            }
            other => format!("the archive could not be written: {other}"),
        };
        self.recording.with_recorder(Recorder::close);
        self.state = State::Between(cause.clone());
        self.backoff.note(error);
        *self.recording.archive.interruption.lock() = Some(cause.clone());
        let is_new = self.recording.set_interruption(Some(cause)).is_none();
        self.recording.announce(|board| {
            board.note_failure(error);
            board.open_log = None;
            board.status.gaps += u64::from(is_new);
        });
        if is_new {
            warn!(
                "the archive has a gap from now on, of which replies will tell; live answers go on"
            );
        }
    }

    /// Writes the changes so far to the log. Returns whether there may be more.
    pub fn step(&mut self) -> bool {
        let is_stopped = self.recording.phase() != Phase::Recording;
        let outcome = match &mut self.state {
            State::Recording(run) => {
                if run.began.elapsed() > STEADY {
                    self.backoff.clear();
                }
                run.write_queue(&self.recording, is_stopped)
            }
            State::Between(_) if is_stopped || !self.backoff.may_retry() => Ok(()),
            State::Between(cause) => {
                let cause = cause.clone();
                self.begin_run(&cause)
            }
        };
        if let Err(error) = outcome {
            self.end_run(&error);
        }
        !is_stopped
    }

    /// Works until the recording has stopped.
    pub fn run(mut self) {
        while self.step() {
            match &self.state {
                State::Recording(run) => run.queue.wait(PATIENCE),
                State::Between(_) => thread::sleep(PATIENCE),
            }
        }
        self.recording.announce(|board| {
            board.open_log = None;
            board.phase = Phase::Logged;
        });
    }
}
