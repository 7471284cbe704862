//! Best-path selection, as FRR does it with `deterministic-med` and `compare-routerid`.
//!
//! Nothing about it is stored: a reader ranks the paths of a prefix when it gets there. Feeds then
//! never read the attributes of other paths, and the result does not depend on the order of arrival.
//!
//! MEDs compare only between paths from one neighbouring AS, so there are two rounds. The best path
//! of each AS is found first, with MED, and the best of those wins, without it. Weight and IGP cost
//! are a router's own knowledge and take no part. Nor does a path's being stale after a restart, since
//! marking a peer would then move best paths without a change that the change feed could tell.

use std::cmp::Reverse;
use std::net::{IpAddr, Ipv4Addr};

use crate::{Origin, Path, SegmentKind, Snapshot};

/// The step that puts the best path ahead of the next one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reason {
    OnlyPath,
    LocalPref,
    AsPath,
    Origin,
    Med,
    PeerType,
    RouterId,
    ClusterLength,
    Staleness,
    NeighborIp,
    Tie,
    /// The router chose it, for a reason that is not known here.
    LocRib,
}

impl Reason {
    /// FRR's words for it.
    pub fn text(self) -> &'static str {
        match self {
            Reason::OnlyPath => "First path received",
            Reason::LocalPref => "Local Pref",
            Reason::AsPath => "AS Path",
            Reason::Origin => "Origin",
            Reason::Med => "MED",
            Reason::PeerType => "Peer Type",
            Reason::RouterId => "Router ID",
            Reason::ClusterLength => "Cluster length",
            Reason::Staleness => "Path Staleness",
            Reason::NeighborIp => "Neighbor IP",
            Reason::Tie => "Nothing left to compare",
            Reason::LocRib => "Chosen by the router",
        }
    }
}

/// The local preference of a path that has none.
pub const DEFAULT_LOCAL_PREF: u32 = 100;

/// The steps before MED. Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    long_lived_stale: bool,
    local_pref: Reverse<u32>,
    hops: u16,
    origin: Origin,
}

/// The steps after MED. Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TieBreak {
    internal: bool,
    router_id: u32,
    cluster_length: u16,
    address: IpAddr,
    path_id: u32,
}

/// The paths whose MEDs can be compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Local,
    Neighbor(u32),
    /// A path that begins with a set has no one neighbour, and stands alone.
    Alone(u32),
}

/// One path while it is being ranked.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    /// Its place among the paths that were passed in.
    pub index: u32,
    /// Whether it is the best from its neighbouring AS.
    pub best_of_group: bool,
    group: Group,
    merit: Merit,
    med: u32,
    tie_break: TieBreak,
}

impl Candidate {
    fn new(snapshot: &Snapshot, path: &Path, index: u32) -> Candidate {
        let (attrs, peer) = (snapshot.attrs(path.attrs), snapshot.peer(path.peer));
        let internal = snapshot.is_internal(peer);
        let group = match attrs.as_path().segments().find(|segment| !segment.kind.is_confed()) {
            None => Group::Local,
            Some(first) if first.kind == SegmentKind::Sequence => Group::Neighbor(first.asns().next().unwrap_or(0)),
            Some(_) => Group::Alone(index),
        };
        Candidate {
            index,
            best_of_group: true,
            group,
            merit: Merit {
                long_lived_stale: attrs.is_long_lived_stale(),
                local_pref: Reverse(attrs.local_pref(internal).unwrap_or(DEFAULT_LOCAL_PREF)),
                hops: attrs.hops(),
                origin: attrs.origin(),
            },
            med: attrs.med().unwrap_or(0),
            tie_break: TieBreak {
                internal,
                router_id: Ipv4Addr::to_bits(attrs.originator_id().unwrap_or(peer.router_id)),
                cluster_length: attrs.cluster_list().len() as u16,
                address: peer.address(),
                path_id: path.path_id,
            },
        }
    }

    fn reason_over(&self, next: &Candidate) -> Reason {
        let ((a, x), (b, y)) = ((self.merit, self.tie_break), (next.merit, next.tie_break));
        let steps = [
            (a.long_lived_stale != b.long_lived_stale, Reason::Staleness),
            (a.local_pref != b.local_pref, Reason::LocalPref),
            (a.hops != b.hops, Reason::AsPath),
            (a.origin != b.origin, Reason::Origin),
            (self.group == next.group && self.med != next.med, Reason::Med),
            (x.internal != y.internal, Reason::PeerType),
            (x.router_id != y.router_id, Reason::RouterId),
            (x.cluster_length != y.cluster_length, Reason::ClusterLength),
            (x.address != y.address, Reason::NeighborIp),
        ];
        steps.into_iter().find(|(differs, _)| *differs).map_or(Reason::Tie, |(_, reason)| reason)
    }
}

/// Fills `ranking` with the paths of one prefix, the best first, and says why that one won.
pub(crate) fn rank(snapshot: &Snapshot, paths: &[Path], ranking: &mut Vec<Candidate>) -> Reason {
    ranking.clear();
    ranking.extend(paths.iter().zip(0..).map(|(path, index)| Candidate::new(snapshot, path, index)));
    ranking.sort_unstable_by(|a, b| {
        a.group.cmp(&b.group).then_with(|| (&a.merit, a.med, &a.tie_break).cmp(&(&b.merit, b.med, &b.tie_break)))
    });
    for at in 1..ranking.len() {
        ranking[at].best_of_group = ranking[at].group != ranking[at - 1].group;
    }
    let lost_by_med = |candidate: &Candidate| (!candidate.best_of_group).then_some(candidate.med);
    ranking.sort_unstable_by(|a, b| {
        a.merit.cmp(&b.merit).then_with(|| (lost_by_med(a), &a.tie_break).cmp(&(lost_by_med(b), &b.tie_break)))
    });
    match ranking.as_slice() {
        [best, next, ..] => best.reason_over(next),
        _ => Reason::OnlyPath,
    }
}
