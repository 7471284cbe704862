//! Writes a whole table.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use rib::{Catalog, Family, Path, Scan, Snapshot, Snapshots, Subscription, Tap, Time, View};

use super::queue::Queue;
use super::tap::{Recorder, ViewNumbers};
use crate::past::file::{FileWriter, GroupWriter, Row, Source, StoredFile};
use crate::past::journal::{ByName, Counter, Event, Journal, JournalWriter, PeerName};
use crate::past::name::{Content, FileName, RunId};
use crate::past::{Archive, ArchiveError};

/// Every view at one instant of a run.
pub struct WholeTable {
    pub name: FileName,
    snapshots: Snapshots,
    numbers: ViewNumbers,
    /// What it says of its run, if it is the first of that.
    pub preamble: Vec<Event>,
}

fn counters(number: u32, view: &View) -> impl Iterator<Item = (Counter, i64)> {
    let of_family = move |family| {
        let of_peers = view.peers().flat_map(move |(_, peer)| {
            let counter = |is_stale| Counter::paths(number, family, PeerName::of(peer), is_stale);
            [
                (counter(false), peer.fresh_paths(family)),
                (counter(true), peer.stale_paths(family)),
            ]
        });
        of_peers.chain([(
            Counter::Prefixes(number, ByName(family)),
            view.table(family).prefixes(),
        )])
    };
    Family::ALL
        .into_iter()
        .flat_map(of_family)
        .filter(|&(_, count)| count > 0)
        .map(|(counter, count)| (counter, count as i64))
}

struct Writer<W> {
    file: FileWriter<W>,
    groups: GroupWriter,
    sources: Vec<Source>,
    time: Time,
    /// The rows of a step, each with the end of its set. They are encoded after it, so that no table is held meanwhile.
    rows: Vec<(Row, usize)>,
    wires: Vec<u8>,
}

impl<W: Write> Writer<W> {
    fn add_table(
        &mut self,
        snapshot: &mut Snapshot,
        family: Family,
        sources: &HashMap<usize, u32, foldhash::fast::RandomState>,
    ) -> io::Result<()> {
        let (mut scan, mut has_more) = (Scan::new(family), true);
        while has_more {
            let add = |snapshot: &Snapshot,
                       &Path {
                           prefix,
                           peer,
                           path_id,
                           attrs,
                           label,
                           updated,
                           is_stale,
                           ..
                       }: &Path| {
                let (source, time) = (sources[&peer.index()], self.time);
                self.wires.extend_from_slice(snapshot.attrs(attrs).wire());
                let row = Row {
                    prefix,
                    source,
                    path_id,
                    time,
                    seq: 0,
                    is_withdrawal: false,
                    is_stale,
                    label,
                    updated,
                };
                self.rows.push((row, self.wires.len()));
            };
            has_more = scan.step(snapshot, add).map_err(io::Error::other)?;
            let mut start = 0;
            for (row, end) in self.rows.drain(..) {
                self.file.add(
                    self.groups
                        .push(row, &self.wires[start..end], &self.sources)?,
                )?;
                start = end;
            }
            self.wires.clear();
        }
        Ok(())
    }
}

impl WholeTable {
    /// Takes it, at the time that `cut` gives. `None` if the table has no tap, or `cut` declines.
    pub fn take(
        run: RunId,
        subscription: &Subscription<Recorder>,
        cut: impl FnOnce(&mut Recorder, &Catalog) -> Option<Time>,
    ) -> Option<WholeTable> {
        let cut = |tap: &mut Recorder, catalog: &Catalog| (cut(tap, catalog), tap.numbers.clone());
        let ((start, numbers), snapshots) = subscription.snapshots_with_tap(cut)?;
        Some(WholeTable {
            name: FileName {
                start: start?,
                content: Content::Table,
                run,
            },
            snapshots,
            numbers,
            preamble: Vec::new(),
        })
    }

    /// Takes it, and opens a new tap at the same instant.
    pub fn first_of(
        run: RunId,
        subscription: &Subscription<Recorder>,
        queue: Arc<Queue>,
        cause: &str,
    ) -> Option<WholeTable> {
        let table = WholeTable::take(run, subscription, |tap, catalog| {
            let start = tap.open(run, queue, catalog)?;
            tap.add_event(&Event::Run(cause.into()));
            tap.end_batch();
            Some(start)
        });
        Some(WholeTable {
            preamble: vec![Event::Run(cause.into())],
            ..table?
        })
    }

    fn journal(&self, catalog: &Catalog) -> Journal {
        let mut journal = JournalWriter::default();
        for event in self
            .preamble
            .iter()
            .cloned()
            .chain(self.numbers.describe(catalog))
        {
            journal.add_event(self.name.start, event);
        }
        let numbered = catalog
            .every_view()
            .filter_map(|(id, view)| Some((self.numbers.of(id)?, view)));
        for (counter, count) in numbered.flat_map(|(number, view)| counters(number, view)) {
            let counter = journal.counter(counter);
            journal.shift(self.name.start, counter, count);
        }
        journal.finish()
    }

    fn write_to(self, out: impl Write, daemon: &str) -> io::Result<()> {
        let catalog = self.snapshots.catalog().clone();
        let (journal, groups) = (self.journal(&catalog), GroupWriter::new(daemon));
        let (sources, rows, wires) = Default::default();
        let mut writer = Writer {
            file: FileWriter::new(out)?,
            groups,
            sources,
            time: self.name.start,
            rows,
            wires,
        };
        let mut snapshots: Vec<Snapshot> = self
            .snapshots
            .into_each()
            .filter(|snapshot| snapshot.paths() > 0)
            .collect();
        snapshots.sort_by_key(|snapshot| self.numbers.of(snapshot.id()));
        for mut snapshot in snapshots {
            let mut sources = HashMap::default();
            for (peer, _) in snapshot.peers() {
                sources.insert(peer.index(), writer.sources.len() as u32);
                writer
                    .sources
                    .push(self.numbers.source(&catalog, snapshot.id(), peer));
            }
            for family in Family::ALL {
                if snapshot.table(family).paths() > 0 {
                    writer.add_table(&mut snapshot, family, &sources)?;
                }
            }
        }
        writer.file.add(writer.groups.finish(&writer.sources)?)?;
        writer.file.finish(&journal)
    }

    pub fn write(self, archive: &Archive) -> Result<Arc<StoredFile>, ArchiveError> {
        archive.add_file(self.name, |out| self.write_to(out, archive.name()))
    }
}

/// Whether a whole table is due after so many changes. With more, the table at a time would take too long to merge.
pub fn has_changed_enough(changes: u64, catalog: &Catalog) -> bool {
    const LEAST_CHANGES: u64 = 1_000_000;
    changes
        >= LEAST_CHANGES.max(
            3 * catalog
                .every_view()
                .map(|(_, view)| view.paths())
                .sum::<u64>(),
        )
}
