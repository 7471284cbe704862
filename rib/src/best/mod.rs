//! Best-path selection, as FRR does it with `deterministic-med` and `compare-routerid`.
//!
//! The winner is not stored: a reader ranks the paths of a prefix when it gets there. Feeds then
//! never read the attributes of other paths, and the result does not depend on the order of arrival.
//!
//! MEDs compare only between paths from one neighbouring AS, so there are two rounds. The best path
//! of each AS is found first, with MED, and the best of those wins, without it. Inside a confederation,
//! paths from one member AS compare too.
//!
//! Weight and IGP cost are a router's own knowledge and take no part. Nor does a path's being stale
//! after a restart.

mod mobility;
mod usual;

use std::collections::HashSet;

pub(crate) use usual::{Grade, PeerOrder, reason_over};

use crate::{Path, SegmentKind, Snapshot};

/// The step that puts the best path ahead of the next one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum SelectionReason {
    OnlyPath,
    StickyMac,
    MacSequence,
    LowerVtep,
    Weight,
    LocalPref,
    AsPath,
    Origin,
    Med,
    PeerType,
    ConfedPeerType,
    RouterId,
    ClusterLength,
    Staleness,
    NeighborIp,
    Tie,
    /// The router chose it, for a reason that is not known here.
    LocRib,
}

/// The local preference of a path that has none.
pub const DEFAULT_LOCAL_PREF: u32 = 100;

/// Where each step lies in a candidate's key, as its lowest bit and its width. The first step is highest, and lower is better.
mod step {
    pub type Step = (u32, u32);
    pub const LONG_LIVED_STALE: Step = (127, 1);
    /// Clear for a route of a monitored router's own, to which routers give a weight.
    pub const LEARNED: Step = (126, 1);
    pub const LOCAL_PREF: Step = (94, 32);
    /// No attribute has room for 2¹⁴ AS numbers.
    pub const HOPS: Step = (80, 14);
    pub const ORIGIN: Step = (78, 2);
    /// Set for the second round, in which only such paths keep their MED.
    pub const LOST_IN_GROUP: Step = (77, 1);
    pub const MED: Step = (45, 32);
    /// Set for a peer in our AS, or in another member of our confederation.
    pub const INTERNAL: Step = (44, 1);
    pub const SAME_MEMBER: Step = (43, 1);
    pub const ROUTER_ID: Step = (11, 32);
    pub const CLUSTER_LENGTH: Step = (0, 11);

    #[inline(always)]
    pub fn bits((lowest, width): Step, value: u32) -> u128 {
        u128::from(value.min(u32::MAX >> (32 - width))) << lowest
    }
}

/// One path while it is being ranked.
#[derive(Clone, Copy)]
struct Candidate {
    key: u128,
    /// Paths with the same one have MEDs that can be compared.
    group: u64,
    /// So have paths from the same member of a confederation. 0 for a path from none.
    member: u32,
    med: u32,
    /// Its place among the paths that were passed in.
    index: u32,
}

impl Candidate {
    #[inline(always)]
    fn new(snapshot: &Snapshot, path: &Path, index: u32) -> Candidate {
        let (attrs, peer) = (snapshot.attrs(path.attrs), snapshot.peer(path.peer));
        let internal = snapshot.is_internal(peer);
        let group = match attrs
            .as_path()
            .segments()
            .find(|segment| !segment.kind.is_confed())
        {
            None => u64::MAX,
            Some(first) if first.kind == SegmentKind::Sequence => {
                first.asns().next().unwrap_or(0).into()
            }
            // A path that begins with a set has no one neighbour, and stands alone.
            Some(_) => 1 << 32 | u64::from(index),
        };
        let member = match attrs.as_path().first_kind() {
            Some(SegmentKind::ConfedSequence) => attrs.as_path().first().unwrap_or(0),
            _ => 0,
        };
        let key = step::bits(step::LONG_LIVED_STALE, attrs.is_long_lived_stale().into())
            | step::bits(
                step::LEARNED,
                (!(peer.is_router() && snapshot.kind().is_some())).into(),
            )
            | step::bits(
                step::LOCAL_PREF,
                !attrs.local_pref(internal).unwrap_or(DEFAULT_LOCAL_PREF),
            )
            | step::bits(step::HOPS, attrs.hops().into())
            | step::bits(step::ORIGIN, attrs.origin() as u32)
            | step::bits(step::INTERNAL, (internal || member != 0).into())
            | step::bits(step::SAME_MEMBER, internal.into())
            | step::bits(
                step::ROUTER_ID,
                attrs.originator_id().unwrap_or(peer.router_id).to_bits(),
            )
            | step::bits(step::CLUSTER_LENGTH, attrs.cluster_list().len() as u32);
        Candidate {
            key,
            group,
            member,
            med: attrs.med().unwrap_or(0),
            index,
        }
    }

