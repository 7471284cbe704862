//! Conditions on paths.

use std::net::IpAddr;

use super::communities::CommunityMatch;
use super::pattern::{Matcher, Pattern, PatternError};
use super::shortlist::{Listed, Shortlist};
use crate::table::{Route, Run, Slots, Stretch};
use crate::{Afi, AttrId, Attrs, Family, Path, PeerId, Prefix, RouteTarget, Snapshot, Validity};

/// Which paths a query wants. Every condition that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// From one of these peers.
    pub peers: Vec<IpAddr>,
    /// Only the router's own routes.
    pub own_only: bool,
    /// With one of these as its next hop, global or link-local.
    pub next_hops: Vec<IpAddr>,
    /// Begun in one of these ASes.
    pub origins: Vec<u32>,
    /// With such communities.
    pub communities: Option<CommunityMatch<2>>,
    /// With such large communities.
    pub large_communities: Option<CommunityMatch<3>>,
    /// With one of these route targets.
    pub route_targets: Vec<RouteTarget>,
    /// With one of these VNIs, of a bridge or of a VRF.
    pub vnis: Vec<u32>,
    /// With an AS path that matches one of these.
    pub as_paths: Vec<Pattern>,
    /// Only the best path of each prefix.
    pub best_only: bool,
    /// With `best_only`, also the other paths in the router's Loc-RIB.
    pub multipath: bool,
    /// Only prefixes that are not of their class's length.
    pub cidr_only: bool,
    /// Only paths that a policy refused.
    pub refused_only: bool,
    /// In one of these states.
    pub validities: Vec<Validity>,
}

/// A filter, made ready for one snapshot.
#[derive(Clone)]
pub(super) struct BoundFilter {
    pub conditions: Filter,
    /// Whether any condition on a path alone is set.
    pub is_selective: bool,
    on_attributes: bool,
    /// The only peers whose paths can pass, in order. `None` is any.
    pub peers: Option<Vec<PeerId>>,
    as_paths: Option<Matcher>,
    /// The last verdict on attributes, which neighbouring prefixes often share.
    last: (AttrId, bool),
    /// It is kept so that steps do not allocate.
    candidates: Vec<(Route, Slots)>,
}

impl BoundFilter {
    pub fn new(mut conditions: Filter, snapshot: &Snapshot) -> BoundFilter {
        let patterns = std::mem::take(&mut conditions.as_paths);
        let as_paths = (!patterns.is_empty()).then(|| Matcher::new(patterns));
        let on_attributes = as_paths.is_some()
            || !conditions.next_hops.is_empty()
            || !conditions.origins.is_empty()
            || !conditions.route_targets.is_empty()
            || conditions.communities.is_some()
            || conditions.large_communities.is_some();
        let is_wanted = |peer: &crate::Peer| {
            (conditions.peers.is_empty() || conditions.peers.contains(&peer.address()))
                && (!conditions.own_only || peer.is_router())
        };
        let wanted = || snapshot.peers().filter(|(_, peer)| is_wanted(peer)).map(|(id, _)| id).collect();
        let peers = (conditions.own_only || !conditions.peers.is_empty()).then(wanted);
        let is_selective = on_attributes
            || conditions.cidr_only
            || peers.is_some()
            || !conditions.validities.is_empty()
            || !conditions.vnis.is_empty();
        BoundFilter {
            conditions,
            is_selective,
            on_attributes,
            peers,
            as_paths,
            last: (AttrId::NONE, false),
            candidates: Vec::new(),
        }
    }

    /// Whether the attributes of most paths will be read to filter them.
    pub fn reads_attributes(&self) -> bool {
        self.on_attributes && self.peers.is_none()
    }

    /// Whether [`select`](Self::select) gives paths that do not pass, since it does not see their labels.
    pub fn reads_labels(&self) -> bool {
        !self.conditions.vnis.is_empty()
    }

    /// Whether the cost of a path is unknown.
    pub fn has_pattern(&self) -> bool {
        self.as_paths.is_some()
    }

    #[inline(always)]
    fn peer_passes(&self, peer: PeerId) -> bool {
        self.peers.as_ref().is_none_or(|peers| peers.contains(&peer))
    }

    #[inline(always)]
    fn route_passes(
        &mut self,
        snapshot: &Snapshot,
        attrs: AttrId,
        validity: Validity,
        family: Family,
    ) -> Result<bool, PatternError> {
        let validities = &self.conditions.validities;
        if !validities.is_empty() && !validities.contains(&validity) {
            return Ok(false);
        }
        if self.on_attributes && self.last.0 != attrs {
            self.last = (attrs, self.attributes_pass(snapshot.attrs(attrs), family)?);
        }
        Ok(!self.on_attributes || self.last.1)
    }

