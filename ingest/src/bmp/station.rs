//! All routers: which connection is whose, and which one the aliases stand for.

use std::collections::{HashMap, HashSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr};

use parking_lot::Mutex;
use rib::{Catalog, DEFAULT_VIEW, DefaultRouter, Event, NoRoom, Prefix, ViewId};

use super::message::{self, HEADER, Message, ROUTE_MONITORING};
use super::router::{InstanceKey, Router, RouterCounts};
use super::{Config, names};
use crate::feed::SLICE_BYTES;
use crate::summary::Summary;
use crate::{Action, Context, Endpoints, Feed, LinkId, Routed, explain_limit};

struct Link {
    address: IpAddr,
    /// `None` until its first message.
    router: Option<usize>,
}

/// The BMP side of the daemon.
#[derive(Default)]
pub struct Station {
    config: Config,
    /// In the order that they appeared. Only the reading of routes takes their locks. All else has the station to itself.
    routers: Vec<Mutex<Router>>,
    links: HashMap<LinkId, Link>,
    /// The names that several routers have had at once, and that so stand for none.
    pub(super) shared_names: HashSet<String>,
    /// The counters of the routers that were removed, so that an alert about one does not end with it.
    departed: VecDeque<RouterCounts>,
    /// The BGP identifier of the router whose summary we are given.
    upstream: Option<Ipv4Addr>,
    rejected: u64,
    has_explained: bool,
}

impl Station {
    pub(super) fn router(&mut self, at: usize) -> &mut Router {
        self.routers[at].get_mut()
    }

    fn each_router(&mut self) -> impl Iterator<Item = &mut Router> {
        self.routers.iter_mut().map(Mutex::get_mut)
    }

    /// Takes on settings.
    pub fn configure(&mut self, context: &mut Context<'_>, config: Config) {
        self.config = config;
        self.each_router()
            .for_each(|router| router.timers.settle_at(context.now.uptime));
        self.publish_default(context);
    }

    /// What is counted of each router, and was of those that have not come back.
    pub fn routers(&self) -> impl Iterator<Item = RouterCounts> {
        self.routers
            .iter()
            .map(|router| router.lock().counts.clone())
            .chain(self.departed.iter().cloned())
    }

    /// How many connections came from addresses that may not connect, or spoke no BMP.
    pub fn rejected(&self) -> u64 {
        self.rejected
    }

    /// Holds FRR's summaries against the views of the router that has their BGP identifier.
    pub fn compare(&mut self, context: &mut Context<'_>, summaries: &[Summary]) {
        let global = summaries.iter().find(|summary| summary.vrf == DEFAULT_VIEW);
        let Some(router_id) = global.and_then(|global| global.router_id) else {
            return;
        };
        if self.upstream.replace(router_id) != self.upstream {
            self.choose_default(context);
        }
        for router in self
            .each_router()
            .filter(|router| has_router_id(router, router_id))
        {
            summaries
                .iter()
                .for_each(|summary| router.compare(context, summary));
        }
    }

    fn reject(&mut self, context: &mut Context<'_>, link: LinkId, source: IpAddr, cause: &str) {
        self.rejected += 1;
        let log = Action::Log {
            source,
            warning: true,
            text: format!("refused BMP from {source}: {cause}"),
        };
        context.actions.extend([Action::Close(link), log]);
    }

    /// The router of this address and name, which is added if it is new.
    pub(super) fn find_or_add(
        &mut self,
        context: &mut Context<'_>,
        address: IpAddr,
        sys_name: Option<String>,
    ) -> Result<usize, NoRoom> {
        if let Some(known) = self
            .each_router()
            .position(|router| router.address == address && router.sys_name == sys_name)
        {
            return Ok(known);
        }
        let plain = sys_name
            .as_deref()
            .map_or(address.to_string(), names::one_word);
        let namesake = self
            .each_router()
            .position(|router| router.counts.name == plain);
        // One that comes back from another address gets its old names.
        let has_moved =
            |router: &Router| router.timers.is_abandoned() && router.sys_name == sys_name;
        if let Some(at) = namesake.filter(|&at| has_moved(self.router(at))) {
            self.router(at).address = address;
            return Ok(at);
        }
        let catalog = context.out.catalog();
        catalog.check_room_for_view()?;
        if self.routers.len() >= catalog.limits().views {
            return Err(NoRoom::Views(catalog.limits().views));
        }
        if let Some(at) = namesake {
            // If the first kept the name, it would stand for whichever connects first.
            self.shared_names.insert(plain.clone());
            let its_address = self.router(at).address;
            let name = self.free_name(&plain, its_address);
            self.router(at).rename(context, name);
        }
        let is_ambiguous =
            self.shared_names.contains(&plain) || [DEFAULT_VIEW, "all"].contains(&plain.as_str());
        let name = if is_ambiguous {
            self.free_name(&plain, address)
        } else {
            plain
        };
        self.departed.retain(|gone| gone.name != name);
        self.routers
            .push(Mutex::new(Router::new(address, sys_name, name)));
        self.publish_default(context);
        Ok(self.routers.len() - 1)
    }

