//! Filters whose counts are kept with each change, so that reading them takes no walk and misses nothing.
//!
//! A change is held against the few watches that an [`Index`] finds for it. Where a path crosses into or out of one,
//! the other paths of its prefix say whether the prefix does too. So a watch takes no memory for what it matches.
//!
//! A watch that is new, or that a peer's loss has changed too much to follow under the lock, is counted anew by a pass
//! over all tables in short steps. Meanwhile, changes count for it only where the pass has been.
//!
//! What always holds, once [`Watches::settle`] has run: the counts of a watch in a view are those of the paths that
//! match, or while it is being counted, of those before the frontier.

mod counting;
mod index;
mod own;
mod together;

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use index::{Index, Tagged};
pub(crate) use own::{Partner, partner_of};
pub use together::Members;
use together::Share;
pub(crate) use together::Tables;

use crate::attrs::AttrStore;
use crate::table::Table;
use crate::{
    Catalog, Destination, Family, Filter, OfAttrs, OfPath, OfPeer, Path, PerFamily, RibKind, View,
    ViewId,
};

/// With more paths than this that cross one watch in one change, or four times as many in all, it is counted anew.
const MOST_CROSSINGS: usize = 1 << 14;

/// A filter that needs no other path to decide.
#[derive(Clone, Debug)]
pub struct Watch {
    /// Two that have the same match the same paths.
    pub identity: Arc<str>,
    /// The family of its paths.
    pub family: Family,
    /// Its rank is of no account.
    pub filter: Filter,
}

/// A view, as far as it takes to judge its paths.
#[derive(Clone, Copy)]
pub(crate) struct Judged<'a> {
    pub id: ViewId,
    pub view: &'a View,
    pub attrs: &'a AttrStore,
    pub partner: Option<Partner<'a>>,
    /// All views, for a watch that counts several together.
    pub catalog: &'a Catalog,
    pub tables: &'a dyn Tables,
}

impl Watch {
    fn matches(&self, judged: Judged<'_>, path: &Path, text: &mut Vec<u8>) -> bool {
        let attrs = judged.attrs.get(path.attrs);
        let verifier = &judged.catalog.verifier;
        self.filter
            .admits(judged.view, verifier, (path, attrs), text)
    }

    fn reads_staleness(&self) -> bool {
        self.filter
            .of_path
            .iter()
            .any(|clause| matches!(clause.condition, OfPath::Stale))
    }

    /// Whether its verdict may change with the AS of a peer, or with the local one.
    fn reads_asns(&self) -> bool {
        self.filter
            .of_peer
            .iter()
            .any(|clause| matches!(clause.condition, OfPeer::Asn(_)))
            || self
                .filter
                .of_path
                .iter()
                .any(|clause| matches!(clause.condition, OfPath::LocalPref(_) | OfPath::Aspa(_)))
            || self
                .filter
                .of_attrs
                .iter()
                .any(|clause| matches!(clause.condition, OfAttrs::Origin(_)))
    }
}

/// Some watches, made ready without the table's lock.
#[derive(Default)]
pub struct WatchList {
    watches: Vec<Watch>,
    /// `None` for a family that has none.
    indexes: PerFamily<Option<Box<Index>>>,
}

impl WatchList {
    /// Counts are later given in this order.
    pub fn new(watches: Vec<Watch>) -> WatchList {
        WatchList {
            indexes: PerFamily::from_fn(|family| Index::new(&watches, family).map(Box::new)),
            watches,
        }
    }

    /// Finds those that a path matches.
    #[inline(always)]
    fn find(
        &self,
        judged: Judged<'_>,
        path: &Path,
        Matches {
            places,
            tagged,
            text,
        }: &mut Matches,
    ) {
        places.clear();
        if let Some(index) = &self.indexes[path.prefix.family()] {
            index.find(judged, path, places, tagged);
        }
        if !places.is_empty() {
            places.sort_unstable();
            places.dedup();
            places.retain(|&place| self.watches[place as usize].matches(judged, path, text));
        }
    }
}

/// The watches that one path matches, and what serves to find those of the next.
#[derive(Default)]
struct Matches {
    /// In order.
    places: Vec<u32>,
    tagged: Tagged,
    text: Vec<u8>,
}

