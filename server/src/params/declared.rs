//! Every parameter, declared once. Parsing, error messages, /openapi.json and the flags of `show` come from here.

use query::{Column, Format};

/// What a parameter takes. A text says what is expected.
#[derive(Clone, Copy)]
pub enum Kind {
    Text(&'static str),
    /// Several, repeated or with commas between them.
    List(&'static str),
    /// Several, only by repeating, since a comma is part of a value.
    Patterns(&'static str),
    Choice(&'static [&'static str]),
    /// Several, as a list.
    Choices(&'static [&'static str]),
    Switch,
    /// A filter that is true or false.
    Truth,
    Count,
    Time,
}

#[derive(Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
    pub about: &'static str,
}

macro_rules! params {
    ($($constant:ident $name:literal $kind:expr, $about:literal;)+) => {
        $(pub const $constant: Param = Param { name: $name, kind: $kind, about: $about };)+
    };
}

/// Declares some filters, a list of them, and a list of their twins for the other side of a diff.
macro_rules! filters {
    ($list:ident $twins:ident: $($constant:ident $name:literal $kind:expr, $about:literal;)+) => {
        params! { $($constant $name $kind, $about;)+ }
        pub const $list: &[Param] = &[$($constant),+];
        pub const $twins: &[Param] = &[$(Param {
            name: concat!("against-", $name),
            kind: $kind,
            about: concat!("Compare with the same query with this in place of ", $name),
        }),+];
    };
}

const AN_ADDRESS: &str = "an IPv4 or IPv6 address";
pub const A_TIME: &str = "a date or a time in ISO 8601, as in 2026-01-31 or 2026-01-31T12:00:00Z, seconds since 1970, a distance such as -1h, or now";
const AN_AS: &str = "an AS number, as in 13335, AS13335 or 1.10, or a range, as in 64512-65534";
const AN_ORIGIN: &str =
    "an AS number, as in 13335, AS13335 or 1.10, a range, as in 64512-65534, or none";
const SOME_VIEWS: &str =
    "a name, several with commas between, a pattern as in edge* or */loc-rib, routers, or all";
const A_METRIC: &str = "a number, a range, as in 100-200 or 100-, or none";
const A_PREFIX: &str = "an address or a prefix, as in 192.0.2.0/24";

