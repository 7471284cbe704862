//! Merges files of changes that follow each other into one, a row group of each at a time.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use foldhash::fast::RandomState;
use rib::{Family, Span};

use super::{FileCursor, FileWriter, GroupWriter, Key, Row, Rows, Source, StoredFile};
use crate::past::ArchiveError;

use crate::past::journal::{Journal, PeerName, Shifts, Tally};

#[derive(Default)]
struct Sources {
    list: Vec<Source>,
    /// The last of each peer, which is the only one unless a name or an AS has changed.
    latest: HashMap<(u32, PeerName), u32, RandomState>,
}

impl Sources {
    fn number(&mut self, rows: &Rows, row: usize, view: u32) -> u32 {
        let latest = self
            .latest
            .entry((view, rows.owner(row).0))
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

fn journal(files: &[Arc<StoredFile>]) -> Result<(Journal, Vec<u8>), ArchiveError> {
    let (mut events, mut tally) = (Vec::new(), Tally::default());
    for file in files {
        let mut journal = file.journal()?;
        events.append(&mut journal.events);
        let numbers: Vec<usize> = journal
            .counters
            .iter()
            .map(|&(counter, _)| tally.number(counter))
            .collect();
        for (time, number, by) in Shifts::new(&file.shifts()?) {
            tally.shift(
                time,
                *numbers
                    .get(number)
                    .ok_or_else(|| file.damaged("a counter is not known"))?,
                by,
            );
        }
    }
    let (counters, shifts) = tally.finish();
    Ok((Journal { events, counters }, shifts))
}

/// An error of a file that is read is inside the one that it returns.
pub fn merge(files: &[Arc<StoredFile>], out: impl Write, daemon: &str) -> io::Result<Journal> {
    let [first, last]: [Key; 2] = [
        (0, Span::all(Family::Ipv4).first),
        (u32::MAX, Span::all(Family::ALL[Family::COUNT - 1]).last),
    ];
    let open = |file: &Arc<StoredFile>| {
        let mut cursor = FileCursor::new(file.clone());
        cursor.seek(first, last).map(|next| (cursor, next))
    };
    let mut cursors = files
        .iter()
        .map(open)
        .collect::<Result<Vec<_>, _>>()
        .map_err(io::Error::other)?;
    let (mut file, mut groups, mut sources) = (
        FileWriter::new(out)?,
        GroupWriter::new(daemon),
        Sources::default(),
    );
    let (mut order, mut wire) = (Vec::new(), Vec::new());
    while let Some(key @ (view, prefix)) = cursors.iter().filter_map(|(_, next)| *next).min() {
        for (cursor, next) in cursors.iter_mut().filter(|(_, next)| *next == Some(key)) {
            for number in cursor.groups_of(key).map_err(io::Error::other)? {
                let Some((rows, range)) = cursor.rows_of(key, number).map_err(io::Error::other)?
                else {
                    continue;
                };
                rows.in_order(range, &mut order);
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
            *next = cursor
                .seek((view, prefix.successor()), last)
                .map_err(io::Error::other)?;
        }
    }
    file.add(groups.finish(&sources.list)?)?;
    let (journal, shifts) = journal(files).map_err(io::Error::other)?;
    file.finish(&journal, &shifts).map(|()| journal)
}
