//! What each of FRR's two spellings must be able to write.

use std::net::IpAddr;

use query::paths::Source;
use query::reply::Reply;
use query::series::Series;
use query::{Direction, EvpnStyle, PeerChoice, PeerMatch, PeerStates, Style};
use rib::{Family, Peer, PeerId, Reach, RibKind, Snapshot, Snapshots};

/// What a part of a reply is about, where a reply has several.
pub(crate) enum Heading {
    View(String),
    Family(Family),
}

/// The parts of a reply, each made when its turn comes.
pub(crate) type Sections = Box<dyn Iterator<Item = (Heading, Box<dyn Reply>)> + Send>;

/// The documents of one format. A request picks the format once, and no function mixes two.
pub(crate) trait Documents: Sync {
    /// `named` says whether the list stands under the name of its family.
    fn routes(&self, source: Source, style: Style, named: bool) -> Box<dyn Reply>;
    fn route(&self, source: Source) -> Box<dyn Reply>;
    fn evpn_routes(&self, source: Source, style: EvpnStyle) -> Box<dyn Reply>;
    fn location(&self, source: Source, is_of_address: bool) -> Box<dyn Reply>;
    fn route_series(&self, source: Source, reach: Reach) -> Box<dyn Series>;
    fn exchanged(&self, source: Source, with: (IpAddr, Direction), style: Style) -> Box<dyn Reply>;
    fn prefix_counts(&self, source: Source, peer: IpAddr) -> Box<dyn Reply>;
    fn statistics(&self, source: Source) -> Box<dyn Reply>;
    /// `of` is the family, and whether the reply names it.
    fn summary(
        &self,
        snapshot: Snapshot,
        of: (Family, bool),
        choice: PeerChoice,
        now: u32,
    ) -> Box<dyn Reply>;
    fn neighbors(&self, snapshot: Snapshot, peers: Vec<PeerId>, now: u32) -> Box<dyn Reply>;
    fn vrfs(&self, snapshots: Snapshots) -> Box<dyn Reply>;
    fn views(&self, snapshots: Snapshots) -> Box<dyn Reply>;
    /// Joins parts, each under its heading.
    fn join(&self, parts: Sections) -> Box<dyn Reply>;
}

/// FRR's words for what the ROAs say.
pub(crate) fn validation_state(validity: rib::Validity) -> Option<&'static str> {
    [None, Some("valid"), Some("invalid"), Some("not found")][validity as usize]
}

/// The peers of a family that match, whatever their state.
pub(crate) fn matching_peers(
    snapshot: &Snapshot,
    family: Family,
    only: Option<PeerMatch>,
) -> impl Iterator<Item = (PeerId, &Peer)> {
    snapshot
        .neighbors()
        .filter(move |(_, peer)| peer.has_family(family))
        .filter(move |(_, peer)| match only {
            None => true,
            Some(PeerMatch::Address(address)) => peer.address() == address,
            Some(PeerMatch::Asn(asn)) => peer.asn() == asn,
            Some(PeerMatch::Internal) => snapshot.is_internal(peer),
            Some(PeerMatch::External) => !snapshot.is_internal(peer),
        })
}

/// The chosen peers, by address.
pub(crate) fn sorted_peers(snapshot: &Snapshot, family: Family, choice: PeerChoice) -> Vec<PeerId> {
    let is_chosen = |up: bool| {
        choice.states == PeerStates::All || up == (choice.states == PeerStates::Established)
    };
    let chosen = matching_peers(snapshot, family, choice.only)
        .filter(|(_, peer)| is_chosen(peer.session.is_established()));
    let mut peers: Vec<PeerId> = chosen.map(|(id, _)| id).collect();
    peers.sort_unstable_by_key(|&id| (snapshot.peer(id).address(), id));
    peers
}

pub(crate) fn failed_peers(snapshot: &Snapshot, family: Family, only: Option<PeerMatch>) -> usize {
    matching_peers(snapshot, family, only)
        .filter(|(_, peer)| !peer.session.is_established())
        .count()
}

pub(crate) fn established_peers(snapshot: &Snapshot) -> usize {
    snapshot
        .neighbors()
        .filter(|(_, peer)| peer.session.is_established())
        .count()
}

/// A count of messages, which is not known of a past time.
pub(crate) fn messages(snapshot: &Snapshot, count: u64) -> Option<u64> {
    snapshot.time().is_none().then_some(count)
}

pub(crate) fn peer_memory(snapshot: &Snapshot) -> usize {
    snapshot.peer_count() * size_of::<Peer>()
}

/// The counts of a summary that are not known for some of these peers, or not as FRR means them, by FRR's name, each with why.
pub(crate) fn unknown_counts(
    snapshot: &Snapshot,
    peers: &[PeerId],
    family: Family,
) -> Vec<(&'static str, String)> {
    let lacks = |count: fn(&Snapshot, PeerId, Family) -> Option<u64>| {
        peers
            .iter()
            .any(|&id| count(snapshot, id, family).is_none())
    };
    let accepted_in = if snapshot.kind() == Some(RibKind::PrePolicy) {
        RibKind::PrePolicy
    } else {
        RibKind::PostPolicy
    };
    let counts = [
        ("pfxRcd", lacks(Snapshot::accepted), accepted_in),
        (
            "pfxSnt",
            lacks(Snapshot::advertised),
            RibKind::OutPostPolicy,
        ),
    ];
    let unknown = counts.into_iter().filter(|(_, is_unknown, _)| *is_unknown);
    let mut reasons: Vec<_> = unknown
        .map(|(name, _, kind)| (name, query::trust::unknown_counts(snapshot, family, kind)))
        .collect();
    if accepted_in == RibKind::PrePolicy && snapshot.is_alias() && !lacks(Snapshot::accepted) {
        reasons.push((
            "pfxRcd",
            query::trust::counted_before_policy(snapshot, family),
        ));
    }
    reasons
}

/// The mean of `count` things, or 0 of none.
pub(crate) fn mean(total: u64, count: u64) -> f64 {
    total as f64 / count.max(1) as f64
}

/// What `prefix-counts` counts in a walk.
#[derive(Default)]
pub(crate) struct PrefixCounts {
    best: u64,
    stale: u64,
}

impl PrefixCounts {
    pub fn add(&mut self, row: &rib::Row) {
        self.best += u64::from(row.best.is_some());
        self.stale += u64::from(row.path.is_stale);
    }

    /// FRR's counters, given the number of paths. Nothing here is damped, kept as history or unsorted.
    pub fn named(
        &self,
        snapshot: &Snapshot,
        paths: u64,
    ) -> impl Iterator<Item = (&'static str, Option<u64>)> {
        // A router's later tables do not show what it refused.
        let received = matches!(snapshot.kind(), None | Some(RibKind::PrePolicy)).then_some(paths);
        let others = [
            ("Damped", 0),
            ("Removed", 0),
            ("History", 0),
            ("Stale", self.stale),
            ("Valid", paths),
            ("All RIB", paths),
            ("PfxCt counted", paths),
            ("PfxCt Best Selected", self.best),
            ("Useable", paths),
            ("Unsorted", 0),
        ];
        [("Adj-in", received)]
            .into_iter()
            .chain(others.map(|(name, count)| (name, Some(count))))
    }
}
