//! All neighbours, and whether the default view is whole.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::time::Duration;

use rib::{Afi, Completeness, NoRoom, PeerId, Prefix, ViewId};

use super::link::{Fault, Identity};
use super::neighbor::{Ending, Neighbor, Workshop};
use super::notification::Notification;
use super::routes::{Progress, VIEWS};
use super::{Config, PeerConfig};
use crate::audit::{Audit, Comparison};
use crate::summary::Summary;
use crate::{Action, Context, Endpoints, Feed, LinkId, Notes};

/// Real tables have about one attribute set for every three to six routes.
const ROUTES_PER_SET: u64 = 6;

/// What the default view has besides BGP peers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Files {
    /// Nothing, so it is not whole until some peer is.
    #[default]
    Absent,
    /// Files that are still being read.
    Loading,
    /// Files that are all read, or no feed at all.
    Loaded,
}

/// The BGP side of the daemon.
#[derive(Default)]
pub struct Speaker {
    config: Config,
    files: Files,
    neighbors: BTreeMap<IpAddr, Neighbor>,
    links: HashMap<LinkId, IpAddr>,
    workshop: Workshop,
    rejected: u64,
    /// What a router says that it has sent us, against what we have.
    audit: Audit<IpAddr>,
    /// Peers of a saved table that cannot connect, and when their routes go.
    orphans: (Vec<PeerId>, Option<Duration>),
}

impl Speaker {
    /// Takes on settings. A session is reset only if its own settings, or our identity, differ from before.
    pub fn configure(&mut self, context: &mut Context<'_>, config: Config) -> Result<(), NoRoom> {
        let is_same_speaker = (config.local_as, config.router_id) == (self.config.local_as, self.config.router_id);
        self.config = config;
        let wanted: HashMap<IpAddr, PeerConfig> =
            self.config.peers.iter().map(|peer| (peer.address, peer.clone())).collect();
        for address in self.neighbors.keys().copied().collect::<Vec<_>>() {
            let settings =
                wanted.get(&address).cloned().or_else(|| self.is_allowed(address).then(|| PeerConfig::any(address)));
            let session_part = |peer: &PeerConfig| (peer.asn, peer.hold_time, peer.import);
            self.with(context, address, |neighbor, context, _| match settings {
                Some(new) if is_same_speaker && session_part(&new) == session_part(&neighbor.config) => {
                    neighbor.config = new
                }
                Some(new) => {
                    neighbor.shut_down(context, &Notification::RECONFIGURED);
                    neighbor.config = new;
                }
                None => {
                    neighbor.shut_down(context, &Notification::DECONFIGURED);
                    neighbor.config = PeerConfig::any(address);
                }
            });
        }
        self.neighbors.values_mut().for_each(|neighbor| neighbor.is_configured = false);
        let expected = wanted.values().filter_map(|peer| peer.expected_routes).fold(0, u64::saturating_add);
        context.rib.attrs.reserve(expected / ROUTES_PER_SET);
        for peer in self.config.peers.clone() {
            self.add(context, peer)?.is_configured = true;
        }
        self.settle(context);
        Ok(())
    }

    fn add(&mut self, context: &mut Context<'_>, config: PeerConfig) -> Result<&mut Neighbor, NoRoom> {
        let id = context.rib.add_peer(ViewId::DEFAULT, config.address)?;
        let peer = context.rib.peer_mut(ViewId::DEFAULT, id);
        (peer.description, peer.expected_routes) =
            (config.description.as_deref().map(Into::into), config.expected_routes);
        let (asn, router_id) = (config.asn.unwrap_or(peer.asn()), peer.router_id());
        context.rib.identify_peer(ViewId::DEFAULT, id, asn, router_id);
        let neighbor = self.neighbors.entry(config.address).or_insert_with(|| Neighbor::new(config, false, id));
        neighbor.publish(context);
        Ok(neighbor)
    }

    fn is_allowed(&self, address: IpAddr) -> bool {
        self.config.allow.iter().any(|block| block.contains(Prefix::host(address)))
    }

    /// Says how far the files are.
    pub fn set_files(&mut self, context: &mut Context<'_>, files: Files) {
        self.files = files;
        self.neighbors.values_mut().for_each(|neighbor| _ = neighbor.publish(context));
        self.settle(context);
    }

