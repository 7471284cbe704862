//! A view, and the snapshot of one.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use crate::attrs::AttrPages;
use crate::cow_vec::CowVec;
use crate::{Afi, AttrId, Attrs, Peer, PeerId, PerAfi, Table};

/// The name of the view that requests mean unless they name another.
pub const DEFAULT_VIEW: &str = "default";

/// Whether a view has all the routes of its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    /// The source has not sent its whole table yet.
    Loading,
    /// It has.
    Synced,
}

impl Completeness {
    /// The name in replies.
    pub fn name(self) -> &'static str {
        match self {
            Completeness::Loading => "loading",
            Completeness::Synced => "synced",
        }
    }
}

/// The name of a view, and the router whose place it takes.
#[derive(Clone, Debug)]
pub struct ViewInfo {
    /// How requests select it.
    pub name: String,
    /// The router's AS. Peers in it are internal. 0 if unknown.
    pub local_as: u32,
    /// The router's BGP identifier, unspecified if unknown.
    pub router_id: Ipv4Addr,
    /// Whether the routes are made up, as the demo's are.
    pub synthetic: bool,
    /// Whether the routes are all there.
    pub state: Completeness,
    /// When it entered that state, in seconds since 1970.
    pub state_since: u32,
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
        }
    }
}

/// Peers and their paths in both families. A clone shares all pages with its original.
#[derive(Clone)]
pub struct View {
    pub(crate) info: Arc<ViewInfo>,
    pub(crate) peers: CowVec<Peer>,
    pub(crate) tables: PerAfi<Table>,
}

impl View {
    pub(crate) fn new(info: ViewInfo) -> View {
        View { info: Arc::new(info), peers: CowVec::default(), tables: PerAfi::from_fn(Table::new) }
    }

    /// Its name and router.
    pub fn info(&self) -> &ViewInfo {
        &self.info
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
        peer.asn == self.info.local_as && peer.asn != 0
    }
}

/// A view at one instant. It takes constant time to make, and no later change shows in it.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) view: View,
    pub(crate) attrs: AttrPages,
}

impl Snapshot {
    /// The attributes of one of its paths.
    #[inline]
    pub fn attrs(&self, id: AttrId) -> Attrs<'_> {
        self.attrs.get(id)
    }
}

impl std::ops::Deref for Snapshot {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}
