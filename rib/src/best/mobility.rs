//! Which route has a MAC (RFC 7432, 15). That is decided before any step of the usual process.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::net::IpAddr;

use super::{Candidate, SelectionReason, rank};
use crate::attrs::evpn::Mobility;
use crate::{Family, Path, Snapshot};

/// Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    is_long_lived_stale: bool,
    mobility: Reverse<Mobility>,
    vtep: IpAddr,
}

impl Claim {
    fn of(snapshot: &Snapshot, path: &Path) -> Claim {
        let attrs = snapshot.attrs(path.attrs);
        Claim {
            is_long_lived_stale: attrs.is_long_lived_stale(),
            mobility: Reverse(attrs.mobility()),
            vtep: attrs.next_hop(Family::Evpn).address,
        }
    }

    fn reason_over(self, next: Claim) -> SelectionReason {
        if self.is_long_lived_stale != next.is_long_lived_stale {
            SelectionReason::Staleness
        } else if self.mobility.0.is_sticky != next.mobility.0.is_sticky {
            SelectionReason::StickyMac
        } else if self.mobility != next.mobility {
            SelectionReason::MacSequence
        } else {
            SelectionReason::LowerVtep
        }
    }
}

/// Whether these steps do not tell two paths of a prefix apart.
pub(super) fn is_tie(snapshot: &Snapshot, one: &Path, other: &Path) -> bool {
    let is_mac = one.prefix.evpn().is_some_and(|route| route.mac().is_some());
    !is_mac || Claim::of(snapshot, one) == Claim::of(snapshot, other)
}

/// As [`rank`], for the paths of a MAC route.
#[cold]
pub(super) fn rank_claims(
    snapshot: &Snapshot,
    paths: &[Path],
    ranking: &mut Vec<Candidate>,
) -> SelectionReason {
    let mut claims: Vec<(Claim, u32)> = paths
        .iter()
        .map(|path| Claim::of(snapshot, path))
        .zip(0..)
        .collect();
    claims.sort_unstable();
    let (mut of_claim, mut earlier_groups, mut reason) = (Vec::new(), HashSet::new(), None);
    ranking.clear();
    for equal in claims.chunk_by(|a, b| a.0 == b.0) {
        let rivals: Vec<Path> = equal
            .iter()
            .map(|&(_, index)| paths[index as usize])
            .collect();
        reason = reason.or(Some(rank(snapshot, &rivals, &mut of_claim)));
        for candidate in &mut of_claim {
            candidate.index = equal[candidate.index as usize].1;
            if earlier_groups.contains(&candidate.group) {
                candidate.lose_in_group();
            }
        }
        earlier_groups.extend(of_claim.iter().map(|candidate| candidate.group));
        ranking.append(&mut of_claim);
    }
    match claims[..] {
        [(best, _), (next, _), ..] if best != next => best.reason_over(next),
        _ => reason.unwrap_or(SelectionReason::OnlyPath),
    }
}
