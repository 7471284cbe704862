//! What a session's two OPENs and its connection add to `show bgp neighbors`.

use rib::{Family, Negotiation, Peer};

use super::family_name;

/// A line for a capability that either side offered.
fn offered(out: &mut Vec<u8>, label: impl std::fmt::Display, sent: bool, received: bool) {
    match (sent, received) {
        (true, true) => line!(out, "    {label} advertised and received"),
        (true, false) => line!(out, "    {label} advertised"),
        (false, true) => line!(out, "    {label} received"),
        (false, false) => {}
    }
}

pub(super) fn timers_and_capabilities(out: &mut Vec<u8>, negotiation: &Negotiation) {
    let Negotiation { sent, received, .. } = negotiation;
    let (agreed, ours) = (negotiation.hold_time(), sent.hold_time);
    line!(
        out,
        "  Hold time is {agreed} seconds, keepalive interval is {} seconds",
        agreed / 3
    );
    line!(
        out,
        "  Configured hold time is {ours} seconds, keepalive interval is {} seconds",
        ours / 3
    );
    line!(out, "  Neighbor capabilities:");
    offered(out, "4 Byte AS:", sent.wide_asns, received.wide_asns);
    offered(
        out,
        "Extended Message:",
        sent.extended_messages,
        received.extended_messages,
    );
    if [sent, received]
        .iter()
        .flat_map(|open| open.add_path.0)
        .any(|offer| offer.sends || offer.receives)
    {
        line!(out, "    AddPath:");
    }
    for family in Family::ALL {
        let (ours, theirs) = (sent.add_path[family], received.add_path[family]);
        offered(
            out,
            format_args!("  {}: TX", family_name(family)),
            ours.sends,
            theirs.sends,
        );
        offered(
            out,
            format_args!("  {}: RX", family_name(family)),
            ours.receives,
            theirs.receives,
        );
    }
    offered(
        out,
        "Extended nexthop:",
        sent.extended_next_hop,
        received.extended_next_hop,
    );
    offered(
        out,
        "Long-lived Graceful Restart:",
        sent.long_lived_restart,
        received.long_lived_restart,
    );
    offered(
        out,
        "Route refresh:",
        sent.route_refresh,
        received.route_refresh,
    );
    offered(
        out,
        "Enhanced Route Refresh:",
        sent.enhanced_refresh,
        received.enhanced_refresh,
    );
    for family in Family::ALL {
        offered(
            out,
            format_args!("Address Family {}:", family_name(family)),
            sent.families[family],
            received.families[family],
        );
    }
    offered(
        out,
        "Graceful Restart Capability:",
        sent.restart.is_some(),
        received.restart.is_some(),
    );
    if let Some(restart) = received.restart {
        line!(
            out,
            "      Remote Restart timer is {} seconds",
            restart.seconds
        );
    }
}

pub(super) fn connection(
    out: &mut Vec<u8>,
    peer: &Peer,
    Negotiation {
        local, remote_port, ..
    }: &Negotiation,
) {
    if local.port() != 0 {
        line!(
            out,
            "Local host: {}, Local port: {}",
            local.ip(),
            local.port()
        );
    }
    if *remote_port != 0 {
        line!(
            out,
            "Foreign host: {}, Foreign port: {remote_port}",
            peer.address()
        );
    }
}
