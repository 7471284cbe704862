//! The columns of a flat line, declared once.

use std::cell::LazyCell;
use std::ops::Range;

use rib::attrs::sid::RouteService;
use rib::attrs::wire::Attribute;
use rib::{AspaState, Attrs, EvpnRoute, Family, Row};

use super::Context;
use crate::cells::{Field, Kind, Line, Syntax};
use crate::communities::{push_community, push_large};
use crate::spelling::{self, labels, origin_name, push_any_extended, push_evpn_ip, push_hex};
use crate::text::{
    push_address, push_destination, push_formatted, push_ipv4, push_ipv6, push_octets,
};
use crate::{Routes, Selection, Views};

/// When a column is in a line whose request names none.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shown {
    Always,
    /// In NDJSON, only if the path has it.
    IfPresent,
    OnRequest,
    /// Always, in the families that have it.
    WithDistinguisher,
    WithLabels,
    InEvpn,
    /// As `IfPresent`, in those.
    IfPresentWithLabels,
    IfPresentInEvpn,
}

impl Shown {
    /// One of the first three.
    fn in_family(self, family: Family) -> Shown {
        match self {
            Shown::Always | Shown::IfPresent => self,
            Shown::WithDistinguisher if family.has_distinguishers() => Shown::Always,
            Shown::WithLabels if !family.is_unicast() => Shown::Always,
            Shown::InEvpn if family == Family::Evpn => Shown::Always,
            Shown::IfPresentWithLabels if !family.is_unicast() => Shown::IfPresent,
            Shown::IfPresentInEvpn if family == Family::Evpn => Shown::IfPresent,
            _ => Shown::OnRequest,
        }
    }
}

fn push_unknown(out: &mut Vec<u8>, Attribute { flags, code, value }: Attribute<'_>) {
    push_formatted(out, format_args!("{code}:{flags:02x}:"));
    push_hex(out, value);
}

macro_rules! columns {
    (|$context:ident, $row:ident, $attrs:ident, $peer:ident, $evpn:ident| $($variant:ident $name:literal $shown:ident $about:literal: $cell:ident($($value:expr),+);)+) => {
        column_enum!("One thing about a path."; $($variant $name $about $cell;)+);

        impl Column {
            fn shown(self) -> Shown {
                [$(Shown::$shown),+][self as usize]
            }

            /// Adds its cell of a row that has these attributes.
            #[inline(always)]
            fn write<'a, S: Syntax>(self, line: &mut Line<'_, S>, $context: &Context, $row: &Row, $attrs: &LazyCell<Attrs<'a>, impl FnOnce() -> Attrs<'a>>) {
                let $evpn = || $row.path.prefix.evpn();
                let $peer = || $context.snapshot.peer($row.path.peer);
                match self {
                    $(Column::$variant => line.$cell(key!($name), $($value),+),)+
                }
            }
        }
    };
}

