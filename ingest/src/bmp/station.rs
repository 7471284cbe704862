//! All routers: which connection is whose, and which one the aliases stand for.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};

use rib::{DEFAULT_VIEW, DefaultRouter, NoRoom, Prefix, Rib};

use super::message::{self, HEADER, Message};
use super::router::{Router, RouterCounts};
use super::routes::Decoder;
use super::{Config, names};
use crate::feed::SLICE_BYTES;
use crate::summary::Summary;
use crate::{Action, Context, Endpoints, Feed, LinkId};

struct Link {
    address: IpAddr,
    /// `None` until its first message.
    router: Option<usize>,
}

/// The BMP side of the daemon.
#[derive(Default)]
pub struct Station {
    config: Config,
    pub(super) routers: Vec<Router>,
    links: HashMap<LinkId, Link>,
    decoder: Decoder,
    /// The BGP identifier of the router whose summary we are given.
    upstream: Option<Ipv4Addr>,
    rejected: u64,
    has_explained: bool,
}

impl Station {
    /// Takes on settings.
    pub fn configure(&mut self, context: &mut Context<'_>, config: Config) {
        self.config = config;
        self.routers.iter_mut().for_each(|router| router.timers.settle_at(context.now.uptime));
        context.rib.set_default_router(self.default_router(context.rib));
    }

    /// What is counted of each router.
    pub fn routers(&self) -> impl Iterator<Item = &RouterCounts> {
        self.routers.iter().map(|router| &router.counts)
    }

    /// How many connections came from addresses that may not connect, or spoke no BMP.
    pub fn rejected(&self) -> u64 {
        self.rejected
    }

    /// Holds FRR's summaries against the views of the router that has their BGP identifier.
    pub fn compare(&mut self, context: &mut Context<'_>, summaries: &[Summary]) {
        let global = summaries.iter().find(|summary| summary.vrf == DEFAULT_VIEW);
        let Some(router_id) = global.and_then(|global| global.router_id) else { return };
        if self.upstream.replace(router_id) != self.upstream {
            self.choose_default(context);
        }
        for router in self.routers.iter_mut().filter(|router| has_router_id(router, router_id)) {
            summaries.iter().for_each(|summary| router.compare(context, summary));
        }
    }

    fn reject(&mut self, context: &mut Context<'_>, link: LinkId, source: IpAddr, cause: &str) {
        self.rejected += 1;
        let log = Action::Log { source, warning: true, text: format!("refused BMP from {source}: {cause}") };
        context.actions.extend([Action::Close(link), log]);
    }

    /// The router of this address and name, which is added if it is new.
    pub(super) fn find_or_add(
        &mut self,
        rib: &Rib,
        address: IpAddr,
        sys_name: Option<String>,
    ) -> Result<usize, NoRoom> {
        if let Some(known) =
            self.routers.iter().position(|router| router.address == address && router.sys_name == sys_name)
        {
            return Ok(known);
        }
        // One that comes back from another address gets its old names.
        if let Some(at) = self
            .routers
            .iter()
            .position(|router| router.timers.is_abandoned() && sys_name.is_some() && router.sys_name == sys_name)
        {
            self.routers[at].address = address;
            return Ok(at);
        }
        rib.check_room_for_view()?;
        if self.routers.len() >= rib.limits().views {
            return Err(NoRoom::Views(rib.limits().views));
        }
        let plain = sys_name.as_deref().map_or(address.to_string(), names::one_word);
        let qualified =
            (1..).map(|n| if n == 1 { format!("{plain}@{address}") } else { format!("{plain}@{address}-{n}") });
        let is_free = |name: &String| {
            ![DEFAULT_VIEW, "all"].contains(&name.as_str()) && self.routers().all(|other| other.name != *name)
        };
        let name = [plain.clone()].into_iter().chain(qualified).find(is_free).unwrap_or_default();
        self.routers.push(Router::new(address, sys_name, name));
        Ok(self.routers.len() - 1)
    }

    /// The router of a connection, given its next message.
    #[inline]
    fn identify(
        &mut self,
        context: &mut Context<'_>,
        id: LinkId,
        link: &mut Link,
        next: Option<&Message<'_>>,
    ) -> Result<usize, NoRoom> {
        let sys_name = match (next, link.router) {
            (Some(Message::Initiation { sys_name: name @ Some(_), .. }), _) => name.clone(),
            (_, Some(router)) => return Ok(router),
            (_, None) => None,
        };
        let router = self.find_or_add(context.rib, link.address, sys_name)?;
        if link.router != Some(router) {
            if let Some(old) = link.router.replace(router) {
                self.routers[old].detach(context, id, "it changed its name");
            }
            self.routers[router].attach(context);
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
            let (kind, body) = match message::frame(&bytes[taken..], self.config.most_message_bytes) {
                Ok(Some(framed)) => framed,
                Ok(None) => break,
                Err(broken) => {
                    link.router.into_iter().for_each(|router| self.routers[router].counts.malformed += 1);
                    return (taken, Some(broken.to_string()));
                }
            };
            taken += HEADER + body.len();
            let message = Message::parse(kind, body);
            let router = match self.identify(context, id, link, message.as_ref().ok()) {
                Ok(router) => &mut self.routers[router],
                Err(full) => return (taken, Some(full.to_string())),
            };
            router.counts.messages += 1;
            if matches!(message, Ok(Message::Termination)) {
                return (taken, Some("it ended the session".into()));
            }
            router.receive(context, &mut self.decoder, id, message);
        }
        (taken, None)
    }

