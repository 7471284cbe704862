//! The words that replies use for the table's states and verdicts.

use rib::{Bogon, PeerState, Reason, Validity};

/// FRR's words for why a path is the best.
pub fn selection_reason(reason: Reason) -> &'static str {
    match reason {
        Reason::OnlyPath => "First path received",
        Reason::Weight => "Weight",
        Reason::LocalPref => "Local Pref",
        Reason::AsPath => "AS Path",
        Reason::Origin => "Origin",
        Reason::Med => "MED",
        Reason::PeerType => "Peer Type",
        Reason::ConfedPeerType => "Confed Peer Type",
        Reason::RouterId => "Router ID",
        Reason::ClusterLength => "Cluster length",
        Reason::Staleness => "Path Staleness",
        Reason::NeighborIp => "Neighbor IP",
        Reason::Tie => "Nothing left to compare",
        Reason::LocRib => "Chosen by the router",
    }
}

/// The name of an RPKI state in flat formats, filters and metrics.
pub fn validity(validity: Validity) -> Option<&'static str> {
    match validity {
        Validity::Unchecked => None,
        Validity::Valid => Some("valid"),
        Validity::Invalid => Some("invalid"),
        Validity::NotFound => Some("not-found"),
    }
}

pub(crate) fn peer_state(state: PeerState) -> &'static str {
    match state {
        PeerState::Idle => "Idle",
        PeerState::Connect => "Connect",
        PeerState::Active => "Active",
        PeerState::OpenSent => "OpenSent",
        PeerState::OpenConfirm => "OpenConfirm",
        PeerState::Established => "Established",
    }
}

pub(crate) fn bogon(bogon: Bogon) -> &'static str {
    match bogon {
        Bogon::Prefix => "bogon prefix",
        Bogon::Asn => "bogon AS number",
    }
}
