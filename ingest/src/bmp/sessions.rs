//! How a router's peers come up and go down.

use std::sync::Arc;
use std::time::Duration;

use rib::{Negotiation, NoRoom, Peer, PeerState, RibKind};

use super::instance::{Instance, is_link_local};
use super::message::{Departure, PeerDown, PeerHeader, PeerUp};
use super::names;
use super::router::Router;
use crate::{Context, DecodeError, Fault, LinkId};

impl Router {
    /// Notes that a connection speaks of a peer as up.
    pub fn confirm(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
    ) -> Result<(&mut Instance, usize), NoRoom> {
        let now = context.now;
        // Only the peers that FRR lists as it connects have the time at which they came up.
        let is_live = self.quirks.has_wrong_times && !self.timers.is_listing_peers(now.uptime);
        let since = if is_live {
            now.epoch
        } else {
            self.time_of(context, header)
        };
        self.timers.note_progress(now.uptime);
        let instance = self.find_or_add_instance(context, header)?;
        let at = instance.find_or_add_peer(&mut context.out, header)?;
        instance.retain_routes_of_down_peer(context, at);
        instance.peers[at].confirm(link, header, since, now.uptime);
        instance.index_peer(at);
        if header.is_about_loc_rib {
            instance.identify(&mut context.out, header.asn, header.router_id);
            instance.loc_rib.is_filtered = header.is_filtered;
        }
        instance.publish(&mut context.out, at);
        instance.needs_describing = true;
        Ok((instance, at))
    }

    /// Lets a distinguisher stand for the instance that has the other family of the same Junos table.
    fn merge(&mut self, header: &PeerHeader, table_name: &str) {
        let is_in_use =
            |instance: &Instance| instance.peers.iter().any(|peer| !peer.links.is_empty());
        if names::family(table_name).is_none()
            || self
                .instances
                .get(&self.key_of(header))
                .is_some_and(is_in_use)
        {
            return;
        }
        let name = names::instance(table_name);
        let is_twin = |one: &&Instance| {
            is_in_use(one) && one.name == name && (name.is_some() || one.distinguisher == 0)
        };
        let twin = self
            .instances
            .values()
            .find(is_twin)
            .map(|twin| twin.distinguisher);
        // After a restart, the saved instance is the twin although nothing of it has come yet.
        let saved = || {
            self.instances
                .values()
                .find(|one| name.is_some() && one.name == name)
                .map(|one| one.distinguisher)
        };
        if let Some(twin) = twin
            .or_else(saved)
            .filter(|_| self.merged.len() <= 2 * self.instances.len())
        {
            self.merged.insert(header.distinguisher, twin);
        }
    }

    pub fn peer_up(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        up: Result<PeerUp, DecodeError>,
    ) -> Result<(), Fault> {
        if header.is_about_loc_rib && self.quirks.has_wrong_times {
            self.boot_time = header.time;
        }
        // The peer is up even if its OPENs cannot be read, and its routes will show how they are written.
        let up = match up {
            Ok(up) => up,
            Err(cause) => {
                return self
                    .confirm(context, link, header)
                    .map_err(Fault::from)
                    .and(Err(Fault::Harmless(cause)));
            }
        };
        if let Some(table_name) = &up.table_name {
            self.merge(header, table_name);
        }
        self.end_unreported_session(context, link, header, &up.negotiation);
        let has_twin_session = self.end_replaced_session(context, link, header, &up.negotiation);
        let is_taken = |name: &String| {
            self.instances
                .values()
                .any(|other| other.name.as_ref() == Some(name))
        };
        let name = up
            .table_name
            .as_deref()
            .and_then(names::instance)
            .filter(|name| !is_taken(name));
        let (instance, at) = self.confirm(context, link, header)?;
        instance.lacks_names |= instance.name.is_none() && name.is_some();
        instance.name = instance.name.take().or(name);
        instance.peers[at].negotiate(&up.negotiation);
        instance.peers[at].this_session.has_twin_session |= has_twin_session;
        let peer = &mut instance.peers[at];
        peer.this_session.follows_add_path =
            peer.is_restarting && peer.had_path_ids.0.contains(&true);
        // With add-path turned on or off, every route is new to BIRD.
        if instance.quirks.resumes_after_restart && instance.peers[at].has_path_ids_as_before() {
            instance.resume_tables(context, link, at);
        }
        if header.is_about_loc_rib {
            instance.loc_rib.open(header.distinguisher, &up);
            return Ok(());
        }
        // A session may have a local AS of its own, so a Loc-RIB's word is better.
        let sent = &up.negotiation.sent;
        let has_loc_rib = instance.view(RibKind::LocRib).is_some() && instance.local_as != 0;
        if !has_loc_rib
            && sent.asn != 0
            && (instance.local_as == 0 || at == 0 || sent.asn == header.asn)
        {
            instance.identify(&mut context.out, sent.asn, sent.router_id);
        }
        instance.peers[at].session.negotiation = Some(Arc::new(up.negotiation));
        instance.publish(&mut context.out, at);
        Ok(())
    }

