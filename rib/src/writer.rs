//! The one place where tables change.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use crate::aliases::Aliases;
use crate::attribution::Recheck;
use crate::history::History;
use crate::revalidate::Revalidation;
use crate::sweep::Sweep;
use crate::table::Stored;
use crate::{
    Afi, AttrId, AttrStore, Completeness, DEFAULT_VIEW, Limits, NoRoom, Path, PathKey, Peer, PeerId, PerAfi, RibKind,
    Roas, Status, Validity, View, ViewInfo,
};

/// A view's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ViewId(pub(crate) usize);

impl ViewId {
    /// The view that MRT files and BGP peers fill.
    pub const DEFAULT: ViewId = ViewId(0);
    /// The routes that an import policy kept out of it. It numbers its peers alike, and has no name.
    pub const REFUSED: ViewId = ViewId(1);
}

/// A view, with what only the writer needs of it.
struct ViewState {
    view: View,
    peers_by_address: HashMap<IpAddr, Vec<PeerId>, foldhash::fast::RandomState>,
    sweeps: PerAfi<Sweep>,
    /// How many of its peers' tables have lost paths to the limit.
    overflows: u32,
    has_lasting_loss: bool,
}

/// Every view, and the attribute sets that they share.
pub struct Rib {
    /// A feed interns a set here, announces paths with it, and releases it.
    pub attrs: AttrStore,
    /// The time in seconds since 1970, as its owner last set it. It dates the first loss to a limit.
    pub clock: u32,
    views: Vec<ViewState>,
    /// The version of the last change to any table.
    version: u64,
    /// The tables that have paths to sweep, in the order of their turns.
    unswept: VecDeque<(ViewId, Afi)>,
    pub(crate) history: History,
    pub(crate) aliases: Aliases,
    pub(crate) roas: Option<Arc<Roas>>,
    pub(crate) revalidations: VecDeque<Revalidation>,
    pub(crate) rechecks: VecDeque<Recheck>,
    pub(crate) limits: Limits,
    /// In all views.
    paths: u64,
    pub(crate) lost_paths: u64,
}

impl Default for Rib {
    fn default() -> Rib {
        let mut rib = Rib {
            attrs: AttrStore::default(),
            clock: 0,
            views: Vec::new(),
            version: 0,
            unswept: VecDeque::new(),
            history: History::default(),
            aliases: Aliases::default(),
            roas: None,
            revalidations: VecDeque::new(),
            rechecks: VecDeque::new(),
            limits: Limits::default(),
            paths: 0,
            lost_paths: 0,
        };
        rib.push_view(ViewInfo::named(DEFAULT_VIEW));
        rib.push_view(ViewInfo::named(""));
        rib
    }
}

impl Rib {
    /// Adds an empty view.
    pub fn add_view(&mut self, info: ViewInfo) -> Result<ViewId, NoRoom> {
        self.check_room_for_view().map(|()| self.push_view(info))
    }

    /// Fails if [`add_view`](Self::add_view) would.
    pub fn check_room_for_view(&self) -> Result<(), NoRoom> {
        let added = self.views.len() - ViewId::REFUSED.0 - 1;
        if added < self.limits.views { Ok(()) } else { Err(NoRoom::Views(self.limits.views)) }
    }

    fn push_view(&mut self, info: ViewInfo) -> ViewId {
        self.views.push(ViewState {
            view: View::new(info),
            peers_by_address: HashMap::default(),
            sweeps: PerAfi::default(),
            overflows: 0,
            has_lasting_loss: false,
        });
        self.history.add_view();
        ViewId(self.views.len() - 1)
    }

    /// The present state of a view.
    pub fn view(&self, id: ViewId) -> &View {
        &self.views[id.0].view
    }

    /// Every view that has a name.
    pub fn views(&self) -> impl Iterator<Item = (ViewId, &View)> {
        let all = self.views.iter().enumerate().map(|(index, state)| (ViewId(index), &state.view));
        all.filter(|&(id, _)| id != ViewId::REFUSED)
    }

    /// The version of the last change to any table.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Gives a table a new version, for a change that shows in replies but is no change of a path.
    fn touch(&mut self, view: ViewId, afi: Afi) {
        self.version += 1;
        self.views[view.0].view.tables[afi].touch(self.version);
    }

    /// The same, for a change that can alter any row, so that no list of changes could tell it.
    fn start_over(&mut self, view: ViewId, afi: Afi) {
        self.touch(view, afi);
        self.history.expire(view, afi, self.version);
    }

    /// Changes the description of a view.
    pub fn describe(&mut self, id: ViewId, change: impl FnOnce(&mut ViewInfo)) {
        let old = self.view(id).info.clone();
        let mut new = ViewInfo::clone(&old);
        change(&mut new);
        if new == *old {
            return;
        }
        let basis = |info: &ViewInfo| (info.local_as, info.monitored.as_ref().map(|source| source.is_partial));
        for afi in Afi::ALL {
            let alters_rows = basis(&new) != basis(&old) && self.view(id).table(afi).paths() > 0;
            if alters_rows { self.start_over(id, afi) } else { self.touch(id, afi) }
        }
        if new.local_as != old.local_as && self.roas.is_some() {
            self.queue_revalidation(id, None);
        }
        self.views[id.0].view.info = Arc::new(new);
    }

