//! One neighbour's routes: the import policy, End-of-RIB, and what stays through a restart.

use std::time::Duration;

use rib::{Afi, Bogon, Completeness, Open, PathKey, PeerId, PerAfi, Rib, ViewId};

use super::{Import, PeerConfig};
use crate::Context;
use crate::burst::{self, Burst};
use crate::update::{Sets, Target, Update};

/// How long stale routes wait for the End-of-RIB of a session that is up.
const STALE_TIME: Duration = Duration::from_secs(360);
pub(super) const VIEWS: [ViewId; 2] = [ViewId::DEFAULT, ViewId::REFUSED];

/// How much of a neighbour's table is here. Later ones are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    Ended,
    /// It sent no End-of-RIB, and its first burst is over.
    Calm,
    Down,
    ShortOfExpected,
    Sending,
    Stale,
}

impl Progress {
    pub fn state(self) -> Completeness {
        match self {
            Progress::Ended | Progress::Calm => Completeness::Synced,
            Progress::Down | Progress::ShortOfExpected | Progress::Sending => Completeness::Loading,
            Progress::Stale => Completeness::Stale,
        }
    }
}

/// The first table of a session that is up.
struct FirstTable {
    /// The families whose End-of-RIB has not come.
    awaited: PerAfi<bool>,
    /// Whether the peer has promised an End-of-RIB, and may hold its table back for a while (RFC 4724).
    is_graceful: bool,
    began: Duration,
    burst: Burst,
    /// The most paths that it has had.
    most_paths: u64,
    /// When its burst was last found to be over, and its size then.
    calm: Option<(Duration, u64)>,
    /// Whether it has had `expected_routes`. Later withdrawals do not undo that.
    has_expected: bool,
}

impl FirstTable {
    /// Follows its growth. Says whether it has just become calm, or turned out not to be.
    fn sample(&mut self, now: Duration, paths: u64) -> bool {
        self.burst.grow(now, paths.saturating_sub(self.most_paths));
        self.most_paths = self.most_paths.max(paths);
        let was_calm = self.calm.is_some();
        let is_held_back = self.is_graceful && paths == 0 && now < self.began + STALE_TIME;
        match self.calm {
            None if self.burst.is_over(now) && !is_held_back => self.calm = Some((now, self.most_paths)),
            Some((since, size)) if now < since + burst::PROBATION_TIME && !self.burst.is_over(now) => {
                self.calm = self.calm.filter(|_| !burst::is_flood(self.most_paths - size, size));
            }
            _ => {}
        }
        was_calm != self.calm.is_some()
    }
}

pub(super) struct Routes {
    pub peer: PeerId,
    /// `None` unless a session is up.
    first_table: Option<FirstTable>,
    /// The families for which an enhanced route refresh has begun.
    is_refreshing: PerAfi<bool>,
    /// When the stale routes of each family go.
    stale_until: PerAfi<Option<Duration>>,
    /// Whether the stale routes are from before our own restart, and so stay whatever the next OPEN says.
    pub is_restored: bool,
}

impl Routes {
    pub fn new(peer: PeerId) -> Routes {
        Routes {
            peer,
            first_table: None,
            is_refreshing: PerAfi::default(),
            stale_until: PerAfi::default(),
            is_restored: false,
        }
    }

    /// Makes the changes of an UPDATE. Returns how many routes the policy refused.
    #[inline]
    pub fn apply(&mut self, context: &mut Context<'_>, import: Import, update: &Update<'_>, sets: &Sets) -> u64 {
        let target = Target { view: ViewId::DEFAULT, peer: self.peer, time: context.now.epoch };
        if let Some(afi) = update.end_of_rib {
            self.first_table.iter_mut().for_each(|table| table.awaited[afi] = false);
            self.drop_stale(context.rib, afi);
        }
        match import {
            Import::All => update.apply(context.rib, target, sets),
            Import::Internet => return apply_without_bogons(context.rib, target, update, sets),
        }
        0
    }

    /// The paths of the present session, refused or not.
    pub fn received(&self, rib: &Rib) -> u64 {
        VIEWS.into_iter().map(|view| rib.view(view).peer(self.peer).fresh_paths()).sum()
    }

    pub fn mark_stale(&mut self, context: &mut Context<'_>, afi: Afi, time: Option<Duration>) {
        VIEWS.into_iter().for_each(|view| context.rib.mark_stale(view, self.peer, afi));
        self.stale_until[afi] = Some(context.now.uptime + time.unwrap_or(STALE_TIME));
    }

    pub fn drop_stale(&mut self, rib: &mut Rib, afi: Afi) {
        VIEWS.into_iter().for_each(|view| rib.drop_stale(view, self.peer, afi));
        self.stale_until[afi] = None;
    }

    pub fn awaits_end_of_rib(&self, afi: Afi) -> bool {
        self.first_table.as_ref().is_some_and(|table| table.awaited[afi])
    }

    pub fn begin_refresh(&mut self, context: &mut Context<'_>, afi: Afi) {
        self.is_refreshing[afi] = true;
        self.mark_stale(context, afi, None);
    }

