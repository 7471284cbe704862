//! Sessions that are down or flapping.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use rib::{DEFAULT_VIEW, Family, Peer, Role, Side, Time};
use serde::{Deserialize, Serialize};

use super::{Context, routers};
use crate::site::{SessionName, Site};
use crate::stored::Text;
use crate::symptom::{Key, Symptom};
use crate::{Kind, Observation, Severity};

/// A reload has reset a session within this time.
const RESET_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    /// With how often it has gone down so far.
    Up(u32),
    /// It was up, and its router has not said so again since this time.
    Unheard(Time),
    /// A reload of this time resets it.
    Resetting(Time),
    Down(Time),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Session {
    asn: u32,
    state: State,
    /// That of its loss, as it was when the router last reported the peer.
    severity: Severity,
    /// Until then it may be yet to bring routes that it had before.
    #[serde(skip)]
    settles: Time,
}

/// Those that have been up, by site.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sessions(BTreeMap<String, BTreeMap<Text<SessionName>, Session>>);

/// The names of the routers that are mirrored, by their BGP identifiers.
pub(crate) type RouterNames<'a> = HashMap<Ipv4Addr, &'a str>;

pub(super) fn key_of(site: &str, name: SessionName) -> Key {
    Key::new(Kind::SessionDown, format_args!("{name} at {site}"))
}

fn key_of_as(asn: u32) -> Key {
    Key::new(Kind::SessionDown, format_args!("AS{asn}"))
}

/// What relates a lost session to others, and how much it matters.
fn weigh(site: &Site<'_>, peer: &Peer, names: &RouterNames<'_>) -> (Vec<Key>, Severity) {
    let of_as = key_of_as(peer.asn());
    let mirrored = names.get(&peer.router_id()).copied();
    match (site.peers.verifier().side(&site.peers, peer), mirrored) {
        (
            Side::Outside {
                role: Some(Role::Provider),
                ..
            },
            None,
        ) => (vec![of_as], Severity::Critical),
        (Side::Outside { .. }, None) => (vec![of_as], Severity::Warning),
        // Both ends tell of it, and a router that dies takes all its sessions along.
        _ => {
            let far = mirrored.map_or_else(|| peer.router_id().to_string(), String::from);
            let ends = [Some(far.as_str()), site.peers.router()];
            (
                ends.into_iter().flatten().map(routers::key_of).collect(),
                Severity::Critical,
            )
        }
    }
}

fn raise(
    context: &mut Context<'_>,
    site: &Site<'_>,
    (name, Session { asn, severity, .. }): (SessionName, Session),
    peer: Option<&Peer>,
    names: &RouterNames<'_>,
) {
    let now = context.now;
    let symptom = context.symptoms.raise(key_of(&site.name, name), || {
        let neighbor = context.settings.name_of(asn);
        let summary = format!(
            "the session of {} with {name} in {neighbor} is down",
            site.name
        );
        let (kin, severity) = match peer {
            Some(peer) => weigh(site, peer, names),
            None if context.rpki.verifier.roles.is_provider(asn) => {
                (vec![key_of_as(asn)], Severity::Critical)
            }
            None => (vec![key_of_as(asn)], severity),
        };
        Symptom::new(Kind::SessionDown, severity, now, summary)
            .delayed()
            .akin_to(kin)
    });
    let text = match peer.and_then(|peer| peer.session.last_reset.as_deref()) {
        Some(reason) => format!("the session went down: {reason}"),
        None => "the session is not up".into(),
    };
    symptom.observe(Observation {
        peer: Some(name.address),
        peer_as: Some(asn),
        ..Observation::at(now, &site.name, text)
    });
}

/// A router that has connected again has its old peers as up, until it has said all.
fn is_heard(site: &Site<'_>, peer: &Peer) -> bool {
    site.condition.is_loaded
        || Family::ALL
            .into_iter()
            .any(|family| peer.fresh_paths(family) > 0)
}

impl Sessions {
    pub fn restart(&mut self, site: &str, now: Time) {
        for session in self
            .0
            .get_mut(site)
            .into_iter()
            .flat_map(BTreeMap::values_mut)
        {
            if let State::Up(_) | State::Unheard(_) = session.state {
                session.state = State::Unheard(now);
            }
        }
    }

    pub fn await_routes(&mut self, site: &str, until: Time) {
        let sessions = self.0.get_mut(site).into_iter();
        for session in sessions.flat_map(BTreeMap::values_mut) {
            session.settles = until;
        }
    }

    fn state(&self, site: &str, name: SessionName) -> Option<State> {
        Some(self.0.get(site)?.get(&Text(name))?.state)
    }

    pub fn is_up(&self, site: &str, name: SessionName) -> bool {
        matches!(self.state(site, name), Some(State::Up(_)))
    }

