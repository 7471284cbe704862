//! What has been seen of a symptom or an incident. Each list is bounded.

use std::net::IpAddr;

use rib::Time;
use serde::{Deserialize, Serialize};

/// A list has at most so many members.
pub(crate) const MOST_LISTED: usize = 100;
const MOST_OBSERVATIONS: usize = 20;

/// One thing that one router has shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    /// When it was first seen.
    pub time: Time,
    /// The router, or the view of the daemon's own sessions and files.
    pub router: String,
    /// The peer, unless it is about the router itself.
    pub peer: Option<IpAddr>,
    /// Its AS.
    pub peer_as: Option<u32>,
    /// The prefix, if it is about one.
    pub prefix: Option<String>,
    /// The AS path, if it is about a path.
    pub as_path: Option<String>,
    /// What is wrong, for people.
    pub text: String,
}

impl Observation {
    fn repeats(&self, other: &Observation) -> bool {
        (&self.router, self.peer, &self.text) == (&other.router, other.peer, &other.text)
    }
}

/// The first few of all that is involved.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Evidence {
    pub prefixes: Vec<String>,
    pub origins: Vec<u32>,
    pub routers: Vec<String>,
    pub peers: Vec<IpAddr>,
    pub observations: Vec<Observation>,
    /// Whether some prefix, router or peer is not listed.
    pub is_cut: bool,
    /// Whether a router has chosen one of its paths as best. `None` if that is not known, or it has no paths.
    pub is_best: Option<bool>,
}

/// Says whether there was room.
fn add_to<T: Clone + PartialEq>(list: &mut Vec<T>, items: &[T]) -> bool {
    for item in items {
        if !list.contains(item) {
            if list.len() == MOST_LISTED {
                return false;
            }
            list.push(item.clone());
        }
    }
    true
}

impl Evidence {
    pub(crate) fn add_prefixes(&mut self, prefixes: &[String]) {
        self.is_cut |= !add_to(&mut self.prefixes, prefixes);
    }

    pub(crate) fn add_origins(&mut self, origins: &[u32]) {
        add_to(&mut self.origins, origins);
    }

    pub(crate) fn observe(&mut self, observation: Observation) {
        self.add_prefixes(observation.prefix.as_slice());
        self.is_cut |= !add_to(&mut self.routers, std::slice::from_ref(&observation.router));
        self.is_cut |= !add_to(&mut self.peers, observation.peer.as_slice());
        let is_known = self
            .observations
            .iter()
            .any(|known| known.repeats(&observation));
        if !is_known && self.observations.len() < MOST_OBSERVATIONS {
            self.observations.push(observation);
        }
    }

    pub(crate) fn add(&mut self, other: &Evidence) {
        for observation in &other.observations {
            self.observe(observation.clone());
        }
        self.add_prefixes(&other.prefixes);
        self.add_origins(&other.origins);
        self.is_cut |= other.is_cut;
        self.is_cut |= !add_to(&mut self.routers, &other.routers);
        self.is_cut |= !add_to(&mut self.peers, &other.peers);
        if self.is_best != Some(true) {
            self.is_best = other.is_best;
        }
    }
}