columns! {
    |context, row, attrs, peer, evpn|
    Prefix "prefix" Always "The destination; in EVPN, as FRR prints it": text(Some(row.path.prefix), push_destination);
    Rd "rd" WithDistinguisher "The route distinguisher":
        text(context.family.has_distinguishers().then(|| row.path.prefix.distinguisher()), |out, rd| rd.push_text(out));
    RouteType "routeType" InEvpn "Of EVPN, from 1 to 5": number(evpn().map(|route| route.route_type() as u8));
    EthernetTag "ethernetTag" InEvpn "Of all types but 4": number(evpn().and_then(EvpnRoute::tag));
    Mac "mac" InEvpn "Of type 2": text(evpn().and_then(EvpnRoute::mac), |out, mac| push_octets(out, &mac.0));
    Ip "ip" InEvpn "The host of type 2, the router of 3 and 4, or the prefix of 5":
        text(evpn().filter(|route| route.ip().is_some()), push_evpn_ip);
    Esi "esi" InEvpn "The Ethernet segment; none if it is 0 in type 2 or 5":
        text(evpn().and_then(|route| route.esi().or(attrs.details().esi)), |out, esi| push_octets(out, &esi.0));
    Vni "vni" InEvpn "The first label as a VNI; none with MPLS or SRv6": number(evpn().and_then(|_| attrs.vnis(row.path.label).next()));
    Labels "labels" WithLabels "From the top of the stack; with VXLAN, the VNIs": numbers(labels(**attrs, context.family, row.path.label));
    Peer "peer" Always "The peer's address": text(Some(peer().address()), push_address);
    PeerAs "peerAs" Always "The peer's AS": number(Some(peer().asn()));
    PathId "pathId" Always "The add-path identifier, or 0": number(Some(row.path.path_id));
    Best "best" Always "Whether it is the best path of its prefix": flag(Some(row.best.is_some()));
    NextHop "nextHop" Always "The global next hop": text(Some(attrs.next_hop(context.family).address), push_address);
    AsPath "asPath" Always "As routers print it": text(Some(attrs.as_path()), |out, path| path.push_text(out));
    OriginAs "originAs" Always "The AS that the route began in; none if the path ends in a set, or is empty and the local AS is not known":
        number(attrs.as_path().origin(context.snapshot.info().local_as));
    Origin "origin" Always "`IGP`, `EGP` or `incomplete`": word(Some(origin_name(attrs.origin())));
    Med "med" Always "MULTI_EXIT_DISC": number(attrs.med());
    LocalPref "localPref" Always "LOCAL_PREF": number(attrs.local_pref(context.snapshot.is_internal(peer())));
    Communities "communities" Always "`AA:NN`, or a well-known name": list(attrs.communities(), push_community);
    LargeCommunities "largeCommunities" Always "`AA:BB:CC`": list(attrs.large_communities(), push_large);
    ExtendedCommunities "extendedCommunities" Always "As in `RT:65000:1`, or in hex":
        list(attrs.extended_communities().iter(), push_any_extended);
    Rpki "rpki" Always "`valid`, `invalid` or `not-found`; none without ROAs": word(spelling::validity(row.path.validity));
    LastUpdate "lastUpdate" Always "When it last changed, in seconds since 1970": number(Some(row.path.updated));
    LinkLocalNextHop "linkLocalNextHop" IfPresent "The second IPv6 next hop":
        text(attrs.next_hop(context.family).link_local, push_ipv6);
    AtomicAggregate "atomicAggregate" IfPresent "`true` with ATOMIC_AGGREGATE":
        flag(attrs.is_atomic_aggregate().then_some(true));
    AggregatorAs "aggregatorAs" IfPresent "The AS of AGGREGATOR": number(attrs.aggregator().map(|(asn, _)| asn));
    AggregatorId "aggregatorId" IfPresent "Its router": text(attrs.aggregator().map(|(_, router)| router), push_ipv4);
    OriginatorId "originatorId" IfPresent "ORIGINATOR_ID": text(attrs.originator_id(), push_ipv4);
    ClusterList "clusterList" IfPresent "CLUSTER_LIST": list(attrs.cluster_list(), push_ipv4);
    OnlyToCustomer "onlyToCustomer" IfPresent "The AS of Only to Customer": number(attrs.only_to_customer());
    Aigp "aigp" IfPresent "The accumulated IGP metric": number(attrs.aigp());
    UnknownAttributes "unknownAttributes" IfPresent "All others, as `CODE:FLAGS:VALUE` with the last two in hex":
        list(attrs.unknown(), push_unknown);
    Srv6Sid "srv6Sid" IfPresentWithLabels "The SID of its SRv6 service, with the bits from its label":
        text(attrs.srv6_service(row.path.prefix, row.path.label).and_then(RouteService::sid), push_ipv6);
    LabelIndex "labelIndex" IfPresentWithLabels "That of its prefix SID": number(attrs.prefix_sid().label_index);
    GatewayIp "gatewayIp" IfPresentInEvpn "The overlay index of type 5": text(attrs.details().gateway, push_address);
    MacSequence "macSequence" IfPresentInEvpn "How often its MAC has moved": number(Some(attrs.mobility().sequence).filter(|&moves| moves > 0));
    StickyMac "stickyMac" IfPresentInEvpn "`true` if it cannot move": flag(attrs.mobility().is_sticky.then_some(true));
    Srv6L3Sid "srv6L3Sid" IfPresentInEvpn "Of type 2, the SID by which its host is routed to":
        text(attrs.srv6_host_service(row.path.prefix).and_then(RouteService::sid), push_ipv6);
    Length "length" OnRequest "That of the prefix; in EVPN, of a host or a subnet":
        number(row.path.prefix.reached().map(|ip| ip.length()));
    AsPathLength "asPathLength" OnRequest "As best-path selection counts it": number(Some(attrs.hops()));
    UpstreamAs "upstreamAs" OnRequest "The AS before the origin, whatever that prepends": number(attrs.as_path().upstream());
    NeighborAs "neighborAs" OnRequest "The first AS of the path, outside any confederation": number(attrs.as_path().neighbor());
    Aspa "aspa" OnRequest "`valid`, `invalid` or `unknown`; none without ASPAs, or without the neighbor's role":
        word(context.snapshot.aspa(&row.path).state().map(AspaState::name));
    AspaReason "aspaReason" OnRequest "The hop that fails, the AS that has no ASPA, or why there is no state":
        text(Some(context.snapshot.aspa(&row.path)), |out, reason| push_formatted(out, format_args!("{reason}")));
    SelectionReason "selectionReason" OnRequest "Why it is the best path": word(row.best.map(spelling::selection_reason));
    Stale "stale" OnRequest "Whether it dates from a connection that is gone": flag(Some(row.path.is_stale));
    FilteredReason "filteredReason" OnRequest "Why a policy refused it": word(context.filtered_reason(row));
    PeerDescription "peerDescription" OnRequest "From the configuration": foreign(peer().description.as_deref());
    PeerRouterId "peerRouterId" OnRequest "The peer's BGP identifier": text(Some(peer().router_id()), push_ipv4);
    View "view" OnRequest "The name of its view": foreign(Some(&context.snapshot.label()));
    Router "router" OnRequest "The name of its router; none unless it comes over BMP": foreign(context.snapshot.router());
    Family "family" OnRequest "As in `ipv4` or `evpn`": word(Some(context.family.keyword()));
}