    /// Whether it was up, and may be so still.
    pub fn is_unheard(&self, site: &str, name: SessionName) -> bool {
        matches!(
            self.state(site, name),
            Some(State::Unheard(_) | State::Resetting(_))
        )
    }

    pub fn forget_site(&mut self, context: &mut Context<'_>, site: &str) {
        for Text(name) in self.0.remove(site).unwrap_or_default().into_keys() {
            context.symptoms.clear(&key_of(site, name), context.now);
        }
    }

    pub fn sites(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Expects some of the daemon's own sessions to be reset, and forgets those that it no longer takes.
    pub fn reload(
        &mut self,
        context: &mut Context<'_>,
        is_reset: &dyn Fn(IpAddr) -> bool,
        is_taken: &dyn Fn(IpAddr) -> bool,
    ) {
        let Some(own) = self.0.get_mut(DEFAULT_VIEW) else {
            return;
        };
        for (Text(name), _) in own.extract_if(.., |Text(name), _| !is_taken(name.address)) {
            context
                .symptoms
                .clear(&key_of(DEFAULT_VIEW, name), context.now);
        }
        for (_, session) in own
            .iter_mut()
            .filter(|(Text(name), _)| is_reset(name.address))
        {
            if !matches!(session.state, State::Down(_)) {
                session.state = State::Resetting(context.now);
            }
        }
    }

    fn look_while_away(&mut self, context: &mut Context<'_>, site: &Site<'_>) {
        let router = site.peers.router().map(routers::key_of);
        for (&Text(name), session) in self.0.get_mut(&site.name).into_iter().flatten() {
            let State::Down(_) = session.state else {
                session.state = State::Unheard(context.now);
                continue;
            };
            // A router that shuts down reports its sessions as down first.
            if let Some(symptom) = context.symptoms.0.get_mut(&key_of(&site.name, name)) {
                let new = router
                    .clone()
                    .filter(|router| !symptom.kin.contains(router));
                symptom.kin.extend(new);
            }
        }
    }

    /// Says whether a session that the site had may be yet to come back, or to bring its routes.
    pub fn look(
        &mut self,
        context: &mut Context<'_>,
        site: &Site<'_>,
        names: &RouterNames<'_>,
    ) -> bool {
        if !site.condition.is_connected {
            self.look_while_away(context, site);
            return true;
        }
        let now = context.now;
        let timing = context.settings.timing;
        let sessions = self.0.entry(site.name.clone()).or_default();
        let peers = site
            .peers
            .peers()
            .map(|(_, peer)| peer)
            .filter(|peer| !peer.is_stand_in());
        let peers: HashMap<SessionName, &Peer> =
            peers.map(|peer| (SessionName::of(peer), peer)).collect();
        for (&name, peer) in peers
            .iter()
            .filter(|(_, peer)| peer.session.is_established() && !peer.is_deleted)
        {
            sessions.entry(Text(name)).or_insert_with(|| {
                context.has_learned = true;
                let asn = peer.asn();
                let state = State::Up(peer.session.dropped);
                let (_, severity) = weigh(site, peer, names);
                let settles = now;
                Session {
                    asn,
                    state,
                    severity,
                    settles,
                }
            });
        }
        sessions.retain(|&Text(name), session| {
            let peer = peers.get(&name).copied();
            let up = peer.filter(|peer| peer.session.is_established());
            let is_retired =
                matches!(session.state, State::Down(since) if now >= since + timing.retire_after);
            if is_retired || peer.is_some_and(|peer| peer.is_deleted) {
                context.symptoms.clear(&key_of(&site.name, name), now);
                return false;
            }
            let has_dropped = match (session.state, up) {
                (State::Up(dropped), up) => up.is_none_or(|peer| peer.session.dropped > dropped),
                (State::Unheard(since) | State::Resetting(since), None) => {
                    now >= since + timing.restart_time
                }
                _ => false,
            };
            if has_dropped {
                raise(context, site, (name, *session), peer, names);
                session.state = State::Down(now);
            }
            let is_sure = |peer: &&Peer| match session.state {
                State::Up(_) | State::Down(_) => true,
                State::Unheard(_) => is_heard(site, peer),
                State::Resetting(since) => now >= since + RESET_TIME,
            };
            if let Some(peer) = up.filter(is_sure) {
                match session.state {
                    State::Down(_) => context.symptoms.clear(&key_of(&site.name, name), now),
                    State::Unheard(_) => {
                        session.settles = now + timing.settle_time;
                        session.severity = weigh(site, peer, names).1;
                    }
                    State::Up(_) | State::Resetting(_) => {}
                }
                session.asn = peer.asn();
                session.state = State::Up(peer.session.dropped);
            }
            true
        });
        let is_awaited = |session: &Session| match session.state {
            State::Unheard(_) | State::Resetting(_) => true,
            State::Up(_) => now < session.settles,
            State::Down(_) => false,
        };
        sessions.values().any(is_awaited)
    }
}
