//! Which paths a request is about, whatever it asks of them.

use std::net::IpAddr;

use rib::{
    Aspect, Catalog, Destination, Family, Filter, KeyFilter, OfPrefix, Prefix, PrefixSet, Reach,
    Scope, Time, View,
};

use crate::{Direction, EvpnStyle, Families, Refusal, Subject, Views};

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
        let KeyFilter {
            distinguishers,
            route_types,
            macs,
            ..
        } = self.keys;
        let mut filter = self.filter;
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

/// Which of a view's routes a query is put to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routes {
    /// Its table.
    All,
    /// The same, but it is refused if nothing is found.
    Lookup,
    /// Those of a neighbour in its table.
    OfNeighbor(IpAddr),
    /// Those that were exchanged with a neighbour.
    Exchanged(IpAddr, Direction),
}

impl From<Subject> for Routes {
    fn from(subject: Subject) -> Routes {
        match subject {
            Subject::Route | Subject::EvpnRoutes(EvpnStyle::OneRoute) => Routes::Lookup,
            Subject::Routes(Some(peer), _) | Subject::PrefixCounts(peer) => {
                Routes::OfNeighbor(peer)
            }
            Subject::Exchanged(peer, direction, _) => Routes::Exchanged(peer, direction),
            _ => Routes::All,
        }
    }
}

/// Some paths of some tables, at one time.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Which views.
    pub views: Views,
    /// Which families.
    pub families: Families,
    /// The past time. `None` is the present.
    pub at: Option<Time>,
    /// Which of their routes.
    pub routes: Routes,
    /// Which paths of those.
    pub query: Query,
}

impl Selection {
    /// All that the default view has now.
    pub fn new(families: Families) -> Selection {
        Selection {
            views: Views::Default,
            families,
            at: None,
            routes: Routes::All,
            query: Query::default(),
        }
    }

    /// What it wants to know of a view.
    pub fn aspect(&self) -> Aspect {
        match self.routes {
            Routes::Exchanged(_, Direction::Received | Direction::Filtered) => Aspect::Received,
            Routes::Exchanged(_, Direction::Advertised) => Aspect::Advertised,
            Routes::All
            | Routes::Lookup
            | Routes::OfNeighbor(_)
            | Routes::Exchanged(_, Direction::Best) => Aspect::Routes,
        }
    }

    /// Fails if it has a filter that can never match.
    pub fn check_filter(&self, catalog: &Catalog) -> Result<(), Refusal> {
        if self.query.filter.reads_validity() {
            self.check_validated(catalog)?;
        }
        if self.query.filter.reads_aspa() {
            self.check_verified(catalog)?;
        }
        Ok(())
    }

    /// Fails if none of its paths has an ASPA state.
    pub(crate) fn check_verified(&self, catalog: &Catalog) -> Result<(), Refusal> {
        let verifier = catalog.verifier();
        let has_role = |view: &View| {
            view.peers()
                .any(|(_, peer)| verifier.roles.of_peer(peer).is_some())
        };
        let cause = match self.families.list() {
            &[family] if !family.is_unicast() => "only unicast paths are verified",
            _ if verifier.aspas.is_none() => "no ASPAs are loaded; see --rpki",
            _ if verifier.roles.is_empty() && !catalog.views().any(|(_, view)| has_role(view)) => {
                "the role of no neighbor is known; give each a [[neighbor]] block"
            }
            _ => return Ok(()),
        };
        Err(Refusal::NotVerified(cause))
    }

    /// Fails if none of its paths has an RPKI state.
    pub(crate) fn check_validated(&self, catalog: &Catalog) -> Result<(), Refusal> {
        match self.families.list() {
            &[family] if !family.is_unicast() => Err(Refusal::NotValidated(family)),
            _ if catalog.has_roas() => Ok(()),
            _ => Err(Refusal::NoRoas),
        }
    }
}
