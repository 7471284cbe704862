//! What is asked of the kernel.

use std::net::IpAddr;

use rib::{Afi, Prefix};

use super::frame::{HEADER_BYTES, family_number, flag};
use super::route::attribute;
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

fn push_message(
    out: &mut Vec<u8>,
    kind: u16,
    flags: u16,
    sequence: u32,
    push_body: impl FnOnce(&mut Vec<u8>),
) {
    let start = out.len();
    out.extend([0; 4]);
    out.extend(kind.to_ne_bytes());
    out.extend((flag::REQUEST | flags).to_ne_bytes());
    out.extend(sequence.to_ne_bytes());
    out.resize(start + HEADER_BYTES, 0);
    push_body(out);
    let length = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&length.to_ne_bytes());
}

fn push_attribute(out: &mut Vec<u8>, kind: u16, parts: &[&[u8]]) {
    let length = 4 + parts.iter().map(|part| part.len()).sum::<usize>();
    out.extend((length as u16).to_ne_bytes());
    out.extend(kind.to_ne_bytes());
    parts.iter().for_each(|part| out.extend_from_slice(part));
    out.resize(out.len().next_multiple_of(4), 0);
}

fn push_address(out: &mut Vec<u8>, kind: u16, head: &[u8], address: IpAddr) {
    match address {
        IpAddr::V4(address) => push_attribute(out, kind, &[head, &address.octets()]),
        IpAddr::V6(address) => push_attribute(out, kind, &[head, &address.octets()]),
    }
}

/// The request for a dump.
pub fn dump(dump: Dump) -> Vec<u8> {
    let (kind, header_bytes) = match dump {
        Dump::Links => (kind::GET_LINK, 16),
        Dump::Addresses => (kind::GET_ADDRESS, 8),
        Dump::Objects => (kind::GET_NEXT_HOP, 8),
        Dump::Routes(..) => (kind::GET_ROUTE, 12),
    };
    let mut request = Vec::new();
    push_message(&mut request, kind, flag::DUMP, 0, |out| {
        out.resize(HEADER_BYTES + header_bytes, 0);
        if let Dump::Routes(afi, table) = dump {
            out[HEADER_BYTES] = family_number(afi);
            table
                .into_iter()
                .for_each(|table| push_attribute(out, attribute::TABLE, &[&table.to_ne_bytes()]));
        }
    });
    request
}

/// A request that always fails: for lack of the right to change routes, or else since no prefix is that long.
pub fn probe() -> Vec<u8> {
    let mut request = Vec::new();
    let header = [
        family_number(Afi::Ipv4),
        u8::MAX,
        0,
        0,
        0,
        INSTALLER_PROTOCOL,
        0,
        0,
        0,
        0,
        0,
        0,
    ];
    push_message(&mut request, kind::DEL_ROUTE, 0, 0, |out| {
        out.extend(header)
    });
    request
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
    const UNICAST: u8 = 1;
    const BLACKHOLE: u8 = 6;
    let (kind, flags) = match operation {
        Operation::Add => (kind::NEW_ROUTE, flag::CREATE | flag::EXCLUSIVE),
        Operation::Replace => (kind::NEW_ROUTE, flag::CREATE | flag::REPLACE),
        Operation::Delete => (kind::DEL_ROUTE, 0),
    };
    push_message(out, kind, flags, sequence, |out| {
        let route_kind = if target == Target::Blackhole {
            BLACKHOLE
        } else {
            UNICAST
        };
        out.extend([
            family_number(prefix.afi()),
            prefix.length(),
            0,
            0,
            0,
            INSTALLER_PROTOCOL,
            0,
            route_kind,
        ]);
        out.extend([0; 4]);
        push_attribute(out, attribute::TABLE, &[&table.to_ne_bytes()]);
        push_address(out, attribute::DESTINATION, &[], prefix.address());
        push_attribute(out, attribute::METRIC, &[&INSTALLER_METRIC.to_ne_bytes()]);
        match target {
            Target::Gateway(gateway) if Afi::of(gateway) == prefix.afi() => {
                push_address(out, attribute::GATEWAY, &[], gateway)
            }
            Target::Gateway(gateway) => push_address(
                out,
                attribute::VIA,
                &u16::from(family_number(Afi::of(gateway))).to_ne_bytes(),
                gateway,
            ),
            Target::Blackhole => {}
        }
    });
}
