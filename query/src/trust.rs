//! What a reply says about how far it can be trusted.

use std::net::IpAddr;

use rib::{Caveat, Caveats, Family, Peer, PeerId, Reason, RibKind, Side, Snapshot, Status};

use crate::{Direction, Refusal};

fn advice(snapshot: &Snapshot, kind: RibKind, family: Family, peer: Option<IpAddr>) -> String {
    snapshot
        .info()
        .monitored
        .as_ref()
        .map_or(String::new(), |source| {
            rib::advice(source.advice, kind, Some(family), peer)
        })
}

/// Whether the router reports routes of its own as they come and go.
pub fn knows_own_routes(snapshot: &Snapshot, family: Family) -> bool {
    snapshot.kind().is_none()
        || snapshot
            .loc_rib()
            .is_some_and(|loc_rib| loc_rib.gap(family).is_none())
}

/// Whether it is known which of a neighbour's received routes a policy refused.
pub fn knows_refusals(snapshot: &Snapshot, address: IpAddr, family: Family) -> bool {
    let mut there = snapshot
        .peers()
        .filter(|(_, peer)| peer.address() == address);
    snapshot.kind().is_none() || there.all(|(id, _)| snapshot.knows_refusals_of(id, family))
}

/// The ways in which a list of routes may differ from the router's, whatever its state.
pub fn of_routes(snapshot: &Snapshot, family: Family) -> Vec<Reason> {
    let mut doubts: Vec<Reason> = Vec::new();
    match snapshot.kind() {
        None => doubts.push(Caveat::BestPathsGuessed.into()),
        Some(RibKind::OutPrePolicy | RibKind::OutPostPolicy) => {}
        Some(RibKind::LocRib) if snapshot.is_alias() => {
            let advice = advice(snapshot, RibKind::PostPolicy, family, None);
            let text = format!("{}: {advice}", Caveat::BestPathsOnly.meaning());
            doubts.push(Reason::doubt(Caveat::BestPathsOnly, text));
        }
        Some(RibKind::LocRib) => {}
        Some(RibKind::PrePolicy) => {
            doubts.extend([Caveat::BeforePolicy, Caveat::BestPathsGuessed].map(Reason::from))
        }
        Some(RibKind::PostPolicy) if snapshot.follows_loc_rib(family) => {
            doubts.extend(
                snapshot
                    .is_alias()
                    .then(|| Caveat::OwnRoutesBestOnly.into()),
            );
        }
        Some(RibKind::PostPolicy) => {
            let [best, own] = [Caveat::BestPathsGuessed, Caveat::OwnRoutesUnknown];
            let advice = advice(snapshot, RibKind::LocRib, family, None);
            let text = format!(
                "{}, and {}, for lack of its Loc-RIB: {advice}",
                best.meaning(),
                own.meaning()
            );
            doubts.push(Reason::doubt(Caveats::from(best) | own, text));
        }
    }
    if let Some(time) = snapshot.time() {
        doubts.push(Reason::doubt(
            Caveat::FromArchive,
            format!("{}, for {time}", Caveat::FromArchive.meaning()),
        ));
    }
    if snapshot.is_validated_anew() {
        doubts.push(Caveat::RpkiOfNow.into());
    }
    let verifier = snapshot.verifier();
    let lacks_role = |(_, peer): (PeerId, &Peer)| {
        let side = verifier.side(snapshot, peer);
        peer.paths(family) > 0 && matches!(side, Side::Outside { role: None, .. })
    };
    // An operator who has given no role at all is told so when asking for a state.
    let verifies = family.is_unicast() && verifier.aspas.is_some() && !verifier.roles.is_empty();
    if verifies && snapshot.peers().any(lacks_role) {
        doubts.push(Caveat::RolesUnknown.into());
    }
    if let Some(loc_rib) = snapshot.loc_rib() {
        if loc_rib
            .info()
            .monitored
            .as_ref()
            .is_some_and(|source| source.is_partial)
        {
            doubts.push(Caveat::LocRibPartial.into());
        }
        if loc_rib
            .unknown_peer()
            .is_some_and(|peer| peer.paths(family) > 0)
        {
            let text = format!(
                "{}, so it is our guess or shown as {}",
                Caveat::BestPeerUnknown.meaning(),
                Peer::UNKNOWN
            );
            doubts.push(Reason::doubt(Caveat::BestPeerUnknown, text));
        }
    }
    doubts
}

