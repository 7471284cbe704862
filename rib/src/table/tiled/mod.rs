//! The table, written once for any key.

mod storing;

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::annex::Annex;
use super::displaced::DisplacedRun;
use super::key::Key;
use super::summary::{Hint, Summary};
use super::tile::{Places, Tile};
use super::tiles::{Position, Tiles};
use super::{
    Announced, Columns, Digest, Fate, Probe, Run, Sighting, Spot, Stored, Stretch, Struck, Table,
    WARM_BATCH, matching,
};
use crate::attrs::AttrPages;
use crate::{Destination, Path, PathKey, PeerId, Span};

/// Displaced runs are handed on in lots that take well under a millisecond to release.
const RUNS_PER_LOT: usize = 128;

#[derive(Clone)]
pub(super) struct TiledTable<K: Key> {
    tiles: Tiles<K>,
    prefixes: u64,
    bytes: usize,
    /// That of the tile that changed last.
    edition: u32,
    /// The shortest prefix that it has ever had, the default route aside.
    shortest: u8,
    /// By peer, where its run was in the last tile that it added a path to.
    run_guesses: [u8; storing::GUESSES],
}

impl<K: Key> Default for TiledTable<K> {
    fn default() -> Self {
        TiledTable {
            tiles: Tiles::default(),
            prefixes: 0,
            bytes: 0,
            edition: 0,
            shortest: u8::MAX,
            run_guesses: [0; storing::GUESSES],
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
        let (tile, _) = self.tiles.get_with_summary(at);
        self.bytes -= tile.bytes();
        let outcome = change(tile);
        self.edition = self.edition.wrapping_add(1);
        tile.keys.edition = self.edition;
        self.bytes += tile.bytes();
        outcome
    }

    fn add_tile(&mut self, low: K, mut tile: Tile<K>, summary: Summary) {
        self.edition = self.edition.wrapping_add(1);
        tile.keys.edition = self.edition;
        self.bytes += tile.bytes();
        self.tiles.insert(low, tile, summary);
    }

    fn remove_tile(&mut self, at: Position) {
        self.bytes -= self.tiles.get(at).bytes();
        self.tiles.remove(at);
    }

    /// Drops the slots without a path.
    fn shrink(&mut self, at: Position) {
        self.change(at, |tile| *tile = tile.subset(tile.columns.live));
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
            let Tile { keys, columns, .. } = self.tiles.get(at);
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

    fn longest_match(&self, target: Destination) -> Option<Destination> {
        matching::longest(&self.tiles, self.shortest, target)
    }

    fn longest_matches<'a>(
        &'a self,
        targets: &[Destination],
        found: &mut ArrayVec<Option<Spot<'a>>, WARM_BATCH>,
    ) {
        matching::longest_of_each(&self.tiles, self.shortest, targets, found);
    }

    fn warm_ahead(&self, first: Destination, routes: bool) {
        if let Some(at) = self.tiles.find(K::pack(first)) {
            self.tiles.warm_ahead(at, routes);
            self.tiles
                .ahead(at, 2)
                .into_iter()
                .for_each(|soon| self.tiles.get(soon).keys.warm());
        }
    }

    fn search_columns(&self, span: Span, passes: &dyn Fn(&Columns) -> bool) -> Sighting {
        const MOST_RUNS: usize = 1024;
        let last = K::pack(span.last);
        let mut next = self.tiles.find(K::pack(span.first));
        let mut runs = 0;
        while let Some(at) = next {
            let place = || {
                if runs == 0 {
                    span.first
                } else {
                    self.tiles.low(at).unpack()
                }
            };
            let columns = &self.tiles.get(at).columns;
            if runs >= MOST_RUNS {
                return Sighting::NothingBefore(place());
            }
            if passes(columns) {
                return Sighting::Found(place());
            }
            self.tiles.warm_ahead(at, true);
            runs += 1 + columns.runs.len() + columns.loose.len() / 32;
            next = self
                .tiles
                .next(at)
                .filter(|&next| self.tiles.low(next) <= last);
        }
        Sighting::Nothing
    }

    fn start_of_later_tile(&self, first: Destination, tiles: usize) -> Option<Destination> {
        let later = self.tiles.ahead(self.tiles.find(K::pack(first))?, tiles)?;
        Some(self.tiles.low(later).unpack())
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
            for Tile { keys, columns, .. } in tiles {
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

    fn search_summaries(&self, span: Span, hint: &Hint) -> Sighting {
        const MOST_GROUPS: usize = 256;
        let last = K::pack(span.last);
        let Some(start) = self.tiles.find(K::pack(span.first)) else {
            return Sighting::Nothing;
        };
        let mut at = start;
        for _ in 0..MOST_GROUPS {
            match self.tiles.fitting_in_group(at, hint) {
                Some(found) if found == start => return Sighting::Found(span.first),
                Some(found) if self.tiles.low(found) > last => return Sighting::Nothing,
                Some(found) => return Sighting::Found(self.tiles.low(found).unpack()),
                None => {}
            }
            match self.tiles.next_group(at) {
                Some(next) if self.tiles.low(next) <= last => at = next,
                _ => return Sighting::Nothing,
            }
        }
        Sighting::NothingBefore(self.tiles.low(at).unpack())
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
        if self.tiles.is_empty() {
            return;
        }
        let keys = prefixes.iter().take(WARM_BATCH);
        let keys: ArrayVec<K, WARM_BATCH> = keys.map(|&prefix| K::pack(prefix)).collect();
        let mut places = ArrayVec::<Position, WARM_BATCH>::new();
        self.tiles.find_all(&keys, &mut places);
        let tiles = keys.into_iter().zip(places);
        let tiles: ArrayVec<(K, &Tile<K>), WARM_BATCH> =
            tiles.map(|(key, at)| (key, self.tiles.get(at))).collect();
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

    fn announce(&mut self, announced: Announced<'_>, version: u32, outcomes: &mut Vec<Stored>) {
        self.store(announced, version, outcomes);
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
            self.shrink(at);
        }
        Some(old)
    }

    fn strike(&mut self, peer: PeerId, fate: Fate) -> Struck {
        let (mut struck, mut lot) = (Struck::default(), Vec::new());
        // From the back, so that removing a tile moves none that is still to come.
        let mut next = self.tiles.last();
        while let Some(at) = next {
            next = self.tiles.previous(at);
            if self.tiles.summary(at).may_have_peer(peer)
                && self.tiles.get(at).columns.is_struck(peer, fate)
            {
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

    fn compact(&mut self, first: Destination, pages: &AttrPages) -> Option<Destination> {
        const ENOUGH_PATHS: usize = 4096;
        let start = self.tiles.find(K::pack(first))?;
        let mut paths = Vec::new();
        let mut taken = Vec::new();
        for at in self.tiles.rest_of_group(start) {
            let Tile { keys, columns } = self.tiles.get(at);
            columns
                .live
                .for_each(|slot| columns.read(keys.place(slot), &mut paths));
            taken.push(at);
            if paths.len() >= ENOUGH_PATHS {
                break;
            }
        }
        let next = self
            .tiles
            .next(*taken.last()?)
            .map(|next| self.tiles.low(next).unpack());
        let mut tiles = Vec::<Tile<K>>::new();
        for of_prefix in paths.chunk_by(|a, b| a.prefix == b.prefix) {
            match tiles.last_mut() {
                Some(tile) if !tile.is_full() => tile.push_prefix(of_prefix),
                _ => tiles.push_mut(Tile::default()).push_prefix(of_prefix),
            }
        }
        // The first stays, so that the others' prefixes belong in its group.
        taken[1..].iter().rev().for_each(|&at| self.remove_tile(at));
        for (number, tile) in tiles.into_iter().enumerate() {
            let summary = Summary::of(&tile.columns, pages);
            if number == 0 {
                *self.tiles.get_with_summary(start).1 = summary;
                self.change(start, |old| *old = tile);
            } else {
                self.add_tile(tile.keys.key(0), tile, summary);
            }
        }
        next
    }
}

impl<K: Key> TiledTable<K> {
    fn strike_tile(
        &mut self,
        at: Position,
        whose: (PeerId, Fate),
        lot: &mut Vec<DisplacedRun<K>>,
        loose: &mut Vec<Path>,
    ) {
        let before = self.tiles.get(at).columns.live.size();
        let after = self.change(at, |tile| {
            let Tile { keys, columns, .. } = tile;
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
