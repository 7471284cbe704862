//! One router: which instance and peer each of its messages is about.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rib::{Negotiation, NoRoom, Peer, RibKind};

use super::instance::{Instance, is_link_local};
use super::message::{Departure, Message, PeerDown, PeerHeader, PeerUp};
use super::names;
use super::routes::{Decoder, Monitoring};
use super::sender::{self, Quirks};
use super::statistics::Report;
use super::timers::Timers;
use crate::summary::Summary;
use crate::update::Update;
use crate::{Action, Context, DecodeError, Fault, LinkId, Notes};

/// What is counted of one router.
#[derive(Clone, Debug, Default)]
pub struct RouterCounts {
    /// Its name, which no other router has.
    pub name: String,
    /// Its open connections.
    pub connections: u64,
    /// All its messages.
    pub messages: u64,
    /// Those that were malformed, and broken framing.
    pub malformed: u64,
    /// Those of a type that is not read.
    pub other_types: u64,
    /// What else was skipped or mended.
    pub notes: Notes,
}

pub(super) struct Router {
    pub address: IpAddr,
    pub sys_name: Option<String>,
    pub counts: RouterCounts,
    /// By the distinguisher that each was first named with.
    pub instances: BTreeMap<u64, Instance>,
    /// Further distinguishers of those. Junos gives a VRF one for each family.
    merged: BTreeMap<u64, u64>,
    pub quirks: Quirks,
    /// Whether some session has proven that path ids are left out, which is then assumed of the others.
    lacks_path_ids: bool,
    /// The time on its Loc-RIB's Peer Up, which for FRR is that of the host's boot.
    boot_time: Option<u32>,
    /// Why a message of the present connection was skipped, if it may have changed any table.
    pub loss: Option<String>,
    pub timers: Timers,
}

impl Router {
    pub fn new(address: IpAddr, sys_name: Option<String>, name: String) -> Router {
        Router {
            address,
            sys_name,
            counts: RouterCounts { name, ..RouterCounts::default() },
            instances: BTreeMap::new(),
            merged: BTreeMap::new(),
            quirks: sender::STANDARD,
            lacks_path_ids: false,
            boot_time: None,
            loss: None,
            timers: Timers::default(),
        }
    }

    pub fn log(&self, context: &mut Context<'_>, warning: bool, text: impl std::fmt::Display) {
        let text = format!("BMP router {} ({}): {text}", self.counts.name, self.address);
        context.actions.push(Action::Log { source: self.address, warning, text });
    }

    pub fn attach(&mut self, context: &mut Context<'_>) {
        self.counts.connections += 1;
        self.loss = None;
        self.lacks_path_ids = false;
        self.timers.attach(context.now.uptime);
        self.log(context, false, "connected");
    }

    pub fn detach(&mut self, context: &mut Context<'_>, link: LinkId, cause: &str) {
        self.counts.connections -= 1;
        for instance in self.instances.values_mut() {
            instance.detach(context.rib, link, context.now.uptime);
            if self.counts.connections == 0 {
                instance.forget_connection();
            }
        }
        self.timers.settle_at(context.now.uptime);
        self.log(context, true, format_args!("disconnected: {cause}"));
    }

    /// Applies a message, or notes what is lost with it.
    #[inline]
    pub fn receive(
        &mut self,
        context: &mut Context<'_>,
        decoder: &mut Decoder,
        link: LinkId,
        message: Result<Message<'_>, Fault>,
    ) {
        if let Err(fault) = message.and_then(|message| self.apply(context, decoder, link, message)) {
            self.report(context, fault);
            if let Fault::Lost(cause) = fault {
                self.loss.get_or_insert_with(|| format!("a message of the router was skipped, since {cause}"));
            }
        }
    }

    #[cold]
    fn report(&mut self, context: &mut Context<'_>, fault: Fault) {
        self.counts.malformed += 1;
        self.timers.settle_at(context.now.uptime);
        let action = if matches!(fault, Fault::Withdrawn(_)) { "withdrew the routes of" } else { "skipped" };
        self.log(context, true, format_args!("{action} a message, since {}", fault.cause()));
    }

