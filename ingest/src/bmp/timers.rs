//! Since when a router has been here or away, and what its tables are waiting for.

use std::time::Duration;

use crate::burst::{Burst, CALM_TIME};

/// After the last End-of-RIB, how long another table may take to begin.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Presence {
    /// Its newest connection opened at this time, and has not sent all that it has.
    Connecting(Duration),
    /// It has.
    Connected(Duration),
    /// It is gone, and its routes are kept.
    #[default]
    Away,
    /// It has been gone for longer than its routes stay.
    Abandoned,
}

#[derive(Default)]
pub(super) struct Timers {
    pub presence: Presence,
    /// Whether the newest connection has sent routes.
    pub has_routes: bool,
    /// When a peer last came up, or a table began or ended.
    pub last_progress: Duration,
    /// When a table last had its End-of-RIB.
    pub last_end_of_rib: Option<Duration>,
    /// `None` while nothing is loading or awaited.
    pub burst: Option<Burst>,
    /// When the last round of statistics came, and how long after the one before.
    pub last_report: Option<Duration>,
    pub report_interval: Option<Duration>,
    /// When a connection last closed.
    pub last_heard: Duration,
    /// When it has to be settled again, at the latest.
    pub due: Option<Duration>,
}

impl Timers {
    pub fn attach(&mut self, now: Duration) {
        self.presence = Presence::Connecting(now);
        self.has_routes = false;
        self.last_end_of_rib = None;
        self.last_report = None;
        self.burst = None;
        self.note_progress(now);
    }

    pub fn detach(&mut self, now: Duration) {
        self.last_heard = now;
        self.settle_at(now);
    }

    /// Whether it is abandoned, and has been gone for so long that its counters are of no more interest.
    pub fn is_expired(&self, now: Duration, stale_time: Duration) -> bool {
        self.is_abandoned() && now >= self.last_heard + stale_time
    }

    pub fn settle_at(&mut self, time: Duration) {
        self.due = Some(self.due.map_or(time, |due| due.min(time)));
    }

    pub fn is_due(&self, now: Duration) -> bool {
        self.due.is_some_and(|due| due <= now)
    }

    pub fn note_progress(&mut self, now: Duration) {
        self.last_progress = now;
        self.burst.get_or_insert_with(|| Burst::begin(now));
        self.settle_at(now);
    }

    pub fn note_routes(&mut self) {
        self.has_routes = true;
    }

    pub fn note_table(&mut self, now: Duration, has_ended: bool) {
        self.note_progress(now);
        if has_ended {
            self.last_end_of_rib = Some(now);
        }
    }

    pub fn note_report(&mut self, now: Duration) {
        /// No router reports more often, so a report within this time belongs to the same round.
        const ROUND_TIME: Duration = Duration::from_secs(5);
        let gap = self.last_report.map(|last| now - last);
        if gap.is_none_or(|gap| gap >= ROUND_TIME) {
            self.report_interval = gap.or(self.report_interval);
            self.last_report = Some(now);
        }
        self.settle_at(now);
    }

    pub fn is_listing_peers(&self, now: Duration) -> bool {
        !self.has_routes
            && matches!(self.presence, Presence::Connecting(since) if now < since + LISTING_TIME)
    }

    pub fn is_connecting(&self) -> bool {
        matches!(self.presence, Presence::Connecting(_))
    }

    pub fn is_loading(&self) -> bool {
        self.burst.is_some()
    }

    pub fn is_abandoned(&self) -> bool {
        self.presence == Presence::Abandoned
    }

    /// Whether all that began at `since` has come, by an End-of-RIB that nothing has followed or by the calm.
    pub fn is_done(&self, since: Duration, now: Duration, is_sending: bool, is_calm: bool) -> bool {
        let has_ended = self.last_end_of_rib.is_some_and(|end| end >= since)
            && now >= self.last_progress + PATIENCE;
        has_ended && !is_sending || is_calm && now >= since + CALM_TIME
    }
}

/// How long a router may take to list the peers that it has as it connects.
const LISTING_TIME: Duration = Duration::from_secs(2);
