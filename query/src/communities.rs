//! Communities of all three kinds as text.

use std::net::Ipv4Addr;

use rib::attrs::community::GRACEFUL_SHUTDOWN;

use crate::text::{push_decimal, push_formatted, push_ipv4, push_octets};

/// A community with a name.
pub struct WellKnown {
    /// Its value.
    pub value: u32,
    /// The name in commands and text.
    pub name: &'static str,
    /// The name in the `list` of FRR's JSON.
    pub json_name: &'static str,
}

/// The communities that FRR names.
pub static WELL_KNOWN: [WellKnown; 14] = {
    const fn named(low: u32, name: &'static str, json_name: &'static str) -> WellKnown {
        WellKnown {
            value: 0xffff_0000 | low,
            name,
            json_name,
        }
    }
    [
        named(0, "graceful-shutdown", "gracefulShutdown"),
        named(1, "accept-own", "acceptown"),
        named(2, "route-filter-translated-v4", "routeFilterTranslatedV4"),
        named(3, "route-filter-v4", "routeFilterV4"),
        named(4, "route-filter-translated-v6", "routeFilterTranslatedV6"),
        named(5, "route-filter-v6", "routeFilterV6"),
        named(6, "llgr-stale", "llgrStale"),
        named(7, "no-llgr", "noLlgr"),
        named(8, "accept-own-nexthop", "acceptownnexthop"),
        named(666, "blackhole", "blackhole"),
        named(0xff01, "no-export", "noExport"),
        named(0xff02, "no-advertise", "noAdvertise"),
        named(0xff03, "local-AS", "localAs"),
        named(0xff04, "no-peer", "noPeer"),
    ]
};

/// The names of a community, if it has any.
fn well_known(value: u32) -> Option<&'static WellKnown> {
    if value < GRACEFUL_SHUTDOWN {
        None
    } else {
        WELL_KNOWN.iter().find(|known| known.value == value)
    }
}

#[inline(always)]
fn push_pair(out: &mut Vec<u8>, high: u32, low: u32) {
    push_decimal(out, high);
    out.push(b':');
    push_decimal(out, low);
}

/// Appends `AA:NN`, or the name that commands use.
#[inline(always)]
pub fn push_community(out: &mut Vec<u8>, community: u32) {
    match well_known(community) {
        Some(known) => out.extend_from_slice(known.name.as_bytes()),
        None => push_pair(out, community >> 16, community & 0xffff),
    }
}

/// Appends `AA:NN`, or the name that the `list` of FRR's JSON uses.
#[inline(always)]
pub fn push_listed_community(out: &mut Vec<u8>, community: u32) {
    match well_known(community) {
        Some(known) => out.extend_from_slice(known.json_name.as_bytes()),
        None => push_pair(out, community >> 16, community & 0xffff),
    }
}

/// Appends `AA:BB:CC`.
pub fn push_large(out: &mut Vec<u8>, [owner, function, parameter]: [u32; 3]) {
    push_pair(out, owner, function);
    out.push(b':');
    push_decimal(out, parameter);
}

/// Appends an extended community as FRR spells it. Of an unknown one, FRR shows only the type, and of a plain ND nothing.
pub fn push_extended(out: &mut Vec<u8>, community: &[u8; 8]) {
    let is_blank = matches!(community, [6, 8, ..]);
    if !push_known_extended(out, community) && !is_blank {
        push_formatted(
            out,
            format_args!(
                "UNK:{}, {}",
                community[0],
                if community[0] == 3 { 0 } else { community[1] }
            ),
        );
    }
}

