//! Merges files of changes that follow each other into one, a row group of each at a time.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::sync::Arc;

use foldhash::fast::RandomState;
use rib::{Family, Span};

use super::cursor::FileCursor;
use super::group_reader::Rows;
use super::group_writer::GroupWriter;
use super::journal::JournalReader;
use super::stored::StoredFile;
use super::writer::FileWriter;
use super::{Key, Row, Source};
use crate::past::ArchiveError;
use crate::past::journal::{Dated, Directory, Journal, PeerName, Section, Sections, Shifts, Tally};

#[derive(Default)]
struct Sources {
    list: Vec<Source>,
    /// The last of each peer, which is the only one unless a name or an AS has changed.
    latest: HashMap<(u32, PeerName), u32, RandomState>,
}

impl Sources {
    fn number(&mut self, rows: Rows<'_>, row: usize, view: u32) -> u32 {
        let latest = self
            .latest
            .entry((view, rows.owners.owner(row).0))
            .or_insert(u32::MAX);
        if !self
            .list
            .get(*latest as usize)
            .is_some_and(|source| rows.has_source(row, source))
        {
            let source = rows.source(row, view);
            *latest = self
                .list
                .iter()
                .position(|known| *known == source)
                .unwrap_or(self.list.len()) as u32;
            self.list
                .extend((*latest as usize == self.list.len()).then_some(source));
        }
        *latest
    }
}

/// One view's section of all files together, with its shifts. `events` are more of its own.
fn merge_section(
    journals: &mut [JournalReader<'_>],
    view: u32,
    mut events: Vec<Dated>,
) -> Result<(Section, Vec<u8>), ArchiveError> {
    let mut tally = Tally::default();
    for journal in journals {
        let mut section = journal.section(view)?;
        events.append(&mut section.events);
        let numbers = Vec::from_iter(
            section
                .counters
                .iter()
                .map(|&(counter, _)| tally.number(counter)),
        );
        for (time, number, by) in Shifts::new(&journal.shifts(view)?) {
            numbers
                .get(number)
                .into_iter()
                .for_each(|&number| tally.shift(time, number, by));
        }
    }
    Dated::sort(&mut events);
    let (counters, shifts) = tally.finish();
    Ok((Section { events, counters }, shifts))
}

/// Adds the rows that some files have from one key through another.
pub fn merge_rows(
    files: &[Arc<StoredFile>],
    ranges: &[[Key; 2]],
    file: &mut FileWriter<impl Write>,
    daemon: &str,
) -> io::Result<()> {
    let mut cursors = Vec::from_iter(
        files
            .iter()
            .map(|file| (FileCursor::new(file.clone()), None)),
    );
    let mut groups = GroupWriter::new(daemon);
    let mut sources = Sources::default();
    let mut order = Vec::new();
    let mut wire = Vec::new();
    for &[first, last] in ranges {
        for (cursor, next) in &mut cursors {
            *next = cursor.seek(first, last)?;
        }
        while let Some(key @ (view, prefix)) = cursors.iter().filter_map(|(_, next)| *next).min() {
            for (cursor, next) in cursors.iter_mut().filter(|(_, next)| *next == Some(key)) {
                for number in cursor.groups_of(key)? {
                    let Some((group, range)) = cursor.rows_of(key, number)? else {
                        continue;
                    };
                    let rows = group.rows()?;
                    rows.owners.in_order(range, &mut order);
                    for &(_, at) in &order {
                        let row = Row {
                            source: sources.number(rows, at, view),
                            ..rows.get(at, prefix)
                        };
                        wire.clear();
                        if !row.is_withdrawal {
                            rows.sets.wire(at, prefix.family(), &mut wire);
                        }
                        file.add(groups.push(row, &wire, &sources.list)?)?;
                    }
                }
                *next = cursor.seek((view, prefix.successor()), last)?;
            }
        }
    }
    file.add(groups.finish(&sources.list)?)
}

/// The first key that there can be, and the last.
pub fn all_keys() -> [Key; 2] {
    [
        (0, Span::all(Family::Ipv4).first),
        (u32::MAX, Span::all(Family::ALL[Family::COUNT - 1]).last),
    ]
}

/// An error of a file that is read is inside the one that it returns.
pub fn merge(files: &[Arc<StoredFile>], out: impl Write, daemon: &str) -> io::Result<()> {
    let mut file = FileWriter::new(out)?;
    merge_rows(files, &[all_keys()], &mut file, daemon)?;

    let mut journals = files
        .iter()
        .map(|file| file.journal())
        .collect::<Result<Vec<_>, _>>()?;
    let mut directory = Directory::default();
    // Each file names its views anew, which the merged one needs only once.
    let mut repeats = BTreeMap::<u32, Vec<Dated>>::new();
    for journal in &journals {
        for (view, repeat) in journal
            .directory()?
            .into_iter()
            .filter_map(|dated| directory.offer(dated))
        {
            repeats.entry(view).or_default().push(repeat);
        }
        journal
            .views(&Sections::All)
            .into_iter()
            .for_each(|view| _ = repeats.entry(view).or_default());
    }
    for (view, events) in repeats {
        let (section, shifts) = merge_section(&mut journals, view, events)?;
        file.add_section(view, &section, &shifts)?;
    }
    file.finish(&Journal {
        directory: directory.events,
        ..Journal::default()
    })
}
