//! The state machine of one neighbour.

use std::sync::Arc;
use std::time::Duration;

use rib::{Afi, Negotiation, Open, PeerId, PeerState, PerAfi, Session, ViewId};

use super::PeerConfig;
use super::link::{Fault, Identity, Link};
use super::message::{self, HEADER, KEEPALIVE, NOTIFICATION, OPEN, ROUTE_REFRESH, UPDATE, encode};
use super::notification::Notification;
use super::open;
use super::routes::{Progress, Routes};
use crate::attrs::Encoding;
use crate::feed::SLICE_BYTES;
use crate::update::{Dialect, Sets, Update, UpdateDecoder};
use crate::{Action, Context, DecodeError, Endpoints, Family, LinkId, Notes};

/// The pause before dialling again doubles from the first of these to the second.
const RETRY: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// How long a peer that sent too many routes is kept out.
const PENALTY: Duration = Duration::from_secs(60);
/// One that is up, one of each direction that is opening, and one that replaces a dead one.
const MOST_LINKS: usize = 4;

/// How a connection ends.
pub(super) enum Ending {
    /// We notify the peer.
    Sent(Fault),
    /// The peer notified us.
    Received(Notification),
    /// It is just gone, as when the peer restarts.
    Lost(String),
}

impl From<Notification> for Ending {
    fn from(notification: Notification) -> Ending {
        Ending::Sent((notification, String::new()))
    }
}

/// What all neighbours share.
#[derive(Default)]
pub(super) struct Workshop {
    decoder: UpdateDecoder,
    pub notes: Notes,
}

pub(super) struct Neighbor {
    pub config: PeerConfig,
    /// Whether it has settings of its own, so that the table is not whole without it.
    pub is_configured: bool,
    pub routes: Routes,
    /// As it was last published.
    pub progress: Progress,
    links: Vec<Link>,
    /// Whether a dial is under way.
    dialling: bool,
    next_dial: Duration,
    pause: Duration,
    /// It is Idle until then.
    penalty_until: Duration,
}

impl Neighbor {
    pub fn new(config: PeerConfig, is_configured: bool, peer: PeerId) -> Neighbor {
        let (routes, links, zero) = (Routes::new(peer), Vec::new(), Duration::ZERO);
        Neighbor {
            config,
            is_configured,
            routes,
            progress: Progress::Down,
            links,
            dialling: false,
            next_dial: zero,
            pause: RETRY[0],
            penalty_until: zero,
        }
    }

    fn session<'a>(&self, context: &'a mut Context<'_>) -> &'a mut Session {
        &mut context.rib.peer_mut(ViewId::DEFAULT, self.routes.peer).session
    }

    fn log(&self, context: &mut Context<'_>, warning: bool, text: impl std::fmt::Display) {
        let source = self.config.address;
        context.actions.push(Action::Log { source, warning, text: format!("BGP peer {source}: {text}") });
    }

    fn send(&self, context: &mut Context<'_>, link: LinkId, message: Vec<u8>) {
        self.session(context).sent += 1;
        context.actions.push(Action::Send(link, message));
    }

    fn position(&self, link: LinkId) -> Option<usize> {
        self.links.iter().position(|one| one.id == link)
    }

    fn other_in(&self, state: PeerState, link: LinkId) -> Option<&Link> {
        self.links.iter().find(|other| other.state == state && other.id != link)
    }

    /// Writes its state to the table, and says whether its progress moved.
    pub fn publish(&mut self, context: &mut Context<'_>) -> bool {
        let state = match self.links.iter().map(|link| link.state).max_by_key(|&state| state as u8) {
            Some(state) => state,
            None if context.now.uptime < self.penalty_until => PeerState::Idle,
            None if self.dialling => PeerState::Connect,
            None => PeerState::Active,
        };
        let (progress, epoch) = (self.routes.progress(context.rib, &self.config), context.now.epoch);
        let session = self.session(context);
        let flipped = session.is_established() != (state == PeerState::Established);
        session.enter(state, epoch);
        session.progress = progress.state();
        (std::mem::replace(&mut self.progress, progress) != progress) | flipped
    }

