//! Changes to peers.

use std::net::{IpAddr, Ipv4Addr};

use super::Writer;
use crate::{Admission, Family, Fate, NoRoom, Note, Peer, PeerEvent, PeerId, Session, ViewId};

/// The views that have a view's peers under the same numbers.
fn numbered_alike(view: ViewId) -> impl Iterator<Item = ViewId> {
    [view]
        .into_iter()
        .chain((view == ViewId::DEFAULT).then_some(ViewId::REFUSED))
}

impl Writer {
    pub fn peers_at(&self, view: ViewId, address: IpAddr) -> &[PeerId] {
        self.contents[view.index()]
            .peers_by_address
            .get(&address)
            .map_or(&[], Vec::as_slice)
    }

    pub fn add_peer(
        &mut self,
        view: ViewId,
        address: IpAddr,
        admission: Admission,
    ) -> Result<PeerId, NoRoom> {
        if let (Admission::FirstOrNew, [first, ..]) = (admission, self.peers_at(view, address)) {
            return Ok(*first);
        }
        let most = self.catalog.limits.peers;
        if admission != Admission::Next && self.catalog.view(view).peer_count() >= most.into() {
            return Err(NoRoom::Peers(most));
        }
        let vacant = self.contents[view.index()]
            .vacant_peers
            .pop_if(|_| admission != Admission::Next);
        let id = vacant.map_or_else(|| self.push_vacancy(view), Ok)?;
        self.fill_vacancy(view, id, address);
        Ok(id)
    }

    fn push_vacancy(&mut self, view: ViewId) -> Result<PeerId, NoRoom> {
        let id = PeerId::at(self.catalog.view(view).peers.len()).ok_or(NoRoom::Peers(u16::MAX))?;
        for view in numbered_alike(view) {
            self.catalog
                .views
                .get_mut(view.index())
                .peers
                .push(Peer::vacant());
        }
        Ok(id)
    }

    fn fill_vacancy(&mut self, view: ViewId, id: PeerId, address: IpAddr) {
        let twins = self.contents[view.index()]
            .peers_by_address
            .entry(address)
            .or_default();
        // An earlier twin may have gone, and the later ones keep their names.
        let next = twins.last().map_or(0, |&last| {
            self.catalog
                .view(view)
                .peer(last)
                .twin_number
                .saturating_add(1)
        });
        let peer = Peer::new(address, next);
        twins.push(id);
        for view in numbered_alike(view) {
            let view = self.catalog.views.get_mut(view.index());
            *view.peers.get_mut(id.index()) = peer.clone();
            view.peer_count += 1;
            view.forget_peer_order();
            if address == Peer::UNKNOWN {
                view.unknown = Some(id);
            }
        }
        self.tell(view, Note::Peer(id));
    }

    fn vacate(&mut self, view: ViewId, id: PeerId) {
        let address = self.catalog.view(view).peer(id).address();
        for view in numbered_alike(view) {
            for family in Family::ALL {
                self.strike(view, id, family, Fate::DropAll);
            }
            self.disown_history(view, id);
            let view = self.catalog.views.get_mut(view.index());
            *view.peers.get_mut(id.index()) = Peer::vacant();
            view.peer_count -= 1;
            view.forget_peer_order();
            view.unknown = view.unknown.filter(|&unknown| unknown != id);
        }
        let by_address = &mut self.contents[view.index()].peers_by_address;
        by_address
            .entry(address)
            .or_default()
            .retain(|&twin| twin != id);
        if by_address[&address].is_empty() {
            by_address.remove(&address);
        }
        self.tell(view, Note::Peer(id));
    }

    /// The history names peers by number, so it cannot tell of paths whose peer is now another.
    fn disown_history(&mut self, view: ViewId, id: PeerId) {
        for family in Family::ALL {
            if self.catalog.view(view).peer(id).counts[family].ever_filled {
                self.start_over(view, family);
            }
        }
    }

    pub(super) fn peer_mut(&mut self, view: ViewId, peer: PeerId) -> &mut Peer {
        self.catalog
            .views
            .get_mut(view.index())
            .peers
            .get_mut(peer.index())
    }

    fn identify_peer(&mut self, view: ViewId, id: PeerId, asn: u32, router_id: Ipv4Addr) {
        let peer = self.catalog.view(view).peer(id);
        if (peer.asn, peer.router_id) != (asn, router_id) {
            if peer.asn != asn && Family::ALL.into_iter().any(|family| peer.paths(family) > 0) {
                self.watches.note_new_asn();
            }
            self.peer_mut(view, id).identify(asn, router_id);
            self.catalog.views.get_mut(view.index()).forget_peer_order();
            self.disown_history(view, id);
        }
    }

    pub(super) fn change_peer(&mut self, view: ViewId, id: PeerId, event: &PeerEvent) {
        match *event {
            PeerEvent::Count(counts) => return self.peer_mut(view, id).session.add(counts),
            PeerEvent::Identify { asn, router_id } => self.identify_peer(view, id, asn, router_id),
            PeerEvent::Configure {
                ref description,
                expected_routes,
            } => {
                let peer = self.peer_mut(view, id);
                peer.description = description.clone();
                peer.expected_routes = expected_routes;
            }
            PeerEvent::Enter(state, Some(time)) => {
                self.peer_mut(view, id).session.enter(state, time)
            }
            PeerEvent::Enter(state, None) => {
                _ = self.peer_mut(view, id).session.enter_untimed(state)
            }
            PeerEvent::Negotiate(ref negotiation) => {
                let session = &mut self.peer_mut(view, id).session;
                session.families = negotiation
                    .as_ref()
                    .map_or(session.families, |negotiation| negotiation.families());
                session.negotiation = negotiation.clone();
            }
            PeerEvent::Reset(ref cause) => {
                self.peer_mut(view, id).session.last_reset = Some(cause.clone())
            }
            PeerEvent::Progress {
                state,
                is_unreported,
            } => {
                let session = &mut self.peer_mut(view, id).session;
                session.progress = state;
                session.is_unreported = is_unreported;
            }
            PeerEvent::Report {
                ref session,
                is_deleted,
            } => {
                let peer = self.peer_mut(view, id);
                let Session {
                    received,
                    updates,
                    malformed,
                    progress,
                    is_unreported,
                    ..
                } = peer.session;
                peer.session = Session {
                    received,
                    updates,
                    malformed,
                    progress,
                    is_unreported,
                    ..Session::clone(session)
                };
                peer.is_deleted = is_deleted;
            }
            PeerEvent::Paths(family, fate) => self.strike(view, id, family, fate),
            PeerEvent::Recheck {
                family,
                originals,
                if_several,
            } => {
                self.change_losses((view, id, family), |losses| losses.after(Fate::DropStale));
                self.queue_recheck((view, id, family), originals, if_several)
            }
            PeerEvent::Lost {
                family,
                paths,
                limit,
            } => self.note_lost_paths((view, id, family), paths, limit),
            PeerEvent::Remove if self.catalog.view(view).peer(id).is_vacant => {}
            PeerEvent::Remove => {
                self.vacate(view, id);
                self.contents[view.index()].vacant_peers.push(id);
            }
            PeerEvent::Replace(address) => {
                self.vacate(view, id);
                self.fill_vacancy(view, id, address);
            }
        }
        self.tell(view, Note::Peer(id));
    }
}
