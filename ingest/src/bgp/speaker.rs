//! All neighbours, and whether the default view is whole.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::time::Duration;

use parking_lot::Mutex;
use rib::{
    Caveat, Completeness, Family, Fate, NoRoom, PeerId, PerFamily, Reason, ViewEvent, ViewId,
};

use super::link::Identity;
use super::neighbor::{Ending, Neighbor};
use super::notification::Notification;
use super::routes::{Progress, VIEWS, has_routes};
use super::{Config, PeerConfig};
use crate::audit::{Audit, Comparison};
use crate::summary::Summary;
use crate::{Action, Context, Endpoints, Feed, LinkId, Notes, Routed};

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
    pub(super) config: Config,
    pub(super) files: Files,
    /// Only the reading of routes takes their locks. All else has the speaker to itself.
    pub(super) neighbors: BTreeMap<IpAddr, Mutex<Neighbor>>,
    pub(super) links: HashMap<LinkId, IpAddr>,
    pub(super) notes_of_removed: Notes,
    rejected: u64,
    /// What a router says that it has sent us, against what we have.
    audit: Audit<IpAddr>,
    /// Peers of a saved table that cannot connect, and when their routes go.
    orphans: (Vec<PeerId>, Option<Duration>),
}

impl Speaker {
    pub(super) fn neighbor(&mut self, address: IpAddr) -> Option<&mut Neighbor> {
        self.neighbors.get_mut(&address).map(Mutex::get_mut)
    }

    pub(super) fn each_neighbor(&mut self) -> impl Iterator<Item = &mut Neighbor> {
        self.neighbors.values_mut().map(Mutex::get_mut)
    }

