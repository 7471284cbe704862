//! The one request type that HTTP, the vty socket and the command line parse into.

use std::net::IpAddr;

use rib::{Afi, Filter, Prefix, Rib, Scope, Snapshot, ViewId};

/// Which views a request is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Views {
    /// The default view.
    #[default]
    Default,
    /// The view or VRF of this name.
    Named(String),
    /// All of them, each under its name.
    All,
}

/// Which families a request is about, and whether the reply names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Families {
    /// One family's document alone.
    Bare(Afi),
    /// One family's document under its name.
    Named(Afi),
    /// Both, each under its name.
    Both,
}

impl Families {
    pub(crate) fn list(self) -> &'static [Afi] {
        match self {
            Families::Bare(Afi::Ipv4) | Families::Named(Afi::Ipv4) => &[Afi::Ipv4],
            Families::Bare(Afi::Ipv6) | Families::Named(Afi::Ipv6) => &[Afi::Ipv6],
            Families::Both => &Afi::ALL,
        }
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

/// Which of a neighbour's routes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Those that it sent.
    Received,
    /// Those of them that are best.
    Best,
    /// Those that were sent to it.
    Advertised,
}

/// Which peers a summary lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PeerChoice {
    /// Every one.
    #[default]
    All,
    /// Those that are up.
    Established,
    /// Those that are not.
    Failed,
}

/// What a request asks for.
#[derive(Clone, Debug)]
pub enum Subject {
    /// The paths that pass a filter.
    Routes {
        /// Only this prefix and those inside it.
        within: Option<Prefix>,
        /// Only such paths.
        filter: Filter,
        /// How much to say of each.
        style: Style,
    },
    /// The paths of one prefix. It is refused if there are none.
    Route {
        /// How the prefix is found.
        scope: Scope,
        /// Only the best path.
        best_only: bool,
    },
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

/// A question about the table.
#[derive(Clone, Debug)]
pub struct Request {
    /// Which views.
    pub views: Views,
    /// Which families.
    pub families: Families,
    /// What of them.
    pub subject: Subject,
    /// In which spelling.
    pub format: Format,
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
    /// The table has nothing for this prefix or address.
    #[error("there is no route for {}", .0.prefix())]
    NoRoute(Scope),
}

impl Request {
    /// The views that the request is about, all at this instant. It is the only step that needs the table's lock.
    pub fn snapshots(&self, rib: &Rib) -> Result<Vec<Snapshot>, Refusal> {
        let one = |id| vec![rib.snapshot(id)];
        match (&self.views, &self.subject) {
            (Views::All, _) | (_, Subject::Vrfs | Subject::Views) => {
                Ok(rib.views().map(|(id, _)| rib.snapshot(id)).collect())
            }
            (Views::Default, _) => Ok(one(ViewId::DEFAULT)),
            (Views::Named(name), _) => rib.find_view(name).map(one).ok_or_else(|| Refusal::NoSuchView(name.clone())),
        }
    }
}
