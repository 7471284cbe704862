//! The tiles of a table in order, under a copy-on-write index of two levels.

use std::ops::Range;

use arrayvec::ArrayVec;
use triomphe::Arc;

use super::columns::{insert_tightly, shrink_if_sparse};
use super::key::Key;
use super::summary::{Hint, Summary};
use super::tile::Tile;
use crate::cache::{warm_all, warm_ends};
use crate::cow_vec::make_mut;

const MOST_IN_GROUP: usize = 128;

/// Children, each with the lowest key that belongs in it. The first child also takes all lower keys.
#[derive(Clone)]
struct Level<K, T> {
    lows: Vec<K>,
    children: Vec<T>,
}

impl<K, T> Default for Level<K, T> {
    fn default() -> Self {
        Level {
            lows: Vec::new(),
            children: Vec::new(),
        }
    }
}

impl<K: Key, T> Level<K, T> {
    #[inline(always)]
    fn find(&self, key: K) -> usize {
        match self.lows.as_slice() {
            // Tables often arrive in order.
            [.., last] if *last <= key => self.lows.len() - 1,
            [_, later @ ..] => later.partition_point(|&low| low <= key),
            [] => 0,
        }
    }

    /// Whether [`find`](Self::find) would give `at`.
    #[inline(always)]
    fn holds(&self, at: usize, key: K) -> bool {
        let is_from_start = self.lows.get(at).is_some_and(|&low| at == 0 || low <= key);
        is_from_start && self.lows.get(at + 1).is_none_or(|&next| key < next)
    }

    /// Passes on each stretch of the keys in `range` that belong in one child, with the place of that.
    #[inline(always)]
    fn divide(
        &self,
        keys: &[K],
        mut range: Range<usize>,
        mut each: impl FnMut(usize, Range<usize>),
    ) {
        while let Some(first) = range.next() {
            let at = self.find(keys[first]);
            let later = keys[range.clone()].iter();
            range.start += later.take_while(|&&key| self.holds(at, key)).count();
            each(at, first..range.start);
        }
    }

    fn insert(&mut self, at: usize, low: K, child: T) {
        insert_tightly(&mut self.lows, at, low);
        insert_tightly(&mut self.children, at, child);
    }

    fn remove(&mut self, at: usize) {
        self.lows.remove(at);
        self.children.remove(at);
    }
}

#[derive(Clone)]
struct Entry<K: Key> {
    tile: Arc<Tile<K>>,
    summary: Summary,
}

type Group<K> = Level<K, Entry<K>>;

/// What the index takes for each tile.
pub(super) const fn entry_bytes<K: Key>() -> usize {
    size_of::<K>() + size_of::<Entry<K>>()
}

/// Where a tile is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Position {
    group: usize,
    tile: usize,
}

impl Position {
    /// A small number that no other has.
    pub fn number(self) -> usize {
        self.group * MOST_IN_GROUP + self.tile
    }
}

/// Some keys of a list that follow each other, and belong in one tile.
pub(super) struct Visit {
    pub at: Position,
    pub keys: Range<usize>,
}

/// No group is empty.
#[derive(Clone, Default)]
pub(super) struct Tiles<K: Key>(Arc<Level<K, Arc<Group<K>>>>);

impl<K: Key> Tiles<K> {
    /// That of the tile in which a key belongs. `None` if there is no tile.
    #[inline(always)]
    pub fn find(&self, key: K) -> Option<Position> {
        let group = self.0.find(key);
        Some(Position {
            group,
            tile: self.0.children.get(group)?.find(key),
        })
    }

    /// The same, and quicker if it is at `guess`, which may be any position.
    #[inline(always)]
    pub fn find_near(&self, guess: Position, key: K) -> Option<Position> {
        let is_right =
            self.0.holds(guess.group, key) && self.0.children[guess.group].holds(guess.tile, key);
        if is_right {
            Some(guess)
        } else {
            self.find(key)
        }
    }

    /// Cuts keys into visits, and fetches their tiles. Without any tile, all are one visit.
    ///
    /// Each pass asks for what the next one reads, so that the cache misses of all keys overlap.
    #[inline(always)]
    pub fn plan_visits<const N: usize>(&self, keys: &[K], visits: &mut ArrayVec<Visit, N>) {
        let root = &*self.0;
        if root.children.is_empty() {
            return visits.push(Visit {
                at: Position::default(),
                keys: 0..keys.len(),
            });
        }
        let mut groups = ArrayVec::<(usize, Range<usize>), N>::new();
        root.divide(keys, 0..keys.len(), |group, own| {
            warm_ends(&*root.children[group]);
            groups.push((group, own));
        });
        for (group, _) in &groups {
            warm_all(&root.children[*group].lows);
        }
        for (group, own) in groups {
            let level = &root.children[group];
            level.divide(keys, own, |tile, keys| {
                warm_ends(&level.children[tile]);
                let at = Position { group, tile };
                visits.push(Visit { at, keys });
            });
        }
        for visit in visits {
            self.get(visit.at).warm_self();
        }
    }

