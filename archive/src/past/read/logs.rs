//! Makes files in memory of the changes that are only in logs yet.

use std::collections::BTreeMap;
use std::sync::Arc;

use rib::Time;

use super::Listing;
use crate::past::file::StoredFile;
use crate::past::name::{Content, FileName};
use crate::past::store::Listed;
use crate::past::{Archive, ArchiveError, log};

/// A log grows between questions, and each makes a file of what is new. With more, it is read again as a whole.
const MOST_PIECES: usize = 8;

/// By log: its files so far, and the offset that they reach.
#[derive(Default)]
pub struct LogCache(BTreeMap<FileName, (Vec<Arc<StoredFile>>, u64)>);

impl LogCache {
    fn pieces(
        &mut self,
        archive: &Archive,
        (name, bytes): Listed,
        until: Time,
    ) -> Result<&[Arc<StoredFile>], ArchiveError> {
        let (pieces, offset) = self
            .0
            .entry(name)
            .or_insert((Vec::new(), log::HEADER_BYTES));
        if *offset >= bytes || pieces.last().is_some_and(|last| last.name.end() > until) {
            return Ok(pieces);
        }
        if pieces.len() >= MOST_PIECES {
            pieces.clear();
            *offset = log::HEADER_BYTES;
        }
        let (files, start) = (
            &archive.store.files,
            pieces.last().map_or(name.start, |last| last.name.end()),
        );
        let shown = files.relative(name.folder(), &name);
        let log::Stretch { segment, end, .. } = log::read(&files.path(&name), &shown, *offset)?;
        if let Some((end, reached)) = end.filter(|&(end, _)| end > start) {
            pieces.push(archive.temporary_file(
                FileName {
                    start,
                    content: Content::Changes(end),
                    ..name
                },
                |out| segment.write(out, archive.name(), 2),
            )?);
            *offset = reached;
        }
        Ok(pieces)
    }
}

impl Archive {
    fn try_listing(&self, [from, until]: [Time; 2]) -> Result<Listing, ArchiveError> {
        // A log is removed after its file is there, so in this order no change is missed.
        let mut logs = self
            .store
            .files
            .logs()
            .map_err(ArchiveError::of("list", "the logs"))?;
        self.list_back_to(from)?;
        let mut files: Vec<Arc<StoredFile>> = self.inventory.lock().files().cloned().collect();
        logs.retain(|(log, _)| !files.iter().any(|file| file.name.supersedes(log)));
        let later_log = logs
            .iter()
            .map(|&(log, _)| log)
            .find(|log| log.start > until);
        // What is before the last whole table is not needed, and a backlog can be long.
        let tables = files.iter().filter(|file| {
            file.name.is_table() && file.name.start <= from && file.damage().is_none()
        });
        let needed = tables
            .map(|file| file.name.start)
            .next_back()
            .unwrap_or_default()..=until;
        if logs.iter().any(|(log, _)| needed.contains(&log.start)) {
            let mut cache = self.logs.lock();
            cache
                .0
                .retain(|cached, _| logs.iter().any(|(log, _)| log == cached));
            for &log in logs.iter().filter(|(log, _)| needed.contains(&log.start)) {
                files.extend_from_slice(cache.pieces(self, log, until)?);
            }
            files.sort_by_key(|file| file.name);
        }
        Ok(Listing {
            files,
            later_log,
            interruption: self.interruption.lock().clone(),
        })
    }

    /// The files that there are, as far as a reader of these times needs to know.
    pub(super) fn listing(&self, times: [Time; 2]) -> Result<Listing, ArchiveError> {
        /// Each try fails only if a log has just become a file.
        const TRIES: usize = 20;
        let mut outcome = self.try_listing(times);
        for _ in 1..TRIES {
            if outcome.as_ref().is_err_and(ArchiveError::is_not_found) {
                outcome = self.try_listing(times);
            }
        }
        outcome
    }

    /// Lets go of what was made of a log that is gone.
    pub(in crate::past) fn forget_log(&self, name: &FileName) {
        self.logs.lock().0.remove(name);
    }
}
