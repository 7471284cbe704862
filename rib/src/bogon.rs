//! Prefixes and AS numbers that have no place in the Internet's table.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::{Afi, AsPath, Prefix};

/// Why the `internet` policy refuses a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bogon {
    /// Its prefix lies in reserved or private space.
    Prefix,
    /// Its path holds a reserved or private AS number.
    Asn,
}

/// Whether it lies in a block of the special-purpose registry (RFC 6890) that is not routed, or in multicast.
fn is_reserved_ipv4(address: Ipv4Addr, length: u8) -> bool {
    let block_length = match address.octets() {
        [224..=255, ..] => 3,
        [0 | 10 | 127, ..] => 8,
        [100, 64..128, ..] => 10,
        [172, 16..32, ..] => 12,
        [198, 18 | 19, ..] => 15,
        [169, 254, ..] | [192, 168, ..] => 16,
        [192, 0, 0 | 2, _] | [192, 88, 99, _] | [198, 51, 100, _] | [203, 0, 113, _] => 24,
        _ => return false,
    };
    length >= block_length
}

/// The same, and all outside 2000::/3.
fn is_reserved_ipv6(address: Ipv6Addr, length: u8) -> bool {
    let block_length = match address.segments() {
        [0..=0x1fff | 0x4000..=0xffff, ..] => 1,
        [0x2002 | 0x3ffe, ..] => 16,
        [0x3fff, 0..=0xfff, ..] => 20,
        [0x2001, 0x10..0x20, ..] => 28,
        [0x2001, 0xdb8, ..] => 32,
        [0x2001, 2, 0, ..] => 48,
        _ => return false,
    };
    length >= block_length
}

impl Bogon {
    /// Whether the prefix is one. A default route is not.
    pub fn is_prefix(prefix: Prefix) -> bool {
        match prefix.afi() {
            Afi::Ipv4 => is_reserved_ipv4(
                Ipv4Addr::from_bits((prefix.bits() >> 96) as u32),
                prefix.length(),
            ),
            Afi::Ipv6 => is_reserved_ipv6(Ipv6Addr::from_bits(prefix.bits()), prefix.length()),
        }
    }

    /// Whether the path holds one. The members of a confederation may be private.
    pub fn is_in_path(path: AsPath<'_>) -> bool {
        let is_reserved = |asn| matches!(asn, 0 | 23_456 | 64_496..=131_071 | 4_200_000_000..);
        path.segments()
            .any(|segment| !segment.kind.is_confed() && segment.asns().any(is_reserved))
    }

    /// The first reason to refuse a route.
    pub fn of(prefix: Prefix, path: AsPath<'_>) -> Option<Bogon> {
        if Bogon::is_prefix(prefix) {
            Some(Bogon::Prefix)
        } else {
            Bogon::is_in_path(path).then_some(Bogon::Asn)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_end_where_the_registry_says() {
        let bogons = "0.0.0.0/8 10.1.0.0/16 100.127.0.0/16 172.31.0.0/16 198.19.0.0/16 203.0.113.128/25 240.0.0.0/4 \
            ::/8 fc00::/7 fe80::/10 2001:db8:1::/48 3fff:fff::/32";
        let public = "0.0.0.0/0 10.0.0.0/7 100.128.0.0/16 172.32.0.0/16 192.0.1.0/24 198.20.0.0/16 223.255.255.0/24 \
            ::/0 2001::/32 2001:db9::/32 2a00::/12";
        for (prefixes, expected) in [(bogons, true), (public, false)] {
            for prefix in prefixes.split_whitespace() {
                assert_eq!(
                    Bogon::is_prefix(prefix.parse().unwrap()),
                    expected,
                    "{prefix}"
                );
            }
        }
    }

    #[test]
    fn private_numbers_count_outside_a_confederation() {
        let holds = |kind: u8, asn: u32| {
            Bogon::is_in_path(AsPath::new(&[&[kind, 1][..], &asn.to_be_bytes()].concat()))
        };
        assert!(
            [0, 23_456, 64_496, 65_535, 131_071, 4_200_000_000]
                .into_iter()
                .all(|asn| holds(2, asn))
        );
        assert!(
            ![1, 64_495, 131_072, 4_199_999_999]
                .into_iter()
                .any(|asn| holds(2, asn))
        );
        assert_eq!((holds(1, 65_000), holds(3, 65_000)), (true, false));
    }
}
