//! The lines that a labelled, VPN or EVPN path has beyond those of a unicast one.

use query::communities::push_extended;
use query::spelling;
use query::text::push_joined;
use query::text::{push_address, push_decimal, push_destination, push_formatted};
use rib::attrs::evpn::LabelUse;
use rib::attrs::sid::RouteService;
use rib::{Attrs, Distinguisher, EvpnRoute, Label, Row};

const INDENT: &[u8] = &[b' '; 20];

/// Writes a heading before the first row of each distinguisher.
#[derive(Default)]
pub(super) struct Headings(Option<Distinguisher>);

impl Headings {
    /// See [`Layout::hand_over`](query::paths::Layout::hand_over).
    pub fn hand_over(&mut self, fork: &mut Headings, skipped: rib::LastGroup) {
        fork.0 = self.0.replace(skipped.distinguisher);
    }

    pub fn before(&mut self, out: &mut Vec<u8>, row: &Row) {
        let distinguisher = row.path.prefix.distinguisher();
        if self.0.replace(distinguisher) != Some(distinguisher) {
            line!(out, "Route Distinguisher: {distinguisher}");
        }
    }
}

/// Here FRR leaves out what kind a route target or origin is.
fn push_bare_extended(out: &mut Vec<u8>, community: &[u8; 8]) {
    match *community {
        [kind @ 0..=2, 2 | 3, a, b, c, d, e, f] => {
            Distinguisher(u64::from_be_bytes([0, kind, a, b, c, d, e, f])).push_as_community(out)
        }
        _ => push_extended(out, community),
    }
}

/// What follows the line of a VPN path.
pub(super) fn vpn_line(out: &mut Vec<u8>, row: &Row, attrs: Attrs<'_>) {
    out.extend_from_slice(b"    UN=");
    push_address(out, attrs.next_hop(row.path.prefix.family()).address);
    if !attrs.extended_communities().is_empty() {
        out.extend_from_slice(b" EC{");
        push_joined(out, attrs.extended_communities(), b' ', push_bare_extended);
        out.push(b'}');
    }
    out.extend_from_slice(b" label=");
    push_decimal(out, row.path.label.mpls());
    if let Some(service) = attrs.prefix_sid().l3_service {
        let [block, node, function, argument, ..] = service.structure;
        push_formatted(
            out,
            format_args!(
                " sid={} sid_structure=[{block},{node},{function},{argument}]",
                service.sid
            ),
        );
    }
    out.extend_from_slice(b" type=bgp, subtype=0\n");
}

/// What follows that of an EVPN path.
pub(super) fn evpn_lines(out: &mut Vec<u8>, route: EvpnRoute, attrs: Attrs<'_>) {
    if let Some(esi) = route.mac().and(attrs.details().esi) {
        out.extend_from_slice(INDENT);
        line!(out, "ESI:{esi}");
    }
    if !attrs.extended_communities().is_empty() {
        out.extend_from_slice(INDENT);
        push_joined(out, attrs.extended_communities(), b' ', push_extended);
        out.push(b'\n');
    }
}

/// The first line of the paragraph of an EVPN path.
pub(super) fn evpn_route(out: &mut Vec<u8>, row: &Row, attrs: Attrs<'_>) {
    out.extend_from_slice(b"  Route ");
    push_destination(out, row.path.prefix);
    if row.path.label != Label::NONE && attrs.label_use() != LabelUse::Sid {
        out.extend_from_slice(b" VNI ");
        push_joined(
            out,
            attrs.labels(row.path.label).map(Label::vni),
            b'/',
            push_decimal,
        );
    }
    if let Some(gateway) = attrs.details().gateway {
        push_formatted(out, format_args!(" Gateway IP {gateway}"));
    }
    out.push(b'\n');
}

/// The lines of a paragraph about labels and SIDs.
pub(super) fn labels(out: &mut Vec<u8>, row: &Row, attrs: Attrs<'_>) {
    if row.path.prefix.evpn().is_none() {
        out.extend_from_slice(b"      Remote labels: ");
        push_joined(
            out,
            attrs.labels(row.path.label).map(Label::mpls),
            b'/',
            push_decimal,
        );
        out.push(b'\n');
    }
    if let Some(RouteService { service, .. }) = attrs.srv6_service(row.path.prefix, row.path.label)
    {
        let [block, node, function, argument, length, offset] = service.structure;
        line!(
            out,
            "      Remote SID: {}, sid structure=[{block} {node} {function} {argument} {length} {offset}]",
            service.sid
        );
    }
    if let Some(index) = attrs.prefix_sid().label_index {
        line!(out, "      Label Index: {index}");
    }
}

/// Its last line.
pub(super) fn tunnel(out: &mut Vec<u8>, attrs: Attrs<'_>) {
    if let Some(tunnel) = attrs.pmsi_tunnel() {
        let endpoint = tunnel
            .endpoint
            .map_or(String::new(), |endpoint| format!(" ID:{endpoint}"));
        line!(
            out,
            "      PMSI Tunnel Type: {}, label: {}{endpoint}",
            spelling::tunnel_type(tunnel.kind),
            tunnel.label.vni()
        );
    }
}
