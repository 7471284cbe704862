//! Whether a view is what its source has, and how that is known.

use std::borrow::Cow;
use std::fmt;

use crate::{Caveat, Caveats};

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

/// Why a table is in its state: words for people, and the code of each doubt in them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reason {
    /// The words, which may change from release to release.
    pub text: Cow<'static, str>,
    /// The codes.
    pub caveats: Caveats,
}

impl Reason {
    /// One that warns of nothing.
    pub fn evidence(text: impl Into<Cow<'static, str>>) -> Reason {
        Reason {
            text: text.into(),
            caveats: Caveats::default(),
        }
    }

    /// One that says more than its caveats do.
    pub fn doubt(caveats: impl Into<Caveats>, text: impl Into<Cow<'static, str>>) -> Reason {
        Reason {
            text: text.into(),
            caveats: caveats.into(),
        }
    }

    /// This and then another.
    #[must_use]
    pub fn and(mut self, other: impl Into<Reason>) -> Reason {
        let other = other.into();
        self.text.to_mut().extend(["; ", &other.text]);
        self.caveats = self.caveats | other.caveats;
        self
    }
}

impl From<Caveat> for Reason {
    fn from(caveat: Caveat) -> Reason {
        Reason::doubt(caveat, caveat.meaning())
    }
}

/// The words, and then the codes in brackets.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.caveats.is_empty() {
            f.write_str(&self.text)
        } else {
            write!(f, "{} [{}]", self.text, self.caveats)
        }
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
    pub reason: Reason,
}

impl Status {
    /// One that has just begun.
    pub fn new(state: Completeness, now: u32, reason: impl Into<Reason>) -> Status {
        Status {
            state,
            since: now,
            reason: reason.into(),
        }
    }
}
