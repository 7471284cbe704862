//! Tables of a past time, whose paths are not in memory.
//!
//! Their snapshots are like any other, so every query and every format works on them. Whoever keeps the paths
//! gives a catalog of that time, and then an [`Excerpt`] whenever a walk comes to the end of the last.

mod catalog;
mod demand;
mod excerpt;

use crate::{Destination, Filter};
use std::sync::Arc;

pub use catalog::{CatalogBuilder, PeerFacts};
pub use demand::{Demand, Facet};
pub use excerpt::{Excerpt, StoredPath};

use crate::access::Access;
use crate::{Aspect, Catalog, ChosenView, Family, Lost, Rpki, Snapshots, Span, ViewId};

/// One table. It may wait for a disk or a network.
pub trait StoredTable: Send {
    /// Adds whole prefixes from the start of `span`, in order, until the excerpt is full. Returns the part that it has done.
    fn read(&mut self, span: Span, excerpt: &mut Excerpt) -> Result<Span, Lost>;

    /// Tells it that the longest match of each of these will be looked up, in any order.
    fn foresee(&mut self, _targets: Vec<Destination>) -> Result<(), Lost> {
        Ok(())
    }
}

/// All tables of one time.
pub trait StoredTables: Send + Sync {
    /// A reader of one.
    fn open(&self, view: ViewId, family: Family, demand: &Demand) -> Box<dyn StoredTable>;

    /// Whether it can take a census of a view. Only then may one be demanded.
    fn can_count(&self, _view: ViewId, _filter: &Filter, _facets: &[Facet]) -> bool {
        false
    }
}

/// Everything of one time.
pub struct Stored {
    /// Its views, peers and counters.
    pub catalog: Catalog,
    /// Its paths.
    pub tables: Box<dyn StoredTables>,
    /// What they are validated by as they are read.
    pub rpki: Rpki,
}

impl Stored {
    /// What answers a question about each of some views.
    pub fn snapshots(mut self, selections: Vec<ChosenView>, aspect: Aspect) -> Snapshots {
        self.catalog.has_roas = self.rpki.roas.is_some();
        self.catalog.verifier = self.rpki.verifier.clone();
        let mut snapshots = self.catalog.snapshots(selections, aspect);
        snapshots.access = Access::of_stored(Arc::new(self));
        snapshots
    }
}
