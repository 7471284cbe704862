//! The state machine of one neighbour.

use std::sync::Arc;
use std::time::Duration;

use rib::{Counts, Family, Negotiation, Open, PeerEvent, PeerId, PeerState, ViewId};

use super::PeerConfig;
use super::link::{Fault, Identity, Link};
use super::message::{self, HEADER, KEEPALIVE, NOTIFICATION, OPEN, ROUTE_REFRESH, UPDATE, encode};
use super::notification::Notification;
use super::routes::{Progress, Routes};
use super::{offer, open};
use crate::feed::SLICE_BYTES;
use crate::update::UpdateDecoder;
use crate::{Action, AfiSafi, Context, Endpoints, LinkId, Notes};

/// The pause before dialling again doubles from the first of these to the second.
const RETRY: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// How long a peer that sent too many routes is kept out.
pub(super) const PENALTY: Duration = Duration::from_secs(60);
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

pub(super) struct Neighbor {
    pub config: PeerConfig,
    /// Whether it has settings of its own, so that the table is not whole without it.
    pub is_configured: bool,
    pub routes: Routes,
    /// As it was last published.
    pub progress: Progress,
    /// Whether it was up then.
    was_up: bool,
    /// How many families were disabled then.
    pub disabled_families: usize,
    /// Whether its peer in the table is there for it alone, and so may go with it.
    pub owns_peer: bool,
    /// Whether it has ever sent a message.
    pub has_spoken: bool,
    /// Why its session last ended, or did not come about.
    last_reset: Option<Arc<str>>,
    pub decoder: UpdateDecoder,
    pub notes: Notes,
    pub links: Vec<Link>,
    /// A connection that an UPDATE has ended outside the speaker's turn.
    pub ending: Option<(LinkId, Ending)>,
    /// Whether a dial is under way.
    dialling: bool,
    next_dial: Duration,
    pause: Duration,
    /// It is Idle until then.
    pub penalty_until: Duration,
}

impl Neighbor {
    pub fn new(config: PeerConfig, peer: PeerId, owns_peer: bool) -> Neighbor {
        Neighbor {
            config,
            is_configured: false,
            routes: Routes::new(peer),
            progress: Progress::Down,
            was_up: false,
            disabled_families: 0,
            owns_peer,
            has_spoken: false,
            last_reset: None,
            decoder: UpdateDecoder::default(),
            notes: Notes::default(),
            links: Vec::new(),
            ending: None,
            dialling: false,
            next_dial: Duration::ZERO,
            pause: RETRY[0],
            penalty_until: Duration::ZERO,
        }
    }

    pub fn tell(&self, context: &mut Context<'_>, event: PeerEvent) {
        context
            .out
            .batch()
            .peer(ViewId::DEFAULT, self.routes.peer, event);
    }

    fn note_reset(&mut self, context: &mut Context<'_>, cause: String) {
        let cause = self.last_reset.insert(cause.into()).clone();
        self.tell(context, PeerEvent::Reset(cause));
    }

    pub fn log(&self, context: &mut Context<'_>, warning: bool, text: impl std::fmt::Display) {
        let source = self.config.address;
        context.actions.push(Action::Log {
            source,
            warning,
            text: format!("BGP peer {source}: {text}"),
        });
    }

    fn send(&self, context: &mut Context<'_>, link: LinkId, message: Vec<u8>) {
        self.tell(
            context,
            PeerEvent::Count(Counts {
                sent: 1,
                ..Counts::default()
            }),
        );
        context.actions.push(Action::Send(link, message));
    }

    pub fn position(&self, link: LinkId) -> Option<usize> {
        self.links.iter().position(|one| one.id == link)
    }

    fn other_in(&self, state: PeerState, link: LinkId) -> Option<&Link> {
        self.links
            .iter()
            .find(|other| other.state == state && other.id != link)
    }

    /// Tells its state, and says whether its progress moved.
    pub fn publish(&mut self, context: &mut Context<'_>) -> bool {
        let state = match self
            .links
            .iter()
            .map(|link| link.state)
            .max_by_key(|&state| state as u8)
        {
            Some(state) => state,
            None if context.now.uptime < self.penalty_until => PeerState::Idle,
            None if self.dialling => PeerState::Connect,
            None => PeerState::Active,
        };
        self.tell(context, PeerEvent::Enter(state, Some(context.now.epoch)));
        let progress = self.routes.progress(context.out.catalog(), &self.config);
        self.tell(
            context,
            PeerEvent::Progress {
                state: progress.state(),
                is_unreported: Default::default(),
            },
        );
        let is_up = state == PeerState::Established;
        let disabled_families = self.links.iter().map(|link| link.disabled.len()).sum();
        let has_moved = (self.progress, self.was_up, self.disabled_families)
            != (progress, is_up, disabled_families);
        self.disabled_families = disabled_families;
        self.progress = progress;
        self.was_up = is_up;
        has_moved
    }

