//! The table, written once for any key.

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::annex::Annex;
use super::columns::Place;
use super::displaced::DisplacedRun;
use super::key::Key;
use super::tile::{Places, Tile};
use super::tiles::{Position, Tiles};
use super::{
    Digest, Fate, MOST_ANNOUNCED, Probe, Run, Sighting, Slots, Stored, Stretch, Struck, Table,
    WARM_BATCH,
};
use crate::attrs::AttrPages;
use crate::cache::warm_ends;
use crate::{Destination, Path, PathKey, PeerId, Span};

/// Displaced runs are handed on in lots that take well under a millisecond to release.
const RUNS_PER_LOT: usize = 128;
/// Peers beyond this many share guesses.
const GUESSES: usize = 64;

#[derive(Clone)]
pub(super) struct TiledTable<K: Key> {
    tiles: Tiles<K>,
    prefixes: u64,
    bytes: usize,
    /// The shortest prefix that it has ever had, the default route aside.
    shortest: u8,
    /// By peer, where its run was in the last tile that it added a path to.
    run_guesses: [u8; GUESSES],
}

impl<K: Key> Default for TiledTable<K> {
    fn default() -> Self {
        TiledTable {
            tiles: Tiles::default(),
            prefixes: 0,
            bytes: 0,
            shortest: u8::MAX,
            run_guesses: [0; GUESSES],
        }
    }
}

impl<K: Key> TiledTable<K> {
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
        let lower = if live.size() <= tile.len() * 7 / 8 {
            live
        } else {
            live.first(live.size().div_ceil(2))
        };
        let (kept, moved) = (tile.subset(lower), tile.subset(live & !lower));
        self.change(at, |tile| *tile = kept);
        if moved.len() > 0 {
            self.add_tile(moved.keys.key(0), moved);
        }
    }

    /// The slot of a key, which is made if there is none.
    #[inline(always)]
    fn find_or_add(&mut self, key: K, guess: Position) -> (Position, usize) {
        loop {
            let Some(at) = self.tiles.find_near(guess, key) else {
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
                Err(slot) if slot == tile.len() && self.tiles.next(at).is_none() => {
                    self.add_tile(key, Tile::default())
                }
                _ => self.split(at),
            }
        }
    }

    fn last_up_to(&self, key: K) -> Option<Destination> {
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

    /// The first tile after this one that a search must look at. The index alone tells.
    #[inline(always)]
    fn next_wanted(&self, at: Position, probe: &dyn Probe) -> Option<Position> {
        let next = self.tiles.next(at)?;
        probe
            .next_wanted(self.tiles.low(next).unpack())
            .map_or(Some(next), |wanted| {
                self.tiles.find_near(next, K::pack(wanted))
            })
    }
}

impl<K: Key> Table for TiledTable<K> {
    fn size(&self) -> (u64, usize) {
        (self.prefixes, self.bytes)
    }

    fn get(&self, key: PathKey) -> Option<Path> {
        let (at, slot) = self.find(K::pack(key.prefix))?;
        let tile = self.tiles.get(at);
        tile.columns
            .get(tile.keys.place(slot), (key.peer, key.path_id))
    }

