//! Which paths a query wants.
//!
//! A filter is a list of clauses, all of which must hold. They are sorted by what they read, since a walk decides
//! those on a peer once, those on a prefix once for all its paths, and those on attributes once for each set.

mod bound;
mod communities;
mod conditions;
mod sieve;
mod values;

pub(super) use bound::BoundFilter;
pub use bound::Bundle;
pub use communities::{CommunityMatch, CommunityPattern, ExtendedPattern};
use conditions::PathFacts;
pub use conditions::{OfAttrs, OfPath, OfPeer, OfPrefix};
pub use values::{Numbers, PrefixSet};

use super::pattern::{Pattern, PatternError};
use crate::{AspaState, Attrs, Destination, Family, Label, Path, Peer, Verifier, View};

/// A condition, or its opposite.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Clause<C> {
    pub condition: C,
    pub is_negated: bool,
}

impl<C> From<C> for Clause<C> {
    fn from(condition: C) -> Clause<C> {
        Clause {
            condition,
            is_negated: false,
        }
    }
}

impl<C> Clause<C> {
    /// One that holds where the condition does not.
    pub fn not(condition: C) -> Clause<C> {
        Clause {
            condition,
            is_negated: true,
        }
    }

    /// Its condition, unless that is negated.
    pub fn required(&self) -> Option<&C> {
        (!self.is_negated).then_some(&self.condition)
    }
}

#[inline(always)]
fn all_hold<C>(clauses: &[Clause<C>], mut holds: impl FnMut(&C) -> bool) -> bool {
    clauses
        .iter()
        .all(|clause| holds(&clause.condition) != clause.is_negated)
}

/// Which paths of a prefix are wanted, by their standing among all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rank {
    /// Each.
    #[default]
    Any,
    /// The best.
    Best,
    /// All but that.
    NotBest,
}

impl Rank {
    #[inline(always)]
    pub(super) fn admits(self, is_best: bool) -> bool {
        match self {
            Rank::Any => true,
            Rank::Best => is_best,
            Rank::NotBest => !is_best,
        }
    }
}

/// Which paths a query wants.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// On who announced it.
    pub of_peer: Vec<Clause<OfPeer>>,
    /// On its destination. Unlike a [`Scope`](crate::Scope), they spare no part of a walk.
    pub of_prefix: Vec<Clause<OfPrefix>>,
    /// On its attributes.
    pub of_attrs: Vec<Clause<OfAttrs>>,
    /// On what it has besides.
    pub of_path: Vec<Clause<OfPath>>,
    /// On its VNIs, of a bridge or of a VRF.
    pub of_vnis: Vec<Clause<Numbers>>,
    /// On its standing.
    pub rank: Rank,
    /// With [`Rank::Best`], also the other paths in the router's Loc-RIB.
    pub multipath: bool,
    /// Only paths that a policy refused.
    pub refused_only: bool,
}

impl Filter {
    /// The best path of each prefix.
    pub fn best() -> Filter {
        Filter {
            rank: Rank::Best,
            ..Filter::default()
        }
    }

    /// The paths of the peers at an address.
    pub fn of_peer_at(address: std::net::IpAddr) -> Filter {
        Filter {
            of_peer: vec![OfPeer::Address(vec![address]).into()],
            ..Filter::default()
        }
    }

    /// Whether it may keep one path of a prefix and not another, whatever their standing.
    pub fn picks_paths(&self) -> bool {
        !(self.of_peer.is_empty()
            && self.of_attrs.is_empty()
            && self.of_path.is_empty()
            && self.of_vnis.is_empty())
    }

    /// Whether it asks for the router's own routes.
    pub fn is_of_own_routes(&self) -> bool {
        self.of_peer
            .iter()
            .any(|clause| matches!(clause.required(), Some(OfPeer::Router)))
    }

    /// Whether it takes ROAs to decide.
    pub fn reads_validity(&self) -> bool {
        self.of_path
            .iter()
            .any(|clause| matches!(clause.condition, OfPath::Validity(_)))
    }

    /// Whether it takes ASPAs to decide.
    pub fn reads_aspa(&self) -> bool {
        self.of_path
            .iter()
            .any(|clause| matches!(clause.condition, OfPath::Aspa(_)))
    }

    /// Whether a path of a view passes, whatever its rank. `text` is room for an AS path.
    pub fn admits(
        &self,
        view: &View,
        verifier: &Verifier,
        (path, attrs): (&Path, Attrs<'_>),
        text: &mut Vec<u8>,
    ) -> bool {
        let family = path.prefix.family();
        let peer = view.peer(path.peer);
        let local_pref = || attrs.local_pref(view.is_internal(peer));
        let aspa = || {
            verifier
                .verify(family, verifier.side(view, peer), attrs.as_path())
                .state()
        };
        self.admits_prefix(path.prefix)
            && self.admits_peer(peer)
            && self.admits_path(PathFacts::of(path), local_pref, aspa)
            && self.admits_vnis(attrs, path.label)
            && self.admits_attrs(attrs, (family, view.info().local_as), text) == Ok(true)
    }

    /// Its AS-path patterns, negated or not.
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.of_attrs
            .iter()
            .flat_map(|clause| match &clause.condition {
                OfAttrs::AsPath(patterns) => &patterns[..],
                _ => &[],
            })
    }

    /// Whether its clauses on a destination hold.
    #[inline(always)]
    pub fn admits_prefix(&self, prefix: Destination) -> bool {
        all_hold(&self.of_prefix, |condition| condition.holds(prefix))
    }

    /// Whether its clauses on a peer hold.
    pub fn admits_peer(&self, peer: &Peer) -> bool {
        all_hold(&self.of_peer, |condition| condition.holds(peer))
    }

    #[inline(always)]
    pub(crate) fn admits_path(
        &self,
        facts: PathFacts,
        local_pref: impl Fn() -> Option<u32>,
        aspa: impl Fn() -> Option<AspaState>,
    ) -> bool {
        all_hold(&self.of_path, |condition| {
            condition.holds(facts, &local_pref, &aspa)
        })
    }

    pub(crate) fn admits_vnis(&self, attrs: Attrs<'_>, label: Label) -> bool {
        all_hold(&self.of_vnis, |wanted| {
            attrs.vnis(label).any(|vni| wanted.has(Some(vni)))
        })
    }

    /// `table` is the family and the local AS, and `text` is room for an AS path.
    #[inline(always)]
    pub(crate) fn admits_attrs(
        &self,
        attrs: Attrs<'_>,
        table: (Family, u32),
        text: &mut Vec<u8>,
    ) -> Result<bool, PatternError> {
        all_hold_for(&self.of_attrs, attrs, table, text)
    }
}

#[inline(always)]
fn all_hold_for(
    clauses: &[Clause<OfAttrs>],
    attrs: Attrs<'_>,
    table: (Family, u32),
    text: &mut Vec<u8>,
) -> Result<bool, PatternError> {
    for clause in clauses {
        if clause.condition.holds(attrs, table, text)? == clause.is_negated {
            return Ok(false);
        }
    }
    Ok(true)
}
