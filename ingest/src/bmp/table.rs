//! One peer's routes of one family in one view, from the first of them to their end.

use std::time::Duration;

use crate::LinkId;

/// How it is known that a table has all come. Later ones are weaker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    EndOfRib,
    BurstOver,
    LoadTime,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// No open connection has sent anything for it.
    #[default]
    Unsent,
    /// Since this time.
    Loading(Duration),
    /// With the time of its end.
    Whole(Ending, Duration),
}

/// Why stale routes are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retention {
    /// Their connection closed at this time.
    Orphaned(Duration),
    /// Their peer is restarting gracefully, and has until this time to come back.
    Restarting(Duration),
}

/// It belongs to the connections that have sent for it. When the last of them closes it goes stale.
#[derive(Default)]
pub(super) struct PeerTable {
    pub links: Vec<LinkId>,
    pub phase: Phase,
    /// `None` if no routes are stale, or if they go at the end of the table that is loading.
    pub retention: Option<Retention>,
    /// The most routes that it has had since it began to load.
    pub most_paths: u64,
    /// Whether a route has been announced in it.
    pub has_announced: bool,
}

impl PeerTable {
    pub fn is_loading(&self) -> bool {
        matches!(self.phase, Phase::Loading(_))
    }

    pub fn ending(&self) -> Option<Ending> {
        if let Phase::Whole(ending, _) = self.phase {
            Some(ending)
        } else {
            None
        }
    }

    pub fn has_end_of_rib(&self) -> bool {
        self.ending() == Some(Ending::EndOfRib)
    }

    pub fn begin(&mut self, link: LinkId, now: Duration) {
        self.links.push(link);
        self.phase = Phase::Loading(now);
        self.most_paths = 0;
        self.retention = self
            .retention
            .filter(|retention| matches!(retention, Retention::Orphaned(_)));
    }

    /// How much it has grown beyond its largest size so far.
    pub fn growth(&mut self, paths: u64) -> u64 {
        let growth = paths.saturating_sub(self.most_paths);
        self.most_paths += growth;
        growth
    }
}

/// What a router has sent of one kind of table and one family. Later ones show more.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Seen {
    #[default]
    Nothing,
    /// An End-of-RIB, from a sender that also ends tables that it does not monitor.
    DoubtfulEnd,
    /// Proof that it is monitored.
    Monitoring,
}
