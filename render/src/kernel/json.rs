//! `show ip route json`.
//!
//! Its keys are prefixes, and clients take every key for one. So a table that is not synced says that in each route,
//! and at the top only if it has none.

use query::text::{push_decimal, push_prefix};
use rib::Afi;
use rib::fib::{Hop, HopState, Kind};

use super::listing::Layout;
use super::mirror::{Mirror, Section};
use super::request::{Request, TableChoice, VrfChoice};
use super::row::{Place, Row};
use super::spelling;
use crate::clock::push_duration;
use crate::json::{Json, Plain, Word};

/// zebra's bit for a route that the kernel has.
const STATUS_INSTALLED: u8 = 16;
/// Its bit for the route that is used.
const FLAG_SELECTED: u8 = 8;

/// What the tables of a reply are listed under.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nesting {
    None,
    ByVrf,
    ByTable,
}

impl Nesting {
    pub fn of(request: &Request) -> Nesting {
        match (&request.vrf, request.table) {
            (_, TableChoice::All) => Nesting::ByTable,
            (VrfChoice::All, _) => Nesting::ByVrf,
            _ => Nesting::None,
        }
    }

    /// Writes the key of a section, if it has one.
    pub fn write_key(self, json: &mut Json<'_>, section: &Section) {
        match self {
            Nesting::None => {}
            Nesting::ByVrf => _ = json.key_from(section.vrf_name()),
            Nesting::ByTable => _ = json.key_from(Plain(|out| push_decimal(out, section.table))),
        }
    }
}

pub(super) struct Routes {
    nesting: Nesting,
    is_lookup: bool,
    has_sections: bool,
    /// Whether the list of a prefix is open, in the present section.
    has_prefixes: bool,
    has_rows: bool,
}

impl Routes {
    pub fn new(request: &Request, sections: usize) -> Routes {
        let is_lookup = matches!(request.question, super::Question::Route(_));
        let nesting = if is_lookup && sections == 1 {
            Nesting::None
        } else {
            Nesting::of(request)
        };
        Routes {
            nesting,
            is_lookup,
            has_sections: false,
            has_prefixes: false,
            has_rows: false,
        }
    }
}

fn hop(json: &mut Json<'_>, place: &Place<'_>, row: &Row<'_>, hop: &Hop) {
    let (is_active, is_in_fib) = (hop.state == HopState::Up, hop.state != HopState::Dead);
    let flags = u8::from(is_active) | u8::from(is_in_fib) << 1 | u8::from(hop.is_onlink) << 3;
    fields!(json.begin_object(), "flags": flags);
    fields!(json, "fib": is_in_fib.then_some(true));
    match hop.gateway {
        Some(gateway) => fields!(json, "ip": gateway, "afi": Word(Afi::of(gateway).keyword())),
        None => constants!(json, "directlyConnected": true),
    }
    fields!(json, "interfaceIndex": (hop.interface != 0).then_some(hop.interface));
    fields!(json, "interfaceName": place.interface_name(hop), "active": is_active.then_some(true));
    fields!(json, "onLink": hop.is_onlink.then_some(true), "source": row.route.source, "weight": hop.weight);
    json.end_object();
}

/// The one hop that zebra gives a route that drops its packets.
fn discard(json: &mut Json<'_>, kind: Kind) {
    constants!(json.begin_object(), "flags": 3, "fib": true, "unreachable": true);
    match kind {
        Kind::Unreachable => constants!(json, "reject": true),
        Kind::Prohibit => constants!(json, "adminProhibited": true),
        _ => constants!(json, "blackhole": true),
    }
    constants!(json, "active": true, "weight": 1);
    json.end_object();
}

fn hops(json: &mut Json<'_>, place: &Place<'_>, row: &Row<'_>) {
    let discards = usize::from(!row.kind.has_hops() && row.kind != Kind::Throw);
    let count = |is_counted: fn(HopState) -> bool| {
        discards + row.hops.iter().filter(|hop| is_counted(hop.state)).count()
    };
    let group = row.route.object().unwrap_or(0);
    fields!(json, "internalNextHopNum": discards + row.hops.len());
    fields!(json, "internalNextHopActiveNum": count(|state| state == HopState::Up));
    fields!(json, "internalNextHopFibInstalledNum": count(|state| state != HopState::Dead));
    fields!(json, "installedNexthopGroupId": row.is_selected.then_some(group), "receivedNexthopGroupId": group);
    json.key(key!("nexthops")).begin_array();
    if discards > 0 {
        discard(json, row.kind);
    }
    row.hops.iter().for_each(|one| hop(json, place, row, one));
    json.end_array();
}

