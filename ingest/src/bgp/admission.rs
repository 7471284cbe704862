//! Which neighbours the speaker has. One that is not configured keeps its place only while nobody else needs it.

use std::net::IpAddr;

use parking_lot::Mutex;
use rib::{Admission, Catalog, NoRoom, PeerEvent, PeerState, Prefix, ViewId};

use super::link::Fault;
use super::neighbor::Neighbor;
use super::notification::Notification;
use super::routes::has_routes;
use super::{Files, PeerConfig, Speaker};
use crate::{Context, explain_limit};

impl Neighbor {
    /// Whether nothing would be lost with it.
    fn is_spare(&self, catalog: &Catalog) -> bool {
        let is_opening = self
            .links
            .iter()
            .any(|link| link.state != PeerState::OpenSent);
        self.owns_peer
            && !self.is_configured
            && !is_opening
            && self.penalty_until.is_zero()
            && !has_routes(catalog, self.routes.peer)
    }
}

impl Speaker {
    pub(super) fn is_allowed(&self, address: IpAddr) -> bool {
        self.config
            .allow
            .iter()
            .any(|block| block.contains(Prefix::host(address)))
    }

    pub(super) fn admit(
        &mut self,
        context: &mut Context<'_>,
        address: IpAddr,
    ) -> Result<(), Fault> {
        if self
            .neighbor(address)
            .is_some_and(|neighbor| neighbor.is_configured)
        {
            return Ok(());
        }
        if !self.is_allowed(address) {
            return Err((
                Notification::REJECTED,
                "it is no configured peer, and not inside --bgp-allow".into(),
            ));
        }
        let added = self.add(context, PeerConfig::any(address));
        added
            .map(drop)
            .map_err(|full| (Notification::OUT_OF_RESOURCES, explain_limit(full)))
    }

    pub(super) fn add(
        &mut self,
        context: &mut Context<'_>,
        config: PeerConfig,
    ) -> Result<&mut Neighbor, NoRoom> {
        let is_new = context
            .out
            .peers_at(ViewId::DEFAULT, config.address)
            .is_empty();
        let id = loop {
            match context
                .out
                .add_peer(ViewId::DEFAULT, config.address, Admission::FirstOrNew)
            {
                Err(_) if self.make_room(context) => {}
                outcome => break outcome?,
            }
        };
        let peer = context.out.catalog().view(ViewId::DEFAULT).peer(id);
        let identity = PeerEvent::Identify {
            asn: config.asn.unwrap_or(peer.asn()),
            router_id: peer.router_id(),
        };
        let description = config.description.as_deref().map(Into::into);
        let settings = PeerEvent::Configure {
            description,
            expected_routes: config.expected_routes,
        };
        let neighbor = self
            .neighbors
            .entry(config.address)
            .or_insert_with(|| Mutex::new(Neighbor::new(config, id, is_new)));
        let neighbor = neighbor.get_mut();
        neighbor.tell(context, settings);
        neighbor.tell(context, identity);
        neighbor.publish(context);
        Ok(neighbor)
    }

    /// Removes a spare neighbour, if possible one without a connection. Says whether there was one.
    fn make_room(&mut self, context: &mut Context<'_>) -> bool {
        let (catalog, may_remove) = (context.out.catalog(), self.may_remove_peers());
        let spare = self
            .each_neighbor()
            .filter(|neighbor| may_remove && neighbor.is_spare(catalog));
        let address = spare
            .min_by_key(|neighbor| neighbor.links.first().map(|link| link.id.0))
            .map(|one| one.config.address);
        address
            .map(|address| self.remove(context, address))
            .is_some()
    }

    /// Forgets a neighbour whose connections have closed before it said anything.
    pub(super) fn forget_if_silent(&mut self, context: &mut Context<'_>, address: IpAddr) {
        let may_remove = self.may_remove_peers();
        let is_silent = |neighbor: &mut Neighbor| {
            !neighbor.has_spoken
                && neighbor.links.is_empty()
                && neighbor.is_spare(context.out.catalog())
        };
        if may_remove && self.neighbor(address).is_some_and(is_silent) {
            self.remove(context, address);
        }
    }

    /// A file that is being read may name the same peers, by their numbers.
    fn may_remove_peers(&self) -> bool {
        self.files != Files::Loading
    }

    fn remove(&mut self, context: &mut Context<'_>, address: IpAddr) {
        let Some(mut neighbor) = self.neighbors.remove(&address).map(Mutex::into_inner) else {
            return;
        };
        neighbor.shut_down(context, &Notification::OUT_OF_RESOURCES);
        neighbor.tell(context, PeerEvent::Remove);
        self.links.retain(|_, other| *other != address);
        self.notes_of_removed.add(&neighbor.notes);
    }
}
