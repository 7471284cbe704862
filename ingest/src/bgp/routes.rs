//! One neighbour's routes: the import policy, End-of-RIB, and what stays through a restart.

use std::time::Duration;

use rib::{Afi, Batch, Bogon, Catalog, Completeness, Fate, Open, PathKey, PeerId, PerAfi, ViewId};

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
    /// How many more routes it can announce before its limit has to be looked at.
    pub headroom: u64,
}

impl Routes {
    pub fn new(peer: PeerId) -> Routes {
        Routes {
            peer,
            first_table: None,
            is_refreshing: PerAfi::default(),
            stale_until: PerAfi::default(),
            is_restored: false,
            headroom: 0,
        }
    }

    /// Makes the changes of an UPDATE. Returns how many routes the policy refused.
    #[inline]
    pub fn apply(&mut self, context: &mut Context<'_>, import: Import, update: &Update<'_>, sets: &Sets) -> u32 {
        let target = Target { view: ViewId::DEFAULT, peer: self.peer, time: context.now.epoch };
        let batch = context.out.batch();
        if let Some(afi) = update.end_of_rib {
            self.first_table.iter_mut().for_each(|table| table.awaited[afi] = false);
            self.drop_stale(batch, afi);
        }
        match import {
            Import::All => update.apply(batch, target, sets),
            Import::Internet => return apply_without_bogons(batch, target, update, sets),
        }
        0
    }

    /// The paths of the present session, refused or not.
    pub fn received(&self, catalog: &Catalog) -> u64 {
        VIEWS.into_iter().map(|view| catalog.view(view).peer(self.peer).fresh_paths()).sum()
    }

    /// Whether they are more than `most`, after an UPDATE that added no more than `added`.
    #[inline]
    pub fn exceeds(&mut self, context: &mut Context<'_>, most: u64, added: u64) -> bool {
        let headroom =
            self.headroom.checked_sub(added).or_else(|| most.checked_sub(self.received(context.out.catalog())));
        self.headroom = headroom.unwrap_or(0);
        headroom.is_none()
    }

    fn strike(&self, batch: &mut Batch, afi: Afi, fate: Fate) {
        VIEWS.into_iter().for_each(|view| batch.strike(view, self.peer, afi, fate));
    }

    pub fn mark_stale(&mut self, context: &mut Context<'_>, afi: Afi, time: Option<Duration>) {
        self.strike(context.out.batch(), afi, Fate::MarkStale);
        self.stale_until[afi] = Some(context.now.uptime + time.unwrap_or(STALE_TIME));
    }

    fn drop_stale(&mut self, batch: &mut Batch, afi: Afi) {
        self.strike(batch, afi, Fate::DropStale);
        self.stale_until[afi] = None;
    }

    fn drop_all(&mut self, batch: &mut Batch, afi: Afi) {
        self.strike(batch, afi, Fate::DropAll);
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
    pub fn end_refresh(&mut self, batch: &mut Batch, afi: Afi) {
        if std::mem::take(&mut self.is_refreshing[afi]) {
            self.drop_stale(batch, afi);
        }
    }

    /// A session is up. What is left of an earlier one stays until its End-of-RIB, if RFC 4724 allows.
    pub fn begin_session(&mut self, context: &mut Context<'_>, open: &Open) {
        for afi in Afi::ALL {
            let is_preserved = open.restart.is_some_and(|restart| restart.preserved[afi] == Some(true));
            if self.stale_until[afi].is_some() && !is_preserved && !self.is_restored {
                self.drop_stale(context.out.batch(), afi);
            }
            // Paths that a file gave this peer are replaced in the same way.
            if open.families[afi] {
                self.mark_stale(context, afi, None);
            } else {
                self.drop_all(context.out.batch(), afi);
            }
        }
        self.is_restored = false;
        self.headroom = 0;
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
            match restart {
                Some(restart) => {
                    // No route stays through two restarts.
                    self.drop_stale(context.out.batch(), afi);
                    self.mark_stale(context, afi, Some(Duration::from_secs(restart.seconds.into())));
                }
                None => self.drop_all(context.out.batch(), afi),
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
        if !Afi::ALL.into_iter().any(|afi| self.awaits_end_of_rib(afi)) {
            return false;
        }
        let paths = self.received(context.out.catalog());
        let Some(table) = &mut self.first_table else { return false };
        let has_moved = table.sample(context.now.uptime, paths);
        // The stale routes of a graceful peer wait for the End-of-RIB that it has promised.
        if has_moved && table.calm.is_some() && !table.is_graceful {
            for afi in Afi::ALL {
                if !self.is_refreshing[afi] {
                    self.drop_stale(context.out.batch(), afi);
                }
            }
        }
        has_moved
    }

    /// Drops the stale routes whose time is up, and says whether any was.
    fn expire(&mut self, context: &mut Context<'_>) -> bool {
        let due =
            Afi::ALL.map(|afi| self.stale_until[afi].is_some_and(|until| context.now.uptime >= until).then_some(afi));
        due.into_iter().flatten().for_each(|afi| self.drop_stale(context.out.batch(), afi));
        due != [None; 2]
    }

    pub fn progress(&mut self, catalog: &Catalog, config: &PeerConfig) -> Progress {
        let (peer, paths) = (catalog.view(ViewId::DEFAULT).peer(self.peer), self.received(catalog));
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

fn apply_without_bogons(batch: &mut Batch, target: Target, update: &Update<'_>, sets: &Sets) -> u32 {
    let withdraw = |batch: &mut Batch, key: PathKey| VIEWS.into_iter().for_each(|view| batch.withdraw(view, key));
    update.withdrawals(target).for_each(|key| withdraw(batch, key));
    let mut refused = 0;
    for (keys, set) in update.announcements(target, sets) {
        let Some(set) = set else {
            keys.for_each(|key| withdraw(batch, key));
            continue;
        };
        let has_bogon_path = Bogon::is_in_path(batch.attrs(set).as_path());
        for key in keys {
            let is_bogon = has_bogon_path || Bogon::is_prefix(key.prefix);
            batch.withdraw(VIEWS[usize::from(!is_bogon)], key);
            batch.announce(VIEWS[usize::from(is_bogon)], key, set, target.time);
            refused += u32::from(is_bogon);
        }
    }
    refused
}