    pub fn connected(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        ends: Endpoints,
        us: Identity,
    ) {
        self.dialling &= !ends.outbound;
        self.links
            .push(Link::new(link, ends, us, context.now.uptime));
        if context.now.uptime < self.penalty_until {
            return self.end(
                context,
                link,
                Ending::Sent((
                    Notification::REJECTED,
                    "it lately sent too many routes".into(),
                )),
            );
        }
        if self.links.len() > MOST_LINKS
            && let Some(oldest) = self.other_in(PeerState::OpenSent, link)
        {
            self.end(context, oldest.id, Notification::COLLISION.into());
        }
        if self.config.families.is_some() {
            self.send_open(context, self.links.len() - 1, None);
        }
    }

    /// Sends our OPEN, unless that has been done.
    fn send_open(&mut self, context: &mut Context<'_>, at: usize, theirs: Option<&Open>) {
        let link = &mut self.links[at];
        if link.sent.is_none() {
            let (id, message) = (link.id, offer::message(link.us, &self.config, theirs));
            link.sent = open::parse(&message[HEADER..]).ok();
            self.send(context, id, message);
        }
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
    fn note_failure(&mut self, context: &mut Context<'_>, cause: String) {
        if self.last_reset.as_deref() != Some(&cause) {
            self.log(context, true, &cause);
            self.note_reset(context, cause);
        }
    }

    /// Closes a connection, and ends the session if it was its.
    pub fn end(&mut self, context: &mut Context<'_>, link: LinkId, ending: Ending) {
        let Some(at) = self.position(link) else {
            return;
        };
        if matches!(&ending, Ending::Sent((notification, _)) if *notification != Notification::REJECTED)
        {
            self.send_open(context, at, None);
        }
        let link = self.links.remove(at);
        let cause = match &ending {
            Ending::Sent((notification, why)) => {
                self.send(context, link.id, notification.encode());
                format!(
                    "sent {notification}{}{why}",
                    if why.is_empty() { "" } else { ": " }
                )
            }
            Ending::Received(notification) => format!("received {notification}"),
            Ending::Lost(cause) => cause.clone(),
        };
        context.actions.push(Action::Close(link.id));
        if link.state == PeerState::Established {
            self.routes.end_session(
                context,
                link.open
                    .as_ref()
                    .filter(|_| matches!(ending, Ending::Lost(_))),
            );
            self.log(context, true, format_args!("down: {cause}"));
            // The cause comes first, so that the archive has it with the change of state.
            self.note_reset(context, cause);
            self.tell(
                context,
                PeerEvent::Enter(PeerState::Idle, Some(context.now.epoch)),
            );
            self.tell(context, PeerEvent::Negotiate(None));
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
        for at in 0..self.links.len() {
            if now >= self.links[at].connected + offer::DELAY {
                self.send_open(context, at, None);
            }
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
    pub fn received(&mut self, context: &mut Context<'_>, link: LinkId, bytes: &[u8]) -> usize {
        if let Some((link, ending)) = self.ending.take() {
            self.end(context, link, ending);
        }
        let mut taken = 0;
        while let Some(at) = self.position(link).filter(|_| taken < SLICE_BYTES) {
            let handled = match message::frame(&bytes[taken..]) {
                Ok(None) => break,
                Ok(Some((kind, body))) => {
                    taken += HEADER + body.len();
                    self.links[at].last_heard = context.now.uptime;
                    self.handle(context, at, kind, body)
                }
                Err(notification) => Err(notification.into()),
            };
            if let Err(ending) = handled {
                self.end(context, link, ending);
            }
        }
        taken
    }

    fn handle(
        &mut self,
        context: &mut Context<'_>,
        at: usize,
        kind: u8,
        body: &[u8],
    ) -> Result<(), Ending> {
        self.has_spoken = true;
        self.tell(
            context,
            PeerEvent::Count(Counts {
                received: 1,
                updates: (kind == UPDATE).into(),
                ..Counts::default()
            }),
        );
        let link = &self.links[at];
        match (kind, link.state, &link.open) {
            (UPDATE, ..) if let Some(dialect) = link.dialect() => {
                self.update(context, dialect, body)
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
            (NOTIFICATION, ..) => Err(Notification::parse(body)
                .map_or_else(|error| Ending::Lost(error.to_string()), Ending::Received)),
            _ => Err(link.unexpected(kind).into()),
        }
    }

    fn open(&mut self, context: &mut Context<'_>, at: usize, body: &[u8]) -> Result<(), Ending> {
        let link = &self.links[at];
        let (id, open) = (
            link.id,
            link.check_open(body, &self.config).map_err(Ending::Sent)?,
        );
        // A peer that restarted unnoticed comes back while its old session still seems up (RFC 4724, 4.2).
        let may_have_restarted = |old: &Link| {
            !link.ends.outbound && old.open.as_ref().is_some_and(|open| open.restart.is_some())
        };
        let rival = self.other_in(PeerState::OpenConfirm, id);
        if self
            .other_in(PeerState::Established, id)
            .is_some_and(|old| !may_have_restarted(old))
            || rival.is_some_and(|rival| !link.wins_over(rival, &open))
        {
            return Err(Notification::COLLISION.into());
        }
        let rival = rival.map(|rival| rival.id);
        self.send_open(context, at, Some(&open));
        let link = &mut self.links[at];
        (link.hold_time, link.last_keepalive) = (
            open.hold_time.min(self.config.hold_time),
            context.now.uptime,
        );
        (link.state, link.open) = (PeerState::OpenConfirm, Some(open));
        self.send(context, id, encode(KEEPALIVE, &[]));
        rival
            .into_iter()
            .for_each(|rival| self.end(context, rival, Notification::COLLISION.into()));
        Ok(())
    }

    fn establish(&mut self, context: &mut Context<'_>, id: LinkId, open: Open) {
        while let Some(other) = self.links.iter().find(|other| other.id != id) {
            let restarted = other.state == PeerState::Established;
            let ending = if restarted {
                Ending::Lost("it connected again".into())
            } else {
                Notification::COLLISION.into()
            };
            self.end(context, other.id, ending);
        }
        (self.links[0].state, self.pause) = (PeerState::Established, RETRY[0]);
        self.tell(
            context,
            PeerEvent::Identify {
                asn: open.asn,
                router_id: open.router_id,
            },
        );
        let families = self.links[0].families();
        self.routes.begin_session(context, &open, families);
        self.tell(
            context,
            PeerEvent::Enter(PeerState::Established, Some(context.now.epoch)),
        );
        let (ends, sent) = (self.links[0].ends, self.links[0].sent.clone());
        let negotiate = |sent| Negotiation {
            local: ends.local,
            remote_port: ends.remote.port(),
            sent,
            received: open.clone(),
        };
        self.tell(
            context,
            PeerEvent::Negotiate(sent.map(negotiate).map(Arc::new)),
        );
        self.log(
            context,
            false,
            format_args!("up, AS {}, router id {}", open.asn, open.router_id),
        );
        // A peer that restarts waits for the end of our table, which is empty.
        for family in families.chosen().filter(|_| open.restart.is_some()) {
            let [high, low, safi] = AfiSafi::of(family).to_bytes();
            let end_of_rib: &[u8] = if family == Family::Ipv4 {
                &[0; 4]
            } else {
                &[0, 0, 0, 6, 0x80, 15, 3, high, low, safi]
            };
            self.send(context, id, encode(UPDATE, end_of_rib));
        }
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
        let &[high, low, subtype, safi, ref rest @ ..] = body else {
            return Ok(());
        };
        let Some(family) = AfiSafi(u16::from_be_bytes([high, low]), safi).stored() else {
            return Ok(());
        };
        match subtype {
            BEGIN | END if !rest.is_empty() => {
                return Err(Notification::BAD_REFRESH_LENGTH
                    .with(&encode(ROUTE_REFRESH, body))
                    .into());
            }
            // It would cut a graceful restart short (RFC 7313, 4).
            BEGIN if is_graceful && self.routes.awaits_end_of_rib(family) => {}
            BEGIN => self.routes.begin_refresh(context, family),
            END => self.routes.end_refresh(context.out.batch(), family),
            REQUEST => {
                for subtype in [BEGIN, END] {
                    self.send(
                        context,
                        link,
                        encode(ROUTE_REFRESH, &[high, low, subtype, safi]),
                    );
                }
            }
            _ => {}
        }
        Ok(())
    }
}