impl Column {
    /// Whether it has a list of values.
    pub fn is_list(self) -> bool {
        matches!(self.kind(), Kind::Texts | Kind::Numbers)
    }

    /// Whether it takes ASPAs.
    pub fn is_of_aspa(self) -> bool {
        matches!(self, Column::Aspa | Column::AspaReason)
    }

    /// Whether it takes a ranking of the paths of a prefix.
    pub(crate) fn is_of_ranking(self) -> bool {
        matches!(self, Column::Best | Column::SelectionReason)
    }

    /// Whether it shows an attribute or a label, which no other such column shows.
    pub(crate) fn is_attribute(self) -> bool {
        use Column::*;
        let is_derived = matches!(
            self,
            Vni | Best | OriginAs | Rpki | LastUpdate | MacSequence | StickyMac
        );
        self.shown() != Shown::OnRequest && !self.names_the_path() && !is_derived
    }

    /// Whether the usual line of a family has it.
    pub(crate) fn is_in(self, family: Family) -> bool {
        self.shown().in_family(family) != Shown::OnRequest
    }

    /// Whether it says which path a line is about, and so is the same before and after a change.
    pub(crate) fn names_the_path(self) -> bool {
        matches!(self.basis(), Basis::Prefix | Basis::Peer) || self == Column::PathId
    }

    pub(crate) fn basis(self) -> Basis {
        use Column::*;
        match self {
            Prefix | Rd | RouteType | EthernetTag | Mac | Ip | Length => Basis::Prefix,
            Peer | PeerAs | PeerDescription | PeerRouterId | View | Router | Family => Basis::Peer,
            NextHop | AsPath | OriginAs | Origin | Med | LocalPref | Communities
            | LargeCommunities | ExtendedCommunities | LinkLocalNextHop | AtomicAggregate
            | AggregatorAs | AggregatorId | OriginatorId | ClusterList | OnlyToCustomer | Aigp
            | UnknownAttributes | LabelIndex | GatewayIp | MacSequence | StickyMac
            | AsPathLength | UpstreamAs | NeighborAs | Aspa | AspaReason => Basis::Attributes,
            Esi | Vni | Labels | PathId | Best | Rpki | LastUpdate | Srv6Sid | Srv6L3Sid
            | SelectionReason | Stale | FilteredReason => Basis::Path,
        }
    }
}

/// What the value of a column depends on, within one table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    Prefix,
    Peer,
    /// The set of attributes, and the peer.
    Attributes,
    Path,
}

/// The columns of one reply.
#[derive(Clone)]
pub struct Columns {
    /// In their order.
    pub list: Vec<Column>,
    /// How many of the first are written even if they are empty.
    dense: usize,
}