    pub fn connected(&mut self, context: &mut Context<'_>, link: LinkId, ends: Endpoints, us: Identity) {
        self.dialling &= !ends.outbound;
        self.links.push(Link::new(link, ends, us, context.now.uptime));
        if context.now.uptime < self.penalty_until {
            return self.end(
                context,
                link,
                Ending::Sent((Notification::REJECTED, "it lately sent too many routes".into())),
            );
        }
        if self.links.len() > MOST_LINKS
            && let Some(oldest) = self.other_in(PeerState::OpenSent, link)
        {
            self.end(context, oldest.id, Notification::COLLISION.into());
        }
        self.send(context, link, open::ours(us.asn, self.config.hold_time, us.router_id));
    }

    pub fn dial_failed(&mut self, context: &mut Context<'_>, cause: &str) {
        self.dialling = false;
        if self.links.is_empty() {
            self.note_failure(context, format!("cannot connect: {cause}"));
            self.pause_dialling(context.now.uptime);
        }
    }

    fn pause_dialling(&mut self, now: Duration) {
        // The jitter keeps two speakers from colliding for ever.
        self.next_dial = now + self.pause.mul_f32(1.0 - fastrand::f32() / 4.0);
        self.pause = RETRY[1].min(self.pause * 2);
    }

    /// Logs why no session came about, unless that is no news.
    fn note_failure(&self, context: &mut Context<'_>, cause: String) {
        if self.session(context).last_reset.as_deref() != Some(&cause) {
            self.log(context, true, &cause);
            self.session(context).last_reset = Some(cause.into());
        }
    }

    /// Closes a connection, and ends the session if it was its.
    pub fn end(&mut self, context: &mut Context<'_>, link: LinkId, ending: Ending) {
        let Some(link) = self.position(link).map(|at| self.links.remove(at)) else { return };
        let cause = match &ending {
            Ending::Sent((notification, why)) => {
                self.send(context, link.id, notification.encode());
                format!("sent {notification}{}{why}", if why.is_empty() { "" } else { ": " })
            }
            Ending::Received(notification) => format!("received {notification}"),
            Ending::Lost(cause) => cause.clone(),
        };
        context.actions.push(Action::Close(link.id));
        if link.state == PeerState::Established {
            self.routes.end_session(context, link.open.as_ref().filter(|_| matches!(ending, Ending::Lost(_))));
            self.log(context, true, format_args!("down: {cause}"));
            let (epoch, session) = (context.now.epoch, self.session(context));
            session.enter(PeerState::Idle, epoch);
            session.last_reset = Some(cause.into());
            session.negotiation = None;
        } else if self.links.is_empty() {
            self.note_failure(context, cause);
        }
        self.pause_dialling(context.now.uptime);
    }

    /// Closes every connection.
    pub fn shut_down(&mut self, context: &mut Context<'_>, notification: &Notification) {
        while let Some(link) = self.links.first() {
            self.end(context, link.id, notification.clone().into());
        }
    }

    /// Runs the timers, and says whether anything happened.
    pub fn tick(&mut self, context: &mut Context<'_>) -> bool {
        let (now, mut happened) = (context.now.uptime, self.routes.tick(context));
        while let Some(link) = self.links.iter().find(|link| link.has_expired(now)) {
            self.end(context, link.id, Notification::HOLD_TIMER_EXPIRED.into());
            happened = true;
        }
        while let Some(at) = self.links.iter().position(|link| link.needs_keepalive(now)) {
            self.links[at].last_keepalive = now;
            self.send(context, self.links[at].id, encode(KEEPALIVE, &[]));
        }
        if !self.penalty_until.is_zero() && now >= self.penalty_until {
            (self.penalty_until, happened) = (Duration::ZERO, true);
        }
        let may_dial = !self.config.passive && !self.dialling && self.links.is_empty();
        if may_dial && now >= self.next_dial.max(self.penalty_until) {
            context.actions.push(Action::Dial(self.config.address));
            (self.dialling, happened) = (true, true);
        }
        happened
    }