/// The paths that match a watch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WatchedPaths {
    /// Those that match.
    pub paths: u64,
    /// Their prefixes.
    pub prefixes: u64,
    /// How often one has come to match, since the counts were last taken.
    pub entered: u64,
}

impl WatchedPaths {
    fn add(&mut self, paths: i64, prefixes: i64) {
        self.paths = self.paths.wrapping_add_signed(paths);
        self.prefixes = self.prefixes.wrapping_add_signed(prefixes);
    }
}

/// What a watch has in one view.
#[derive(Clone, Copy, Debug, Default)]
struct InView {
    all: WatchedPaths,
    /// The router's own routes among those. They are kept in step only in a Loc-RIB.
    own: WatchedPaths,
    /// In a post-policy view, the prefixes at which an own route of the Loc-RIB matches too.
    shared_prefixes: u64,
}

/// What a watch has.
#[derive(Clone, Debug, Default)]
pub struct WatchCounts {
    /// Whether it is being counted anew. Only `entered` is whole then.
    pub is_counting: bool,
    /// A view that is not here has nothing.
    views: HashMap<ViewId, InView, RandomState>,
    members: Members,
    /// The prefixes that match in any of those.
    prefixes_together: u64,
    /// How many paths have crossed it in the present change.
    crossings: usize,
}

/// A path that has come to match a watch, or ceased to.
#[derive(Clone, Copy)]
struct Crossing {
    watch: u32,
    prefix: Destination,
    /// 1 or -1.
    change: i64,
    /// Whether it is the router's own.
    is_own: bool,
}

#[derive(Default)]
pub(crate) struct Watches {
    list: WatchList,
    /// One for each of the list.
    counts: Vec<WatchCounts>,
    /// Where the pass that counts anew goes on. `None` if there is none.
    frontier: Option<(ViewId, Destination)>,
    /// Those of the present change, which is to one table.
    crossings: Vec<Crossing>,
    /// The watches that it has crossed too often.
    overrun: Vec<u32>,
    /// Those of the path before a change, and after.
    found: [Matches; 2],
    /// It is kept so that changes do not allocate.
    paths: Vec<Path>,
}

impl Watches {
    /// Whether any is about a table.
    #[inline(always)]
    pub fn are_on(&self, view: ViewId, family: Family) -> bool {
        self.list.indexes[family].is_some() && view != ViewId::REFUSED
    }

    pub fn read_staleness(&self) -> bool {
        self.list.watches.iter().any(Watch::reads_staleness)
    }

    /// Learns that one path took the place of another. Their attributes must still be there.
    pub fn note(&mut self, judged: Judged<'_>, [old, new]: [Option<&Path>; 2]) {
        for (found, path) in self.found.iter_mut().zip([old, new]) {
            match path {
                Some(path) => self.list.find(judged, path, found),
                None => found.places.clear(),
            }
        }
        if let Some(path) = old
            .or(new)
            .filter(|_| self.found.iter().any(|found| !found.places.is_empty()))
        {
            self.note_crossings(judged, path);
        }
    }

    fn note_crossings(&mut self, judged: Judged<'_>, path: &Path) {
        let is_own = judged.is_own(path);
        let found = std::mem::take(&mut self.found);
        let [before, after] = found.each_ref().map(|found| &found.places);
        for (from, other, change) in [(before, after, -1), (after, before, 1)] {
            for &watch in from
                .iter()
                .filter(|watch| other.binary_search(watch).is_err())
            {
                self.cross(
                    judged,
                    Crossing {
                        watch,
                        prefix: path.prefix,
                        change,
                        is_own,
                    },
                );
            }
        }
        self.found = found;
    }