    /// Takes over the routes of a saved table, which are stale. They stay for `patience`, or without one for good.
    pub fn adopt(&mut self, context: &mut Context<'_>, patience: Option<Duration>) {
        let peers: Vec<(PeerId, IpAddr)> =
            context.rib.view(ViewId::DEFAULT).peers().map(|(id, peer)| (id, peer.address())).collect();
        for (id, address) in peers {
            let has_routes = VIEWS
                .into_iter()
                .any(|view| Afi::ALL.into_iter().any(|afi| context.rib.view(view).peer(id).paths(afi) > 0));
            if !has_routes {
                continue;
            }
            if self.admit(context, address).is_err() {
                self.orphans.0.push(id);
                continue;
            }
            self.with(context, address, |neighbor, context, _| {
                Afi::ALL.into_iter().for_each(|afi| neighbor.routes.mark_stale(context, afi, patience));
                neighbor.routes.is_restored = true;
            });
        }
        self.orphans.1 = patience.map(|patience| context.now.uptime + patience);
        self.settle(context);
    }

    /// Drops what is still stale of the saved routes that no BGP peer can send again.
    pub fn drop_orphans(&mut self, context: &mut Context<'_>) {
        for peer in std::mem::take(&mut self.orphans).0 {
            for view in VIEWS {
                Afi::ALL.into_iter().for_each(|afi| context.rib.drop_stale(view, peer, afi));
            }
        }
        self.settle(context);
    }

    /// What peers sent that could not be taken as it was.
    pub fn notes(&self) -> &Notes {
        &self.workshop.notes
    }

    /// How many connections came from addresses that may not connect.
    pub fn rejected(&self) -> u64 {
        self.rejected
    }

    /// An [`Action::Dial`] gave no connection.
    pub fn dial_failed(&mut self, context: &mut Context<'_>, address: IpAddr, cause: &str) {
        self.with(context, address, |neighbor, context, _| neighbor.dial_failed(context, cause));
    }

    /// Ends the session of a peer whose socket options changed.
    pub fn reset(&mut self, context: &mut Context<'_>, address: IpAddr) {
        self.with(context, address, |neighbor, context, _| neighbor.shut_down(context, &Notification::RECONFIGURED));
    }

    /// Says goodbye to every peer, and leaves the table as it is for the replies that are under way.
    pub fn stop(&mut self, context: &mut Context<'_>) {
        let farewell = Notification::shutdown("ribstream is stopping").encode();
        for (link, _) in self.links.drain() {
            context.actions.extend([Action::Send(link, farewell.clone()), Action::Close(link)]);
        }
        self.neighbors.clear();
        self.config = Config::default();
    }

