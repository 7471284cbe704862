//! What one of a router's counts is about.

use rib::{Family, RibKind};

/// What a difference is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    /// A table of the peer at this place, by a statistics report.
    Table {
        at: usize,
        kind: RibKind,
        family: Option<Family>,
    },
    /// A line of the summary, with the place of its peer if that is one that we know.
    /// With no family, it is its sessions and its unicast counts.
    Line {
        name: String,
        at: Option<usize>,
        family: Option<Family>,
    },
}

impl Subject {
    pub fn place(&self) -> Option<usize> {
        match *self {
            Subject::Table { at, .. } => Some(at),
            Subject::Line { at, .. } => at,
        }
    }

    /// The family that it is about alone, unless that is unicast.
    pub fn other_family(&self) -> Option<Family> {
        let (Subject::Table { family, .. } | Subject::Line { family, .. }) = *self;
        family.filter(|family| !family.is_unicast())
    }

    pub fn is_about(&self, at: usize) -> bool {
        self.place() == Some(at)
    }
}