params! {
    VIEW "view" Kind::Text(SOME_VIEWS), "A view, a router or a VRF other than the default; several, as in a,b or edge*; routers; or all";
    LOOKUP_MATCH "match" Kind::Choice(&["exact", "longest", "longer", "shorter"]), "How each line selects";
    COLUMN "column" Kind::Text("headings, or numbers from 1"), "Of CSV: the columns of addresses, with commas between; by default, one called ip or the like, or the first that has any";
    HEADER "header" Kind::Choice(&["true", "false"]), "Of CSV: whether the first row names the columns; by default it does if it has no address";
    SKIP "skip" Kind::Count, "Of a later batch of a file: so many of its first rows only repeat the file's start, and get no answer";
    FIRST_LINE "first-line" Kind::Count, "With skip: the number of the line after those rows";
    FORMAT "format" Kind::Choice(&Format::NAMES), "How the reply is spelled";
    DOCUMENT_FORMAT "format" Kind::Choice(&["json", "text"]), "How the reply is spelled";
    LINE_FORMAT "format" Kind::Choice(&["ndjson", "csv", "parquet", "arrow"]), "How the reply is spelled";
    FEED_FORMAT "format" Kind::Choice(&["ndjson", "sse"]), "Lines of JSON, or server-sent events";
    FIELDS "fields" Kind::Choices(Column::NAMES), "The columns of ndjson, csv, parquet and arrow";
    LIMIT "limit" Kind::Count, "At most this many prefixes, or groups";
    AFTER "after" Kind::Text("a prefix, in VPN and EVPN after its distinguisher, as in 65000:1:192.0.2.0/24"), "Only the prefixes after this one, the last of the page before";
    COUNT "count" Kind::Switch, "Only count the prefixes and paths";
    GROUP_BY "group-by" Kind::List("one or two columns, as in originAs, upstreamAs, length, community, peer or rpki"),
        "A line for each value of one or two columns, with its prefixes and paths, the most paths first; limit keeps the top";
    GROUP_CHANGES_BY "group-by" Kind::List("one or two of the columns, op, and a span of time, as in prefix, peer or time:5m"),
        "A line for each value of one or two columns, with its changes, the most first; limit keeps the top";
    AT "at" Kind::Time, "The table after every change up to and including this time";
    AGAINST_VIEW "against-view" Kind::Text(SOME_VIEWS), "Compare with the same query in these views or routers";
    AGAINST_AT "against-at" Kind::Time, "Compare with the same query at this time";
    OP "op" Kind::Choices(&query::diff::Op::NAMES), "Of a diff: only such differences";
    COMPARED "fields" Kind::Choices(Column::NAMES), "The columns that are compared, and shown for both sides; by default originAs between two peers, and else all attributes";
    DIFF_FORMAT "format" Kind::Choice(&["ndjson", "csv", "text", "parquet", "arrow"]), "How the reply is spelled";
    MOST_DIFFERENCES "limit" Kind::Count, "The differences of at most this many prefixes, or this many groups";
    GROUP_DIFFERENCES_BY "group-by" Kind::List("one or two of the columns and op, as in originAs or peer"),
        "A line for each value of one or two columns, with its differences, the most first; limit keeps the top";
    COUNT_DIFFERENCES "count" Kind::Switch, "Only count the three kinds of difference";
    FROM "from" Kind::Time, "The first time; by default, the start of the archive";
    UNTIL "until" Kind::Time, "The last time; by default, its end";
    ORDER "order" Kind::Choice(&["prefix", "time"]), "By prefix, which is the default and the faster, or as they happened";
    MOST_CHANGES "limit" Kind::Count, "At most this many changes, or groups";
    PAGE_END "after" Kind::Text("the end of the page before, as its Link or its nextAfter has it"), "Only the changes after this place";
    COUNT_CHANGES "count" Kind::Switch, "Only count the changes";
    SINCE "since" Kind::Text("the token in the ETag of a dump, or in a sync line"), "The version to go on from; with follow, the present one by default";
    FOLLOW "follow" Kind::Switch, "Keep the reply open, and send changes as they happen";
    SYNCED "synced" Kind::Switch, "Be ready only when the views are synced";
    COMMAND "cmd" Kind::Text("a command, as in show bgp summary"), "A show command";
    ROUTER "router" Kind::Text(AN_ADDRESS), "Of kernel tables: those of the zebra that connects from here";
    VRF "vrf" Kind::Text("the name of a VRF"), "Of kernel tables: a VRF other than the default, or all";
    KERNEL_TABLE "table" Kind::Text("a number from 1, main, local or all"), "Of kernel tables: one other than the main one, or all";
    PROTOCOL "protocol" Kind::List("a name such as bgp, kernel or connected, or a number up to 255"), "Of kernel tables: only routes of this protocol";
    KERNEL_FORMAT "format" Kind::Choice(&["json", "text", "ndjson", "csv", "parquet", "arrow"]), "How the reply is spelled";
    KERNEL_FIELDS "fields" Kind::Choices(render::kernel::Column::NAMES), "The columns of ndjson, csv, parquet and arrow";
    GROUP_ROUTES_BY "group-by" Kind::List("one or two columns, as in protocol, nextHop or interface"),
        "A line for each value of one or two columns, with its prefixes and routes, the most first; limit keeps the top";
    PEER_METRICS "peers" Kind::Choice(&["all", "brief", "none"]), "Which series each peer has; by default all, and brief with more than 2000 peers";
    KIND "kind" Kind::Choices(&alerts::Kind::NAMES), "Only incidents of these kinds";
    OPEN "open" Kind::Truth, "Only the incidents that last; with false, only those that have ended";
    INCIDENTS_FROM "from" Kind::Time, "Run the rules over the archive from this time, in place of listing what the daemon has found";
    INCIDENTS_UNTIL "until" Kind::Time, "The same until this time";
    MOST_INCIDENTS "limit" Kind::Count, "At most this many, the latest first";
    INCIDENT_FORMAT "format" Kind::Choice(&["json", "ndjson", "text"]), "How the reply is spelled";
    COVERING "prefix" Kind::Text(A_PREFIX), "List the ROAs that cover this prefix";
}

