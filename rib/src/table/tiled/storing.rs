//! Puts announced paths into their tiles. Neighbouring paths mostly share one, which is then found and opened once.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::TiledTable;
use crate::attrs::AttrPages;
use crate::table::key::Key;
use crate::table::summary::Summary;
use crate::table::tile::Tile;
use crate::table::tiles::Position;
use crate::table::{Announced, MOST_ANNOUNCED, Stored};

/// Peers beyond this many share guesses of where their runs are.
pub(super) const GUESSES: usize = 64;

/// The paths of one call, and how far it has come.
struct Job<'a, K> {
    announced: Announced<'a>,
    /// One for each path.
    keys: &'a [K],
    /// That of the last change.
    version: u32,
    outcomes: &'a mut Vec<Stored>,
}

impl<K: Key> TiledTable<K> {
    /// See [`Table::announce`](crate::table::Table::announce).
    pub(super) fn store(
        &mut self,
        announced: Announced<'_>,
        version: u32,
        outcomes: &mut Vec<Stored>,
    ) {
        /// By how many visits the fetching of a run is ahead of its change. That of its tile is twice as far.
        const LEAD: usize = 3;
        let keys = announced.paths.iter().map(|path| K::pack(path.prefix));
        let keys = ArrayVec::<K, MOST_ANNOUNCED>::from_iter(keys);
        let mut visits = ArrayVec::<_, MOST_ANNOUNCED>::new();
        self.tiles.plan_visits(&keys, &mut visits);
        let mut job = Job {
            announced,
            keys: &keys,
            version,
            outcomes,
        };
        for lead in 0..visits.len() + 2 * LEAD {
            let behind = |distance| visits.get(lead.wrapping_sub(distance));
            if let Some(tile) = behind(0).and_then(|visit| self.tiles.try_get(visit.at)) {
                tile.warm();
            }
            if let Some(visit) = behind(LEAD)
                && let Some(Tile { columns, .. }) = self.tiles.try_get(visit.at)
                && let path = &announced.paths[visit.keys.start]
                && let Ok(at) = columns.find_run((path.peer, path.path_id))
            {
                columns.runs[at].warm();
            }
            if let Some(visit) = behind(2 * LEAD) {
                let mut rest = visit.keys.clone();
                while !rest.is_empty() {
                    let place = self.find_or_add(keys[rest.start], visit.at, announced.pages);
                    rest.start = self.fill(place, rest.clone(), &mut job);
                }
            }
        }
    }

    /// The slot of a key, which is made if there is none. Its tile is likely to be at `guess`.
    #[inline(always)]
    fn find_or_add(&mut self, key: K, guess: Position, pages: &AttrPages) -> (Position, usize) {
        loop {
            let Some(at) = self.tiles.find_near(guess, key) else {
                self.add_tile(key, Tile::default(), Summary::default());
                continue;
            };
            let tile = self.tiles.get(at);
            match tile.keys.find(key) {
                Ok(slot) if !tile.is_crowded() => return (at, slot),
                Err(slot) if !tile.is_full() => {
                    self.change(at, |tile| tile.insert_key(slot, key));
                    return (at, slot);
                }
                // A table that arrives in order never comes back, so the tile stays full.
                Err(slot) if slot == tile.len() && self.tiles.next(at).is_none() => {
                    self.add_tile(key, Tile::default(), Summary::default())
                }
                _ => self.split(at, pages),
            }
        }
    }

    /// Makes room in a tile: by dropping slots if enough have no path, and else by moving half of it to another.
    #[inline(never)]
    fn split(&mut self, at: Position, pages: &AttrPages) {
        let tile = self.tiles.get(at);
        let live = tile.columns.live;
        if live.size() <= tile.len() * 7 / 8 {
            return self.shrink(at);
        }
        let lower = live.first(live.size().div_ceil(2));
        let kept = tile.subset(lower);
        let moved = tile.subset(live & !lower);
        *self.tiles.get_with_summary(at).1 = Summary::of(&kept.columns, pages);
        self.change(at, |tile| *tile = kept);
        if moved.len() > 0 {
            let summary = Summary::of(&moved.columns, pages);
            self.add_tile(moved.keys.key(0), moved, summary);
        }
    }

    /// Stores the first of some paths in its slot, and as many of the next as that tile takes. Returns where it stopped.
    #[inline(always)]
    fn fill(
        &mut self,
        (at, mut slot): (Position, usize),
        paths: Range<usize>,
        job: &mut Job<'_, K>,
    ) -> usize {
        let mut key = job.keys[paths.start];
        let lowest = key;
        let end = self.tiles.next(at).map(|next| self.tiles.low(next));
        let (tile, summary) = self.tiles.get_with_summary(at);
        self.edition = self.edition.wrapping_add(1);
        tile.keys.edition = self.edition;
        self.bytes -= tile.bytes();
        self.prefixes -= tile.columns.live.size() as u64;
        let mut next = paths.start;
        while next < paths.end {
            if job.keys[next] != key {
                key = job.keys[next];
                let is_inside = key >= lowest && end.is_none_or(|end| key < end);
                match is_inside.then(|| tile.slot_for(key, slot + 1)).flatten() {
                    Some(found) => slot = found,
                    None => break,
                }
            }
            let path = &job.announced.paths[next];
            let length = path.prefix.ip().length();
            if length > 0 {
                self.shortest = self.shortest.min(length);
            }
            summary.add(path.peer, job.announced.origins[next]);
            let guess = &mut self.run_guesses[path.peer.index() % GUESSES];
            if tile.announce(slot, path, guess, job.outcomes) {
                job.version = job.version.wrapping_add(1);
                tile.keys.set_version(slot, job.version);
            }
            next += 1;
        }
        self.prefixes += tile.columns.live.size() as u64;
        self.bytes += tile.bytes();
        next
    }
}
