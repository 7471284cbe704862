//! Why a request gets no reply.

use std::net::IpAddr;

use rib::{Completeness, Family, Prefix, Reason, Status};

use crate::Direction;

/// Why a request gets no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// No view has this name.
    #[error("there is no view named {0:?}; /bgp/views lists them")]
    NoSuchView(String),
    /// None had it at the time that is asked about.
    #[error("there was no view named {0:?} at that time; /bgp/views?at=TIME lists them")]
    NoSuchViewThen(String),
    /// Every router is asked for, and none has sent a table.
    #[error("no router has sent its table over BMP; /bgp/views lists the views")]
    NoRouters,
    /// More views than this are to be walked in step.
    #[error("at most {0} views can be read as one table; name fewer")]
    TooManyViews(usize),
    /// The view has no peer with this address.
    #[error("there is no neighbor {0} in this view")]
    NoSuchPeer(IpAddr),
    /// The table, which has this status, has nothing for this prefix or address.
    #[error("there is no route for {0}{doubt}", doubt = unless_found(.1))]
    NoRoute(Prefix, Status),
    /// The name of the view has a sysName that several routers have had. These still have it.
    #[error("several routers have had that sysName, so each has its address in its name: {0}")]
    SharedName(String),
    /// No view is named, and `default` could stand for any of these routers.
    #[error(
        "there are several routers ({0}); name one with view= or `show bgp view NAME`, ask all with view=routers, or set --default-view"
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
    /// The same of their ASPA state, for this reason.
    #[error("aspa: no path has an ASPA state, since {0}")]
    NotVerified(&'static str),
    /// None of this family has an RPKI state.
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

/// What to add to "not found", so that a partial table does not pass for whole.
pub fn unless_found(status: &Status) -> String {
    if status.state != Completeness::Synced {
        return format!(
            ", but the view is {}: {}",
            status.state.name(),
            status.reason
        );
    }
    let hiding = status
        .reason
        .caveats
        .iter()
        .filter(|caveat| caveat.may_hide_prefixes());
    hiding
        .map(Reason::from)
        .reduce(Reason::and)
        .map_or(String::new(), |reason| format!(", but {reason}"))
}
