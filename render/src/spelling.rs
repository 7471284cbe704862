//! The words that replies use for the table's states and verdicts.

use rib::{Bogon, Family, PeerState, Reason, Validity};

/// FRR's words for why a path is the best.
pub fn selection_reason(reason: Reason) -> &'static str {
    match reason {
        Reason::OnlyPath => "First path received",
        Reason::StickyMac => "EVPN Sticky Mac",
        Reason::MacSequence => "EVPN sequence number",
        Reason::LowerVtep => "EVPN lower IP",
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

/// FRR's names of a family, in JSON and in text.
pub(crate) fn family(family: Family) -> (&'static str, &'static str) {
    match family {
        Family::Ipv4 => ("ipv4Unicast", "IPv4 Unicast"),
        Family::Ipv6 => ("ipv6Unicast", "IPv6 Unicast"),
        Family::Ipv4Vpn => ("ipv4Vpn", "IPv4 VPN"),
        Family::Ipv6Vpn => ("ipv6Vpn", "IPv6 VPN"),
        Family::Ipv4Labeled => ("ipv4LabeledUnicast", "IPv4 Labeled Unicast"),
        Family::Ipv6Labeled => ("ipv6LabeledUnicast", "IPv6 Labeled Unicast"),
        Family::Evpn => ("l2VpnEvpn", "L2VPN EVPN"),
    }
}

/// FRR's name of a type of PMSI tunnel.
pub(crate) fn tunnel_type(kind: u8) -> &'static str {
    let names =
        ["No info", "RSVP-TE P2MP", "mLDP P2MP", "PIM-SSM", "PIM-SM", "PIM-BIDIR", "Ingress Replication", "mLDP MP2MP"];
    names.get(usize::from(kind)).unwrap_or(&"Unknown")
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