filters! {
    SCOPE AGAINST_SCOPE:
    PREFIX "prefix" Kind::List(A_PREFIX), "Only what this prefix or address selects";
    MATCH "match" Kind::Choice(&["exact", "longest", "longer", "shorter", "more-specific"]),
        "How a prefix selects; longer and shorter include the prefix itself, and more-specific leaves out all that are listed";
}

filters! {
    FILTERS AGAINST_FILTERS:
    LENGTH "length" Kind::List("a length from 0 to 128, or a range, as in 25-32 or 25-"), "Only prefixes of this length";
    PEER "peer" Kind::List(AN_ADDRESS), "Only paths from this peer";
    PEER_AS "peer-as" Kind::List(AN_AS), "Only paths from a peer in this AS";
    NEXT_HOP "next-hop" Kind::List(AN_ADDRESS), "Only paths with this next hop";
    ORIGIN_AS "origin-as" Kind::List(AN_ORIGIN), "Only paths that began in this AS";
    NEIGHBOR_AS "neighbor-as" Kind::List(AN_ORIGIN), "Only paths whose first AS is this, and so their internal copies too";
    AS_PATH "as-path" Kind::Patterns("a regular expression, as in _13335$"), "Only paths whose AS path matches; _ is the edge of an AS number";
    AS_PATH_LENGTH "as-path-length" Kind::List("a number, or a range, as in 1-3 or 10-"), "Only paths whose AS path has this length";
    MED "med" Kind::List(A_METRIC), "Only paths with this MED";
    LOCAL_PREF "local-pref" Kind::List(A_METRIC), "Only paths with this local preference";
    COMMUNITY "community" Kind::List("AA:NN, each from 0 to 65535 or *, or a name such as no-export"), "Only paths with this community";
    LARGE_COMMUNITY "large-community" Kind::List("AA:BB:CC, each from 0 to 4294967295 or *"), "Only paths with this large community";
    EXTENDED_COMMUNITY "extended-community"
        Kind::List("RT:65000:1, SoO:65000:*, ET:8, Color:100, OVS:valid, MM:*, Rmac:MAC, LB:*, or hex, as in 0x8006*"),
        "Only paths with this extended community";
    RD "rd" Kind::List("a route distinguisher, as in 65000:1 or 192.0.2.1:1"), "Of VPN and EVPN: only routes with this distinguisher";
    ROUTE_TARGET "route-target" Kind::List("a route target, as in 65000:1 or 192.0.2.1:1"), "Only paths with this route target";
    ROUTE_TYPE "route-type" Kind::List("a number from 1 to 5, or ead, macip, multicast, es or prefix"), "Of EVPN: only routes of this type";
    MAC "mac" Kind::List("a MAC, as in 02:00:00:00:0a:01"), "Of EVPN: only routes for this MAC";
    VNI "vni" Kind::List("a number from 0 to 16777215, or a range"), "Of EVPN: only paths with this VNI, of a bridge or of a VRF";
    RPKI "rpki" Kind::List("one of valid, invalid, not-found"), "Only paths in this RPKI state: valid, invalid or not-found";
    ASPA "aspa" Kind::List("one of valid, invalid, unknown, none"), "Only paths in this ASPA state: valid, invalid, unknown, or none if they have no state";
    STALE "stale" Kind::Truth, "Only paths that date from a connection that is gone; with false, only the others";
    CHANGED_SINCE "changed-since" Kind::Time, "Only paths that were last announced at this time or later";
    BEST "best" Kind::Truth, "Only the best path of each prefix; with false, only the others";
}

/// FRR's names of the types of EVPN routes, in order.
pub const ROUTE_TYPE_NAMES: [&str; 5] = ["ead", "macip", "multicast", "es", "prefix"];

