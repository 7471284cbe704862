//! One thing that has gone wrong, however many routers, peers and prefixes it touches.

use rib::Time;
use serde::{Deserialize, Serialize};

use crate::Evidence;

/// What has gone wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Another AS announces own space.
    ForeignOrigin,
    /// A part of an own prefix comes from outside, with an own origin.
    MoreSpecific,
    /// A router has lost an own prefix.
    Vanished,
    /// The ROAs do not allow an own route.
    RpkiInvalid,
    /// An AS passes on routes that it should not.
    Leak,
    /// A session is down or flapping, or a router is gone.
    SessionDown,
    /// A peer has withdrawn much of its table.
    TableShrank,
    /// Paths match a watch.
    Watch,
}

impl Kind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [Kind; 8] = [
        Kind::ForeignOrigin,
        Kind::MoreSpecific,
        Kind::Vanished,
        Kind::RpkiInvalid,
        Kind::Leak,
        Kind::SessionDown,
        Kind::TableShrank,
        Kind::Watch,
    ];

    /// Their names in replies.
    pub const NAMES: [&str; 8] = [
        "foreign-origin",
        "more-specific",
        "vanished",
        "rpki-invalid",
        "leak",
        "session-down",
        "table-shrank",
        "watch",
    ];

    /// Its own.
    pub fn name(self) -> &'static str {
        Kind::NAMES[self as usize]
    }
}

/// How urgent it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// It can wait for the morning.
    Warning,
    /// Somebody should be woken.
    Critical,
}

impl Severity {
    /// The name in replies.
    pub fn name(self) -> &'static str {
        ["warning", "critical"][self as usize]
    }
}

/// An incident.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incident {
    /// No other of this daemon has it.
    pub id: String,
    /// That of its first symptom.
    pub kind: Kind,
    /// Whom or what it is about. It never changes, and no two that are open have the same.
    pub subject: String,
    /// It never changes either, since a receiver routes by it.
    pub severity: Severity,
    /// One sentence for people.
    pub summary: String,
    /// When it was first seen.
    pub start: Time,
    /// When it was last over. `None` while it lasts.
    pub end: Option<Time>,
    /// How often it has come back.
    pub recurrences: u32,
    /// The most paths that it has had at once. `None` if it is not about paths that are there.
    pub paths: Option<u64>,
    /// What has been seen.
    pub evidence: Evidence,
}
