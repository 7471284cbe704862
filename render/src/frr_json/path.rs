//! One path as a JSON object, in each of FRR's three shapes.

use std::net::IpAddr;

use query::communities::{push_community, push_extended, push_large, push_listed_community};
use query::paths::Context;
use query::spelling;
use query::text::{push_formatted, push_joined};
use rib::{
    AsPath, AspaState, Attrs, Family, NextHop, Origin, Part, Row, Safi, SegmentKind, Validity,
    Verification,
};

use super::labeled;
use crate::clock::{push_age, push_date};
use crate::format::validation_state;
use crate::json::{Json, Plain, Recent, Word};

#[inline(always)]
fn origin(json: &mut Json<'_>, origin: Origin) {
    match origin {
        Origin::Igp => constants!(json, "origin": "IGP"),
        Origin::Egp => constants!(json, "origin": "EGP"),
        Origin::Incomplete => constants!(json, "origin": "incomplete"),
    }
}

fn peer_type(internal: bool) -> Word {
    Word(if internal { "internal" } else { "external" })
}

/// The last next hop is the one that is used.
#[inline(always)]
fn next_hops<const DETAIL: bool>(
    json: &mut Json<'_>,
    NextHop {
        address,
        link_local,
    }: NextHop,
    family: Family,
) {
    json.key(key!("nexthops")).begin_array().begin_object();
    fields!(json, "ip": address);
    match (address, link_local) {
        (IpAddr::V4(_), _) => constants!(json, "afi": "ipv4"),
        _ if !DETAIL && family.has_distinguishers() => constants!(json, "afi": "ipv6"),
        (_, _) if family.safi() == Safi::Vpn => {
            constants!(json, "afi": "ipv6", "scope": "global", "linkLocalOnly": false);
            fields!(json, "length": if link_local.is_some() { 48u8 } else { 24 });
        }
        (_, None) => {
            constants!(json, "afi": "ipv6", "scope": "global", "linkLocalOnly": false, "length": 16)
        }
        (_, Some(_)) => {
            constants!(json, "afi": "ipv6", "scope": "global", "linkLocalOnly": false, "length": 32)
        }
    }
    if DETAIL {
        constants!(json, "metric": 0, "accessible": true);
    }
    if let Some(link_local) = link_local {
        json.end_object().begin_object();
        fields!(json, "ip": link_local);
        constants!(json, "afi": "ipv6", "scope": "link-local");
        if DETAIL {
            constants!(json, "length": 32, "accessible": true);
        }
    }
    constants!(json, "used": true);
    json.end_object().end_array();
}

/// The parts of the last path, which the next one shares if it is of the same peer.
#[derive(Default)]
pub(super) struct LastPlainPath {
    peer: Recent,
    next_hops: Recent,
}

/// A path of `show bgp json`.
#[inline(always)]
pub(super) fn plain(json: &mut Json<'_>, context: &Context, row: &Row, last: &mut LastPlainPath) {
    let (snapshot, prefix, evpn) = (
        &context.snapshot,
        row.path.prefix.ip(),
        row.path.prefix.evpn(),
    );
    let (attrs, peer) = (snapshot.attrs(row.path.attrs), snapshot.peer(row.path.peer));
    let internal = snapshot.is_internal(peer);
    json.begin_object();
    match row.path.validity {
        Validity::Unchecked => {}
        Validity::Valid => constants!(json, "rpkiValid": true),
        Validity::Invalid => constants!(json, "rpkiInvalid": true),
        Validity::NotFound => constants!(json, "rpkiNotFound": true),
    }
    constants!(json, "valid": true);
    fields!(json, "stale": row.path.is_stale.then_some(true));
    if let Some(reason) = row.best {
        constants!(json, "bestpath": true);
        fields!(json, "selectionReason": Word(spelling::selection_reason(reason)));
    }
    fields!(json, "multipath": row.is_multipath.then_some(true), "pathFrom": peer_type(internal));
    if let Some(route) = evpn {
        labeled::evpn_key(json, route);
    } else {
        fields!(json, "prefix": prefix.address(), "prefixLen": prefix.length(), "network": prefix, "version": row.prefix_version);
    }
    fields!(json, "metric": attrs.med(), "locPrf": attrs.local_pref(internal));
    json.repeat(
        &mut last.peer,
        context.chunk,
        [row.path.peer.index() as u64, 0],
        |json| {
            constants!(json, "weight": 0);
            fields!(json, "peerId": peer.address());
        },
    );
    fields!(json, "path": attrs.as_path());
    origin(json, attrs.origin());
    if let Some(route) = evpn {
        labeled::evpn_attributes(json, attrs, route);
    }
    let next_hop = attrs.next_hop(context.family);
    match next_hop.address {
        IpAddr::V4(address) => {
            json.repeat(
                &mut last.next_hops,
                context.chunk,
                [address.to_bits().into(), 0],
                |json| next_hops::<false>(json, next_hop, context.family),
            );
        }
        IpAddr::V6(_) => next_hops::<false>(json, next_hop, context.family),
    }
    json.end_object();
}

