//! What an archive has, as an import needs to know it.

use std::collections::{BTreeSet, HashMap, HashSet};

use rib::{Glance, Time};

use crate::past::journal::{Cohort, Dated, DumpRecord, Event};
use crate::past::name::{FileName, RunId};
use crate::past::{Archive, ArchiveError};

/// Time without a hole, from its start until before its end.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: Time,
    pub end: Time,
    /// The last time that it has the table of.
    pub last: Time,
    /// The run that it ends with.
    pub run: RunId,
    /// How many changes it has after its last whole table.
    pub changes: u64,
}

/// A table that was made of dumps.
#[derive(Clone)]
pub struct DumpTable {
    pub name: FileName,
    pub record: DumpRecord,
}

/// A run, from its start until before its end.
#[derive(Clone, Copy)]
pub struct StoredRun {
    pub id: RunId,
    pub start: Time,
    pub end: Time,
    /// Where the archive ended before it when it began, if it began without a dump.
    pub made_after: Option<Time>,
}

#[derive(Default)]
pub struct Covered {
    /// In order, as are the next three.
    stretches: Vec<Stretch>,
    pub runs: Vec<StoredRun>,
    pub dumps: Vec<DumpTable>,
    pub seams: Vec<FileName>,
    tables: HashSet<Time>,
    /// Of the files of updates that were imported, or were being, each with a run that has some.
    pub fingerprints: BTreeSet<(u64, RunId)>,
    /// By its fingerprint, how many records of updates a file had.
    pub lengths: HashMap<u64, u64>,
}

impl Covered {
    /// It leaves out one table, which is about to be replaced.
    pub fn of(archive: &Archive, left_out: Option<FileName>) -> Result<Covered, ArchiveError> {
        let files = Vec::from_iter(archive.inventory.lock().files().cloned());
        let mut covered = Covered::default();
        for file in files.iter().filter(|file| Some(file.name) != left_out) {
            let (rows, events) = match file
                .name
                .run
                .is_imported
                .then(|| Ok((file.index()?.rows(), file.journal()?.directory()?)))
            {
                None | Some(Err(ArchiveError::Damaged { .. })) => Default::default(),
                Some(read) => read?,
            };
            covered.add(file.name, rows, events);
        }
        Ok(covered)
    }

    fn add(&mut self, name: FileName, rows: u64, events: Vec<Dated>) {
        let mut start = name.start;
        let mut made_after = None;
        for dated in events {
            match dated.2 {
                Event::Seam => return self.seams.push(name),
                Event::Makeshift(end) => made_after = Some(Time(end)),
                Event::Import(fingerprint) => _ = self.fingerprints.insert((fingerprint, name.run)),
                Event::ImportEnd(fingerprint, records) => {
                    _ = self.lengths.insert(fingerprint, records)
                }
                Event::Dump(record) => self.dumps.push(DumpTable {
                    name,
                    record: *record,
                }),
                Event::Run(_) if name.is_table() => start = name.start - Time::TICK,
                _ => {}
            }
        }
        self.tables.extend(name.is_table().then_some(name.start));
        match self.runs.last_mut().filter(|run| run.id == name.run) {
            Some(run) => run.end = run.end.max(name.end()),
            None => self.runs.push(StoredRun {
                id: name.run,
                start: name.start,
                end: name.end(),
                made_after,
            }),
        }
        let before = self.stretches.pop_if(|last| last.end >= start);
        let last = name.start.max(name.end() - Time::TICK);
        self.stretches.push(Stretch {
            start: before.map_or(start, |before| before.start),
            end: before.map_or(name.end(), |before| before.end.max(name.end())),
            last: before.map_or(last, |before| before.last.max(last)),
            run: name.run,
            changes: if name.is_table() {
                0
            } else {
                before.map_or(0, |before| before.changes) + rows
            },
        });
    }

    pub fn knows(&self, fingerprint: u64) -> bool {
        self.fingerprints
            .iter()
            .any(|&(known, _)| known == fingerprint)
    }

    /// The files of updates that a run has some of.
    pub fn sources_of(&self, run: RunId) -> impl Iterator<Item = u64> {
        let own = self
            .fingerprints
            .iter()
            .filter(move |(_, other)| *other == run);
        own.map(|&(fingerprint, _)| fingerprint)
    }

    /// Whether it has the start of a file.
    pub fn has(&self, glance: &Glance) -> bool {
        if glance.is_dump {
            self.dump_at(glance.time).is_some() || self.has_table_at(glance.time)
        } else {
            self.knows(glance.fingerprint)
        }
    }

    pub fn has_table_at(&self, time: Time) -> bool {
        self.tables.contains(&time)
    }

    /// The table that has a dump of this time.
    pub fn dump_at(&self, time: Time) -> Option<&DumpTable> {
        self.dumps
            .iter()
            .find(|dump| dump.record.files.iter().any(|file| file.time == time.0))
    }

    /// Those of the last dump before a time.
    pub fn cohorts_before(&self, time: Time) -> &[Cohort] {
        let earlier = self.dumps.iter().filter(|dump| dump.name.start < time);
        earlier
            .max_by_key(|dump| dump.name.start)
            .map_or(&[], |dump| &dump.record.cohorts)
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