/// Appends an extended community if its type has a spelling, and says whether it has.
pub fn push_known_extended(out: &mut Vec<u8>, community: &[u8; 8]) -> bool {
    let bits = u64::from_be_bytes(*community);
    let (high16, low32) = (u32::from((bits >> 32) as u16), bits as u32);
    let (high32, low16) = ((bits >> 16) as u32, u32::from(bits as u16));
    let mut text = |text: std::fmt::Arguments<'_>| push_formatted(out, text);
    match *community {
        [kind @ 0..=2, subtype @ (2 | 3), ..] => {
            out.extend_from_slice(if subtype == 2 { b"RT:" } else { b"SoO:" });
            match kind {
                0 => push_pair(out, high16, low32),
                2 => push_pair(out, high32, low16),
                _ => {
                    push_ipv4(out, Ipv4Addr::from_bits(high32));
                    out.push(b':');
                    push_decimal(out, low16);
                }
            }
        }
        [0 | 0x40, 4, ..] => {
            let bytes = f32::from_bits(low32) as u64;
            let bits = bytes as f64 * 8.0;
            match [(1e9, "Gbps"), (1e6, "Mbps"), (1e3, "Kbps")]
                .into_iter()
                .find(|&(unit, _)| bits >= unit)
            {
                Some((unit, name)) => text(format_args!(
                    "LB:{high16}:{bytes} ({:.3} {name})",
                    bits / unit
                )),
                None => text(format_args!("LB:{high16}:{bytes} ({bits} bps)")),
            }
        }
        [3, 0x0b, flags, ..] => text(format_args!("Color:{:02b}:{low32}", flags >> 6)),
        [3, 0x0c, ..] => {
            out.extend_from_slice(b"ET:");
            push_decimal(out, low16);
        }
        [3, 0x0d, ..] => text(format_args!("Default Gateway")),
        [0x43, 0, .., state @ 0..=2] => text(format_args!(
            "OVS:{}",
            ["valid", "not-found", "invalid"][usize::from(state)]
        )),
        [6, 0, flags, ..] => text(format_args!(
            "MM:{low32}{}",
            if flags & 1 == 0 { "" } else { ", sticky MAC" }
        )),
        [6, 1, flags, ..] => text(format_args!(
            "ESI-label-Rt:{}",
            if flags & 1 == 0 { "AA" } else { "SA" }
        )),
        [6, subtype @ (2 | 3), ref mac @ ..] => {
            out.extend_from_slice(if subtype == 2 {
                b"ES-Import-Rt:"
            } else {
                b"Rmac:"
            });
            push_octets(out, mac);
        }
        [6, 6, algorithm, 0, 0, ..] => text(format_args!(
            "DF: (alg: {}, pref: {low16})",
            algorithm & 0x1f
        )),
        [6, 6, algorithm, high, low, ..] => {
            let bitmap = u16::from_be_bytes([high, low]);
            text(format_args!(
                "DF: (alg: {}, bmap: {bitmap:#x} pref: {low16})",
                algorithm & 0x1f
            ))
        }
        [6, 4, _, flags, high, low, ..] => {
            let named = "PBC"
                .chars()
                .enumerate()
                .filter(|&(bit, _)| flags >> bit & 1 != 0)
                .map(|(_, name)| name);
            let named = if flags & 7 == 0 {
                "none".into()
            } else {
                String::from_iter(named)
            };
            text(format_args!(
                "L2: Cflags {named}, MTU {}",
                u16::from_be_bytes([high, low])
            ))
        }
        [6, 8, flags, ..] if flags & 4 != 0 => text(format_args!("ND:Proxy")),
        [6, 8, flags, ..] if flags & 1 != 0 => text(format_args!("ND:Router Flag")),
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reply::written;

    #[test]
    fn extended_communities_are_spelled_as_frr_10_7_does() {
        for (bits, text) in [
            (0x4004_fde8_4974_2400_u64, "LB:65000:1000000 (8.000 Mbps)"),
            (0x0004_fde8_42c8_0000, "LB:65000:100 (800 bps)"),
            (0x030b_4000_0000_0064, "Color:01:100"),
            (0x030c_0000_0000_0008, "ET:8"),
            (0x4300_0000_0000_0001, "OVS:not-found"),
            (0x0600_0100_0000_0005, "MM:5, sticky MAC"),
            (0x0603_aabb_ccdd_eeff, "Rmac:aa:bb:cc:dd:ee:ff"),
            (0x0306_0000_0001_0500, "UNK:3, 0"),
            (0x4002_fde8_0000_0064, "UNK:64, 2"),
        ] {
            assert_eq!(
                written(|out| push_extended(out, &bits.to_be_bytes())),
                text.as_bytes()
            );
        }
    }
}
