//! Whether a view is what its source has, and how that is known.

use std::sync::Arc;

/// Whether a view, or one peer's part of it, has all the routes of its source. Later ones are worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Completeness {
    /// The source has sent its whole table.
    #[default]
    Synced,
    /// It has not yet.
    Loading,
    /// Some routes date from a connection that is gone.
    Stale,
    /// Routes were lost, or may be missing for a cause that will not pass by itself.
    Incomplete,
}

impl Completeness {
    /// Every state.
    pub const ALL: [Completeness; 4] = [Self::Synced, Self::Loading, Self::Stale, Self::Incomplete];

    /// The name in replies.
    pub fn name(self) -> &'static str {
        ["synced", "loading", "stale", "incomplete"][self as usize]
    }
}

/// A state, and the reason for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// The state.
    pub state: Completeness,
    /// When it was entered, in seconds since 1970.
    pub since: u32,
    /// Why it is not synced, or on what evidence it is.
    pub reason: Arc<str>,
}

impl Status {
    /// One that has just begun.
    pub fn new(state: Completeness, now: u32, reason: &str) -> Status {
        Status { state, since: now, reason: reason.into() }
    }
}
