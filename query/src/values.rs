//! Communities as people type them.

use rib::text::parse_asn;
use rib::{CommunityPattern, ExtendedPattern, Mac, RouteTarget};

use crate::communities::WELL_KNOWN;

/// A text is no community of the kind that was asked for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct CommunityError(&'static str);

fn parts<const N: usize>(text: &str, highest: u32) -> Option<CommunityPattern<N>> {
    let part = |(at, text): (usize, &str)| match text.trim() {
        "*" => Some(None),
        owner if at == 0 => parse_asn(owner).filter(|&part| part <= highest).map(Some),
        number => number
            .parse()
            .ok()
            .filter(|&part| part <= highest)
            .map(Some),
    };
    text.split(':')
        .enumerate()
        .map(part)
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}

/// Reads `AA:NN` or a well-known name.
pub fn parse_community(text: &str) -> Result<CommunityPattern<2>, CommunityError> {
    let letters = |name: &str| name.replace(['-', '_', ' '], "").to_ascii_lowercase();
    let named = || {
        let known = WELL_KNOWN.iter().find(|known| {
            [known.name, known.json_name]
                .map(letters)
                .contains(&letters(text))
        });
        known.map(|known| [known.value >> 16, known.value & 0xffff].map(Some))
    };
    parts(text, 0xffff).or_else(named).ok_or(CommunityError(
        "AA:NN, each from 0 to 65535 or *, or a name such as no-export",
    ))
}

/// Reads `AA:BB:CC`.
pub fn parse_large_community(text: &str) -> Result<CommunityPattern<3>, CommunityError> {
    parts(text, u32::MAX).ok_or(CommunityError("AA:BB:CC, each from 0 to 4294967295 or *"))
}

const TYPE_BITS: u64 = 0xffff << 48;

/// Those of a type whose other bits, as far as `mask` goes, are `value`.
fn of_type(code: u16, value: u64, mask: u64) -> ExtendedPattern {
    ExtendedPattern {
        bits: u64::from(code) << 48 | value,
        mask: TYPE_BITS | mask,
    }
}

/// A route target or a site of origin: `OWNER:NUMBER`, `OWNER:*` or `*`.
fn administered(subtype: u16, text: &str) -> Option<Vec<ExtendedPattern>> {
    if matches!(text, "*" | "*:*") {
        return Some(
            (0..3)
                .map(|kind| of_type(kind << 8 | subtype, 0, 0))
                .collect(),
        );
    }
    let owner = text.strip_suffix(":*");
    let readings = RouteTarget::readings(&owner.map_or(text.into(), |owner| format!("{owner}:0")));
    let pattern = |RouteTarget(bytes)| {
        let number_bits = if bytes[0] == 0 { 0xffff_ffff } else { 0xffff };
        let mask = if owner.is_some() {
            !number_bits
        } else {
            u64::MAX
        };
        of_type(
            u16::from(bytes[0]) << 8 | subtype,
            u64::from_be_bytes(bytes) & !TYPE_BITS,
            mask,
        )
    };
    Some(readings.into_iter().map(pattern).collect())
}

/// All 16 digits, or the first few and `*`.
fn of_hex(text: &str) -> Option<ExtendedPattern> {
    let digits = text.strip_suffix('*').unwrap_or(text);
    let is_whole = digits.len() == 16 || digits.len() < text.len() && digits.len() < 16;
    let value = u64::from_str_radix(digits, 16)
        .ok()
        .filter(|_| is_whole && !digits.starts_with('+'))?;
    let open_bits = 64 - 4 * digits.len();
    Some(ExtendedPattern {
        bits: value << open_bits,
        mask: u64::MAX << open_bits,
    })
}

fn mac_bits(text: &str) -> Option<u64> {
    let Mac([a, b, c, d, e, f]) = text.parse().ok()?;
    Some(u64::from_be_bytes([0, 0, a, b, c, d, e, f]))
}