    /// Takes a slice of whole messages, and returns their length.
    pub fn received(
        &mut self,
        context: &mut Context<'_>,
        workshop: &mut Workshop,
        link: LinkId,
        bytes: &[u8],
    ) -> usize {
        let mut taken = 0;
        while let Some(at) = self.position(link).filter(|_| taken < SLICE_BYTES) {
            let handled = match message::frame(&bytes[taken..]) {
                Ok(None) => break,
                Ok(Some((kind, body))) => {
                    taken += HEADER + body.len();
                    self.links[at].last_heard = context.now.uptime;
                    self.handle(context, workshop, at, kind, body)
                }
                Err(notification) => Err(notification.into()),
            };
            if let Err(ending) = handled {
                self.end(context, link, ending);
            }
        }
        taken
    }

    #[inline]
    fn handle(
        &mut self,
        context: &mut Context<'_>,
        workshop: &mut Workshop,
        at: usize,
        kind: u8,
        body: &[u8],
    ) -> Result<(), Ending> {
        let session = self.session(context);
        session.received += 1;
        session.updates += u64::from(kind == UPDATE);
        let link = &self.links[at];
        match (kind, link.state, &link.open) {
            (UPDATE, PeerState::Established, Some(open)) => {
                let dialect = Dialect {
                    encoding: Encoding { wide_asns: open.wide_asns, lenient: false },
                    path_ids: PerAfi::from_fn(|afi| open.add_path[afi].sends),
                    external: open.asn != link.us.asn,
                    has_own_routes: false,
                };
                self.update(context, workshop, dialect, body)
            }
            (KEEPALIVE, PeerState::Established, _) => Ok(()),
            (ROUTE_REFRESH, PeerState::Established, Some(open)) if open.enhanced_refresh => {
                self.refresh(context, link.id, open.restart.is_some(), body)
            }
            (ROUTE_REFRESH, PeerState::Established, _) => Ok(()),
            (OPEN, PeerState::OpenSent, _) => self.open(context, at, body),
            (KEEPALIVE, PeerState::OpenConfirm, Some(open)) => {
                self.establish(context, link.id, open.clone());
                Ok(())
            }
            (NOTIFICATION, ..) => {
                Err(Notification::parse(body).map_or_else(|error| Ending::Lost(error.to_string()), Ending::Received))
            }
            _ => Err(link.unexpected(kind).into()),
        }
    }

    fn open(&mut self, context: &mut Context<'_>, at: usize, body: &[u8]) -> Result<(), Ending> {
        let link = &self.links[at];
        let (id, open) = (link.id, link.check_open(body, &self.config).map_err(Ending::Sent)?);
        // A peer that restarted unnoticed comes back while its old session still seems up (RFC 4724, 4.2).
        let may_have_restarted =
            |old: &Link| !link.ends.outbound && old.open.as_ref().is_some_and(|open| open.restart.is_some());
        let rival = self.other_in(PeerState::OpenConfirm, id);
        if self.other_in(PeerState::Established, id).is_some_and(|old| !may_have_restarted(old))
            || rival.is_some_and(|rival| !link.wins_over(rival, &open))
        {
            return Err(Notification::COLLISION.into());
        }
        let (rival, link) = (rival.map(|rival| rival.id), &mut self.links[at]);
        (link.hold_time, link.last_keepalive) = (open.hold_time.min(self.config.hold_time), context.now.uptime);
        (link.state, link.open) = (PeerState::OpenConfirm, Some(open));
        self.send(context, id, encode(KEEPALIVE, &[]));
        rival.into_iter().for_each(|rival| self.end(context, rival, Notification::COLLISION.into()));
        Ok(())
    }

