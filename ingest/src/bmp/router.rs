//! One router: what its messages do to its instances, and its timers.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use rib::RibKind;

use super::instance::Instance;
use super::message::{Message, PeerHeader, PeerUp};
use super::{Config, names};
use crate::attrs::Encoding;
use crate::update::{Dialect, Target, Update, UpdateDecoder};
use crate::{Action, Context, DecodeError, LinkId, Notes};

/// BMP does not say which tables a router is set to send. One that has not begun this long after the
/// last of the others ended is taken as not monitored.
const PATIENCE: Duration = Duration::from_secs(5);

/// What is counted of one router.
#[derive(Clone, Debug, Default)]
pub struct RouterCounts {
    /// Its name, which no other router has.
    pub name: String,
    /// Its open connections.
    pub connections: u64,
    /// All its messages.
    pub messages: u64,
    /// Those that were skipped as malformed, and broken framing.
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
    /// By distinguisher.
    pub instances: BTreeMap<u64, Instance>,
    /// When its newest connection opened.
    attached: Duration,
    /// Whether that one has ended a table.
    has_ended_one: bool,
    /// When a peer last came up, or a table began or ended.
    last_progress: Duration,
    /// When it has to be settled again, at the latest.
    pub due: Option<Duration>,
    /// Whether it has been gone for longer than its routes stay.
    pub is_abandoned: bool,
}

impl Router {
    pub fn new(address: IpAddr, sys_name: Option<String>, name: String) -> Router {
        Router {
            address,
            sys_name,
            counts: RouterCounts { name, ..RouterCounts::default() },
            instances: BTreeMap::new(),
            attached: Duration::ZERO,
            has_ended_one: false,
            last_progress: Duration::ZERO,
            due: None,
            is_abandoned: false,
        }
    }

    pub fn log(&self, context: &mut Context<'_>, warning: bool, text: impl std::fmt::Display) {
        let text = format!("BMP router {} ({}): {text}", self.counts.name, self.address);
        context.actions.push(Action::Log { source: self.address, warning, text });
    }

    fn note_progress(&mut self, now: Duration) {
        (self.last_progress, self.due) = (now, Some(now));
    }

    pub fn attach(&mut self, context: &mut Context<'_>) {
        self.counts.connections += 1;
        (self.attached, self.has_ended_one, self.is_abandoned) = (context.now.uptime, false, false);
        self.note_progress(context.now.uptime);
        self.log(context, false, "connected");
    }

    pub fn detach(&mut self, context: &mut Context<'_>, link: LinkId, cause: &str) {
        self.counts.connections -= 1;
        self.instances.values_mut().for_each(|instance| instance.detach(context.rib, link, context.now.uptime));
        self.due = Some(context.now.uptime);
        self.log(context, true, format_args!("disconnected: {cause}"));
    }

    /// Applies a message about a peer, whole or not at all.
    #[inline]
    pub fn apply(
        &mut self,
        context: &mut Context<'_>,
        decoder: &mut UpdateDecoder,
        link: LinkId,
        message: Message<'_>,
    ) -> Result<(), DecodeError> {
        match message {
            Message::Routes(header, body) => return self.routes(context, decoder, link, &header, body),
            Message::PeerUp(header, up) => self.peer_up(context, link, &header, &up)?,
            Message::PeerDown(header, cause) => {
                if let Some((instance, at)) = self.find_peer(&header) {
                    instance.peer_down(context.rib, link, at, &cause, header.time.unwrap_or(context.now.epoch));
                    let peer = header.address.map_or("a Loc-RIB".into(), |address| format!("peer {address}"));
                    self.log(context, false, format_args!("{peer} is down: {cause}"));
                    self.due = Some(context.now.uptime);
                }
            }
            Message::Statistics(header, figures) => {
                if let Some((instance, at)) = self.find_peer(&header) {
                    instance.peers[at].add_statistics(figures);
                    instance.publish(context.rib, at);
                }
            }
            Message::Initiation(_) | Message::Termination => {}
            Message::Other => self.counts.other_types += 1,
        }
        Ok(())
    }

    fn find_peer(&mut self, header: &PeerHeader) -> Option<(&mut Instance, usize)> {
        let instance = self.instances.get_mut(&header.distinguisher)?;
        instance.find_peer(header).map(|at| (instance, at))
    }

    /// Notes that a connection speaks of a peer as up.
    fn confirm(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
    ) -> Result<(&mut Instance, usize), DecodeError> {
        self.note_progress(context.now.uptime);
        if !self.instances.contains_key(&header.distinguisher) {
            context.rib.check_room_for_view()?;
        }
        let instance =
            self.instances.entry(header.distinguisher).or_insert_with(|| Instance::new(header.distinguisher));
        let at = instance.add_peer(context.rib, header)?;
        instance.peers[at].confirm(link, header, header.time.unwrap_or(context.now.epoch));
        if header.kind == RibKind::LocRib {
            (instance.local_as, instance.router_id, instance.is_partial) =
                (header.asn, header.router_id, header.is_partial);
        }
        instance.publish(context.rib, at);
        instance.needs_describing = true;
        instance.add_view(context, header.kind)?;
        Ok((instance, at))
    }

