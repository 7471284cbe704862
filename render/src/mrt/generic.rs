//! Routes that are not unicast, as RIB_GENERIC. Its NLRI has the labels, so each path has a record of its own.

use std::net::IpAddr;

use query::paths::{Context, Layout};
use rib::attrs::wire::{Attribute, Attributes, code};
use rib::{Attrs, Destination, Esi, EvpnRoute, Label, Prefix, Row, Safi};

use super::push_header;

const RIB_GENERIC: u16 = 6;
const RIB_GENERIC_ADDPATH: u16 = 12;

pub(super) fn push_address(out: &mut Vec<u8>, address: IpAddr) {
    match address {
        IpAddr::V4(address) => out.extend_from_slice(&address.octets()),
        IpAddr::V6(address) => out.extend_from_slice(&address.octets()),
    }
}

pub(super) fn push_mpls(
    out: &mut Vec<u8>,
    destination: Destination,
    attrs: Attrs<'_>,
    label: Label,
) {
    let (start, ip) = (out.len(), destination.ip());
    out.push(0);
    out.extend(attrs.labels(label).flat_map(Label::to_bytes));
    // A sender of one label may not have marked it as the last.
    out.last_mut().into_iter().for_each(|byte| *byte |= 1);
    if destination.family().has_distinguishers() {
        out.extend_from_slice(&destination.distinguisher().0.to_be_bytes());
    }
    out[start] = (8 * (out.len() - start - 1) + usize::from(ip.length())) as u8;
    out.extend_from_slice(&ip.bits().to_be_bytes()[..ip.length().div_ceil(8).into()]);
}

/// The fields that each type has come in the same order in all.
pub(super) fn push_evpn(
    out: &mut Vec<u8>,
    destination: Destination,
    route: EvpnRoute,
    attrs: Attrs<'_>,
    label: Label,
) {
    let (start, details) = (out.len(), attrs.details());
    out.extend_from_slice(&[route.route_type() as u8, 0]);
    out.extend_from_slice(&destination.distinguisher().0.to_be_bytes());
    if !matches!(route, EvpnRoute::Multicast { .. }) {
        out.extend_from_slice(&route.esi().or(details.esi).unwrap_or(Esi::ZERO).0);
    }
    out.extend(route.tag().into_iter().flat_map(u32::to_be_bytes));
    out.extend(
        route
            .mac()
            .into_iter()
            .flat_map(|mac| [48].into_iter().chain(mac.0)),
    );
    if !matches!(route, EvpnRoute::AutoDiscovery { .. }) {
        out.push(route.ip().map_or(0, Prefix::length));
        route
            .ip()
            .into_iter()
            .for_each(|ip| push_address(out, ip.address()));
    }
    if let EvpnRoute::IpPrefix { prefix, .. } = route {
        push_address(
            out,
            details
                .gateway
                .unwrap_or(Prefix::default_route(prefix.afi()).address()),
        );
    }
    out.extend(attrs.labels(label).flat_map(Label::to_bytes));
    out[start + 1] = (out.len() - start - 2) as u8;
}

/// The set without the details of its route, and in a VPN with the distinguisher that each next hop came with.
pub(super) fn push_attributes(out: &mut Vec<u8>, attrs: Attrs<'_>, safi: Safi) {
    let wire = attrs.to_wire();
    for attribute in (Attributes { rest: &wire }) {
        match (attribute.code, attribute.value) {
            (code::DETAILS, _) => {}
            (code::MP_REACH, [_, hops @ ..]) if safi == Safi::Vpn => {
                let mut value = vec![0];
                value.extend(hops.chunks(16).flat_map(|hop| [0; 8].iter().chain(hop)));
                value[0] = value.len() as u8 - 1;
                Attribute {
                    value: &value,
                    ..attribute
                }
                .write(out);
            }
            _ => attribute.write(out),
        }
    }
}

#[derive(Default)]
pub(super) struct Records {
    /// By the number of a peer, its place in the index.
    positions: Vec<u16>,
    sequence: u32,
    body: Vec<u8>,
}

impl Layout for Records {
    fn begin(&mut self, _: &mut Vec<u8>, context: &Context) {
        self.positions = context.snapshot.peer_positions();
    }

    fn row(&mut self, out: &mut Vec<u8>, context: &Context, Row { path, .. }: &Row, _: &[Row]) {
        let (body, attrs, (afi, safi)) = (
            &mut self.body,
            context.snapshot.attrs(path.attrs),
            context.family.codes(),
        );
        body.clear();
        body.extend_from_slice(&self.sequence.to_be_bytes());
        body.extend_from_slice(&afi.to_be_bytes());
        body.push(safi);
        if path.path_id != 0 {
            body.extend_from_slice(&path.path_id.to_be_bytes());
        }
        match path.prefix.evpn() {
            Some(route) => push_evpn(body, path.prefix, route, attrs, path.label),
            None => push_mpls(body, path.prefix, attrs, path.label),
        }
        body.extend_from_slice(&1u16.to_be_bytes());
        body.extend_from_slice(&self.positions[path.peer.index()].to_be_bytes());
        body.extend_from_slice(&path.updated.to_be_bytes());
        let start = body.len() + 2;
        body.resize(start, 0);
        push_attributes(body, attrs, context.family.safi());
        let length = (body.len() - start) as u16;
        body[start - 2..start].copy_from_slice(&length.to_be_bytes());

        push_header(
            out,
            context.now,
            if path.path_id == 0 {
                RIB_GENERIC
            } else {
                RIB_GENERIC_ADDPATH
            },
            body.len(),
        );
        out.extend_from_slice(body);
        self.sequence = self.sequence.wrapping_add(1);
    }
}