    fn default_router(&self, rib: &Rib) -> DefaultRouter {
        let name = |router: &Router| router.counts.name.as_str().into();
        if let Some(wanted) = &self.config.default_view {
            let chosen = self.routers.iter().find_map(|router| {
                let mut views = router.instances.values().flat_map(|instance| instance.views()).map(|(_, view)| view);
                let named = views.find(|&view| rib.view(view).info().name == *wanted);
                let is_named = router.counts.name == *wanted || wanted.parse() == Ok(router.address);
                (named.is_some() || is_named).then(|| DefaultRouter::Chosen(name(router), named))
            });
            return chosen.unwrap_or_default();
        }
        let mut present = self.routers.iter().filter(|router| !router.timers.is_abandoned() || self.routers.len() == 1);
        let upstream = self.upstream.and_then(|id| present.clone().find(|router| has_router_id(router, id)));
        match (upstream, present.next(), present.next()) {
            (Some(router), ..) | (None, Some(router), None) => DefaultRouter::Only(name(router)),
            (None, Some(_), Some(_)) => DefaultRouter::Ambiguous,
            (None, None, _) => DefaultRouter::Absent,
        }
    }

    /// Says which router `default` stands for, and logs once why requests that name no view find nothing.
    fn choose_default(&mut self, context: &mut Context<'_>) {
        let default = self.default_router(context.rib);
        context.rib.set_default_router(default.clone());
        let is_empty = context.rib.default_view().id() == rib::ViewId::DEFAULT
            && context.rib.view(rib::ViewId::DEFAULT).peer_count() == 0;
        let had_explained = std::mem::replace(&mut self.has_explained, is_empty);
        let Some(router) = self.routers.last().filter(|_| is_empty && !had_explained) else { return };
        let cause = match (default, &self.config.default_view) {
            (DefaultRouter::Ambiguous, _) => "there are several routers; choose one with --default-view".into(),
            (DefaultRouter::Absent, Some(name)) => format!("no router or view is named {name:?} yet"),
            (DefaultRouter::Absent, None) => "every router is gone".into(),
            _ => "the router has sent no global table yet".into(),
        };
        let text = format!("the view default has no table, since {cause}. /bgp/views lists the others");
        context.actions.push(Action::Log { source: router.address, warning: true, text });
    }
}

fn has_router_id(router: &Router, router_id: Ipv4Addr) -> bool {
    router.instances.get(&0).is_some_and(|global| global.router_id == router_id)
}

impl Feed for Station {
    fn connected(&mut self, context: &mut Context<'_>, link: LinkId, ends: Endpoints) {
        let remote = ends.remote.ip();
        if remote.is_loopback() || self.config.allow.iter().any(|block| block.contains(Prefix::host(remote))) {
            self.links.insert(link, Link { address: remote, router: None });
        } else {
            self.reject(context, link, remote, "it is not inside --bmp-allow");
        }
    }

    fn received(&mut self, context: &mut Context<'_>, id: LinkId, bytes: &[u8]) -> usize {
        let Some(mut link) = self.links.remove(&id) else { return bytes.len() };
        let (taken, ending) = self.read(context, id, &mut link, bytes);
        match (ending, link.router) {
            (None, _) => _ = self.links.insert(id, link),
            (Some(cause), None) => self.reject(context, id, link.address, &cause),
            (Some(cause), Some(router)) => {
                self.routers[router].detach(context, id, &cause);
                context.actions.push(Action::Close(id));
            }
        }
        self.tick(context);
        taken
    }

    fn disconnected(&mut self, context: &mut Context<'_>, id: LinkId, cause: &str, unread: usize) {
        if let Some(router) = self.links.remove(&id).and_then(|link| link.router) {
            let cut = if unread > 0 { format!(", {unread} bytes into a message") } else { String::new() };
            self.routers[router].detach(context, id, &format!("{cause}{cut}"));
            self.tick(context);
        }
    }

    fn tick(&mut self, context: &mut Context<'_>) {
        let (now, mut moved) = (context.now.uptime, false);
        for router in self.routers.iter_mut().filter(|router| router.timers.is_due(now)) {
            moved |= router.settle(context, &self.config);
        }
        if moved {
            self.choose_default(context);
        }
    }
}
