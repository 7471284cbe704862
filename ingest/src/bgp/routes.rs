//! One neighbour's routes: the import policy, End-of-RIB, and what stays through a restart.

use std::time::Duration;

use rib::{
    Batch, Bogon, Catalog, Completeness, Family, Fate, Open, PathKey, PeerId, PerFamily, ViewId,
};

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
    awaited: PerFamily<bool>,
    /// Whether the peer has promised an End-of-RIB, and may hold its table back for a while (RFC 4724).
    is_graceful: bool,
    began: Duration,
    burst: Burst,
    /// The most paths that it has had.
    most_paths: u64,
    /// When its burst was last found to be over, and its size then.
    calm: Option<(Duration, u64)>,
    /// What `expected_routes` counts.
    expected_of: Share,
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
            None if self.burst.is_over(now) && !is_held_back => {
                self.calm = Some((now, self.most_paths))
            }
            Some((since, size))
                if now < since + burst::PROBATION_TIME && !self.burst.is_over(now) =>
            {
                self.calm = self
                    .calm
                    .filter(|_| !burst::is_flood(self.most_paths - size, size));
            }
            _ => {}
        }
        was_calm != self.calm.is_some()
    }
}

/// Families whose routes are counted together. Limits that were set for unicast must not be met by others.
#[derive(Clone, Copy)]
pub(super) enum Share {
    Unicast,
    Others,
}

impl Share {
    fn families(self) -> PerFamily<bool> {
        PerFamily::from_fn(|family| family.is_unicast() == matches!(self, Share::Unicast))
    }
}

pub(super) struct Routes {
    pub peer: PeerId,
    /// `None` unless a session is up.
    first_table: Option<FirstTable>,
    /// The families for which an enhanced route refresh has begun.
    is_refreshing: PerFamily<bool>,
    /// When the stale routes of each family go.
    stale_until: PerFamily<Option<Duration>>,
    /// Whether the stale routes are from before our own restart, and so stay whatever the next OPEN says.
    pub is_restored: bool,
    /// How many more routes of each share it can announce before its limit has to be looked at.
    pub headroom: [u64; 2],
}

impl Routes {
    pub fn new(peer: PeerId) -> Routes {
        Routes {
            peer,
            first_table: None,
            is_refreshing: PerFamily::default(),
            stale_until: PerFamily::default(),
            is_restored: false,
            headroom: [0; 2],
        }
    }

    /// Makes the changes of an UPDATE. Returns how many routes the policy refused.
    pub fn apply(
        &mut self,
        context: &mut Context<'_>,
        import: Import,
        update: &Update<'_>,
        sets: &Sets,
    ) -> u32 {
        let target = Target {
            view: ViewId::DEFAULT,
            peer: self.peer,
            time: context.now.epoch,
        };
        let batch = context.out.batch();
        if let Some(family) = update.end_of_rib {
            self.first_table
                .iter_mut()
                .for_each(|table| table.awaited[family] = false);
            self.drop_stale(batch, family);
        }
        match import {
            Import::All => update.apply(batch, target, sets),
            Import::Internet => return apply_without_bogons(batch, target, update, sets),
        }
        0
    }

    /// The paths of the present session, refused or not.
    pub fn received(&self, catalog: &Catalog, families: PerFamily<bool>) -> u64 {
        let peers = VIEWS.map(|view| catalog.view(view).peer(self.peer));
        families
            .chosen()
            .flat_map(|family| peers.map(|peer| peer.fresh_paths(family)))
            .sum()
    }

    /// Whether they are more than `most`, after an UPDATE that added no more than `added`.
    pub fn exceeds(
        &mut self,
        context: &mut Context<'_>,
        share: Share,
        most: u64,
        added: u64,
    ) -> bool {
        let afresh = || most.checked_sub(self.received(context.out.catalog(), share.families()));
        let headroom = self.headroom[share as usize]
            .checked_sub(added)
            .or_else(afresh);
        self.headroom[share as usize] = headroom.unwrap_or(0);
        headroom.is_none()
    }

    fn strike(&self, batch: &mut Batch, family: Family, fate: Fate) {
        VIEWS
            .into_iter()
            .for_each(|view| batch.strike(view, self.peer, family, fate));
    }

    pub fn mark_stale(
        &mut self,
        context: &mut Context<'_>,
        family: Family,
        time: Option<Duration>,
    ) {
        self.strike(context.out.batch(), family, Fate::MarkStale);
        self.stale_until[family] = Some(context.now.uptime + time.unwrap_or(STALE_TIME));
    }

    fn drop_stale(&mut self, batch: &mut Batch, family: Family) {
        self.strike(batch, family, Fate::DropStale);
        self.stale_until[family] = None;
    }

    fn drop_all(&mut self, batch: &mut Batch, family: Family) {
        self.strike(batch, family, Fate::DropAll);
        self.stale_until[family] = None;
    }

    /// Gives up a family for the rest of the session.
    pub fn disable(&mut self, batch: &mut Batch, family: Family) {
        self.drop_all(batch, family);
        self.first_table
            .iter_mut()
            .for_each(|table| table.awaited[family] = false);
    }

    pub fn awaits_end_of_rib(&self, family: Family) -> bool {
        self.first_table
            .as_ref()
            .is_some_and(|table| table.awaited[family])
    }

    pub fn begin_refresh(&mut self, context: &mut Context<'_>, family: Family) {
        self.is_refreshing[family] = true;
        self.mark_stale(context, family, None);
    }