/// A view's state, with the caveats of its routes in the reason.
pub fn status(snapshot: &Snapshot, family: Family) -> Status {
    let status = snapshot.status(family);
    Status {
        reason: of_routes(snapshot, family)
            .into_iter()
            .fold(status.reason, Reason::and),
        ..status
    }
}

/// The caveats of a view's routes in any of its families.
pub fn caveats_of_view(snapshot: &Snapshot) -> Caveats {
    let families = Family::ALL
        .into_iter()
        .filter(|&family| snapshot.has_family(family));
    families
        .map(|family| status(snapshot, family).reason.caveats)
        .collect()
}

/// The worst status of some families in some views.
pub fn of_tables(views: &rib::Snapshots, families: &[Family]) -> Option<Status> {
    worst(
        views
            .iter()
            .flat_map(|view| families.iter().map(move |&family| status(&view, family))),
    )
}

/// The first of the worst of some statuses, with the caveats of them all.
pub fn worst(statuses: impl IntoIterator<Item = Status>) -> Option<Status> {
    statuses.into_iter().reduce(|first, other| {
        let caveats = first.reason.caveats | other.reason.caveats;
        let mut worse = if other.state > first.state {
            other
        } else {
            first
        };
        worse.reason.caveats = caveats;
        worse
    })
}

/// Refuses to list a neighbour's routes that are not known, which would pass for none.
pub(crate) fn check_exchanged(
    snapshot: &Snapshot,
    id: PeerId,
    family: Family,
    direction: Direction,
) -> Result<(), Refusal> {
    let peer = snapshot.peer(id);
    let kind = snapshot.kind();
    let (is_at_hand, needed) = match direction {
        Direction::Best => return Ok(()),
        Direction::Advertised => (
            matches!(kind, Some(RibKind::OutPrePolicy | RibKind::OutPostPolicy)),
            RibKind::OutPostPolicy,
        ),
        Direction::Filtered
            if kind == Some(RibKind::PrePolicy) && !snapshot.knows_refusals_of(id, family) =>
        {
            (false, RibKind::PostPolicy)
        }
        Direction::Received | Direction::Filtered => {
            (kind == Some(RibKind::PrePolicy), RibKind::PrePolicy)
        }
    };
    let cause = match kind {
        None if direction == Direction::Advertised => {
            "MRT and BGP do not say what a router has advertised".into()
        }
        None => return Ok(()),
        Some(_) if is_at_hand && !peer.session.is_unreported[family] => return Ok(()),
        Some(_) => format!(
            "the router does not send its {} table for this neighbor: {}",
            needed.name(),
            advice(snapshot, needed, family, Some(peer.address()))
        ),
    };
    Err(Refusal::UnknownRoutes {
        direction,
        peer: peer.address(),
        cause,
    })
}

/// The refusal of a question about own routes that are not known.
pub fn unknown_own_routes(snapshot: &Snapshot, family: Family) -> Refusal {
    Refusal::UnknownOwnRoutes(advice(snapshot, RibKind::LocRib, family, None))
}

/// Why a summary lacks counts of this kind of table.
pub fn unknown_counts(snapshot: &Snapshot, family: Family, kind: RibKind) -> String {
    format!(
        "not known, since the router does not send its {} table: {}",
        kind.name(),
        advice(snapshot, kind, family, None)
    )
}

/// Why a summary counts more paths than the router does.
pub fn counted_before_policy(snapshot: &Snapshot, family: Family) -> String {
    format!(
        "counted before the router's policy: {}",
        advice(snapshot, RibKind::PostPolicy, family, None)
    )
}
