//! A view at one instant.

use std::sync::Arc;

use crate::attrs::AttrPages;
use crate::{Afi, AttrId, Attrs, Completeness, Peer, PeerId, View, ViewId};

/// What a second view adds to the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It holds the paths that the router chose. With `own_routes`, those that no peer sent are shown too.
    LocRib { own_routes: bool },
    /// It holds the paths that the policy here refused.
    Refused,
    /// It holds the paths that the router's policy let through.
    Accepted,
    /// It holds the paths that the router sent to each peer.
    Advertised,
}

/// A view that is read beside another.
#[derive(Clone)]
pub(crate) struct Companion {
    pub role: Role,
    pub id: ViewId,
    pub view: View,
}

/// A view at one instant. It takes constant time to make, and no later change shows in it.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) id: ViewId,
    pub(crate) view: View,
    pub(crate) attrs: AttrPages,
    /// The version of the last change to any table.
    pub(crate) taken_at: u64,
    /// The name that it was reached by, if that is not its own.
    pub(crate) alias: Option<Arc<str>>,
    pub(crate) companion: Option<Box<Companion>>,
}

impl Snapshot {
    /// Its view.
    pub fn id(&self) -> ViewId {
        self.id
    }

    /// The name that it was reached by.
    #[inline]
    pub fn name(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.view.info.name)
    }

    /// The attributes of one of its paths.
    #[inline]
    pub fn attrs(&self, id: AttrId) -> Attrs<'_> {
        self.attrs.get(id)
    }

    /// Makes the lookups of a few dozen prefixes faster, if they follow at once.
    pub fn warm(&self, afi: Afi, prefixes: impl Iterator<Item = crate::Prefix>) {
        self.table(afi).warm(prefixes.map(crate::PathKey::last));
    }

    /// The peer of one of its paths, which for a route of the router's own is the router.
    #[inline]
    pub fn peer(&self, id: PeerId) -> &Peer {
        match &self.companion {
            Some(loc_rib) if id == PeerId::ROUTER => loc_rib.view.peer(PeerId(0)),
            _ => self.view.peer(id),
        }
    }

    /// The peers that its paths can have.
    pub fn sources(&self) -> impl Iterator<Item = (PeerId, &Peer)> {
        let shows_own = |loc_rib: &&Companion| loc_rib.role == Role::LocRib { own_routes: true };
        let router = self.companion.as_deref().filter(shows_own).and_then(|loc_rib| loc_rib.view.peers().next());
        self.view.peers().chain(router.map(|(_, peer)| (PeerId::ROUTER, peer)))
    }

    /// The companion, if it has a say in the rows of this family.
    #[inline]
    pub(crate) fn beside(&self, afi: Afi) -> Option<&Companion> {
        self.companion.as_deref().filter(|companion| match companion.role {
            Role::Accepted => true,
            Role::Advertised => false,
            Role::LocRib { .. } | Role::Refused => companion.view.table(afi).paths() > 0,
        })
    }

    fn loc_rib(&self, afi: Afi) -> Option<&View> {
        self.beside(afi).filter(|beside| matches!(beside.role, Role::LocRib { .. })).map(|beside| &beside.view)
    }

    /// Whether the best paths of a family are the router's own choice, and not computed here.
    pub fn follows_loc_rib(&self, afi: Afi) -> bool {
        let is_loc_rib = self.info().monitored.as_ref().is_some_and(|source| source.kind == crate::RibKind::LocRib);
        is_loc_rib || self.loc_rib(afi).is_some()
    }

    /// Whether all that the rows of a family depend on is there, and since when.
    pub fn state(&self, afi: Afi) -> (Completeness, u32) {
        self.loc_rib(afi).map(View::state).unwrap_or_default().max(self.view.state())
    }

    fn count_beside(&self, role: Role, peer: PeerId, afi: Afi) -> u64 {
        let companion = self.companion.as_ref().filter(|companion| companion.role == role);
        companion.map_or(0, |companion| companion.view.peer(peer).paths(afi))
    }

    /// How many of a peer's paths the policy here refused. It needs [`Aspect::Peers`](crate::Aspect::Peers).
    pub fn refused(&self, peer: PeerId, afi: Afi) -> u64 {
        self.count_beside(Role::Refused, peer, afi)
    }

    /// How many paths the router sent to a peer. It needs [`Aspect::Peers`](crate::Aspect::Peers).
    pub fn advertised(&self, peer: PeerId, afi: Afi) -> u64 {
        self.count_beside(Role::Advertised, peer, afi)
    }
}

impl std::ops::Deref for Snapshot {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}
