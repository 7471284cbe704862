//! Finds the peer that a record is about.
//!
//! Collectors list one address under several ASes, and unnumbered peers share one. So a peer is its
//! address and its AS, and in a peer index its BGP identifier too.

use std::net::Ipv4Addr;

use rib::{Admission, Family, NoRoom, Outlet, Peer, PeerEvent, PeerId, PeerState};

use super::loader::Loader;
use super::sender::Sender;
use crate::as_path::AS_TRANS;

/// The peers at one address.
struct Candidates(Vec<(PeerId, Peer)>);

impl Candidates {
    /// The first that `is_free` allows, and that has the AS or else may have it.
    fn find(
        &self,
        sender: Sender,
        is_free: impl Fn(PeerId, &Peer) -> bool,
    ) -> Option<&(PeerId, Peer)> {
        let free = || self.0.iter().filter(|(id, peer)| is_free(*id, peer));
        free()
            .find(|(_, peer)| peer.asn() == sender.asn)
            .or_else(|| free().find(|(_, peer)| sender.may_be(peer)))
    }

    /// The peer that updates are about. Of several that an index lists alike, it is one that has routes.
    fn of_updates(&self, sender: Sender) -> Option<&(PeerId, Peer)> {
        let busy = self
            .find(sender, |_, peer| {
                Family::ALL
                    .into_iter()
                    .any(|family| peer.fresh_paths(family) > 0)
            })
            .filter(|(_, peer)| peer.asn() == sender.asn);
        busy.or_else(|| self.find(sender, |_, _| true))
    }
}

impl Loader {
    fn candidates(&self, out: &mut Outlet<'_>, sender: Sender) -> Candidates {
        let there = out.peers_at(self.view, sender.address);
        let view = out.catalog().view(self.view);
        Candidates(
            there
                .into_iter()
                .map(|id| (id, view.peer(id).clone()))
                .collect(),
        )
    }

    pub(super) fn find_peer(&self, out: &mut Outlet<'_>, sender: Sender) -> Option<PeerId> {
        let established = self.established.get(&sender).copied();
        established.or_else(|| {
            self.candidates(out, sender)
                .of_updates(sender)
                .map(|(id, _)| *id)
        })
    }

    /// Adds the peer unless it was `found`, and gives it what the record knows better.
    fn identify(
        &mut self,
        out: &mut Outlet<'_>,
        found: Option<&(PeerId, Peer)>,
        sender: Sender,
        router_id: Option<Ipv4Addr>,
    ) -> Result<PeerId, NoRoom> {
        let (id, known_as, known_id) = match found {
            Some((id, peer)) => (*id, peer.asn(), peer.router_id()),
            None => (
                out.add_peer(self.view, sender.address, Admission::New)?,
                0,
                Ipv4Addr::UNSPECIFIED,
            ),
        };
        let asn = if matches!(sender.asn, 0 | AS_TRANS) && known_as != 0 {
            known_as
        } else {
            sender.asn
        };
        if found.is_none() || asn != known_as {
            self.established.clear();
        }
        out.batch().peer(
            self.view,
            id,
            PeerEvent::Identify {
                asn,
                router_id: router_id.unwrap_or(known_id),
            },
        );
        Ok(id)
    }

    /// A peer that has routes in the file, and so is up.
    pub(super) fn established_peer(
        &mut self,
        out: &mut Outlet<'_>,
        sender: Sender,
    ) -> Result<PeerId, NoRoom> {
        if let Some(&id) = self.established.get(&sender) {
            return Ok(id);
        }
        let candidates = self.candidates(out, sender);
        let id = self.identify(out, candidates.of_updates(sender), sender, None)?;
        out.batch().peer(
            self.view,
            id,
            PeerEvent::Enter(PeerState::Established, None),
        );
        if let Some(tables) = &mut self.tables {
            tables.add_peer(id);
        }
        if candidates.0.len() == 1 && candidates.0[0].0 == id {
            self.established.insert(sender, id);
        }
        Ok(id)
    }

    /// A peer that has sent an OPEN.
    pub(super) fn opening_peer(
        &mut self,
        out: &mut Outlet<'_>,
        sender: Sender,
        router_id: Ipv4Addr,
    ) -> Result<PeerId, NoRoom> {
        let candidates = self.candidates(out, sender);
        self.identify(out, candidates.of_updates(sender), sender, Some(router_id))
    }

    /// The next peer of an index. One that an earlier entry has taken under another identifier is another peer.
    pub(super) fn indexed_peer(
        &mut self,
        out: &mut Outlet<'_>,
        sender: Sender,
        router_id: Ipv4Addr,
        is_taken: impl Fn(PeerId) -> bool,
    ) -> Result<PeerId, NoRoom> {
        let candidates = self.candidates(out, sender);
        let is_free = |id, peer: &Peer| {
            !is_taken(id) || peer.router_id().is_unspecified() || router_id.is_unspecified()
        };
        let found = candidates
            .find(sender, |_, peer| peer.router_id() == router_id)
            .or_else(|| candidates.find(sender, is_free));
        let id = self.identify(
            out,
            found,
            sender,
            Some(router_id).filter(|id| !id.is_unspecified()),
        )?;
        out.batch().peer(
            self.view,
            id,
            PeerEvent::Enter(PeerState::Established, None),
        );
        Ok(id)
    }
}