/// All that a list of routes takes.
pub const TABLE: &[&[Param]] = &[
    &[VIEW, AT],
    SCOPE,
    FILTERS,
    &[FORMAT, FIELDS, LIMIT, AFTER, COUNT, GROUP_BY],
];
/// The same in every family, which has only lines.
pub const TABLE_OF_ALL: &[&[Param]] = &[
    &[VIEW, AT],
    SCOPE,
    FILTERS,
    &[LINE_FORMAT, FIELDS, LIMIT, COUNT, GROUP_BY],
];
/// All that the change feed takes.
pub const FEED: &[&[Param]] = &[
    &[SINCE, FOLLOW, VIEW],
    SCOPE,
    FILTERS,
    &[FEED_FORMAT, FIELDS],
];
/// All that a bulk lookup takes.
pub const LOOKUP: &[&[Param]] = &[
    &[VIEW, AT, LOOKUP_MATCH, COLUMN, HEADER],
    FILTERS,
    &[LINE_FORMAT, FIELDS],
];
/// The command cuts a file into batches itself, and so has no such flags.
pub const LOOKUP_BATCH: &[&[Param]] = &[LOOKUP[0], LOOKUP[1], LOOKUP[2], &[SKIP, FIRST_LINE]];
const AGAINST: &[Param] = &[AGAINST_VIEW, AGAINST_AT];
const OF_DIFFERENCES: &[Param] = &[
    OP,
    DIFF_FORMAT,
    COMPARED,
    MOST_DIFFERENCES,
    AFTER,
    COUNT_DIFFERENCES,
    GROUP_DIFFERENCES_BY,
];
/// All that a diff takes.
pub const DIFF: &[&[Param]] = &[
    &[VIEW, AT],
    AGAINST,
    SCOPE,
    FILTERS,
    AGAINST_SCOPE,
    AGAINST_FILTERS,
    OF_DIFFERENCES,
];
/// All that one of two files takes.
pub const FILE_DIFF: &[&[Param]] = &[
    SCOPE,
    FILTERS,
    AGAINST_SCOPE,
    AGAINST_FILTERS,
    OF_DIFFERENCES,
];
/// All that a list of changes takes.
pub const HISTORY: &[&[Param]] = &[
    &[VIEW, FROM, UNTIL],
    SCOPE,
    FILTERS,
    &[
        FORMAT,
        FIELDS,
        ORDER,
        MOST_CHANGES,
        PAGE_END,
        COUNT_CHANGES,
        GROUP_CHANGES_BY,
    ],
];

/// All that a list of incidents takes.
pub const INCIDENTS: &[&[Param]] = &[&[
    KIND,
    OPEN,
    INCIDENTS_FROM,
    INCIDENTS_UNTIL,
    MOST_INCIDENTS,
    INCIDENT_FORMAT,
]];

/// Which kernel table.
const KERNEL_PLACE: &[Param] = &[ROUTER, VRF, KERNEL_TABLE];
/// What the requests about the kernel's tables take.
pub const KERNEL_ROUTES: &[&[Param]] = &[
    KERNEL_PLACE,
    SCOPE,
    &[
        PROTOCOL,
        KERNEL_FORMAT,
        KERNEL_FIELDS,
        LIMIT,
        AFTER,
        COUNT,
        GROUP_ROUTES_BY,
    ],
];
pub const KERNEL_ROUTE: &[&[Param]] = &[
    KERNEL_PLACE,
    &[PROTOCOL, KERNEL_FORMAT, KERNEL_FIELDS, COUNT],
];
pub const KERNEL_SUMMARY: &[&[Param]] = &[KERNEL_PLACE, &[DOCUMENT_FORMAT]];
pub const KERNEL_DIFF: &[&[Param]] = &[
    KERNEL_PLACE,
    SCOPE,
    &[VIEW, PROTOCOL, KERNEL_FORMAT, AFTER, COUNT],
];

/// All that some `show` command takes.
pub const SHOW: &[&[Param]] = &[
    &[COMMAND, VIEW, AT],
    SCOPE,
    FILTERS,
    &[FORMAT, FIELDS, LIMIT, AFTER, COUNT, GROUP_BY],
    AGAINST,
    AGAINST_SCOPE,
    AGAINST_FILTERS,
    &[OP],
    KERNEL_PLACE,
    &[PROTOCOL],
];
