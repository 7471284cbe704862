//! The documents that FRR has.

use std::net::IpAddr;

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
    pub(crate) fn name(self) -> &'static str {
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

/// What a document of FRR's is about.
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
    /// The plain list of routes.
    pub const ROUTES: Subject = Subject::Routes(None, Style::Plain);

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
}
