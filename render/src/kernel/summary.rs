//! `show ip route summary` and `show vrf`, which come from counters.

use query::reply::{Reply, fixed, list, written};
use rib::Afi;
use rib::fib::{Count, Protocol};

use super::json::Nesting;
use super::mirror::{Mirror, Section};
use super::request::{Refusal, Request};
use super::{spelling, text};
use crate::json::{Json, Word};

fn counts(mirror: &Mirror, section: &Section, afi: Afi) -> Vec<(Protocol, Count)> {
    mirror
        .fib
        .table(section.table)
        .into_iter()
        .flat_map(|table| table.counts(afi))
        .collect()
}

fn total(counts: &[(Protocol, Count)]) -> u64 {
    counts.iter().map(|(_, count)| count.routes).sum()
}

pub(super) fn json(request: &Request, mirror: Mirror, sections: Vec<Section>) -> Box<dyn Reply> {
    let (afi, nesting) = (request.afi, Nesting::of(request));
    let of_section = move |out: &mut Vec<u8>, section: Section, is_later: bool| {
        let (json, counts) = (
            &mut Json::resume(out, is_later),
            counts(&mirror, &section, afi),
        );
        nesting.write_key(json, &section);
        json.begin_object().key(key!("routes")).begin_array();
        for &(
            protocol,
            Count {
                routes,
                offloaded,
                trapped,
            },
        ) in &counts
        {
            fields!(json.begin_object(), "fib": routes);
            fields!(json, "rib": routes, "fibOffLoaded": offloaded, "fibTrapped": trapped);
            fields!(json, "type": Word(spelling::protocol(protocol)));
            json.end_object();
        }
        json.end_array();
        fields!(json, "routesTotal": total(&counts), "routesTotalFib": total(&counts));
        json.status(&mirror.status);
        json.end_object();
    };
    let (head, tail) = if nesting == Nesting::None {
        ("", "")
    } else {
        ("{", "}")
    };
    list(head.into(), sections, of_section, tail.into())
}

pub(super) fn text(request: &Request, mirror: Mirror, sections: Vec<Section>) -> Box<dyn Reply> {
    let (afi, nesting, head) = (
        request.afi,
        Nesting::of(request),
        written(|out| text::status(out, &mirror.status)),
    );
    let of_section = move |out: &mut Vec<u8>, section: Section, _| {
        let counts = counts(&mirror, &section, afi);
        let row = |out: &mut Vec<u8>, name: &str, routes: u64| {
            line!(out, "{name:20} {routes:<20} {routes:<20} ")
        };
        let place = match (mirror.knows_vrf_of(&section), nesting) {
            (false, _) => format!("table {}", section.table),
            (true, Nesting::ByTable) => {
                format!("vrf {}, table {}", section.vrf_name(), section.table)
            }
            (true, _) => format!("vrf {}", section.vrf_name()),
        };
        line!(out, "{:20} {:20} FIB  ({place})", "Route Source", "Routes");
        counts
            .iter()
            .for_each(|&(protocol, count)| row(out, spelling::protocol(protocol), count.routes));
        line!(out, "------");
        row(out, "Totals", total(&counts));
        out.push(b'\n');
    };
    list(head, sections, of_section, Vec::new())
}

pub(super) fn vrfs(mirror: &Mirror) -> Result<Box<dyn Reply>, Refusal> {
    let names = mirror.fib.names().ok_or(Refusal::UnknownVrfs)?;
    Ok(fixed(written(|out| {
        text::status(out, &mirror.status);
        names
            .vrfs
            .iter()
            .for_each(|vrf| line!(out, "vrf {} id {} table {}", vrf.name, vrf.id, vrf.table));
    })))
}
