//! The runs of a peer as they were before all its paths changed at once.
//!
//! They are kept whole, so that a full peer leaves in a few thousand steps and not a million.

use super::key::Key;
use super::routes::Route;
use super::run::Run;
use super::slots::Slots;
use super::tile::{Keys, Places};
use crate::{Destination, Path, Span};

/// Runs of any family, in order of their tiles. A tile may have several.
pub(crate) trait Displaced: Send + Sync {
    fn span(&self) -> Span;
    fn paths(&self) -> usize;
    fn bytes(&self) -> usize;
    /// Passes on each route with the number of its paths.
    fn for_each_route(&self, each: &mut dyn FnMut(Route, u32));
    /// Appends, in order, the paths from `from` on of the first tile that has any.
    fn read_tile(&self, from: Destination, paths: &mut Vec<Path>);
}

pub(super) struct DisplacedRun<K: Key> {
    pub keys: Keys<K>,
    pub run: Run,
    /// The slots that changed. Never empty.
    pub struck: Slots,
    /// The last key of its tile.
    pub last: K,
}

impl<K: Key> Displaced for Vec<DisplacedRun<K>> {
    fn span(&self) -> Span {
        let first = self.first().map_or(K::default(), |first| first.keys.key(0));
        let last = self.last().map_or(K::default(), |last| last.last);
        Span {
            first: first.unpack(),
            last: last.unpack(),
        }
    }

    fn paths(&self) -> usize {
        self.iter().map(|one| one.struck.size()).sum()
    }

    fn bytes(&self) -> usize {
        self.iter()
            .map(|one| size_of_val(one) + one.keys.bytes() + one.run.bytes())
            .sum()
    }

    fn for_each_route(&self, each: &mut dyn FnMut(Route, u32)) {
        for one in self {
            for (route, slots) in one.run.stretches() {
                let struck = slots & one.struck;
                if !struck.is_empty() {
                    each(route, struck.size() as u32);
                }
            }
        }
    }

    fn read_tile(&self, from: Destination, paths: &mut Vec<Path>) {
        let start = paths.len();
        let later = &self[self.partition_point(|one| one.last < K::pack(from))..];
        for of_tile in later.chunk_by(|a, b| a.last == b.last) {
            for one in of_tile {
                let slots = one.struck
                    & one.keys.within(Span {
                        first: from,
                        last: one.last.unpack(),
                    });
                paths.extend(slots.map(|slot| one.keys.place(slot).path_in(&one.run)));
            }
            if paths.len() > start {
                return paths[start..].sort_by_key(|path| path.prefix);
            }
        }
    }
}
