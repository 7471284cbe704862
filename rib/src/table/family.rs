//! The table, written once for any key.

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::displaced::DisplacedRun;
use super::key::Key;
use super::tile::{Places, Tile};
use super::tiles::{Position, Tiles};
use super::{Fate, Slots, Stored, Stretch, Struck, Table, WARM_BATCH};
use crate::{Path, PathKey, PeerId, Prefix, Span};

/// Displaced runs are handed on in lots that take well under a millisecond to release.
const RUNS_PER_LOT: usize = 128;

#[derive(Clone)]
pub(super) struct Family<K: Copy> {
    tiles: Tiles<K>,
    prefixes: u64,
    bytes: usize,
    /// The shortest prefix that it has ever had, the default route aside.
    shortest: u8,
}

impl<K: Key> Default for Family<K> {
    fn default() -> Self {
        Family { tiles: Tiles::default(), prefixes: 0, bytes: 0, shortest: u8::MAX }
    }
}

impl<K: Key> Family<K> {
    #[inline(always)]
    fn find(&self, key: K) -> Option<(Position, usize)> {
        let at = self.tiles.find(key)?;
        Some((at, self.tiles.get(at).keys.find(key).ok()?))
    }

    /// Changes a tile, and keeps count of its bytes.
    #[inline(always)]
    fn change<T>(&mut self, at: Position, change: impl FnOnce(&mut Tile<K>) -> T) -> T {
        let tile = self.tiles.get_mut(at);
        self.bytes -= tile.bytes();
        let outcome = change(tile);
        self.bytes += tile.bytes();
        outcome
    }

    fn add_tile(&mut self, low: K, tile: Tile<K>) {
        self.bytes += tile.bytes();
        self.tiles.insert(low, tile);
    }

    fn remove_tile(&mut self, at: Position) {
        self.bytes -= self.tiles.get(at).bytes();
        self.tiles.remove(at);
    }

    /// Drops the slots without a path, and splits what is left unless that has made room enough.
    fn split(&mut self, at: Position) {
        let tile = self.tiles.get(at);
        let live = tile.columns.live;
        let lower = if live.size() <= tile.len() * 7 / 8 { live } else { live.first(live.size().div_ceil(2)) };
        let (kept, moved) = (tile.subset(lower), tile.subset(live & !lower));
        self.change(at, |tile| *tile = kept);
        if moved.len() > 0 {
            self.add_tile(moved.keys.key(0), moved);
        }
    }

    /// The slot of a key, which is made if there is none.
    #[inline(always)]
    fn find_or_add(&mut self, key: K) -> (Position, usize) {
        loop {
            let Some(at) = self.tiles.find(key) else {
                self.add_tile(key, Tile::default());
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
                Err(slot) if slot == tile.len() => self.add_tile(key, Tile::default()),
                _ => self.split(at),
            }
        }
    }

    fn last_up_to(&self, key: K) -> Option<Prefix> {
        let mut at = self.tiles.find(key)?;
        let mut slots = self.tiles.get(at).keys.through(key);
        loop {
            let tile = self.tiles.get(at);
            if let Some(slot) = (slots & tile.columns.live).highest() {
                return Some(tile.keys.key(slot).unpack());
            }
            at = self.tiles.previous(at)?;
            slots = Slots::ALL;
        }
    }
}

impl<K: Key> Table for Family<K> {
    #[inline]
    fn size(&self) -> (u64, usize) {
        (self.prefixes, self.bytes)
    }

    fn get(&self, key: PathKey) -> Option<Path> {
        let (at, slot) = self.find(K::pack(key.prefix))?;
        let tile = self.tiles.get(at);
        tile.columns.get(tile.keys.place(slot), (key.peer, key.path_id))
    }

