//! The table at a time: its files merged by prefix, with the last word on each path.
//!
//! A reader decodes only the columns that its question needs, and skips the row groups in which nothing can match.

mod ahead;
mod census;
mod foreseen;
mod merge;
mod paths;
mod sieve;

use std::sync::Arc;

use rib::{Catalog, Demand, Facet, Family, Filter, Span, StoredTable, StoredTables, Time, ViewId};

use crate::past::extent::Extent;
use crate::past::file::StoredFile;
use crate::past::journal::{Outline, Peers};
use ahead::ReadAhead;
use paths::Staleness;
use sieve::Sieve;

/// Every table of one time.
pub struct Tables {
    /// In order of time.
    pub files: Vec<Arc<StoredFile>>,
    pub time: Time,
    pub extent: Extent,
    pub outline: Arc<Outline>,
    /// By view of the catalog, its number in the files.
    pub numbers: Vec<u32>,
    pub catalog: Catalog,
    /// Whether some changes are missing, so that a path may have outlasted its peer.
    pub has_gap: bool,
    pub helpers: Helpers,
}

pub use ahead::Helpers;

/// One table, and what a walk needs of it. Any number of readers are made from it.
struct Plan {
    files: Vec<Arc<StoredFile>>,
    time: Time,
    extent: Extent,
    view: u32,
    peers: Peers,
    /// By the number of each peer.
    staleness: Vec<Staleness>,
    /// `None` if no prefix is left out.
    sieve: Option<Sieve>,
    /// Those of a census, if it is for one.
    facets: Option<Vec<Facet>>,
}

impl Plan {
    /// The first part of a span that one thread should read: some row groups of the largest file.
    fn first_piece(&self, span: Span) -> Span {
        let groups = if self.sieve.is_some() { 8 } else { 1 };
        let entries = self
            .files
            .iter()
            .filter_map(|file| Some(&file.index().ok()?.groups))
            .max_by_key(|entries| entries.len());
        let end = entries.and_then(|entries| {
            entries.get(
                entries.partition_point(|entry| entry.last < (self.view, span.first)) + groups - 1,
            )
        });
        let (_, last) = end
            .map(|entry| entry.last)
            .into_iter()
            .fold((self.view, span.last), Ord::min);
        Span { last, ..span }
    }
}

impl Tables {
    fn sieve(&self, view: ViewId, family: Family, filter: &Filter) -> Sieve {
        let has_one_local_as = self.outline.has_kept_local_as(self.numbers[view.index()]);
        Sieve::new(filter, self.catalog.view(view), family, has_one_local_as)
    }
}

impl StoredTables for Tables {
    fn open(&self, id: ViewId, family: Family, demand: &Demand) -> Box<dyn StoredTable> {
        let view = self.numbers[id.index()];
        let (sieve, facets) = match demand {
            Demand::All => (None, None),
            Demand::Matching(filter) => (
                Some(self.sieve(id, family, filter)).filter(Sieve::is_selective),
                None,
            ),
            Demand::Census(filter, facets) => {
                (Some(self.sieve(id, family, filter)), Some(facets.clone()))
            }
        };
        let plan = Plan {
            files: self.files.clone(),
            time: self.time,
            extent: self.extent.clone(),
            view,
            peers: Outline::peers_by_name(self.catalog.view(id)),
            staleness: Staleness::of_peers(self.catalog.view(id), family, |peer| {
                self.outline.mark(view, peer, family)
            }),
            sieve,
            facets,
        };
        Box::new(ReadAhead::new(plan, self.helpers.clone()))
    }

    fn can_count(&self, view: ViewId, filter: &Filter, facets: &[Facet]) -> bool {
        let knows_origins = self.outline.has_kept_local_as(self.numbers[view.index()]);
        !self.has_gap
            && self.sieve(view, Family::Ipv4, filter).is_exact
            && (knows_origins || !facets.contains(&Facet::Origin))
    }
}
