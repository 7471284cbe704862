//! Finds the peer that a record is about.
//!
//! Collectors list one address under several ASes, and unnumbered peers share one. So a peer is its
//! address and its AS, and in a peer index its BGP identifier too.

use std::net::{IpAddr, Ipv4Addr};

use rib::{NoRoom, Peer, PeerId, PeerState, Rib};

use super::Loader;
use crate::as_path::AS_TRANS;

/// A peer as a record names it.
#[derive(Clone, Copy)]
pub(super) struct Sender {
    pub address: IpAddr,
    pub asn: u32,
}

impl Sender {
    /// Whether its AS may be that of a peer, although it is not the same number.
    fn may_be(self, peer: &Peer) -> bool {
        let is_cut_short = |narrow: u32, wide: u32| narrow == AS_TRANS && wide > u16::MAX.into();
        self.asn == 0 || peer.asn() == 0 || is_cut_short(self.asn, peer.asn()) || is_cut_short(peer.asn(), self.asn)
    }
}

impl Loader {
    /// The first peer at the address that `is_free` allows, and that has the AS or else may have it.
    fn find_among(&self, rib: &Rib, sender: Sender, is_free: impl Fn(PeerId) -> bool) -> Option<PeerId> {
        let view = rib.view(self.view);
        let there = || rib.peers_at(self.view, sender.address).iter().copied().filter(|&id| is_free(id));
        there()
            .find(|&id| view.peer(id).asn() == sender.asn)
            .or_else(|| there().find(|&id| sender.may_be(view.peer(id))))
    }

    #[inline]
    pub(super) fn find_peer(&self, rib: &Rib, sender: Sender) -> Option<PeerId> {
        // Of several that an index lists alike, updates are about one that has routes.
        let has_routes = |id| rib.view(self.view).peer(id).fresh_paths() > 0;
        let has_twins = rib.peers_at(self.view, sender.address).len() > 1;
        let is_exact = |&id: &PeerId| rib.view(self.view).peer(id).asn() == sender.asn;
        let busy = has_twins.then(|| self.find_among(rib, sender, has_routes)).flatten().filter(is_exact);
        busy.or_else(|| self.find_among(rib, sender, |_| true))
    }

    /// Adds the peer unless it was `found`, and gives it what the record knows better.
    fn identify(
        &self,
        rib: &mut Rib,
        found: Option<PeerId>,
        sender: Sender,
        router_id: Option<Ipv4Addr>,
    ) -> Result<PeerId, NoRoom> {
        let id = found.map_or_else(|| rib.add_another_peer(self.view, sender.address), Ok)?;
        let peer = rib.view(self.view).peer(id);
        let asn = if matches!(sender.asn, 0 | AS_TRANS) && peer.asn() != 0 { peer.asn() } else { sender.asn };
        rib.identify_peer(self.view, id, asn, router_id.unwrap_or(peer.router_id()));
        Ok(id)
    }

    /// A peer that has routes in the file, and so is up.
    #[inline]
    pub(super) fn established_peer(&self, rib: &mut Rib, sender: Sender) -> Result<PeerId, NoRoom> {
        let id = self.identify(rib, self.find_peer(rib, sender), sender, None)?;
        rib.peer_mut(self.view, id).session.enter_untimed(PeerState::Established);
        Ok(id)
    }

    /// A peer that has sent an OPEN.
    pub(super) fn opening_peer(&self, rib: &mut Rib, sender: Sender, router_id: Ipv4Addr) -> Result<PeerId, NoRoom> {
        self.identify(rib, self.find_peer(rib, sender), sender, Some(router_id))
    }

    /// The next peer of an index. One that an earlier entry has taken under another identifier is another peer.
    pub(super) fn indexed_peer(
        &self,
        rib: &mut Rib,
        sender: Sender,
        router_id: Ipv4Addr,
        is_taken: impl Fn(PeerId) -> bool,
    ) -> Result<PeerId, NoRoom> {
        let id_of = |id| rib.view(self.view).peer(id).router_id();
        let is_free = |id| !is_taken(id) || id_of(id).is_unspecified() || router_id.is_unspecified();
        let found =
            self.find_among(rib, sender, |id| id_of(id) == router_id).or_else(|| self.find_among(rib, sender, is_free));
        let id = self.identify(rib, found, sender, Some(router_id).filter(|id| !id.is_unspecified()))?;
        rib.peer_mut(self.view, id).session.enter_untimed(PeerState::Established);
        Ok(id)
    }
}