    /// Takes on settings. A session is reset only if its own settings, or our identity, differ from before.
    pub fn configure(&mut self, context: &mut Context<'_>, config: Config) -> Result<(), NoRoom> {
        let is_same_speaker =
            (config.local_as, config.router_id) == (self.config.local_as, self.config.router_id);
        self.config = config;
        let wanted: HashMap<IpAddr, PeerConfig> = self
            .config
            .peers
            .iter()
            .map(|peer| (peer.address, peer.clone()))
            .collect();
        for address in self.neighbors.keys().copied().collect::<Vec<_>>() {
            let settings = wanted
                .get(&address)
                .cloned()
                .or_else(|| self.is_allowed(address).then(|| PeerConfig::any(address)));
            let session_part =
                |peer: &PeerConfig| (peer.asn, peer.hold_time, peer.import, peer.families);
            self.with(context, address, |neighbor, context| match settings {
                Some(new)
                    if is_same_speaker && session_part(&new) == session_part(&neighbor.config) =>
                {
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
        for neighbor in self.each_neighbor() {
            neighbor.is_configured = wanted.contains_key(&neighbor.config.address);
            neighbor.routes.headroom = [0; 2];
        }
        for peer in self.config.peers.clone() {
            self.add(context, peer)?.is_configured = true;
        }
        self.settle(context);
        Ok(())
    }

    /// Says how far the files are.
    pub fn set_files(&mut self, context: &mut Context<'_>, files: Files) {
        self.files = files;
        self.each_neighbor()
            .for_each(|neighbor| _ = neighbor.publish(context));
        self.settle(context);
    }

    /// Takes over the routes of a saved table, which are stale. They stay for `patience`, or without one for good.
    pub fn adopt(&mut self, context: &mut Context<'_>, patience: Option<Duration>) {
        let peers: Vec<(PeerId, IpAddr)> = context
            .out
            .catalog()
            .view(ViewId::DEFAULT)
            .peers()
            .map(|(id, peer)| (id, peer.address()))
            .collect();
        for (id, address) in peers {
            if !has_routes(context.out.catalog(), id) {
                continue;
            }
            if self.admit(context, address).is_err() {
                self.orphans.0.push(id);
                continue;
            }
            self.with(context, address, |neighbor, context| {
                Family::ALL
                    .into_iter()
                    .for_each(|family| neighbor.routes.mark_stale(context, family, patience));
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
                Family::ALL.into_iter().for_each(|family| {
                    context
                        .out
                        .batch()
                        .strike(view, peer, family, Fate::DropStale)
                });
            }
        }
        self.settle(context);
    }

    /// What peers sent that could not be taken as it was.
    pub fn notes(&self) -> Notes {
        let mut notes = self.notes_of_removed.clone();
        self.neighbors
            .values()
            .for_each(|neighbor| notes.add(&neighbor.lock().notes));
        notes
    }

    /// How many connections came from addresses that may not connect.
    pub fn rejected(&self) -> u64 {
        self.rejected
    }

    /// An [`Action::Dial`] gave no connection.
    pub fn dial_failed(&mut self, context: &mut Context<'_>, address: IpAddr, cause: &str) {
        self.with(context, address, |neighbor, context| {
            neighbor.dial_failed(context, cause)
        });
    }

    /// Ends the session of a peer whose socket options changed.
    pub fn reset(&mut self, context: &mut Context<'_>, address: IpAddr) {
        self.with(context, address, |neighbor, context| {
            neighbor.shut_down(context, &Notification::RECONFIGURED)
        });
    }

    /// Says goodbye to every peer, and leaves the table as it is for the replies that are under way.
    pub fn stop(&mut self, context: &mut Context<'_>) {
        let farewell = Notification::shutdown("ribstream is stopping").encode();
        for (link, _) in self.links.drain() {
            context
                .actions
                .extend([Action::Send(link, farewell.clone()), Action::Close(link)]);
        }
        self.neighbors.clear();
        self.config = Config::default();
    }

    /// Lets a neighbour handle an event, and brings the view's state up to date.
    fn with<T: Default>(
        &mut self,
        context: &mut Context<'_>,
        address: IpAddr,
        event: impl FnOnce(&mut Neighbor, &mut Context<'_>) -> T,
    ) -> T {
        let Some(neighbor) = self.neighbor(address) else {
            return T::default();
        };
        let earlier = context.actions.len();
        let result = event(neighbor, context);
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
        let catalog = context.out.catalog();
        for (&address, neighbor) in &mut self.neighbors {
            let neighbor = neighbor.get_mut();
            let peer = catalog.view(ViewId::DEFAULT).peer(neighbor.routes.peer);
            let session = peer
                .session
                .negotiation
                .as_ref()
                .filter(|_| Some(peer.router_id()) == summary.router_id);
            let Some(us) =
                session.and_then(|session| summary.peers.get(&session.local.ip().to_string()))
            else {
                continue;
            };
            let is_taken = |family| {
                neighbor
                    .session()
                    .is_some_and(|link| link.why_disabled(family).is_none())
            };
            let families = PerFamily::from_fn(is_taken);
            let theirs: u64 = families.chosen().map(|family| us.advertised[family]).sum();
            let ours = neighbor.routes.received(catalog, families);
            let difference = (theirs != ours).then(|| {
                format!(
                    "the summary of {address} counts {theirs} paths sent to us, and {ours} are here"
                )
            });
            let is_loading = neighbor.progress.state() != Completeness::Synced;
            self.audit.report(
                address,
                context.now.uptime,
                Comparison {
                    difference,
                    updates: peer.session.updates,
                    is_loading,
                },
            );
        }
        self.settle(context);
    }

    /// Says whether the differences that have lasted are other than before.
    fn review_audit(&mut self, context: &mut Context<'_>) -> bool {
        let view = context.out.catalog().view(ViewId::DEFAULT);
        let session = |address: &IpAddr| {
            self.neighbors
                .get(address)
                .map(|one| &view.peer(one.lock().routes.peer).session)
        };
        self.audit
            .retain(|address| session(address).is_some_and(rib::Session::is_established));
        self.audit.review(context.now.uptime, |address| {
            session(address).map_or(0, |session| session.updates)
        });
        self.audit.lasting().count() != view.info().mismatches
    }

    /// The view is as far as the least advanced peer that counts. One that was merely allowed counts while it has routes to give.
    fn status(&mut self) -> (Completeness, Reason) {
        let counted = self
            .each_neighbor()
            .filter(|one| one.is_configured || one.progress != Progress::Down);
        let slowest = counted
            .max_by_key(|one| one.progress)
            .map(|one| (one.progress, one.config.address));
        if let Some((_, difference)) = self.audit.lasting().next() {
            return (
                Completeness::Incomplete,
                Reason::doubt(Caveat::CountsDiffer, difference.to_owned()),
            );
        }
        let saved = Reason::doubt(Caveat::StaleRoutes, "saved routes wait for their source");
        match (self.files, slowest) {
            (Files::Loading, _) if !self.orphans.0.is_empty() => {
                (Completeness::Stale, saved.and(Caveat::FilesLoading))
            }
            _ if !self.orphans.0.is_empty() => (Completeness::Stale, saved),
            (Files::Loading, _) => (Completeness::Loading, Caveat::FilesLoading.into()),
            (Files::Absent, None) => (
                Completeness::Loading,
                Reason::doubt(
                    Caveat::Loading,
                    "no BGP peer or BMP router has sent a table for it",
                ),
            ),
            (Files::Loaded, None) => (
                Completeness::Synced,
                Reason::evidence("it has no source to wait for"),
            ),
            (_, Some((progress, peer))) => (progress.state(), explain(progress, peer)),
        }
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        let (state, reason) = self.status();
        let catalog = context.out.catalog();
        let gaps: Vec<_> = Family::others()
            .map(|family| (family, self.gap(catalog, family)))
            .collect();
        let batch = context.out.batch();
        for (family, gap) in gaps {
            batch.view(ViewId::DEFAULT, ViewEvent::Gap(family, gap.map(Into::into)));
        }
        batch.view(ViewId::DEFAULT, ViewEvent::Status(state, reason));
        batch.view(
            ViewId::DEFAULT,
            ViewEvent::Mismatches(self.audit.lasting().count()),
        );
    }
}

fn explain(progress: Progress, peer: IpAddr) -> Reason {
    let (caveat, text) = match progress {
        Progress::Ended => return Reason::evidence("every peer has sent its End-of-RIB"),
        Progress::Calm => (
            Caveat::EndInferred,
            format!("{peer} has sent no End-of-RIB, but its table has stopped growing"),
        ),
        Progress::Down => (
            Caveat::SourceAway,
            format!("waiting for a session with {peer}"),
        ),
        Progress::ShortOfExpected => (
            Caveat::Loading,
            format!("waiting for the expected_routes of {peer}"),
        ),
        Progress::Sending => (
            Caveat::Loading,
            format!("waiting for the End-of-RIB of {peer}, or for its table to stop growing"),
        ),
        Progress::Stale => (
            Caveat::StaleRoutes,
            format!("routes of {peer} date from an earlier session, and wait to be sent again"),
        ),
    };
    Reason::doubt(caveat, text)
}

impl Feed for Speaker {
    fn connected(&mut self, context: &mut Context<'_>, link: LinkId, ends: Endpoints) {
        let source = ends.remote.ip();
        if let Err((notification, cause)) = self.admit(context, source) {
            self.rejected += 1;
            let log = Action::Log {
                source,
                warning: true,
                text: format!("refused BGP from {source}: {cause}"),
            };
            return context.actions.extend([
                Action::Send(link, notification.encode()),
                Action::Close(link),
                log,
            ]);
        }
        let us = Identity::new(self.config.local_as, self.config.router_id, ends);
        let view = context.out.catalog().view(ViewId::DEFAULT);
        self.orphans
            .0
            .retain(|&id| view.peer(id).address() != source);
        if view.info().router_id.is_unspecified() {
            context.out.batch().view(
                ViewId::DEFAULT,
                ViewEvent::Identify {
                    local_as: None,
                    router_id: Some(us.router_id),
                },
            );
        }
        self.links.insert(link, source);
        self.with(context, source, |neighbor, context| {
            neighbor.connected(context, link, ends, us)
        });
    }

    fn received(&mut self, context: &mut Context<'_>, link: LinkId, bytes: &[u8]) -> usize {
        let Some(&address) = self.links.get(&link) else {
            return bytes.len();
        };
        self.with(context, address, |neighbor, context| {
            neighbor.received(context, link, bytes)
        })
    }

    fn read_routes(&self, context: &mut Context<'_>, link: LinkId, bytes: &[u8]) -> Routed {
        let Some(neighbor) = self
            .links
            .get(&link)
            .and_then(|address| self.neighbors.get(address))
        else {
            return Routed::NOTHING;
        };
        let mut neighbor = neighbor.lock();
        let routed = neighbor.read_routes(context, link, bytes);
        context.out.send();
        routed
    }

    fn disconnected(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        cause: &str,
        _unread: usize,
    ) {
        if let Some(&address) = self.links.get(&link) {
            self.with(context, address, |neighbor, context| {
                neighbor.end(context, link, Ending::Lost(cause.into()))
            });
            self.forget_if_silent(context, address);
        }
    }

    fn tick(&mut self, context: &mut Context<'_>) {
        if self.files != Files::Loading
            && self
                .orphans
                .1
                .is_some_and(|until| context.now.uptime >= until)
        {
            self.drop_orphans(context);
        }
        let (earlier, mut moved) = (context.actions.len(), false);
        for neighbor in self.each_neighbor() {
            moved |= neighbor.tick(context) && neighbor.publish(context);
        }
        moved |= self.review_audit(context);
        if self.forget_closed(&context.actions[earlier..]) | moved {
            self.settle(context);
        }
    }
}
