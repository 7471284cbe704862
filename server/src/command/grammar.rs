//! The grammar, as data. Parsing, abbreviations, help, completion and docs/commands.md all come from it.
//!
//! In the notation, `[a|b]` is optional, `<a|b>` is a choice, `x...` repeats, `$name` is one of
//! [`PARTS`], and a word in capitals is one of [`PLACEHOLDERS`].

use super::words::Words;
use super::{Command, Failure, build, evpn, kernel};

/// One form of command.
pub struct Rule {
    pub syntax: &'static str,
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "only the reference in docs/ shows it")
    )]
    pub about: &'static str,
    pub build: fn(&Words<'_>) -> Result<Command, Failure>,
}

const fn rule(
    syntax: &'static str,
    about: &'static str,
    build: fn(&Words<'_>) -> Result<Command, Failure>,
) -> Rule {
    Rule {
        syntax,
        about,
        build,
    }
}

pub const RULES: &[Rule] = &[
    rule(
        "$bgp [$filter] $style",
        "The routes of a table",
        build::routes,
    ),
    rule(
        "$bgp <PREFIX|ADDRESS> [bestpath|multipath] [json]",
        "One prefix, or the longest that holds an address",
        build::route,
    ),
    rule(
        "$bgp summary [established|failed] [$peers] [terse] [wide] [json]",
        "The state and count of each peer",
        build::summary,
    ),
    rule(
        "$bgp statistics [json]",
        "Figures about a table",
        build::statistics,
    ),
    rule(
        "$bgp neighbors [ADDRESS] [json]",
        "All that is known of a peer, or of each",
        build::neighbors,
    ),
    rule(
        "$bgp neighbors ADDRESS routes $style",
        "The routes from a peer",
        build::routes,
    ),
    rule(
        "$bgp neighbors ADDRESS $exchanged [PREFIX|detail] [wide|json]",
        "The same, in FRR's shape for what was exchanged",
        build::exchanged,
    ),
    rule(
        "$bgp neighbors ADDRESS prefix-counts [json]",
        "Counts of the routes from a peer",
        build::prefix_counts,
    ),
    rule(
        "$evpn route [detail [$type]|$type [detail]] [json]",
        "EVPN routes, in FRR's other shape",
        evpn::routes,
    ),
    rule(
        "$evpn route rd <RD|all> [$type|mac MAC [ip ADDRESS]|prefix PREFIX] [json]",
        "Those of a distinguisher, or of each, with every attribute",
        evpn::routes,
    ),
    rule(
        "$evpn locate <MAC|ADDRESS> [json]",
        "Where a host is now, whatever the distinguisher",
        evpn::locate,
    ),
    rule(
        "[do] show [ip] bgp <vrfs|views> [json]",
        "The tables that there are",
        build::instances,
    ),
    rule(
        "$route [<$protocol [PREFIX longer-prefixes]|PREFIX longer-prefixes [$protocol]>] [json]",
        "The routes of a kernel table",
        kernel::routes,
    ),
    rule(
        "$route [$protocol] <PREFIX|ADDRESS> [json]",
        "One prefix of it, or the longest that holds an address",
        kernel::route,
    ),
    rule(
        "$route summary [table TABLE] [json]",
        "How many routes each protocol has in it",
        kernel::summary,
    ),
    rule(
        "$route diff [json]",
        "Where it differs from BGP's best paths",
        kernel::diff,
    ),
    rule("[do] show vrf", "The kernel's VRFs", kernel::vrfs),
    rule(
        "[do] show rpki <prefix PREFIX [AS]|prefix-table|cache-connection> [json]",
        "The ROAs that cover a prefix, all ROAs, or their cache",
        build::rpki,
    ),
    rule(
        "[do] show memory [bgpd] [json]",
        "Bytes by kind of structure, and the allocator's figures",
        build::memory,
    ),
    rule(
        "[do] show version",
        "The version of ribstream",
        build::version,
    ),
    rule(
        "[do] terminal length NUMBER",
        "The rows of the shell's pager; 0 turns it off",
        build::page_length,
    ),
    rule("<exit|quit|logout>", "Leaves the shell", |_| {
        Ok(Command::Exit)
    }),
    rule(
        "<enable|disable|end|[no] terminal <paginate|monitor>|terminal width NUMBER>",
        "Accepted, and does nothing",
        build::nothing,
    ),
    rule(
        "[do] <configure|router|neighbor|no|clear|debug|write|copy> [WORD...]",
        "Refused, since the table is read-only",
        build::read_only,
    ),
];

/// Pieces that several rules share.
pub const PARTS: &[(&str, &str)] = &[
    (
        "$bgp",
        "[do] show [ip] bgp [<view|vrf> NAME] [$family] [all]",
    ),
    (
        "$family",
        "<<ipv4|ipv6> [unicast|labeled-unicast|vpn [rd <RD|all>]]|l2vpn evpn [rd <RD|all>]>",
    ),
    ("$evpn", "[do] show [ip] bgp [<view|vrf> NAME] l2vpn evpn"),
    ("$type", "type <ead|macip|multicast|es|prefix|TYPE>"),
    (
        "$filter",
        "<PREFIX longer-prefixes|cidr-only|self-originate|community [$community... [exact-match]]|large-community [LARGE-COMMUNITY... [exact-match]]|regexp PATTERN...|rt RT|rpki <valid|invalid|notfound>>",
    ),
    (
        "$community",
        "<COMMUNITY|no-export|no-advertise|local-AS|no-peer|blackhole|graceful-shutdown|llgr-stale|no-llgr>",
    ),
    (
        "$route",
        "[do] show <ip|ipv6> route [vrf NAME] [table <TABLE|all>]",
    ),
    (
        "$protocol",
        "<kernel|connected|local|static|bgp|ospf|ospf6|isis|rip|ripng|eigrp|nhrp|babel|sharp|pbr|openfabric>",
    ),
    ("$style", "[detail-routes|wide] [json [detail|brief]]"),
    (
        "$peers",
        "<neighbor ADDRESS|remote-as <AS|internal|external>>",
    ),
    (
        "$exchanged",
        "<received-routes|filtered-routes|advertised-routes|bestpath-routes>",
    ),
];

/// A word that the user chooses.
pub struct Placeholder {
    pub name: &'static str,
    pub help: &'static str,
    /// `None` takes any word that is no keyword.
    pub accepts: Option<fn(&str) -> bool>,
}

const fn any(name: &'static str, help: &'static str) -> Placeholder {
    Placeholder {
        name,
        help,
        accepts: None,
    }
}

pub const PLACEHOLDERS: &[Placeholder] = &[
    Placeholder {
        name: "PREFIX",
        help: "A.B.C.D/M or X:X::X:X/M",
        accepts: Some(|word| word.contains('/') && word.parse::<rib::Prefix>().is_ok()),
    },
    Placeholder {
        name: "ADDRESS",
        help: "A.B.C.D or X:X::X:X",
        accepts: Some(|word| !word.contains('/') && word.parse::<std::net::IpAddr>().is_ok()),
    },
    Placeholder {
        name: "NUMBER",
        help: "From 0 to 65535",
        accepts: Some(|word| word.parse::<u16>().is_ok()),
    },
    Placeholder {
        name: "AS",
        help: "An AS number, as in 65000 or 1.10",
        accepts: Some(|word| rib::text::parse_asn(word).is_some()),
    },
    Placeholder {
        name: "TABLE",
        help: "The number of a kernel table",
        accepts: Some(|word| word.parse::<std::num::NonZeroU32>().is_ok()),
    },
    Placeholder {
        name: "RD",
        help: "A route distinguisher, as in 65000:1 or 192.0.2.1:1",
        accepts: Some(|word| !rib::Distinguisher::readings(word).is_empty()),
    },
    Placeholder {
        name: "RT",
        help: "A route target, as in 65000:1",
        accepts: Some(|word| !rib::RouteTarget::readings(word).is_empty()),
    },
    Placeholder {
        name: "MAC",
        help: "XX:XX:XX:XX:XX:XX",
        accepts: Some(|word| word.parse::<rib::Mac>().is_ok()),
    },
    Placeholder {
        name: "TYPE",
        help: "A type of EVPN route, from 1 to 5",
        accepts: Some(|word| {
            word.parse()
                .ok()
                .and_then(rib::RouteType::numbered)
                .is_some()
        }),
    },
    any("NAME", "The name of a view, a router or a VRF, or all"),
    any("COMMUNITY", "AA:NN, or any well-known name"),
    any("LARGE-COMMUNITY", "AA:BB:CC"),
    any(
        "PATTERN",
        "A regular expression, in which _ is the edge of an AS number",
    ),
    any("WORD", "Anything"),
];

/// The help of each keyword.
pub const KEYWORDS: &[(&str, &str)] = &[
    ("advertised-routes", "Routes sent to the peer"),
    ("all", "Every address family, table or distinguisher"),
    ("babel", "Only routes of Babel"),
    ("bestpath", "Only the best path"),
    ("bestpath-routes", "Routes from the peer that are best"),
    ("bgp", "BGP tables and peers, or only routes of BGP"),
    ("bgpd", "Of this daemon"),
    ("blackhole", "Community 65535:666"),
    ("brief", "Prefixes without their paths"),
    ("cache-connection", "The connection to the RTR cache"),
    (
        "cidr-only",
        "Only prefixes that are not of their class's length",
    ),
    ("clear", "Refused: read-only"),
    (
        "community",
        "Only paths with a community, or with all of those given",
    ),
    ("configure", "Refused: read-only"),
    ("connected", "Only the subnets of interfaces"),
    ("copy", "Refused: read-only"),
    ("debug", "Refused: read-only"),
    ("detail", "Every attribute, grouped by prefix"),
    ("detail-routes", "Every attribute of each path"),
    ("diff", "Against BGP's best paths"),
    ("disable", "Does nothing"),
    ("do", "Run the command that follows"),
    ("ead", "Type 1: Ethernet auto-discovery"),
    ("eigrp", "Only routes of EIGRP"),
    ("enable", "Does nothing"),
    ("end", "Does nothing"),
    ("es", "Type 4: Ethernet segments"),
    ("established", "Only peers that are up"),
    ("evpn", "EVPN routes"),
    ("exact-match", "And with no other"),
    ("exit", "Leave the shell"),
    ("external", "Peers in another AS"),
    ("failed", "Only peers that are down"),
    (
        "filtered-routes",
        "Routes from the peer that a policy refused",
    ),
    ("graceful-shutdown", "Community 65535:0"),
    ("internal", "Peers in the local AS"),
    (
        "invalid",
        "A ROA covers the prefix, and none allows the path",
    ),
    (
        "ip",
        "IPv4, unless a family is named; or the address of a host",
    ),
    ("ipv4", "IPv4 routes"),
    ("ipv6", "IPv6 routes"),
    ("isis", "Only routes of IS-IS"),
    ("json", "As JSON"),
    ("kernel", "Only routes that no daemon of FRR made"),
    ("l2vpn", "EVPN routes"),
    ("labeled-unicast", "Prefixes with labels"),
    (
        "large-community",
        "Only paths with a large community, or with all of those given",
    ),
    ("length", "Rows of a page; 0 for no paging"),
    ("llgr-stale", "Community 65535:6"),
    ("local", "Only the host's own addresses"),
    ("local-AS", "Community 65535:65283"),
    ("locate", "Where a MAC or an address is now"),
    ("logout", "Leave the shell"),
    ("longer-prefixes", "The prefix and all inside it"),
    ("mac", "The route of a MAC"),
    ("macip", "Type 2: MACs and their addresses"),
    ("memory", "Where the memory goes"),
    ("monitor", "Does nothing"),
    ("multicast", "Type 3: the routers of each VNI"),
    (
        "multipath",
        "The best path, and the others in the router's Loc-RIB",
    ),
    ("neighbor", "Only this peer; as a command, refused"),
    ("neighbors", "Peers and their routes"),
    ("nhrp", "Only routes of NHRP"),
    ("no", "Negate a command"),
    ("no-advertise", "Community 65535:65282"),
    ("no-export", "Community 65535:65281"),
    ("no-llgr", "Community 65535:7"),
    ("no-peer", "Community 65535:65284"),
    ("notfound", "No ROA covers the prefix"),
    ("openfabric", "Only routes of OpenFabric"),
    ("ospf", "Only routes of OSPFv2"),
    ("ospf6", "Only routes of OSPFv3"),
    ("paginate", "Does nothing"),
    ("pbr", "Only routes of policy-based routing"),
    (
        "prefix",
        "The ROAs that cover a prefix, or EVPN routes of type 5",
    ),
    ("prefix-counts", "Counts of the peer's routes"),
    ("prefix-table", "All ROAs"),
    ("quit", "Leave the shell"),
    ("rd", "Only one route distinguisher"),
    ("received-routes", "Routes that the peer sent"),
    ("regexp", "Only paths whose AS path matches"),
    ("remote-as", "Only peers in an AS"),
    ("rip", "Only routes of RIP"),
    ("ripng", "Only routes of RIPng"),
    ("route", "The kernel's routes, or EVPN's"),
    ("router", "Refused: read-only"),
    ("routes", "Routes from the peer that are in the table"),
    ("rpki", "ROAs, or only paths in an RPKI state"),
    ("rt", "Only paths with a route target"),
    ("self-originate", "Only the router's own routes"),
    ("sharp", "Only routes of sharpd"),
    ("show", "Ask about the table or the daemon"),
    ("static", "Only routes of staticd"),
    ("statistics", "Figures about the table"),
    (
        "summary",
        "The state and count of each peer, or the count of each protocol",
    ),
    ("table", "Another kernel table"),
    ("terminal", "Settings of the terminal"),
    ("terse", "Without the table's figures"),
    ("type", "Only one type of EVPN route"),
    ("unicast", "Plain prefixes"),
    ("valid", "A ROA allows the path"),
    ("version", "The version of ribstream"),
    ("view", "Another table"),
    ("views", "List the views"),
    ("vpn", "VPN routes"),
    ("vrf", "Another table, or list the VRFs"),
    ("vrfs", "List the VRFs"),
    ("wide", "Columns that fit IPv6"),
    ("width", "Does nothing"),
    ("write", "Refused: read-only"),
];