    /// Whether it is the best from its neighbouring AS.
    fn is_best_of_group(&self) -> bool {
        self.key & step::bits(step::LOST_IN_GROUP, 1) == 0
    }

    fn key_with_med(&self) -> u128 {
        self.key | step::bits(step::MED, self.med)
    }

    fn compares_med_with(&self, other: &Candidate) -> bool {
        self.group == other.group || self.member != 0 && self.member == other.member
    }

    fn is_external(&self) -> bool {
        self.key & step::bits(step::INTERNAL, 1) == 0
    }

    fn ties_until_router_id(&self, other: &Candidate) -> bool {
        let ignored = [
            step::LOST_IN_GROUP,
            step::MED,
            step::ROUTER_ID,
            step::CLUSTER_LENGTH,
        ];
        let ignored = ignored
            .into_iter()
            .fold(0, |bits, one| bits | step::bits(one, u32::MAX));
        (self.key ^ other.key) & !ignored == 0
            && (self.med == other.med || !self.compares_med_with(other))
    }

    fn lose_in_group(&mut self) {
        self.key = self.key_with_med() | step::bits(step::LOST_IN_GROUP, 1);
    }

    fn reason_over(&self, next: &Candidate, has_other_peer: bool) -> SelectionReason {
        let differs = |step| (self.key ^ next.key) & step::bits(step, u32::MAX) != 0;
        let steps = [
            (differs(step::LONG_LIVED_STALE), SelectionReason::Staleness),
            (differs(step::LEARNED), SelectionReason::Weight),
            (differs(step::LOCAL_PREF), SelectionReason::LocalPref),
            (differs(step::HOPS), SelectionReason::AsPath),
            (differs(step::ORIGIN), SelectionReason::Origin),
            (
                self.compares_med_with(next) && self.med != next.med,
                SelectionReason::Med,
            ),
            (differs(step::INTERNAL), SelectionReason::PeerType),
            (differs(step::SAME_MEMBER), SelectionReason::ConfedPeerType),
            (differs(step::ROUTER_ID), SelectionReason::RouterId),
            (
                differs(step::CLUSTER_LENGTH),
                SelectionReason::ClusterLength,
            ),
            (has_other_peer, SelectionReason::NeighborIp),
        ];
        steps
            .into_iter()
            .find(|(differs, _)| *differs)
            .map_or(SelectionReason::Tie, |(_, reason)| reason)
    }
}

/// Whether the first round may have anything to decide. Comparing all pairs is quicker than a sort while they are few.
fn may_share_a_group(candidates: &[Candidate]) -> bool {
    let shares = |at: usize| {
        candidates[..at].iter().fold(false, |found, other| {
            found | (other.group == candidates[at].group)
        })
    };
    candidates.len() > 64 || (1..candidates.len()).any(shares)
}

/// A path is in two groups here, and loses if a better one is in either.
#[cold]
fn first_round_in_confederation<T: Ord>(
    ranking: &mut [Candidate],
    last_steps: impl Fn(&Candidate) -> T,
) {
    ranking.sort_unstable_by_key(|candidate| (candidate.key_with_med(), last_steps(candidate)));
    let (mut groups, mut members) = (HashSet::new(), HashSet::new());
    for candidate in ranking {
        let leads_group = groups.insert(candidate.group);
        let leads_member = candidate.member == 0 || members.insert(candidate.member);
        if !(leads_group && leads_member) {
            candidate.lose_in_group();
        }
    }
}

/// Where a path ends up.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    /// Its place among the paths that were passed in.
    pub index: u32,
    /// Whether it is the best from its neighbouring AS.
    pub leads_group: bool,
    /// Whether it shares the traffic with the best one, which is not marked so.
    pub is_multipath: bool,
}

/// The decision process, with its scratch space.
#[derive(Default)]
pub(crate) struct Ranking {
    /// The paths of the last prefix, the best first.
    pub standings: Vec<Standing>,
    /// How many of them share the traffic. It is 1 in unicast.
    pub equal_paths: u16,
    candidates: Vec<Candidate>,
}

