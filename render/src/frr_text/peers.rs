//! The reports about peers. They read counters, and never the table.

use query::reply::{Reply, fixed, list, written};
use query::spelling;
use query::{Families, PeerChoice, PeerStates};
use rib::{Family, PeerId, Session, Snapshot, ViewInfo};

use super::{family_name, session};
use crate::clock::push_uptime;
use crate::format::{matching_peers, messages, peer_memory, sorted_peers, unknown_counts};

fn size(bytes: usize) -> String {
    match bytes {
        0..10_240 => format!("{bytes} bytes"),
        10_240..10_485_760 => format!("{} KiB", (bytes + 512) >> 10),
        _ => format!("{} MiB", (bytes + (1 << 19)) >> 20),
    }
}

fn uptime(session: &Session, now: u32) -> String {
    written(|out| push_uptime(out, session, now))
        .escape_ascii()
        .to_string()
}

fn count(known: Option<u64>) -> String {
    known.map_or("?".into(), |count| count.to_string())
}

fn summary_head(
    out: &mut Vec<u8>,
    snapshot: &Snapshot,
    (family, is_named): (Family, bool),
    is_terse: bool,
) {
    let (
        ViewInfo {
            router_id,
            local_as,
            ..
        },
        name,
        table,
    ) = (snapshot.info(), snapshot.name(), snapshot.table(family));
    if is_named || family.is_unicast() {
        line!(out, "\n{} Summary:", family_name(family));
    }
    super::view_state(out, snapshot, family);
    line!(
        out,
        "BGP router identifier {router_id}, local AS number {local_as} VRF {name} vrf-id 0"
    );
    if !is_terse {
        line!(out, "BGP table version {}", table.version());
        line!(
            out,
            "RIB entries {}, using {} of memory",
            table.prefixes(),
            size(table.bytes())
        );
        line!(
            out,
            "Peers {}, using {} of memory",
            matching_peers(snapshot, family, None).count(),
            size(peer_memory(snapshot))
        );
    }
    out.push(b'\n');
}

/// One family's part of `show bgp summary`.
pub(super) fn summary(
    snapshot: Snapshot,
    of @ (family, _): (Family, bool),
    choice: PeerChoice,
    now: u32,
) -> Box<dyn Reply> {
    let (peers, lists_failed) = (
        sorted_peers(&snapshot, family, choice),
        choice.states == PeerStates::Failed,
    );
    let mut head = written(|out| summary_head(out, &snapshot, of, choice.is_terse));
    if peers.is_empty() && (lists_failed || choice.only.is_some()) {
        line!(
            &mut head,
            "% No {}",
            if lists_failed {
                "failed BGP neighbors found"
            } else {
                "matching neighbor"
            }
        );
        return fixed(head);
    }
    let width = peers
        .iter()
        .map(|&id| snapshot.peer(id).name().len())
        .fold(15, usize::max);
    let columns = if lists_failed {
        "EstdCnt DropCnt ResetTime Reason"
    } else {
        "V         AS   MsgRcvd   MsgSent   TblVer  InQ OutQ  Up/Down State/PfxRcd   PfxSnt Desc"
    };
    line!(&mut head, "{:width$} {columns}", "Neighbor");
    let tail = written(|out| {
        out.push(b'\n');
        if choice.states != PeerStates::All || choice.only.is_some() {
            line!(out, "Displayed neighbors {}", peers.len());
        }
        line!(
            out,
            "Total number of neighbors {}",
            matching_peers(&snapshot, family, None).count()
        );
        if !lists_failed {
            unknown_counts(&snapshot, &peers, family)
                .iter()
                .for_each(|(name, why)| line!(out, "% {name} is {why}"));
        }
    });
    let piece = move |out: &mut Vec<u8>, id: PeerId, _| {
        let (peer, version) = (snapshot.peer(id), snapshot.table(family).version());
        let session @ Session {
            received,
            sent,
            established,
            dropped,
            ..
        } = &peer.session;
        let (name, asn, uptime) = (peer.name(), peer.asn(), uptime(session, now));
        if lists_failed {
            let reason = session.last_reset.as_deref().unwrap_or("not known");
            return line!(
                out,
                "{name:width$} {established:7} {dropped:7} {uptime:>9} {reason}"
            );
        }
        let state = if session.is_established() {
            count(snapshot.accepted(id, family))
        } else {
            spelling::peer_state(session.state).into()
        };
        let [received, sent] = [*received, *sent].map(|known| count(messages(&snapshot, known)));
        let (advertised, description) = (
            count(snapshot.advertised(id, family)),
            peer.description.as_deref().unwrap_or("N/A"),
        );
        line!(
            out,
            "{name:width$} 4 {asn:10} {received:>9} {sent:>9} {version:8}    0    0 {uptime:>8} {state:>12} {advertised:>8} {description}"
        );
    };
    list(head, peers, piece, tail)
}

