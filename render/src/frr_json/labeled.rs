//! What a labelled, VPN or EVPN path has beyond a unicast one.

use query::communities::push_extended;
use query::spelling;
use query::text::push_decimal;
use query::text::push_joined;
use rib::attrs::evpn::LabelUse;
use rib::attrs::sid::RouteService;
use rib::{Attrs, EvpnRoute, Label, Row};

use crate::json::{Json, Plain, Word};

/// The fields of an EVPN route's key. FRR has none of types 1 and 4.
pub(super) fn evpn_key(json: &mut Json<'_>, route: EvpnRoute) {
    fields!(json, "routeType": route.route_type() as u8);
    if route.esi().is_some() {
        return;
    }
    fields!(json, "ethTag": route.tag(), "macLen": route.mac().map(|_| 48u8), "mac": route.mac());
    fields!(json, "ipLen": route.ip().map(|ip| ip.length()), "ip": route.ip().map(|ip| ip.address()));
}

/// What an EVPN path has among its main attributes.
pub(super) fn evpn_attributes(json: &mut Json<'_>, attrs: Attrs<'_>, route: EvpnRoute) {
    fields!(json, "esi": route.mac().and(attrs.details().esi));
    if !attrs.extended_communities().is_empty() {
        json.key(key!("extendedCommunity")).begin_object();
        fields!(json, "string": Plain(|out| push_joined(out, attrs.extended_communities(), b' ', push_extended)));
        json.end_object();
    }
}

fn srv6_service(json: &mut Json<'_>, of_route: RouteService) {
    let service = of_route.service;
    let [block, node, function, argument, length, offset] = service.structure;
    fields!(json, "remoteSid": service.sid, "remoteTransposedSid": of_route.sid());
    json.key(key!("remoteSidStructure")).begin_object();
    fields!(json, "locatorBlockLen": block, "locatorNodeLen": node, "functionLen": function, "argumentLen": argument);
    fields!(json, "transpositionLen": length, "transpositionOffset": offset);
    json.end_object();
}

/// What a path has among all its attributes.
#[inline(never)]
pub(super) fn detail(json: &mut Json<'_>, row: &Row, attrs: Attrs<'_>) {
    let (label, details, sid) = (row.path.label, attrs.details(), attrs.prefix_sid());
    if row.is_multipath || row.best.is_some() && row.equal_paths > 1 {
        constants!(json, "multipath": true);
    }
    match row.path.prefix.evpn() {
        Some(route) => {
            let vnis = |out: &mut Vec<u8>| {
                push_joined(out, attrs.labels(label).map(Label::vni), b'/', push_decimal)
            };
            let has_vni = label != Label::NONE && attrs.label_use() != LabelUse::Sid;
            fields!(json, "vni": has_vni.then_some(Plain(vnis)));
            fields!(json, "esi": route.mac().and(details.esi), "gatewayIP": details.gateway);
        }
        None => {
            fields!(json, "remoteLabel": label.mpls());
            json.key(key!("remoteLabels"))
                .array(attrs.labels(label).map(Label::mpls));
        }
    }
    if let Some(service) = attrs.srv6_service(row.path.prefix, label) {
        srv6_service(json, service);
    }
    fields!(json, "labelIndex": sid.label_index);
    if let Some(tunnel) = attrs.pmsi_tunnel() {
        json.key(key!("pmsi")).begin_object();
        fields!(json, "tunnelType": Word(spelling::tunnel_type(tunnel.kind)), "label": tunnel.label.vni(), "id": tunnel.endpoint);
        json.end_object();
    }
}
