//! Changes in memory, on their way from the order of time to that of a file.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::ops::Range;

use rib::{Family, Label, PerFamily, Replaced, Span, Time};

use super::block::{Announcement, Record, growth};
use crate::fields::BadRecord;
use crate::past::extent::Extent;
use crate::past::file::{EncodedGroup, FileWriter, GroupWriter, REFRESHES, Row, Source};
use crate::past::journal::{ByName, Counter, CounterId, Event, Journal, JournalWriter, PeerName};

/// Fewer rows than this are not worth a second thread.
const ROWS_PER_THREAD: usize = 32 << 10;

/// What is looked up once for each source.
#[derive(Default)]
struct Shortcuts {
    /// The same number for all sources of one peer.
    peer: usize,
    /// Its counters of fresh and of stale paths.
    counters: PerFamily<[Option<CounterId>; 2]>,
    /// The source that its refreshes are filed under.
    refreshes: Option<u32>,
    /// Where the places of its table's rows are.
    tables: PerFamily<Option<usize>>,
}

/// A row's [`rough_order`](rib::Destination::rough_order), and its number.
type Place = (u64, u32);

pub struct Segment {
    /// Changes outside it only move the counters.
    extent: Extent,
    /// How many it was given.
    pub changes: u64,
    /// The time of the last row that it has written, and more than the `seq` of any with that time.
    written: (Time, u32),
    /// Each with its set.
    rows: Vec<(Row, Range<usize>)>,
    wires: Vec<u8>,
    sources: Vec<Source>,
    source_numbers: HashMap<Source, u32>,
    shortcuts: Vec<Shortcuts>,
    peers: HashMap<(u32, PeerName), usize>,
    table_numbers: BTreeMap<(u32, Family), usize>,
    tables: Vec<Vec<Place>>,
    journal: JournalWriter,
}

impl Segment {
    pub fn new(extent: Extent) -> Segment {
        Segment {
            extent,
            changes: 0,
            written: (Time(0), 0),
            rows: Vec::new(),
            wires: Vec::new(),
            sources: Vec::new(),
            source_numbers: HashMap::new(),
            shortcuts: Vec::new(),
            peers: HashMap::new(),
            table_numbers: BTreeMap::new(),
            tables: Vec::new(),
            journal: JournalWriter::default(),
        }
    }

    /// Makes room for so many rows at once, since growing leaves copies behind.
    pub fn reserve(&mut self, rows: usize) {
        self.rows
            .reserve_exact(rows.saturating_sub(self.rows.len()));
    }

