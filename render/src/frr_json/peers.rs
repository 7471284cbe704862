//! The documents about peers. They read counters, and never the table.

use query::reply::{Reply, list, written};
use query::spelling;
use query::{Families, PeerChoice};
use rib::{Afi, Family, Peer, PeerId, Snapshot};

use super::{closing, family_key, session, view_state};
use crate::clock::{push_uptime, uptime_seconds};
use crate::format::{
    failed_peers, matching_peers, messages, peer_memory, sorted_peers, unknown_counts,
};
use crate::json::{Count, Json, Plain, Word};

/// frr_exporter reads sizes into 32 bits, and fails on the whole reply if one does not fit.
fn clamped(bytes: usize) -> usize {
    bytes.min(i32::MAX as usize)
}

/// How much of a peer's table is here, which FRR does not say.
fn progress(json: &mut Json<'_>, snapshot: &Snapshot, peer: &Peer) {
    fields!(json, "tableState": Word(snapshot.progress_of(peer).name()), "expectedRoutes": peer.expected_routes);
}

fn router_statistics(json: &mut Json<'_>, peer: &Peer, family: Option<Family>) {
    let mut figures = peer
        .session
        .statistics
        .iter()
        .flat_map(|all| all.iter())
        .filter(|one| one.family == family)
        .peekable();
    if figures.peek().is_some() {
        json.key(key!("routerStatistics")).begin_object();
        figures.for_each(|figure| json.key_from(Word(figure.name)).value(figure.value));
        json.end_object();
    }
}

/// One family's part of `show bgp summary json`.
pub(super) fn summary(
    snapshot: Snapshot,
    family: Family,
    choice: PeerChoice,
    now: u32,
) -> Box<dyn Reply> {
    let (info, table, peers) = (
        snapshot.info(),
        snapshot.table(family),
        sorted_peers(&snapshot, family, choice),
    );
    let total = matching_peers(&snapshot, family, None).count();
    let head = written(|out| {
        let json = &mut Json::new(out);
        json.begin_object();
        fields!(json, "routerId": info.router_id, "as": info.local_as, "vrfId": 0u8, "vrfName": snapshot.name());
        fields!(json, "tableVersion": table.version(), "ribCount": table.prefixes(), "ribMemory": clamped(table.bytes()));
        fields!(json, "peerCount": total, "peerMemory": clamped(peer_memory(&snapshot)));
        view_state(json, &snapshot, &snapshot.status(family));
        for (name, why) in unknown_counts(&snapshot, &peers, family) {
            json.key_from(format!("{name}Reason").as_str())
                .value(why.as_str());
        }
        json.key(key!("peers")).begin_object();
    });
    let tail = written(|out| {
        let json = &mut Json::new(out);
        json.end_object();
        fields!(json, "failedPeers": failed_peers(&snapshot, family, choice.only), "displayedPeers": peers.len());
        fields!(json, "totalPeers": total, "dynamicPeers": 0u8);
        constants!(json.key(key!("bestPath")).begin_object(), "multiPathRelax": "false", "compareRouterId": "true");
        json.end_object().end_object();
    });
    let piece = move |out: &mut Vec<u8>, id: PeerId, follows: bool| {
        let (json, peer) = (&mut Json::resume(out, follows), snapshot.peer(id));
        let session = &peer.session;
        let open = session
            .negotiation
            .as_ref()
            .map(|negotiation| &negotiation.received);
        json.key_from(peer.name().as_str()).begin_object();
        fields!(json, "hostname": open.and_then(|open| open.host_name.as_deref()));
        fields!(json, "softwareVersion": open.and_then(|open| open.software_version.as_deref()).unwrap_or("n/a"));
        fields!(json, "remoteAs": peer.asn(), "localAs": snapshot.info().local_as, "version": 4u8);
        let [received, sent] =
            [session.received, session.sent].map(|count| Count(messages(&snapshot, count)));
        fields!(json, "msgRcvd": received, "msgSent": sent, "tableVersion": snapshot.table(family).version());
        constants!(json, "outq": 0, "inq": 0);
        fields!(json, "peerUptime": Plain(|out| push_uptime(out, session, now)));
        fields!(json, "peerUptimeMsec": 1000 * u64::from(uptime_seconds(session, now)));
        fields!(json, "peerUptimeEstablishedEpoch": session.since.unwrap_or(0));
        fields!(json, "pfxRcd": Count(snapshot.accepted(id, family)), "pfxSnt": Count(snapshot.advertised(id, family)));
        fields!(json, "lastResetDueTo": session.last_reset.as_deref().filter(|_| !session.is_established()));
        fields!(json, "state": Word(spelling::peer_state(session.state)), "peerState": Word("OK"));
        fields!(json, "connectionsEstablished": session.established, "connectionsDropped": session.dropped);
        fields!(json, "desc": peer.description.as_deref(), "idType": Word(Afi::of(peer.address()).keyword()));
        fields!(json, "pfxFiltered": snapshot.refused(id, family).filter(|&count| count > 0));
        progress(json, &snapshot, peer);
        json.end_object();
    };
    list(head, peers, piece, tail)
}

