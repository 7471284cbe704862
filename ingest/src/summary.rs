//! What FRR says of its peers in `show bgp vrf all summary json`.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use rib::{Family, PerFamily};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The command that [`parse`] reads the reply to.
pub const COMMAND: &str = "show bgp vrf all summary json";

/// One routing instance.
#[derive(Debug)]
pub struct Summary {
    /// Its name.
    pub vrf: String,
    /// Its BGP identifier, which FRR gives only if it has a peer.
    pub router_id: Option<Ipv4Addr>,
    /// The stored families that it has peers in.
    pub families: PerFamily<bool>,
    /// Whether it has peers in any other.
    pub has_other_families: bool,
    /// By address, or for an unnumbered peer by interface. Peers without a stored family are left out.
    pub peers: BTreeMap<String, PeerSummary>,
}

/// One peer of it.
#[derive(Debug, Default)]
pub struct PeerSummary {
    /// Whether its session is established.
    pub is_up: bool,
    /// Its paths in the router's table.
    pub accepted: PerFamily<u64>,
    /// The paths that it was sent.
    pub advertised: PerFamily<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Instance {
    ipv4_unicast: Option<FamilySummary>,
    ipv6_unicast: Option<FamilySummary>,
    ipv4_vpn: Option<FamilySummary>,
    ipv6_vpn: Option<FamilySummary>,
    ipv4_labeled_unicast: Option<FamilySummary>,
    ipv6_labeled_unicast: Option<FamilySummary>,
    l2_vpn_evpn: Option<FamilySummary>,
    #[serde(flatten)]
    other_families: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FamilySummary {
    router_id: Option<Ipv4Addr>,
    #[serde(default)]
    peers: BTreeMap<String, Peer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Peer {
    state: String,
    #[serde(default)]
    pfx_rcd: u64,
    #[serde(default)]
    pfx_snt: u64,
}

/// Every instance.
pub fn parse(reply: &[u8]) -> serde_json::Result<Vec<Summary>> {
    let instances: BTreeMap<String, Instance> = serde_json::from_slice(reply)?;
    Ok(instances
        .into_iter()
        .map(|(vrf, instance)| summarise(vrf, instance))
        .collect())
}

fn summarise(vrf: String, instance: Instance) -> Summary {
    let mut router_id = None;
    let mut peers = BTreeMap::<String, PeerSummary>::new();
    let mut families = PerFamily::default();
    let parts = [
        (Family::Ipv4, instance.ipv4_unicast),
        (Family::Ipv6, instance.ipv6_unicast),
        (Family::Ipv4Vpn, instance.ipv4_vpn),
        (Family::Ipv6Vpn, instance.ipv6_vpn),
        (Family::Ipv4Labeled, instance.ipv4_labeled_unicast),
        (Family::Ipv6Labeled, instance.ipv6_labeled_unicast),
        (Family::Evpn, instance.l2_vpn_evpn),
    ];
    for (family, part) in parts {
        let Some(part) = part else { continue };
        families[family] = true;
        router_id = router_id.or(part.router_id);
        for (name, peer) in part.peers {
            let summary = peers.entry(name).or_default();
            summary.is_up |= peer.state == "Established";
            summary.accepted[family] = peer.pfx_rcd;
            summary.advertised[family] = peer.pfx_snt;
        }
    }
    Summary {
        vrf,
        router_id,
        families,
        has_other_families: !instance.other_families.is_empty(),
        peers,
    }
}