    /// How many it holds.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn set_bytes(&self) -> usize {
        self.wires.len()
    }

    fn source_number(&mut self, source: Source) -> u32 {
        *self
            .source_numbers
            .entry(source)
            .or_insert_with_key(|source| {
                let next = self.peers.len();
                let peer = *self.peers.entry((source.view, source.peer)).or_insert(next);
                self.shortcuts.push(Shortcuts {
                    peer,
                    ..Shortcuts::default()
                });
                self.sources.push(source.clone());
                self.sources.len() as u32 - 1
            })
    }

    fn source_of_refreshes(&mut self, number: u32) -> u32 {
        if let Some(known) = self.shortcuts[number as usize].refreshes {
            return known;
        }
        let source = &self.sources[number as usize];
        let twin = self.source_number(Source {
            view: source.view | REFRESHES,
            ..source.clone()
        });
        *self.shortcuts[number as usize].refreshes.insert(twin)
    }

    /// `more` is by how much the fresh and the stale paths of a source grow.
    fn count(&mut self, time: Time, source: u32, family: Family, more: [i32; 2]) {
        let Source { view, peer, .. } = self.sources[source as usize];
        let counters = &mut self.shortcuts[source as usize].counters[family];
        for ((known, by), is_stale) in counters
            .iter_mut()
            .zip(more)
            .zip([false, true])
            .filter(|((_, by), _)| *by != 0)
        {
            let counter = *known.get_or_insert_with(|| {
                self.journal
                    .counter(Counter::paths(view, family, peer, is_stale))
            });
            self.journal.shift(time, counter, by.into());
        }
    }

    fn add_row(&mut self, row: Row, set: Range<usize>) {
        let source = row.source;
        let family = row.prefix.family();
        let table = *self.shortcuts[source as usize].tables[family].get_or_insert_with(|| {
            *self
                .table_numbers
                .entry((self.sources[source as usize].view, family))
                .or_insert_with(|| {
                    self.tables.push(Vec::new());
                    self.tables.len() - 1
                })
        });
        self.tables[table].push((row.prefix.rough_order(), self.rows.len() as u32));
        self.rows.push((row, set));
    }

    pub fn add_block(&mut self, block: &[u8]) -> Result<(), BadRecord> {
        let mut reader = block;
        let mut time = Time(0);
        let mut sources = Vec::<u32>::new();
        // Each with its place in `wires`, once a row has it.
        let mut sets = Vec::<(&[u8], Option<Range<usize>>)>::new();
        while !reader.is_empty() {
            let known = |source: u32| {
                sources
                    .get(source as usize)
                    .copied()
                    .ok_or(BadRecord::Missing("a source"))
            };
            match Record::read(&mut reader)? {
                Record::Time(next) => time = next,
                Record::Source(source) => sources.push(self.source_number(source)),
                Record::Set(wire) => sets.push((wire, None)),
                Record::Change {
                    source,
                    prefix,
                    path_id,
                    before,
                    announcement,
                } => {
                    let source = known(source)?;
                    let is_withdrawal = announcement.is_none();
                    self.count(time, source, prefix.family(), growth(before, is_withdrawal));
                    self.changes += 1;
                    if !self.extent.covers(Span::only(prefix)) {
                        continue;
                    }
                    let source = if before == Replaced::StaleTwin {
                        self.source_of_refreshes(source)
                    } else {
                        source
                    };
                    let row = Row {
                        prefix,
                        source,
                        path_id,
                        time,
                        seq: 1,
                        is_withdrawal,
                        is_stale: false,
                        label: Label::NONE,
                        updated: 0,
                    };
                    let Some(Announcement {
                        set,
                        updated,
                        label,
                    }) = announcement
                    else {
                        self.add_row(row, 0..0);
                        continue;
                    };
                    let (wire, place) = sets
                        .get_mut(set as usize)
                        .ok_or(BadRecord::Missing("an attribute set"))?;
                    let place = place.get_or_insert_with(|| {
                        self.wires.extend_from_slice(wire);
                        self.wires.len() - wire.len()..self.wires.len()
                    });
                    self.add_row(
                        Row {
                            label,
                            updated,
                            ..row
                        },
                        place.clone(),
                    );
                }
                Record::Counted {
                    source,
                    family,
                    more,
                } => self.count(time, known(source)?, family, more),
                Record::Marked {
                    source,
                    family,
                    is_stale,
                    paths,
                } => {
                    let source = known(source)?;
                    let Source { view, peer, .. } = self.sources[source as usize];
                    let to_stale = if is_stale {
                        paths.cast_signed()
                    } else {
                        paths.cast_signed().wrapping_neg()
                    };
                    self.count(time, source, family, [to_stale.wrapping_neg(), to_stale]);
                    self.journal
                        .add_event(time, Event::Marked(view, peer, ByName(family), is_stale));
                }
                Record::Prefixes { view, family, more } => {
                    let number = self
                        .journal
                        .counter(Counter::Prefixes(view, ByName(family)));
                    self.journal.shift(time, number, more.into());
                }
                Record::Event(event) => self.journal.add_event(time, event),
            }
        }
        Ok(())
    }

    /// All rows by view, family, roughly by prefix, and by time.
    fn order(&mut self) -> Vec<Place> {
        let mut order = Vec::with_capacity(self.rows.len());
        for &table in self.table_numbers.values() {
            let mut places = std::mem::take(&mut self.tables[table]);
            // They are in order of time, and often of their prefixes too, which a stable sort gains from.
            places.sort_by_key(|&(rough, _)| rough);
            order.append(&mut places);
        }
        order
    }

    /// Encodes some of the rows. No prefix may have others.
    fn encode(&self, order: &[Place], daemon: &str) -> io::Result<Vec<EncodedGroup>> {
        /// Rows are fetched this far ahead, and their sets half as far.
        const LEAD: usize = 16;
        let (mut writer, mut groups, mut alike) =
            (GroupWriter::new(daemon), Vec::new(), Vec::new());
        // By peer: the prefix and time of its last change, as a number, and how many it had then.
        let (mut sequences, mut instant, mut last) = (vec![(0, 0); self.peers.len()], 0u64, None);
        let mut ahead = order.iter().skip(LEAD).zip(order.iter().skip(LEAD / 2));
        for roughly_same in order.chunk_by(|a, b| a.0 == b.0) {
            for &(_, at) in roughly_same {
                if let Some((&(_, far), &(_, near))) = ahead.next() {
                    rib::warm_at(&self.rows, far as usize);
                    rib::warm_at(&self.wires, self.rows[near as usize].1.start);
                }
                alike.push(&self.rows[at as usize]);
            }
            alike.sort_by_key(|(row, _)| (self.sources[row.source as usize].view, row.prefix));
            for (row, set) in alike.drain(..) {
                instant +=
                    u64::from(last.replace((row.prefix, row.time)) != Some((row.prefix, row.time)));
                let sequence = &mut sequences[self.shortcuts[row.source as usize].peer];
                *sequence = (
                    instant,
                    if sequence.0 == instant {
                        sequence.1 + 1
                    } else {
                        1
                    },
                );
                let seq = sequence.1
                    + if row.time == self.written.0 {
                        self.written.1
                    } else {
                        0
                    };
                groups.extend(writer.push(
                    Row { seq, ..*row },
                    &self.wires[set.clone()],
                    &self.sources,
                )?);
            }
        }
        groups.extend(writer.finish(&self.sources)?);
        Ok(groups)
    }

    /// Writes its rows with up to this many threads, and gives them up.
    pub fn write_rows(
        &mut self,
        file: &mut FileWriter<impl Write>,
        daemon: &str,
        threads: usize,
    ) -> io::Result<()> {
        let order = self.order();
        let (mut rest, share) = (
            &order[..],
            order.len().div_ceil(threads).max(ROWS_PER_THREAD),
        );
        let shares = std::iter::from_fn(|| {
            let &(last, _) = rest.get(share - 1).or(rest.last())?;
            let length = share.min(rest.len())
                + rest
                    .iter()
                    .skip(share)
                    .take_while(|place| place.0 == last)
                    .count();
            rest.split_off(..length)
        });
        for groups in crate::past::in_parallel(shares, |share| self.encode(share, daemon)) {
            file.add(groups?)?;
        }
        if let Some((last, _)) = self.rows.last() {
            let earlier = if last.time == self.written.0 {
                self.written.1
            } else {
                0
            };
            self.written = (last.time, earlier.saturating_add(self.rows.len() as u32));
        }
        self.rows.clear();
        self.wires.clear();
        Ok(())
    }

    pub fn into_journal(self) -> Journal {
        self.journal.finish()
    }
}
