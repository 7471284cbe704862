//! What can be asked of a path. One that has a list holds if any of its members does.

use std::net::IpAddr;

use super::Clause;
use super::communities::{CommunityMatch, ExtendedPattern};
use super::values::{Numbers, PrefixSet};
use crate::query::pattern::{Pattern, PatternError};
use crate::{
    Afi, AspaState, Attrs, Destination, Distinguisher, EvpnRoute, Family, Mac, Path, Peer, Prefix,
    RouteType, Validity,
};

/// A condition on the peer of a path.
#[derive(Clone, Debug)]
pub enum OfPeer {
    /// It has such an address.
    Address(Vec<IpAddr>),
    /// It is in such an AS.
    Asn(Numbers),
    /// It stands for the router itself.
    Router,
}

impl OfPeer {
    pub(super) fn holds(&self, peer: &Peer) -> bool {
        match self {
            OfPeer::Address(addresses) => addresses.contains(&peer.address()),
            OfPeer::Asn(numbers) => numbers.has(Some(peer.asn())),
            OfPeer::Router => peer.is_router(),
        }
    }
}

/// A condition on its destination.
#[derive(Clone, Debug)]
pub enum OfPrefix {
    /// Its prefix is selected. In EVPN, that is a host or a subnet.
    Selected(PrefixSet),
    /// That has such a length.
    Length(Numbers),
    /// It has the length of its class.
    Classful,
    /// It has such a distinguisher.
    Distinguisher(Vec<Distinguisher>),
    /// It is an EVPN route of such a type.
    RouteType(Vec<RouteType>),
    /// It is one for such a MAC.
    Mac(Vec<Mac>),
}

impl OfPrefix {
    pub(super) fn holds(&self, prefix: Destination) -> bool {
        match self {
            OfPrefix::Selected(set) => prefix.reached().is_some_and(|ip| set.selects(ip)),
            OfPrefix::Length(numbers) => numbers.has(prefix.reached().map(|ip| ip.length().into())),
            OfPrefix::Classful => is_classful(prefix.ip()),
            OfPrefix::Distinguisher(wanted) => wanted.contains(&prefix.distinguisher()),
            OfPrefix::RouteType(wanted) => prefix
                .evpn()
                .is_some_and(|route| wanted.contains(&route.route_type())),
            OfPrefix::Mac(wanted) => prefix
                .evpn()
                .and_then(EvpnRoute::mac)
                .is_some_and(|mac| wanted.contains(&mac)),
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

/// A condition on its attributes.
#[derive(Clone, Debug)]
pub enum OfAttrs {
    /// It has such a next hop, global or link-local.
    NextHop(Vec<IpAddr>),
    /// It began in such an AS.
    Origin(Numbers),
    /// It entered the network from such an AS.
    Neighbor(Numbers),
    /// Its AS path matches.
    AsPath(Vec<Pattern>),
    /// That is so long, as best-path selection counts.
    Hops(Numbers),
    /// It has such a MED.
    Med(Numbers),
    /// From some kind of peer, it would pass this clause of [`OfPath::LocalPref`].
    LocalPrefMayPass(Clause<Numbers>),
    /// It has such communities.
    Communities(CommunityMatch<2>),
    /// It has such large ones.
    LargeCommunities(CommunityMatch<3>),
    /// It has such an extended one.
    ExtendedCommunities(Vec<ExtendedPattern>),
}

impl OfAttrs {
    /// Whether it holds in a table of this family and local AS. `text` is room for an AS path.
    #[inline(always)]
    pub fn holds(
        &self,
        attrs: Attrs<'_>,
        (family, local_as): (Family, u32),
        text: &mut Vec<u8>,
    ) -> Result<bool, PatternError> {
        Ok(match self {
            OfAttrs::NextHop(wanted) => has_next_hop(attrs, family, wanted),
            OfAttrs::Origin(numbers) => numbers.has(attrs.as_path().origin(local_as)),
            OfAttrs::Neighbor(numbers) => numbers.has(attrs.as_path().neighbor()),
            OfAttrs::AsPath(patterns) => Pattern::any_matches(patterns, attrs.as_path(), text)?,
            OfAttrs::Hops(numbers) => numbers.has(Some(attrs.hops().into())),
            OfAttrs::Med(numbers) => numbers.has(attrs.med()),
            OfAttrs::LocalPrefMayPass(Clause {
                condition,
                is_negated,
            }) => [false, true]
                .into_iter()
                .any(|is_internal| condition.has(attrs.local_pref(is_internal)) != *is_negated),
            OfAttrs::Communities(wanted) => wanted.holds(attrs.communities()),
            OfAttrs::LargeCommunities(wanted) => wanted.holds(attrs.large_communities()),
            OfAttrs::ExtendedCommunities(wanted) => attrs
                .extended_communities()
                .iter()
                .any(|&one| wanted.iter().any(|pattern| pattern.fits(one))),
        })
    }
}

fn has_next_hop(attrs: Attrs<'_>, family: Family, wanted: &[IpAddr]) -> bool {
    let hop = attrs.next_hop(family);
    // An IPv6 route across an IPv4 core has its router's address mapped.
    let router = if family.is_unicast() {
        hop.address
    } else {
        hop.address.to_canonical()
    };
    wanted.iter().any(|&one| {
        one == hop.address || one == router || hop.link_local.is_some_and(|local| one == local)
    })
}

/// A condition on what a path has besides.
#[derive(Clone, Debug)]
pub enum OfPath {
    /// It is in such a state.
    Validity(Vec<Validity>),
    /// The ASPAs say such a thing of it. `None` is that they say nothing.
    Aspa(Vec<Option<AspaState>>),
    /// It was last announced in this second since 1970, or later.
    ChangedSince(u32),
    /// It dates from an earlier session.
    Stale,
    /// It has such a LOCAL_PREF, which may depend on whether its peer is internal.
    LocalPref(Numbers),
}

/// What those read, but for LOCAL_PREF and the ASPA state.
#[derive(Clone, Copy)]
pub(crate) struct PathFacts {
    pub validity: Validity,
    pub updated: u32,
    pub is_stale: bool,
}

impl PathFacts {
    #[inline(always)]
    pub fn of(path: &Path) -> PathFacts {
        PathFacts {
            validity: path.validity,
            updated: path.updated,
            is_stale: path.is_stale,
        }
    }
}

impl OfPath {
    #[inline(always)]
    pub(super) fn holds(
        &self,
        facts: PathFacts,
        local_pref: impl Fn() -> Option<u32>,
        aspa: impl Fn() -> Option<AspaState>,
    ) -> bool {
        match self {
            OfPath::Validity(states) => states.contains(&facts.validity),
            OfPath::Aspa(states) => states.contains(&aspa()),
            OfPath::ChangedSince(time) => facts.updated >= *time,
            OfPath::Stale => facts.is_stale,
            OfPath::LocalPref(numbers) => numbers.has(local_pref()),
        }
    }
}
