//! What FRR says of its peers in `show bgp vrf all summary json`.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use rib::{Afi, PerAfi};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The command that [`parse`] reads the reply to.
pub const COMMAND: &str = "show bgp vrf all summary json";

/// One routing instance.
#[derive(Debug)]
pub struct Summary {
    /// Its name.
    pub vrf: String,
    /// Its BGP identifier, which FRR gives only if it has a unicast peer.
    pub router_id: Option<Ipv4Addr>,
    /// Whether it has peers in a family that is not unicast.
    pub has_other_families: bool,
    /// By address, or for an unnumbered peer by interface. Peers without a unicast family are left out.
    pub peers: BTreeMap<String, PeerSummary>,
}

/// One peer of it.
#[derive(Debug, Default)]
pub struct PeerSummary {
    /// Whether its session is established.
    pub is_up: bool,
    /// Its paths in the router's table.
    pub accepted: PerAfi<u64>,
    /// The paths that it was sent.
    pub advertised: PerAfi<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Instance {
    ipv4_unicast: Option<Family>,
    ipv6_unicast: Option<Family>,
    #[serde(flatten)]
    other_families: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Family {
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
    Ok(instances.into_iter().map(|(vrf, instance)| summarise(vrf, instance)).collect())
}

fn summarise(vrf: String, instance: Instance) -> Summary {
    let mut router_id = None;
    let mut peers = BTreeMap::<String, PeerSummary>::new();
    for (afi, family) in [(Afi::Ipv4, instance.ipv4_unicast), (Afi::Ipv6, instance.ipv6_unicast)] {
        let Some(family) = family else { continue };
        router_id = router_id.or(family.router_id);
        for (name, peer) in family.peers {
            let summary = peers.entry(name).or_default();
            summary.is_up |= peer.state == "Established";
            summary.accepted[afi] = peer.pfx_rcd;
            summary.advertised[afi] = peer.pfx_snt;
        }
    }
    Summary { vrf, router_id, has_other_families: !instance.other_families.is_empty(), peers }
}
