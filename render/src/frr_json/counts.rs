//! The documents that count routes and list none.

use std::net::IpAddr;

use query::paths::{Context, Layout};
use rib::{Afi, Row, Statistics};
use serde_json::{Map, Value, json};

use super::family_key;
use crate::format::{PrefixCounts, mean};

fn add_state(
    document: &mut Value,
    Context {
        snapshot, family, ..
    }: &Context,
) {
    let status = query::status(snapshot, *family);
    document["viewState"] = status.state.name().into();
    document["viewStateReason"] = status.reason.text.into();
    document["viewCaveats"] = status.reason.caveats.codes().into();
}

/// `show bgp neighbors X prefix-counts json`.
pub(super) struct PeerCounts(pub IpAddr, pub PrefixCounts);

impl Layout for PeerCounts {
    fn row(&mut self, _: &mut Vec<u8>, _: &Context, row: &Row, _: &[Row]) {
        self.1.add(row);
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        let counters: Map<String, Value> = self
            .1
            .named(&context.snapshot, context.written.paths)
            .map(|(name, count)| (name.into(), count.into()))
            .collect();
        let mut document = json!({
            "prefixCountsFor": self.0,
            "multiProtocol": family_key(context.family).0,
            "pfxCounter": context.written.paths,
            "ribTableWalkCounters": counters,
        });
        add_state(&mut document, context);
        out.extend_from_slice(document.to_string().as_bytes());
    }
}

/// One family's part of `show bgp statistics json`.
pub(super) fn statistics(out: &mut Vec<u8>, context: &Context, counts: &Statistics) {
    let lengths = counts
        .by_length
        .iter()
        .enumerate()
        .filter(|&(_, &count)| count > 0);
    let mut document = json!({
        "instance": format!("VRF {}", context.snapshot.name()),
        "totalAdvertisements": counts.paths,
        "totalPrefixes": counts.prefixes(),
        "averagePrefixLength": mean(counts.total_length(), counts.prefixes()),
        "unaggregateablePrefixes": counts.outermost,
        "maximumAggregateablePrefixes": counts.prefixes() - counts.outermost,
        "bgpAggregateAdvertisements": counts.aggregates,
        "addressSpaceAdvertised": counts.address_space,
        "advertisementsWithPaths": counts.paths,
        "longestAsPath": counts.longest_as_path,
        "averageAsPathLengthHops": mean(counts.total_hops, counts.paths),
        "largestAsPath": counts.largest_as_path,
        "averageAsPathSizeBytes": mean(counts.total_as_path_bytes, counts.paths),
        "highestPublicAsn": counts.highest_public_asn,
        "totalRedistributed": 0,
        "totalLocalAggregates": 0,
        "prefixLength": lengths.map(|(length, count)| json!({ length.to_string(): count })).collect::<Value>(),
    });
    if let Some(afi) = context.family.afi() {
        if afi == Afi::Ipv4 {
            document["%announced"] = json!(100.0 * counts.space_in(afi, 0));
        }
        for length in if afi == Afi::Ipv4 { [8, 24] } else { [32, 48] } {
            document[format!("/{length}equivalent")] = json!(counts.space_in(afi, length));
        }
    }
    add_state(&mut document, context);
    out.extend_from_slice(json!([document]).to_string().as_bytes());
}
