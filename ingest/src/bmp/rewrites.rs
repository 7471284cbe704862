//! Takes out of a path what FRR adds when it writes it into BMP, so that it reads as in FRR's table.

use std::net::Ipv4Addr;

use rib::attrs::wire::{Attribute, Attributes, code};

use super::sender::Rewrites;

/// The router and the peer that a path is reported for.
pub(super) struct Parties {
    pub rewrites: Rewrites,
    pub router_id: Ipv4Addr,
    pub local_as: u32,
    /// The AS that the router has on this session, which `local-as` changes.
    pub session_as: u32,
    /// The width of an AS number in the message.
    pub asn_bytes: usize,
    /// The peer's identifier. `None` for a Loc-RIB, which does not say.
    pub peer_id: Option<Ipv4Addr>,
    /// Whether the peer is known to be internal.
    pub is_internal: bool,
}

/// What was taken out.
pub(super) struct Undone {
    /// The identifier of the internal peer that the path came from, if an added ORIGINATOR_ID gave it.
    pub originator: Option<Ipv4Addr>,
}

/// Writes the attributes as the router holds them to `out`. `None` if they are so already.
pub(super) fn undo(attributes: &[u8], parties: &Parties, out: &mut Vec<u8>) -> Option<Undone> {
    let (mut as_path, mut originator, mut clusters) = (&[][..], None, &[][..]);
    for attribute in (Attributes { rest: attributes }) {
        match attribute.code {
            code::AS_PATH => as_path = attribute.value,
            code::ORIGINATOR_ID => {
                originator = <[u8; 4]>::try_from(attribute.value)
                    .ok()
                    .map(Ipv4Addr::from)
            }
            code::CLUSTER_LIST => clusters = attribute.value,
            _ => {}
        }
    }
    let is_own_cluster = clusters.starts_with(&parties.router_id.octets());
    let is_reflected = is_own_cluster
        || clusters.len() == 4 && originator.is_some() && originator == parties.peer_id;
    let may_be_prepended = parties.rewrites == Rewrites::ReflectionAndPrepending
        && !is_reflected
        && !parties.is_internal;
    let prepended = if may_be_prepended {
        prepended_hops(as_path, parties)
    } else {
        0
    };
    if !is_reflected && prepended == 0 {
        return None;
    }
    let has_other_clusters = clusters.len() > 4;
    let is_the_peer = |id: &Ipv4Addr| parties.peer_id.is_none_or(|peer| peer == *id);
    let added_originator =
        originator.filter(|id| is_reflected && !has_other_clusters && is_the_peer(id));
    out.clear();
    let mut all = Attributes { rest: attributes };
    for attribute in &mut all {
        match attribute.code {
            code::AS_PATH if prepended > 0 => {
                write_without_hops(attribute, prepended, parties.asn_bytes, out)
            }
            code::ORIGINATOR_ID if added_originator.is_some() => {}
            code::CLUSTER_LIST if is_reflected && !has_other_clusters => {}
            code::CLUSTER_LIST if is_reflected => {
                Attribute {
                    value: attribute.value.get(4..).unwrap_or_default(),
                    ..attribute
                }
                .write(out);
            }
            _ => attribute.write(out),
        }
    }
    out.extend_from_slice(all.rest);
    Some(Undone {
        originator: added_originator,
    })
}

/// How many of the first hops are the router's own.
fn prepended_hops(as_path: &[u8], parties: &Parties) -> u8 {
    let [2, count, ref hops @ ..] = *as_path else {
        return 0;
    };
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(0, |number, &byte| number << 8 | u32::from(byte))
    };
    let mut hops = hops
        .chunks_exact(parties.asn_bytes)
        .take(count.into())
        .map(number);
    if hops.next() != Some(parties.session_as) {
        return 0;
    }
    1 + u8::from(parties.session_as != parties.local_as && hops.next() == Some(parties.local_as))
}

fn write_without_hops(as_path: Attribute<'_>, hops: u8, asn_bytes: usize, out: &mut Vec<u8>) {
    let [kind, count, ref rest @ ..] = *as_path.value else {
        return;
    };
    let rest = rest
        .get(asn_bytes * usize::from(hops)..)
        .unwrap_or_default();
    let head: &[u8] = if count > hops {
        &[kind, count - hops]
    } else {
        &[]
    };
    Attribute {
        value: &[head, rest].concat(),
        ..as_path
    }
    .write(out);
}