    #[inline]
    fn apply(
        &mut self,
        context: &mut Context<'_>,
        decoder: &mut Decoder,
        link: LinkId,
        message: Message<'_>,
    ) -> Result<(), Fault> {
        match message {
            Message::Routes(header, body) => return self.routes(context, decoder, link, &header, body),
            Message::PeerUp(header, up) => self.peer_up(context, link, &header, up.map(|up| *up))?,
            Message::PeerDown(header, down) => self.peer_down(context, link, &header, &down),
            Message::Statistics(header, report) => self.statistics(context, &header, &report),
            Message::Initiation { sys_name, sys_descr } => {
                self.quirks = sender::quirks_of(&sys_name.unwrap_or_default(), &sys_descr.unwrap_or_default());
                for instance in self.instances.values_mut() {
                    instance.quirks = self.quirks;
                    instance.needs_describing = true;
                }
            }
            Message::Termination => {}
            Message::Other => self.counts.other_types += 1,
        }
        Ok(())
    }

    #[inline]
    fn key_of(&self, header: &PeerHeader) -> u64 {
        self.merged.get(&header.distinguisher).copied().unwrap_or(header.distinguisher)
    }

    fn find_or_add_instance(
        &mut self,
        context: &mut Context<'_>,
        header: &PeerHeader,
    ) -> Result<&mut Instance, NoRoom> {
        let key = self.key_of(header);
        if !self.instances.contains_key(&key) {
            context.rib.check_room_for_view()?;
        }
        let instance = self.instances.entry(key).or_insert_with(|| Instance::new(key, self.quirks));
        instance.add_view(context, header.kind)?;
        Ok(instance)
    }

    /// The time of a message, unless it is one that the router is known to get wrong.
    #[inline]
    fn time_of(&self, context: &Context<'_>, header: &PeerHeader) -> u32 {
        let is_boot_time = |time: &u32| self.boot_time.is_some_and(|boot| boot.abs_diff(*time) <= 1);
        header.time.filter(|time| !is_boot_time(time)).unwrap_or(context.now.epoch)
    }

    /// Notes that a connection speaks of a peer as up.
    fn confirm(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
    ) -> Result<(&mut Instance, usize), NoRoom> {
        let now = context.now;
        // Only the peers that FRR lists as it connects have the time at which they came up.
        let is_live = self.quirks.has_wrong_times && !self.timers.is_listing_peers(now.uptime);
        let since = if is_live { now.epoch } else { self.time_of(context, header) };
        self.timers.note_progress(now.uptime);
        let instance = self.find_or_add_instance(context, header)?;
        let at = instance.find_or_add_peer(context.rib, header)?;
        instance.retain_routes_of_down_peer(context, at);
        instance.peers[at].confirm(link, header, since, now.uptime);
        instance.index_peer(at);
        if header.is_about_loc_rib {
            instance.local_as = header.asn;
            instance.router_id = header.router_id;
            instance.loc_rib.is_filtered = header.is_filtered;
        }
        instance.publish(context.rib, at);
        instance.needs_describing = true;
        Ok((instance, at))
    }

    /// Lets a distinguisher stand for the instance that has the other family of the same Junos table.
    fn merge(&mut self, header: &PeerHeader, table_name: &str) {
        let is_in_use = |instance: &Instance| instance.peers.iter().any(|peer| !peer.links.is_empty());
        if names::family(table_name).is_none() || self.instances.get(&self.key_of(header)).is_some_and(is_in_use) {
            return;
        }
        let name = names::instance(table_name);
        let is_twin =
            |one: &&Instance| is_in_use(one) && one.name == name && (name.is_some() || one.distinguisher == 0);
        let twin = self.instances.values().find(is_twin).map(|twin| twin.distinguisher);
        // After a restart, the saved instance is the twin although nothing of it has come yet.
        let saved =
            || self.instances.values().find(|one| name.is_some() && one.name == name).map(|one| one.distinguisher);
        if let Some(twin) = twin.or_else(saved).filter(|_| self.merged.len() <= 2 * self.instances.len()) {
            self.merged.insert(header.distinguisher, twin);
        }
    }

