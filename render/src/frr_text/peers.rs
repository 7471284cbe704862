//! The reports about peers. They read counters, and never the table.

use rib::{Afi, PeerId, Session, Snapshot, ViewInfo};

use crate::clock::push_uptime;
use crate::format::{peer_memory, sorted_peers};
use crate::reply::{Reply, list, written};
use crate::request::PeerChoice;

fn size(bytes: usize) -> String {
    match bytes {
        0..10_240 => format!("{bytes} bytes"),
        10_240..10_485_760 => format!("{} KiB", (bytes + 512) >> 10),
        _ => format!("{} MiB", (bytes + (1 << 19)) >> 20),
    }
}

fn uptime(session: &Session, now: u32) -> String {
    written(|out| push_uptime(out, session, now)).escape_ascii().to_string()
}

/// One family's part of `show bgp summary`.
pub(super) fn summary(snapshot: Snapshot, afi: Afi, choice: PeerChoice, now: u32) -> Box<dyn Reply> {
    let (table, peers) = (snapshot.table(afi), sorted_peers(&snapshot, choice));
    let width = peers.iter().map(|&id| snapshot.peer(id).address().to_string().len()).fold(15, usize::max);
    let head = written(|out| {
        let (ViewInfo { router_id, local_as, .. }, name) = (snapshot.info(), snapshot.name());
        line!(out, "\n{afi} Unicast Summary:");
        super::view_state(out, &snapshot, afi);
        line!(out, "BGP router identifier {router_id}, local AS number {local_as} VRF {name} vrf-id 0");
        line!(out, "BGP table version {}", table.version());
        line!(out, "RIB entries {}, using {} of memory", table.prefixes(), size(table.bytes()));
        line!(out, "Peers {}, using {} of memory\n", snapshot.peer_count(), size(peer_memory(&snapshot)));
        line!(
            out,
            "{:width$} V         AS   MsgRcvd   MsgSent   TblVer  InQ OutQ  Up/Down State/PfxRcd   PfxSnt Desc",
            "Neighbor"
        );
    });
    let tail = written(|out| {
        out.push(b'\n');
        if choice != PeerChoice::All {
            line!(out, "Displayed neighbors {}", peers.len());
        }
        line!(out, "Total number of neighbors {}", snapshot.peer_count());
    });
    let piece = move |out: &mut Vec<u8>, id: PeerId, _| {
        let (peer, version) = (snapshot.peer(id), snapshot.table(afi).version());
        let session @ Session { received, sent, .. } = &peer.session;
        let state = if session.is_established() { peer.paths(afi).to_string() } else { session.state.name().into() };
        let (advertised, description) = (snapshot.advertised(id, afi), peer.description.as_deref().unwrap_or("N/A"));
        let (address, asn, uptime) = (peer.address(), peer.asn(), uptime(session, now));
        line!(
            out,
            "{address:width$} 4 {asn:10} {received:9} {sent:9} {version:8}    0    0 {uptime:>8} {state:>12} {advertised:8} {description}"
        );
    };
    list(head, peers, piece, tail)
}

/// `show bgp neighbors`.
pub(super) fn neighbors(snapshot: Snapshot, peers: Vec<PeerId>, now: u32) -> Box<dyn Reply> {
    let piece = move |out: &mut Vec<u8>, id: PeerId, _| {
        let (peer, info) = (snapshot.peer(id), snapshot.info());
        let (session, link) = (&peer.session, if snapshot.is_internal(peer) { "internal" } else { "external" });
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
        line!(out, "  BGP version 4, remote router ID {}, local router ID {}", peer.router_id(), info.router_id);
        match session.since {
            Some(_) if session.is_established() => {
                line!(out, "  BGP state = Established, up for {}", uptime(session, now))
            }
            _ => line!(out, "  BGP state = {}", session.state.name()),
        }
        if let Some(seconds) = session.hold_time {
            line!(out, "  Hold time is {seconds} seconds, keepalive interval is {} seconds", seconds / 3);
        }
        let expected = peer.expected_routes.map_or(String::new(), |routes| format!(", {routes} routes expected"));
        line!(out, "  Its table is {}{expected}", session.progress.name());
        line!(out, "  Message statistics:\n{:>29}{:>11}", "Sent", "Rcvd");
        line!(out, "    Total:{:19}{:11}", session.sent, session.received);
        for afi in Afi::ALL {
            line!(out, "\n For address family: {afi} Unicast");
            line!(out, "  {} accepted, {} sent prefixes", peer.paths(afi), snapshot.advertised(id, afi));
            for (count, name) in [(snapshot.refused(id, afi), "filtered"), (peer.stale_paths(afi), "stale")] {
                if count > 0 {
                    line!(out, "  {count} {name} prefixes");
                }
            }
        }
        line!(out, "\n  Connections established {}; dropped {}", session.established, session.dropped);
        if let Some(cause) = &session.last_reset {
            line!(out, "  Last reset: {cause}");
        }
        out.push(b'\n');
    };
    list(Vec::new(), peers, piece, Vec::new())
}
