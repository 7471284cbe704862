//! From closed logs to files of changes, and whole tables when they are due.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rib::{Sink, Time};
use tracing::warn;

use super::Recording;
use super::backoff::Backoff;
use super::board::Phase;
use super::queue::Entry;
use super::table::{WholeTable, has_changed_enough};
use super::tap::Recorder;
use crate::past::extent::Extent;
use crate::past::file::StoredFile;
use crate::past::log::{LogReader, Sorter};
use crate::past::name::{Content, FileName, RunId};
use crate::past::{Archive, ArchiveError};

const INTERVAL: Duration = Duration::from_millis(500);

/// What has been filed since the last whole table.
struct Period {
    table: FileName,
    table_bytes: u64,
    began: Instant,
    changes: u64,
    bytes: u64,
}

/// Writes the files.
pub struct Filer {
    recording: Arc<Recording>,
    first_tables: mpsc::Receiver<WholeTable>,
    /// `None` until a table is written.
    period: Option<Period>,
    /// The run of the last file, and its end.
    filed: Option<(RunId, Time)>,
    backoff: Backoff,
}

impl Archive {
    /// Makes a file of a log. Returns how many changes it has.
    fn sort_log(&self, name: FileName) -> Result<Option<(Arc<StoredFile>, u64)>, ArchiveError> {
        let mut sorter = Sorter::for_logs(self, name, &Extent::Whole);
        let reach = LogReader::open(&self.store.files, name)?.read_into(&mut sorter, Time::LAST)?;
        if let Some(cause) = reach.damage {
            warn!(
                "in the archive, {name} is damaged: {cause}; the changes from there to its end are a gap"
            );
        }
        let Some(end) = reach.end.filter(|&end| end > name.start) else {
            return Ok(None);
        };
        let changes = sorter.changes();
        let file = self.add_file(
            FileName {
                content: Content::Changes(end),
                ..name
            },
            |out| sorter.write(out),
        )?;
        Ok(Some((file, changes)))
    }

    /// Turns a closed log into a file, unless it has nothing. Returns that, and how many changes it has.
    fn file_log(&self, name: FileName) -> Result<Option<(Arc<StoredFile>, u64)>, ArchiveError> {
        // A process may have been killed between the file and the removal of its log.
        let is_filed = self
            .inventory
            .lock()
            .files()
            .any(|file| file.name.supersedes(&name));
        let filed = match if is_filed {
            Ok(None)
        } else {
            self.sort_log(name)
        } {
            Err(damage @ ArchiveError::Damaged { .. }) => {
                warn!("in the archive, {damage}; its time is a gap");
                None
            }
            outcome => outcome?,
        };
        let files = &self.store.files;
        files.remove(&name).map_err(ArchiveError::of(
            "remove",
            files.relative(name.folder(), &name),
        ))?;
        Ok(filed)
    }

    /// Files the logs that a process left which was killed.
    pub(in crate::past) fn file_old_logs(&self) -> Result<(), ArchiveError> {
        let logs = self
            .store
            .files
            .logs()
            .map_err(ArchiveError::of("list", "the logs"))?;
        logs.into_iter()
            .try_for_each(|(name, _)| self.file_log(name).map(drop))
    }
}

impl Filer {
    pub(super) fn new(
        recording: Arc<Recording>,
        first_tables: mpsc::Receiver<WholeTable>,
    ) -> Filer {
        Filer {
            recording,
            first_tables,
            period: None,
            filed: None,
            backoff: Backoff::default(),
        }
    }

    fn write_table(&mut self, table: WholeTable) -> Result<(), ArchiveError> {
        let start = table.name.start;
        let file = table.write(&self.recording.archive);
        let open_run = self.recording.board.lock().open_log.map(|log| log.run);
        if file
            .as_ref()
            .is_ok_and(|file| Some(file.name.run) == open_run)
        {
            *self.recording.archive.interruption.lock() = None;
        }
        self.recording
            .announce(|board| _ = board.awaited_table.take_if(|awaited| *awaited == start));
        let file = file?;
        self.period = Some(Period {
            table: file.name,
            table_bytes: file.bytes,
            began: Instant::now(),
            changes: 0,
            bytes: 0,
        });
        Ok(())
    }

