//! Finds the few watches that a path may match, among thousands.
//!
//! Each watch is filed under one thing that it requires: its prefixes if it has any, or else a tag such as an origin.
//! One that requires nothing of the kind is held against every path.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use foldhash::fast::RandomState;

use super::{Judged, Watch};
use crate::{
    AttrId, CommunityMatch, Family, Filter, OfAttrs, OfPeer, OfPrefix, Path, PeerId, Prefix,
    PrefixSet, Reach,
};

/// What a tag is of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Origin,
    OnAsPath,
    Community,
    CommunityOwner,
    LargeCommunity,
    ExtendedCommunity,
    Peer,
    PeerAs,
}

/// Two things may share a tag, which only makes a candidate more.
fn tag_of_address(address: IpAddr) -> u64 {
    let bits = Prefix::host(address).bits();
    (bits >> 64) as u64 ^ bits as u64
}

fn tag_of_large([owner, function, parameter]: [u32; 3]) -> u64 {
    (u64::from(owner) << 32 | u64::from(parameter)) ^ u64::from(function) << 16
}

impl Kind {
    /// Passes on each tag of this kind that a path has.
    #[inline(always)]
    fn tags(self, judged: Judged<'_>, path: &Path, mut each: impl FnMut(u64)) {
        let attrs = judged.attrs.get(path.attrs);
        let peer = judged.view.peer(path.peer);
        match self {
            Kind::Origin => attrs
                .as_path()
                .origin(judged.view.info().local_as)
                .into_iter()
                .for_each(|asn| each(asn.into())),
            Kind::OnAsPath => attrs.as_path().asns().for_each(|asn| each(asn.into())),
            Kind::Community => attrs
                .communities()
                .for_each(|community| each(community.into())),
            Kind::CommunityOwner => attrs
                .communities()
                .for_each(|community| each((community >> 16).into())),
            Kind::LargeCommunity => attrs.large_communities().map(tag_of_large).for_each(each),
            Kind::ExtendedCommunity => attrs
                .extended_communities()
                .iter()
                .for_each(|&one| each(u64::from_be_bytes(one))),
            Kind::Peer => each(tag_of_address(peer.address())),
            Kind::PeerAs => each(peer.asn().into()),
        }
    }
}

/// A path that matches has one of these.
type Tags = Vec<(Kind, u64)>;

fn tagged(kind: Kind, numbers: Vec<u32>) -> Tags {
    numbers
        .into_iter()
        .map(|number| (kind, number.into()))
        .collect()
}

fn tags_of_attrs(condition: &OfAttrs) -> Option<Tags> {
    match condition {
        OfAttrs::Origin(numbers) => Some(tagged(Kind::Origin, numbers.listed()?)),
        OfAttrs::AsPath(patterns) => Some(tagged(
            Kind::OnAsPath,
            patterns
                .iter()
                .map(crate::Pattern::required_asn)
                .collect::<Option<_>>()?,
        )),
        OfAttrs::Communities(CommunityMatch::Any(patterns)) => {
            let tag = |&[owner, value]: &[Option<u32>; 2]| match value {
                Some(value) => Some((Kind::Community, (owner? << 16 | value).into())),
                None => Some((Kind::CommunityOwner, owner?.into())),
            };
            patterns.iter().map(tag).collect()
        }
        OfAttrs::LargeCommunities(CommunityMatch::Any(patterns)) => patterns
            .iter()
            .map(|&[a, b, c]| Some((Kind::LargeCommunity, tag_of_large([a?, b?, c?]))))
            .collect(),
        OfAttrs::ExtendedCommunities(patterns) => patterns
            .iter()
            .map(|one| (one.mask == u64::MAX).then_some((Kind::ExtendedCommunity, one.bits)))
            .collect(),
        _ => None,
    }
}

fn tags_of_peer(condition: &OfPeer) -> Option<Tags> {
    match condition {
        OfPeer::Address(addresses) => Some(
            addresses
                .iter()
                .map(|&one| (Kind::Peer, tag_of_address(one)))
                .collect(),
        ),
        OfPeer::Asn(numbers) => Some(tagged(Kind::PeerAs, numbers.listed()?)),
        OfPeer::Router => None,
    }
}

fn required_tags(filter: &Filter) -> Option<Tags> {
    let of_attrs = filter
        .of_attrs
        .iter()
        .filter_map(|clause| tags_of_attrs(clause.required()?));
    of_attrs
        .chain(
            filter
                .of_peer
                .iter()
                .filter_map(|clause| tags_of_peer(clause.required()?)),
        )
        .next()
}

fn required_prefixes(filter: &Filter) -> Option<&PrefixSet> {
    filter
        .of_prefix
        .iter()
        .find_map(|clause| match clause.required()? {
            OfPrefix::Selected(set) => Some(set),
            _ => None,
        })
}

/// A prefix that watches are filed under.
#[derive(Default)]
struct Node {
    /// Those for itself alone.
    at: Vec<u32>,
    /// Those for all inside it too.
    inside: Vec<u32>,
    /// The place of the longest other that contains it and has such watches.
    parent: Option<usize>,
}

/// How many leading bits of an address tell most paths apart from all that is watched.
const BLOCK_BITS: u8 = 16;