impl Columns {
    /// Adds the cells of a row.
    #[inline(always)]
    pub fn write<S: Syntax>(&self, line: &mut Line<'_, S>, context: &Context, row: &Row) {
        let attrs = LazyCell::new(|| context.snapshot.attrs(row.path.attrs));
        self.write_some(0..self.list.len(), line, context, row, &attrs);
    }

    /// Adds those at some places. Finding the attributes takes two cache misses, which many lines are spared.
    #[inline(always)]
    pub(crate) fn write_some<'a, S: Syntax>(
        &self,
        places: Range<usize>,
        line: &mut Line<'_, S>,
        context: &Context,
        row: &Row,
        attrs: &LazyCell<Attrs<'a>, impl FnOnce() -> Attrs<'a>>,
    ) {
        for at in places {
            line.is_sparse = at >= self.dense;
            self.list[at].write(line, context, row, attrs);
        }
    }

    /// These, each of which is written even if it is empty.
    pub fn listed(list: Vec<Column>) -> Columns {
        Columns {
            dense: list.len(),
            list,
        }
    }

    /// The same and then some more, each of which is left out of a line with keys if it is empty.
    pub(crate) fn and_if_present(mut self, more: impl Iterator<Item = Column>) -> Columns {
        self.list.extend(more);
        self
    }

    /// The name and type of each.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.list
            .iter()
            .map(|column| Field::new(column.name(), column.kind()))
    }

    /// Whether any takes a ranking of the paths of a prefix.
    pub fn shows_best(&self) -> bool {
        self.list.iter().any(|column| column.is_of_ranking())
    }

    /// Those of them that are such.
    pub fn only(&self, is_kept: impl Fn(Column) -> bool) -> Columns {
        let dense = self.list[..self.dense]
            .iter()
            .filter(|&&column| is_kept(column))
            .count();
        Columns {
            list: self
                .list
                .iter()
                .copied()
                .filter(|&column| is_kept(column))
                .collect(),
            dense,
        }
    }

    /// Adds the cells of a path of which nothing is known but which it is.
    pub fn write_unknown<S: Syntax>(&self, line: &mut Line<'_, S>, context: &Context, row: &Row) {
        for (at, &column) in self.list.iter().enumerate() {
            line.is_sparse = at >= self.dense;
            if column.names_the_path() {
                Columns {
                    list: vec![column],
                    dense: 1,
                }
                .write(line, context, row);
            } else {
                line.word(column.key(), None);
            }
        }
    }

    /// Adds the cells that tell a table, for a line that has no path. Any other is left out, or empty.
    pub(crate) fn write_table<S: Syntax>(&self, line: &mut Line<'_, S>, context: &Context) {
        for column in &self.list {
            match column {
                Column::View => line.foreign(column.key(), Some(&context.snapshot.label())),
                Column::Router => line.foreign(column.key(), context.snapshot.router()),
                _ => line.pad(1),
            }
        }
    }

    /// Those that are `named`, or else the usual ones of a selection in one family.
    pub fn of(selection: &Selection, named: Option<&[Column]>, family: Family) -> Columns {
        if let Some(list) = named.filter(|list| !list.is_empty()) {
            return Columns::listed(list.into());
        }
        let is_usual = |column: &Column| match column {
            Column::View => selection.views.are_several(),
            Column::Router => matches!(selection.views, Views::Listed(_)),
            Column::Family => selection.families.list().len() > 1,
            Column::FilteredReason => matches!(selection.routes, Routes::Exchanged(..)),
            other => other.is_in(family),
        };
        let list: Vec<Column> = Column::ALL.iter().copied().filter(is_usual).collect();
        Columns {
            dense: list
                .iter()
                .filter(|column| column.shown().in_family(family) == Shown::Always)
                .count(),
            list,
        }
    }

    /// The same for rows without keys, which must have the same columns in all of some families.
    pub fn shared(selection: &Selection, named: Option<&[Column]>, families: &[Family]) -> Columns {
        let each: Vec<Columns> = families
            .iter()
            .map(|&family| Columns::of(selection, named, family))
            .collect();
        let is_in_any = |column: &Column| each.iter().any(|columns| columns.list.contains(column));
        match &each[..] {
            [first, ..] if named.is_some() => first.clone(),
            _ => Columns {
                list: Column::ALL.iter().copied().filter(is_in_any).collect(),
                dense: 0,
            },
        }
    }
}
