//! What a session's two OPENs and its connection add to `show bgp neighbors json`.

use rib::{Family, Negotiation, Peer, PerFamily};

use super::family_key;
use crate::json::{Json, Word};

/// FRR's word for which sides offered a capability.
fn offered(sent: bool, received: bool) -> Option<Word> {
    match (sent, received) {
        (true, true) => Some(Word("advertisedAndReceived")),
        (true, false) => Some(Word("advertised")),
        (false, true) => Some(Word("received")),
        (false, false) => None,
    }
}

fn add_path(json: &mut Json<'_>, Negotiation { sent, received, .. }: &Negotiation) {
    let offers =
        Family::ALL.map(|family| (family, sent.add_path[family], received.add_path[family]));
    let offers = offers
        .iter()
        .filter(|(_, ours, theirs)| ours.sends || ours.receives || theirs.sends || theirs.receives);
    if offers.clone().next().is_none() {
        return;
    }
    json.key(key!("addPath")).begin_object();
    for &(family, ours, theirs) in offers {
        json.key_from(family_key(family)).begin_object();
        if ours.sends || theirs.sends {
            fields!(json, "txAdvertisedAndReceived": ours.sends && theirs.sends);
            fields!(json, "txAdvertised": ours.sends, "txReceived": theirs.sends);
        }
        if ours.receives || theirs.receives {
            fields!(json, "rxAdvertisedAndReceived": ours.receives && theirs.receives);
            fields!(json, "rxAdvertised": ours.receives, "rxReceived": theirs.receives);
        }
        json.end_object();
    }
    json.end_object();
}

fn graceful_restart(json: &mut Json<'_>, Negotiation { sent, received, .. }: &Negotiation) {
    fields!(json, "gracefulRestart": offered(sent.restart.is_some(), received.restart.is_some()));
    let Some(restart) = received.restart else {
        return;
    };
    fields!(json, "gracefulRestartRemoteTimerSec": restart.seconds);
    if restart.preserved == PerFamily::default() {
        return constants!(json, "addressFamiliesByPeer": "none");
    }
    json.key(key!("addressFamiliesByPeer")).begin_object();
    for (family, is_preserved) in Family::ALL
        .into_iter()
        .filter_map(|family| Some((family, restart.preserved[family]?)))
    {
        fields!(json.key_from(family_key(family)).begin_object(), "preserved": is_preserved.then_some(true));
        json.end_object();
    }
    json.end_object();
}

fn capabilities(json: &mut Json<'_>, negotiation: &Negotiation) {
    let Negotiation { sent, received, .. } = negotiation;
    json.key(key!("neighborCapabilities")).begin_object();
    fields!(json, "4byteAs": offered(sent.wide_asns, received.wide_asns));
    fields!(json, "extendedMessage": offered(sent.extended_messages, received.extended_messages));
    add_path(json, negotiation);
    fields!(json, "extendedNexthop": offered(sent.extended_next_hop, received.extended_next_hop));
    fields!(json, "longLivedGracefulRestart": offered(sent.long_lived_restart, received.long_lived_restart));
    fields!(json, "routeRefresh": offered(sent.route_refresh, received.route_refresh));
    fields!(json, "enhancedRouteRefresh": offered(sent.enhanced_refresh, received.enhanced_refresh));
    json.key(key!("multiprotocolExtensions")).begin_object();
    for family in Family::ALL {
        if let Some(sides) = offered(sent.families[family], received.families[family]) {
            json.key_from(family_key(family))
                .begin_object()
                .key_from(sides)
                .value(true);
            json.end_object();
        }
    }
    json.end_object().key(key!("hostName")).begin_object();
    if let Some(name) = &sent.host_name {
        fields!(json, "advHostName": name.as_str(), "advDomainName": sent.domain_name.as_deref().unwrap_or("n/a"));
    }
    if let Some(name) = &received.host_name {
        fields!(json, "rcvHostName": name.as_str(), "rcvDomainName": received.domain_name.as_deref().unwrap_or("n/a"));
    }
    json.end_object()
        .key(key!("softwareVersion"))
        .begin_object();
    fields!(json, "advertisedSoftwareVersion": sent.software_version.as_deref());
    fields!(json, "receivedSoftwareVersion": received.software_version.as_deref());
    json.end_object();
    graceful_restart(json, negotiation);
    json.end_object();
}

/// FRR's name for what a side does in a graceful restart.
fn restart_mode(restart: Option<rib::Restart>) -> Word {
    Word(match restart {
        None => "Disable",
        Some(restart) if restart.preserved == PerFamily::default() => "Helper",
        Some(_) => "Restart",
    })
}

pub(super) fn negotiation(json: &mut Json<'_>, peer: &Peer) {
    let Some(negotiation) = peer.session.negotiation.as_deref() else {
        return;
    };
    let Negotiation {
        sent,
        received,
        local,
        remote_port,
    } = negotiation;
    let (offered, agreed) = (
        u32::from(sent.hold_time),
        u32::from(negotiation.hold_time()),
    );
    fields!(json, "hostname": received.host_name.as_deref(), "domainname": received.domain_name.as_deref());
    fields!(json, "bgpTimerConfiguredHoldTimeMsecs": 1000 * offered, "bgpTimerConfiguredKeepAliveIntervalMsecs": 1000 * offered / 3);
    fields!(json, "bgpTimerHoldTimeMsecs": 1000 * agreed, "bgpTimerKeepAliveIntervalMsecs": 1000 * agreed / 3);
    capabilities(json, negotiation);
    json.key(key!("gracefulRestartInfo")).begin_object();
    fields!(json, "localGrMode": restart_mode(sent.restart), "remoteGrMode": restart_mode(received.restart));
    json.key(key!("timers")).begin_object();
    fields!(json, "configuredRestartTimer": sent.restart.map(|restart| restart.seconds));
    fields!(json, "receivedRestartTimer": received.restart.map_or(0, |restart| restart.seconds));
    json.end_object().end_object();
    let known = |port: u16| Some(port).filter(|&port| port != 0);
    fields!(json, "hostLocal": Some(local.ip()).filter(|address| !address.is_unspecified()), "portLocal": known(local.port()));
    fields!(json, "hostForeign": peer.address(), "portForeign": known(*remote_port));
}
