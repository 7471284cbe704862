//! A router's routing instance, or the daemon's own view, as the rules see it at one instant.

use std::collections::HashMap;
use std::fmt;
use std::net::{AddrParseError, IpAddr};
use std::str::FromStr;

use query::Views;
use rib::{Aspect, Catalog, Caveat, Caveats, DEFAULT_VIEW, Family, Peer, PerAfi, Snapshot, View};

use crate::paths::Tally;

/// What tells a session from the others of its site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SessionName {
    pub address: IpAddr,
    twin: u16,
}

impl SessionName {
    pub fn of(peer: &Peer) -> SessionName {
        SessionName {
            address: peer.address(),
            twin: peer.twin_number(),
        }
    }

    /// `None` if it only stands for the router, or for a peer that cannot be told.
    pub fn peer(self) -> Option<IpAddr> {
        Some(self.address).filter(|&address| !address.is_unspecified() && address != Peer::UNKNOWN)
    }
}

/// As [`Peer::name`].
impl fmt::Display for SessionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.twin {
            0 => self.address.fmt(f),
            earlier => write!(f, "{}#{}", self.address, u32::from(earlier) + 1),
        }
    }
}

impl FromStr for SessionName {
    type Err = AddrParseError;

    fn from_str(text: &str) -> Result<SessionName, AddrParseError> {
        let (address, number) = text.split_once('#').unwrap_or((text, "1"));
        Ok(SessionName {
            address: address.parse()?,
            twin: number
                .parse::<u16>()
                .map_or(0, |number| number.saturating_sub(1)),
        })
    }
}

/// How far a site's silence about something means that it is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition {
    pub is_connected: bool,
    /// Whether its source has sent all that it has.
    pub is_loaded: bool,
    /// Whether its tallies are right by some rules.
    pub is_counted: bool,
    /// Whether those are the present ones.
    pub is_current: bool,
    /// Whether a session that it had may be yet to come back.
    pub awaits_sessions: bool,
    /// Whether routes may be missing for another cause than their withdrawal.
    pub has_gap: PerAfi<bool>,
}

impl Condition {
    /// Whether what it has shown in this connection is gone once it is no longer counted.
    pub fn tells_changes(self) -> bool {
        self.is_connected && self.is_counted
    }

    /// Whether the same holds of what it has not shown again.
    pub fn tells_all(self) -> bool {
        self.tells_changes() && self.is_loaded && self.is_current && !self.awaits_sessions
    }
}

pub(crate) struct Site<'a> {
    pub name: String,
    /// Its peers and their counts.
    pub peers: Snapshot,
    pub condition: Condition,
    /// It is another once any of its views is, as when a router was removed and has come back between two looks.
    pub epoch: u64,
    /// Those of its views.
    pub tallies: Vec<&'a Tally>,
}

impl Site<'_> {
    /// A router may lose its connection and send all again between two looks. Paths have then gone stale, although their peer is up.
    pub fn may_have_reconnected(&self) -> bool {
        let gone_stale = self.tallies.iter().flat_map(|tally| &tally.gone_stale);
        let mut peers = gone_stale.filter_map(|&id| self.peers.find_peer(id));
        peers.any(|peer| !peer.is_stand_in() && peer.session.is_established())
    }
}

/// That of the site that a view belongs to.
pub(crate) fn name_of(view: &View) -> String {
    match &view.info().monitored {
        Some(source) if source.vrf == DEFAULT_VIEW => source.router.clone(),
        Some(source) => format!("{}/{}", source.router, source.vrf),
        None => view.info().name.clone(),
    }
}

/// The tally of one view.
pub(crate) struct Counted<'a> {
    pub site: &'a str,
    pub tally: &'a Tally,
    /// A later view has a higher one.
    pub epoch: u64,
    pub is_counted: bool,
    pub is_current: bool,
}

fn condition_of(catalog: &Catalog, routes: &Snapshot) -> Condition {
    let views = || routes.views().map(|id| catalog.view(id));
    let caveats: Caveats = views().map(View::caveats).collect();
    let has = |any: &[Caveat]| any.iter().any(|&caveat| caveats.contains(caveat));
    // The archive knows of a lost connection only by its caveat.
    let was_connected = || routes.router().is_none() || !has(&[Caveat::SourceAway]);
    let is_lossy = has(&[Caveat::LimitReached, Caveat::ArchiveGap]);
    Condition {
        is_connected: routes.info().is_connected.unwrap_or_else(was_connected),
        is_loaded: !has(&[
            Caveat::Loading,
            Caveat::FilesLoading,
            Caveat::StaleRoutes,
            Caveat::ChangesHeldBack,
        ]) && !is_lossy,
        is_counted: true,
        is_current: true,
        awaits_sessions: false,
        has_gap: PerAfi::from_fn(|afi| {
            is_lossy || views().any(|view| view.gap(Family::unicast(afi)).is_some())
        }),
    }
}

/// Those of a catalog.
pub(crate) fn sites<'a>(
    catalog: &Catalog,
    counted: impl Iterator<Item = Counted<'a>>,
) -> Vec<Site<'a>> {
    let mut by_site = HashMap::<&str, Vec<Counted<'a>>>::new();
    counted.for_each(|counted| by_site.entry(counted.site).or_default().push(counted));
    let site_of = |chosen: rib::ChosenView| {
        let name = name_of(catalog.view(chosen.id()));
        let counted = by_site.remove(name.as_str()).unwrap_or_default();
        let routes = catalog.snapshot_of(chosen.clone(), Aspect::Routes);
        Site {
            name,
            peers: catalog.snapshot_of(chosen, Aspect::Peers),
            condition: Condition {
                is_counted: counted.iter().all(|counted| counted.is_counted),
                is_current: counted.iter().all(|counted| counted.is_current),
                ..condition_of(catalog, &routes)
            },
            epoch: counted
                .iter()
                .map(|counted| counted.epoch)
                .max()
                .unwrap_or(0),
            tallies: counted.iter().map(|counted| counted.tally).collect(),
        }
    };
    let instances = Views::Instances.choose(catalog).unwrap_or_default();
    // The sessions of a file are of another time.
    let is_ready = |chosen: &rib::ChosenView| {
        !catalog
            .view(chosen.id())
            .caveats()
            .contains(Caveat::FilesLoading)
    };
    instances
        .into_iter()
        .filter(is_ready)
        .map(site_of)
        .collect()
}

/// The table of the site with this name.
pub(crate) fn choose(catalog: &Catalog, site: &str) -> Option<rib::ChosenView> {
    let (router, vrf) = site.split_once('/').unwrap_or((site, DEFAULT_VIEW));
    match catalog.routers().get(router) {
        Some(router) => router.select(vrf),
        None => catalog
            .views()
            .find(|(_, view)| name_of(view) == site)
            .map(|(id, _)| id.into()),
    }
}
