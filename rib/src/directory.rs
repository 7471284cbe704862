//! From the name in a request to the views that answer it.
//!
//! A BMP router has several views of each routing instance, and a question that the router answered
//! from one table may need another of them here. An alias (`default`, or a VRF's name) stands for
//! the instance as the router shows it.

use std::sync::Arc;

use crate::snapshot::Purpose;
use crate::{Catalog, RibKind, ViewId};

/// What a request wants to know of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// Its routes, and which are best.
    Routes,
    /// Its peers and their counts.
    Peers,
    /// What peers sent, before any policy.
    Received,
    /// What was sent to peers.
    Advertised,
    /// What it holds itself, with no other view beside it.
    Alone,
}

/// A view, as a name led to it.
#[derive(Clone, Debug)]
pub struct ChosenView {
    pub(crate) id: ViewId,
    pub(crate) alias: Option<Arc<str>>,
    /// Whether the name of a router led to it, which its alias does not tell.
    pub(crate) names_router: bool,
}

impl ChosenView {
    /// The view.
    pub fn id(&self) -> ViewId {
        self.id
    }

    /// Whether it stands for a router's instance as the router shows it.
    pub fn is_alias(&self) -> bool {
        self.alias.is_some()
    }
}

impl From<ViewId> for ChosenView {
    fn from(id: ViewId) -> ChosenView {
        ChosenView {
            id,
            alias: None,
            names_router: false,
        }
    }
}

impl Catalog {
    /// Every view once, the default first.
    pub fn listed(&self) -> impl Iterator<Item = ViewId> {
        let default = self.default_view().id;
        let is_other = move |&id: &ViewId| {
            id != default && (id != ViewId::DEFAULT || self.view(id).peer_count() > 0)
        };
        [default]
            .into_iter()
            .chain(self.views().map(|(id, _)| id).filter(is_other))
    }

    /// The views that some source is expected to fill. That of the name `default` is among them if it has a peer,
    /// `awaits_peers`, or there is no other.
    pub fn awaited(&self, awaits_peers: bool) -> impl Iterator<Item = ViewId> {
        let is_default_awaited = awaits_peers
            || self.view(ViewId::DEFAULT).peer_count() > 0
            || self.views().nth(1).is_none();
        let is_awaited = move |view: &crate::View| {
            view.info
                .monitored
                .as_ref()
                .map_or(is_default_awaited, |source| source.is_sent)
        };
        let aliased = Some(self.default_view().id).filter(|&id| id != ViewId::DEFAULT);
        self.views()
            .filter(move |&(id, view)| is_awaited(view) || Some(id) == aliased)
            .map(|(id, _)| id)
    }

    /// The first of these kinds that the router sends beside a view.
    pub(crate) fn sibling(&self, id: ViewId, kinds: &[RibKind]) -> Option<ViewId> {
        let siblings = self.view(id).info.monitored.as_ref()?.siblings;
        let is_sent = |&id: &ViewId| {
            self.view(id)
                .info
                .monitored
                .as_ref()
                .is_some_and(|source| source.is_sent)
        };
        kinds
            .iter()
            .filter_map(|&kind| siblings[kind as usize])
            .find(is_sent)
    }

    /// The Loc-RIB whose own routes a router shows with its accepted paths.
    pub fn own_routes_of(&self, chosen: &ChosenView) -> Option<ViewId> {
        match self.sources(chosen, Aspect::Routes) {
            (_, Some((Purpose::LocRib { own_routes: true }, loc_rib))) => Some(loc_rib),
            _ => None,
        }
    }

    /// The view that has an aspect, and the one to read beside it.
    pub(crate) fn sources(
        &self,
        selection: &ChosenView,
        aspect: Aspect,
    ) -> (ViewId, Option<(Purpose, ViewId)>) {
        use RibKind::*;
        let (id, is_alias) = (selection.id, selection.alias.is_some());
        let Some(source) = &self.view(id).info.monitored else {
            let has_refused =
                id == ViewId::DEFAULT && matches!(aspect, Aspect::Peers | Aspect::Received);
            return (
                id,
                has_refused.then_some((Purpose::Refused, ViewId::REFUSED)),
            );
        };
        let beside = |role, kinds| self.sibling(id, kinds).map(|other| (role, other));
        match aspect {
            Aspect::Routes if source.kind == PostPolicy => (
                id,
                beside(
                    Purpose::LocRib {
                        own_routes: is_alias,
                    },
                    &[LocRib],
                ),
            ),
            // The summary of a Loc-RIB counts only best paths, so a table with all of them is better.
            Aspect::Peers if source.kind == LocRib && is_alias => {
                let counted = self.sibling(id, &[PostPolicy, PrePolicy]).unwrap_or(id);
                (
                    counted,
                    beside(Purpose::Advertised, &[OutPostPolicy, OutPrePolicy]),
                )
            }
            Aspect::Peers => (
                id,
                beside(Purpose::Advertised, &[OutPostPolicy, OutPrePolicy]),
            ),
            Aspect::Received => match self.sibling(id, &[PrePolicy]) {
                Some(before) => (before, beside(Purpose::Accepted, &[PostPolicy])),
                None => (id, None),
            },
            Aspect::Advertised if !matches!(source.kind, OutPrePolicy | OutPostPolicy) => (
                self.sibling(id, &[OutPostPolicy, OutPrePolicy])
                    .unwrap_or(id),
                None,
            ),
            Aspect::Routes | Aspect::Advertised | Aspect::Alone => (id, None),
        }
    }
}