/// A path of `received-routes json` and its kin.
pub(super) fn exchanged(json: &mut Json<'_>, context: &Context, row: &Row) {
    let (snapshot, prefix) = (&context.snapshot, row.path.prefix.ip());
    let attrs = snapshot.attrs(row.path.attrs);
    json.begin_object();
    match row.path.prefix.evpn() {
        Some(route) => labeled::evpn_key(json, route),
        None => {
            fields!(json, "addrPrefix": prefix.address(), "prefixLen": prefix.length(), "network": prefix)
        }
    }
    match attrs.next_hop(context.family).address {
        IpAddr::V4(address) => fields!(json, "nextHop": address),
        IpAddr::V6(address) => fields!(json, "nextHopGlobal": address),
    }
    fields!(json, "metric": attrs.med(), "locPrf": attrs.local_pref(snapshot.is_internal(snapshot.peer(row.path.peer))));
    constants!(json, "weight": 0);
    fields!(json, "path": attrs.as_path());
    origin(json, attrs.origin());
    constants!(json, "valid": true);
    fields!(json, "best": row.best.map(|_| true), "filteredReason": context.filtered_reason(row).map(Word));
    json.end_object();
}

#[inline(always)]
fn as_path(json: &mut Json<'_>, path: AsPath<'_>, hops: u16) {
    json.key(key!("aspath")).begin_object();
    let mut numbers = None;
    if path.is_empty() {
        constants!(json, "string": "Local");
    } else {
        numbers = json
            .key(key!("string"))
            .spaced_numbers(|out| path.push_text(out));
    }
    // Nearly every path is one sequence, whose list is its string with commas.
    if let Some(numbers) = numbers.filter(|_| path.is_one_sequence()) {
        json.key(key!("segments")).begin_array().begin_object();
        constants!(json, "type": "as-sequence");
        json.key(key!("list")).number_list(&numbers);
        json.end_object().end_array();
    } else {
        segments(json, path);
    }
    fields!(json, "length": hops);
    json.end_object();
}

/// FRR has no ASPA, so these keys are our own.
#[inline(never)]
fn aspa(json: &mut Json<'_>, verification: Verification) {
    let state = verification.state();
    fields!(json, "aspaState": state.map(AspaState::name).map(Word));
    if state != Some(AspaState::Valid) {
        fields!(json, "aspaReason": Plain(|out| push_formatted(out, format_args!("{verification}"))));
    }
}

#[inline(never)]
fn segments(json: &mut Json<'_>, path: AsPath<'_>) {
    json.key(key!("segments")).begin_array();
    for segment in path.segments() {
        json.begin_object();
        match segment.kind {
            SegmentKind::Sequence => constants!(json, "type": "as-sequence"),
            SegmentKind::Set => constants!(json, "type": "as-set"),
            SegmentKind::ConfedSequence => constants!(json, "type": "as-confed-sequence"),
            SegmentKind::ConfedSet => constants!(json, "type": "as-confed-set"),
        }
        json.key(key!("list")).array(segment.asns());
        json.end_object();
    }
    json.end_array();
}

#[inline(always)]
fn communities(json: &mut Json<'_>, attrs: Attrs<'_>) {
    let (plain, extended, large) = (
        attrs.communities(),
        attrs.extended_communities(),
        attrs.large_communities(),
    );
    if plain.len() > 0 {
        json.key(key!("community")).begin_object();
        fields!(json, "string": Plain(|out| push_joined(out, plain.clone(), b' ', push_community)));
        json.key(key!("list")).array(plain.map(|one| {
            Plain(
                #[inline(always)]
                move |out| push_listed_community(out, one),
            )
        }));
        json.end_object();
    }
    if !extended.is_empty() {
        json.key(key!("extendedCommunity")).begin_object();
        fields!(json, "string": Plain(|out| push_joined(out, extended, b' ', push_extended)));
        json.end_object();
    }
    if large.len() > 0 {
        json.key(key!("largeCommunity")).begin_object();
        fields!(json, "string": Plain(|out| push_joined(out, large.clone(), b' ', push_large)));
        json.key(key!("list"))
            .array(large.map(|one| Plain(move |out| push_large(out, one))));
        json.end_object();
    }
}

