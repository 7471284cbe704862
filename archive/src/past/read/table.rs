//! The table at a time: its files merged by prefix, with the last word on each path.

use std::collections::HashSet;
use std::sync::Arc;

use foldhash::fast::RandomState;
use rib::{
    AttrId, Catalog, Excerpt, Family, Lost, PathKey, Span, StoredPath, StoredTable, StoredTables,
    Time, ViewId,
};

use super::ahead::ReadAhead;
use super::logs::narrowed;
use crate::past::ArchiveError;
use crate::past::extent::Extent;
use crate::past::file::{FileCursor, Key, Rows, StoredFile};
use crate::past::journal::{Outline, PeerName, Peers};

pub struct Tables {
    /// In order of time.
    pub files: Vec<Arc<StoredFile>>,
    pub time: Time,
    pub extent: Extent,
    pub outline: Arc<Outline>,
    /// By view of the catalog, its number in the files.
    pub numbers: Vec<u32>,
    pub catalog: Catalog,
}

impl StoredTables for Tables {
    fn open(&self, view: ViewId, _: Family) -> Box<dyn StoredTable> {
        let (time, outline, files) = (self.time, self.outline.clone(), self.files.clone());
        let (peers, view) = (
            Outline::peers_by_name(self.catalog.view(view)),
            self.numbers[view.index()],
        );
        let extent = self.extent.clone();
        Box::new(ReadAhead::new(move || {
            let paths = Paths {
                time,
                outline: outline.clone(),
                peers: peers.clone(),
                decided: HashSet::default(),
                wires: Default::default(),
                last_set: None,
            };
            let cursors = narrowed(&files, view, &extent)?
                .into_iter()
                .rev()
                .map(|file| (FileCursor::new(file), None))
                .collect();
            Ok(Box::new(Merge {
                view,
                extent: extent.clone(),
                cursors,
                paths,
            }))
        }))
    }
}

/// Makes paths of rows, the latest first.
struct Paths {
    time: Time,
    outline: Arc<Outline>,
    peers: Peers,
    /// The paths of the prefix that a later change has had its say on.
    decided: HashSet<(PeerName, u32), RandomState>,
    /// The set of the last row, and room for the next.
    wires: [Vec<u8>; 2],
    /// The handle of the first of those, if the excerpt has it.
    last_set: Option<AttrId>,
}

impl Paths {
    fn set(&mut self, rows: &Rows, at: usize, family: Family, excerpt: &mut Excerpt) -> AttrId {
        let [last, wire] = &mut self.wires;
        rows.sets.wire(at, family, wire);
        let handle = self
            .last_set
            .filter(|_| last == wire)
            .unwrap_or_else(|| excerpt.add_set(wire));
        std::mem::swap(last, wire);
        *self.last_set.insert(handle)
    }

    fn add(
        &mut self,
        (view, prefix): Key,
        (rows, at): (&Rows, usize),
        (name, path_id): (PeerName, u32),
        excerpt: &mut Excerpt,
    ) {
        let row = rows.get(at, prefix);
        let Some(&peer) = self.peers.get(&name).filter(|_| !row.is_withdrawal) else {
            return;
        };
        let mark = self
            .outline
            .mark(view, name, prefix.family())
            .filter(|&(time, _)| time >= row.time);
        let is_stale = mark.map_or(row.is_stale, |(_, is_stale)| is_stale);
        let attrs = self.set(rows, at, prefix.family(), excerpt);
        excerpt.add_path(StoredPath {
            key: PathKey {
                prefix,
                peer,
                path_id,
            },
            attrs,
            label: row.label,
            updated: row.updated,
            is_stale,
        });
    }

    /// Takes the rows of one prefix from one file.
    fn add_from(
        &mut self,
        cursor: &mut FileCursor,
        key: Key,
        excerpt: &mut Excerpt,
    ) -> Result<(), ArchiveError> {
        let is_table = cursor.file.name.is_table();
        for number in cursor.groups_of(key)?.rev() {
            let Some((rows, range)) = cursor.rows_of(key, number)? else {
                continue;
            };
            let mut last = None;
            for at in range.rev() {
                if !is_table && rows.time(at) > self.time {
                    continue;
                }
                let owner = rows.owner(at);
                let is_first = match is_table {
                    true => self.decided.is_empty() || !self.decided.contains(&owner),
                    false => last.replace(owner) != Some(owner) && self.decided.insert(owner),
                };
                if is_first {
                    self.add(key, (rows, at), owner, excerpt);
                }
            }
        }
        Ok(())
    }

    fn end_prefix(&mut self) {
        if !self.decided.is_empty() {
            self.decided.clear();
            self.decided.shrink_to(128);
        }
    }
}

struct Merge {
    view: u32,
    extent: Extent,
    /// The latest file first, each with its next key.
    cursors: Vec<(FileCursor, Option<Key>)>,
    paths: Paths,
}

impl StoredTable for Merge {
    fn read(&mut self, span: Span, excerpt: &mut Excerpt) -> Result<Span, Lost> {
        /// So that a step is short also where every path was withdrawn.
        const MOST_PREFIXES: usize = 4096;
        if !self.extent.covers(span) {
            return Err(Lost::NoPaths);
        }
        let last = (self.view, span.last);
        self.paths.last_set = None;
        self.paths.end_prefix();
        for (cursor, next) in &mut self.cursors {
            *next = cursor.seek((self.view, span.first), last)?;
        }
        for count in 1.. {
            let Some(key @ (_, prefix)) = self.cursors.iter().filter_map(|(_, next)| *next).min()
            else {
                break;
            };
            for (cursor, next) in self
                .cursors
                .iter_mut()
                .filter(|(_, next)| *next == Some(key))
            {
                self.paths.add_from(cursor, key, excerpt)?;
                *next = cursor.seek((self.view, prefix.successor()), last)?;
            }
            self.paths.end_prefix();
            if excerpt.is_full() || count == MOST_PREFIXES {
                return Ok(Span {
                    last: prefix,
                    ..span
                });
            }
        }
        Ok(span)
    }
}
