//! Longest matches.
//!
//! Any prefix that contains a target also contains the last prefix up to that target. So if that one does not match,
//! the search goes on from what the two have in common.

use std::ops::ControlFlow;

use arrayvec::ArrayVec;

use super::key::Key;
use super::tiles::{Position, Tiles};
use super::{Slots, Spot, Stretch, WARM_BATCH};
use crate::Destination;

/// The last prefix with a path up to a key, which belongs in the tile `at`.
#[inline(always)]
fn last_up_to<K: Key>(tiles: &Tiles<K>, mut at: Position, key: K) -> Option<(Position, usize)> {
    let mut slots = tiles.get(at).keys.through(key);
    loop {
        if let Some(slot) = (slots & tiles.get(at).columns.live).highest() {
            return Some((at, slot));
        }
        at = tiles.previous(at)?;
        slots = Slots::ALL;
    }
}

/// Ends with the match, or goes on with a shorter target that has the same. No prefix but the default is below `shortest`.
#[inline(always)]
fn step<K: Key>(
    tiles: &Tiles<K>,
    shortest: u8,
    at: Position,
    target: Destination,
) -> ControlFlow<Option<(Position, usize)>, Destination> {
    let Some((at, slot)) = last_up_to(tiles, at, K::pack(target)) else {
        return ControlFlow::Break(None);
    };
    let candidate = tiles.get(at).keys.key(slot).unpack();
    if candidate.contains(target) {
        return ControlFlow::Break(Some((at, slot)));
    }
    if !candidate.is_beside(target) || candidate.ip().afi() != target.ip().afi() {
        return ControlFlow::Break(None);
    }
    let common = target.with_ip(target.ip().common(candidate.ip()));
    ControlFlow::Continue(if common.ip().length() < shortest {
        common.shortened(0)
    } else {
        common
    })
}

pub(super) fn longest<K: Key>(
    tiles: &Tiles<K>,
    shortest: u8,
    mut target: Destination,
) -> Option<Destination> {
    loop {
        match step(tiles, shortest, tiles.find(K::pack(target))?, target) {
            ControlFlow::Break(found) => {
                return found.map(|(at, slot)| tiles.get(at).keys.key(slot).unpack());
            }
            ControlFlow::Continue(shorter) => target = shorter,
        }
    }
}

fn spot<K: Key>(tiles: &Tiles<K>, (at, slot): (Position, usize)) -> Spot<'_> {
    let tile = tiles.get(at);
    Spot {
        prefix: tile.keys.key(slot).unpack().ip(),
        slot,
        stretch: Stretch {
            keys: &tile.keys,
            columns: &tile.columns,
            slots: Slots::only(slot),
        },
        tile_number: at.number(),
        edition: tile.keys.edition,
    }
}

/// All searches take each step together, so that their cache misses overlap.
pub(super) fn longest_of_each<'a, K: Key>(
    tiles: &'a Tiles<K>,
    shortest: u8,
    targets: &[Destination],
    found: &mut ArrayVec<Option<Spot<'a>>, WARM_BATCH>,
) {
    found.extend(targets.iter().map(|_| None));
    let mut keys: ArrayVec<K, WARM_BATCH> = targets.iter().map(|&target| K::pack(target)).collect();
    let mut numbers: ArrayVec<usize, WARM_BATCH> = (0..targets.len()).collect();
    while !keys.is_empty() && !tiles.is_empty() {
        let mut places = ArrayVec::<Position, WARM_BATCH>::new();
        tiles.find_all(&keys, &mut places);
        places.iter().for_each(|&at| tiles.get(at).keys.warm());
        let mut open = 0;
        for (search, &at) in places.iter().enumerate() {
            let mut outcome = step(tiles, shortest, at, keys[search].unpack());
            // While it stays in this tile, it need not wait for the others.
            while let ControlFlow::Continue(shorter) = outcome
                && K::pack(shorter) >= tiles.get(at).keys.key(0)
            {
                outcome = step(tiles, shortest, at, shorter);
            }
            match outcome {
                ControlFlow::Break(place) => {
                    found[numbers[search]] = place.map(|place| spot(tiles, place))
                }
                ControlFlow::Continue(shorter) => {
                    keys[open] = K::pack(shorter);
                    numbers[open] = numbers[search];
                    open += 1;
                }
            }
        }
        keys.truncate(open);
    }
}
