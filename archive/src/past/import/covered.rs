//! What an archive had before an import.

use std::collections::HashSet;

use rib::Time;

use crate::past::journal::Event;
use crate::past::name::{FileName, RunId};
use crate::past::{Archive, ArchiveError};

/// Time without a hole, from its start until before its end.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: Time,
    pub end: Time,
    /// The run that it ends with.
    pub run: RunId,
    /// How many changes it has after its last whole table.
    pub changes: u64,
}

#[derive(Default)]
pub struct Covered {
    /// In order.
    stretches: Vec<Stretch>,
    tables: HashSet<Time>,
    /// Of the files that were imported, or were being.
    fingerprints: HashSet<u64>,
}

impl Covered {
    pub fn of(archive: &Archive) -> Result<Covered, ArchiveError> {
        let (files, mut covered) = (
            Vec::from_iter(archive.inventory.lock().files().cloned()),
            Covered::default(),
        );
        for file in files {
            let FileName { start, run, .. } = file.name;
            let (rows, journal) = match run
                .is_imported
                .then(|| Ok((file.index()?.rows(), file.journal()?.directory()?)))
            {
                None | Some(Err(ArchiveError::Damaged { .. })) => Default::default(),
                Some(read) => read?,
            };
            let imported = journal.iter().map(|dated| &dated.2).filter_map(|event| {
                if let Event::Import(one) = event {
                    Some(*one)
                } else {
                    None
                }
            });
            covered.fingerprints.extend(imported);
            covered.tables.extend(file.name.is_table().then_some(start));
            let before = covered.stretches.pop_if(|last| last.end >= start);
            covered.stretches.push(Stretch {
                start: before.map_or(start, |before| before.start),
                end: before
                    .map_or(start, |before| before.end)
                    .max(file.name.end()),
                run,
                changes: if file.name.is_table() {
                    0
                } else {
                    before.map_or(0, |before| before.changes) + rows
                },
            });
        }
        Ok(covered)
    }

    pub fn knows(&self, fingerprint: u64) -> bool {
        self.fingerprints.contains(&fingerprint)
    }

    pub fn has_table_at(&self, time: Time) -> bool {
        self.tables.contains(&time)
    }

    /// The last stretch that begins by a time, and the start of the next.
    pub fn around(&self, time: Time) -> (Option<Stretch>, Time) {
        let (earlier, later) = self.stretches.split_at(
            self.stretches
                .partition_point(|stretch| stretch.start <= time),
        );
        (
            earlier.last().copied(),
            later.first().map_or(Time::LAST, |next| next.start),
        )
    }
}