    fn stretch(&self, span: Span) -> Option<Stretch<'_>> {
        let mut at = self.tiles.find(K::pack(span.first)).filter(|_| !span.is_empty())?;
        loop {
            let Tile { keys, columns } = self.tiles.get(at);
            let slots = keys.within(span) & columns.live;
            if !slots.is_empty() {
                return Some(Stretch { keys, columns, slots });
            }
            if span.first == span.last || keys.key(0) > K::pack(span.last) {
                return None;
            }
            at = self.tiles.next(at)?;
        }
    }

    /// Any such prefix also contains the last prefix up to `target`. So if that one does not match,
    /// the search goes on from what the two have in common.
    fn longest_match(&self, mut target: Prefix) -> Option<Prefix> {
        loop {
            let candidate = self.last_up_to(K::pack(target))?;
            if candidate.contains(target) {
                return Some(candidate);
            }
            target = target.common(candidate);
            if target.length() < self.shortest {
                target = target.shortened(0);
            }
        }
    }

    fn warm(&self, keys: &[PathKey]) {
        let tile_of = |&key: &PathKey| Some((key, self.tiles.get(self.tiles.find(K::pack(key.prefix))?)));
        let tiles: ArrayVec<(PathKey, &Tile<K>), WARM_BATCH> =
            keys.iter().take(WARM_BATCH).filter_map(tile_of).collect();
        let mut sum = tiles.iter().map(|(_, tile)| tile.len() + tile.columns.bytes()).sum::<usize>() as u32;
        for (_, tile) in &tiles {
            sum ^= tile.keys.touch();
            sum ^= tile.columns.runs.iter().take(8).fold(0, |sum, run| sum ^ run.path_id);
        }
        for (key, tile) in &tiles {
            let (Ok(slot) | Err(slot)) = tile.keys.find(K::pack(key.prefix));
            if let Ok(at) = tile.columns.find_run((key.peer, key.path_id)) {
                sum ^= tile.columns.runs[at].touch(slot);
            }
        }
        std::hint::black_box(sum);
    }

    fn announce(&mut self, path: &Path) -> Stored {
        let (at, slot) = self.find_or_add(K::pack(path.prefix));
        let tile = self.tiles.get(at);
        let place = tile.keys.place(slot);
        let old = tile.columns.get(place, (path.peer, path.path_id));
        let updated = match old {
            Some(old) if old.attrs == path.attrs && !old.is_stale => return Stored::Unchanged,
            Some(old) if old.attrs == path.attrs => old.updated,
            _ => path.updated,
        };
        self.prefixes += u64::from(!tile.columns.live.has(slot));
        if path.prefix.length() > 0 {
            self.shortest = self.shortest.min(path.prefix.length());
        }
        self.change(
            at,
            #[inline(always)]
            |tile| {
                tile.columns.put(slot, &Path { updated, ..*path });
                tile.keys.set_version(slot, path.prefix_version);
            },
        );
        old.map_or(Stored::Added(place.version), Stored::Replaced)
    }

    fn amend(&mut self, path: &Path) {
        if let Some((at, slot)) = self.find(K::pack(path.prefix)) {
            self.change(at, |tile| tile.columns.put(slot, path));
        }
    }

    fn withdraw(&mut self, key: PathKey, version: u32) -> Option<Path> {
        let (at, slot) = self.find(K::pack(key.prefix))?;
        let (tile, owner) = (self.tiles.get(at), (key.peer, key.path_id));
        let old = tile.columns.get(tile.keys.place(slot), owner)?;
        self.change(at, |tile| {
            tile.columns.remove(slot, owner);
            tile.keys.set_version(slot, version);
        });
        let tile = self.tiles.get(at);
        self.prefixes -= u64::from(!tile.columns.live.has(slot));
        if tile.columns.live.is_empty() {
            self.remove_tile(at);
        } else if tile.columns.live.size() <= tile.len() / 4 {
            self.split(at);
        }
        Some(old)
    }

    fn strike(&mut self, peer: PeerId, fate: Fate) -> Struck {
        let (mut struck, mut lot) = (Struck::default(), Vec::new());
        // From the back, so that removing a tile moves none that is still to come.
        let mut next = self.tiles.last();
        while let Some(at) = next {
            next = self.tiles.previous(at);
            if self.tiles.get(at).columns.is_struck(peer, fate) {
                self.strike_tile(at, (peer, fate), &mut lot, &mut struck.loose);
            }
            if lot.len() >= RUNS_PER_LOT || next.is_none() && !lot.is_empty() {
                lot.reverse();
                lot.shrink_to_fit();
                struck.runs.push(Arc::new(std::mem::take(&mut lot)));
            }
        }
        struck
    }
}

impl<K: Key> Family<K> {
    fn strike_tile(
        &mut self,
        at: Position,
        whose: (PeerId, Fate),
        lot: &mut Vec<DisplacedRun<K>>,
        loose: &mut Vec<Path>,
    ) {
        let before = self.tiles.get(at).columns.live.size();
        let after = self.change(at, |Tile { keys, columns }| {
            let last = keys.key(columns.live.highest().unwrap_or(0));
            columns.strike(
                whose,
                |run, struck| lot.push(DisplacedRun { keys: keys.clone(), run, struck, last }),
                |path| loose.push(path.path(keys.place(path.slot.into()))),
            );
            columns.live.size()
        });
        self.prefixes -= (before - after) as u64;
        if after == 0 {
            self.remove_tile(at);
        }
    }
}