#[inline(always)]
fn block_of(prefix: Prefix) -> usize {
    (prefix.bits() >> (128 - BLOCK_BITS)) as usize
}

struct ByPrefix {
    /// In order.
    prefixes: Vec<Prefix>,
    nodes: Vec<Node>,
    /// A bit for each block in which something is watched.
    blocks: Vec<u64>,
}

impl ByPrefix {
    fn new(filed: BTreeMap<Prefix, Node>) -> ByPrefix {
        let (prefixes, mut nodes): (Vec<Prefix>, Vec<Node>) = filed.into_iter().unzip();
        let (mut blocks, mut enclosing) = (vec![0; (1 << BLOCK_BITS) / 64], Vec::<usize>::new());
        for (place, (&prefix, node)) in prefixes.iter().zip(&mut nodes).enumerate() {
            enclosing.retain(|&outer| prefixes[outer].contains(prefix));
            node.parent = enclosing.last().copied();
            let mut count = 1;
            if !node.inside.is_empty() {
                enclosing.push(place);
                count <<= BLOCK_BITS.saturating_sub(prefix.length());
            }
            (block_of(prefix)..)
                .take(count)
                .for_each(|block| blocks[block / 64] |= 1 << (block % 64));
        }
        ByPrefix {
            prefixes,
            nodes,
            blocks,
        }
    }

    #[inline(always)]
    fn find(&self, prefix: Prefix, found: &mut Vec<u32>) {
        if self.blocks[block_of(prefix) / 64] >> (block_of(prefix) % 64) & 1 == 0 {
            return;
        }
        // Whatever contains it is, or contains, the last that is not after it.
        let mut next = self
            .prefixes
            .partition_point(|&filed| filed <= prefix)
            .checked_sub(1);
        while let Some(place) = next {
            let (filed, node) = (self.prefixes[place], &self.nodes[place]);
            if filed == prefix {
                found.extend(&node.at);
            }
            if filed.contains(prefix) {
                found.extend(&node.inside);
            }
            next = node.parent;
        }
    }
}

fn file_by_prefix(filed: &mut BTreeMap<Prefix, Node>, set: &PrefixSet, watch: u32) {
    for &prefix in set.prefixes() {
        match set.reach() {
            Reach::Exact => filed.entry(prefix).or_default().at.push(watch),
            Reach::Longer => filed.entry(prefix).or_default().inside.push(watch),
            Reach::Shorter | Reach::Longest => {
                for length in (0..=prefix.length()).rev() {
                    let node = filed.entry(prefix.shortened(length)).or_default();
                    // Then it is filed under all that are shorter too.
                    if node.at.last() == Some(&watch) {
                        break;
                    }
                    node.at.push(watch);
                }
            }
        }
    }
}

/// The watches that the last path had besides those of its prefix. The next has the same if it came in one UPDATE.
#[derive(Default)]
pub(super) struct Tagged {
    /// It must be forgotten after each change, since a handle may then pass to another set.
    pub of: Option<(PeerId, AttrId)>,
    watches: Vec<u32>,
}

type ByTag = HashMap<u64, Vec<u32>, RandomState>;

/// The places of the watches of one family.
pub(super) struct Index {
    by_prefix: ByPrefix,
    by_tag: Vec<(Kind, ByTag)>,
    others: Vec<u32>,
}

impl Index {
    /// `None` if no watch is of the family.
    pub fn new(watches: &[Watch], family: Family) -> Option<Index> {
        watches.iter().find(|watch| watch.family == family)?;
        let (mut by_prefix, mut by_tag, mut others) =
            (BTreeMap::new(), BTreeMap::<Kind, ByTag>::new(), Vec::new());
        for (watch, place) in watches
            .iter()
            .zip(0..)
            .filter(|(watch, _)| watch.family == family)
        {
            match (
                required_prefixes(&watch.filter),
                required_tags(&watch.filter),
            ) {
                (Some(set), _) => file_by_prefix(&mut by_prefix, set, place),
                (None, Some(tags)) => {
                    tags.into_iter().for_each(|(kind, tag)| {
                        by_tag
                            .entry(kind)
                            .or_default()
                            .entry(tag)
                            .or_default()
                            .push(place)
                    });
                }
                (None, None) => others.push(place),
            }
        }
        Some(Index {
            by_prefix: ByPrefix::new(by_prefix),
            by_tag: by_tag.into_iter().collect(),
            others,
        })
    }

    /// Appends all that a path matches, among others, and some more than once.
    #[inline(always)]
    pub fn find(&self, judged: Judged<'_>, path: &Path, found: &mut Vec<u32>, last: &mut Tagged) {
        if let Some(prefix) = path.prefix.reached() {
            self.by_prefix.find(prefix, found);
        }
        if last.of != Some((path.peer, path.attrs)) {
            self.find_tagged(judged, path, last);
        }
        if !last.watches.is_empty() {
            found.extend(&last.watches);
        }
    }

    fn find_tagged(&self, judged: Judged<'_>, path: &Path, tagged: &mut Tagged) {
        tagged.of = Some((path.peer, path.attrs));
        tagged.watches.clone_from(&self.others);
        for (kind, filed) in &self.by_tag {
            kind.tags(judged, path, |tag| {
                if let Some(watches) = filed.get(&tag) {
                    tagged.watches.extend(watches);
                }
            });
        }
    }
}
