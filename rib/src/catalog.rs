//! Every view with its peers and counters, at one instant. It has no paths.

use std::sync::Arc;

use crate::aliases::Aliases;
use crate::cow_vec::CowVec;
use crate::{Limit, Limits, NoRoom, Time, Verifier, View, ViewId};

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
    /// What the last of those was lost to.
    pub(crate) limit_reached: Limit,
    pub(crate) has_roas: bool,
    pub(crate) verifier: Arc<Verifier>,
    /// The version at which that came.
    pub(crate) verified_since: u64,
    pub(crate) is_sweeping: bool,
    /// The past time that it is of. `None` for the present table.
    pub(crate) time: Option<Time>,
}

impl Catalog {
    /// One view.
    pub fn view(&self, id: ViewId) -> &View {
        &self.views[id.index()]
    }

    /// Every view that has a name.
    pub fn views(&self) -> impl Iterator<Item = (ViewId, &View)> {
        self.every_view().filter(|(id, _)| *id != ViewId::REFUSED)
    }

    /// The same, and that of the refused routes.
    pub fn every_view(&self) -> impl Iterator<Item = (ViewId, &View)> {
        (0..)
            .map(ViewId)
            .zip(self.views.iter())
            .filter(|(_, view)| !view.is_vacant)
    }

    /// One view, if there is one with this number.
    pub fn find_view(&self, id: ViewId) -> Option<&View> {
        (id.index() < self.views.len())
            .then(|| self.view(id))
            .filter(|view| !view.is_vacant)
    }

    /// The past time that it is of. `None` for the present table.
    pub fn time(&self) -> Option<Time> {
        self.time
    }

    /// Fails if no view can be added.
    pub fn check_room_for_view(&self) -> Result<(), NoRoom> {
        if self.added_views < self.limits.views {
            Ok(())
        } else {
            Err(NoRoom::Views(self.limits.views))
        }
    }

    /// The version of the last change to any table.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The present limits.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// How many announcements were lost to a limit.
    pub fn lost_paths(&self) -> u64 {
        self.lost_paths
    }

    /// The name of that which the last of them was lost to.
    pub fn limit_reached(&self) -> &'static str {
        self.limits.names[self.limit_reached as usize]
    }

    /// That limit itself.
    pub fn last_limit(&self) -> Limit {
        self.limit_reached
    }

    /// Whether paths are validated.
    pub fn has_roas(&self) -> bool {
        self.has_roas
    }

    /// What paths are verified by.
    pub fn verifier(&self) -> &Arc<Verifier> {
        &self.verifier
    }

    /// Whether paths wait to be checked or validated again.
    pub fn is_sweeping(&self) -> bool {
        self.is_sweeping
    }
}
