//! Route distinguishers and route targets, which are written alike (RFC 4364, 4.2 and RFC 4360).

use std::fmt;
use std::net::Ipv4Addr;

use crate::text::{parse_asn, push_decimal};

/// What tells one VPN's prefix from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Distinguisher(pub u64);

/// The types, by what comes before the colon.
const NARROW_AS: u64 = 0;
const ADDRESS: u64 = 1;
const WIDE_AS: u64 = 2;

impl Distinguisher {
    /// That of a route whose family has none.
    pub const NONE: Distinguisher = Distinguisher(0);

    /// All that a text can stand for, the usual one first. `65000:1` fits two types, and `65000L:1` only the wider.
    pub fn readings(text: &str) -> Vec<Distinguisher> {
        if let Some(digits) = text.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16)
                .into_iter()
                .map(Distinguisher)
                .collect();
        }
        let Some((owner, number)) = text.split_once(':') else {
            return Vec::new();
        };
        let Ok(number) = number.parse::<u32>().map(u64::from) else {
            return Vec::new();
        };
        let narrow = parse_asn(owner)
            .filter(|&asn| asn <= 0xffff)
            .map(|asn| NARROW_AS << 48 | u64::from(asn) << 32);
        let wide = match owner.parse::<Ipv4Addr>() {
            Ok(address) => Some((ADDRESS, address.to_bits())),
            Err(_) => parse_asn(owner.strip_suffix('L').unwrap_or(owner)).map(|asn| (WIDE_AS, asn)),
        };
        let wide = wide
            .filter(|_| number <= 0xffff)
            .map(|(kind, owner)| kind << 48 | u64::from(owner) << 16);
        narrow
            .into_iter()
            .chain(wide)
            .map(|head| Distinguisher(head | number))
            .collect()
    }

    /// Whether it is of one of the three types that RFC 4364 defines.
    pub fn has_known_type(self) -> bool {
        matches!(self.0 >> 48, NARROW_AS | ADDRESS | WIDE_AS)
    }

    /// Appends a text that stands for no other. It is FRR's, but for a small AS in four bytes.
    pub fn push_text(self, out: &mut Vec<u8>) {
        // FRR prints that like the same AS in two bytes. The mark is that of Junos.
        let is_small_in_wide = self.0 >> 32 == WIDE_AS << 16;
        self.push_with(out, if is_small_in_wide { b"L:" } else { b":" });
    }

    fn push_with(self, out: &mut Vec<u8>, separator: &[u8]) {
        let bits = self.0;
        let wide_owner = (bits >> 16) as u32;
        let number = match bits >> 48 {
            NARROW_AS => {
                push_decimal(out, bits >> 32);
                bits as u32
            }
            ADDRESS => {
                for (at, octet) in wide_owner.to_be_bytes().into_iter().enumerate() {
                    out.extend((at > 0).then_some(b'.'));
                    push_decimal(out, octet);
                }
                u32::from(bits as u16)
            }
            WIDE_AS => {
                push_decimal(out, wide_owner);
                u32::from(bits as u16)
            }
            _ => return out.extend_from_slice(format!("{bits:#018x}").as_bytes()),
        };
        out.extend_from_slice(separator);
        push_decimal(out, number);
    }

    /// Appends it as FRR prints the route target or origin of the same bits, whatever the width of its AS.
    pub fn push_as_community(self, out: &mut Vec<u8>) {
        self.push_with(out, b":");
    }
}

impl fmt::Display for Distinguisher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.push_text(&mut text);
        text.escape_ascii().fmt(f)
    }
}

/// The extended community by which a VRF imports a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RouteTarget(pub [u8; 8]);

impl RouteTarget {
    const SUBTYPE: u8 = 2;

    /// As [`Distinguisher::readings`], with or without `RT:` in front.
    pub fn readings(text: &str) -> Vec<RouteTarget> {
        let text = ["RT:", "rt:", "target:"]
            .into_iter()
            .find_map(|mark| text.strip_prefix(mark))
            .unwrap_or(text);
        let target = |Distinguisher(bits)| match bits.to_be_bytes() {
            [0, kind @ 0..=2, a, b, c, d, e, f] => {
                Some(RouteTarget([kind, RouteTarget::SUBTYPE, a, b, c, d, e, f]))
            }
            _ => None,
        };
        Distinguisher::readings(text)
            .into_iter()
            .filter_map(target)
            .collect()
    }

    /// An extended community, if it is one.
    pub fn of(community: [u8; 8]) -> Option<RouteTarget> {
        matches!(community, [0..=2, RouteTarget::SUBTYPE, ..]).then_some(RouteTarget(community))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_a_text_that_reads_back() {
        let all = [
            0xfde8_0000_000b,
            0x0001_c000_0201_0007,
            0x0002_fbf0_005a_000c,
            0x0002_0000_fde8_000b,
            9 << 48,
        ];
        let texts = [
            "65000:11",
            "192.0.2.1:7",
            "4226809946:12",
            "65000L:11",
            "0x0009000000000000",
        ];
        for (one, text) in all.map(Distinguisher).into_iter().zip(texts) {
            assert_eq!(one.to_string(), text);
            assert_eq!(Distinguisher::readings(text)[0], one);
        }
    }

    #[test]
    fn numbers_that_fit_no_type_are_refused() {
        for text in [
            "65536:65536",
            "192.0.2.1:65536",
            "65000",
            "65000:",
            ":1",
            "1:1:1",
            "1:-1",
        ] {
            assert_eq!(Distinguisher::readings(text), [], "{text}");
        }
    }
}