    /// Whether the path meets the conditions that do not depend on other paths.
    #[inline(always)]
    pub fn passes(&mut self, snapshot: &Snapshot, path: &Path) -> Result<bool, PatternError> {
        if !self.is_selective {
            return Ok(true);
        }
        if !self.peer_passes(path.peer) || self.conditions.cidr_only && is_classful(path.prefix.ip()) {
            return Ok(false);
        }
        let wanted = &self.conditions.vnis;
        if !wanted.is_empty() && !snapshot.attrs(path.attrs).vnis(path.label).any(|vni| wanted.contains(&vni)) {
            return Ok(false);
        }
        self.route_passes(snapshot, path.attrs, path.validity, path.prefix.family())
    }

    /// The slots of a stretch that have such a path. Passes on the sets of those paths, each with a number of them.
    #[inline(always)]
    pub fn select(
        &mut self,
        snapshot: &Snapshot,
        mut stretch: Stretch<'_>,
        shortlist: &Shortlist,
        mut each: impl FnMut(AttrId, usize),
    ) -> Result<Slots, PatternError> {
        let family = stretch.span().first.family();
        if self.conditions.cidr_only {
            stretch.slots.for_each(|slot| stretch.slots.set(slot, !is_classful(stretch.keys.place(slot).prefix.ip())));
        }
        let mut candidates = std::mem::take(&mut self.candidates);
        self.find_candidates(stretch, shortlist.listed(), &mut candidates);
        if self.on_attributes {
            snapshot.warm_sets(candidates.iter().map(|(route, _)| route.attrs()));
        }
        let mut selected = Slots::NONE;
        for (route, slots) in candidates.drain(..) {
            if self.route_passes(snapshot, route.attrs(), route.validity(), family)? {
                selected |= slots;
                each(route.attrs(), slots.size());
            }
        }
        self.candidates = candidates;
        Ok(selected)
    }

    /// Appends the routes that may pass, as far as that can be told without reading their sets.
    #[inline(never)]
    fn find_candidates(&self, stretch: Stretch<'_>, listed: Listed<'_>, candidates: &mut Vec<(Route, Slots)>) {
        let runs = || stretch.columns.runs.iter().filter(|run| self.peer_passes(run.peer));
        runs().for_each(Run::warm);
        for run in runs() {
            // Most runs have nothing for a search that has a shortlist, and this tells so without a branch.
            if !run.stretches().fold(false, |is_any, (route, _)| is_any | listed.has(route.attrs())) {
                continue;
            }
            for (route, slots) in run.stretches() {
                if listed.has(route.attrs()) && !(slots & stretch.slots).is_empty() {
                    candidates.push((route, slots & stretch.slots));
                }
            }
        }
        for loose in &stretch.columns.loose {
            let slot = loose.slot.into();
            if self.peer_passes(loose.peer) && listed.has(loose.route.attrs()) && stretch.slots.has(slot) {
                candidates.push((loose.route, Slots::only(slot)));
            }
        }
    }

    /// Gives back the memory that one large prefix took.
    pub fn shrink(&mut self) {
        self.candidates.shrink_to(4096);
    }

    #[inline(always)]
    pub fn attributes_pass(&mut self, attrs: Attrs<'_>, family: Family) -> Result<bool, PatternError> {
        let filter = &self.conditions;
        let has_next_hop = || {
            let hop = attrs.next_hop(family);
            // An IPv6 route across an IPv4 core has its router's address mapped.
            let router = if family.is_unicast() { hop.address } else { hop.address.to_canonical() };
            filter
                .next_hops
                .iter()
                .any(|&one| one == hop.address || one == router || hop.link_local.is_some_and(|local| one == local))
        };
        let mut holds =
            filter.origins.is_empty() || attrs.as_path().origin().is_some_and(|asn| filter.origins.contains(&asn));
        if let Some(wanted) = &filter.communities {
            holds = holds && wanted.holds(attrs.communities());
        }
        if let Some(wanted) = &filter.large_communities {
            holds = holds && wanted.holds(attrs.large_communities());
        }
        let has_target =
            || attrs.extended_communities().iter().any(|&one| filter.route_targets.contains(&RouteTarget(one)));
        holds = holds && (filter.route_targets.is_empty() || has_target());
        holds = holds && (filter.next_hops.is_empty() || has_next_hop());
        match &mut self.as_paths {
            Some(matcher) if holds => matcher.matches(attrs.as_path()),
            _ => Ok(holds),
        }
    }
}

fn is_classful(prefix: Prefix) -> bool {
    let natural = match prefix.bits() >> 120 {
        0..128 => 8,
        128..192 => 16,
        192..224 => 24,
        _ => return false,
    };
    prefix.afi() == Afi::Ipv4 && prefix.length() == natural
}
