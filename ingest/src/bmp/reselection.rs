//! After a peer has gone, the router takes a while to report the best paths that replace that peer's.

use std::time::Duration;

use rib::Catalog;

/// A Loc-RIB that stays short for this long lacks those prefixes on purpose, as when their next hop is unreachable.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Reselection {
    #[default]
    Done,
    /// Entries have just gone.
    Begun,
    /// The Loc-RIB has lacked this many of the accepted prefixes since this time.
    Lacking(u64, Duration),
}

impl Reselection {
    /// What it becomes when the Loc-RIB lacks so many prefixes.
    pub fn next(self, lacking: u64, now: Duration, catalog: &Catalog) -> Reselection {
        match self {
            Reselection::Lacking(before, since) if before == lacking && now >= since + PATIENCE => {
                Reselection::Done
            }
            // Until the sweep is over, the counts include what has gone.
            _ if lacking == 0 && !catalog.is_sweeping() => Reselection::Done,
            unchanged @ Reselection::Lacking(before, _) if before == lacking => unchanged,
            _ => Reselection::Lacking(lacking, now),
        }
    }
}