    /// Gives a view a state and its reason. The time stays if the state does.
    pub fn set_status(&mut self, id: ViewId, state: Completeness, reason: &str, now: u32) {
        let old = &self.view(id).info.status;
        if (old.state, &*old.reason) != (state, reason) {
            let since = if old.state == state { old.since } else { now };
            self.describe(id, |info| info.status = Status::new(state, since, reason));
        }
    }

    /// The peers with this address, the first to appear first.
    pub fn peers_at(&self, view: ViewId, address: IpAddr) -> &[PeerId] {
        self.views[view.0].peers_by_address.get(&address).map_or(&[], Vec::as_slice)
    }

    /// The first peer with this address, added if there is none.
    pub fn add_peer(&mut self, view: ViewId, address: IpAddr) -> Result<PeerId, NoRoom> {
        match self.peers_at(view, address) {
            [first, ..] => Ok(*first),
            [] => self.add_another_peer(view, address),
        }
    }

    /// Adds a peer, although others may have its address.
    pub fn add_another_peer(&mut self, view: ViewId, address: IpAddr) -> Result<PeerId, NoRoom> {
        if self.view(view).peer_count() >= self.limits.peers.into() {
            return Err(NoRoom::Peers(self.limits.peers));
        }
        self.push_peer(view, address)
    }

    /// The same, for a caller that keeps the limit on peers itself.
    pub fn push_peer(&mut self, view: ViewId, address: IpAddr) -> Result<PeerId, NoRoom> {
        let state = &mut self.views[view.0];
        let id = PeerId::at(state.view.peers.len()).ok_or(NoRoom::Peers(u16::MAX))?;
        let twins = state.peers_by_address.entry(address).or_default();
        let peer = Peer::new(address, twins.len() as u16);
        twins.push(id);
        if address == Peer::UNKNOWN {
            state.view.unknown = Some(id);
        }
        state.view.peers.push(peer.clone());
        if view == ViewId::DEFAULT {
            self.views[ViewId::REFUSED.0].view.peers.push(peer);
        }
        Ok(id)
    }

    /// A peer, to change.
    #[inline]
    pub fn peer_mut(&mut self, view: ViewId, peer: PeerId) -> &mut Peer {
        self.views[view.0].view.peers.get_mut(peer.index())
    }

    /// Sets a peer's AS and BGP identifier.
    #[inline]
    pub fn identify_peer(&mut self, view: ViewId, id: PeerId, asn: u32, router_id: Ipv4Addr) {
        let peer = self.peer_mut(view, id);
        if (peer.asn, peer.router_id) == (asn, router_id) {
            return;
        }
        (peer.asn, peer.router_id) = (asn, router_id);
        for (afi, holding) in Afi::ALL.into_iter().zip(peer.holdings.0) {
            if holding.ever_filled {
                self.start_over(view, afi);
            }
        }
    }

    /// A Loc-RIB decides the best paths only while it has any, so its first and last change them all.
    #[cold]
    fn note_first_or_last_path(&mut self, view: ViewId, afi: Afi) {
        if self.view(view).info.monitored.as_ref().is_some_and(|source| source.kind == RibKind::LocRib) {
            self.start_over(view, afi);
        }
    }

    /// Adds or replaces a path, which takes a reference of its own to `attrs`. A repeat changes nothing.
    #[inline]
    pub fn announce(&mut self, id: ViewId, key: PathKey, attrs: AttrId, updated: u32) {
        if self.paths >= self.limits.paths && !self.view(id).table(key.prefix.afi()).contains(key) {
            return self.lose_path(id, key);
        }
        let validity = self.validity_of(id, key.prefix, attrs);
        let view = &mut self.views[id.0].view;
        let PathKey { prefix, peer, path_id } = key;
        let table = &mut view.tables[prefix.afi()];
        let holding = &mut view.peers.get_mut(peer.index()).holdings[prefix.afi()];
        let path = Path { prefix, peer, path_id, attrs, updated, version: self.version + 1, validity };
        let stored = table.store(&path, holding);
        if matches!(stored, Stored::Unchanged) {
            return;
        }
        self.version = path.version;
        (holding.fresh, holding.ever_filled) = (holding.fresh + 1, true);
        self.attrs.retain(attrs);
        if let Stored::Replaced(old) = stored {
            holding.forget(old.version);
            if (old.attrs, old.validity) != (attrs, validity) || old.version <= holding.doomed_through {
                self.history.record(&mut self.attrs, id, &old, self.version);
            }
            self.attrs.release(old.attrs);
        } else {
            self.paths += 1;
            self.history.record(&mut self.attrs, id, &Path { attrs: AttrId::NONE, ..path }, self.version);
            if table.paths() == 1 {
                self.note_first_or_last_path(id, prefix.afi());
            }
        }
    }

