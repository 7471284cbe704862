//! The tiles of a table in order, under a copy-on-write index of two levels.

use triomphe::Arc;

use super::key::Key;
use super::tile::Tile;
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

    fn insert(&mut self, at: usize, low: K, child: T) {
        self.lows.insert(at, low);
        self.children.insert(at, child);
    }

    fn remove(&mut self, at: usize) {
        self.lows.remove(at);
        self.children.remove(at);
    }
}

type Group<K> = Level<K, Arc<Tile<K>>>;

/// Where a tile is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Position {
    group: usize,
    tile: usize,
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

    /// For a position that may be outdated.
    #[inline(always)]
    pub fn try_get(&self, at: Position) -> Option<&Tile<K>> {
        self.0
            .children
            .get(at.group)?
            .children
            .get(at.tile)
            .map(|tile| &**tile)
    }

    #[inline(always)]
    pub fn get(&self, at: Position) -> &Tile<K> {
        &self.0.children[at.group].children[at.tile]
    }

    #[inline(always)]
    fn group_mut(&mut self, group: usize) -> &mut Group<K> {
        make_mut(&mut make_mut(&mut self.0).children[group])
    }

    #[inline(always)]
    pub fn get_mut(&mut self, at: Position) -> &mut Tile<K> {
        make_mut(&mut self.group_mut(at.group).children[at.tile])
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
    pub fn insert(&mut self, low: K, tile: Tile<K>) {
        let Some(at) = self.find(low) else {
            let group = Level {
                lows: vec![low],
                children: vec![Arc::new(tile)],
            };
            return make_mut(&mut self.0).insert(0, low, Arc::new(group));
        };
        let group = self.group_mut(at.group);
        group.insert(at.tile + 1, low, Arc::new(tile));
        if group.lows.len() == MOST_IN_GROUP {
            let lows = group.lows.split_off(MOST_IN_GROUP / 2);
            let children = group.children.split_off(MOST_IN_GROUP / 2);
            make_mut(&mut self.0).insert(at.group + 1, lows[0], Arc::new(Level { lows, children }));
        }
    }

    /// Earlier positions stay as they are.
    pub fn remove(&mut self, at: Position) {
        let group = self.group_mut(at.group);
        group.remove(at.tile);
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