/// The parts of the last path of one peer, which its path for the next prefix often shares.
#[derive(Default)]
struct LastPath {
    head: Recent,
    lists: Recent,
    time: Recent,
    tail: Recent,
}

/// Writes paths with all their attributes.
#[derive(Default)]
pub(super) struct DetailWriter {
    /// By peer, and but for unicast by set. Those beyond the first few share places.
    last: Vec<LastPath>,
}

impl DetailWriter {
    #[inline(always)]
    pub fn write(&mut self, json: &mut Json<'_>, context: &Context, row: &Row) {
        let (snapshot, path) = (&context.snapshot, &row.path);
        let (attrs, peer) = (snapshot.attrs(path.attrs), snapshot.peer(path.peer));
        let internal = snapshot.is_internal(peer);
        // In a VPN a few sets take turns, where in unicast the paths of a peer come in runs.
        let spread = if context.family.is_unicast() {
            0
        } else {
            path.attrs.number().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56
        };
        let place = (path.peer.index() + spread as usize) % 256;
        if self.last.len() <= place {
            self.last.resize_with(place + 1, LastPath::default);
        }
        let last = &mut self.last[place];
        let source = [path.attrs.number(), path.peer.index() as u64];
        let head = u64::from(path.attrs.number_of(Part::Head));
        json.begin_object().repeat(&mut last.head, context.chunk, source, |json| {
            as_path(json, attrs.as_path(), attrs.hops());
            if let Some((asn, router)) = attrs.aggregator() {
                fields!(json, "aggregatorAs": asn, "aggregatorId": router);
            }
            origin(json, attrs.origin());
            fields!(json, "metric": attrs.med(), "locPrf": attrs.local_pref(internal), "aigpMetric": attrs.aigp());
            constants!(json, "valid": true);
        });
        fields!(json, "stale": path.is_stale.then_some(true), "version": row.prefix_version);
        fields!(json, "atomicAggregate": attrs.is_atomic_aggregate().then_some(true), "otc": attrs.only_to_customer());
        fields!(json, "rpkiValidationState": validation_state(path.validity).map(Word));
        if context.verifies() {
            aspa(json, context.snapshot.aspa(path));
        }
        fields!(json, "filteredReason": context.filtered_reason(row).map(Word));
        if row.best_of_neighbor || row.best.is_some() {
            json.key(key!("bestpath")).begin_object();
            fields!(json, "bestpathFromAs": attrs.as_path().first().unwrap_or(0));
            if let Some(reason) = row.best {
                constants!(json, "overall": true);
                fields!(json, "selectionReason": Word(spelling::selection_reason(reason)));
            }
            json.end_object();
        }
        json.repeat(&mut last.lists, context.chunk, [head, 0], |json| {
            communities(json, attrs);
            fields!(json, "originatorId": attrs.originator_id());
            if attrs.cluster_list().len() > 0 {
                json.key(key!("clusterList"))
                    .begin_object()
                    .key(key!("list"))
                    .array(attrs.cluster_list());
                json.end_object();
            }
        });
        if !context.family.is_unicast() {
            labeled::detail(json, row, attrs);
        }
        if path.path_id != 0 {
            fields!(json, "addpathRxId": path.path_id);
            constants!(json, "addpathTxId": 0, "addpathTxIdAll": 0, "addpathTxIdBestPerAS": 0, "addpathTxIdBestSelected": 0);
        }
        json.repeat(&mut last.time, context.chunk, [path.updated.into(), 0], |json| {
            json.key(key!("lastUpdate")).begin_object();
            fields!(json, "epoch": path.updated, "string": Plain(|out| push_date(out, path.updated)));
            json.end_object();
            fields!(json, "lastUpdateStr": Plain(|out| push_age(out, context.now.saturating_sub(path.updated))));
        });
        let next_hop = attrs.next_hop(context.family);
        // A peer's paths seldom differ in their next hop.
        let route = match next_hop.address {
            IpAddr::V4(address) => 1 << 32 | u64::from(address.to_bits()),
            IpAddr::V6(_) => head,
        };
        json.repeat(&mut last.tail, context.chunk, [route, path.peer.index() as u64], |json| {
            next_hops::<true>(json, next_hop, context.family);
            json.key(key!("peer")).begin_object();
            fields!(json, "peerId": peer.address(), "routerId": peer.router_id(), "type": peer_type(internal));
            json.end_object();
        });
        json.end_object();
    }
}
