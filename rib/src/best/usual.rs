//! Ranks the usual paths of a collector without reading their attributes.
//!
//! A path is *usual* if nothing decides about it but the length of its AS path, its origin, its peer and,
//! against paths from the same AS, its MED. The table stores the first two in a byte beside the handle.

use arrayvec::ArrayVec;

use super::{DEFAULT_LOCAL_PREF, SelectionReason, Standing};
use crate::{Attrs, Path, PeerId, SegmentKind, Snapshot, View};

/// The hops and the origin of a usual path. Lower is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Grade(pub u8);

impl Grade {
    /// Below every other, so that the lowest grade of a prefix tells whether it has such a path.
    pub const UNUSUAL: Grade = Grade(0);

    /// The length of the AS path, unless it is unusual.
    #[inline(always)]
    pub fn hops(self) -> u8 {
        self.0 >> 2
    }

    /// That of a path without a path id, from a peer in the first AS of its AS path.
    #[inline(always)]
    pub fn of(attrs: Attrs<'_>) -> Grade {
        let is_usual = attrs.as_path().first_kind() == Some(SegmentKind::Sequence)
            && attrs.as_path().first().is_some_and(|asn| asn != 0)
            && (1..64).contains(&attrs.hops())
            && attrs
                .local_pref(false)
                .is_none_or(|preference| preference == DEFAULT_LOCAL_PREF)
            && !attrs.is_long_lived_stale()
            && attrs.originator_id().is_none()
            && attrs.cluster_list().len() == 0;
        if is_usual {
            Grade((attrs.hops() as u8) << 2 | attrs.origin() as u8)
        } else {
            Grade::UNUSUAL
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct PeerRank {
    /// Its place in the steps that compare peers.
    pub place: u16,
    /// Whether another peer is in its AS, so that their MEDs compare.
    pub shares_as: bool,
}

/// The rank of each peer of a view.
pub(crate) struct PeerOrder(Vec<PeerRank>);

impl PeerOrder {
    pub fn of(view: &View) -> PeerOrder {
        let mut ranks = vec![PeerRank::default(); view.peers.len()];
        let mut peers: Vec<_> = view.peers().collect();
        peers.sort_by_key(|(_, peer)| (view.is_internal(peer), peer.router_id, peer.address()));
        for (place, (id, _)) in (0..=u16::MAX).zip(&peers) {
            ranks[id.index()].place = place;
        }
        peers.sort_by_key(|(_, peer)| peer.graded_as);
        for of_one_as in peers.chunk_by(|(_, a), (_, b)| a.graded_as == b.graded_as) {
            of_one_as
                .iter()
                .for_each(|(id, _)| ranks[id.index()].shares_as = of_one_as.len() > 1);
        }
        PeerOrder(ranks)
    }

    /// Whether the peer was there when the order was made.
    #[inline(always)]
    pub fn has(&self, peer: PeerId) -> bool {
        peer.index() < self.0.len()
    }

    #[inline(always)]
    pub fn get(&self, peer: PeerId) -> PeerRank {
        self.0[peer.index()]
    }
}

/// Why one usual path is ahead of another, if that is not for its MED.
pub(crate) fn reason_over(
    view: &View,
    (grade, peer): (Grade, PeerId),
    (next_grade, next_peer): (Grade, PeerId),
) -> SelectionReason {
    if grade != next_grade {
        return if grade.hops() == next_grade.hops() {
            SelectionReason::Origin
        } else {
            SelectionReason::AsPath
        };
    }
    let (peer, next_peer) = (view.peer(peer), view.peer(next_peer));
    if view.is_internal(peer) != view.is_internal(next_peer) {
        SelectionReason::PeerType
    } else if peer.router_id != next_peer.router_id {
        SelectionReason::RouterId
    } else {
        SelectionReason::NeighborIp
    }
}

/// A key is, from the top: the grade, whether the path lost in its group, its peer's place, and its index.
const INDEX_BITS: u32 = 7;
const MOST_PATHS: usize = 1 << INDEX_BITS;
const LOST: u32 = 1 << 23;
/// Each pair of these is compared.
const MOST_SHARING: usize = 16;

#[inline(always)]
fn index_of(key: u32) -> usize {
    key as usize % MOST_PATHS
}

/// Fills `standings` with two or more paths from different peers, the best first. `None` unless all are usual.
pub(super) fn rank(
    snapshot: &Snapshot,
    paths: &[Path],
    standings: &mut Vec<Standing>,
) -> Option<SelectionReason> {
    let mut room = [0; MOST_PATHS];
    let (keys, order) = (room.get_mut(..paths.len())?, snapshot.peer_order());
    let mut sharing = ArrayVec::<(usize, u32), MOST_SHARING>::new();
    for (index, (path, key)) in paths.iter().zip(&mut *keys).enumerate() {
        if path.grade == Grade::UNUSUAL {
            return None;
        }
        let peer = order.get(path.peer);
        *key = u32::from(path.grade.0) << 24 | u32::from(peer.place) << INDEX_BITS | index as u32;
        if peer.shares_as {
            sharing
                .try_push((index, snapshot.peer(path.peer).graded_as))
                .ok()?;
        }
    }
    let med = |key: u32| {
        snapshot
            .attrs(paths[index_of(key)].attrs)
            .med()
            .unwrap_or(0)
    };
    for (at, &(one, asn)) in sharing.iter().enumerate() {
        for &(other, _) in sharing[..at]
            .iter()
            .filter(|&&(_, other_asn)| other_asn == asn)
        {
            let [first, second] = [keys[one] & !LOST, keys[other] & !LOST];
            let is_tie = paths[one].grade == paths[other].grade;
            let is_worse = if is_tie {
                (med(first), first) > (med(second), second)
            } else {
                first > second
            };
            keys[if is_worse { one } else { other }] |= LOST;
        }
    }
    let (mut lengths_that_lost, mut may_losers_tie) = (0u64, false);
    for &(index, _) in &sharing {
        let length = u64::from(keys[index] & LOST != 0) << paths[index].grade.hops();
        may_losers_tie |= lengths_that_lost & length != 0;
        lengths_that_lost |= length;
    }
    keys.sort_unstable();
    // Those that lost in their group are ranked among themselves by MED.
    if may_losers_tie {
        for losers in keys
            .chunk_by_mut(|a, b| a & LOST != 0 && a / LOST == b / LOST)
            .filter(|losers| losers.len() > 1)
        {
            losers.sort_unstable_by_key(|&key| (med(key), key));
        }
    }
    standings.extend(keys.iter().map(|&key| Standing {
        index: index_of(key) as u32,
        leads_group: key & LOST == 0,
        is_multipath: false,
    }));
    let [best, next] = [&paths[index_of(keys[0])], &paths[index_of(keys[1])]];
    let is_of_one_as = || snapshot.peer(best.peer).graded_as == snapshot.peer(next.peer).graded_as;
    if best.grade == next.grade
        && keys[1] & LOST != 0
        && is_of_one_as()
        && med(keys[0]) != med(keys[1])
    {
        return Some(SelectionReason::Med);
    }
    Some(reason_over(
        snapshot,
        (best.grade, best.peer),
        (next.grade, next.peer),
    ))
}
