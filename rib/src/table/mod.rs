//! The paths of one family in one view.
//!
//! A prefix is stored once, in a *tile* of up to 64 neighbours. In each tile a peer has a *run*: a bitmap
//! of the prefixes that it has a path for, and their routes. So one peer's routes cost their own size to
//! list, a filter is decided a run at a time, and a peer leaves by taking its run out of each tile.
//!
//! Tiles, their keys and their runs are copy-on-write. A clone of the table takes constant time, and a
//! reader holds one only for a step.
//!
//! What always holds:
//! - Every tile has a path, and its keys lie between those of its neighbours.
//! - `prefixes` and `bytes` are the sums over the tiles.

mod buffer;
mod columns;
mod displaced;
mod family;
mod key;
mod run;
mod slots;
mod tile;
mod tiles;

use std::sync::Arc;

pub use columns::Fate;

pub(crate) use displaced::Displaced;
use family::Family;
pub(crate) use key::{Ipv4Key, Ipv6Key, Key};
pub(crate) use run::{Route, Run};
pub(crate) use slots::{Slots, WIDTH};
pub(crate) use tile::Stretch;

use crate::attrs::AttrPages;
use crate::{Afi, Path, PathKey, PeerId, Prefix, Span};

/// How many prefixes are warmed at once.
pub const WARM_BATCH: usize = 32;
/// How many paths one call of [`Table::announce`] takes.
pub(crate) const MOST_ANNOUNCED: usize = 256;

/// What announcing a path did.
pub(crate) enum Stored {
    /// With the version that its prefix had.
    Added(u32),
    Replaced(Path),
    Unchanged,
}

/// The paths of a peer that a [`Fate`] changed, as they were.
#[derive(Default)]
pub(crate) struct Struck {
    pub runs: Vec<Arc<dyn Displaced>>,
    pub loose: Vec<Path>,
}

/// A table of any family.
pub(crate) trait Table {
    /// How many prefixes have a path, and its bytes.
    fn size(&self) -> (u64, usize);
    fn get(&self, key: PathKey) -> Option<Path>;
    /// The first prefixes of `span` that have a path, as far as they are in one tile.
    fn stretch(&self, span: Span) -> Option<Stretch<'_>>;
    /// The longest prefix with a path that contains `target`.
    fn longest_match(&self, target: Prefix) -> Option<Prefix>;
    /// Up to `most` places that are spread evenly over the table.
    fn landmarks(&self, most: usize) -> Vec<Prefix>;
    /// Fetches the tiles of up to [`WARM_BATCH`] prefixes, so that the cache misses overlap. With `sets`, all their paths.
    fn warm(&self, prefixes: &[Prefix], sets: Option<&AttrPages>);

    /// Stores up to [`MOST_ANNOUNCED`] fresh paths, and appends what became of each. Changes get the versions after `version`.
    ///
    /// A path with the same attributes is left as it is if it is fresh, and keeps its time if it is stale.
    fn announce(&mut self, paths: &[Path], version: u32, outcomes: &mut Vec<Stored>);
    /// Replaces a path that is there. Its prefix keeps its version.
    fn amend(&mut self, path: &Path);
    fn withdraw(&mut self, key: PathKey, version: u32) -> Option<Path>;
    fn strike(&mut self, peer: PeerId, fate: Fate) -> Struck;

    /// Appends the paths of whole prefixes from the start of `span`, about `enough`. Returns what is left of it.
    fn read(&self, span: Span, enough: usize, paths: &mut Vec<Path>) -> Span {
        let Some(stretch) = self.stretch(span) else { return span.after(span.last) };
        let stretch = stretch.limited(enough);
        for slot in stretch.slots {
            stretch.read(slot, paths);
        }
        span.after(stretch.span().last)
    }

    /// Appends the paths of one prefix.
    fn read_prefix(&self, prefix: Prefix, paths: &mut Vec<Path>) {
        self.read(Span::only(prefix), 1, paths);
    }
}

/// The tables of one view.
#[derive(Clone, Default)]
pub(crate) struct Tables {
    ipv4: Family<Ipv4Key>,
    ipv6: Family<Ipv6Key>,
}

impl Tables {
    #[inline(always)]
    pub fn get(&self, afi: Afi) -> &dyn Table {
        match afi {
            Afi::Ipv4 => &self.ipv4,
            Afi::Ipv6 => &self.ipv6,
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, afi: Afi) -> &mut dyn Table {
        match afi {
            Afi::Ipv4 => &mut self.ipv4,
            Afi::Ipv6 => &mut self.ipv6,
        }
    }
}
