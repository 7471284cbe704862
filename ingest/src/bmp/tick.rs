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
use super::timers::Presence;
use crate::Context;
use crate::burst::{Burst, PROBATION_TIME, SAMPLE_TIME};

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

    pub fn name_for_views(&self) -> RouterName {
        RouterName {
            name: self.counts.name.clone(),
            address: self.address,
            sys_name: self.sys_name.clone(),
        }
    }

    /// Says whether anything had to be described again.
    pub fn describe(&mut self, context: &mut Context<'_>) -> bool {
        let name = self.name_for_views();
        let mut has_changed = false;
        for instance in self
            .instances
            .values_mut()
            .filter(|instance| instance.needs_describing)
        {
            instance.router = name.clone();
            instance.describe(&mut context.out);
            instance.needs_describing = false;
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

/// How soon the state is looked at again while a sweep is under way.
const SWEEP_TIME: Duration = Duration::from_millis(100);
