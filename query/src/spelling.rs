//! The words that replies use for the table's states and verdicts, and the values that the archive spells as they do.

use rib::attrs::evpn::LabelUse;
use rib::{Attrs, Bogon, EvpnRoute, Family, Label, Origin, PeerState, SelectionReason, Validity};

use crate::communities::push_known_extended;
pub use crate::communities::{push_community, push_large};
pub use crate::text::{push_address, push_destination};
use crate::text::{push_formatted, push_prefix};
pub use crate::values::parse_community;

/// FRR's word for an ORIGIN.
pub fn origin_name(origin: Origin) -> &'static str {
    ["IGP", "EGP", "incomplete"][origin as usize]
}

/// FRR's words for why a path is the best.
pub fn selection_reason(reason: SelectionReason) -> &'static str {
    match reason {
        SelectionReason::OnlyPath => "First path received",
        SelectionReason::StickyMac => "EVPN Sticky Mac",
        SelectionReason::MacSequence => "EVPN sequence number",
        SelectionReason::LowerVtep => "EVPN lower IP",
        SelectionReason::Weight => "Weight",
        SelectionReason::LocalPref => "Local Pref",
        SelectionReason::AsPath => "AS Path",
        SelectionReason::Origin => "Origin",
        SelectionReason::Med => "MED",
        SelectionReason::PeerType => "Peer Type",
        SelectionReason::ConfedPeerType => "Confed Peer Type",
        SelectionReason::RouterId => "Router ID",
        SelectionReason::ClusterLength => "Cluster length",
        SelectionReason::Staleness => "Path Staleness",
        SelectionReason::NeighborIp => "Neighbor IP",
        SelectionReason::Tie => "Nothing left to compare",
        SelectionReason::LocRib => "Chosen by the router",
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
pub fn family(family: Family) -> (&'static str, &'static str) {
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
pub fn tunnel_type(kind: u8) -> &'static str {
    let names = [
        "No info",
        "RSVP-TE P2MP",
        "mLDP P2MP",
        "PIM-SSM",
        "PIM-SM",
        "PIM-BIDIR",
        "Ingress Replication",
        "mLDP MP2MP",
    ];
    names.get(usize::from(kind)).unwrap_or(&"Unknown")
}

/// FRR's name of the state of a session.
pub fn peer_state(state: PeerState) -> &'static str {
    match state {
        PeerState::Idle => "Idle",
        PeerState::Connect => "Connect",
        PeerState::Active => "Active",
        PeerState::OpenSent => "OpenSent",
        PeerState::OpenConfirm => "OpenConfirm",
        PeerState::Established => "Established",
    }
}

/// Why the bogon policy refuses a path.
pub fn bogon(bogon: Bogon) -> &'static str {
    match bogon {
        Bogon::Prefix => "bogon prefix",
        Bogon::Asn => "bogon AS number",
    }
}

/// Labels are 20 bits, and 24 where they are known to be VNIs.
pub fn labels(attrs: Attrs<'_>, family: Family, label: Label) -> impl Iterator<Item = u32> {
    let is_evpn = family == Family::Evpn;
    let number = if is_evpn && attrs.label_use() == LabelUse::Vni {
        Label::vni
    } else {
        Label::mpls
    };
    let first = if is_evpn {
        attrs.evpn_labels(label).next().unwrap_or(Label::NONE)
    } else {
        label
    };
    attrs.labels(first).map(number)
}

/// Appends the address of a route. That of a subnet has its length.
pub fn push_evpn_ip(out: &mut Vec<u8>, route: EvpnRoute) {
    match route {
        EvpnRoute::IpPrefix { prefix, .. } => push_prefix(out, prefix),
        _ => route
            .ip()
            .into_iter()
            .for_each(|host| push_address(out, host.address())),
    }
}

/// Appends two digits for each byte.
pub fn push_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    bytes
        .iter()
        .for_each(|byte| push_formatted(out, format_args!("{byte:02x}")));
}

/// Appends an extended community in FRR's spelling, or all eight bytes where that would lose some.
pub fn push_any_extended(out: &mut Vec<u8>, community: &[u8; 8]) {
    if !push_known_extended(out, community) {
        out.extend_from_slice(b"0x");
        push_hex(out, community);
    }
}
