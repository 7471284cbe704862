//! When a router's tables count as whole, and when what it has not repeated goes.
//!
//! BMP does not say which tables a router will send, and many never send an End-of-RIB. So a table
//! ends by its End-of-RIB, or when all that are loading have stopped growing. One that has not begun by
//! then is taken as not monitored.

use std::time::Duration;

use rib::{Event, RouterViews, ViewEvent};

use super::Config;
use super::instance::{Instance, RouterName};
use super::router::Router;
use super::status::Connection;
use super::table::{Ending, Phase};
use crate::Context;
use crate::burst::{Burst, CALM_TIME, PROBATION_TIME, SAMPLE_TIME};

/// After the last End-of-RIB, how long another table may take to begin.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a router may take to list the peers that it has as it connects.
const LISTING_TIME: Duration = Duration::from_secs(2);
/// How soon the state is looked at again while a sweep is under way.
const SWEEP_TIME: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Presence {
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
    presence: Presence,
    /// Whether the newest connection has sent routes.
    has_routes: bool,
    /// When a peer last came up, or a table began or ended.
    last_progress: Duration,
    /// When a table last had its End-of-RIB.
    last_end_of_rib: Option<Duration>,
    /// `None` while nothing is loading or awaited.
    burst: Option<Burst>,
    /// When the last round of statistics came, and how long after the one before.
    last_report: Option<Duration>,
    report_interval: Option<Duration>,
    /// When a connection last closed.
    last_heard: Duration,
    /// When it has to be settled again, at the latest.
    due: Option<Duration>,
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
    fn is_done(&self, since: Duration, now: Duration, is_sending: bool, is_calm: bool) -> bool {
        let has_ended = self.last_end_of_rib.is_some_and(|end| end >= since)
            && now >= self.last_progress + PATIENCE;
        has_ended && !is_sending || is_calm && now >= since + CALM_TIME
    }
}

fn phases(instance: &Instance) -> impl Iterator<Item = Phase> {
    instance
        .peers
        .iter()
        .flat_map(|peer| peer.all_tables())
        .map(|table| table.phase)
}

impl Router {
    /// Runs its timers, and brings its views up to date. Says whether their names or its presence have changed.
    pub fn settle(&mut self, context: &mut Context<'_>, config: &Config) -> bool {
        let (now, was_abandoned) = (context.now.uptime, self.timers.is_abandoned());
        self.timers.due = None;
        if self.counts.connections > 0 {
            self.follow_loading(context, config);
            self.follow_reports(context);
        } else if !was_abandoned {
            self.timers.presence = Presence::Away;
            self.timers.burst = None;
        }
        self.expire(context, config.stale_time);
        let is_renamed = self.describe(context);
        let connection = Connection {
            is_open: self.counts.connections > 0,
            is_new: self.timers.is_connecting(),
            loss: self.loss.as_deref(),
        };
        for instance in self.instances.values_mut() {
            let is_reselecting = instance.follow_reselection(context);
            if instance.publish_status(context, &connection) || is_reselecting {
                self.timers.settle_at(now + SWEEP_TIME);
            }
        }
        is_renamed || was_abandoned != self.timers.is_abandoned()
    }

    fn has_phase(&self, is_wanted: impl Fn(Phase) -> bool) -> bool {
        self.instances.values().flat_map(phases).any(is_wanted)
    }