    /// `NAME@ADDRESS`, and a number if two sysNames at one address make the same word.
    fn free_name(&mut self, plain: &str, address: IpAddr) -> String {
        let first = format!("{plain}@{address}");
        let further = (2..).map(|number| format!("{first}-{number}"));
        let is_free = |name: &String| self.each_router().all(|other| other.counts.name != *name);
        [first.clone()]
            .into_iter()
            .chain(further)
            .find(is_free)
            .unwrap_or_default()
    }

    /// The router of a connection, given its next message.
    fn identify(
        &mut self,
        context: &mut Context<'_>,
        id: LinkId,
        link: &mut Link,
        next: Option<&Message<'_>>,
    ) -> Result<usize, NoRoom> {
        let sys_name = match (next, link.router) {
            (
                Some(Message::Initiation {
                    sys_name: name @ Some(_),
                    ..
                }),
                _,
            ) => name.clone(),
            (_, Some(router)) => return Ok(router),
            (_, None) => None,
        };
        let router = self.find_or_add(context, link.address, sys_name)?;
        if link.router != Some(router) {
            if let Some(old) = link.router.replace(router) {
                self.router(old).detach(context, id, "it changed its name");
            }
            self.router(router).attach(context);
        }
        Ok(router)
    }

    /// Applies a slice of messages. Returns their length, and why the connection ends if it does.
    fn read(
        &mut self,
        context: &mut Context<'_>,
        id: LinkId,
        link: &mut Link,
        bytes: &[u8],
    ) -> (usize, Option<String>) {
        let mut taken = 0;
        while taken < SLICE_BYTES {
            let (kind, body) = match message::frame(&bytes[taken..], self.config.most_message_bytes)
            {
                Ok(Some(framed)) => framed,
                Ok(None) => break,
                Err(broken) => {
                    link.router
                        .into_iter()
                        .for_each(|router| self.router(router).counts.malformed += 1);
                    return (taken, Some(broken.to_string()));
                }
            };
            taken += HEADER + body.len();
            let message = Message::parse(kind, body);
            let router = match self.identify(context, id, link, message.as_ref().ok()) {
                Ok(router) => self.router(router),
                Err(full) => return (taken, Some(explain_limit(full))),
            };
            router.counts.messages += 1;
            if matches!(message, Ok(Message::Termination)) {
                return (taken, Some("it ended the session".into()));
            }
            router.receive(context, id, message);
        }
        (taken, None)
    }

    fn default_router(&mut self, catalog: &Catalog) -> DefaultRouter {
        // The demo's routers are not the station's.
        let is_made_up = catalog.view(catalog.default_view().id()).info().synthetic;
        if is_made_up && self.config.default_view.is_none() {
            return catalog.choice_of_default().clone();
        }
        let routers: Vec<&Router> = self
            .routers
            .iter_mut()
            .map(|router| &*router.get_mut())
            .collect();
        let name = |router: &Router| router.counts.name.as_str().into();
        if let Some(wanted) = &self.config.default_view {
            if catalog.namesakes(wanted).next().is_some() {
                return DefaultRouter::Ambiguous;
            }
            let wanted = catalog.usual_name(wanted);
            let chosen = routers.iter().find_map(|router| {
                let mut views = router
                    .instances
                    .values()
                    .flat_map(|instance| instance.views())
                    .map(|(_, view)| view);
                let named = views.find(|&view| catalog.view(view).info().name == *wanted);
                let is_named =
                    router.counts.name == *wanted || wanted.parse() == Ok(router.address);
                (named.is_some() || is_named).then(|| DefaultRouter::Chosen(name(router), named))
            });
            return chosen.unwrap_or_default();
        }
        let mut present = routers
            .iter()
            .filter(|router| !router.timers.is_abandoned() || routers.len() == 1);
        let upstream = self
            .upstream
            .and_then(|id| present.clone().find(|router| has_router_id(router, id)));
        match (upstream, present.next(), present.next()) {
            (Some(router), ..) | (None, Some(router), None) if self.config.has_own_view => {
                DefaultRouter::Chosen(name(router), Some(ViewId::DEFAULT))
            }
            _ if self.config.has_own_view => DefaultRouter::Absent,
            (Some(router), ..) | (None, Some(router), None) => DefaultRouter::Only(name(router)),
            (None, Some(_), Some(_)) => DefaultRouter::Ambiguous,
            (None, None, _) => DefaultRouter::Absent,
        }
    }

    fn publish_default(&mut self, context: &mut Context<'_>) -> DefaultRouter {
        let default = self.default_router(context.out.catalog());
        context
            .out
            .batch()
            .push(Event::DefaultRouter(default.clone()));
        default
    }

