//! Conditions on paths.

use std::net::IpAddr;

use super::pattern::{Matcher, Pattern, PatternError};
use crate::attrs::community::WELL_KNOWN;
use crate::{Afi, Path, PeerId, Prefix, Snapshot};

/// A condition on a path's communities of one kind, each of which has `N` parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommunityMatch<const N: usize> {
    /// It has at least one.
    Some,
    /// It has all of these.
    All(Vec<[u32; N]>),
    /// It has these and no other.
    Exactly(Vec<[u32; N]>),
}

impl<const N: usize> CommunityMatch<N> {
    #[inline]
    fn holds(&self, mut present: impl ExactSizeIterator<Item = [u32; N]> + Clone) -> bool {
        let has_all = |wanted: &[[u32; N]]| wanted.iter().all(|wanted| present.clone().any(|one| one == *wanted));
        match self {
            CommunityMatch::Some => present.len() > 0,
            CommunityMatch::All(wanted) => has_all(wanted),
            CommunityMatch::Exactly(wanted) => has_all(wanted) && present.all(|one| wanted.contains(&one)),
        }
    }
}

/// Which paths a query wants. Every condition that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// From one of these peers.
    pub peers: Vec<IpAddr>,
    /// With such communities.
    pub communities: Option<CommunityMatch<2>>,
    /// With such large communities.
    pub large_communities: Option<CommunityMatch<3>>,
    /// With an AS path that matches one of these.
    pub as_paths: Vec<Pattern>,
    /// Only the best path of each prefix.
    pub best_only: bool,
    /// Only prefixes that are not of their class's length.
    pub cidr_only: bool,
}

/// A filter, made ready for one snapshot.
pub(super) struct Sieve {
    filter: Filter,
    /// Whether any condition but `best_only` is set.
    selective: bool,
    peers: Vec<PeerId>,
    as_paths: Option<Matcher>,
}

impl Sieve {
    pub fn new(mut filter: Filter, snapshot: &Snapshot) -> Sieve {
        let patterns = std::mem::take(&mut filter.as_paths);
        let as_paths = (!patterns.is_empty()).then(|| Matcher::new(patterns));
        let selective = as_paths.is_some()
            || filter.cidr_only
            || !filter.peers.is_empty()
            || filter.communities.is_some()
            || filter.large_communities.is_some();
        let peers = filter.peers.iter().filter_map(|&address| snapshot.find_peer(address)).collect();
        Sieve { filter, selective, peers, as_paths }
    }

    /// Whether the attributes of most paths will be read, to filter or to show them.
    pub fn reads_attributes(&self) -> bool {
        self.filter.peers.is_empty()
    }

    pub fn passes_rank(&self, best: bool) -> bool {
        best || !self.filter.best_only
    }

    /// Whether the path meets the conditions that do not depend on other paths.
    #[inline]
    pub fn passes(&mut self, snapshot: &Snapshot, path: &Path) -> Result<bool, PatternError> {
        if !self.selective {
            return Ok(true);
        }
        let filter = &self.filter;
        if !filter.peers.is_empty() && !self.peers.contains(&path.peer) || filter.cidr_only && is_classful(path.prefix)
        {
            return Ok(false);
        }
        let attrs = snapshot.attrs(path.attrs);
        let halves = |community: u32| [community >> 16, community & 0xffff];
        let has_communities =
            filter.communities.as_ref().is_none_or(|wanted| wanted.holds(attrs.communities().map(halves)))
                && filter.large_communities.as_ref().is_none_or(|wanted| wanted.holds(attrs.large_communities()));
        match &mut self.as_paths {
            Some(matcher) if has_communities => matcher.matches(path.attrs, attrs.as_path()),
            _ => Ok(has_communities),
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

/// A text is no community of the kind that was asked for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct CommunityError(&'static str);

fn parts<const N: usize>(text: &str, highest: u32) -> Option<[u32; N]> {
    let part = |text: &str| text.parse().ok().filter(|&part| part <= highest);
    text.split(':').map(part).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

/// Reads `AA:NN` or a well-known name.
pub fn parse_community(text: &str) -> Result<[u32; 2], CommunityError> {
    let is_named = |name: &str| name.eq_ignore_ascii_case(text);
    let known = WELL_KNOWN.iter().find(|known| is_named(known.name) || is_named(known.json_name));
    known
        .map(|known| [known.value >> 16, known.value & 0xffff])
        .or_else(|| parts(text, 0xffff))
        .ok_or(CommunityError("AA:NN, each from 0 to 65535, or a name such as no-export"))
}

/// Reads `AA:BB:CC`.
pub fn parse_large_community(text: &str) -> Result<[u32; 3], CommunityError> {
    parts(text, u32::MAX).ok_or(CommunityError("AA:BB:CC, each from 0 to 4294967295"))
}

/// Reads an AS number as people write it: `13335`, `AS13335` or asdot's `1.10`.
pub fn parse_asn(text: &str) -> Option<u32> {
    let text = text.trim();
    let digits =
        text.split_at_checked(2).filter(|(head, _)| head.eq_ignore_ascii_case("as")).map_or(text, |(_, rest)| rest);
    match digits.trim_start().split_once('.') {
        Some((high, low)) => Some(u32::from(high.parse::<u16>().ok()?) << 16 | u32::from(low.parse::<u16>().ok()?)),
        None => digits.trim_start().parse().ok(),
    }
}
