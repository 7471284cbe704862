//! A change as the UPDATE that would make it, in a BGP4MP_ET record (RFC 6396, 4.4 and RFC 8050).

use query::reply::written;
use rib::attrs::wire::{Attribute, Attributes, code, flag};
use rib::{Afi, Attrs, Family, Label, PastChange, Path, Prefix, Snapshot};

use super::generic::{push_address, push_attributes, push_evpn, push_mpls};

const BGP4MP_ET: u16 = 17;
const MESSAGE_AS4: u16 = 4;
const MESSAGE_AS4_ADDPATH: u16 = 9;
const UPDATE: u8 = 2;

fn nlri(path: &Path, attrs: Attrs<'_>, label: Label) -> Vec<u8> {
    written(|out| {
        out.extend(
            (path.path_id != 0)
                .then_some(path.path_id.to_be_bytes())
                .into_iter()
                .flatten(),
        );
        match (path.prefix.evpn(), path.prefix.ip()) {
            (Some(route), _) => push_evpn(out, path.prefix, route, attrs, label),
            (None, ip) if path.prefix.family().is_unicast() => {
                out.push(ip.length());
                out.extend_from_slice(&ip.bits().to_be_bytes()[..ip.length().div_ceil(8).into()]);
            }
            (None, _) => push_mpls(out, path.prefix, attrs, label),
        }
    })
}

/// The withdrawn routes, the attributes and the announced routes.
fn parts(change: &PastChange, attrs: Attrs<'_>) -> [Vec<u8>; 3] {
    let (path, family) = (&change.row.path, change.row.path.prefix.family());
    let ((afi, safi), mut nlri) = (family.codes(), nlri(path, attrs, path.label));
    let multiprotocol = |out: &mut Vec<u8>, code, rest: &[&[u8]]| {
        Attribute {
            flags: flag::OPTIONAL,
            code,
            value: &[&afi.to_be_bytes()[..], &[safi], &rest.concat()].concat(),
        }
        .write(out)
    };
    match (change.is_withdrawal, family) {
        (true, Family::Ipv4) => return [nlri, Vec::new(), Vec::new()],
        (true, _) => {
            // One label stands for the whole stack (RFC 8277, 2.4).
            if family != Family::Evpn {
                nlri = self::nlri(
                    path,
                    Attrs::of_wire(&[], &mut Vec::new()),
                    Label::from_bytes([0x80, 0, 0]),
                );
            }
            return [
                Vec::new(),
                written(|out| multiprotocol(out, code::MP_UNREACH, &[&nlri])),
                Vec::new(),
            ];
        }
        (false, _) => {}
    }
    let (stored, mut attributes) = (
        written(|out| push_attributes(out, attrs, family.safi())),
        Vec::new(),
    );
    for attribute in (Attributes { rest: &stored }) {
        match attribute.code {
            code::MP_REACH => multiprotocol(
                &mut attributes,
                code::MP_REACH,
                &[attribute.value, &[0], &std::mem::take(&mut nlri)],
            ),
            _ => attribute.write(&mut attributes),
        }
    }
    [Vec::new(), attributes, nlri]
}

pub(crate) fn push(out: &mut Vec<u8>, snapshot: &Snapshot, change: &PastChange) {
    let (path, peer) = (&change.row.path, snapshot.peer(change.row.path.peer));
    let ([withdrawn, attributes, announced], afi) = (
        parts(change, snapshot.attrs(path.attrs)),
        Afi::of(peer.address()),
    );
    let body = written(|out| {
        out.extend(
            [change.time.fraction(), peer.asn(), snapshot.info().local_as]
                .into_iter()
                .flat_map(u32::to_be_bytes),
        );
        out.extend([0, afi.code()].into_iter().flat_map(u16::to_be_bytes));
        push_address(out, peer.address());
        push_address(out, Prefix::default_route(afi).address());
        out.extend_from_slice(&[0xff; 16]);
        out.extend_from_slice(
            &((23 + withdrawn.len() + attributes.len() + announced.len()) as u16).to_be_bytes(),
        );
        out.push(UPDATE);
        for counted in [&withdrawn, &attributes] {
            out.extend_from_slice(&(counted.len() as u16).to_be_bytes());
            out.extend_from_slice(counted);
        }
        out.extend_from_slice(&announced);
    });
    let subtype = if path.path_id == 0 {
        MESSAGE_AS4
    } else {
        MESSAGE_AS4_ADDPATH
    };
    out.extend(
        [
            change.time.seconds(),
            u32::from(BGP4MP_ET) << 16 | u32::from(subtype),
            body.len() as u32,
        ]
        .into_iter()
        .flat_map(u32::to_be_bytes),
    );
    out.extend_from_slice(&body);
}