    /// An end without a beginning says nothing of the routes that are stale.
    pub fn end_refresh(&mut self, rib: &mut Rib, afi: Afi) {
        if std::mem::take(&mut self.is_refreshing[afi]) {
            self.drop_stale(rib, afi);
        }
    }

    /// A session is up. What is left of an earlier one stays until its End-of-RIB, if RFC 4724 allows.
    pub fn begin_session(&mut self, context: &mut Context<'_>, open: &Open) {
        for afi in Afi::ALL {
            let is_preserved = open.restart.is_some_and(|restart| restart.preserved[afi] == Some(true));
            if self.stale_until[afi].is_some() && !is_preserved && !self.is_restored {
                self.drop_stale(context.rib, afi);
            }
            // Paths that a file gave this peer are replaced in the same way.
            self.mark_stale(context, afi, None);
            if !open.families[afi] {
                self.drop_stale(context.rib, afi);
            }
        }
        self.is_restored = false;
        self.first_table = Some(FirstTable {
            awaited: open.families,
            is_graceful: open.restart.is_some(),
            began: context.now.uptime,
            burst: Burst::begin(context.now.uptime),
            most_paths: 0,
            calm: None,
            has_expected: false,
        });
    }

    /// The session is over. `restarting` is its OPEN if it ended without a NOTIFICATION.
    pub fn end_session(&mut self, context: &mut Context<'_>, restarting: Option<&Open>) {
        for afi in Afi::ALL {
            let restart = restarting.and_then(|open| open.restart).filter(|restart| restart.preserved[afi].is_some());
            // No route stays through two restarts.
            self.drop_stale(context.rib, afi);
            self.mark_stale(context, afi, restart.map(|restart| Duration::from_secs(restart.seconds.into())));
            if restart.is_none() {
                self.drop_stale(context.rib, afi);
            }
        }
        self.first_table = None;
        self.is_refreshing = PerAfi::default();
    }

    /// Runs the timers, and says whether anything happened.
    pub fn tick(&mut self, context: &mut Context<'_>) -> bool {
        self.expire(context) | self.watch_burst(context)
    }

    fn watch_burst(&mut self, context: &mut Context<'_>) -> bool {
        let paths = self.received(context.rib);
        let Some(table) = self.first_table.as_mut().filter(|table| table.awaited.0.contains(&true)) else {
            return false;
        };
        let has_moved = table.sample(context.now.uptime, paths);
        // The stale routes of a graceful peer wait for the End-of-RIB that it has promised.
        if has_moved && table.calm.is_some() && !table.is_graceful {
            for afi in Afi::ALL {
                if !self.is_refreshing[afi] {
                    self.drop_stale(context.rib, afi);
                }
            }
        }
        has_moved
    }

    /// Drops the stale routes whose time is up, and says whether any was.
    fn expire(&mut self, context: &mut Context<'_>) -> bool {
        let due =
            Afi::ALL.map(|afi| self.stale_until[afi].is_some_and(|until| context.now.uptime >= until).then_some(afi));
        due.into_iter().flatten().for_each(|afi| self.drop_stale(context.rib, afi));
        due != [None; 2]
    }

    pub fn progress(&mut self, rib: &Rib, config: &PeerConfig) -> Progress {
        let (peer, paths) = (rib.view(ViewId::DEFAULT).peer(self.peer), self.received(rib));
        if let Some(table) = &mut self.first_table {
            table.has_expected |= paths >= config.expected_routes.unwrap_or(0);
        }
        match &self.first_table {
            _ if Afi::ALL.into_iter().any(|afi| peer.stale_paths(afi) > 0) => Progress::Stale,
            None => Progress::Down,
            Some(table) if table.awaited.0.contains(&true) && table.calm.is_none() => Progress::Sending,
            Some(table) if !table.has_expected => Progress::ShortOfExpected,
            Some(table) if table.awaited.0.contains(&true) => Progress::Calm,
            Some(_) => Progress::Ended,
        }
    }
}

fn apply_without_bogons(rib: &mut Rib, target: Target, update: &Update<'_>, sets: &Sets) -> u64 {
    let withdraw = |rib: &mut Rib, view: ViewId, key: PathKey| {
        if rib.view(view).peer(key.peer).paths(key.prefix.afi()) > 0 {
            rib.withdraw(view, key);
        }
    };
    let withdraw_from_both = |rib: &mut Rib, key| VIEWS.into_iter().for_each(|view| withdraw(rib, view, key));
    update.withdrawals(target).for_each(|key| withdraw_from_both(rib, key));
    let mut refused = 0;
    for (keys, attrs) in update.announcements(target, sets) {
        let Some(attrs) = attrs else {
            keys.for_each(|key| withdraw_from_both(rib, key));
            continue;
        };
        let has_bogon_path = Bogon::is_in_path(rib.attrs.get(attrs).as_path());
        for key in keys {
            let is_bogon = has_bogon_path || Bogon::is_prefix(key.prefix);
            withdraw(rib, VIEWS[usize::from(!is_bogon)], key);
            rib.announce(VIEWS[usize::from(is_bogon)], key, attrs, target.time);
            refused += u64::from(is_bogon);
        }
    }
    refused
}