    fn peer_up(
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
                return self.confirm(context, link, header).map_err(Fault::from).and(Err(Fault::Harmless(cause)));
            }
        };
        if let Some(table_name) = &up.table_name {
            self.merge(header, table_name);
        }
        let has_twin_session = self.end_replaced_session(context, link, header, &up.negotiation);
        let is_taken = |name: &String| self.instances.values().any(|other| other.name.as_ref() == Some(name));
        let name = up.table_name.as_deref().and_then(names::instance).filter(|name| !is_taken(name));
        let (instance, at) = self.confirm(context, link, header)?;
        instance.name = instance.name.take().or(name);
        instance.peers[at].negotiate(&up.negotiation);
        instance.peers[at].this_session.has_twin_session |= has_twin_session;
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
        if !has_loc_rib && sent.asn != 0 && (instance.local_as == 0 || at == 0 || sent.asn == header.asn) {
            instance.local_as = sent.asn;
            instance.router_id = sent.router_id;
        }
        instance.peers[at].session.negotiation = Some(Arc::new(up.negotiation));
        instance.publish(context.rib, at);
        Ok(())
    }

    /// A Peer Up with other ports is of a new session. Says whether the old one may go on beside it, on another link.
    fn end_replaced_session(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        new: &Negotiation,
    ) -> bool {
        let Some(instance) = self.instances.get(&self.key_of(header)) else { return false };
        let peer = instance.find_peer(header).map(|at| &instance.peers[at]).filter(|peer| peer.links.contains(&link));
        let Some(old) = peer.and_then(|peer| peer.session.negotiation.as_ref()) else { return false };
        if (old.local, old.remote_port) == (new.local, new.remote_port) {
            return false;
        }
        if is_link_local(header.address) || old.local.ip() != new.local.ip() {
            return true;
        }
        self.peer_down(context, link, header, &PeerDown::unreported("the router reports a new session"));
        false
    }

    fn peer_down(&mut self, context: &mut Context<'_>, link: LinkId, header: &PeerHeader, down: &PeerDown) {
        let (since, key) = (self.time_of(context, header), self.key_of(header));
        let is_known = self.instances.get(&key).is_some_and(|instance| instance.find_peer(header).is_some());
        // FRR lists the peers that are not up in this way.
        if !is_known && header.address != Peer::ROUTER && down.departure != Departure::Deleted {
            let _ = self
                .find_or_add_instance(context, header)
                .and_then(|instance| instance.find_or_add_peer(context.rib, header));
        }
        let Some(instance) = self.instances.get_mut(&key) else { return };
        let Some(at) = instance.find_peer(header).or_else(|| instance.only_peer_at(header.address)) else { return };
        let was_up = instance.peers[at].session.is_established();
        instance.peer_down(context, link, at, down, since);
        self.timers.settle_at(context.now.uptime);
        if was_up {
            let peer = if header.is_about_loc_rib { "a Loc-RIB".into() } else { format!("peer {}", header.address) };
            self.log(context, false, format_args!("{peer} is down: {}", down.cause));
        }
    }

    fn statistics(&mut self, context: &mut Context<'_>, header: &PeerHeader, report: &Report) {
        let Some(instance) = self.instances.get_mut(&self.key_of(header)) else { return };
        let Some(at) = instance.find_peer(header) else { return };
        instance.peers[at].add_statistics(report.named());
        instance.publish(context.rib, at);
        if !instance.peers[at].links.is_empty() {
            instance.compare_report(context, at, report, self.timers.is_loading());
        }
        self.timers.note_report(context.now.uptime);
    }

    /// Holds the router's summary of one instance against that instance.
    pub fn compare(&mut self, context: &mut Context<'_>, summary: &Summary) {
        let is_its = |instance: &&mut Instance| instance.vrf() == summary.vrf;
        if let Some(instance) = self.instances.values_mut().find(is_its).filter(|_| self.counts.connections > 0) {
            instance.compare_summary(context, summary, self.timers.is_loading());
            self.timers.settle_at(context.now.uptime);
        }
    }

    #[inline]
    fn routes(
        &mut self,
        context: &mut Context<'_>,
        decoder: &mut Decoder,
        link: LinkId,
        header: &PeerHeader,
        body: &[u8],
    ) -> Result<(), Fault> {
        self.timers.note_routes();
        let (key, time) = (self.key_of(header), self.time_of(context, header));
        let Some(at) = self.peer_of_routes(context, link, header, body)? else { return Ok(()) };
        let Some(instance) = self.instances.get_mut(&key) else { return Ok(()) };
        let declared = instance.declared_dialect(at, header, self.lacks_path_ids);
        let message = Monitoring { link, at, kind: header.kind, time, body };
        let outcome = instance.monitor(context, (decoder, &mut self.counts.notes), message, declared);
        if let Some(view) = instance.view(header.kind) {
            let session = &mut context.rib.peer_mut(view, instance.peers[at].id).session;
            session.received += 1;
            session.updates += 1;
            session.malformed += u64::from(outcome.fault.is_some());
        }
        let facts = &mut instance.peers[at].this_session;
        let has_proof = facts.readings[header.kind as usize].as_ref().is_some_and(|reading| reading.lacks_path_ids());
        if has_proof && header.kind != RibKind::LocRib && !std::mem::replace(&mut self.lacks_path_ids, true) {
            self.timers.settle_at(context.now.uptime);
        }
        if outcome.has_moved {
            self.timers.note_table(context.now.uptime, outcome.has_ended_table);
        }
        match outcome.fault {
            None => return Ok(()),
            Some(Fault::Lost(cause)) => _ = facts.skipped[header.kind as usize].get_or_insert(cause),
            Some(_) => facts.has_malformed = true,
        }
        outcome.fault.into_iter().for_each(|fault| self.report(context, fault));
        Ok(())
    }

    /// The place of the peer that an UPDATE is about. `None` if the UPDATE has no bearing on any table.
    #[inline]
    fn peer_of_routes(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        body: &[u8],
    ) -> Result<Option<usize>, NoRoom> {
        let instance = self.instances.get_mut(&self.key_of(header));
        let mut down_peer = None;
        if let Some(instance) = instance {
            if instance.is_spare_copy(header) {
                return Ok(None);
            }
            let at = instance.find_peer(header).or_else(|| instance.only_peer_in(header.address, header.asn));
            if let Some(at) = at.filter(|&at| instance.peers[at].links.contains(&link)) {
                return Ok(Some(at));
            }
            down_peer =
                at.filter(|&at| !instance.peers[at].session.is_established() && instance.peers[at].orphaned.is_none());
        }
        let update = Update::parse(body, crate::update::Dialect::recorded(true, Default::default()));
        let is_stored = rib::Afi::ALL.into_iter().any(|afi| update.concerns(afi));
        // Withdrawals may trail a Peer Down, and do not bring the peer back.
        let is_trailing = down_peer.is_some() && update.is_withdrawal();
        if is_trailing || !is_stored && update.damage.is_none() {
            self.counts.notes.skip(update.other_family);
            return Ok(None);
        }
        // FRR has just listed this peer as down, so these are routes that it keeps through a restart.
        if down_peer.is_some()
            && header.address != Peer::ROUTER
            && self.quirks.lists_every_peer
            && self.timers.is_connecting()
        {
            return Ok(down_peer.filter(|_| update.announces()));
        }
        self.confirm(context, link, header).map(|(_, at)| Some(at))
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