/// All that an extended community can stand for. It is spelled as in replies, and may end in `*`.
pub fn parse_extended_community(text: &str) -> Option<Vec<ExtendedPattern>> {
    let text = text.trim().to_ascii_uppercase();
    if let Some(digits) = text.strip_prefix("0X") {
        return of_hex(digits).map(|pattern| vec![pattern]);
    }
    let (name, value) = text.split_once(':').unwrap_or((&text, ""));
    let one = |code, bits: Option<u64>, mask| match value {
        "*" => Some(vec![of_type(code, 0, 0)]),
        _ => Some(vec![of_type(code, bits?, mask)]),
    };
    let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
    let patterns = match name {
        "RT" | "TARGET" => administered(2, value),
        "SOO" | "ORIGIN" => administered(3, value),
        "ET" => one(0x030c, number(value).filter(|&kind| kind <= 0xffff), 0xffff),
        "COLOR" => match value.split_once(':') {
            Some((flags, color)) => {
                let flags = u64::from_str_radix(flags, 2)
                    .ok()
                    .filter(|&flags| flags < 4)?;
                one(
                    0x030b,
                    Some(flags << 46 | number(color)?),
                    3 << 46 | 0xffff_ffff,
                )
            }
            None => one(0x030b, number(value), 0xffff_ffff),
        },
        "OVS" => one(
            0x4300,
            ["VALID", "NOT-FOUND", "INVALID"]
                .into_iter()
                .zip(0..)
                .find(|(name, _)| *name == value)
                .map(|(_, state)| state),
            0xff,
        ),
        "MM" => one(0x0600, number(value), 0xffff_ffff),
        "ES-IMPORT-RT" => one(0x0602, mac_bits(value), u64::MAX),
        "RMAC" => one(0x0603, mac_bits(value), u64::MAX),
        "LB" if value == "*" => Some(vec![of_type(0x0004, 0, 0), of_type(0x4004, 0, 0)]),
        "DEFAULT GATEWAY" if value.is_empty() => Some(vec![of_type(0x030d, 0, 0)]),
        _ => None,
    };
    patterns.filter(|patterns| !patterns.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reply::written;
    use crate::spelling::push_any_extended;

    fn fits(text: &str, bits: u64) -> bool {
        parse_extended_community(text)
            .expect(text)
            .iter()
            .any(|pattern| bits & pattern.mask == pattern.bits)
    }

    #[test]
    fn an_extended_community_is_found_by_its_own_spelling_and_no_other_is() {
        let all = [
            0x0002_fde8_0000_0001_u64,
            0x0003_fde8_0000_0001,
            0x0102_c000_0201_0007,
            0x0202_fa56_ea00_0007,
            0x030b_4000_0000_0064,
            0x030c_0000_0000_0008,
            0x030d_0000_0000_0000,
            0x4300_0000_0000_0001,
            0x0600_0000_0000_0005,
            0x0602_aabb_ccdd_eeff,
            0x0603_aabb_ccdd_eeff,
            0x8006_0000_0001_0500,
        ];
        for bits in all {
            let text =
                String::from_utf8(written(|out| push_any_extended(out, &bits.to_be_bytes())))
                    .unwrap();
            assert_eq!(
                all.into_iter()
                    .filter(|&other| fits(&text, other))
                    .collect::<Vec<_>>(),
                [bits],
                "{text}"
            );
        }
        for (text, count) in [
            ("rt:*", 3),
            ("RT:65000:*", 1),
            ("RT:192.0.2.1:*", 1),
            ("0x06*", 3),
            ("Color:100", 1),
        ] {
            assert_eq!(
                all.into_iter().filter(|&bits| fits(text, bits)).count(),
                count,
                "{text}"
            );
        }
        for text in [
            "",
            "RT",
            "RT:1",
            "65000:1",
            "0x06",
            "0x*",
            "ET:70000",
            "é:1",
            "0x00000000000000000*",
        ] {
            assert_eq!(parse_extended_community(text), None, "{text}");
        }
    }
}
