//! Some views at one instant.

use std::ops::Range;
use std::sync::Arc;

use crate::access::Access;
use crate::history::History;
use crate::{Aspect, Catalog, ChosenView, Family, PerFamily, Rib, Snapshot, Span, ViewId};

/// What a reader wants of its views besides their peers and counters.
#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    /// The paths of these families, which may be none.
    Paths(&'static [Family]),
    /// Those of each family that has any in some view. No other can be read.
    Filled,
    /// Those of these families, and for each a [`token`](Snapshot::token) that the change feed can go on from.
    Tokens(&'static [Family]),
    /// The same for one, and the paths of its twin in the other version of IP.
    TokenAndTwin(Family),
}

impl Wanted {
    /// The paths of every family.
    pub const ALL_PATHS: Wanted = Wanted::Paths(&Family::ALL);
    /// No paths.
    pub const COUNTERS: Wanted = Wanted::Paths(&[]);

    fn has(self, catalog: &Catalog, family: Family) -> bool {
        match self {
            Wanted::Paths(families) | Wanted::Tokens(families) => families.contains(&family),
            Wanted::Filled => catalog
                .views()
                .any(|(_, view)| view.table(family).paths() > 0),
            Wanted::TokenAndTwin(one) => one.safi() == family.safi(),
        }
    }
}

/// Each snapshot is made when its turn comes, so that thousands of views cost little more than one.
#[derive(Clone)]
pub struct Snapshots {
    catalog: Catalog,
    selections: Arc<[ChosenView]>,
    aspect: Aspect,
    pub(crate) access: Access,
}

impl Snapshots {
    /// The same with what is wanted of their paths. The history must reach back to their version.
    pub(crate) fn with_paths(self, rib: &Rib, history: &mut History, wanted: Wanted) -> Snapshots {
        let mut snapshots = self;
        let families = PerFamily::from_fn(|family| wanted.has(&snapshots.catalog, family));
        if !families.0.contains(&true) {
            return snapshots;
        }
        let views = snapshots.views(0..snapshots.len());
        let mut lease =
            |family| history.lease(snapshots.catalog.version, views.clone(), Span::all(family));
        snapshots.access = Access::new(
            Some(rib.clone()),
            PerFamily::from_fn(|family| families[family].then(|| lease(family))),
        );
        let with_tokens = match &wanted {
            Wanted::Tokens(families) => families,
            Wanted::TokenAndTwin(family) => std::slice::from_ref(family),
            Wanted::Paths(_) | Wanted::Filled => &[],
        };
        for &family in with_tokens {
            let token = views
                .iter()
                .map(|&view| snapshots.catalog.view(view).table(family).version())
                .max()
                .unwrap_or(0);
            views
                .iter()
                .for_each(|&view| history.note_token((view, family), token));
        }
        snapshots
    }

    /// All that some of them read, in order.
    fn views(&self, places: Range<usize>) -> Arc<[ViewId]> {
        let sources = self.selections[places]
            .iter()
            .map(|selection| self.catalog.sources(selection, self.aspect));
        let mut views: Vec<ViewId> = sources
            .flat_map(|(id, beside)| [id].into_iter().chain(beside.map(|(_, id)| id)))
            .collect();
        views.sort_unstable();
        views.dedup();
        views.into()
    }

    /// All views at their instant.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The same views for another question, without their paths.
    pub fn counters_for(&self, aspect: Aspect) -> Snapshots {
        Snapshots {
            catalog: self.catalog.clone(),
            selections: self.selections.clone(),
            aspect,
            access: Access::default(),
        }
    }

    /// The same for a question that reads no other views.
    pub fn for_aspect(self, aspect: Aspect) -> Snapshots {
        Snapshots { aspect, ..self }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.selections.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.selections.is_empty()
    }

    /// That at a place below [`len`](Self::len).
    pub fn get(&self, at: usize) -> Snapshot {
        let mut snapshot = self
            .catalog
            .snapshot_of(self.selections[at].clone(), self.aspect);
        snapshot.access = self.access.clone();
        snapshot
    }

    /// The first, of one or more. The others are given up.
    pub fn first(self) -> Snapshot {
        let mut snapshot = self
            .catalog
            .snapshot_of(self.selections[0].clone(), self.aspect);
        snapshot.access = self.access;
        snapshot
    }

    /// Those before a place, and the rest.
    pub fn split_at(self, at: usize) -> [Snapshots; 2] {
        let (first, rest) = self.selections.split_at(at);
        [first, rest].map(|part| Snapshots {
            selections: part.into(),
            ..self.clone()
        })
    }

    /// Each in turn.
    pub fn iter(&self) -> impl Iterator<Item = Snapshot> {
        (0..self.len()).map(|at| self.get(at))
    }

    /// The same, for a caller that outlives this. The paths of those that have been given are theirs alone to hold.
    pub fn into_each(mut self) -> impl Iterator<Item = Snapshot> + Send {
        /// Listing thousands of views that are left is done only about this many times.
        const RENEWALS: usize = 64;
        let count = self.len();
        (0..count).map(move |at| {
            let mut snapshot = self.get(at);
            if self.access.rib.is_some() {
                snapshot.access = self.access.restricted_to(&self.views(at..at + 1));
                if at % count.div_ceil(RENEWALS) == 0 {
                    self.access = self.access.restricted_to(&self.views(at + 1..count));
                }
            }
            snapshot
        })
    }
}

impl Catalog {
    /// What answers a question about each of some views, without their paths.
    pub fn snapshots(&self, selections: Vec<ChosenView>, aspect: Aspect) -> Snapshots {
        Snapshots {
            catalog: self.clone(),
            selections: selections.into(),
            aspect,
            access: Access::default(),
        }
    }
}
