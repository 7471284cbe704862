//! A list of routes as TABLE_DUMP_V2 (RFC 6396 and 8050). Stored attributes are in its form already.

mod generic;
pub(crate) mod update;

use std::net::IpAddr;

use query::paths::Source;
use query::paths::{Context, Layout};
use query::reply::{Reply, list, written};
use rib::{Afi, Peer, PeerId, Row, Snapshot};

/// The most peers in an index, and entries in a record.
const MOST: usize = u16::MAX as usize;

fn push_header(out: &mut Vec<u8>, now: u32, subtype: u16, length: usize) {
    const TABLE_DUMP_V2: u32 = 13;
    for word in [now, TABLE_DUMP_V2 << 16 | u32::from(subtype), length as u32] {
        out.extend_from_slice(&word.to_be_bytes());
    }
}

/// The PEER_INDEX_TABLE, which lists the peers in the order of their numbers.
pub(crate) fn peer_index(snapshot: &Snapshot, now: u32) -> Box<dyn Reply> {
    let peers: Vec<PeerId> = snapshot.peers().take(MOST).map(|(id, _)| id).collect();
    let entry_length = |peer: &Peer| 9 + usize::from(Afi::of(peer.address()).bits() / 8);
    let head = written(|out| {
        let (name, entries) = (
            snapshot.name(),
            peers
                .iter()
                .map(|&id| entry_length(snapshot.peer(id)))
                .sum::<usize>(),
        );
        push_header(out, now, 1, 8 + name.len() + entries);
        out.extend_from_slice(&snapshot.info().router_id.octets());
        out.extend_from_slice(&(name.len() as u16).to_be_bytes());
        out.extend_from_slice(name.as_bytes());
        out.extend_from_slice(&(peers.len() as u16).to_be_bytes());
    });
    let snapshot = snapshot.clone();
    let entry = move |out: &mut Vec<u8>, id: PeerId, _| {
        const WIDE_ASN: u8 = 2;
        let peer = snapshot.peer(id);
        out.push(WIDE_ASN | u8::from(peer.address().is_ipv6()));
        out.extend_from_slice(&peer.router_id().octets());
        match peer.address() {
            IpAddr::V4(address) => out.extend_from_slice(&address.octets()),
            IpAddr::V6(address) => out.extend_from_slice(&address.octets()),
        }
        out.extend_from_slice(&peer.asn().to_be_bytes());
    };
    list(head, peers, entry, Vec::new())
}

pub(crate) fn records(source: Source) -> Box<dyn Reply> {
    if source.context.family.is_unicast() {
        source.laid_out(Records::default())
    } else {
        source.laid_out(generic::Records::default())
    }
}

/// A RIB record for each unicast prefix.
#[derive(Default)]
struct Records {
    /// By the number of a peer, its place in the index.
    positions: Vec<u16>,
    sequence: u32,
    /// The entries that the open record still lacks.
    missing: usize,
    has_path_ids: bool,
}

impl Records {
    fn open(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, following: &[Row]) {
        let entries = || {
            [row]
                .into_iter()
                .chain(following.iter().take_while(|next| !next.opens))
                .take(MOST)
        };
        (self.missing, self.has_path_ids) = (
            entries().count(),
            entries().any(|row| row.path.path_id != 0),
        );
        let prefix = row.path.prefix.ip();
        let address = &prefix.bits().to_be_bytes()[..prefix.length().div_ceil(8).into()];
        let attributes: usize = entries()
            .map(|row| context.snapshot.attrs(row.path.attrs).wire_length())
            .sum();
        let (subtype, entry_head) = if self.has_path_ids { (6, 12) } else { (0, 8) };
        push_header(
            out,
            context.now,
            subtype + 2 * prefix.afi().code(),
            7 + address.len() + self.missing * entry_head + attributes,
        );
        out.extend_from_slice(&self.sequence.to_be_bytes());
        out.push(prefix.length());
        out.extend_from_slice(address);
        out.extend_from_slice(&(self.missing as u16).to_be_bytes());
        self.sequence = self.sequence.wrapping_add(1);
    }
}

impl Layout for Records {
    fn begin(&mut self, _: &mut Vec<u8>, context: &Context) {
        self.positions = context.snapshot.peer_positions();
    }

    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, following: &[Row]) {
        if self.missing == 0 {
            self.open(out, context, row, following);
        }
        self.missing -= 1;
        let path = &row.path;
        let attrs = context.snapshot.attrs(path.attrs);
        out.extend_from_slice(&self.positions[path.peer.index()].to_be_bytes());
        out.extend_from_slice(&path.updated.to_be_bytes());
        if self.has_path_ids {
            out.extend_from_slice(&path.path_id.to_be_bytes());
        }
        out.extend_from_slice(&(attrs.wire_length() as u16).to_be_bytes());
        attrs.push_wire(out);
    }
}
