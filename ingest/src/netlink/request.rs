//! What is asked of the kernel.

use std::net::IpAddr;

use netlink_packet_core::{
    Emitable, NLM_F_CREATE, NLM_F_DUMP, NLM_F_EXCL, NLM_F_REPLACE, NLM_F_REQUEST, NetlinkHeader,
};
use netlink_packet_route::AddressFamily;
use netlink_packet_route::address::AddressHeader;
use netlink_packet_route::link::LinkHeader;
use netlink_packet_route::route::{RouteAttribute, RouteMessage, RouteType, RouteVia};
use rib::{Afi, Prefix};

use super::{INSTALLER_PROTOCOL, kind};

/// The metric of installed routes. Connected and static routes, and those from DHCP, have lower ones and win.
pub const INSTALLER_METRIC: u32 = 2000;

/// Something that the kernel lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dump {
    /// Interfaces.
    Links,
    /// Their addresses.
    Addresses,
    /// Next-hop objects.
    Objects,
    /// The routes of one table, or of all. A kernel before 4.20 always gives all.
    Routes(Afi, Option<u32>),
}

/// Where an installed route sends its packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// To a neighbor, whose interface the kernel finds.
    Gateway(IpAddr),
    /// Nowhere.
    Blackhole,
}

/// What is done to a route of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// It fails if the prefix has any route with our metric.
    Add,
    /// It takes the place of the first with our metric.
    Replace,
    /// It fails unless the prefix has this route, with our protocol.
    Delete,
}

fn push_request(out: &mut Vec<u8>, kind: u16, flags: u16, sequence: u32, body: &impl Emitable) {
    let mut header = NetlinkHeader::default();
    let length = header.buffer_len() + body.buffer_len();
    header.length = length as u32;
    header.message_type = kind;
    header.flags = NLM_F_REQUEST | flags;
    header.sequence_number = sequence;
    let start = out.len();
    out.resize(start + length, 0);
    header.emit(&mut out[start..]);
    body.emit(&mut out[start + header.buffer_len()..]);
}

fn request(kind: u16, flags: u16, body: &impl Emitable) -> Vec<u8> {
    let mut bytes = Vec::new();
    push_request(&mut bytes, kind, flags, 0, body);
    bytes
}

fn route_in(afi: Afi, table: Option<u32>) -> RouteMessage {
    let mut route = RouteMessage::default();
    route.header.address_family = match afi {
        Afi::Ipv4 => AddressFamily::Inet,
        Afi::Ipv6 => AddressFamily::Inet6,
    };
    route.attributes.extend(table.map(RouteAttribute::Table));
    route
}

/// The request for a dump.
pub fn dump(dump: Dump) -> Vec<u8> {
    match dump {
        Dump::Links => request(kind::GET_LINK, NLM_F_DUMP, &LinkHeader::default()),
        Dump::Addresses => request(kind::GET_ADDRESS, NLM_F_DUMP, &AddressHeader::default()),
        // The library has no next-hop objects. Their header is as long as that of an address.
        Dump::Objects => request(kind::GET_NEXT_HOP, NLM_F_DUMP, &AddressHeader::default()),
        Dump::Routes(afi, table) => request(kind::GET_ROUTE, NLM_F_DUMP, &route_in(afi, table)),
    }
}

/// A request that always fails: for lack of the right to change routes, or else since no prefix is that long.
pub fn probe() -> Vec<u8> {
    let mut route = route_in(Afi::Ipv4, None);
    route.header.destination_prefix_length = u8::MAX;
    route.header.protocol = INSTALLER_PROTOCOL.into();
    request(kind::DEL_ROUTE, 0, &route)
}

/// Appends a request that is answered only if it fails.
pub fn push_route(
    out: &mut Vec<u8>,
    sequence: u32,
    operation: Operation,
    table: u32,
    prefix: Prefix,
    target: Target,
) {
    let mut route = route_in(prefix.afi(), Some(table));
    route.header.destination_prefix_length = prefix.length();
    route.header.protocol = INSTALLER_PROTOCOL.into();
    route.header.kind = RouteType::Unicast;
    let attributes = &mut route.attributes;
    attributes.push(RouteAttribute::Destination(prefix.address().into()));
    attributes.push(RouteAttribute::Priority(INSTALLER_METRIC));
    match target {
        Target::Gateway(gateway) if Afi::of(gateway) == prefix.afi() => {
            attributes.push(RouteAttribute::Gateway(gateway.into()))
        }
        Target::Gateway(IpAddr::V4(gateway)) => {
            attributes.push(RouteAttribute::Via(RouteVia::Inet(gateway)))
        }
        Target::Gateway(IpAddr::V6(gateway)) => {
            attributes.push(RouteAttribute::Via(RouteVia::Inet6(gateway)))
        }
        Target::Blackhole => route.header.kind = RouteType::BlackHole,
    }
    let (kind, flags) = match operation {
        Operation::Add => (kind::NEW_ROUTE, NLM_F_CREATE | NLM_F_EXCL),
        Operation::Replace => (kind::NEW_ROUTE, NLM_F_CREATE | NLM_F_REPLACE),
        Operation::Delete => (kind::DEL_ROUTE, 0),
    };
    push_request(out, kind, flags, sequence, &route);
}