/// `show bgp neighbors json`.
pub(super) fn neighbors(snapshot: Snapshot, peers: Vec<PeerId>, now: u32) -> Box<dyn Reply> {
    let piece = move |out: &mut Vec<u8>, id: PeerId, follows: bool| {
        let (json, peer, info) = (
            &mut Json::resume(out, follows),
            snapshot.peer(id),
            snapshot.info(),
        );
        let session = &peer.session;
        json.key_from(peer.name().as_str()).begin_object();
        fields!(json, "neighborAddr": peer.address(), "remoteAs": peer.asn(), "localAs": info.local_as);
        json.key(if snapshot.is_internal(peer) {
            key!("nbrInternalLink")
        } else {
            key!("nbrExternalLink")
        })
        .value(true);
        fields!(json, "bgpVersion": 4u8, "remoteRouterId": peer.router_id(), "localRouterId": info.router_id);
        fields!(json, "nbrDesc": peer.description.as_deref(), "bgpState": Word(spelling::peer_state(session.state)));
        session::negotiation(json, peer);
        if let Some(since) = session.since.filter(|_| session.is_established()) {
            fields!(json, "bgpTimerUpMsec": 1000 * u64::from(uptime_seconds(session, now)));
            fields!(json, "bgpTimerUpString": Plain(|out| push_uptime(out, session, now)), "bgpTimerUpEstablishedEpoch": since);
        }
        json.key(key!("messageStats")).begin_object();
        let known = |count| Count(messages(&snapshot, count));
        fields!(json, "updatesRecv": known(session.updates), "updatesMalformed": known(session.malformed));
        fields!(json, "totalSent": known(session.sent), "totalRecv": known(session.received));
        json.end_object()
            .key(key!("addressFamilyInfo"))
            .begin_object();
        for family in Families::Every
            .list()
            .iter()
            .copied()
            .filter(|&family| peer.has_family(family))
        {
            json.key_from(family_key(family)).begin_object();
            fields!(json, "acceptedPrefixCounter": Count(snapshot.accepted(id, family)), "sentPrefixCounter": Count(snapshot.advertised(id, family)));
            let refused = snapshot.refused(id, family);
            fields!(json, "filteredPrefixCounter": Count(refused), "stalePrefixCounter": peer.stale_paths(family));
            router_statistics(json, peer, Some(family));
            json.end_object();
        }
        json.end_object();
        fields!(json, "connectionsEstablished": session.established, "connectionsDropped": session.dropped);
        fields!(json, "lastResetDueTo": session.last_reset.as_deref());
        let down_since = session
            .since
            .filter(|_| !session.is_established() && session.dropped > 0);
        fields!(json, "lastResetTimerMsecs": down_since.map(|_| 1000 * u64::from(uptime_seconds(session, now))));
        progress(json, &snapshot, peer);
        router_statistics(json, peer, None);
        json.end_object();
    };
    list(
        written(|out| _ = Json::new(out).begin_object()),
        peers,
        piece,
        closing(1),
    )
}
