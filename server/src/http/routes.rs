//! The routes, declared once. The router and /openapi.json are both made from them.

use query::{Families, PeerChoice, Style, Subject};
use rib::Family;

use super::{Answer, Call, history, kernel, status, table};
use crate::params::*;

#[derive(Clone, Copy)]
pub enum Handler {
    Table(Style),
    Route,
    Lookup,
    Changes,
    History,
    Sessions,
    Incidents,
    TableOfAll,
    Diff,
    KernelTable,
    Show,
    /// That of these routes.
    Description,
    Plain(fn(&Call<'_>) -> Answer),
    /// The same for one that waits while a router's paths are struck.
    Waiting(fn(&Call<'_>) -> Answer),
}

/// What a route asks of its client and of the daemon.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// It shows nothing of the table, and needs no token.
    Open,
    /// It reads counters, and is answered beyond the limit on connections too.
    Light,
    Heavy,
}

pub struct Route {
    pub path: &'static str,
    pub class: Class,
    pub params: &'static [&'static [Param]],
    pub handler: Handler,
    pub about: &'static str,
}

const fn route(
    path: &'static str,
    class: Class,
    params: &'static [&'static [Param]],
    handler: Handler,
    about: &'static str,
) -> Route {
    Route {
        path,
        class,
        params,
        handler,
        about,
    }
}

const DOCUMENT: &[Param] = &[VIEW, AT, DOCUMENT_FORMAT];

#[rustfmt::skip]
pub static ROUTES: &[Route] = {
    use Class::*;
    use Handler::*;
    &[
        route("/bgp/{afi}", Heavy, TABLE, Table(Style::Plain), "The routes, as `show bgp {afi} json`"),
        route("/bgp/all", Heavy, TABLE_OF_ALL, TableOfAll, "A line for each path of every family"),
        route("/bgp/{afi}/detail", Heavy, TABLE, Table(Style::Detail), "The same, with every attribute"),
        route("/bgp/{afi}/route/{*target}", Heavy, &[&[VIEW, AT], FILTERS, &[FORMAT, FIELDS, COUNT, GROUP_BY]], Route,
            "One prefix, or the longest that holds an address"),
        route("/bgp/{afi}/lookup", Heavy, LOOKUP_BATCH, Lookup, "Many addresses or prefixes of either version of IP, as lines or in CSV"),
        route("/bgp/lookup", Heavy, LOOKUP_BATCH, Lookup, "The same in unicast"),
        route("/bgp/{afi}/changes", Heavy, FEED, Changes, "What has changed since a token"),
        route("/bgp/all/changes", Heavy, FEED, Changes, "The same in every family"),
        route("/bgp/{afi}/history", Heavy, HISTORY, History, "Each change of a span of time, from the archive"),
        route("/bgp/all/history", Heavy, HISTORY, History, "The same in every family"),
        route("/bgp/sessions", Heavy, &[&[VIEW, FROM, UNTIL, LINE_FORMAT]], Sessions, "Each time that a session came or went"),
        route("/bgp/{afi}/diff", Heavy, DIFF, Diff, "The prefixes that differ between two peers, views, times or filters"),
        route("/bgp/all/diff", Heavy, DIFF, Diff, "The same in every family"),
        route("/bgp/{afi}/statistics", Heavy, &[DOCUMENT, SCOPE, FILTERS],
            Plain(|call| table::document(call, Families::Named(call.family), Subject::Statistics)),
            "Figures about a table"),
        route("/bgp/evpn/locate/{*target}", Heavy, &[DOCUMENT, &[VNI, ROUTE_TARGET]], Plain(table::locate),
            "Where a MAC or an address is now"),
        route("/bgp/summary", Light, &[DOCUMENT],
            Plain(|call| table::document(call, Families::Every, Subject::Summary(PeerChoice::default()))),
            "The state and count of each peer"),
        route("/bgp/neighbors", Light, &[DOCUMENT],
            Plain(|call| table::document(call, Families::Bare(Family::Ipv4), Subject::Neighbors(None))),
            "All that is known of each peer"),
        route("/bgp/views", Light, &[&[AT]], Plain(|call| table::document(call, Families::Every, Subject::Views)),
            "The views, with their counts and states"),
        route("/bgp/watches", Light, &[], Waiting(status::watches), "The watches of the configuration, with their counts"),
        route("/incidents", Light, INCIDENTS, Incidents, "Hijacks, leaks and outages, the latest first"),
        route("/kernel/{afi}", Heavy, KERNEL_ROUTES, KernelTable, "The routes of a kernel table, as `show ip route json`"),
        route("/kernel/{afi}/route/{*target}", Heavy, KERNEL_ROUTE, Plain(kernel::route),
            "One prefix of it, or the longest that holds an address"),
        route("/kernel/{afi}/summary", Light, KERNEL_SUMMARY, Plain(kernel::summary), "How many routes each protocol has in it"),
        route("/kernel/{afi}/diff", Heavy, KERNEL_DIFF, Plain(kernel::diff), "Where it differs from BGP's best paths"),
        route("/kernel/status", Light, &[], Plain(kernel::status), "The state of each mirror, and the counts of installed routes"),
        route("/show", Light, SHOW, Show, "Any show command"),
        route("/rpki", Light, &[&[COVERING]], Plain(status::rpki), "The ROAs in use, and those that cover a prefix"),
        route("/archive", Light, &[], Plain(history::status), "What the archive holds, and whether it is recording"),
        route("/metrics", Light, &[&[PEER_METRICS]], Waiting(status::metrics), "Metrics for Prometheus"),
        route("/healthz", Open, &[], Plain(status::health), "Whether the daemon runs"),
        route("/readyz", Open, &[&[SYNCED, VIEW]], Plain(status::readiness), "Whether its table is loaded"),
        route("/openapi.json", Open, &[], Description, "This description"),
    ]
};
