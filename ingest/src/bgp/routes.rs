//! One neighbour's routes: the import policy, End-of-RIB, and what stays through a restart.

use std::time::Duration;

use rib::{Afi, Bogon, Completeness, PathKey, PeerId, PerAfi, Rib, ViewId};

use super::open::Open;
use super::{Import, PeerConfig};
use crate::Context;
use crate::update::{Sets, Target, Update};

/// How long stale routes wait for the End-of-RIB of a session that is up.
const STALE_TIME: Duration = Duration::from_secs(360);
const VIEWS: [ViewId; 2] = [ViewId::DEFAULT, ViewId::REFUSED];

pub(super) struct Routes {
    pub peer: PeerId,
    /// The families whose End-of-RIB has not come. `None` unless a session is up.
    awaited: Option<PerAfi<bool>>,
    /// Whether the present session has sent a whole table. Later withdrawals do not undo that.
    whole: bool,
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
            awaited: None,
            whole: false,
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
            self.awaited.iter_mut().for_each(|awaited| awaited[afi] = false);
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
        self.awaited.is_some_and(|awaited| awaited[afi])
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
        (self.awaited, self.whole, self.is_restored) = (Some(open.families), false, false);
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
        self.awaited = None;
        self.whole = false;
        self.is_refreshing = PerAfi::default();
    }

    /// Drops the stale routes whose time is up, and says whether any was.
    pub fn expire(&mut self, context: &mut Context<'_>) -> bool {
        let due =
            Afi::ALL.map(|afi| self.stale_until[afi].is_some_and(|until| context.now.uptime >= until).then_some(afi));
        due.into_iter().flatten().for_each(|afi| self.drop_stale(context.rib, afi));
        due != [None; 2]
    }

    pub fn progress(&mut self, rib: &Rib, config: &PeerConfig) -> Completeness {
        self.whole |=
            self.awaited == Some(PerAfi([false; 2])) && self.received(rib) >= config.expected_routes.unwrap_or(0);
        let peer = rib.view(ViewId::DEFAULT).peer(self.peer);
        match (Afi::ALL.into_iter().any(|afi| peer.stale_paths(afi) > 0), self.whole) {
            (true, _) => Completeness::Stale,
            (false, true) => Completeness::Synced,
            (false, false) => Completeness::Loading,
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
