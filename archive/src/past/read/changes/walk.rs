//! Reads the changes to one table: period by period, prefix by prefix, and by time.
//!
//! What a change replaced is not stored. It is what the whole table and the changes before it leave.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use rib::{
    AttrId, Destination, Excerpt, Label, Lost, PathKey, PeerId, Place, Searched, StoredChange,
    StoredChanges, StoredPath, Time,
};

use super::super::periods::Period;
use crate::past::ArchiveError;
use crate::past::file::{FileCursor, Key, Rows};
use crate::past::journal::PeerName;

/// By name and AS.
pub type PeerNumbers = HashMap<(PeerName, u32), PeerId, RandomState>;

/// The paths of so many prefixes are carried from period to period, which spares reading each whole table.
const MOST_CARRIED: usize = 64;

/// A path, as the changes so far have left it.
struct Held {
    owner: (PeerName, u32),
    peer: PeerId,
    wire: Vec<u8>,
    label: Label,
    updated: u32,
    /// The handle of its set, if the present excerpt has that.
    attrs: Option<AttrId>,
}

impl Held {
    fn path(&mut self, prefix: Destination, excerpt: &mut Excerpt) -> StoredPath {
        let (key, attrs) = (
            PathKey {
                prefix,
                peer: self.peer,
                path_id: self.owner.1,
            },
            *self
                .attrs
                .get_or_insert_with(|| excerpt.add_set(&self.wire)),
        );
        StoredPath {
            key,
            attrs,
            label: self.label,
            updated: self.updated,
            is_stale: false,
        }
    }
}

/// The paths of one prefix.
struct Paths {
    prefix: Destination,
    held: Vec<Held>,
}

impl Paths {
    /// Applies a row. Returns the key of its path and what was there, unless its peer is not known.
    fn apply(
        &mut self,
        rows: &Rows,
        at: usize,
        peers: &PeerNumbers,
    ) -> Option<(PathKey, Option<Held>)> {
        let (row, owner) = (rows.get(at, self.prefix), rows.owner(at));
        let peer = *peers.get(&(owner.0, rows.peer_as(at)))?;
        let old = self
            .held
            .iter()
            .position(|held| held.owner == owner)
            .map(|place| self.held.swap_remove(place));
        if !row.is_withdrawal {
            let mut wire = Vec::with_capacity(128);
            rows.sets.wire(at, self.prefix.family(), &mut wire);
            self.held.push(Held {
                owner,
                peer,
                wire,
                label: row.label,
                updated: row.updated,
                attrs: None,
            });
        }
        Some((
            PathKey {
                prefix: self.prefix,
                peer,
                path_id: owner.1,
            },
            old,
        ))
    }
}

/// The prefix that a walk is at.
struct Visit {
    paths: Paths,
    /// The row groups that are still to be read, each with the place of its file.
    groups: VecDeque<(usize, usize)>,
    /// How many of its changes are applied.
    applied: u64,
}

struct OpenPeriod {
    period: Arc<Period>,
    view: u32,
    table: Option<FileCursor>,
    files: Vec<FileCursor>,
    /// The place of the span that it is in, and the first prefix that it has yet to visit.
    span: usize,
    from: Option<Destination>,
}

pub struct Walk {
    periods: VecDeque<(Arc<Period>, u32)>,
    open: Option<OpenPeriod>,
    visit: Option<Visit>,
    times: [Time; 2],
    /// Where the page before has ended, until the walk is beyond that.
    after: Option<Place>,
    searched: Searched,
    peers: PeerNumbers,
    carried: HashMap<Destination, Vec<Held>>,
    order: Vec<(Time, usize)>,
}

impl OpenPeriod {
    /// The next prefix with changes in a file that reaches a time.
    fn next_prefix(
        &mut self,
        searched: &Searched,
        time: Time,
    ) -> Result<Option<Destination>, ArchiveError> {
        while let Some(span) = searched.spans.get(self.span) {
            let (from, mut next) = (
                self.from.map_or(span.first, |from| from.max(span.first)),
                None::<Key>,
            );
            for cursor in self
                .files
                .iter_mut()
                .filter(|cursor| cursor.file.name.end() > time)
            {
                next = cursor
                    .seek((self.view, from), next.unwrap_or((self.view, span.last)))?
                    .or(next);
            }
            if let Some((_, prefix)) = next {
                self.from = Some(prefix.successor());
                return Ok(Some(prefix));
            }
            self.span += 1;
        }
        Ok(None)
    }

    /// The row groups that may have a prefix. There are none unless it has a change within the times.
    fn groups_of(
        &mut self,
        key: Key,
        [from, until]: [Time; 2],
    ) -> Result<VecDeque<(usize, usize)>, ArchiveError> {
        let (mut groups, mut is_wanted) = (VecDeque::new(), false);
        for (place, cursor) in self.files.iter_mut().enumerate() {
            let numbers = cursor.groups_of(key)?;
            groups.extend(numbers.clone().map(|number| (place, number)));
            is_wanted |= numbers.len() > 1;
            if !is_wanted && !numbers.is_empty() && cursor.file.name.end() > from {
                let has_one = |(rows, mut range): (&Rows, Range<usize>)| {
                    range.any(|at| (from..=until).contains(&rows.time(at)))
                };
                is_wanted = cursor.rows_of(key, numbers.start)?.is_some_and(has_one);
            }
        }
        Ok(if is_wanted { groups } else { VecDeque::new() })
    }

