//! Conditions on paths.

use std::net::IpAddr;

use super::pattern::{Matcher, Pattern, PatternError};
use super::values::CommunityPattern;
use crate::{Afi, AttrId, Attrs, Path, PeerId, Prefix, Snapshot, Validity};

/// A condition on a path's communities of one kind, each of which has `N` parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommunityMatch<const N: usize> {
    /// It has at least one.
    Some,
    /// It has one of these.
    Any(Vec<CommunityPattern<N>>),
    /// It has all of these.
    All(Vec<CommunityPattern<N>>),
    /// It has these and no other.
    Exactly(Vec<CommunityPattern<N>>),
}

impl<const N: usize> CommunityMatch<N> {
    #[inline]
    fn holds(&self, mut present: impl ExactSizeIterator<Item = [u32; N]> + Clone) -> bool {
        let fits = |wanted: &CommunityPattern<N>, one: [u32; N]| {
            (0..N).fold(true, |fits, at| fits & (wanted[at].unwrap_or(one[at]) == one[at]))
        };
        let all = present.clone();
        let has = |wanted: &CommunityPattern<N>| all.clone().any(|one| fits(wanted, one));
        match self {
            CommunityMatch::Some => present.len() > 0,
            CommunityMatch::Any(wanted) => wanted.iter().any(has),
            CommunityMatch::All(wanted) => wanted.iter().all(has),
            CommunityMatch::Exactly(wanted) => {
                wanted.iter().all(has) && present.all(|one| wanted.iter().any(|wanted| fits(wanted, one)))
            }
        }
    }
}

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
pub(super) struct Sieve {
    pub filter: Filter,
    /// Whether any condition on a path alone is set.
    pub selective: bool,
    on_attributes: bool,
    peers: Vec<PeerId>,
    as_paths: Option<Matcher>,
    /// The last verdict on attributes, which neighbouring prefixes often share.
    last: (AttrId, bool),
}

impl Sieve {
    pub fn new(mut filter: Filter, snapshot: &Snapshot) -> Sieve {
        let patterns = std::mem::take(&mut filter.as_paths);
        let as_paths = (!patterns.is_empty()).then(|| Matcher::new(patterns));
        let on_attributes = as_paths.is_some()
            || !filter.next_hops.is_empty()
            || !filter.origins.is_empty()
            || filter.communities.is_some()
            || filter.large_communities.is_some();
        let selective = on_attributes
            || filter.cidr_only
            || filter.own_only
            || !filter.peers.is_empty()
            || !filter.validities.is_empty();
        let find = |&address: &IpAddr| snapshot.peers().filter(move |(_, peer)| peer.address() == address);
        let peers = filter.peers.iter().flat_map(find).map(|(id, _)| id).collect();
        Sieve { filter, selective, on_attributes, peers, as_paths, last: (AttrId::NONE, false) }
    }

    /// Whether the attributes of most paths will be read to filter them.
    pub fn reads_attributes(&self) -> bool {
        self.on_attributes && self.filter.peers.is_empty()
    }

    /// Whether the cost of a path is unknown.
    pub fn has_pattern(&self) -> bool {
        self.as_paths.is_some()
    }

    /// Whether the path meets the conditions that do not depend on other paths.
    #[inline(always)]
    pub fn passes(&mut self, snapshot: &Snapshot, path: &Path) -> Result<bool, PatternError> {
        if !self.selective {
            return Ok(true);
        }
        let filter = &self.filter;
        if !filter.peers.is_empty() && !self.peers.contains(&path.peer)
            || filter.own_only && !snapshot.peer(path.peer).is_router()
            || filter.cidr_only && is_classful(path.prefix)
            || !filter.validities.is_empty() && !filter.validities.contains(&path.validity)
        {
            return Ok(false);
        }
        if self.on_attributes && self.last.0 != path.attrs {
            self.last = (path.attrs, self.attributes_pass(snapshot.attrs(path.attrs), path.prefix.afi())?);
        }
        Ok(!self.on_attributes || self.last.1)
    }

    #[inline(always)]
    pub fn attributes_pass(&mut self, attrs: Attrs<'_>, afi: Afi) -> Result<bool, PatternError> {
        let filter = &self.filter;
        let halves = |community: u32| [community >> 16, community & 0xffff];
        let has_next_hop = || {
            let hop = attrs.next_hop(afi);
            filter.next_hops.iter().any(|&one| one == hop.address || hop.link_local.is_some_and(|local| one == local))
        };
        let holds = (filter.origins.is_empty()
            || attrs.as_path().origin().is_some_and(|asn| filter.origins.contains(&asn)))
            && filter.communities.as_ref().is_none_or(|wanted| wanted.holds(attrs.communities().map(halves)))
            && filter.large_communities.as_ref().is_none_or(|wanted| wanted.holds(attrs.large_communities()))
            && (filter.next_hops.is_empty() || has_next_hop());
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
