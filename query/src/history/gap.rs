//! Times whose changes may be missing.

use rib::{Caveat, Completeness, Reason, Status, Time};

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
            earlier.until = earlier
                .until
                .max(if is_same { later.until } else { Time(0) });
            is_same
        });
        gaps
    }

    /// The status of a history with these gaps.
    pub fn status(gaps: &[Gap]) -> Status {
        let Some(first) = gaps.first() else {
            return Status::new(
                Completeness::Synced,
                0,
                Reason::evidence("the archive has no gap in this time"),
            );
        };
        let text = match gaps.len() - 1 {
            0 => first.to_string(),
            others => {
                format!("{first}; and {others} more, which are the `gaps` of a history in JSON")
            }
        };
        Status::new(
            Completeness::Incomplete,
            first.from.seconds(),
            Reason::doubt(Caveat::ArchiveGap, text),
        )
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "changes may be missing from {} to {}: {}",
            self.from, self.until, self.reason
        )
    }
}