impl Ranking {
    /// Ranks the paths that one table has for a prefix, and says why the best won.
    pub fn rank(&mut self, snapshot: &Snapshot, paths: &[Path]) -> SelectionReason {
        self.standings.clear();
        self.equal_paths = 1;
        let reason = (paths.len() > 1)
            .then(|| usual::rank(snapshot, paths, &mut self.standings))
            .flatten();
        reason.unwrap_or_else(|| self.rank_any(snapshot, paths))
    }

    /// The same for paths from several tables, among which a peer may have two.
    pub fn rank_any(&mut self, snapshot: &Snapshot, paths: &[Path]) -> SelectionReason {
        let is_unicast = paths
            .first()
            .is_none_or(|path| path.prefix.family().is_unicast());
        let is_contested = !is_unicast
            && paths[1..]
                .iter()
                .any(|path| !mobility::is_tie(snapshot, &paths[0], path));
        let reason = if is_contested {
            mobility::rank_claims
        } else {
            rank
        }(snapshot, paths, &mut self.candidates);
        let standing = |candidate: &Candidate| Standing {
            index: candidate.index,
            leads_group: candidate.is_best_of_group(),
            is_multipath: false,
        };
        self.standings.clear();
        self.standings.extend(self.candidates.iter().map(standing));
        self.equal_paths = 1;
        if !is_unicast {
            self.mark_multipath(snapshot, paths, is_contested);
        }
        reason
    }

    /// As FRR does by default. In the families with labels, it has no setting to do otherwise.
    fn mark_multipath(&mut self, snapshot: &Snapshot, paths: &[Path], is_contested: bool) {
        let Some((best, others)) = self.candidates.split_first() else {
            return;
        };
        let best_path = &paths[best.index as usize];
        for (other, standing) in others.iter().zip(&mut self.standings[1..]) {
            let path = &paths[other.index as usize];
            let comes_the_same_way = if other.is_external() {
                snapshot.peer(path.peer).asn() == snapshot.peer(best_path.peer).asn()
            } else {
                snapshot.attrs(path.attrs).as_path() == snapshot.attrs(best_path.attrs).as_path()
            };
            standing.is_multipath = comes_the_same_way
                && best.ties_until_router_id(other)
                && (!is_contested || mobility::is_tie(snapshot, best_path, path));
            self.equal_paths = self
                .equal_paths
                .saturating_add(standing.is_multipath.into());
        }
    }
}

/// Fills `ranking` with the paths of one prefix, the best first, and says why that one won.
fn rank(snapshot: &Snapshot, paths: &[Path], ranking: &mut Vec<Candidate>) -> SelectionReason {
    ranking.clear();
    ranking.extend(
        paths
            .iter()
            .zip(0..)
            .map(|(path, index)| Candidate::new(snapshot, path, index)),
    );
    let last_steps = |candidate: &Candidate| {
        let path = &paths[candidate.index as usize];
        (snapshot.peer(path.peer).address(), path.path_id, path.peer)
    };
    if ranking.iter().any(|candidate| candidate.member != 0) {
        first_round_in_confederation(ranking, last_steps);
    } else if may_share_a_group(ranking) {
        ranking.sort_unstable_by(|a, b| {
            (a.group, a.key_with_med())
                .cmp(&(b.group, b.key_with_med()))
                .then_with(|| last_steps(a).cmp(&last_steps(b)))
        });
        for at in 1..ranking.len() {
            if ranking[at].group == ranking[at - 1].group {
                ranking[at].lose_in_group();
            }
        }
    }
    sort_by_key(ranking);
    for tied in ranking
        .chunk_by_mut(|a, b| a.key == b.key)
        .filter(|tied| tied.len() > 1)
    {
        tied.sort_unstable_by_key(last_steps);
    }
    match ranking.as_slice() {
        [best, next, ..] => best.reason_over(
            next,
            paths[best.index as usize].peer != paths[next.index as usize].peer,
        ),
        _ => SelectionReason::OnlyPath,
    }
}

/// For a few, counting the lower keys of each has no branch to mispredict.
#[inline(always)]
fn sort_by_key(ranking: &mut Vec<Candidate>) {
    let count = ranking.len();
    if count > 16 {
        return ranking.sort_unstable_by_key(|candidate| candidate.key);
    }
    ranking.extend_from_within(..);
    let (sorted, given) = ranking.split_at_mut(count);
    for (at, one) in given.iter().enumerate() {
        let earlier = given[..at]
            .iter()
            .filter(|other| other.key <= one.key)
            .count();
        sorted[earlier
            + given[at + 1..]
                .iter()
                .filter(|other| other.key < one.key)
                .count()] = *one;
    }
    ranking.truncate(count);
}
