//! What a reply says about how far it can be trusted.

use std::borrow::Cow;
use std::net::IpAddr;

use rib::{Family, Peer, PeerId, RibKind, Snapshot};

use crate::request::{Direction, Refusal};

fn advice(snapshot: &Snapshot, kind: RibKind, family: Family, peer: Option<IpAddr>) -> String {
    snapshot
        .info()
        .monitored
        .as_ref()
        .map_or(String::new(), |source| rib::advice(source.advice, kind, Some(family), peer))
}

/// Whether the router reports routes of its own as they come and go.
pub(crate) fn knows_own_routes(snapshot: &Snapshot, family: Family) -> bool {
    snapshot.kind().is_none() || snapshot.loc_rib().is_some_and(|loc_rib| loc_rib.gap(family).is_none())
}

/// Whether it is known which of a neighbour's received routes a policy refused.
pub(crate) fn knows_refusals(snapshot: &Snapshot, address: IpAddr, family: Family) -> bool {
    let mut there = snapshot.peers().filter(|(_, peer)| peer.address() == address);
    snapshot.kind().is_none() || there.all(|(id, _)| snapshot.knows_refusals_of(id, family))
}

/// The ways in which a list of routes may differ from the router's, whatever its state.
pub(crate) fn of_routes(snapshot: &Snapshot, family: Family) -> Vec<Cow<'static, str>> {
    let mut caveats = Vec::new();
    match snapshot.kind() {
        None => caveats.push("best paths are our guess".into()),
        Some(RibKind::OutPrePolicy | RibKind::OutPostPolicy) => {}
        Some(RibKind::LocRib) if snapshot.is_alias() => {
            let advice = advice(snapshot, RibKind::PostPolicy, family, None);
            caveats.push(format!("these are only the router's best paths: {advice}").into());
        }
        Some(RibKind::LocRib) => {}
        Some(RibKind::PrePolicy) => {
            caveats.push("routes are as they came, before the router's policy and without its own routes".into());
            caveats.push("best paths are our guess".into());
        }
        Some(RibKind::PostPolicy) if snapshot.follows_loc_rib(family) => {}
        Some(RibKind::PostPolicy) => caveats.push(format!(
            "best paths are our guess, and the router's own routes may be missing or out of date, for lack of its Loc-RIB: {}",
            advice(snapshot, RibKind::LocRib, family, None)
        ).into()),
    }
    caveats.extend(snapshot.time().map(|time| format!("this is from the archive, for {time}").into()));
    if snapshot.is_validated_anew() {
        caveats.push("RPKI states are by the ROAs of now, not of then".into());
    }
    if let Some(loc_rib) = snapshot.loc_rib() {
        if loc_rib.info().monitored.as_ref().is_some_and(|source| source.is_partial) {
            caveats.push("the router's Loc-RIB may lack prefixes, whose best paths are then our guess".into());
        }
        if loc_rib.unknown_peer().is_some_and(|peer| peer.paths(family) > 0) {
            caveats.push(
                format!(
                    "it cannot be told which peer some best paths are from, so it is our guess or shown as {}",
                    Peer::UNKNOWN
                )
                .into(),
            );
        }
    }
    caveats
}

/// The reason for a view's state, and the caveats of its routes.
pub fn reason(snapshot: &Snapshot, family: Family) -> String {
    let mut reason = String::with_capacity(128);
    reason += snapshot.status(family).2;
    for caveat in of_routes(snapshot, family) {
        reason += "; ";
        reason += &caveat;
    }
    reason
}

/// Refuses to list a neighbour's routes that are not known, which would pass for none.
pub(crate) fn check_exchanged(
    snapshot: &Snapshot,
    id: PeerId,
    family: Family,
    direction: Direction,
) -> Result<(), Refusal> {
    let (peer, kind) = (snapshot.peer(id), snapshot.kind());
    let (is_at_hand, needed) = match direction {
        Direction::Best => return Ok(()),
        Direction::Advertised => {
            (matches!(kind, Some(RibKind::OutPrePolicy | RibKind::OutPostPolicy)), RibKind::OutPostPolicy)
        }
        Direction::Filtered if kind == Some(RibKind::PrePolicy) && !snapshot.knows_refusals_of(id, family) => {
            (false, RibKind::PostPolicy)
        }
        Direction::Received | Direction::Filtered => (kind == Some(RibKind::PrePolicy), RibKind::PrePolicy),
    };
    let cause = match kind {
        None if direction == Direction::Advertised => "MRT and BGP do not say what a router has advertised".into(),
        None => return Ok(()),
        Some(_) if is_at_hand && !peer.session.is_unreported[family] => return Ok(()),
        Some(_) => format!(
            "the router does not send its {} table for this neighbor: {}",
            needed.name(),
            advice(snapshot, needed, family, Some(peer.address()))
        ),
    };
    Err(Refusal::UnknownRoutes { direction, peer: peer.address(), cause })
}

pub(crate) fn unknown_own_routes(snapshot: &Snapshot, family: Family) -> Refusal {
    Refusal::UnknownOwnRoutes(advice(snapshot, RibKind::LocRib, family, None))
}

/// Why a summary lacks counts of this kind of table.
pub(crate) fn unknown_counts(snapshot: &Snapshot, family: Family, kind: RibKind) -> String {
    format!(
        "not known, since the router does not send its {} table: {}",
        kind.name(),
        advice(snapshot, kind, family, None)
    )
}

pub(crate) fn counted_before_policy(snapshot: &Snapshot, family: Family) -> String {
    format!("counted before the router's policy: {}", advice(snapshot, RibKind::PostPolicy, family, None))
}