    fn follow_loading(&mut self, context: &mut Context<'_>, config: &Config) {
        let now = context.now.uptime;
        let growth = self
            .instances
            .values_mut()
            .map(|instance| instance.growth(context))
            .sum();
        let burst = self.timers.burst.get_or_insert_with(|| Burst::begin(now));
        burst.grow(now, growth);
        let is_calm = burst.is_over(now);
        self.instances
            .values_mut()
            .for_each(|instance| instance.end_unended(context, is_calm, config.load_time));
        let is_sending = self.has_phase(|phase| matches!(phase, Phase::Loading(_)));
        if config.load_time.is_some()
            && self.has_phase(|phase| phase == Phase::Whole(Ending::LoadTime, now))
        {
            self.timers.last_end_of_rib = Some(now);
        }
        let mut is_awaiting = false;
        for instance in self.instances.values_mut() {
            for at in 0..instance.peers.len() {
                if is_calm {
                    instance.retain_routes_of_down_peer(context, at);
                }
                match instance.peers[at].awaited_since {
                    Some(since) if self.timers.is_done(since, now, is_sending, is_calm) => {
                        instance.stop_awaiting(&mut context.out, at)
                    }
                    Some(_) => is_awaiting = true,
                    None => {}
                }
            }
        }
        match self.timers.presence {
            Presence::Connecting(since) if self.timers.is_done(since, now, is_sending, is_calm) => {
                self.timers.presence = Presence::Connected(since);
                self.instances
                    .values_mut()
                    .for_each(Instance::forget_earlier_tables);
            }
            Presence::Connecting(_) => is_awaiting = true,
            _ => {}
        }
        let is_on_probation = |phase| matches!(phase, Phase::Whole(Ending::BurstOver, end) if now < end + PROBATION_TIME);
        if is_sending || is_awaiting || self.has_phase(is_on_probation) {
            self.timers.settle_at(now + SAMPLE_TIME);
        }
        if !is_sending && !is_awaiting {
            self.timers.burst = None;
        }
    }

    fn follow_reports(&mut self, context: &mut Context<'_>) {
        let now = context.now.uptime;
        if let Some(interval) = self
            .timers
            .report_interval
            .filter(|_| self.quirks.drops_peer_down)
        {
            self.drop_unreported_peers(context, interval);
            self.timers.settle_at(now + SAMPLE_TIME);
        }
        for instance in self.instances.values_mut() {
            if !self.timers.is_loading() {
                instance.review_differences(context);
            }
            instance
                .audit
                .due(now)
                .into_iter()
                .for_each(|time| self.timers.settle_at(time));
        }
    }

    fn expire(&mut self, context: &mut Context<'_>, stale_time: Duration) {
        // Once a new connection has sent all that it has, what it did not mention is gone.
        let unmentioned = if let Presence::Connected(since) = self.timers.presence {
            Some(since)
        } else {
            None
        };
        let limit = context.now.uptime.checked_sub(stale_time).max(unmentioned);
        let is_connected = self.counts.connections > 0;
        self.instances
            .values_mut()
            .for_each(|instance| instance.expire(context, limit, is_connected));
        match self
            .instances
            .values()
            .filter_map(|instance| instance.next_expiry(stale_time))
            .min()
        {
            // A restart that is overdue waits for its peer's table.
            Some(time) => self
                .timers
                .settle_at(time.max(context.now.uptime + SWEEP_TIME)),
            None if self.timers.presence == Presence::Away => {
                self.timers.presence = Presence::Abandoned;
                self.instances
                    .values_mut()
                    .for_each(Instance::forget_earlier_tables);
            }
            None => {}
        }
    }

    /// Gives up its views and its name.
    pub fn remove(self, context: &mut Context<'_>) {
        let batch = context.out.batch();
        batch.push(Event::Router(self.counts.name.as_str().into(), None));
        for (_, view) in self.instances.values().flat_map(Instance::views) {
            batch.view(view, ViewEvent::Remove);
        }
        if !self.instances.is_empty() {
            self.log(
                context,
                true,
                "it has not come back within --stale-time, and its views are removed",
            );
        }
    }

    pub fn rename(&mut self, context: &mut Context<'_>, name: String) {
        self.log(
            context,
            true,
            format_args!("another router has its sysName, so it is now {name}"),
        );
        let old = std::mem::replace(&mut self.counts.name, name);
        context.out.batch().push(Event::Router(old.into(), None));
        self.instances
            .values_mut()
            .for_each(|instance| instance.needs_describing = true);
        self.describe(context);
    }

    /// Says whether anything had to be described again.
    pub fn describe(&mut self, context: &mut Context<'_>) -> bool {
        let name = RouterName {
            name: &self.counts.name,
            address: self.address,
            sys_name: self.sys_name.as_deref(),
        };
        let mut has_changed = false;
        for instance in self
            .instances
            .values_mut()
            .filter(|instance| instance.needs_describing)
        {
            instance.describe(&mut context.out, &name);
            has_changed = true;
        }
        if has_changed {
            let instances = self
                .instances
                .values()
                .filter_map(Instance::alias)
                .collect();
            let views = Box::new(RouterViews {
                address: self.address,
                instances,
            });
            context
                .out
                .batch()
                .push(Event::Router(name.name.into(), Some(views)));
        }
        has_changed
    }
}