    /// Removes the routers that have been gone for too long, and says whether there were any.
    fn remove_expired(&mut self, context: &mut Context<'_>) -> bool {
        let before = self.routers.len();
        for at in (0..before).rev() {
            if self.routers[at]
                .get_mut()
                .timers
                .is_expired(context.now.uptime, self.config.stale_time)
            {
                let router = self.routers.remove(at).into_inner();
                // One that never had a table may have been a probe of the port.
                if !router.instances.is_empty() {
                    self.departed.push_front(router.counts.clone());
                    self.departed.truncate(context.out.catalog().limits().views);
                }
                router.remove(context);
                let later = self
                    .links
                    .values_mut()
                    .filter_map(|link| link.router.as_mut())
                    .filter(|router| **router > at);
                later.for_each(|router| *router -= 1);
            }
        }
        self.routers.len() < before
    }

    /// Says which router `default` stands for, and logs once why requests that name no view find nothing.
    fn choose_default(&mut self, context: &mut Context<'_>) {
        let default = self.publish_default(context);
        let catalog = context.out.catalog();
        let is_meant_to_be_own = self.config.has_own_view && self.config.default_view.is_none();
        let is_own = catalog.default_view().id() == ViewId::DEFAULT;
        let is_empty =
            is_own && !is_meant_to_be_own && catalog.view(ViewId::DEFAULT).peer_count() == 0;
        let had_explained = std::mem::replace(&mut self.has_explained, is_empty);
        let Some(router) = self
            .routers
            .last_mut()
            .map(Mutex::get_mut)
            .filter(|_| is_empty && !had_explained)
        else {
            return;
        };
        let cause = match (default, &self.config.default_view) {
            (DefaultRouter::Ambiguous, _) => {
                "there are several routers; choose one with --default-view".into()
            }
            (DefaultRouter::Absent, Some(name)) => {
                format!("no router or view is named {name:?} yet")
            }
            (DefaultRouter::Absent, None) => "every router is gone".into(),
            _ => "the router has sent no global table yet".into(),
        };
        let text =
            format!("the view default has no table, since {cause}. /bgp/views lists the others");
        context.actions.push(Action::Log {
            source: router.address,
            warning: true,
            text,
        });
    }
}

fn has_router_id(router: &Router, router_id: Ipv4Addr) -> bool {
    router
        .instances
        .get(&InstanceKey::GLOBAL)
        .is_some_and(|global| global.router_id == router_id)
}

impl Feed for Station {
    fn connected(&mut self, context: &mut Context<'_>, link: LinkId, ends: Endpoints) {
        let remote = ends.remote.ip();
        if remote.is_loopback()
            || self
                .config
                .allow
                .iter()
                .any(|block| block.contains(Prefix::host(remote)))
        {
            self.links.insert(
                link,
                Link {
                    address: remote,
                    router: None,
                },
            );
        } else {
            self.reject(context, link, remote, "it is not inside --bmp-allow");
        }
    }

    fn received(&mut self, context: &mut Context<'_>, id: LinkId, bytes: &[u8]) -> usize {
        let Some(mut link) = self.links.remove(&id) else {
            return bytes.len();
        };
        let (taken, ending) = self.read(context, id, &mut link, bytes);
        match (ending, link.router) {
            (None, _) => _ = self.links.insert(id, link),
            (Some(cause), None) => self.reject(context, id, link.address, &cause),
            (Some(cause), Some(router)) => {
                self.router(router).detach(context, id, &cause);
                context.actions.push(Action::Close(id));
            }
        }
        self.tick(context);
        taken
    }

    fn read_routes(&self, context: &mut Context<'_>, id: LinkId, bytes: &[u8]) -> Routed {
        let Some(router) = self.links.get(&id).and_then(|link| link.router) else {
            return Routed::NOTHING;
        };
        let (mut router, mut taken, mut needs_turn) = (self.routers[router].lock(), 0, false);
        while taken < SLICE_BYTES && !needs_turn {
            match message::frame(&bytes[taken..], self.config.most_message_bytes) {
                Ok(None) => break,
                Ok(Some((ROUTE_MONITORING, body))) => {
                    taken += HEADER + body.len();
                    router.counts.messages += 1;
                    router.receive_routes(context, id, body);
                    needs_turn = router.timers.is_due(context.now.uptime);
                }
                _ => needs_turn = true,
            }
        }
        context.out.post();
        Routed { taken, needs_turn }
    }

    fn disconnected(&mut self, context: &mut Context<'_>, id: LinkId, cause: &str, unread: usize) {
        if let Some(router) = self.links.remove(&id).and_then(|link| link.router) {
            let cut = if unread > 0 {
                format!(", {unread} bytes into a message")
            } else {
                String::new()
            };
            self.router(router)
                .detach(context, id, &format!("{cause}{cut}"));
            self.tick(context);
        }
    }

    fn tick(&mut self, context: &mut Context<'_>) {
        let (now, mut moved) = (context.now.uptime, false);
        for router in self
            .routers
            .iter_mut()
            .map(Mutex::get_mut)
            .filter(|router| router.timers.is_due(now))
        {
            moved |= router.settle(context, &self.config);
        }
        if self.remove_expired(context) | moved {
            self.choose_default(context);
        }
    }
}
