//! The one place where tables change.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use crate::sweep::Sweep;
use crate::table::Stored;
use crate::{Afi, AttrId, AttrStore, DEFAULT_VIEW, Path, PathKey, Peer, PeerId, PerAfi, Snapshot, View, ViewInfo};

/// A view's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ViewId(usize);

impl ViewId {
    /// The view that MRT files fill.
    pub const DEFAULT: ViewId = ViewId(0);
}

/// A view has no room for another peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a view holds at most 65535 peers")]
pub struct TooManyPeers;

/// A view, with what only the writer needs of it.
struct ViewState {
    view: View,
    peers_by_address: HashMap<IpAddr, PeerId, foldhash::fast::RandomState>,
    sweeps: PerAfi<Sweep>,
}

/// Every view, and the attribute sets that they share.
pub struct Rib {
    /// A feed interns a set here, announces paths with it, and releases it.
    pub attrs: AttrStore,
    views: Vec<ViewState>,
}

impl Default for Rib {
    fn default() -> Rib {
        let mut rib = Rib { attrs: AttrStore::default(), views: Vec::new() };
        rib.add_view(ViewInfo::named(DEFAULT_VIEW));
        rib
    }
}

impl Rib {
    /// Adds an empty view.
    pub fn add_view(&mut self, info: ViewInfo) -> ViewId {
        self.views.push(ViewState {
            view: View::new(info),
            peers_by_address: HashMap::default(),
            sweeps: PerAfi::default(),
        });
        ViewId(self.views.len() - 1)
    }

    /// The present state of a view.
    pub fn view(&self, id: ViewId) -> &View {
        &self.views[id.0].view
    }

    /// Every view, the default first.
    pub fn views(&self) -> impl Iterator<Item = (ViewId, &View)> {
        self.views.iter().enumerate().map(|(index, state)| (ViewId(index), &state.view))
    }

    /// The view of this name.
    pub fn find_view(&self, name: &str) -> Option<ViewId> {
        self.views().find(|(_, view)| view.info.name == name).map(|(id, _)| id)
    }

    /// The description of a view, to change.
    pub fn info_mut(&mut self, id: ViewId) -> &mut ViewInfo {
        Arc::make_mut(&mut self.views[id.0].view.info)
    }

    /// A view as it is now.
    pub fn snapshot(&self, id: ViewId) -> Snapshot {
        Snapshot { view: self.view(id).clone(), attrs: self.attrs.pages.clone() }
    }

    /// The peer with this address, if the view has one.
    pub fn find_peer(&self, view: ViewId, address: IpAddr) -> Option<PeerId> {
        self.views[view.0].peers_by_address.get(&address).copied()
    }

    /// The peer with this address, added if it is new.
    pub fn add_peer(&mut self, view: ViewId, address: IpAddr) -> Result<PeerId, TooManyPeers> {
        if let Some(id) = self.find_peer(view, address) {
            return Ok(id);
        }
        let state = &mut self.views[view.0];
        let id =
            u16::try_from(state.view.peers.len()).ok().filter(|&id| id < u16::MAX).map(PeerId).ok_or(TooManyPeers)?;
        state.view.peers.push(Peer::new(address));
        state.peers_by_address.insert(address, id);
        Ok(id)
    }

    /// A peer, to change.
    #[inline]
    pub fn peer_mut(&mut self, view: ViewId, peer: PeerId) -> &mut Peer {
        self.views[view.0].view.peers.get_mut(peer.index())
    }

    /// Adds or replaces a path, which takes a reference of its own to `attrs`. A repeat changes nothing.
    #[inline]
    pub fn announce(&mut self, view: ViewId, key: PathKey, attrs: AttrId, updated: u32) {
        let view = &mut self.views[view.0].view;
        let PathKey { prefix, peer, path_id } = key;
        let table = &mut view.tables[prefix.afi()];
        let holding = &mut view.peers.get_mut(peer.index()).holdings[prefix.afi()];
        let path = Path { prefix, peer, path_id, attrs, updated, version: table.version() + 1 };
        let stored = table.store(&path, holding.stale_through);
        if matches!(stored, Stored::Unchanged) {
            return;
        }
        holding.fresh += 1;
        self.attrs.retain(attrs);
        if let Stored::Replaced(old) = stored {
            holding.forget(old.version);
            self.attrs.release(old.attrs);
        }
    }

    /// Removes a path, and says whether it was there.
    pub fn withdraw(&mut self, view: ViewId, key: PathKey) -> bool {
        let view = &mut self.views[view.0].view;
        let afi = key.prefix.afi();
        let Some(old) = view.tables[afi].remove(key) else { return false };
        view.peers.get_mut(key.peer.index()).holdings[afi].forget(old.version);
        self.attrs.release(old.attrs);
        true
    }

    /// Marks a peer's paths as stale until it announces them again.
    pub fn mark_stale(&mut self, view: ViewId, peer: PeerId, afi: Afi) {
        let version = self.view(view).table(afi).version();
        self.peer_mut(view, peer).holdings[afi].mark_stale(version);
    }

    /// Takes a peer's stale paths off its count at once, and leaves them to [`sweep`](Self::sweep).
    pub fn drop_stale(&mut self, view: ViewId, peer: PeerId, afi: Afi) {
        let holding = &mut self.peer_mut(view, peer).holdings[afi];
        holding.doom_stale();
        if holding.doomed > 0 {
            self.views[view.0].sweeps[afi].request(peer);
        }
    }

    /// As [`drop_stale`](Self::drop_stale), for all that the peer has announced so far.
    pub fn drop_paths(&mut self, view: ViewId, peer: PeerId) {
        for afi in Afi::ALL {
            self.mark_stale(view, peer, afi);
            self.drop_stale(view, peer, afi);
        }
    }

    /// Takes one short step of removing dropped paths. Returns `false` if there was nothing to do.
    pub fn sweep(&mut self) -> bool {
        let pending = self.views.iter().enumerate().find_map(|(index, state)| {
            Afi::ALL.into_iter().find(|&afi| state.sweeps[afi].is_pending()).map(|afi| (index, afi))
        });
        let Some((index, afi)) = pending else { return false };
        let state = &mut self.views[index];
        for key in state.sweeps[afi].step(&state.view, afi) {
            self.withdraw(ViewId(index), key);
        }
        true
    }
}
