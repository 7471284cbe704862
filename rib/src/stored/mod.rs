//! Tables of a past time, whose paths are not in memory.
//!
//! Their snapshots are like any other, so every query and every format works on them. Whoever keeps the paths
//! gives a catalog of that time, and then an [`Excerpt`] whenever a walk comes to the end of the last.

mod catalog;
mod excerpt;

use std::sync::Arc;

pub use catalog::{CatalogBuilder, PeerFacts};
pub use excerpt::{Excerpt, StoredPath};

use crate::access::Access;
use crate::{Aspect, Catalog, ChosenView, Family, Lost, Roas, Snapshots, Span, ViewId};

/// One table. It may wait for a disk or a network.
pub trait StoredTable: Send {
    /// Adds whole prefixes from the start of `span`, in order, until the excerpt is full. Returns the part that it has done.
    fn read(&mut self, span: Span, excerpt: &mut Excerpt) -> Result<Span, Lost>;
}

/// All tables of one time.
pub trait StoredTables: Send + Sync {
    /// A reader of one.
    fn open(&self, view: ViewId, family: Family) -> Box<dyn StoredTable>;
}

/// Everything of one time.
pub struct Stored {
    /// Its views, peers and counters.
    pub catalog: Catalog,
    /// Its paths.
    pub tables: Box<dyn StoredTables>,
    /// What they are validated by as they are read.
    pub roas: Option<Arc<Roas>>,
}

impl Stored {
    /// What answers a question about each of some views.
    pub fn snapshots(mut self, selections: Vec<ChosenView>, aspect: Aspect) -> Snapshots {
        self.catalog.has_roas = self.roas.is_some();
        let mut snapshots = self.catalog.snapshots(selections, aspect);
        snapshots.access = Access::of_stored(Arc::new(self));
        snapshots
    }
}
