//! How every change is told to whoever keeps the past. Batches would not do, since they do not say what they changed.

use std::any::Any;

use crate::table::Struck;
use crate::{Attrs, Catalog, Family, Path, PeerId, Time, ViewId};

/// What an announcement took the place of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Replaced {
    Nothing,
    Fresh,
    Stale,
}

/// Paths of one peer that went at once. They can be listed later, without the table's lock.
pub struct Removed {
    pub(crate) family: Family,
    pub(crate) struck: Struck,
}

impl Removed {
    /// About what it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.struck.loose)
            + self
                .struck
                .runs
                .iter()
                .map(|runs| runs.bytes())
                .sum::<usize>()
    }

    /// Passes on each path. Its attributes are gone.
    pub fn for_each(&self, each: impl FnMut(&Path)) {
        self.struck.for_each(self.family, each);
    }
}

/// One thing that has happened to a view.
#[allow(missing_docs, reason = "the fields are named for what they are")]
pub enum Note<'a> {
    /// What follows happened at this time, and not now.
    Clock(Time),
    Announced(&'a Path, Attrs<'a>, Replaced),
    Withdrawn(&'a Path),
    Removed(PeerId, Removed),
    /// All of a peer's paths in a family are now stale, or fresh. So many were not.
    Marked {
        peer: PeerId,
        family: Family,
        is_stale: bool,
        paths: u64,
    },
    /// A table has so many prefixes more.
    Prefixes(Family, i64),
    /// A peer may have come, changed or gone.
    Peer(PeerId),
    /// So may the view.
    View,
    /// So may a router. The view is of no account.
    Router(&'a str),
    /// So may the one that `default` stands for.
    DefaultRouter,
}

/// It is called under the table's lock, so it must be quick and never wait.
pub trait Recorder: Any + Send {
    /// `catalog` has the views and peers as they are after it.
    fn note(&mut self, catalog: &Catalog, view: ViewId, note: Note<'_>);

    /// Ends a batch. The handles of its sets may be those of others from now on.
    fn end_batch(&mut self);
}