    fn paths_at_start(&mut self, key: Key, peers: &PeerNumbers) -> Result<Paths, ArchiveError> {
        let mut paths = Paths {
            prefix: key.1,
            held: Vec::new(),
        };
        let Some(table) = &mut self.table else {
            return Ok(paths);
        };
        for number in table.groups_of(key)? {
            if let Some((rows, range)) = table.rows_of(key, number)? {
                range.for_each(|at| _ = paths.apply(rows, at, peers));
            }
        }
        Ok(paths)
    }
}

impl Walk {
    pub fn new(
        periods: Vec<(Arc<Period>, u32)>,
        times: [Time; 2],
        after: Option<Place>,
        searched: Searched,
        peers: PeerNumbers,
    ) -> Walk {
        let (open, visit, carried, order) = Default::default();
        Walk {
            periods: periods.into(),
            open,
            visit,
            times,
            after,
            searched,
            peers,
            carried,
            order,
        }
    }

    fn open_next_period(&mut self) {
        let last = self.open.take();
        let Some((period, view)) = self.periods.pop_front() else {
            return;
        };
        if !last.is_some_and(|last| {
            last.period.leads_on && (last.period.times[1], last.view) == (period.times[0], view)
        }) {
            self.carried.clear();
        }
        self.after
            .take_if(|after| after.period[0] != period.times[0]);
        let (table, files) = (
            period.table.clone().map(FileCursor::new),
            period.files.iter().cloned().map(FileCursor::new).collect(),
        );
        self.open = Some(OpenPeriod {
            period,
            view,
            table,
            files,
            span: 0,
            from: self.after.map(|after| after.prefix),
        });
    }

    /// Goes to the next prefix, or to the next period. It may find nothing to visit.
    fn advance(&mut self) -> Result<(), ArchiveError> {
        let Some(open) = &mut self.open else {
            return Ok(());
        };
        let Some(prefix) = open.next_prefix(&self.searched, self.times[0])? else {
            self.open_next_period();
            return Ok(());
        };
        let key = (open.view, prefix);
        let groups = if self.searched.has(prefix) {
            open.groups_of(key, self.times)?
        } else {
            VecDeque::new()
        };
        if !groups.is_empty() {
            let carried = self
                .carried
                .remove(&prefix)
                .map(|held| Ok(Paths { prefix, held }));
            self.visit = Some(Visit {
                paths: carried.unwrap_or_else(|| open.paths_at_start(key, &self.peers))?,
                groups,
                applied: 0,
            });
        }
        Ok(())
    }

    /// Reads one row group of the visit. Returns how many changes of the prefix come before those that it adds.
    fn read_group(
        &mut self,
        excerpt: &mut Excerpt,
        changes: &mut Vec<StoredChange>,
    ) -> Result<u64, ArchiveError> {
        let (
            Some(open),
            Some(Visit {
                paths,
                groups,
                applied,
            }),
        ) = (&mut self.open, &mut self.visit)
        else {
            return Ok(0);
        };
        let (Some((place, number)), prefix) = (groups.pop_front(), paths.prefix) else {
            return Ok(0);
        };
        let Some((rows, range)) = open.files[place].rows_of((open.view, prefix), number)? else {
            return Ok(0);
        };
        rows.in_order(range, &mut self.order);
        let sent = self
            .after
            .filter(|after| after.prefix == prefix)
            .map_or(0, |after| after.changes);
        paths.held.iter_mut().for_each(|held| held.attrs = None);
        for &(time, at) in self
            .order
            .iter()
            .take_while(|&&(time, _)| time <= self.times[1])
        {
            let is_wanted = time >= self.times[0] && *applied >= sent;
            if is_wanted && changes.is_empty() {
                excerpt.clear_paths();
                for held in &mut paths.held {
                    let path = held.path(prefix, excerpt);
                    excerpt.add_path(path);
                }
            }
            let Some((key, old)) = paths.apply(rows, at, &self.peers) else {
                continue;
            };
            *applied += 1;
            if is_wanted {
                let new = paths
                    .held
                    .last_mut()
                    .filter(|held| held.owner == rows.owner(at))
                    .map(|held| held.path(prefix, excerpt));
                changes.push(StoredChange {
                    time,
                    key,
                    old: old.map(|mut old| old.path(prefix, excerpt)),
                    new,
                });
            }
        }
        Ok(*applied - changes.len() as u64)
    }
}

impl StoredChanges for Walk {
    fn read(
        &mut self,
        excerpt: &mut Excerpt,
        changes: &mut Vec<StoredChange>,
    ) -> Result<Option<Place>, Lost> {
        if self.open.is_none() {
            self.open_next_period();
        }
        if self.visit.is_none() {
            self.advance()?;
        }
        let Some([start, end]) = self.open.as_ref().map(|open| open.period.times) else {
            return Ok(None);
        };
        let before = self.read_group(excerpt, changes)?;
        let prefix = self
            .visit
            .as_ref()
            .map_or(rib::Span::all(rib::Family::Ipv4).first, |visit| {
                visit.paths.prefix
            });
        if let Some(Visit { paths, .. }) = self.visit.take_if(|visit| visit.groups.is_empty())
            && self.carried.len() < MOST_CARRIED
        {
            self.carried.insert(paths.prefix, paths.held);
        }
        Ok(Some(Place {
            period: [start, end.min(self.times[1] + Time::TICK)],
            prefix,
            changes: before,
        }))
    }
}
