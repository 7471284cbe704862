//! A view: one router's peers and their paths.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::cow_vec::CowVec;
use crate::{Afi, Path, PathKey, Peer, PeerId, PerAfi, Prefix, Table, ViewId};

/// The name of the view that requests mean unless they name another.
pub const DEFAULT_VIEW: &str = "default";

/// Whether a view, or one peer's part of it, has all the routes of its source. Later ones are worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Completeness {
    /// The source has sent its whole table.
    #[default]
    Synced,
    /// It has not yet.
    Loading,
    /// Some routes date from a connection that is gone.
    Stale,
    /// Routes were lost to a limit, or to damage in a file.
    Incomplete,
}

impl Completeness {
    /// Every state.
    pub const ALL: [Completeness; 4] = [Self::Synced, Self::Loading, Self::Stale, Self::Incomplete];

    /// The name in replies.
    pub fn name(self) -> &'static str {
        ["synced", "loading", "stale", "incomplete"][self as usize]
    }
}

/// Which of a router's tables a BMP view mirrors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum RibKind {
    PrePolicy,
    PostPolicy,
    LocRib,
    OutPrePolicy,
    OutPostPolicy,
}

impl RibKind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [RibKind; 5] =
        [Self::PrePolicy, Self::PostPolicy, Self::LocRib, Self::OutPrePolicy, Self::OutPostPolicy];

    /// The end of a view's name.
    pub fn name(self) -> &'static str {
        ["pre-policy", "post-policy", "loc-rib", "out-pre-policy", "out-post-policy"][self as usize]
    }
}

/// Where a BMP view comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Monitored {
    /// The router's name.
    pub router: String,
    /// The address that it connects from.
    pub address: IpAddr,
    /// What it calls itself.
    pub sys_name: Option<String>,
    /// What it calls the routing instance.
    pub instance_name: Option<String>,
    /// The instance's name in `show bgp vrf NAME`.
    pub vrf: String,
    /// Its distinguisher, 0 for the global one.
    pub distinguisher: u64,
    /// Which of the instance's tables this is.
    pub kind: RibKind,
    /// All of them, by kind. Those other than the Loc-RIB number their peers alike.
    pub siblings: [Option<ViewId>; 5],
    /// `false` while only a Peer Up has named the table, which the router may never send.
    pub is_sent: bool,
    /// Whether the router says that it sends only a part of its Loc-RIB.
    pub is_partial: bool,
}

/// The name of a view, and the router whose place it takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ViewInfo {
    /// How requests select it.
    pub name: String,
    /// The router's AS. Peers in it are internal. 0 if unknown.
    pub local_as: u32,
    /// The router's BGP identifier, unspecified if unknown.
    pub router_id: Ipv4Addr,
    /// Whether the routes are made up, as the demo's are.
    pub synthetic: bool,
    /// What its feed says of it. See [`View::state`].
    pub state: Completeness,
    /// When it entered that state, in seconds since 1970.
    pub state_since: u32,
    /// `None` unless BMP fills it.
    pub monitored: Option<Monitored>,
}

impl ViewInfo {
    /// A view of an unknown router.
    pub fn named(name: &str) -> ViewInfo {
        ViewInfo {
            name: name.into(),
            local_as: 0,
            router_id: Ipv4Addr::UNSPECIFIED,
            synthetic: false,
            state: Completeness::Synced,
            state_since: 0,
            monitored: None,
        }
    }
}

/// Peers and their paths in both families. A clone shares all pages with its original.
#[derive(Clone)]
pub struct View {
    pub(crate) info: Arc<ViewInfo>,
    pub(crate) peers: CowVec<Peer>,
    pub(crate) tables: PerAfi<Table>,
    /// How many sources have lost routes to a limit, and since when any has.
    pub(crate) losses: (u32, u32),
}

impl View {
    pub(crate) fn new(info: ViewInfo) -> View {
        View { info: Arc::new(info), peers: CowVec::default(), tables: PerAfi::from_fn(Table::new), losses: (0, 0) }
    }

    /// Its name and router.
    pub fn info(&self) -> &ViewInfo {
        &self.info
    }

    /// Whether its routes are all there, and since when.
    pub fn state(&self) -> (Completeness, u32) {
        match self.losses {
            (0, _) => (self.info.state, self.info.state_since),
            (_, since) => (Completeness::Incomplete, since),
        }
    }

    /// The paths of one family.
    pub fn table(&self, afi: Afi) -> &Table {
        &self.tables[afi]
    }

    /// One of its peers.
    #[inline]
    pub fn peer(&self, id: PeerId) -> &Peer {
        &self.peers[id.index()]
    }

    /// How many paths it has in both families.
    pub fn paths(&self) -> u64 {
        Afi::ALL.into_iter().map(|afi| self.table(afi).paths()).sum()
    }

    /// Passes each path to `each`, unranked and in one go, except those that are being removed.
    pub fn try_for_each_path<E>(&self, afi: Afi, mut each: impl FnMut(&Path) -> Result<(), E>) -> Result<(), E> {
        let mut outcome = Ok(());
        let _ = self.table(afi).visit(PathKey::first(Prefix::default_route(afi)), u64::MAX, |path| {
            if path.version > self.peer(path.peer).holdings[afi].doomed_through {
                outcome = each(&path);
            }
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        outcome
    }

    /// Its peers, in the order that they appeared.
    pub fn peers(&self) -> impl Iterator<Item = (PeerId, &Peer)> {
        (0..=u16::MAX).map(PeerId).zip(self.peers.iter())
    }

    /// How many peers it has.
    pub fn peer_count(&self) -> usize {
        self.peers.len()
    }

    /// The peer with this address.
    pub fn find_peer(&self, address: IpAddr) -> Option<PeerId> {
        self.peers().find(|(_, peer)| peer.address() == address).map(|(id, _)| id)
    }

    /// Whether the peer is in the view's own AS.
    #[inline]
    pub fn is_internal(&self, peer: &Peer) -> bool {
        peer.asn == self.info.local_as && peer.asn != 0 && !peer.is_router()
    }
}