    #[cold]
    fn lose_path(&mut self, view: ViewId, key: PathKey) {
        self.lost_paths += 1;
        if !std::mem::replace(&mut self.peer_mut(view, key.peer).holdings[key.prefix.afi()].has_lost, true) {
            self.count_overflow(view, 1);
        }
    }

    fn count_overflow(&mut self, id: ViewId, change: i32) {
        let view = if id == ViewId::REFUSED { ViewId::DEFAULT } else { id };
        let state = &mut self.views[view.0];
        state.overflows = state.overflows.saturating_add_signed(change);
        if !state.has_lasting_loss {
            let reason = (state.overflows > 0).then_some("paths were lost to --max-paths");
            self.set_loss(view, reason);
        }
    }

    /// Marks a view as incomplete for good. The first reason stays.
    pub fn note_loss(&mut self, view: ViewId, reason: &str) {
        if !std::mem::replace(&mut self.views[view.0].has_lasting_loss, true) {
            self.set_loss(view, Some(reason));
        }
    }

    fn set_loss(&mut self, view: ViewId, reason: Option<&str>) {
        let loss = &mut self.views[view.0].view.loss;
        let since = loss.as_ref().map_or(self.clock, |loss| loss.since);
        *loss = reason.map(|reason| Status::new(Completeness::Incomplete, since, reason));
        Afi::ALL.into_iter().for_each(|afi| self.touch(view, afi));
    }

    pub(crate) fn set_validity(&mut self, view: ViewId, old: &Path, validity: Validity) {
        self.touch(view, old.prefix.afi());
        self.views[view.0].view.tables[old.prefix.afi()].set_validity(old, validity);
        self.history.record(&mut self.attrs, view, old, self.version);
    }

    /// Removes a path, and says whether it was there.
    pub fn withdraw(&mut self, id: ViewId, key: PathKey) -> bool {
        let view = &mut self.views[id.0].view;
        let afi = key.prefix.afi();
        let Some(old) = view.tables[afi].remove(key, self.version + 1) else { return false };
        (self.version, self.paths) = (self.version + 1, self.paths - 1);
        view.peers.get_mut(key.peer.index()).holdings[afi].forget(old.version);
        self.history.record(&mut self.attrs, id, &old, self.version);
        self.attrs.release(old.attrs);
        if view.tables[afi].paths() == 0 {
            self.note_first_or_last_path(id, afi);
        }
        true
    }

    /// Marks a peer's paths as stale until it announces them again.
    pub fn mark_stale(&mut self, view: ViewId, peer: PeerId, afi: Afi) {
        // What the peer lost, it will send again.
        if self.view(view).peer(peer).holdings[afi].has_lost {
            self.peer_mut(view, peer).holdings[afi].has_lost = false;
            self.count_overflow(view, -1);
        }
        if self.view(view).peer(peer).holdings[afi].fresh > 0 {
            self.touch(view, afi);
            let version = self.version;
            self.peer_mut(view, peer).holdings[afi].mark_stale(version);
        }
    }

    /// Takes a peer's stale paths as announced again.
    pub fn revive_stale(&mut self, view: ViewId, peer: PeerId, afi: Afi) {
        if self.view(view).peer(peer).holdings[afi].stale > 0 {
            self.touch(view, afi);
            self.peer_mut(view, peer).holdings[afi].revive_stale();
        }
    }

    /// Takes a peer's stale paths off its count at once, and leaves them to [`sweep`](Self::sweep).
    pub fn drop_stale(&mut self, view: ViewId, peer: PeerId, afi: Afi) {
        let holding = &mut self.peer_mut(view, peer).holdings[afi];
        if holding.stale == 0 {
            return;
        }
        holding.doom_stale();
        let sweep = &mut self.views[view.0].sweeps[afi];
        let was_pending = sweep.is_pending();
        sweep.request(peer);
        if !was_pending {
            self.unswept.push_back((view, afi));
            self.views[view.0].view.sweeping_since[afi] = Some(self.clock);
            self.touch(view, afi);
        }
    }

    /// As [`drop_stale`](Self::drop_stale), for all that the peer has announced so far.
    pub fn drop_paths(&mut self, view: ViewId, peer: PeerId) {
        for afi in Afi::ALL {
            self.mark_stale(view, peer, afi);
            self.drop_stale(view, peer, afi);
        }
    }

    /// Whether any work waits for [`sweep`](Self::sweep).
    pub fn needs_sweep(&self) -> bool {
        !self.unswept.is_empty() || !self.rechecks.is_empty() || !self.revalidations.is_empty()
    }

    /// Takes one short step of removing dropped paths, or else of validating paths again. Returns `false` if there was nothing to do.
    pub fn sweep(&mut self) -> bool {
        let Some((view, afi)) = self.unswept.pop_front() else { return self.recheck() || self.revalidate() };
        let state = &mut self.views[view.0];
        let doomed = state.sweeps[afi].step(&state.view, afi);
        if state.sweeps[afi].is_pending() {
            self.unswept.push_back((view, afi));
        } else {
            state.view.sweeping_since[afi] = None;
            self.touch(view, afi);
        }
        for key in doomed {
            self.withdraw(view, key);
        }
        true
    }
}
