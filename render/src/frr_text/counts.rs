//! The reports that count routes and list none.

use std::fmt::Display;
use std::net::IpAddr;

use query::paths::{Context, Layout};
use rib::{Afi, Row, Statistics};

use super::family_name;
use crate::format::{PrefixCounts, mean};

/// `show bgp neighbors X prefix-counts`.
pub(super) struct PeerCounts(pub IpAddr, pub PrefixCounts);

impl Layout for PeerCounts {
    fn row(&mut self, _: &mut Vec<u8>, _: &Context, row: &Row, _: &[Row]) {
        self.1.add(row);
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        super::view_state(out, &context.snapshot, context.family);
        line!(
            out,
            "Prefix counts for {}, {}\nPfxCt: {}",
            self.0,
            family_name(context.family),
            context.written.paths
        );
        line!(out, "\nCounts from RIB table walk:\n");
        for (name, count) in self.1.named(&context.snapshot, context.written.paths) {
            line!(
                out,
                "{name:>20}: {}",
                count.map_or("?".into(), |count| count.to_string())
            );
        }
    }
}

/// Six significant digits, as C's `%g` gives them.
fn general(number: f64) -> String {
    let trimmed = |digits: &str| {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            digits
        }
        .to_owned()
    };
    let scientific = format!("{number:.5e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..6 => trimmed(&format!("{number:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

/// One family's part of `show bgp statistics`.
pub(super) fn statistics(out: &mut Vec<u8>, context: &Context, counts: &Statistics) {
    let family = context.family;
    let figure =
        |out: &mut Vec<u8>, name: &str, value: &dyn Display| line!(out, "{name:30}: {value:>12}");
    let hundredths = |number: f64| format!("{number:.2}");
    super::view_state(out, &context.snapshot, family);
    line!(
        out,
        "BGP {} RIB statistics (VRF {})",
        family_name(family),
        context.snapshot.name()
    );
    figure(out, "Total Advertisements", &counts.paths);
    figure(out, "Total Prefixes", &counts.prefixes());
    figure(
        out,
        "Average prefix length",
        &hundredths(mean(counts.total_length(), counts.prefixes())),
    );
    figure(out, "Unaggregateable prefixes", &counts.outermost);
    figure(
        out,
        "Maximum aggregateable prefixes",
        &(counts.prefixes() - counts.outermost),
    );
    figure(out, "BGP Aggregate advertisements", &counts.aggregates);
    figure(
        out,
        "Address space advertised",
        &general(counts.address_space),
    );
    let spaces = match family.afi() {
        None => Vec::new(),
        Some(afi @ Afi::Ipv4) => vec![
            ("% announced", hundredths(100.0 * counts.space_in(afi, 0))),
            ("/8 equivalent", hundredths(counts.space_in(afi, 8))),
            ("/24 equivalent", hundredths(counts.space_in(afi, 24))),
        ],
        Some(afi @ Afi::Ipv6) => vec![
            ("/32 equivalent", general(counts.space_in(afi, 32))),
            ("/48 equivalent", general(counts.space_in(afi, 48))),
        ],
    };
    spaces
        .iter()
        .for_each(|(name, value)| figure(out, &format!("{name:>29}"), value));
    out.push(b'\n');
    figure(out, "Advertisements with paths", &counts.paths);
    figure(out, "Longest AS-Path (hops)", &counts.longest_as_path);
    figure(
        out,
        "Average AS-Path length (hops)",
        &hundredths(mean(counts.total_hops, counts.paths)),
    );
    figure(out, "Largest AS-Path (bytes)", &counts.largest_as_path);
    figure(
        out,
        "Average AS-Path size (bytes)",
        &hundredths(mean(counts.total_as_path_bytes, counts.paths)),
    );
    figure(out, "Highest public ASN", &counts.highest_public_asn);
    figure(out, "Redistributed routes", &0);
    figure(out, "Local aggregates", &0);
}

#[cfg(test)]
mod tests {
    #[test]
    fn general_numbers_are_those_of_printf() {
        let texts = [0.0, 17408.0, 4311816960.0, 1.52587890625e-05, 0.5].map(super::general);
        assert_eq!(texts, ["0", "17408", "4.31182e+09", "1.52588e-05", "0.5"]);
    }
}