    /// Lets a neighbour handle an event, and brings the view's state up to date.
    fn with<T: Default>(
        &mut self,
        context: &mut Context<'_>,
        address: IpAddr,
        event: impl FnOnce(&mut Neighbor, &mut Context<'_>, &mut Workshop) -> T,
    ) -> T {
        let Some(neighbor) = self.neighbors.get_mut(&address) else { return T::default() };
        let earlier = context.actions.len();
        let result = event(neighbor, context, &mut self.workshop);
        let moved = neighbor.publish(context);
        if self.forget_closed(&context.actions[earlier..]) | moved {
            self.settle(context);
        }
        result
    }

    fn forget_closed(&mut self, actions: &[Action]) -> bool {
        let before = self.links.len();
        for action in actions {
            if let Action::Close(link) = action {
                self.links.remove(link);
            }
        }
        self.links.len() < before
    }

    /// Holds what a router says that it has sent us against what we have from it.
    pub fn compare(&mut self, context: &mut Context<'_>, summary: &Summary) {
        for (&address, neighbor) in &self.neighbors {
            let peer = context.rib.view(ViewId::DEFAULT).peer(neighbor.routes.peer);
            let session = peer.session.negotiation.as_ref().filter(|_| Some(peer.router_id()) == summary.router_id);
            let Some(us) = session.and_then(|session| summary.peers.get(&session.local.ip().to_string())) else {
                continue;
            };
            let theirs: u64 = us.advertised.0.iter().sum();
            let ours = neighbor.routes.received(context.rib);
            let difference = (theirs != ours)
                .then(|| format!("the summary of {address} counts {theirs} paths sent to us, and {ours} are here"));
            let is_loading = neighbor.progress.state() != Completeness::Synced;
            self.audit.report(
                address,
                context.now.uptime,
                Comparison { difference, updates: peer.session.updates, is_loading },
            );
        }
        self.settle(context);
    }

    /// Says whether the differences that have lasted are other than before.
    fn review_audit(&mut self, context: &Context<'_>) -> bool {
        let view = context.rib.view(ViewId::DEFAULT);
        let session = |address: &IpAddr| self.neighbors.get(address).map(|one| &view.peer(one.routes.peer).session);
        self.audit.retain(|address| session(address).is_some_and(rib::Session::is_established));
        self.audit.review(context.now.uptime, |address| session(address).map_or(0, |session| session.updates));
        self.audit.lasting().count() != view.info().mismatches
    }

    /// The view is as far as the least advanced peer that counts. One that was merely allowed counts while it has routes to give.
    fn status(&self) -> (Completeness, String) {
        let counted = self.neighbors.values().filter(|one| one.is_configured || one.progress != Progress::Down);
        let slowest = counted.max_by_key(|one| one.progress).map(|one| (one.progress, one.config.address));
        if let Some((_, difference)) = self.audit.lasting().next() {
            return (Completeness::Incomplete, difference.into());
        }
        let (state, reason) = match (self.files, slowest) {
            _ if !self.orphans.0.is_empty() => (Completeness::Stale, "saved routes wait for their source"),
            (Files::Loading, _) => (Completeness::Loading, "its files are being read"),
            (Files::Absent, None) => (Completeness::Loading, "no BGP peer or BMP router has sent a table for it"),
            (Files::Loaded, None) => (Completeness::Synced, "it has no source to wait for"),
            (_, Some((progress, peer))) => return (progress.state(), explain(progress, peer)),
        };
        (state, reason.into())
    }

    fn settle(&self, context: &mut Context<'_>) {
        let (state, reason) = self.status();
        context.rib.set_status(ViewId::DEFAULT, state, &reason, context.now.epoch);
        let mismatches = self.audit.lasting().count();
        if context.rib.view(ViewId::DEFAULT).info().mismatches != mismatches {
            context.rib.describe(ViewId::DEFAULT, |info| info.mismatches = mismatches);
        }
    }

    fn admit(&mut self, context: &mut Context<'_>, address: IpAddr) -> Result<(), Fault> {
        match self.neighbors.get(&address) {
            Some(neighbor) if neighbor.is_configured => Ok(()),
            _ if self.is_allowed(address) => {
                let added = self.add(context, PeerConfig::any(address));
                added.map(drop).map_err(|full| (Notification::OUT_OF_RESOURCES, full.to_string()))
            }
            _ => Err((Notification::REJECTED, "it is no configured peer, and not inside --bgp-allow".into())),
        }
    }
}

fn explain(progress: Progress, peer: IpAddr) -> String {
    match progress {
        Progress::Ended => "every peer has sent its End-of-RIB".into(),
        Progress::Calm => format!("{peer} has sent no End-of-RIB, but its table has stopped growing"),
        Progress::Down => format!("waiting for a session with {peer}"),
        Progress::ShortOfExpected => format!("waiting for the expected_routes of {peer}"),
        Progress::Sending => format!("waiting for the End-of-RIB of {peer}, or for its table to stop growing"),
        Progress::Stale => format!("routes of {peer} date from an earlier session, and wait to be sent again"),
    }
}

impl Feed for Speaker {
    fn connected(&mut self, context: &mut Context<'_>, link: LinkId, ends: Endpoints) {
        let source = ends.remote.ip();
        if let Err((notification, cause)) = self.admit(context, source) {
            self.rejected += 1;
            let log = Action::Log { source, warning: true, text: format!("refused BGP from {source}: {cause}") };
            return context.actions.extend([Action::Send(link, notification.encode()), Action::Close(link), log]);
        }
        let us = Identity::new(self.config.local_as, self.config.router_id, ends);
        if context.rib.view(ViewId::DEFAULT).info().router_id.is_unspecified() {
            context.rib.describe(ViewId::DEFAULT, |info| info.router_id = us.router_id);
        }
        self.orphans.0.retain(|&id| context.rib.view(ViewId::DEFAULT).peer(id).address() != source);
        self.links.insert(link, source);
        self.with(context, source, |neighbor, context, _| neighbor.connected(context, link, ends, us));
    }

    fn received(&mut self, context: &mut Context<'_>, link: LinkId, bytes: &[u8]) -> usize {
        let Some(&address) = self.links.get(&link) else { return bytes.len() };
        self.with(context, address, |neighbor, context, workshop| neighbor.received(context, workshop, link, bytes))
    }

    fn disconnected(&mut self, context: &mut Context<'_>, link: LinkId, cause: &str, _unread: usize) {
        if let Some(&address) = self.links.get(&link) {
            self.with(context, address, |neighbor, context, _| neighbor.end(context, link, Ending::Lost(cause.into())));
        }
    }

    fn tick(&mut self, context: &mut Context<'_>) {
        if self.files != Files::Loading && self.orphans.1.is_some_and(|until| context.now.uptime >= until) {
            self.drop_orphans(context);
        }
        let (earlier, mut moved) = (context.actions.len(), false);
        for neighbor in self.neighbors.values_mut() {
            moved |= neighbor.tick(context) && neighbor.publish(context);
        }
        moved |= self.review_audit(context);
        if self.forget_closed(&context.actions[earlier..]) | moved {
            self.settle(context);
        }
    }
}