    fn establish(&mut self, context: &mut Context<'_>, id: LinkId, open: Open) {
        while let Some(other) = self.links.iter().find(|other| other.id != id) {
            let restarted = other.state == PeerState::Established;
            let ending =
                if restarted { Ending::Lost("it connected again".into()) } else { Notification::COLLISION.into() };
            self.end(context, other.id, ending);
        }
        (self.links[0].state, self.pause) = (PeerState::Established, RETRY[0]);
        context.rib.identify_peer(ViewId::DEFAULT, self.routes.peer, open.asn, open.router_id);
        self.routes.begin_session(context, &open);
        let (epoch, session) = (context.now.epoch, self.session(context));
        session.enter(PeerState::Established, epoch);
        let Link { ends, us, .. } = self.links[0];
        let sent = open::parse(&open::ours(us.asn, self.config.hold_time, us.router_id)[HEADER..]).ok();
        let negotiate =
            |sent| Negotiation { local: ends.local, remote_port: ends.remote.port(), sent, received: open.clone() };
        session.negotiation = sent.map(negotiate).map(Arc::new);
        self.log(context, false, format_args!("up, AS {}, router id {}", open.asn, open.router_id));
        // A peer that restarts waits for the end of our table, which is empty.
        for afi in Afi::ALL.into_iter().filter(|&afi| open.families[afi] && open.restart.is_some()) {
            let end_of_rib: &[u8] = if afi == Afi::Ipv4 { &[0; 4] } else { &[0, 0, 0, 6, 0x80, 15, 3, 0, 2, 1] };
            self.send(context, id, encode(UPDATE, end_of_rib));
        }
    }

    #[inline]
    fn update(
        &mut self,
        context: &mut Context<'_>,
        workshop: &mut Workshop,
        dialect: Dialect,
        body: &[u8],
    ) -> Result<(), Ending> {
        let Workshop { decoder, notes } = workshop;
        let mut reset = |notification, error: DecodeError| {
            self.session(context).malformed += 1;
            Ending::Sent((notification, error.to_string()))
        };
        let update = Update::parse(body, dialect);
        if let Some(error) = update.damage {
            return Err(reset(Notification::for_update(error, body), error));
        }
        notes.skip(update.other_family);
        // With no route to withdraw, bad attributes may be hiding some (RFC 7606, 5.2).
        if let Some(attributes) = update.idle_attributes() {
            let checked = decoder.attrs.normalise(attributes, dialect.encoding, notes);
            checked.map_err(|error| reset(Notification::MALFORMED_ATTRIBUTES, error))?;
        }
        let sets = match decoder.sets(&mut context.rib.attrs, &update, dialect, notes) {
            Ok(sets) => sets,
            Err(DecodeError::Store(rib::StoreError::Full)) => return Err(Notification::OUT_OF_RESOURCES.into()),
            Err(error) => {
                self.session(context).malformed += 1;
                self.log(context, true, format_args!("withdrew the routes of an UPDATE, since {error}"));
                Sets::MALFORMED
            }
        };
        let refused = self.routes.apply(context, self.config.import, &update, &sets);
        sets.release(&mut context.rib.attrs);
        if refused > 0 {
            self.session(context).refused += refused;
        }
        if let Some(most) = self.config.max_prefixes.filter(|&most| self.routes.received(context.rib) > most) {
            self.penalty_until = context.now.uptime + PENALTY;
            return Err(Ending::Sent((Notification::TOO_MANY_PREFIXES, format!("max_prefixes is {most}"))));
        }
        Ok(())
    }

    /// RFC 2918 and 7313.
    fn refresh(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        is_graceful: bool,
        body: &[u8],
    ) -> Result<(), Ending> {
        const REQUEST: u8 = 0;
        const BEGIN: u8 = 1;
        const END: u8 = 2;
        let &[high, low, subtype, safi, ref rest @ ..] = body else { return Ok(()) };
        let Some(afi) = Family(u16::from_be_bytes([high, low]), safi).unicast() else { return Ok(()) };
        match subtype {
            BEGIN | END if !rest.is_empty() => {
                return Err(Notification::BAD_REFRESH_LENGTH.with(&encode(ROUTE_REFRESH, body)).into());
            }
            // It would cut a graceful restart short (RFC 7313, 4).
            BEGIN if is_graceful && self.routes.awaits_end_of_rib(afi) => {}
            BEGIN => self.routes.begin_refresh(context, afi),
            END => self.routes.end_refresh(context.rib, afi),
            REQUEST => {
                for subtype in [BEGIN, END] {
                    self.send(context, link, encode(ROUTE_REFRESH, &[high, low, subtype, safi]));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
