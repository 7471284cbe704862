//! Every view with its peers and counters, at one instant. It has no paths.

use std::sync::Arc;

use crate::aliases::Aliases;
use crate::cow_vec::CowVec;
use crate::{Limits, NoRoom, View, ViewId};

/// It takes constant time to make, however many views there are, and no later change shows in it.
#[derive(Clone, Default)]
pub struct Catalog {
    pub(crate) views: CowVec<View>,
    /// How many of them have a name, the default one aside.
    pub(crate) added_views: usize,
    pub(crate) aliases: Arc<Aliases>,
    pub(crate) version: u64,
    pub(crate) limits: Limits,
    pub(crate) lost_paths: u64,
    pub(crate) has_roas: bool,
    pub(crate) is_sweeping: bool,
}

impl Catalog {
    /// One view.
    #[inline]
    pub fn view(&self, id: ViewId) -> &View {
        &self.views[id.index()]
    }

    /// Every view that has a name.
    pub fn views(&self) -> impl Iterator<Item = (ViewId, &View)> {
        (0..).map(ViewId).zip(self.views.iter()).filter(|(id, view)| *id != ViewId::REFUSED && !view.is_vacant)
    }

    /// Fails if no view can be added.
    pub fn check_room_for_view(&self) -> Result<(), NoRoom> {
        if self.added_views < self.limits.views { Ok(()) } else { Err(NoRoom::Views(self.limits.views)) }
    }

    /// The version of the last change to any table.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The present limits.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// How many announcements were lost to the limit on paths.
    pub fn lost_paths(&self) -> u64 {
        self.lost_paths
    }

    /// Whether paths are validated.
    pub fn has_roas(&self) -> bool {
        self.has_roas
    }

    /// Whether paths wait to be checked or validated again.
    pub fn is_sweeping(&self) -> bool {
        self.is_sweeping
    }
}
