//! Turns any number of changes from the order of time into that of a file, in memory that does not grow with them.
//!
//! Whenever its segment is full, that becomes a temporary file. In the end those are merged.

use std::io::{self, Write};
use std::sync::Arc;

use super::digest::RoughKeys;
use super::segment::Segment;
use crate::fields::BadRecord;
use crate::past::extent::Extent;
use crate::past::file::{FileWriter, StoredFile, all_keys, merge_rows};
use crate::past::journal::Journal;
use crate::past::name::FileName;
use crate::past::{Archive, ArchiveError};

/// A merge holds a row group of each file.
const MOST_MERGED: usize = 8;
/// What a segment may hold of sets, for each change that it has room for.
const SET_BYTES_PER_CHANGE: usize = 128;

pub struct Sorter<'a> {
    archive: &'a Archive,
    /// That of the log, or of the file that it is for.
    name: FileName,
    segment: Segment,
    most_changes: usize,
    threads: usize,
    rough_keys: Option<RoughKeys>,
    /// In order of time.
    pieces: Vec<Arc<StoredFile>>,
}

impl<'a> Sorter<'a> {
    /// One for the changes of logs within an extent. It holds about 50 MB at most, which is a usual log.
    pub fn for_logs(archive: &'a Archive, name: FileName, extent: &Extent) -> Sorter<'a> {
        let rough_keys = match extent {
            Extent::Whole => None,
            Extent::Spans(spans) => Some(RoughKeys::of(spans)),
        };
        Sorter {
            archive,
            name,
            segment: Segment::new(extent.clone()),
            most_changes: 288 << 10,
            threads: 1,
            rough_keys,
            pieces: Vec::new(),
        }
    }

    /// One that may take every core, and about 200 bytes for each of so many changes.
    pub fn for_import(archive: &'a Archive, name: FileName, most_changes: usize) -> Sorter<'a> {
        Sorter {
            most_changes,
            threads: crate::past::threads(),
            ..Sorter::for_logs(archive, name, &Extent::Whole)
        }
    }

    /// Those of its extent. `None` if it wants every change.
    pub fn rough_keys(&self) -> Option<&RoughKeys> {
        self.rough_keys.as_ref()
    }

    /// How many it was given.
    pub fn changes(&self) -> u64 {
        self.segment.changes
    }

    fn spill(&mut self) -> Result<(), ArchiveError> {
        let piece = StoredFile::temporary(self.name, &self.archive.scratch(), |out| {
            let mut file = FileWriter::new(out)?;
            self.segment
                .write_rows(&mut file, self.archive.name(), self.threads)?;
            file.finish(&Journal::default())
        })?;
        self.pieces.push(piece);
        Ok(())
    }

    /// The inner error is that of the block.
    pub fn add_block(&mut self, block: &[u8]) -> Result<Result<(), BadRecord>, ArchiveError> {
        if self.segment.rows() >= self.most_changes
            || self.segment.set_bytes() >= self.most_changes * SET_BYTES_PER_CHANGE
        {
            self.spill()?;
        }
        if self.segment.rows() > self.most_changes / 16 {
            self.segment
                .reserve(self.most_changes + self.most_changes / 8);
        }
        Ok(self.segment.add_block(block))
    }

    /// Writes all as one file.
    pub fn write(mut self, out: impl Write) -> io::Result<()> {
        let daemon = self.archive.name();
        let mut file = FileWriter::new(out)?;
        if self.pieces.is_empty() {
            self.segment.write_rows(&mut file, daemon, self.threads)?;
            return file.finish(&self.segment.into_journal());
        }
        self.spill()?;
        let journal = self.segment.into_journal();
        while self.pieces.len() > MOST_MERGED {
            let merged = self
                .pieces
                .chunks(MOST_MERGED)
                .map(|some| StoredFile::extract(some, &[all_keys()], &self.archive.scratch()));
            self.pieces = merged.collect::<Result<_, _>>()?;
        }
        merge_rows(&self.pieces, &[all_keys()], &mut file, daemon)?;
        file.finish(&journal)
    }
}
