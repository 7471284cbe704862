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
//! - The summary of each tile has the origin and the peer of each of its paths.
//! - `prefixes` and `bytes` are the sums over the tiles.

mod annex;
mod buffer;
mod columns;
mod digest;
mod displaced;
mod key;
mod labels;
mod matching;
mod routes;
mod run;
mod slots;
mod summary;
mod tile;
mod tiled;
mod tiles;

use std::sync::{Arc, LazyLock};

use arrayvec::ArrayVec;
pub(crate) use columns::Columns;
pub use columns::Fate;
pub(crate) use digest::{Digest, Mark};
pub(crate) use displaced::Displaced;
use key::{EvpnKey, VpnKey};
pub(crate) use key::{Ipv4Key, Ipv6Key, Key};
pub(crate) use routes::{Route, Routes};
pub(crate) use run::Run;
pub(crate) use slots::{Slots, WIDTH};
pub(crate) use summary::{Hint, OriginMark};
pub(crate) use tile::{Spot, Stretch};
use tiled::TiledTable;

use crate::attrs::AttrPages;
use crate::{Destination, Family, Path, PathKey, PeerId, Span};

/// How many prefixes are warmed at once.
pub const WARM_BATCH: usize = 64;
/// How many paths one call of [`Table::announce`] takes.
pub(crate) const MOST_ANNOUNCED: usize = 256;

/// Paths on their way into a table.
#[derive(Clone, Copy)]
pub(crate) struct Announced<'a> {
    pub paths: &'a [Path],
    /// One for each.
    pub origins: &'a [OriginMark],
    /// Where their sets are, and those of the table.
    pub pages: &'a AttrPages,
}

/// What announcing a path did.
pub(crate) enum Stored {
    /// With the version that its prefix had.
    Added(u32),
    Replaced(Path),
    Unchanged,
}

/// The paths of a peer that a [`Fate`] changed, as they were.
#[derive(Clone, Default)]
pub(crate) struct Struck {
    pub runs: Vec<Arc<dyn Displaced>>,
    pub loose: Vec<Path>,
}

impl Struck {
    /// Passes on each path.
    pub fn for_each(&self, family: Family, mut each: impl FnMut(&Path)) {
        self.loose.iter().for_each(&mut each);
        let mut paths = Vec::new();
        for runs in &self.runs {
            let mut from = Span::all(family).first;
            loop {
                runs.read_tile(from, &mut paths);
                let Some(last) = paths.last() else { break };
                from = last.prefix.successor();
                paths.iter().for_each(&mut each);
                paths.clear();
            }
        }
    }
}

/// What a search looks for.
pub(crate) trait Probe {
    fn matches(&self, prefix: Destination) -> bool;
    /// Whether a tile is worth reading.
    fn may_match(&self, digest: &Digest) -> bool;
    /// A place from `from` on before which nothing matches, if it knows one.
    fn next_wanted(&self, from: Destination) -> Option<Destination>;
}

/// What one short step of a search came to.
#[derive(Clone, Copy)]
pub(crate) enum Sighting {
    Found(Destination),
    /// It has to go on from here.
    NothingBefore(Destination),
    Nothing,
}

impl Sighting {
    /// What a search of two tables at once came to.
    pub fn earlier(self, other: Sighting) -> Sighting {
        match (self, other) {
            (Sighting::Nothing, only) | (only, Sighting::Nothing) => only,
            (
                Sighting::Found(own) | Sighting::NothingBefore(own),
                Sighting::Found(at) | Sighting::NothingBefore(at),
            ) => {
                if at < own {
                    other
                } else {
                    self
                }
            }
        }
    }
}

