//! What the rules have found wrong, until the ledger has seen it go.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use rib::Time;
use serde::{Deserialize, Serialize};

use crate::{Evidence, Kind, Observation, Severity};

/// The time in which the other signs of one outage arrive, from other routers too.
const CORRELATION_TIME: Duration = Duration::from_millis(500);

/// The name of a symptom, or of something that related ones share.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key(pub String);

impl Key {
    pub fn new(kind: Kind, subject: impl Display) -> Key {
        Key(format!("{} {subject}", kind.name()))
    }

    /// Another with the same subject.
    pub fn variant(self, name: &str) -> Key {
        Key(format!("{}\t{name}", self.0))
    }

    pub fn subject(&self) -> &str {
        let plain = self.0.split('\t').next().unwrap_or_default();
        plain.split_once(' ').map_or("", |(_, subject)| subject)
    }
}

/// What is known of a symptom at one router.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Presence {
    /// The router has shown it in its present connection, with so many paths.
    Heard(u64),
    /// It was there before a restart or another gap in what we know.
    Unheard,
}

/// The RPKI data without which a symptom can neither be seen nor be seen to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Needs {
    #[default]
    Nothing,
    Roas,
    Aspas,
}

/// Where the ledger has put a symptom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Place {
    /// Nowhere, until this time. If it is over by then, it has not happened.
    Doubted(Time),
    /// Nowhere, until this time. It counts even if it is over by then.
    Waiting(Time),
    /// In the incident with this number, which lasts as long as it does.
    Leading(u64),
    /// In that which caused it. If it outlasts that, it gets its own.
    Explained(u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Symptom {
    pub kind: Kind,
    pub severity: Severity,
    pub summary: String,
    /// Whether its summary is better than those of its kin.
    pub is_root_cause: bool,
    pub since: Time,
    /// `None` while it lasts.
    pub ended: Option<Time>,
    pub place: Place,
    /// It joins an open incident that another symptom has lately brought one of these to.
    pub kin: Vec<Key>,
    /// The symptoms that would explain it.
    pub causes: Vec<Key>,
    /// Whether a router that has it is loading, so that it may yet go by itself.
    pub may_pass: bool,
    /// By router, for a symptom that several can have.
    pub sites: BTreeMap<String, (Presence, Needs)>,
    pub evidence: Evidence,
    /// Whether the ledger has yet to see its evidence.
    pub has_news: bool,
}

impl Symptom {
    /// One that is an incident at once.
    pub fn new(kind: Kind, severity: Severity, now: Time, summary: String) -> Symptom {
        Symptom {
            kind,
            severity,
            summary,
            is_root_cause: false,
            since: now,
            ended: None,
            place: Place::Waiting(now),
            kin: Vec::new(),
            causes: Vec::new(),
            may_pass: false,
            sites: BTreeMap::new(),
            evidence: Evidence::default(),
            has_news: true,
        }
    }

    /// The same after a moment, in which its kin and its causes can show.
    pub fn delayed(self) -> Symptom {
        let place = Place::Waiting(self.since + CORRELATION_TIME);
        Symptom { place, ..self }
    }

    /// The same, and only if it lasts for that moment.
    pub fn doubted(self) -> Symptom {
        let place = Place::Doubted(self.since + CORRELATION_TIME);
        Symptom { place, ..self }
    }

    pub fn akin_to(self, kin: Vec<Key>) -> Symptom {
        Symptom { kin, ..self }
    }

    pub fn observe(&mut self, observation: Observation) {
        self.evidence.observe(observation);
        self.has_news = true;
    }

    /// It is over at one router, and with the last it is over.
    pub fn clear_at(&mut self, site: &str, now: Time) {
        if self.sites.remove(site).is_some() && self.sites.is_empty() {
            self.ended.get_or_insert(now);
        }
    }

    /// Those of all routers together.
    pub fn paths(&self) -> u64 {
        let paths = |(presence, _): &(Presence, Needs)| match presence {
            Presence::Heard(paths) => *paths,
            Presence::Unheard => 0,
        };
        self.sites.values().map(paths).sum()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Symptoms(pub BTreeMap<Key, Symptom>);

impl Symptoms {
    /// That of this name, which `new` makes if there is none.
    pub fn raise(&mut self, key: Key, new: impl FnOnce() -> Symptom) -> &mut Symptom {
        let symptom = self.0.entry(key).or_insert_with(new);
        symptom.ended = None;
        symptom
    }

    pub fn clear(&mut self, key: &Key, now: Time) {
        if let Some(symptom) = self.0.get_mut(key) {
            symptom.ended.get_or_insert(now);
        }
    }
}
