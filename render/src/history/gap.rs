//! Times whose changes may be missing.

use rib::{Completeness, Time};

/// From one time until before another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct Gap {
    pub from: Time,
    pub until: Time,
    pub reason: String,
}

impl Gap {
    /// What some gaps have of the times from one through another, in order. Those that touch and have one reason are joined.
    pub fn within(mut gaps: Vec<Gap>, [from, until]: [Time; 2]) -> Vec<Gap> {
        for gap in &mut gaps {
            gap.from = gap.from.max(from);
            gap.until = gap.until.min(until + Time::TICK);
        }
        gaps.retain(|gap| gap.from < gap.until);
        gaps.sort_unstable();
        gaps.dedup_by(|later, earlier| {
            let is_same = later.from <= earlier.until && later.reason == earlier.reason;
            earlier.until = earlier.until.max(if is_same { later.until } else { Time(0) });
            is_same
        });
        gaps
    }

    /// The state of a history with these gaps, and the reason for it.
    pub fn status(gaps: &[Gap]) -> (Completeness, String) {
        match gaps {
            [] => (Completeness::Synced, "the archive has no gap in this time".into()),
            [only] => (Completeness::Incomplete, only.to_string()),
            [first, others @ ..] => {
                (Completeness::Incomplete, format!("{first}; and {} more, which format=json lists", others.len()))
            }
        }
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "changes may be missing from {} to {}: {}", self.from, self.until, self.reason)
    }
}