    /// Appends the position of each key's tile, and fetches those tiles. There must be one.
    #[inline(always)]
    pub fn find_all<const N: usize>(&self, keys: &[K], found: &mut ArrayVec<Position, N>) {
        let mut visits = ArrayVec::<_, N>::new();
        self.plan_visits(keys, &mut visits);
        for visit in visits {
            found.extend(visit.keys.map(|_| visit.at));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.children.is_empty()
    }

    /// For a position that may be outdated.
    #[inline(always)]
    pub fn try_get(&self, at: Position) -> Option<&Tile<K>> {
        self.0
            .children
            .get(at.group)?
            .children
            .get(at.tile)
            .map(|entry| &*entry.tile)
    }

    #[inline(always)]
    pub fn get(&self, at: Position) -> &Tile<K> {
        &self.0.children[at.group].children[at.tile].tile
    }

    #[inline(always)]
    fn group_mut(&mut self, group: usize) -> &mut Group<K> {
        make_mut(&mut make_mut(&mut self.0).children[group])
    }

    #[inline(always)]
    pub fn get_with_summary(&mut self, at: Position) -> (&mut Tile<K>, &mut Summary) {
        let entry = &mut self.group_mut(at.group).children[at.tile];
        (make_mut(&mut entry.tile), &mut entry.summary)
    }

    #[inline(always)]
    pub fn summary(&self, at: Position) -> &Summary {
        &self.0.children[at.group].children[at.tile].summary
    }

    /// The first tile from `at` on that fits a hint, if it is in the same group.
    #[inline]
    pub fn fitting_in_group(&self, at: Position, hint: &Hint) -> Option<Position> {
        let later = &self.0.children[at.group].children[at.tile..];
        let passed = later.iter().position(|entry| entry.summary.fits(hint))?;
        Some(Position {
            tile: at.tile + passed,
            ..at
        })
    }

    /// Fetches what a walk that has come to a tile will read soon: with `routes`, all of those too.
    ///
    /// Each of three later tiles is one step further from being read, and has had the step before this one.
    #[inline(always)]
    pub fn warm_ahead(&self, at: Position, routes: bool) {
        let ahead = |tiles| self.ahead(at, tiles).map(|at| self.get(at));
        ahead(6).into_iter().for_each(Tile::warm_self);
        if let Some(tile) = ahead(4) {
            warm_all(&tile.columns.runs);
            warm_all(&tile.columns.loose);
        }
        if let Some(tile) = ahead(2).filter(|_| routes) {
            tile.columns.warm();
        }
    }

    /// The first tile of the next group. It fetches the summaries of that one.
    pub fn next_group(&self, at: Position) -> Option<Position> {
        let group = at.group + 1;
        warm_all(&self.0.children.get(group)?.children);
        Some(Position { group, tile: 0 })
    }

    pub fn next(&self, at: Position) -> Option<Position> {
        if at.tile + 1 < self.0.children[at.group].children.len() {
            return Some(Position {
                tile: at.tile + 1,
                ..at
            });
        }
        (at.group + 1 < self.0.children.len()).then_some(Position {
            group: at.group + 1,
            tile: 0,
        })
    }

    /// This one and those after it in its group.
    pub fn rest_of_group(&self, at: Position) -> impl Iterator<Item = Position> + use<K> {
        (at.tile..self.0.children[at.group].children.len()).map(move |tile| Position { tile, ..at })
    }

    /// That so many tiles further on.
    #[inline(always)]
    pub fn ahead(&self, mut at: Position, tiles: usize) -> Option<Position> {
        at.tile += tiles;
        while let Some(beyond) = at
            .tile
            .checked_sub(self.0.children.get(at.group)?.children.len())
        {
            at = Position {
                group: at.group + 1,
                tile: beyond,
            };
        }
        Some(at)
    }

    pub fn previous(&self, at: Position) -> Option<Position> {
        if at.tile > 0 {
            return Some(Position {
                tile: at.tile - 1,
                ..at
            });
        }
        let group = at.group.checked_sub(1)?;
        Some(Position {
            group,
            tile: self.0.children[group].children.len() - 1,
        })
    }

    /// Adds a tile for the keys from `low` on, after the one that had them. Positions change.
    pub fn insert(&mut self, low: K, tile: Tile<K>, summary: Summary) {
        let entry = Entry {
            tile: Arc::new(tile),
            summary,
        };
        let Some(at) = self.find(low) else {
            let group = Level {
                lows: vec![low],
                children: vec![entry],
            };
            return make_mut(&mut self.0).insert(0, low, Arc::new(group));
        };
        let group = self.group_mut(at.group);
        group.insert(at.tile + 1, low, entry);
        if group.lows.len() == MOST_IN_GROUP {
            let lows = group.lows.split_off(MOST_IN_GROUP / 2);
            let children = group.children.split_off(MOST_IN_GROUP / 2);
            group.lows.shrink_to_fit();
            group.children.shrink_to_fit();
            make_mut(&mut self.0).insert(at.group + 1, lows[0], Arc::new(Level { lows, children }));
        }
    }

    /// Earlier positions stay as they are.
    pub fn remove(&mut self, at: Position) {
        let group = self.group_mut(at.group);
        group.remove(at.tile);
        shrink_if_sparse(&mut group.lows);
        shrink_if_sparse(&mut group.children);
        if group.lows.is_empty() {
            make_mut(&mut self.0).remove(at.group);
        }
    }

    /// The lowest key that belongs in any tile but the first.
    pub fn low(&self, at: Position) -> K {
        if at.tile == 0 {
            self.0.lows[at.group]
        } else {
            self.0.children[at.group].lows[at.tile]
        }
    }

    /// The lowest key of each group.
    pub fn group_lows(&self) -> &[K] {
        &self.0.lows
    }

    pub fn last(&self) -> Option<Position> {
        self.previous(Position {
            group: self.0.children.len(),
            tile: 0,
        })
    }
}
