//! The one request type that HTTP, the vty socket and the command line parse into.

use std::net::IpAddr;

use rib::{
    Afi, Aspect, Catalog, ChosenView, DEFAULT_VIEW, Destination, Family, Filter, KeyFilter,
    OfPrefix, Prefix, PrefixSet, Reach, Rib, Scope, Snapshots, Status, Time, View, ViewId, Wanted,
};

use crate::diff::Against;
use crate::{Column, Grouping};

/// Which views a request is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Views {
    /// The default view.
    #[default]
    Default,
    /// The view or VRF of this name.
    Named(String),
    /// The instances of the default router, or else every view, each under its name.
    All,
    /// Every view, each under its name.
    Every,
}

impl Views {
    /// Whether it may stand for more than one.
    pub fn are_several(&self) -> bool {
        matches!(self, Views::All | Views::Every)
    }
}

/// Which families a request is about, and whether the reply names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Families {
    /// One family's document alone.
    Bare(Family),
    /// One family's document under its name.
    Named(Family),
    /// Those of one version of IP that the view has, each under its name.
    Of(Afi),
    /// IPv4 and IPv6 unicast, each under its name.
    Unicast,
    /// All that it has, each under its name.
    Every,
}

impl Families {
    /// Each that it may be about, in FRR's order.
    pub fn list(self) -> &'static [Family] {
        use Family::*;
        const ORDER: &[Family; Family::COUNT] =
            &[Ipv4, Ipv4Vpn, Ipv4Labeled, Ipv6, Ipv6Vpn, Ipv6Labeled, Evpn];
        let found = match self {
            Families::Bare(family) | Families::Named(family) => {
                ORDER.chunks(1).find(|one| one[0] == family)
            }
            Families::Of(afi) => ORDER
                .chunk_by(|a, b| a.afi() == b.afi())
                .find(|some| some[0].afi() == Some(afi)),
            Families::Unicast => Some(&Family::UNICAST[..]),
            Families::Every => None,
        };
        found.unwrap_or(ORDER)
    }

    /// Those that it is about in one view.
    pub fn in_view(self, view: &View) -> Vec<Family> {
        let list = self.list();
        list.iter()
            .copied()
            .filter(|&family| list.len() == 1 || view.has_family(family))
            .collect()
    }
}

/// How a reply is spelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// FRR's JSON.
    #[default]
    Json,
    /// FRR's text.
    Text,
    /// A JSON object on a line, for each path.
    Ndjson,
    /// A row of RFC 4180, for each path.
    Csv,
    /// TABLE_DUMP_V2.
    Mrt,
    /// A row of Parquet, for each path.
    Parquet,
}

impl Format {
    /// Every format, in the order of [`NAMES`](Self::NAMES).
    pub const ALL: [Format; 6] = [
        Format::Json,
        Format::Text,
        Format::Ndjson,
        Format::Csv,
        Format::Mrt,
        Format::Parquet,
    ];
    /// How requests name them.
    pub const NAMES: [&str; 6] = ["json", "text", "ndjson", "csv", "mrt", "parquet"];

    /// Whether it has a row of columns for each path.
    pub fn is_flat(self) -> bool {
        matches!(self, Format::Ndjson | Format::Csv | Format::Parquet)
    }
}

/// How much a list of routes says about each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// The main attributes of each path.
    #[default]
    Plain,
    /// The same, in text columns that fit IPv6.
    Wide,
    /// Everything about each path: `detail json`.
    Detail,
    /// The same, inside a document for each prefix: `json detail`.
    Grouped,
    /// Prefixes without their paths: `json brief`.
    Brief,
}

/// The shapes of FRR's `show bgp l2vpn evpn route`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvpnStyle {
    /// With no more words.
    Plain,
    /// `detail`.
    Detail,
    /// `rd RD`.
    InOne,
    /// `rd all`.
    InEach,
    /// `rd RD mac MAC`, or the same with `prefix`.
    OneRoute,
}

/// Which of a neighbour's routes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Those that it sent.
    Received,
    /// Those of them that are best.
    Best,
    /// Those of them that a policy refused.
    Filtered,
    /// Those that were sent to it.
    Advertised,
}

impl Direction {
    fn name(self) -> &'static str {
        match self {
            Direction::Received => "received",
            Direction::Best => "best",
            Direction::Filtered => "filtered",
            Direction::Advertised => "advertised",
        }
    }
}

/// The states of the peers that a summary lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PeerStates {
    /// Every one.
    #[default]
    All,
    /// Those that are up.
    Established,
    /// Those that are not.
    Failed,
}

/// What the peers that a summary lists have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerMatch {
    /// This address.
    Address(IpAddr),
    /// This AS.
    Asn(u32),
    /// The local AS.
    Internal,
    /// Any other.
    External,
}