/// `show bgp neighbors`.
pub(super) fn neighbors(snapshot: Snapshot, peers: Vec<PeerId>, now: u32) -> Box<dyn Reply> {
    let piece = move |out: &mut Vec<u8>, id: PeerId, _| {
        let (peer, info) = (snapshot.peer(id), snapshot.info());
        let (session, link) = (
            &peer.session,
            if snapshot.is_internal(peer) {
                "internal"
            } else {
                "external"
            },
        );
        line!(
            out,
            "BGP neighbor is {}, remote AS {}, local AS {}, {link} link",
            peer.address(),
            peer.asn(),
            info.local_as
        );
        if let Some(description) = &peer.description {
            line!(out, " Description: {description}");
        }
        if let Some(name) = session
            .negotiation
            .as_ref()
            .and_then(|negotiation| negotiation.received.host_name.as_ref())
        {
            line!(out, "Hostname: {name}");
        }
        line!(
            out,
            "  BGP version 4, remote router ID {}, local router ID {}",
            peer.router_id(),
            info.router_id
        );
        match session.since {
            Some(_) if session.is_established() => {
                line!(
                    out,
                    "  BGP state = Established, up for {}",
                    uptime(session, now)
                )
            }
            _ => line!(out, "  BGP state = {}", spelling::peer_state(session.state)),
        }
        if let Some(negotiation) = &session.negotiation {
            session::timers_and_capabilities(out, negotiation);
        }
        let expected = peer.expected_routes.map_or(String::new(), |routes| {
            format!(", {routes} routes expected")
        });
        line!(
            out,
            "  Its table is {}{expected}",
            snapshot.progress_of(peer).name()
        );
        line!(out, "  Message statistics:\n{:>29}{:>11}", "Sent", "Rcvd");
        let [sent, received] =
            [session.sent, session.received].map(|known| count(messages(&snapshot, known)));
        line!(out, "    Total:{sent:>19}{received:>11}");
        for family in Families::Every
            .list()
            .iter()
            .copied()
            .filter(|&family| peer.has_family(family))
        {
            line!(out, "\n For address family: {}", family_name(family));
            line!(
                out,
                "  {} accepted, {} sent prefixes",
                count(snapshot.accepted(id, family)),
                count(snapshot.advertised(id, family))
            );
            for (count, name) in [
                (snapshot.refused(id, family), "filtered"),
                (Some(peer.stale_paths(family)), "stale"),
            ] {
                if let Some(count @ 1..) = count {
                    line!(out, "  {count} {name} prefixes");
                }
            }
        }
        line!(
            out,
            "\n  Connections established {}; dropped {}",
            session.established,
            session.dropped
        );
        if let Some(cause) = &session.last_reset {
            line!(out, "  Last reset: {cause}");
        }
        if let Some(negotiation) = &session.negotiation {
            session::connection(out, peer, negotiation);
        }
        out.push(b'\n');
    };
    list(Vec::new(), peers, piece, Vec::new())
}
