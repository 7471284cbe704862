//! `show ip route`, and `show ip route PREFIX`.

use query::reply::written;
use query::text::{push_address, push_decimal, push_formatted};
use rib::fib::{Hop, HopState, Kind, MAIN_TABLE, Protocol};
use rib::{Afi, Status};

use super::json::push_destination;
use super::listing::Layout;
use super::mirror::{Mirror, Section};
use super::request::{Request, TableChoice};
use super::row::{Place, Row};
use super::spelling;
use crate::clock::push_duration;

const FIRST_CODES: &str = "Codes: K - kernel route, C - connected, L - local, S - static,\n";
const IPV4_CODES: &str = "       R - RIP, O - OSPF, I - IS-IS, B - BGP, E - EIGRP, N - NHRP,\n";
const IPV6_CODES: &str = "       R - RIPng, O - OSPFv3, I - IS-IS, B - BGP, N - NHRP,\n";
const LAST_CODES: &str = "       T - Table, v - VNC, V - VNC-Direct, A - Babel, F - PBR,
       f - OpenFabric, t - Table-Direct,
       > - selected route, * - FIB route, q - queued, r - rejected, b - backup
       t - trapped, o - offload failure
";

pub(super) fn status(out: &mut Vec<u8>, status: &Status) {
    crate::notes::write_status(out, "table", status);
}

/// Each hop, or `None` once for a route that has none.
fn hops_or_none<'a>(row: &Row<'a>) -> impl Iterator<Item = Option<&'a Hop>> {
    row.hops
        .iter()
        .map(Some)
        .chain(row.hops.is_empty().then_some(None))
}

fn mark(row: &Row<'_>, hop: Option<&Hop>) -> u8 {
    match hop {
        Some(hop) if hop.state != HopState::Up => b' ',
        _ if row.route.is_trapped => b't',
        _ => b'*',
    }
}

