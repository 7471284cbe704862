//! One line for each path.

use query::paths::{Context, Layout};
use query::text::{push_address, push_decimal, push_destination, push_first, push_formatted};
use rib::{Row, Safi};

use super::labeled;

pub(super) const STATUS_CODES: &str = "\
Status codes:  s suppressed, d damped, h history, u unsorted, * valid, > best, = multipath,
               i internal, r RIB-failure, S Stale, R Removed";
const NEXT_HOP_CODES: &str = "Nexthop codes: @NNN nexthop's vrf id, < announce-nh-self";
pub(super) const ORIGIN_CODES: &str = "Origin codes:  i - IGP, e - EGP, ? - incomplete";
const RPKI_CODES: &str = "RPKI validation codes: V valid, I invalid, N Not found";

#[inline(always)]
fn push_spaces(out: &mut Vec<u8>, count: usize) {
    push_first(out, &[b' '; 48], count);
}

/// Pads what `write` appends to `width`. If it is too long for that, the line goes on below, after `indent`.
#[inline(always)]
fn push_left(out: &mut Vec<u8>, width: usize, indent: usize, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    write(out);
    match width.checked_sub(out.len() - start) {
        Some(padding @ 1..) => push_spaces(out, padding),
        _ => {
            out.push(b'\n');
            push_spaces(out, indent);
        }
    }
}

#[inline(always)]
fn push_right(out: &mut Vec<u8>, width: usize, number: Option<u32>) {
    let digits = number.map_or(0, |number| {
        number.checked_ilog10().unwrap_or(0) as usize + 1
    });
    push_spaces(out, width.saturating_sub(digits));
    if let Some(number) = number {
        push_decimal(out, number);
    }
}

/// What each line of a prefix begins with, after the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeats {
    Nothing,
    /// As in a neighbour's routes, which also have a status one column narrower.
    Prefix,
    PrefixAndDistinguisher,
}

pub(super) struct Columns {
    pub wide: bool,
    pub repeats: Repeats,
}

impl Layout for Columns {
    fn fork(&self) -> Option<Self> {
        Some(Columns { ..*self })
    }

    fn begin(&mut self, out: &mut Vec<u8>, _: &Context) {
        let (network, next_hop) = if self.wide { (45, 42) } else { (17, 20) };
        line!(
            out,
            "{STATUS_CODES}\n{NEXT_HOP_CODES}\n{ORIGIN_CODES}\n{RPKI_CODES}\n"
        );
        line!(
            out,
            "     {:network$}{:next_hop$}Metric LocPrf Weight Path",
            "Network",
            "Next Hop"
        );
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let (snapshot, path) = (&context.snapshot, &row.path);
        let (attrs, peer) = (snapshot.attrs(path.attrs), snapshot.peer(path.peer));
        let (internal, exchanged) = (snapshot.is_internal(peer), self.repeats == Repeats::Prefix);
        let (network, next_hop, metric) = if self.wide { (45, 41, 7) } else { (17, 16, 10) };
        let mark = |holds: bool, mark: u8| if holds { mark } else { b' ' };
        let valid = if path.is_stale { b'S' } else { b'*' };
        let status = [
            b" VIN"[path.validity as usize],
            valid,
            if row.is_multipath && !exchanged {
                b'='
            } else {
                mark(row.best.is_some(), b'>')
            },
            mark(internal && !exchanged, b'i'),
            b' ',
        ];
        push_first(out, &status, if exchanged { 4 } else { 5 });
        push_left(out, network, 20, |out| {
            if row.opens || self.repeats != Repeats::Nothing {
                push_destination(out, path.prefix);
            }
            if self.repeats == Repeats::PrefixAndDistinguisher {
                out.extend_from_slice(b" RD ");
                path.prefix.distinguisher().push_text(out);
            }
        });
        let hop = attrs.next_hop(context.family);
        push_left(out, next_hop, 38, |out| {
            push_address(out, hop.link_local.map_or(hop.address, Into::into))
        });
        push_right(out, metric, attrs.med());
        push_right(out, 7, attrs.local_pref(internal));
        out.extend_from_slice(b"      0 ");
        if !attrs.as_path().is_empty() {
            attrs.as_path().push_text(out);
            out.push(b' ');
        }
        out.push(b"ie?"[attrs.origin() as usize]);
        if let Some(reason) = context.filtered_reason(row) {
            push_formatted(out, format_args!(" (filtered: {reason})"));
        }
        out.push(b'\n');
        match path.prefix.evpn() {
            Some(route) => labeled::evpn_lines(out, route, attrs),
            None if context.family.safi() == Safi::Vpn && !exchanged => {
                labeled::vpn_line(out, row, attrs)
            }
            None => {}
        }
    }
}
