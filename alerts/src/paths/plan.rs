//! Which views are judged, and by what.

use std::collections::BTreeMap;
use std::sync::Arc;

use query::Views;
use rib::{Catalog, DEFAULT_VIEW, RibKind, Verifier, ViewId};

use crate::Settings;
use crate::site::name_of;

/// What a view is to its router.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Duty {
    /// Its table, which every rule is about.
    Table,
    /// The Loc-RIB beside that, of which only the router's own routes count.
    OwnRoutes,
    /// What it has received. A hijack that its policy refuses goes on elsewhere, but a leak does us no harm.
    Received,
    /// Only watches are about it.
    None,
}

/// Which paths of a view a watch is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Share {
    All,
    OwnRoutes,
}

/// All that the findings of a view depend on, besides its paths and peers.
#[derive(Clone)]
pub(crate) struct Plan {
    pub site: String,
    pub duty: Duty,
    /// By their places in the settings.
    pub watches: Vec<(usize, Share)>,
    pub local_as: u32,
    pub settings: Arc<Settings>,
    pub verifier: Arc<Verifier>,
}

impl Plan {
    /// Whether it tells leaks and ASPA states, which takes a look at every path.
    pub fn verifies(&self) -> bool {
        self.duty == Duty::Table && !self.verifier.roles.is_empty()
    }

    pub fn has_own_space(&self) -> bool {
        self.duty != Duty::None && !self.settings.network.prefixes().is_empty()
    }

    fn reads_verifier(&self) -> bool {
        let reads_aspa =
            |&(place, _): &(usize, Share)| self.settings.watches[place].filter.reads_aspa();
        self.duty == Duty::Table || self.watches.iter().any(reads_aspa)
    }

    /// Whether a tally by the one is a tally by the other.
    pub fn equals(&self, other: &Plan) -> bool {
        let verifies_alike = || {
            let [ours, theirs] = [self, other].map(|plan| &*plan.verifier);
            let [aspas, others] =
                [ours, theirs].map(|verifier| verifier.aspas.as_ref().map(Arc::as_ptr));
            let has_roles = [ours, theirs].map(|verifier| !verifier.roles.is_empty());
            has_roles == [false; 2]
                || has_roles == [true; 2]
                    && aspas == others
                    && ours.roles.agrees_on_ases(&theirs.roles)
        };
        (&self.site, self.duty, &self.watches, self.local_as)
            == (&other.site, other.duty, &other.watches, other.local_as)
            && Arc::ptr_eq(&self.settings, &other.settings)
            && (Arc::ptr_eq(&self.verifier, &other.verifier)
                || !self.reads_verifier()
                || verifies_alike())
    }
}

fn duties(catalog: &Catalog) -> BTreeMap<ViewId, Duty> {
    let mut duties = BTreeMap::new();
    for chosen in Views::Instances.choose(catalog).unwrap_or_default() {
        let source = catalog.view(chosen.id()).info().monitored.as_ref();
        // The addresses of a VRF are not those of the Internet.
        if source.is_some_and(|source| source.vrf != DEFAULT_VIEW) {
            continue;
        }
        let received = source.and_then(|source| source.siblings[RibKind::PrePolicy as usize]);
        duties.extend(received.map(|view| (view, Duty::Received)));
        duties.extend(
            catalog
                .own_routes_of(&chosen)
                .map(|view| (view, Duty::OwnRoutes)),
        );
        duties.insert(chosen.id(), Duty::Table);
    }
    duties
}

/// That of each view that can have a finding.
pub(crate) fn plans(catalog: &Catalog, settings: &Arc<Settings>) -> BTreeMap<ViewId, Plan> {
    let plan_of = |id: ViewId, duty| Plan {
        site: name_of(catalog.view(id)),
        duty,
        watches: Vec::new(),
        local_as: catalog.view(id).info().local_as,
        settings: settings.clone(),
        verifier: catalog.verifier().clone(),
    };
    let with_plan = |(id, duty)| (id, plan_of(id, duty));
    let mut plans: BTreeMap<ViewId, Plan> = duties(catalog).into_iter().map(with_plan).collect();
    for (place, watch) in settings.watches.iter().enumerate() {
        for chosen in watch.views.choose(catalog).unwrap_or_default() {
            let own_routes = catalog
                .own_routes_of(&chosen)
                .map(|id| (id, Share::OwnRoutes));
            for (id, share) in own_routes.into_iter().chain([(chosen.id(), Share::All)]) {
                let plan = plans.entry(id).or_insert_with(|| plan_of(id, Duty::None));
                plan.watches.push((place, share));
            }
        }
    }
    plans.retain(|_, plan| plan.verifies() || plan.has_own_space() || !plan.watches.is_empty());
    plans
}