/// `PREFIX [from PREFIX]`.
#[inline(always)]
pub(super) fn push_destination(out: &mut Vec<u8>, row: &Row<'_>) {
    push_prefix(out, row.prefix);
    if let Some(from) = row.route.from {
        out.extend_from_slice(b" from ");
        push_prefix(out, from);
    }
}

impl Routes {
    fn route(&self, json: &mut Json<'_>, place: &Place<'_>, row: &Row<'_>) {
        let (route, (distance, metric)) = (row.route, row.distance_and_metric());
        let flags = if row.is_selected { FLAG_SELECTED } else { 0 };
        fields!(json.begin_object(), "protocol": Word(spelling::protocol(route.protocol)));
        if row.is_selected {
            constants!(json, "selected": true, "destSelected": true);
        }
        fields!(json, "distance": distance, "metric": metric);
        constants!(json, "installed": true);
        fields!(json, "offloaded": route.is_offloaded.then_some(true), "trapped": route.is_trapped.then_some(true));
        fields!(json, "nexthopGroupId": route.object().unwrap_or(0));
        match &place.section.vrf {
            None if place.vrf_name().is_none() => {}
            None => constants!(json, "vrfId": 0, "vrfName": "default"),
            Some(vrf) => fields!(json, "vrfId": vrf.id, "vrfName": vrf.name.as_str()),
        }
        fields!(json, "uptime": Plain(|out| push_duration(out, place.now.saturating_sub(row.since))));
        fields!(json, "prefix": Plain(|out| push_destination(out, row)), "prefixLen": row.prefix.length());
        fields!(json, "table": place.section.table, "internalStatus": STATUS_INSTALLED, "internalFlags": flags);
        hops(json, place, row);
        if self.is_lookup {
            fields!(json, "flags": flags, "status": STATUS_INSTALLED);
        }
        fields!(json, "type": row.unusual_kind().map(Word), "tos": (route.tos != 0).then_some(route.tos));
        fields!(json, "mayBeGone": place.may_be_gone(row).then_some(true));
        let status = &place.mirror.status;
        let is_synced = status.state == rib::Completeness::Synced;
        if !self.has_rows && (!is_synced || !status.reason.caveats.is_empty()) {
            json.status(status);
        } else if !is_synced {
            fields!(json, "viewState": Word(status.state.name()));
        }
        json.end_object();
    }
}

impl Layout for Routes {
    fn begin(&mut self, out: &mut Vec<u8>, _: &Mirror) {
        Json::new(out).begin_object();
    }

    fn begin_section(&mut self, out: &mut Vec<u8>, section: &Section) {
        if self.nesting != Nesting::None {
            let json = &mut Json::resume(out, std::mem::replace(&mut self.has_sections, true));
            self.nesting.write_key(json, section);
            json.begin_object();
        }
    }

    fn row(&mut self, out: &mut Vec<u8>, place: &Place<'_>, row: &Row<'_>) {
        let json = &mut Json::resume(out, self.has_prefixes);
        if row.opens {
            if self.has_prefixes {
                json.end_array().newline();
            }
            json.key_from(row.prefix).begin_array();
        }
        self.route(json, place, row);
        self.has_prefixes = true;
        self.has_rows = true;
    }

    fn end_section(&mut self, out: &mut Vec<u8>) {
        let json = &mut Json::new(out);
        if std::mem::take(&mut self.has_prefixes) {
            json.end_array().newline();
        }
        if self.nesting != Nesting::None {
            json.end_object().newline();
        }
    }

    fn end(&mut self, out: &mut Vec<u8>, mirror: &Mirror) {
        let json = &mut Json::resume(out, self.has_sections);
        if !self.has_rows && mirror.status.state != rib::Completeness::Synced {
            json.status(&mirror.status);
        }
        json.end_object().newline();
    }
}
