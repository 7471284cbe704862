//! The lists of views and VRFs.

use query::reply::{Reply, list, written};
use rib::{DEFAULT_VIEW, Family, Snapshot, Snapshots, Totals};

use crate::format::{established_peers, messages};
use crate::json::{Count, Json, Word};

/// `show bgp vrfs json`.
pub(super) fn vrfs(snapshots: Snapshots) -> Box<dyn Reply> {
    let head = written(|out| {
        _ = Json::new(out)
            .begin_object()
            .key(key!("vrfs"))
            .begin_object()
    });
    let tail = written(|out| {
        let json = &mut Json::new(out);
        fields!(json.end_object(), "totalVrfs": snapshots.len());
        json.end_object();
    });
    let piece = |out: &mut Vec<u8>, snapshot: Snapshot, follows: bool| {
        let (json, info) = (&mut Json::resume(out, follows), snapshot.info());
        json.key_from(snapshot.name()).begin_object();
        fields!(json, "type": Word(if snapshot.name() == DEFAULT_VIEW { "DFLT" } else { "VRF" }), "vrfId": 0u8);
        fields!(json, "routerId": info.router_id, "as": info.local_as);
        fields!(json, "numConfiguredPeers": snapshot.neighbors().count(), "numEstablishedPeers": established_peers(&snapshot));
        json.end_object();
    };
    list(head, snapshots.into_each(), piece, tail)
}

/// `/bgp/views`, which FRR has no twin of.
pub(super) fn views(snapshots: Snapshots) -> Box<dyn Reply> {
    let head = written(|out| {
        _ = Json::new(out)
            .begin_object()
            .key(key!("views"))
            .begin_array()
    });
    let tail = written(|out| _ = Json::new(out).end_array().end_object());
    let piece = |out: &mut Vec<u8>, snapshot: Snapshot, follows: bool| {
        let (json, info) = (&mut Json::resume(out, follows), snapshot.info());
        fields!(json.begin_object(), "name": info.name.as_str());
        fields!(json, "default": !follows);
        for (key, count) in [
            (key!("paths"), Totals::paths as fn(&Totals) -> u64),
            (key!("prefixes"), Totals::prefixes),
        ] {
            json.key(key).begin_object();
            Family::ALL.into_iter().for_each(|family| {
                json.key_from(Word(family.keyword()))
                    .value(count(snapshot.table(family)))
            });
            json.end_object();
        }
        fields!(json, "peers": snapshot.neighbors().count(), "localAs": info.local_as, "routerId": info.router_id);
        fields!(json, "updates": Count(messages(&snapshot, snapshot.peers().map(|(_, peer)| peer.session.updates).sum())));
        let status = rib::View::status(&snapshot);
        fields!(json, "state": Word(status.state.name()), "stateSince": status.since, "stateReason": &*status.reason.text);
        fields!(json, "viewCaveats": query::caveats_of_view(&snapshot));
        fields!(json, "synthetic": info.synthetic);
        if let Some(source) = &info.monitored {
            fields!(json, "router": source.router.as_str(), "routerAddress": source.address, "vrf": source.vrf.as_str());
            fields!(json, "distinguisher": rib::Distinguisher(source.distinguisher).to_string().as_str(), "kind": Word(source.kind.name()));
            fields!(json, "sent": source.is_sent, "routerConnected": info.is_connected);
        }
        json.key(key!("gaps")).begin_object();
        let families = Family::ALL
            .into_iter()
            .filter(|&family| info.monitored.is_some() || snapshot.has_family(family));
        for (family, gap) in families.filter_map(|family| Some((family, snapshot.gap(family)?))) {
            json.key_from(Word(family.keyword())).value(gap);
        }
        json.end_object();
        json.end_object();
    };
    list(head, snapshots.into_each(), piece, tail)
}