    /// A session that a new connection reports may not be the one that the last connection left.
    fn end_unreported_session(
        &mut self,
        context: &Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        new: &Negotiation,
    ) {
        /// Senders round the time of one event differently from message to message.
        const SLACK_SECONDS: u32 = 2;
        let since = self.time_of(context, header);
        let Some(instance) = self.instances.get_mut(&self.key_of(header)) else {
            return;
        };
        let Some(peer) = instance.find_peer(header).map(|at| &mut instance.peers[at]) else {
            return;
        };
        let is_comparable = !peer.links.contains(&link)
            && !peer.is_stand_in()
            && !peer.this_session.has_twin_session;
        let Some(old) = peer.session.negotiation.as_ref().filter(|_| is_comparable) else {
            return;
        };
        let ports = |session: &Negotiation| [session.local.port(), session.remote_port];
        let is_new = if ports(old).contains(&0) || ports(new).contains(&0) {
            // Some senders give the time of the message, which says nothing.
            let is_apart = |time: u32| time.abs_diff(since) > SLACK_SECONDS;
            is_apart(context.now.epoch) && peer.session.since.is_some_and(is_apart)
        } else {
            ports(old) != ports(new)
        };
        if is_new {
            peer.session.enter(PeerState::Idle, since);
            peer.session.last_reset = Some("the session was reset while BMP was down".into());
        }
    }

    /// A Peer Up with other ports is of a new session. Says whether the old one may go on beside it, on another link.
    fn end_replaced_session(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        new: &Negotiation,
    ) -> bool {
        let Some(instance) = self.instances.get(&self.key_of(header)) else {
            return false;
        };
        let peer = instance
            .find_peer(header)
            .map(|at| &instance.peers[at])
            .filter(|peer| peer.links.contains(&link));
        let Some(old) = peer.and_then(|peer| peer.session.negotiation.as_ref()) else {
            return false;
        };
        if (old.local, old.remote_port) == (new.local, new.remote_port) {
            return false;
        }
        if is_link_local(header.address) || old.local.ip() != new.local.ip() {
            return true;
        }
        self.peer_down(
            context,
            link,
            header,
            &PeerDown::unreported("the router reports a new session"),
        );
        false
    }

    pub fn peer_down(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        down: &PeerDown,
    ) {
        let (since, key) = (self.time_of(context, header), self.key_of(header));
        let is_known = self
            .instances
            .get(&key)
            .is_some_and(|instance| instance.find_peer(header).is_some());
        // FRR lists the peers that are not up in this way.
        if !is_known && header.address != Peer::ROUTER && down.departure != Departure::Deleted {
            let _ = self
                .find_or_add_instance(context, header)
                .and_then(|instance| instance.find_or_add_peer(&mut context.out, header));
        }
        let Some(instance) = self.instances.get_mut(&key) else {
            return;
        };
        let Some(at) = instance
            .find_peer(header)
            .or_else(|| instance.only_peer_at(header.address))
        else {
            return;
        };
        let was_up = instance.peers[at].session.is_established();
        instance.peer_down(context, link, at, down, since);
        self.timers.settle_at(context.now.uptime);
        if was_up {
            let peer = if header.is_about_loc_rib {
                "a Loc-RIB".into()
            } else {
                format!("peer {}", header.address)
            };
            self.log(
                context,
                false,
                format_args!("{peer} is down: {}", down.cause),
            );
        }
    }

    /// A sender that omits Peer Down still stops reporting statistics about a peer that is gone.
    pub fn drop_unreported_peers(&mut self, context: &mut Context<'_>, interval: Duration) {
        let down = PeerDown::unreported("the router no longer reports the peer");
        for instance in self.instances.values_mut() {
            for at in instance.unreported_peers(context.now.uptime, interval) {
                for link in instance.peers[at].links.clone() {
                    instance.peer_down(context, link, at, &down, context.now.epoch);
                }
            }
        }
    }
}
