//! Numbers and addresses as text, fast enough to write thirty of them for every path.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub use rib::text::{push_decimal, push_first, push_octets};
use rib::{Destination, EvpnRoute, Prefix};

/// For each octet, its digits and a dot, and how many bytes those are.
static OCTETS: [([u8; 4], u8); 256] = {
    let mut table = [([0; 4], 0); 256];
    let mut octet = 0;
    while octet < 256 {
        let (hundreds, tens, ones) = (
            b'0' + (octet / 100) as u8,
            b'0' + (octet / 10 % 10) as u8,
            b'0' + (octet % 10) as u8,
        );
        table[octet] = match octet {
            0..10 => ([ones, b'.', 0, 0], 2),
            10..100 => ([tens, ones, b'.', 0], 3),
            _ => ([hundreds, tens, ones, b'.'], 4),
        };
        octet += 1;
    }
    table
};

/// The text of two octets, each with its dot, and how many bytes that is.
#[inline(always)]
fn two_octets(first: u8, second: u8) -> ([u8; 8], usize) {
    let [(first, first_width), (second, second_width)] =
        [OCTETS[usize::from(first)], OCTETS[usize::from(second)]];
    let text = u64::from(u32::from_le_bytes(first))
        | u64::from(u32::from_le_bytes(second)) << (8 * first_width);
    (text.to_le_bytes(), usize::from(first_width + second_width))
}

/// Appends a dotted quad.
#[inline(always)]
pub fn push_ipv4(out: &mut Vec<u8>, address: Ipv4Addr) {
    let [a, b, c, d] = address.octets();
    let [(high, high_width), (low, low_width)] = [two_octets(a, b), two_octets(c, d)];
    push_first(out, &high, high_width);
    push_first(out, &low, low_width - 1);
}

/// Appends an IPv6 address as RFC 5952 and `inet_ntop` spell it.
pub fn push_ipv6(out: &mut Vec<u8>, address: Ipv6Addr) {
    let groups = address.segments();
    if let [0, 0, 0, 0, 0, 0, 1..=0xffff, _] | [0, 0, 0, 0, 0, 0xffff, _, _] = groups {
        out.extend_from_slice(if groups[5] == 0 { b"::" } else { b"::ffff:" });
        return push_ipv4(out, Ipv4Addr::from_bits(address.to_bits() as u32));
    }
    let (mut gap, mut run) = (0..0, 0);
    for (at, &group) in groups.iter().enumerate() {
        run = if group == 0 { run + 1 } else { 0 };
        if run > gap.len().max(1) {
            gap = at + 1 - run..at + 1;
        }
    }
    push_groups(out, &groups[..gap.start]);
    if !gap.is_empty() {
        out.extend_from_slice(b"::");
    }
    push_groups(out, &groups[gap.end..]);
}

fn push_groups(out: &mut Vec<u8>, groups: &[u16]) {
    for &group in groups {
        let digit = |shift: u16| b"0123456789abcdef"[usize::from(group >> shift & 15)];
        let text = u64::from_le_bytes([digit(12), digit(8), digit(4), digit(0), b':', 0, 0, 0]);
        let leading_zeros = (group | 1).leading_zeros() / 4;
        push_first(
            out,
            &(text >> (leading_zeros * 8)).to_le_bytes(),
            5 - leading_zeros as usize,
        );
    }
    if !groups.is_empty() {
        out.pop();
    }
}

/// Appends an address of either family.
#[inline(always)]
pub fn push_address(out: &mut Vec<u8>, address: IpAddr) {
    match address {
        IpAddr::V4(address) => push_ipv4(out, address),
        IpAddr::V6(address) => push_ipv6(out, address),
    }
}

/// Appends `ADDRESS/LENGTH`.
#[inline(always)]
pub fn push_prefix(out: &mut Vec<u8>, prefix: Prefix) {
    push_address(out, prefix.address());
    let ([a, b, c, _], width) = OCTETS[usize::from(prefix.length())];
    push_first(out, &[b'/', a, b, c], width.into());
}

/// Appends a destination without its distinguisher.
#[inline(always)]
pub fn push_destination(out: &mut Vec<u8>, destination: Destination) {
    match destination.evpn() {
        None => push_prefix(out, destination.ip()),
        Some(route) => push_evpn(out, route),
    }
}

/// As it is displayed, and several times as fast.
#[inline(never)]
fn push_evpn(out: &mut Vec<u8>, route: EvpnRoute) {
    fn field(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        out.extend_from_slice(b":[");
        write(out);
        out.push(b']');
    }
    let (Some(tag), None) = (route.tag(), route.esi()) else {
        return push_formatted(out, format_args!("{route}"));
    };
    out.extend_from_slice(&[b'[', b'0' + route.route_type() as u8, b']']);
    field(out, |out| push_decimal(out, tag));
    if let Some(mac) = route.mac() {
        out.extend_from_slice(b":[48]");
        field(out, |out| push_octets(out, &mac.0));
    }
    if let Some(ip) = route.ip() {
        field(out, |out| push_decimal(out, ip.length()));
        field(out, |out| push_address(out, ip.address()));
    }
}

/// Appends the items with `separator` between them.
#[inline(always)]
pub fn push_joined<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    separator: u8,
    push: impl Fn(&mut Vec<u8>, T),
) {
    let start = out.len();
    for item in items {
        push(out, item);
        out.push(separator);
    }
    out.truncate(start.max(out.len().saturating_sub(1)));
}

/// Appends seconds since 1970, with six decimals.
pub fn push_time(out: &mut Vec<u8>, time: rib::Time) {
    push_decimal(out, time.seconds());
    let point = out.len();
    push_decimal(out, 1_000_000 + time.fraction());
    out[point] = b'.';
}

/// Appends formatted text. For what is written rarely: it is several times slower than the rest.
pub fn push_formatted(out: &mut Vec<u8>, text: std::fmt::Arguments<'_>) {
    // Writing to a `Vec` cannot fail.
    let _ = out.write_fmt(text);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = b">".to_vec();
        write(&mut out);
        String::from_utf8(out).unwrap().split_off(1)
    }

    #[test]
    fn addresses_equal_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..50_000 {
            let v4 = Prefix::host(Ipv4Addr::from_bits(rng.u32(..)).into()).shortened(rng.u8(..=32));
            assert_eq!(written(|out| push_prefix(out, v4)), v4.to_string());
            let groups = [(); 8].map(|()| {
                if rng.bool() {
                    0
                } else {
                    rng.u16(..) >> rng.u32(..16)
                }
            });
            if !matches!(groups, [0, 0, 0, 0, 0, 0, 1..=0xffff, _]) {
                let v6 = Ipv6Addr::from(groups);
                assert_eq!(written(|out| push_ipv6(out, v6)), v6.to_string());
            }
        }
    }

    #[test]
    fn embedded_ipv4_addresses_are_spelled_as_frr_does() {
        for text in ["::10.0.0.0", "::ffff:192.0.2.1", "::1", "::"] {
            assert_eq!(written(|out| push_ipv6(out, text.parse().unwrap())), text);
        }
    }
}