    fn stretch(&self, span: Span) -> Option<Stretch<'_>> {
        let mut at = self
            .tiles
            .find(K::pack(span.first))
            .filter(|_| !span.is_empty())?;
        loop {
            let Tile { keys, columns } = self.tiles.get(at);
            let slots = keys.within(span) & columns.live;
            if !slots.is_empty() {
                return Some(Stretch {
                    keys,
                    columns,
                    slots,
                });
            }
            if span.first == span.last || keys.key(0) > K::pack(span.last) {
                return None;
            }
            at = self.tiles.next(at)?;
        }
    }

    /// Any such prefix also contains the last prefix up to `target`. So if that one does not match,
    /// the search goes on from what the two have in common.
    fn longest_match(&self, mut target: Destination) -> Option<Destination> {
        loop {
            let candidate = self.last_up_to(K::pack(target))?;
            if candidate.contains(target) {
                return Some(candidate);
            }
            if !candidate.is_beside(target) || candidate.ip().afi() != target.ip().afi() {
                return None;
            }
            target = target.with_ip(target.ip().common(candidate.ip()));
            if target.ip().length() < self.shortest {
                target = target.shortened(0);
            }
        }
    }

    fn search(&self, span: Span, probe: &dyn Probe) -> Sighting {
        /// In tiles that are passed over. One whose keys are read counts for more.
        const MOST_WORK: usize = 8192;
        const READING: usize = 32;
        let (last, mut next, mut work) =
            (K::pack(span.last), self.tiles.find(K::pack(span.first)), 0);
        while let Some(first) = next {
            if work >= MOST_WORK {
                return Sighting::NothingBefore(self.tiles.low(first).unpack());
            }
            // The longer it finds nothing, the more digests it fetches at once.
            let mut tiles = ArrayVec::<&Tile<K>, WARM_BATCH>::new();
            while let Some(at) = next.filter(|_| tiles.len() <= work && !tiles.is_full()) {
                tiles.push(self.tiles.get(at));
                self.tiles
                    .get(at)
                    .keys
                    .annex
                    .digest()
                    .into_iter()
                    .for_each(Digest::warm);
                next = self
                    .next_wanted(at, probe)
                    .filter(|&at| self.tiles.low(at) <= last);
            }
            for Tile { keys, columns } in tiles {
                work += 1;
                if keys
                    .annex
                    .digest()
                    .is_none_or(|digest| probe.may_match(digest))
                {
                    let mut prefixes =
                        (keys.within(span) & columns.live).map(|slot| keys.key(slot).unpack());
                    if let Some(found) = prefixes.find(|&prefix| probe.matches(prefix)) {
                        return Sighting::Found(found);
                    }
                    work += READING;
                }
            }
        }
        Sighting::Nothing
    }

    fn landmarks(&self, most: usize) -> Vec<Destination> {
        let lows = self.tiles.group_lows();
        lows.iter()
            .rev()
            .step_by(lows.len().div_ceil(most).max(1))
            .map(|low| low.unpack())
            .collect()
    }

    /// Each stage asks for what the next one reads.
    fn warm(&self, prefixes: &[Destination], sets: Option<&AttrPages>) {
        let keys = prefixes
            .iter()
            .take(WARM_BATCH)
            .map(|&prefix| K::pack(prefix));
        let tiles = keys.filter_map(|key| Some((key, self.tiles.get(self.tiles.find(key)?))));
        let tiles: ArrayVec<(K, &Tile<K>), WARM_BATCH> =
            tiles.inspect(|(_, tile)| warm_ends(*tile)).collect();
        tiles.iter().for_each(|(_, tile)| tile.warm());
        let Some(sets) = sets else { return };
        let slots = tiles.iter().filter_map(|&(key, tile)| {
            Some((tile.keys.through(key).highest()?, &tile.columns.runs))
        });
        let slots: ArrayVec<(usize, &Vec<Run>), WARM_BATCH> = slots.collect();
        for &(slot, runs) in &slots {
            runs.iter().for_each(|run| run.warm_slot(slot));
        }
        for &(slot, runs) in &slots {
            runs.iter()
                .filter(|run| run.present.has(slot))
                .for_each(|run| sets.warm(run.route(slot).attrs()));
        }
    }

    fn announce(&mut self, paths: &[Path], mut version: u32, outcomes: &mut Vec<Stored>) {
        /// By how many prefixes the fetching of a run is ahead of its change. That of its tile is twice as far.
        const LEAD: usize = 4;
        let mut groups = ArrayVec::<Group<'_>, MOST_ANNOUNCED>::new();
        for paths in paths.chunk_by(|a, b| a.prefix == b.prefix) {
            let (key, before) = (
                K::pack(paths[0].prefix),
                groups.last().map(|group| group.tile),
            );
            let tile = self
                .tiles
                .find_near(before.unwrap_or_default(), key)
                .unwrap_or_default();
            self.tiles.try_get(tile).into_iter().for_each(warm_ends);
            groups.push(Group {
                paths,
                tile,
                is_cold: before != Some(tile),
            });
        }
        for lead in 0..groups.len() + 2 * LEAD {
            let behind = |distance| groups.get(lead.wrapping_sub(distance));
            if let Some(tile) = behind(0).and_then(|group| self.cold_tile(group)) {
                tile.warm();
            }
            if let Some(
                group @ Group {
                    paths: [path, ..], ..
                },
            ) = behind(LEAD)
                && let Some(Tile { columns, .. }) = self.cold_tile(group)
                && let Ok(at) = columns.find_run((path.peer, path.path_id))
            {
                columns.runs[at].warm();
            }
            if let Some(group) = behind(2 * LEAD) {
                self.announce_group(group, &mut version, outcomes);
            }
        }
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
            tile.remove(slot, owner);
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

/// Paths of one prefix that are announced one after another.
struct Group<'a> {
    paths: &'a [Path],
    /// Where it belonged before the first group was stored.
    tile: Position,
    /// Whether the group before it is in another tile.
    is_cold: bool,
}

impl<K: Key> TiledTable<K> {
    #[inline(always)]
    fn cold_tile(&self, group: &Group<'_>) -> Option<&Tile<K>> {
        self.tiles.try_get(group.tile).filter(|_| group.is_cold)
    }

    #[inline(always)]
    fn announce_group(&mut self, group: &Group<'_>, version: &mut u32, outcomes: &mut Vec<Stored>) {
        let prefix = group.paths[0].prefix;
        let (at, slot) = self.find_or_add(K::pack(prefix), group.tile);
        if prefix.ip().length() > 0 {
            self.shortest = self.shortest.min(prefix.ip().length());
        }
        let tile = self.tiles.get_mut(at);
        self.prefixes += u64::from(!tile.columns.live.has(slot));
        self.bytes -= tile.bytes();
        let mut prefix_version = tile.keys.version(slot);
        for path in group.paths {
            if tile.columns.join_run(
                slot,
                path,
                &mut self.run_guesses[path.peer.index() % GUESSES],
            ) {
                outcomes.push(Stored::Added(prefix_version));
            } else {
                outcomes.push(tile.columns.announce(
                    Place {
                        version: prefix_version,
                        ..tile.keys.place(slot)
                    },
                    path,
                ));
            }
            if !matches!(outcomes.last(), Some(Stored::Unchanged)) {
                *version = version.wrapping_add(1);
                prefix_version = *version;
                tile.set_label(slot, path);
            }
        }
        tile.keys.set_version(slot, prefix_version);
        self.bytes += tile.bytes();
    }

    fn strike_tile(
        &mut self,
        at: Position,
        whose: (PeerId, Fate),
        lot: &mut Vec<DisplacedRun<K>>,
        loose: &mut Vec<Path>,
    ) {
        let before = self.tiles.get(at).columns.live.size();
        let after = self.change(at, |tile| {
            let Tile { keys, columns } = tile;
            let last = keys.key(columns.live.highest().unwrap_or(0));
            columns.strike(
                whose,
                |run, struck| {
                    lot.push(DisplacedRun {
                        keys: keys.clone(),
                        run,
                        struck,
                        last,
                    })
                },
                |path| loose.push(path.path(keys.place(path.slot.into()))),
            );
            tile.tidy_labels();
            tile.columns.live.size()
        });
        self.prefixes -= (before - after) as u64;
        if after == 0 {
            self.remove_tile(at);
        }
    }
}
