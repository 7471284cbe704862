//! From closed logs to files of changes, and whole tables when they are due.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rib::{Sink, Time};
use tracing::warn;

use super::Recording;
use super::queue::Entry;
use super::table::{WholeTable, has_changed_enough};
use super::tap::Recorder;
use super::trouble::Trouble;
use crate::past::extent::Extent;
use crate::past::file::StoredFile;
use crate::past::log::{LogReader, Sorter};
use crate::past::name::{Content, FileName};
use crate::past::{Archive, ArchiveError};

/// What has been filed since the last whole table.
struct Period {
    table: FileName,
    table_bytes: u64,
    began: Instant,
    changes: u64,
    bytes: u64,
}

#[derive(Default)]
pub struct Filing {
    /// `None` until a table is written.
    period: Option<Period>,
    trouble: Trouble,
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

impl Recording {
    fn write_table(&self, table: WholeTable, filing: &mut Filing) -> Result<(), ArchiveError> {
        let file = table.write(&self.archive)?;
        filing.period = Some(Period {
            table: file.name,
            table_bytes: file.bytes,
            began: Instant::now(),
            changes: 0,
            bytes: 0,
        });
        Ok(())
    }

    /// Takes a whole table, if one is due.
    fn take_table(&self, period: Option<&Period>) -> Option<WholeTable> {
        let (rules, run) = (self.rules(), self.shared.lock().run.as_ref()?.0);
        // Retention removes whole periods, so none may be a large part of what it keeps.
        let is_due = |period: &Period| {
            period.began.elapsed() >= rules.table_interval.min(rules.max_age / 2)
                || period.bytes >= period.table_bytes.max(rules.max_bytes / 4)
                || has_changed_enough(period.changes, &self.rib.catalog())
                || self.archive.has_damage_since(period.table.start)
        };
        // A table is followed by its changes, however soon the next is due.
        let is_due = |period: &Period| period.bytes > 0 && is_due(period);
        if !period
            .filter(|period| period.table.run == run)
            .is_none_or(is_due)
            || self.shared.lock().first_table.is_some()
        {
            return None;
        }
        let may_cut = |tap: &Recorder| tap.run == Some(run) && tap.clock.pinned.is_none();
        WholeTable::take(run, self.subscription.lock().as_ref()?, |tap, _| {
            may_cut(tap).then(|| tap.mark(Entry::Cut))
        })
    }

    /// Measures the backlog, and returns the oldest log that is closed.
    fn closed_log(&self) -> Result<Option<FileName>, ArchiveError> {
        let logs = self
            .archive
            .store
            .files
            .logs()
            .map_err(ArchiveError::of("list", "the logs"))?;
        let waiting: u64 = self
            .archive
            .inventory
            .lock()
            .files()
            .filter(|file| file.is_waiting())
            .map(|file| file.bytes)
            .sum();
        let mut shared = self.shared.lock();
        shared.status.backlog = waiting + logs.iter().map(|(_, bytes)| bytes).sum::<u64>();
        Ok(logs
            .first()
            .map(|&(name, _)| name)
            .filter(|&name| shared.open_log.is_none_or(|open| name < open)))
    }

    /// Does one piece. Returns whether there was any.
    fn file_next(&self, filing: &mut Filing) -> Result<bool, ArchiveError> {
        let first_table = self.shared.lock().first_table.take();
        if let Some(table) = first_table.or_else(|| self.take_table(filing.period.as_ref())) {
            return self.write_table(table, filing).map(|()| true);
        }
        let Some(log) = self.closed_log()? else {
            return Ok(false);
        };
        let (changes, bytes) = self
            .archive
            .file_log(log)?
            .map_or((0, 0), |(file, changes)| (changes, file.bytes));
        if let Some(period) = filing.period.as_mut().filter(|period| log > period.table) {
            period.changes += changes;
            period.bytes += bytes;
        }
        Ok(true)
    }

    /// Writes the files that are due.
    pub fn file_changes(&self) {
        let filing = &mut *self.filing.lock();
        while filing.trouble.may_retry() && !self.shared.lock().is_stopped {
            match self.file_next(filing) {
                Ok(true) => filing.trouble.clear(),
                Ok(false) => return,
                Err(error) => self.note_failure(&mut filing.trouble, &error),
            }
        }
        // The backlog must be known also while nothing can be filed.
        let _ = self.closed_log();
    }

    pub(super) fn file_all(&self) -> Result<(), ArchiveError> {
        let filing = &mut *self.filing.lock();
        while self.file_next(filing)? {}
        Ok(())
    }

    /// Waits until [`file_changes`](Self::file_changes) may have something to do.
    pub fn wait_for_logs(&self) {
        let mut shared = self.shared.lock();
        let open = shared.open_log;
        self.has_news.wait_while_for(
            &mut shared,
            |shared| shared.open_log == open,
            Duration::from_millis(500),
        );
    }
}