    fn is_table_due(&self, period: &Period) -> bool {
        let rules = self.recording.rules();
        // Retention removes whole periods, so none may be a large part of what it keeps.
        let is_long = period.began.elapsed() >= rules.table_interval.min(rules.max_age / 2)
            || period.bytes >= period.table_bytes.max(rules.max_bytes / 4)
            || has_changed_enough(period.changes, &self.recording.rib.catalog());
        // A table is followed by its changes, however soon the next is due.
        period.bytes > 0 && is_long || self.recording.archive.has_damage_since(period.table.start)
    }

    /// Takes a whole table, if one is due.
    fn take_table(&self) -> Option<WholeTable> {
        let board = self.recording.board.lock();
        let run = board
            .open_log
            .filter(|_| board.awaited_table.is_none())?
            .run;
        drop(board);
        if self
            .period
            .as_ref()
            .is_some_and(|period| period.table.run == run && !self.is_table_due(period))
        {
            return None;
        }
        let may_cut = |tap: &Recorder| tap.run == Some(run) && tap.clock.pinned.is_none();
        WholeTable::take(run, &self.recording.subscription, |tap, _| {
            may_cut(tap).then(|| tap.mark(Entry::Cut))
        })
    }

    /// Measures the backlog, and returns the oldest log that is closed.
    fn closed_log(&self) -> Result<Option<FileName>, ArchiveError> {
        let archive = &self.recording.archive;
        let logs = archive
            .store
            .files
            .logs()
            .map_err(ArchiveError::of("list", "the logs"))?;
        let waiting: u64 = archive.waiting().iter().map(|file| file.bytes).sum();
        let mut board = self.recording.board.lock();
        board.status.backlog = waiting + logs.iter().map(|(_, bytes)| bytes).sum::<u64>();
        // A run's table comes first, so that no file is merged across its time.
        let first_unready = board
            .awaited_table
            .into_iter()
            .chain(board.open_log.map(|open| open.start))
            .min();
        Ok(logs
            .first()
            .map(|&(name, _)| name)
            .filter(|log| first_unready.is_none_or(|start| log.start < start)))
    }

    fn file_log(&mut self, log: FileName) -> Result<(), ArchiveError> {
        let archive = &self.recording.archive;
        if let Some((_, end)) = self
            .filed
            .take_if(|(run, end)| *run == log.run && *end < log.start)
        {
            archive
                .inventory
                .lock()
                .lose(FileName { start: end, ..log });
        }
        let Some((file, changes)) = archive.file_log(log)? else {
            return Ok(());
        };
        self.filed = Some((log.run, file.name.end()));
        if let Some(period) = self.period.as_mut().filter(|period| log > period.table) {
            period.changes += changes;
            period.bytes += file.bytes;
        }
        Ok(())
    }

    /// Does one piece. Returns whether there was any.
    fn file_next(&mut self) -> Result<bool, ArchiveError> {
        if let Some(table) = self
            .first_tables
            .try_iter()
            .last()
            .or_else(|| self.take_table())
        {
            return self.write_table(table).map(|()| true);
        }
        self.closed_log()?
            .map_or(Ok(false), |log| self.file_log(log).map(|()| true))
    }

    /// Writes the files that are due.
    pub fn step(&mut self) {
        while self.backoff.may_retry() {
            match self.file_next() {
                Ok(true) => self.backoff.clear(),
                Ok(false) => return,
                Err(error) => {
                    self.recording.board.lock().note_failure(&error);
                    self.backoff.note(&error);
                }
            }
        }
        // The backlog must be known also while nothing can be filed.
        let _ = self.closed_log();
    }

    fn file_all(&mut self) -> Result<(), ArchiveError> {
        while self.file_next()? {}
        Ok(())
    }

    /// Works until the recording has stopped, and all is in files.
    pub fn run(mut self) {
        while self.recording.phase() < Phase::Logged {
            let open_log = self.recording.board.lock().open_log;
            self.step();
            self.recording.wait_until(INTERVAL, |board| {
                board.open_log != open_log || board.phase >= Phase::Logged
            });
        }
        let outcome = self.file_all();
        self.recording
            .announce(|board| board.enter(Phase::Filed, outcome));
    }
}