/// A table of any family.
pub(crate) trait Table {
    /// How many prefixes have a path, and its bytes.
    fn size(&self) -> (u64, usize);
    fn get(&self, key: PathKey) -> Option<Path>;
    /// The first prefixes of `span` that have a path, as far as they are in one tile.
    fn stretch(&self, span: Span) -> Option<Stretch<'_>>;
    /// The longest prefix with a path that contains `target`.
    fn longest_match(&self, target: Destination) -> Option<Destination>;
    /// Appends that of each of some unicast prefixes.
    fn longest_matches<'a>(
        &'a self,
        targets: &[Destination],
        found: &mut ArrayVec<Option<Spot<'a>>, WARM_BATCH>,
    );
    /// Fetches what a walk will read soon after the tile of `first`: with `routes`, all of those too.
    fn warm_ahead(&self, first: Destination, routes: bool);
    /// The first prefix that belongs in the tile so many after that of `first`. The index alone tells.
    fn start_of_later_tile(&self, first: Destination, tiles: usize) -> Option<Destination>;
    /// Looks for the first prefix of `span` that has a path and matches.
    fn search(&self, span: Span, probe: &dyn Probe) -> Sighting;
    /// Looks for the first place in `span` whose tile fits a hint.
    fn search_summaries(&self, span: Span, hint: &Hint) -> Sighting;
    /// The same for one whose paths pass a test.
    fn search_columns(&self, span: Span, passes: &dyn Fn(&Columns) -> bool) -> Sighting;
    /// Up to `most` places that are spread evenly over the table.
    fn landmarks(&self, most: usize) -> Vec<Destination>;
    /// Fetches the tiles of up to [`WARM_BATCH`] prefixes, so that the cache misses overlap. With `sets`, all their paths.
    fn warm(&self, prefixes: &[Destination], sets: Option<&AttrPages>);

    /// Stores up to [`MOST_ANNOUNCED`] fresh paths, and appends what became of each. Changes get the versions after `version`.
    ///
    /// A path with the same attributes and label is left as it is if it is fresh, and keeps its time if it is stale.
    fn announce(&mut self, announced: Announced<'_>, version: u32, outcomes: &mut Vec<Stored>);
    /// Replaces a path that is there. It keeps its label, and its prefix its version.
    fn amend(&mut self, path: &Path);
    fn withdraw(&mut self, key: PathKey, version: u32) -> Option<Path>;
    fn strike(&mut self, peer: PeerId, fate: Fate) -> Struck;
    /// Copies a few tiles from that of `first` on into as few as can be. Returns where to go on, unless that is the end.
    fn compact(&mut self, first: Destination, pages: &AttrPages) -> Option<Destination>;

    /// Appends the paths of whole prefixes from the start of `span`, about `enough`. Returns what is left of it.
    fn read(&self, span: Span, enough: usize, paths: &mut Vec<Path>) -> Span {
        let Some(stretch) = self.stretch(span) else {
            return span.after(span.last);
        };
        let stretch = stretch.limited(enough);
        for slot in stretch.slots {
            stretch.read(slot, paths);
        }
        span.after(stretch.span().last)
    }

    /// Appends the paths of one prefix.
    fn read_prefix(&self, prefix: Destination, paths: &mut Vec<Path>) {
        self.read(Span::only(prefix), 1, paths);
    }
}

/// The tables of one view.
#[derive(Clone, Default)]
pub(crate) struct Tables {
    ipv4: TiledTable<Ipv4Key>,
    ipv6: TiledTable<Ipv6Key>,
    /// `None` until one of them is changed, which in most views is never.
    others: Option<Arc<OtherTables>>,
}

#[derive(Clone, Default)]
struct OtherTables {
    ipv4_vpn: TiledTable<VpnKey<Ipv4Key>>,
    ipv6_vpn: TiledTable<VpnKey<Ipv6Key>>,
    ipv4_labeled: TiledTable<VpnKey<Ipv4Key>>,
    ipv6_labeled: TiledTable<VpnKey<Ipv6Key>>,
    evpn: TiledTable<EvpnKey>,
}

impl Tables {
    fn others(&self) -> &OtherTables {
        static EMPTY: LazyLock<OtherTables> = LazyLock::new(OtherTables::default);
        self.others.as_deref().unwrap_or(&EMPTY)
    }

    fn others_mut(&mut self) -> &mut OtherTables {
        Arc::make_mut(self.others.get_or_insert_default())
    }

    #[inline(always)]
    pub fn get(&self, family: Family) -> &dyn Table {
        match family {
            Family::Ipv4 => &self.ipv4,
            Family::Ipv6 => &self.ipv6,
            Family::Ipv4Vpn => &self.others().ipv4_vpn,
            Family::Ipv6Vpn => &self.others().ipv6_vpn,
            Family::Ipv4Labeled => &self.others().ipv4_labeled,
            Family::Ipv6Labeled => &self.others().ipv6_labeled,
            Family::Evpn => &self.others().evpn,
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, family: Family) -> &mut dyn Table {
        match family {
            Family::Ipv4 => &mut self.ipv4,
            Family::Ipv6 => &mut self.ipv6,
            Family::Ipv4Vpn => &mut self.others_mut().ipv4_vpn,
            Family::Ipv6Vpn => &mut self.others_mut().ipv6_vpn,
            Family::Ipv4Labeled => &mut self.others_mut().ipv4_labeled,
            Family::Ipv6Labeled => &mut self.others_mut().ipv6_labeled,
            Family::Evpn => &mut self.others_mut().evpn,
        }
    }

    /// A copy of which only one family is read. The writer need not copy what it lacks.
    pub fn clone_for(&self, family: Family) -> Tables {
        let others = self
            .others
            .as_ref()
            .filter(|_| !family.is_unicast())
            .cloned();
        Tables {
            ipv4: self.ipv4.clone(),
            ipv6: self.ipv6.clone(),
            others,
        }
    }
}
