//! A question about a host's forwarding tables.

use std::net::IpAddr;

use query::Query;
use rib::fib::{Entry, Fib, LOCAL_TABLE, MAIN_TABLE, Protocol, Route, Vrf, Walk};
use rib::{Afi, Prefix, Status};

use super::Question;
use super::mirror::{Mirror, Section};

/// Which VRFs a request is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum VrfChoice {
    /// The default one.
    #[default]
    Default,
    /// That of this name.
    Named(String),
    /// Each, under its name.
    All,
}

/// Which tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TableChoice {
    /// That of the VRF.
    #[default]
    OfVrf,
    /// That of this number.
    Number(u32),
    /// Each but the local one, under its number.
    All,
}

/// Whose routes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtocolChoice {
    /// By zebra's name for it.
    Named(Protocol),
    /// By the kernel's number.
    Number(u8),
}

impl ProtocolChoice {
    pub(super) fn matches(self, route: &Route) -> bool {
        match self {
            ProtocolChoice::Named(protocol) => route.protocol == protocol,
            ProtocolChoice::Number(number) => route.protocol_number == number,
        }
    }
}

/// A question about one host.
#[derive(Clone, Debug)]
pub struct Request {
    /// The zebra that it is about, if not the usual mirror.
    pub router: Option<IpAddr>,
    /// Which family.
    pub afi: Afi,
    /// What of it.
    pub question: Question,
    /// Which VRFs.
    pub vrf: VrfChoice,
    /// Which tables.
    pub table: TableChoice,
    /// Which prefixes. Its filter is not used.
    pub query: Query,
    /// With none, all. For differences, those that stand for BGP.
    pub protocols: Vec<ProtocolChoice>,
    /// And of none of these.
    pub excluded_protocols: Vec<ProtocolChoice>,
}

/// Why a request gets no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The daemon was not told to mirror any.
    #[error("no kernel table is mirrored; see --kernel and --fpm-listen")]
    NoMirror,
    /// No zebra has connected from here.
    #[error("there is no router {0}; /kernel/status lists them")]
    NoSuchRouter(IpAddr),
    /// None is named, and it could be any of these.
    #[error("there are several routers ({0}); name one with router=")]
    SeveralRouters(String),
    /// Nothing is known yet, for this reason.
    #[error("the routes are not known: {0}")]
    Unread(String),
    /// The host has no VRF of this name.
    #[error("VRF {0} not found")]
    NoSuchVrf(String),
    /// Its source does not tell which it has.
    #[error(
        "the names of VRFs are not known, since FPM does not carry them; ask for a table by its number"
    )]
    UnknownVrfs,
    /// A VRF was named with a table that is not its own.
    #[error("the VRF {name} has table {table}; leave out one of the two", name = .0.name, table = .0.table)]
    OtherTable(Vrf),
    /// The table, which has this status, has nothing for this prefix or address.
    #[error("there is no route for {0}{doubt}", doubt = query::unless_found(.1))]
    NoRoute(Prefix, Status),
}

impl Mirror {
    fn vrfs(&self) -> &[Vrf] {
        self.fib.names().map_or(&[], |names| &names.vrfs)
    }

    fn section(&self, table: u32) -> Section {
        Section {
            table,
            vrf: self.vrfs().iter().find(|vrf| vrf.table == table).cloned(),
        }
    }

    fn vrf(&self, name: &str) -> Result<&Vrf, Refusal> {
        self.fib.names().ok_or(Refusal::UnknownVrfs)?;
        self.vrfs()
            .iter()
            .find(|vrf| vrf.name == name)
            .ok_or_else(|| Refusal::NoSuchVrf(name.into()))
    }

    pub(super) fn knows_vrf_of(&self, section: &Section) -> bool {
        self.fib.names().is_some() || section.table == MAIN_TABLE
    }

    pub(super) fn unread(&self) -> Refusal {
        Refusal::Unread(self.status.reason.to_string())
    }
}

impl Request {
    /// BGP's family of such routes.
    pub fn family(&self) -> rib::Family {
        rib::Family::unicast(self.afi)
    }

    /// A request about all of the main table.
    pub fn new(afi: Afi, question: Question) -> Request {
        Request {
            router: None,
            afi,
            question,
            vrf: VrfChoice::Default,
            table: TableChoice::OfVrf,
            query: Query::default(),
            protocols: Vec::new(),
            excluded_protocols: Vec::new(),
        }
    }

    /// Whether it may be about more than one table.
    pub fn has_several_tables(&self) -> bool {
        self.table == TableChoice::All
            || self.table == TableChoice::OfVrf && self.vrf == VrfChoice::All
    }

    pub(super) fn takes(&self, prefix: Prefix, route: &Route) -> bool {
        let is_among =
            |choices: &[ProtocolChoice]| choices.iter().any(|choice| choice.matches(route));
        (self.protocols.is_empty() || is_among(&self.protocols))
            && !is_among(&self.excluded_protocols)
            && self.query.filter.admits_prefix(prefix.into())
    }

    /// Whether it takes any route of a prefix.
    pub(super) fn lists(&self, fib: &Fib, prefix: Prefix, entries: &[Entry]) -> bool {
        entries
            .iter()
            .any(|&entry| self.takes(prefix, fib.route(entry)))
    }

    pub(super) fn walk(&self, fib: &Fib, table: u32) -> Walk {
        Walk::new(fib, table, &self.query.scope(self.family()))
    }

    pub(super) fn sections(&self, mirror: &Mirror) -> Result<Vec<Section>, Refusal> {
        Ok(match (&self.vrf, self.table) {
            (VrfChoice::Named(name), table) => {
                let vrf = mirror.vrf(name)?;
                if matches!(table, TableChoice::Number(other) if other != vrf.table) {
                    return Err(Refusal::OtherTable(vrf.clone()));
                }
                vec![mirror.section(vrf.table)]
            }
            (_, TableChoice::Number(table)) => vec![mirror.section(table)],
            (_, TableChoice::All) => {
                let tables = mirror
                    .fib
                    .tables()
                    .map(|(id, _)| id)
                    .filter(|&id| id != LOCAL_TABLE);
                tables.map(|id| mirror.section(id)).collect()
            }
            (VrfChoice::Default, TableChoice::OfVrf) => vec![mirror.section(MAIN_TABLE)],
            (VrfChoice::All, TableChoice::OfVrf) => {
                let others = mirror.vrfs().iter().map(|vrf| Section {
                    table: vrf.table,
                    vrf: Some(vrf.clone()),
                });
                [Section {
                    table: MAIN_TABLE,
                    vrf: None,
                }]
                .into_iter()
                .chain(others)
                .collect()
            }
        })
    }

    pub(super) fn no_route(&self, mirror: &Mirror) -> Refusal {
        let target = self
            .query
            .prefixes
            .iter()
            .flat_map(|(_, prefixes)| prefixes)
            .next();
        let target = target.copied().unwrap_or(Prefix::default_route(self.afi));
        Refusal::NoRoute(target, mirror.status.clone())
    }
}

/// The clock is read once for this many prefixes.
pub(super) const PREFIXES_PER_STEP: usize = 512;
