//! The best path of each prefix in the tiles that a long list of lookups has come by.
//!
//! Finding one best path reads a route of every peer. A million lookups come by each tile dozens of times, so its 64
//! best paths are found at once and remembered: three bytes a prefix, for as long as the request lasts.

use std::sync::OnceLock;

use super::leaders::{Best, Leaders};
use crate::Snapshot;
use crate::table::{Spot, Stretch, WIDTH};

/// Tiles beyond this many are not remembered. Those before take at most 10 MB, and half that in a full table.
const MOST_TILES: usize = 1 << 16;

/// Those of one tile.
pub(super) struct TileBests {
    /// That of the tile when they were found.
    edition: u32,
    /// `None` where it takes a full ranking.
    pub slots: [Option<Best>; WIDTH],
}

/// Those of one table of one snapshot.
pub(super) struct Bests(Box<[OnceLock<Option<Box<TileBests>>>]>);

impl Bests {
    pub fn new() -> Bests {
        Bests((0..MOST_TILES).map(|_| OnceLock::new()).collect())
    }

    #[inline(always)]
    pub fn warm(&self, spot: &Spot<'_>) {
        crate::warm_at(&self.0, spot.tile_number);
    }

    /// Those of a spot's tile, which are found if they are not known. They hold for its prefixes that have not changed.
    #[inline(always)]
    pub fn of(&self, snapshot: &Snapshot, spot: &Spot<'_>) -> Option<&TileBests> {
        let find = || {
            let whole = Stretch {
                slots: spot.stretch.columns.live,
                ..spot.stretch
            };
            let leaders = Leaders::of(snapshot, whole)?;
            let best = |slot| whole.slots.has(slot).then(|| leaders.best(slot)).flatten();
            Some(Box::new(TileBests {
                edition: spot.edition,
                slots: std::array::from_fn(best),
            }))
        };
        self.0.get(spot.tile_number)?.get_or_init(find).as_deref()
    }
}

impl TileBests {
    /// `None` if the tile is another by now, or has changed.
    #[inline(always)]
    pub fn at(&self, spot: &Spot<'_>) -> Option<Best> {
        self.slots[spot.slot].filter(|_| self.edition == spot.edition)
    }
}
