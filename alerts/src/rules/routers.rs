//! Routers that are gone.

use std::collections::BTreeMap;
use std::net::IpAddr;

use rib::Time;
use serde::{Deserialize, Serialize};

use super::Context;
use crate::site::Site;
use crate::symptom::{Key, Symptom};
use crate::{Kind, Observation, Severity};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    Connected,
    /// It has not connected since we started, at this time.
    Unheard(Time),
    /// It lost its connection at this time, and may come right back.
    Away(Time),
    Gone(Time),
}

#[derive(Clone, Serialize, Deserialize)]
struct Router {
    address: IpAddr,
    state: State,
}

/// Those that have had a connection, by name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Routers(BTreeMap<String, Router>);

/// It is also what the symptoms of its sessions share with it.
pub(super) fn key_of(router: &str) -> Key {
    Key::new(Kind::SessionDown, format_args!("router {router}"))
}

/// Routers that share a sysName have their addresses added to their names.
fn sys_name(name: &str) -> &str {
    name.split_once('@').map_or(name, |(plain, _)| plain)
}

fn raise(context: &mut Context<'_>, name: &str, since: Time, text: &str) {
    let symptom = context.symptoms.raise(key_of(name), || Symptom {
        is_root_cause: true,
        kin: vec![key_of(name)],
        ..Symptom::new(
            Kind::SessionDown,
            Severity::Critical,
            since,
            format!("the router {name} is gone"),
        )
    });
    symptom.observe(Observation::at(since, name, text.into()));
}

impl Routers {
    pub fn restart(&mut self, now: Time) {
        for router in self.0.values_mut() {
            if !matches!(router.state, State::Gone(_)) {
                router.state = State::Unheard(now);
            }
        }
    }

    /// Returns those that are renamed or retired, of which nothing should be remembered.
    pub fn look(&mut self, context: &mut Context<'_>, sites: &[Site<'_>]) -> Vec<String> {
        let connected = sites.iter().filter(|site| site.condition.is_connected);
        let sources = connected.filter_map(|site| site.peers.info().monitored.as_ref());
        let connected: BTreeMap<&str, IpAddr> = sources
            .map(|source| (source.router.as_str(), source.address))
            .collect();
        for (&name, &address) in &connected {
            let state = State::Connected;
            match self.0.insert(name.into(), Router { address, state }) {
                None => context.has_learned = true,
                Some(Router {
                    state: State::Gone(_),
                    ..
                }) => context.symptoms.clear(&key_of(name), context.now),
                Some(_) => {}
            }
        }
        let now = context.now;
        let timing = context.settings.timing;
        let mut forgotten = Vec::new();
        for (name, router) in self
            .0
            .iter_mut()
            .filter(|(name, _)| !connected.contains_key(name.as_str()))
        {
            let is_it = |(other, address): (&&str, &IpAddr)| {
                sys_name(other) == sys_name(name) && *address == router.address
            };
            match router.state {
                _ if connected.iter().any(is_it) => forgotten.push(name.clone()),
                State::Connected => router.state = State::Away(now),
                State::Away(since) if now >= since + timing.router_gone_after => {
                    router.state = State::Gone(since);
                    raise(context, name, since, "it has no BMP connection");
                }
                State::Unheard(since) if now >= since + timing.restart_time => {
                    router.state = State::Gone(since);
                    raise(
                        context,
                        name,
                        since,
                        "it has not connected since ribstream started",
                    );
                }
                State::Gone(since) if now >= since + timing.retire_after => {
                    forgotten.push(name.clone())
                }
                State::Away(_) | State::Unheard(_) | State::Gone(_) => {}
            }
        }
        for name in &forgotten {
            self.0.remove(name);
            context.symptoms.clear(&key_of(name), now);
        }
        forgotten
    }
}