    /// An end without a beginning says nothing of the routes that are stale.
    pub fn end_refresh(&mut self, batch: &mut Batch, family: Family) {
        if std::mem::take(&mut self.is_refreshing[family]) {
            self.drop_stale(batch, family);
        }
    }

    /// A session is up. What is left of an earlier one stays until its End-of-RIB, if RFC 4724 allows.
    pub fn begin_session(
        &mut self,
        context: &mut Context<'_>,
        open: &Open,
        families: PerFamily<bool>,
    ) {
        for family in Family::ALL {
            let is_preserved = open
                .restart
                .is_some_and(|restart| restart.preserved[family] == Some(true));
            if self.stale_until[family].is_some() && !is_preserved && !self.is_restored {
                self.drop_stale(context.out.batch(), family);
            }
            // Paths that a file gave this peer are replaced in the same way.
            if families[family] {
                self.mark_stale(context, family, None);
            } else {
                self.drop_all(context.out.batch(), family);
            }
        }
        self.is_restored = false;
        self.headroom = [0; 2];
        self.first_table = Some(FirstTable {
            awaited: families,
            expected_of: if Family::UNICAST.iter().any(|&family| families[family]) {
                Share::Unicast
            } else {
                Share::Others
            },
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
        for family in Family::ALL {
            let restart = restarting
                .and_then(|open| open.restart)
                .filter(|restart| restart.preserved[family].is_some());
            match restart {
                Some(restart) => {
                    // No route stays through two restarts.
                    self.drop_stale(context.out.batch(), family);
                    self.mark_stale(
                        context,
                        family,
                        Some(Duration::from_secs(restart.seconds.into())),
                    );
                }
                None => self.drop_all(context.out.batch(), family),
            }
        }
        self.first_table = None;
        self.is_refreshing = PerFamily::default();
    }

    /// Runs the timers, and says whether anything happened.
    pub fn tick(&mut self, context: &mut Context<'_>) -> bool {
        self.expire(context) | self.watch_burst(context)
    }

    fn watch_burst(&mut self, context: &mut Context<'_>) -> bool {
        if !Family::ALL
            .into_iter()
            .any(|family| self.awaits_end_of_rib(family))
        {
            return false;
        }
        let paths = self.received(context.out.catalog(), PerFamily::EVERY);
        let Some(table) = &mut self.first_table else {
            return false;
        };
        let has_moved = table.sample(context.now.uptime, paths);
        // The stale routes of a graceful peer wait for the End-of-RIB that it has promised.
        if has_moved && table.calm.is_some() && !table.is_graceful {
            for family in Family::ALL {
                if !self.is_refreshing[family] {
                    self.drop_stale(context.out.batch(), family);
                }
            }
        }
        has_moved
    }

    /// Drops the stale routes whose time is up, and says whether any was.
    fn expire(&mut self, context: &mut Context<'_>) -> bool {
        let due = Family::ALL.map(|family| {
            self.stale_until[family]
                .is_some_and(|until| context.now.uptime >= until)
                .then_some(family)
        });
        due.into_iter()
            .flatten()
            .for_each(|family| self.drop_stale(context.out.batch(), family));
        due.iter().any(Option::is_some)
    }

    pub fn progress(&mut self, catalog: &Catalog, config: &PeerConfig) -> Progress {
        let peer = catalog.view(ViewId::DEFAULT).peer(self.peer);
        let paths = self.first_table.as_ref().map_or(0, |table| {
            self.received(catalog, table.expected_of.families())
        });
        if let Some(table) = &mut self.first_table {
            table.has_expected |= paths >= config.expected_routes.unwrap_or(0);
        }
        match &self.first_table {
            _ if Family::ALL
                .into_iter()
                .any(|family| peer.stale_paths(family) > 0) =>
            {
                Progress::Stale
            }
            None => Progress::Down,
            Some(table) if table.awaited.0.contains(&true) && table.calm.is_none() => {
                Progress::Sending
            }
            Some(table) if !table.has_expected => Progress::ShortOfExpected,
            Some(table) if table.awaited.0.contains(&true) => Progress::Calm,
            Some(_) => Progress::Ended,
        }
    }
}

fn apply_without_bogons(
    batch: &mut Batch,
    target: Target,
    update: &Update<'_>,
    sets: &Sets,
) -> u32 {
    let withdraw = |batch: &mut Batch, key: PathKey| {
        VIEWS.into_iter().for_each(|view| batch.withdraw(view, key))
    };
    update
        .withdrawals(target)
        .for_each(|key| withdraw(batch, key));
    let (mut refused, mut last_verdict) = (0, None);
    for (key, route) in update.announcements(target, sets) {
        let Some(route @ (set, _)) = route else {
            withdraw(batch, key);
            continue;
        };
        last_verdict.take_if(|&mut (judged, _)| judged != set);
        let &mut (_, has_bogon_path) = last_verdict
            .get_or_insert_with(|| (set, Bogon::is_in_path(batch.attrs(set).as_path())));
        // Private addresses and AS numbers are at home in the other families.
        let is_bogon = key.prefix.family().is_unicast()
            && (has_bogon_path || Bogon::is_prefix(key.prefix.ip()));
        batch.withdraw(VIEWS[usize::from(!is_bogon)], key);
        batch.announce_labeled(VIEWS[usize::from(is_bogon)], key, route, target.time);
        refused += u32::from(is_bogon);
    }
    refused
}

pub(super) fn has_routes(catalog: &Catalog, peer: PeerId) -> bool {
    VIEWS.into_iter().any(|view| {
        let peer = catalog.view(view).peer(peer);
        Family::ALL.into_iter().any(|family| peer.has_table(family))
    })
}
