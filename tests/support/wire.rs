//! Builds BGP messages and MRT records, with no code in common with the parsers.

use std::net::IpAddr;

pub const TIME: u32 = 1_790_000_000;
pub const SET: u8 = 1;
pub const SEQUENCE: u8 = 2;

pub fn ip(text: &str) -> Vec<u8> {
    match text.parse().unwrap() {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

pub fn words(numbers: &[u32]) -> Vec<u8> {
    numbers
        .iter()
        .flat_map(|number| number.to_be_bytes())
        .collect()
}

pub fn halves(numbers: &[u16]) -> Vec<u8> {
    numbers
        .iter()
        .flat_map(|number| number.to_be_bytes())
        .collect()
}

/// The bytes after their 16-bit length.
pub fn counted(bytes: &[u8]) -> Vec<u8> {
    [&halves(&[bytes.len() as u16]), bytes].concat()
}

/// Prefixes separated by spaces, each perhaps with `#PATH_ID` after it.
pub fn nlri(prefixes: &str) -> Vec<u8> {
    let one = |text: &str| {
        let (prefix, id) = text.split_once('#').map_or((text, vec![]), |(prefix, id)| {
            (prefix, words(&[id.parse().unwrap()]))
        });
        let (address, length) = prefix.split_once('/').unwrap();
        let length: u8 = length.parse().unwrap();
        [
            &id,
            &[length][..],
            &ip(address)[..usize::from(length.div_ceil(8))],
        ]
        .concat()
    };
    prefixes.split_whitespace().flat_map(one).collect()
}

pub fn attr(flags: u8, code: u8, value: &[u8]) -> Vec<u8> {
    if value.len() > 255 {
        [vec![flags | 0x10, code], counted(value)].concat()
    } else {
        [&[flags, code, value.len() as u8], value].concat()
    }
}

pub fn segment(kind: u8, asns: &[u32]) -> Vec<u8> {
    [vec![kind, asns.len() as u8], words(asns)].concat()
}

/// ORIGIN, an AS_PATH with this value, and NEXT_HOP.
pub fn with_path(path: &[u8]) -> Vec<u8> {
    [
        attr(0x40, 1, &[0]),
        attr(0x40, 2, path),
        attr(0x40, 3, &ip("192.0.2.10")),
    ]
    .concat()
}

/// The least that a route needs.
pub fn basic(asns: &[u32]) -> Vec<u8> {
    with_path(&if asns.is_empty() {
        vec![]
    } else {
        segment(SEQUENCE, asns)
    })
}

pub fn mp_reach(afi: u16, safi: u8, next_hop: &[u8], nlri: &[u8]) -> Vec<u8> {
    attr(
        0x80,
        14,
        &[
            &halves(&[afi]),
            &[safi, next_hop.len() as u8][..],
            next_hop,
            &[0],
            nlri,
        ]
        .concat(),
    )
}

pub fn mp_unreach(afi: u16, nlri: &[u8]) -> Vec<u8> {
    attr(0x80, 15, &[&halves(&[afi]), &[1][..], nlri].concat())
}

pub fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [
        &[0xff; 16][..],
        &halves(&[19 + body.len() as u16]),
        &[kind],
        body,
    ]
    .concat()
}

pub fn update(withdrawn: &[u8], attrs: &[u8], announced: &[u8]) -> Vec<u8> {
    message(
        2,
        &[&counted(withdrawn), &counted(attrs), announced].concat(),
    )
}

pub fn record(kind: u16, subtype: u16, body: &[u8]) -> Vec<u8> {
    [
        &words(&[TIME]),
        &halves(&[kind, subtype]),
        &words(&[body.len() as u32]),
        body,
    ]
    .concat()
}

/// Peer `n` has the address 192.0.2.(n + 1) and the router id 10.0.0.(n + 1).
pub fn peer_index(asns: &[u32]) -> Vec<u8> {
    let peers = asns.iter().zip(1..).flat_map(|(&asn, n): (_, u32)| {
        [vec![2], words(&[0x0a00_0000 + n, 0xc000_0200 + n, asn])].concat()
    });
    record(
        13,
        1,
        &[
            ip("10.255.0.1"),
            halves(&[0, asns.len() as u16]),
            peers.collect(),
        ]
        .concat(),
    )
}

/// A RIB record with an entry for each peer and its attributes.
pub fn rib(prefix: &str, entries: &[(u16, Vec<u8>)]) -> Vec<u8> {
    let body = entries
        .iter()
        .flat_map(|(peer, attrs)| [halves(&[*peer]), words(&[TIME]), counted(attrs)].concat());
    let subtype = if prefix.contains(':') { 4 } else { 2 };
    record(
        13,
        subtype,
        &[
            words(&[0]),
            nlri(prefix),
            halves(&[entries.len() as u16]),
            body.collect(),
        ]
        .concat(),
    )
}

/// A BGP4MP record from peer `n` of [`peer_index`], in AS 64501. Subtypes 0, 1 and 8 have 2-byte AS numbers.
pub fn bgp4mp(subtype: u16, peer: u32, content: &[u8]) -> Vec<u8> {
    let asns = if matches!(subtype, 0 | 1 | 8) {
        halves(&[64_501, 65_000])
    } else {
        words(&[64_501, 65_000])
    };
    record(
        16,
        subtype,
        &[
            &asns,
            &halves(&[0, 1]),
            &words(&[0xc000_0201 + peer, 0x0aff_0001]),
            content,
        ]
        .concat(),
    )
}

/// The `n`th of many distinct prefixes.
pub fn nth_prefix(n: u32) -> String {
    format!(
        "{}/24",
        std::net::Ipv4Addr::from_bits(0x1400_0000 + (n << 8))
    )
}

/// A dump of `count` prefixes from one peer, each with attributes of its own.
pub fn dump(count: u32) -> Vec<u8> {
    let routes =
        (0..count).flat_map(|n| rib(&nth_prefix(n), &[(0, basic(&[64_501, 100_000 + n]))]));
    peer_index(&[64_501]).into_iter().chain(routes).collect()
}

/// An MRT record, so many seconds after `TIME`.
pub fn stamped(seconds: u32, mut record: Vec<u8>) -> Vec<u8> {
    record[..4].copy_from_slice(&(TIME + seconds).to_be_bytes());
    record
}