    fn peer_up(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        up: &PeerUp,
    ) -> Result<(), DecodeError> {
        let is_taken = |name: &String| self.instances.values().any(|other| other.name.as_ref() == Some(name));
        let name = up.table_name.as_deref().and_then(names::instance).filter(|name| !is_taken(name));
        let (instance, at) = self.confirm(context, link, header)?;
        instance.peers[at].negotiate(up);
        instance.name = instance.name.take().or(name);
        // A session may have a local AS of its own, so a Loc-RIB's word is better.
        let has_loc_rib = instance.peers.iter().any(|peer| peer.address.is_none() && peer.asn != 0);
        if !has_loc_rib && up.sent.asn != 0 && (instance.local_as == 0 || at == 0 || up.sent.asn == header.asn) {
            (instance.local_as, instance.router_id) = (up.sent.asn, up.sent.router_id);
        }
        Ok(())
    }

    #[inline]
    fn routes(
        &mut self,
        context: &mut Context<'_>,
        decoder: &mut UpdateDecoder,
        link: LinkId,
        header: &PeerHeader,
        body: &[u8],
    ) -> Result<(), DecodeError> {
        let known = self
            .instances
            .get(&header.distinguisher)
            .and_then(|instance| instance.find_peer(header).map(|at| (&instance.peers[at], at)));
        let path_ids = known.map(|(peer, _)| peer.path_ids(header.kind)).unwrap_or_default();
        let confirmed = known.filter(|(peer, _)| peer.links.contains(&link)).map(|(_, at)| at);
        let dialect =
            Dialect { encoding: Encoding { wide_asns: header.wide_asns, lenient: true }, path_ids, external: false };
        let update = Update::parse(body, dialect, &mut self.counts.notes)?;
        // Withdrawals may trail a Peer Down, and do not bring the peer back.
        let is_down = known.is_some_and(|(peer, _)| !peer.session.is_established());
        if !rib::Afi::ALL.into_iter().any(|afi| update.concerns(afi)) || is_down && update.idle_attributes().is_some() {
            return Ok(());
        }
        let sets = decoder.sets(&mut context.rib.attrs, &update, dialect, &mut self.counts.notes)?;
        let applied = (|| {
            let (instance, at) = match (confirmed, self.instances.get_mut(&header.distinguisher)) {
                (Some(at), Some(instance)) => (instance, at),
                _ => self.confirm(context, link, header)?,
            };
            let view = instance.add_view(context, header.kind)?;
            let peer = context.rib.add_peer(view, instance.peers[at].view_address())?;
            let target = Target { view, peer, time: header.time.unwrap_or(context.now.epoch) };
            let moved = instance.supply(context.rib, (link, context.now.uptime), (at, header.kind), target, &update);
            update.apply(context.rib, target, &sets);
            let session = &mut context.rib.peer_mut(view, peer).session;
            (session.received, session.updates) = (session.received + 1, session.updates + 1);
            if moved {
                self.has_ended_one |= update.end_of_rib.is_some();
                self.note_progress(context.now.uptime);
            }
            Ok(())
        })();
        sets.release(&mut context.rib.attrs);
        applied
    }

    /// Drops what has been stale for too long, and brings its views up to date. Says whether aliases may have moved.
    pub fn settle(&mut self, context: &mut Context<'_>, &Config { stale_time, load_time, .. }: &Config) -> bool {
        let (now, is_connected) = (context.now.uptime, self.counts.connections > 0);
        if let Some(limit) = load_time.and_then(|time| now.checked_sub(time)) {
            self.instances
                .values_mut()
                .for_each(|instance| self.has_ended_one |= instance.end_overdue(context.rib, limit));
        }
        let open = self.instances.values().flat_map(Instance::supplies).filter(|supply| supply.is_open());
        let first_open = open.map(|supply| supply.began).min();
        let (is_sending, overdue) = (first_open.is_some(), first_open.zip(load_time).map(|(began, time)| began + time));
        let is_patient = is_sending || now < self.last_progress + PATIENCE;
        // Once a new connection has sent all that it has, what it did not mention is gone.
        let is_done = is_connected && self.has_ended_one && !is_patient;
        let limit = now.checked_sub(stale_time).max(is_done.then_some(self.attached));
        let oldest = self.instances.values_mut().filter_map(|instance| instance.expire(context, limit)).min();
        let patience_ends = (is_patient && !is_sending).then(|| self.last_progress + PATIENCE);
        self.due = oldest.map(|since| since + stale_time).into_iter().chain(patience_ends).chain(overdue).min();

        let mut moved = !is_connected && oldest.is_none() && !std::mem::replace(&mut self.is_abandoned, true);
        if moved {
            self.instances.values_mut().for_each(Instance::abandon);
        }
        for instance in self.instances.values_mut() {
            if instance.needs_describing {
                instance.describe(context.rib, &self.counts.name, self.address, self.sys_name.as_deref());
                moved = true;
            }
            instance.settle(context, is_connected, is_patient);
        }
        moved
    }
}