/// Which peers a summary lists, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PeerChoice {
    /// In which states.
    pub states: PeerStates,
    /// `None` is all.
    pub only: Option<PeerMatch>,
    /// Whether the text leaves out the table's figures.
    pub is_terse: bool,
}

/// Which paths a list holds.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only what these prefixes select. `None` is the whole table.
    pub prefixes: Option<(Reach, Vec<Prefix>)>,
    /// Only such keys.
    pub keys: KeyFilter,
    /// Only such paths.
    pub filter: Filter,
    /// Only the prefixes after this one.
    pub after: Option<Destination>,
    /// Only this many prefixes.
    pub limit: Option<u64>,
}

impl Query {
    /// A filter that keeps the same paths of a whole table. Longest matches are taken for all that cover.
    pub fn into_filter(self) -> Filter {
        let (
            KeyFilter {
                distinguishers,
                route_types,
                macs,
                ..
            },
            mut filter,
        ) = (self.keys, self.filter);
        let conditions = [
            self.prefixes
                .map(|(reach, prefixes)| OfPrefix::Selected(PrefixSet::new(reach, prefixes))),
            (!distinguishers.is_empty()).then_some(OfPrefix::Distinguisher(distinguishers)),
            (!route_types.is_empty()).then_some(OfPrefix::RouteType(route_types)),
            (!macs.is_empty()).then_some(OfPrefix::Mac(macs)),
        ];
        filter
            .of_prefix
            .extend(conditions.into_iter().flatten().map(Into::into));
        filter
    }

    /// Its prefixes of one family.
    pub fn scope(&self, family: Family) -> Scope {
        let (reach, prefixes) = self
            .prefixes
            .clone()
            .unwrap_or_else(|| (Reach::Longer, Scope::all(family).prefixes));
        Scope {
            family,
            reach,
            prefixes,
            keys: self.keys.clone(),
            after: self.after,
        }
    }
}

/// What a request asks for.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    /// The paths of the query, and if a neighbour is named, only its.
    Routes(Option<IpAddr>, Style),
    /// The paths of the query's one prefix. It is refused if there are none.
    Route,
    /// The paths of the query, which is about EVPN.
    EvpnRoutes(EvpnStyle),
    /// Where the hosts of the query are now.
    Location,
    /// The routes exchanged with a neighbour.
    Exchanged(IpAddr, Direction, Style),
    /// The counts of a neighbour's routes.
    PrefixCounts(IpAddr),
    /// A line or object for each peer.
    Summary(PeerChoice),
    /// All that is known of one neighbour, or of each.
    Neighbors(Option<IpAddr>),
    /// Figures about the table.
    Statistics,
    /// The list of VRFs.
    Vrfs,
    /// The list of views.
    Views,
}

impl Subject {
    /// Whether its reply is a list of paths.
    pub fn lists_routes(self) -> bool {
        matches!(
            self,
            Subject::Routes(..) | Subject::Route | Subject::EvpnRoutes(_) | Subject::Exchanged(..)
        )
    }

    /// Whether its reply may take a walk of the table.
    pub fn walks(self) -> bool {
        self.lists_routes()
            || matches!(
                self,
                Subject::PrefixCounts(_) | Subject::Statistics | Subject::Location
            )
    }

    /// What it wants to know of a view.
    pub fn aspect(self) -> Aspect {
        match self {
            Subject::Exchanged(_, Direction::Received | Direction::Filtered, _) => Aspect::Received,
            Subject::Exchanged(_, Direction::Advertised, _) => Aspect::Advertised,
            Subject::Summary(_) | Subject::Neighbors(_) | Subject::Vrfs => Aspect::Peers,
            _ => Aspect::Routes,
        }
    }
}

/// A question about the table.
#[derive(Clone, Debug)]
pub struct Request {
    /// Which views.
    pub views: Views,
    /// Which families.
    pub families: Families,
    /// What of them.
    pub subject: Subject,
    /// Which paths, if the subject lists any.
    pub query: Query,
    /// In which spelling.
    pub format: Format,
    /// The columns of a flat format. `None` is the usual ones.
    pub columns: Option<Vec<Column>>,
    /// Whether the paths are only counted.
    pub count: bool,
    /// How they are counted in groups, if they are.
    pub grouping: Option<Grouping>,
    /// What they are compared with, if it asks for a diff. Its columns are then those that are compared.
    pub against: Option<Against>,
    /// The past time that it is about.
    pub at: Option<Time>,
    /// Whether it is a command. Its reply then has what only FRR would: distinguishers without a match, and totals by distinguisher.
    pub is_command: bool,
}