fn without_hops(row: &Row<'_>) -> &'static [u8] {
    match row.kind {
        Kind::Blackhole => b"unreachable (blackhole), weight 1",
        Kind::Unreachable => b"unreachable (ICMP unreachable), weight 1",
        Kind::Prohibit => b"unreachable (ICMP admin-prohibited), weight 1",
        Kind::Throw => b"is looked up in the next table",
        _ => b"has a next hop that is not known",
    }
}

/// From the interface of a hop to its weight.
fn push_interface(out: &mut Vec<u8>, place: &Place<'_>, row: &Row<'_>, hop: &Hop) {
    match place.interface_name(hop) {
        Some(name) => out.extend(name.bytes().filter(|byte| !byte.is_ascii_control())),
        None => push_formatted(out, format_args!("ifindex {}", hop.interface)),
    }
    if hop.state != HopState::Up {
        out.extend_from_slice(b" inactive");
    }
    if hop.is_onlink {
        out.extend_from_slice(b" onlink");
    }
    if let Some(source) = row.route.source {
        out.extend_from_slice(b", src ");
        push_address(out, source);
    }
    out.extend_from_slice(b", weight ");
    push_decimal(out, hop.weight);
}

/// What zebra's own lines have no place for.
fn push_unusual(out: &mut Vec<u8>, place: &Place<'_>, row: &Row<'_>) {
    if place.may_be_gone(row) {
        out.extend_from_slice(b", may be gone");
    }
    if let Some(kind) = row.unusual_kind() {
        push_formatted(out, format_args!(", type {kind}"));
    }
    if row.route.tos != 0 {
        push_formatted(out, format_args!(", tos {:#04x}", row.route.tos));
    }
}

/// A line for each hop.
pub(super) struct Routes {
    afi: Afi,
    names_tables: bool,
    has_codes: bool,
    has_heading: bool,
}

impl Routes {
    pub fn new(request: &Request) -> Routes {
        let names_tables = request.table != TableChoice::OfVrf;
        Routes {
            afi: request.afi,
            names_tables,
            has_codes: false,
            has_heading: false,
        }
    }

    /// zebra prints none for a table without rows.
    fn heading(&mut self, out: &mut Vec<u8>, section: &Section) {
        if !std::mem::replace(&mut self.has_codes, true) {
            let of_family = if self.afi == Afi::Ipv4 {
                IPV4_CODES
            } else {
                IPV6_CODES
            };
            out.extend([FIRST_CODES, of_family, LAST_CODES].concat().bytes());
        }
        let (afi, table, vrf) = (self.afi, section.table, section.vrf_name());
        match (
            self.names_tables,
            table == MAIN_TABLE || section.vrf.is_some(),
        ) {
            (false, _) => line!(out, "\n{afi} unicast VRF {vrf}:"),
            (true, true) => line!(out, "\n{afi} unicast VRF {vrf} table {table}:"),
            (true, false) => line!(out, "\n{afi} unicast table {table}:"),
        }
    }
}

impl Layout for Routes {
    fn begin(&mut self, out: &mut Vec<u8>, mirror: &Mirror) {
        status(out, &mirror.status);
    }

    fn begin_section(&mut self, _: &mut Vec<u8>, _: &Section) {
        self.has_heading = false;
    }

    fn row(&mut self, out: &mut Vec<u8>, place: &Place<'_>, row: &Row<'_>) {
        if !std::mem::replace(&mut self.has_heading, true) {
            self.heading(out, place.section);
        }
        let (start, (distance, metric)) = (out.len(), row.distance_and_metric());
        out.extend([
            spelling::code(row.route.protocol),
            if row.is_selected { b'>' } else { b' ' },
            b' ',
            b' ',
        ]);
        push_destination(out, row);
        if metric != 0 || !matches!(row.route.protocol, Protocol::Connected | Protocol::Local) {
            out.extend_from_slice(b" [");
            push_decimal(out, distance);
            out.push(b'/');
            push_decimal(out, metric);
            out.push(b']');
        }
        let (indent, mut line) = (out.len() - start, start);
        for hop in hops_or_none(row) {
            out.resize(line + indent + 1, b' ');
            out[line + 2] = mark(row, hop);
            match hop.map(|hop| hop.gateway) {
                Some(Some(gateway)) => {
                    out.extend_from_slice(b"via ");
                    push_address(out, gateway);
                    out.extend_from_slice(b", ");
                }
                Some(None) => out.extend_from_slice(b"is directly connected, "),
                None => out.extend_from_slice(without_hops(row)),
            }
            hop.into_iter()
                .for_each(|hop| push_interface(out, place, row, hop));
            push_unusual(out, place, row);
            out.extend_from_slice(b", ");
            push_duration(out, place.now.saturating_sub(row.since));
            out.push(b'\n');
            line = out.len();
        }
    }
}

/// A paragraph for each route.
pub(super) struct Entries;

impl Layout for Entries {
    fn begin(&mut self, out: &mut Vec<u8>, mirror: &Mirror) {
        status(out, &mirror.status);
    }

    fn row(&mut self, out: &mut Vec<u8>, place: &Place<'_>, row: &Row<'_>) {
        let (protocol, (distance, metric)) = (
            spelling::protocol(row.route.protocol),
            row.distance_and_metric(),
        );
        let mtu = row
            .route
            .mtu
            .map_or(String::new(), |mtu| format!(", mtu {mtu}"));
        let vrf = place
            .section
            .vrf
            .as_ref()
            .map_or(String::new(), |vrf| format!(", vrf {}", vrf.name));
        let (best, flags) = if row.is_selected {
            (", best", "Selected")
        } else {
            ("", "None")
        };
        let age = written(|out| push_duration(out, place.now.saturating_sub(row.since)));
        line!(
            out,
            "Routing entry for {}",
            written(|out| push_destination(out, row)).escape_ascii()
        );
        line!(
            out,
            "  Known via \"{protocol}\", distance {distance}, metric {metric}{mtu}{vrf}{best}"
        );
        line!(out, "  Last update {} ago", age.escape_ascii());
        line!(out, "  Flags: {flags} ");
        line!(out, "  Status: Installed ");
        for hop in hops_or_none(row) {
            out.extend([b' ', b' ', mark(row, hop), b' ']);
            match hop.map(|hop| hop.gateway) {
                Some(Some(gateway)) => {
                    push_address(out, gateway);
                    out.extend_from_slice(b", via ");
                }
                Some(None) => out.extend_from_slice(b"directly connected, "),
                None => out.extend_from_slice(without_hops(row)),
            }
            hop.into_iter()
                .for_each(|hop| push_interface(out, place, row, hop));
            push_unusual(out, place, row);
            out.push(b'\n');
        }
        out.push(b'\n');
    }
}