    fn cross(&mut self, judged: Judged<'_>, crossing: Crossing) {
        let counts = &mut self.counts[crossing.watch as usize];
        if crossing.change > 0 {
            let watched = counts.views.entry(judged.id).or_default();
            watched.all.entered += 1;
            watched.own.entered += u64::from(crossing.is_own);
        }
        // An own route counts in the post-policy view too, where the pass may have been.
        let also_in = judged
            .partner
            .filter(|_| crossing.is_own)
            .map_or(judged.id, |partner| partner.id);
        if counts.is_counting && Some((judged.id.min(also_in), crossing.prefix)) >= self.frontier {
            return;
        }
        if counts.crossings < MOST_CROSSINGS && self.crossings.len() < 4 * MOST_CROSSINGS {
            counts.crossings += 1;
            self.crossings.push(crossing);
        } else if counts.crossings != usize::MAX {
            counts.crossings = usize::MAX;
            self.overrun.push(crossing.watch);
        }
    }

    /// Counts what was noted, once the table has it all.
    pub fn settle(&mut self, judged: Judged<'_>, table: &dyn Table) {
        self.found
            .iter_mut()
            .for_each(|found| found.tagged.of = None);
        if self.crossings.is_empty() && self.overrun.is_empty() {
            return;
        }
        let mut crossings = std::mem::take(&mut self.crossings);
        crossings.retain(|crossing| self.counts[crossing.watch as usize].crossings != usize::MAX);
        crossings.sort_by_key(|crossing| (crossing.prefix, crossing.watch));
        for alike in crossings.chunk_by(|a, b| (a.prefix, a.watch) == (b.prefix, b.watch)) {
            let net = Crossing {
                change: alike.iter().map(|crossing| crossing.change).sum(),
                ..alike[0]
            };
            let change_of_prefixes = if self.takes_prefix_along(judged, table, net) {
                net.change.signum()
            } else {
                0
            };
            if let Some(watched) = self.counted_at(judged.id, net) {
                watched.all.add(net.change, change_of_prefixes);
            }
            self.settle_together(
                judged,
                Share::All,
                Crossing {
                    change: change_of_prefixes,
                    ..net
                },
            );
            if judged.view.kind() == Some(RibKind::PostPolicy) {
                self.settle_shared(
                    judged,
                    judged.id,
                    Crossing {
                        change: change_of_prefixes,
                        ..net
                    },
                );
            } else if alike.iter().any(|crossing| crossing.is_own) {
                let of_own = alike
                    .iter()
                    .filter(|crossing| crossing.is_own)
                    .map(|crossing| crossing.change);
                self.settle_own(
                    judged,
                    table,
                    Crossing {
                        change: of_own.sum(),
                        ..net
                    },
                );
            }
            self.counts[net.watch as usize].crossings = 0;
        }
        crossings.clear();
        crossings.shrink_to(1024);
        self.crossings = crossings;
        if !self.overrun.is_empty() {
            let overrun = std::mem::take(&mut self.overrun);
            self.count_anew(|place, _| overrun.contains(&place));
        }
    }

    /// The counts that a crossing changes in a view. `None` if the pass has yet to come there.
    fn counted_at(&mut self, view: ViewId, crossing: Crossing) -> Option<&mut InView> {
        let counts = &mut self.counts[crossing.watch as usize];
        let is_ahead = counts.is_counting && Some((view, crossing.prefix)) >= self.frontier;
        (!is_ahead).then(|| counts.views.entry(view).or_default())
    }

    /// Whether the paths that have crossed are all that match at their prefix.
    fn takes_prefix_along(&mut self, judged: Judged<'_>, table: &dyn Table, net: Crossing) -> bool {
        let totals = judged.view.table(net.prefix.family());
        // Then no prefix has another path, as with a single feed.
        if net.change > 0 && totals.paths() == totals.prefixes() {
            return true;
        }
        self.paths.clear();
        self.paths.shrink_to(4096);
        table.read_prefix(net.prefix, &mut self.paths);
        let watch = &self.list.watches[net.watch as usize];
        let mut matching = self
            .paths
            .iter()
            .filter(|path| watch.matches(judged, path, &mut self.found[0].text));
        matching.nth(net.change.max(0) as usize).is_none()
    }

    /// The counts of each watch. What has entered is given only once.
    pub fn take_counts(&mut self) -> Vec<WatchCounts> {
        let taken = self.counts.clone();
        for counts in &mut self.counts {
            counts.views.retain(|_, watched| watched.all.paths > 0);
            for watched in counts.views.values_mut() {
                watched.all.entered = 0;
                watched.own.entered = 0;
            }
        }
        taken
    }
}
