//! Writes a whole table.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use foldhash::fast::RandomState;
use rib::{Catalog, Family, Path, Scan, Snapshot, Snapshots, Subscription, Tap, Time, View};

use super::queue::Queue;
use super::tap::{Recorder, ViewNumbers};
use crate::past::file::{Encoders, FileWriter, Row, StoredFile};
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
        let journal = self.journal(&catalog);
        let mut snapshots = Vec::from_iter(
            self.snapshots
                .into_each()
                .filter(|snapshot| snapshot.paths() > 0),
        );
        snapshots.sort_by_key(|snapshot| self.numbers.of(snapshot.id()));

        let mut sources = Vec::new();
        let mut source_numbers = HashMap::<_, _, RandomState>::default();
        for snapshot in &snapshots {
            for (peer, _) in snapshot.peers() {
                source_numbers.insert((snapshot.id(), peer), sources.len() as u32);
                sources.push(self.numbers.source(&catalog, snapshot.id(), peer));
            }
        }

        let time = self.name.start;
        let mut file = FileWriter::new(out)?;
        let mut encoders = Encoders::start(daemon, sources)?;
        for mut snapshot in snapshots {
            for family in Family::ALL {
                let mut scan = Scan::new(family);
                let mut has_more = snapshot.table(family).paths() > 0;
                while has_more {
                    let add = |snapshot: &Snapshot, path: &Path| {
                        let &Path {
                            prefix,
                            peer,
                            path_id,
                            attrs,
                            label,
                            updated,
                            is_stale,
                            ..
                        } = path;
                        let source = source_numbers[&(snapshot.id(), peer)];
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
                        encoders.push(row, snapshot.attrs(attrs));
                    };
                    has_more = scan.step(&mut snapshot, add).map_err(io::Error::other)?;
                    // Between steps, so that no table is held meanwhile.
                    encoders.work(&mut file)?;
                }
            }
        }
        encoders.finish(&mut file)?;
        file.finish(&journal)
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
