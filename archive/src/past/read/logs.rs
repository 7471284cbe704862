//! Lists the files that a reader needs, and makes temporary ones of the changes that are only in logs yet.

use std::sync::Arc;

use rib::Time;

use super::Listing;
use crate::past::extent::Extent;
use crate::past::file::StoredFile;
use crate::past::log::{LogReader, Sorter};
use crate::past::name::{Content, FileName};
use crate::past::{Archive, ArchiveError};

/// Readers that sort more than this take turns, since each holds tens of megabytes meanwhile.
const MOST_SORTED_AT_ONCE: u64 = 2 << 20;
/// A lookup holds a row group of each file. Of more files than this, it first copies its prefixes.
const MOST_OPEN: usize = 8;

/// Logs that follow each other.
struct Piece<'a> {
    name: FileName,
    sorter: Sorter<'a>,
}

/// An import that was cut short may have left a table, beside which the next wrote another with its changes.
fn drop_abandoned_tables(files: &mut Vec<Arc<StoredFile>>) {
    let mut abandoned = Vec::new();
    for alike in files
        .chunk_by(|a, b| a.name.start == b.name.start)
        .filter(|alike| alike.len() > 2)
    {
        let goes_on = |table: &FileName| {
            alike
                .iter()
                .any(|file| !file.name.is_table() && file.name.run == table.run)
        };
        let (going_on, others): (Vec<FileName>, Vec<FileName>) = alike
            .iter()
            .map(|file| file.name)
            .filter(FileName::is_table)
            .partition(goes_on);
        abandoned.extend(others.into_iter().filter(|_| !going_on.is_empty()));
    }
    files.retain(|file| !abandoned.contains(&file.name));
}

impl Archive {
    fn finish_piece(
        &self,
        Piece { name, sorter }: Piece<'_>,
    ) -> Result<Option<Arc<StoredFile>>, ArchiveError> {
        (name.end() > name.start)
            .then(|| StoredFile::temporary(name, &self.scratch(), |out| sorter.write(out)))
            .transpose()
    }

    /// Files of what some logs have within an extent, until just after a time. None has the time of a table inside it.
    fn sort_logs(
        &self,
        logs: Vec<LogReader>,
        tables: &[Time],
        extent: &Extent,
        until: Time,
    ) -> Result<Vec<Arc<StoredFile>>, ArchiveError> {
        let mut files = Vec::new();
        let mut open = None::<Piece<'_>>;
        for mut log in logs {
            let FileName { start, run, .. } = log.name;
            if let Some(piece) = open.take_if(|piece| {
                piece.name.run != run || piece.name.end() != start || tables.contains(&start)
            }) {
                files.extend(self.finish_piece(piece)?);
            }
            let name = FileName {
                start,
                content: Content::Changes(start),
                run,
            };
            let piece = open.get_or_insert_with(|| Piece {
                name,
                sorter: Sorter::for_logs(self, name, extent),
            });
            let end = log.read_into(&mut piece.sorter, until)?.end;
            piece.name.content = Content::Changes(end.unwrap_or(start).max(start));
        }
        files.extend(
            open.map(|piece| self.finish_piece(piece))
                .transpose()?
                .flatten(),
        );
        Ok(files)
    }

    fn try_listing(
        &self,
        [from, until]: [Time; 2],
        extent: &Extent,
    ) -> Result<Listing, ArchiveError> {
        let list_logs = || {
            self.store
                .files
                .logs()
                .map_err(ArchiveError::of("list", "the logs"))
        };
        let is_long = extent.points().is_none()
            && list_logs()?.iter().map(|(_, bytes)| bytes).sum::<u64>() > MOST_SORTED_AT_ONCE;
        // A log is removed after its file is there, so in this order no change is missed.
        let mut logs = Vec::from_iter(list_logs()?.into_iter().map(|(log, _)| log));
        self.list_back_to(from)?;
        let mut files = Vec::from_iter(self.inventory.lock().files().cloned());
        drop_abandoned_tables(&mut files);
        logs.retain(|log| !files.iter().any(|file| file.name.supersedes(log)));
        let later_log = logs.iter().copied().find(|log| log.start > until);

        let tables = files
            .iter()
            .filter(|file| file.name.is_table() && file.damage().is_none());
        let tables = Vec::from_iter(tables.map(|file| file.name.start));
        // What is before the last whole table is not needed, and a backlog can be long.
        let needed = tables
            .iter()
            .copied()
            .rfind(|&table| table <= from)
            .unwrap_or_default()..=until;
        logs.retain(|log| needed.contains(&log.start));
        let logs: Vec<LogReader> = logs
            .into_iter()
            .map(|log| LogReader::open(&self.store.files, log))
            .collect::<Result<_, _>>()?;
        let turn = (is_long && !logs.is_empty()).then(|| self.sorting.lock());
        files.extend(self.sort_logs(logs, &tables, extent, until)?);
        drop(turn);
        files.sort_by_key(|file| file.name);
        Ok(Listing {
            files,
            later_log,
            interruption: self.interruption.lock().clone(),
        })
    }

    /// The files that there are, as far as a reader of these times and prefixes needs to know.
    pub(super) fn listing(
        &self,
        times: [Time; 2],
        extent: &Extent,
    ) -> Result<Listing, ArchiveError> {
        /// Each try fails only if a log has just become a file.
        const TRIES: usize = 20;
        let mut outcome = self.try_listing(times, extent);
        for _ in 1..TRIES {
            if outcome.as_ref().is_err_and(ArchiveError::is_not_found) {
                outcome = self.try_listing(times, extent);
            }
        }
        outcome
    }
}

/// Files that have the same rows of a view within an extent, and that take little memory to read together.
pub fn narrowed(
    files: &[Arc<StoredFile>],
    view: u32,
    extent: &Extent,
) -> Result<Vec<Arc<StoredFile>>, ArchiveError> {
    let Some(points) = extent.points().filter(|_| files.len() > MOST_OPEN) else {
        return Ok(files.into());
    };
    let ranges = Vec::from_iter(
        points
            .iter()
            .map(|span| [(view, span.first), (view, span.last)]),
    );
    let mut narrow = Vec::new();
    for file in files {
        let copy = StoredFile::extract(std::slice::from_ref(file), &ranges, &std::env::temp_dir())?;
        if copy.index()?.rows() > 0 {
            narrow.push(copy);
        }
    }
    Ok(narrow)
}