/// Why a request gets no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// No view has this name.
    #[error("there is no view named {0:?}; /bgp/views lists them")]
    NoSuchView(String),
    /// The view has no peer with this address.
    #[error("there is no neighbor {0} in this view")]
    NoSuchPeer(IpAddr),
    /// The table, which has this status, has nothing for this prefix or address.
    #[error("there is no route for {0}{doubt}", doubt = crate::unless_found(.1))]
    NoRoute(Prefix, Status),
    /// The name of the view has a sysName that several routers have had. These still have it.
    #[error("several routers have had that sysName, so each has its address in its name: {0}")]
    SharedName(String),
    /// No view is named, and `default` could stand for any of these routers.
    #[error(
        "there are several routers ({0}); name one with view= or `show bgp view NAME`, or set --default-view"
    )]
    SeveralRouters(String),
    /// The routes exchanged with a neighbour are not known.
    #[error("the {name} routes of {peer} are not known, since {cause}", name = .direction.name())]
    UnknownRoutes {
        /// Which of them.
        direction: Direction,
        /// The neighbour.
        peer: IpAddr,
        /// What is lacking, and what would supply it.
        cause: String,
    },
    /// Nor are the router's own, and this would supply them.
    #[error("the router's own routes are not known, since it does not send its Loc-RIB: {0}")]
    UnknownOwnRoutes(String),
    /// Paths are asked for by their RPKI state, and none has one.
    #[error(
        "rpki: no ROAs are loaded, so no path has an RPKI state; see --rpki, or with files --roas"
    )]
    NoRoas,
    /// Nor has any of this family.
    #[error("rpki: {0} routes have no RPKI state; only unicast ones do")]
    NotValidated(Family),
    /// It is about the past, of which nothing is kept.
    #[error("the past is not kept; see --archive")]
    NoArchive,
    /// The archive does not have that time, for this reason.
    #[error("{0}")]
    NotArchived(String),
    /// It cannot be read just now, for this one.
    #[error("{0}")]
    ArchiveBusy(String),
}

impl Request {
    /// A request for JSON about all of the default view.
    pub fn new(families: Families, subject: Subject) -> Request {
        let (views, query, format) = Default::default();
        Request {
            views,
            families,
            subject,
            query,
            format,
            columns: None,
            count: false,
            grouping: None,
            against: None,
            at: None,
            is_command: false,
        }
    }

    /// The views that the request is about, all at this instant.
    pub fn snapshots(&self, rib: &Rib) -> Result<Snapshots, Refusal> {
        self.snapshots_with(
            rib,
            if self.subject.walks() {
                Wanted::Paths(self.families.list())
            } else {
                Wanted::COUNTERS
            },
        )
    }

    /// The same, with more or less than its reply needs.
    pub fn snapshots_with(&self, rib: &Rib, wanted: Wanted) -> Result<Snapshots, Refusal> {
        rib.snapshots(self.subject.aspect(), wanted, |catalog| {
            self.selections(catalog)
        })
    }

    /// Fails if it has a filter that can never match, or compares what is not known.
    pub fn check_filter(&self, catalog: &Catalog) -> Result<(), Refusal> {
        let compares_validity = self.against.is_some()
            && self
                .columns
                .iter()
                .flatten()
                .any(|&column| column == Column::Rpki);
        match self.families.list() {
            _ if !self.query.filter.reads_validity() && !compares_validity => Ok(()),
            &[family] if !family.is_unicast() => Err(Refusal::NotValidated(family)),
            _ if catalog.has_roas() => Ok(()),
            _ => Err(Refusal::NoRoas),
        }
    }

    /// The views that it is about.
    pub fn selections(&self, catalog: &Catalog) -> Result<Vec<ChosenView>, Refusal> {
        // Among several routers, `default` stands for nothing.
        let is_a_table = |selection: &ChosenView| {
            selection.id() != ViewId::DEFAULT || catalog.rival_routers().is_none()
        };
        Ok(match (&self.views, self.subject) {
            (_, Subject::Views) => catalog.listed().map(ChosenView::from).collect(),
            (Views::Every, _) => catalog
                .listed()
                .map(ChosenView::from)
                .filter(is_a_table)
                .collect(),
            (Views::All, _) | (_, Subject::Vrfs) => {
                catalog.instances().into_iter().filter(is_a_table).collect()
            }
            (Views::Default, _) => vec![select(catalog, DEFAULT_VIEW)?],
            (Views::Named(name), _) => vec![select(catalog, name)?],
        })
    }
}

/// The view that a name stands for.
fn select(catalog: &Catalog, name: &str) -> Result<ChosenView, Refusal> {
    const MOST_NAMED: usize = 10;
    if let Some(routers) = catalog.rival_routers().filter(|_| name == DEFAULT_VIEW) {
        return Err(Refusal::SeveralRouters(
            routers.take(MOST_NAMED).collect::<Vec<_>>().join(", "),
        ));
    }
    catalog.select(name).ok_or_else(|| {
        match &catalog.namesakes(name).take(MOST_NAMED).collect::<Vec<_>>()[..] {
            [] => Refusal::NoSuchView(name.into()),
            routers => Refusal::SharedName(routers.join(", ")),
        }
    })
}
