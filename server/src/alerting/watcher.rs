//! The thread that learns roles, judges paths, looks for incidents and hands them to the receivers.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use alerts::{Live, Monitor, Notice};
use anyhow::Result;
use tokio::runtime::Runtime;
use tracing::{error, info, warn};

use super::board::Findings;
use super::delivery::Outbox;
use super::receiver::Receiver;
use super::store::{Saved, Store};
use crate::clock::exactly_now;
use crate::daemon::{Daemon, StopSignal};
use crate::settings::Settings;

/// The time between two looks, unless one takes longer than a quarter of that.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_LOOK_INTERVAL: Duration = Duration::from_millis(400);
/// What only adds to the evidence is saved this seldom.
const SAVE_INTERVAL: Duration = Duration::from_secs(30);
const SHORTEST_SAVE_INTERVAL: Duration = Duration::from_millis(200);

/// What a save has, as far as it is urgent: incidents that began or ended, lessons, and messages that are settled.
type Milestones = (u64, u64, u64);

struct Saver {
    store: Store,
    /// The save under way, since a slow disk must not hold up a page.
    writer: Option<JoinHandle<()>>,
    last: Instant,
    /// Of the last save.
    milestones: Milestones,
    revision: u64,
}

pub struct Watcher {
    daemon: Arc<Daemon>,
    settings: Arc<Settings>,
    rules: Arc<alerts::Settings>,
    live: Live,
    monitor: Monitor,
    saver: Option<Saver>,
    /// How many notices there have been.
    notices: u64,
    /// The monitor's revision and lessons that the board shows.
    published: Option<(u64, u64)>,
    /// `None` until there is a receiver.
    couriers: Option<Runtime>,
    _stop: StopSignal,
}

fn log(notice: &Notice) {
    match notice {
        Notice::Began(incident) => warn!("incident {} began: {}", incident.id, incident.summary),
        Notice::Ended(incident) => info!("incident {} ended: {}", incident.id, incident.summary),
    }
}

impl Watcher {
    /// Goes on from what was saved. The demo begins with the incidents of its last hour.
    pub fn new(daemon: Arc<Daemon>) -> Result<Watcher> {
        let settings = daemon.settings();
        let store = Store::of(&daemon).filter(|_| settings.has_feed());
        let mut saved = store.as_ref().map_or(Ok(Saved::default()), Store::load)?;
        saved.monitor.restart(exactly_now());
        if settings.table.demo && daemon.past.get().is_some() {
            let hour = exactly_now() - Duration::from_secs(ingest::demo::PAST_SECONDS.into());
            let past = super::past::replay(&daemon, &settings, (Some(hour), None), &|| false)?;
            saved.monitor.adopt(past.findings.incidents.iter().cloned());
        }
        let saver = |store| Saver {
            store,
            writer: None,
            last: Instant::now(),
            milestones: Milestones::default(),
            revision: 0,
        };
        let mut watcher = Watcher {
            rules: Arc::new(settings.rules_of_alerts()),
            live: Live::new(daemon.rib.clone()),
            monitor: saved.monitor,
            saver: store.map(saver),
            notices: 0,
            published: None,
            couriers: None,
            _stop: daemon.stop_signal(),
            settings,
            daemon,
        };
        watcher.tell_monitor(None);
        watcher.publish();
        watcher.connect_receivers()?;
        for outbox in watcher.outboxes() {
            let messages = saved.undelivered.remove(&outbox.name).unwrap_or_default();
            messages
                .into_iter()
                .for_each(|message| outbox.queue(message));
        }
        Ok(watcher)
    }

    /// A daemon that only reads an archive has no present to look at.
    fn is_on(&self) -> bool {
        self.settings.alerting.is_on && self.settings.has_feed()
    }

    fn outboxes(&self) -> Vec<Arc<Outbox>> {
        self.daemon.alerts.outboxes.lock().clone()
    }

    /// Gives each receiver of the settings an outbox. One that keeps its name keeps its queue.
    fn connect_receivers(&mut self) -> Result<()> {
        let receivers = Receiver::all_of(&self.settings.alerting.block)?;
        let mut earlier = self.outboxes();
        let mut outboxes = Vec::new();
        for receiver in receivers {
            if let Some(at) = earlier
                .iter()
                .position(|outbox| outbox.name == receiver.name)
            {
                let outbox = earlier.remove(at);
                outbox.set_receiver(Some(receiver));
                outboxes.push(outbox);
                continue;
            }
            let couriers = match &mut self.couriers {
                Some(couriers) => couriers,
                none => {
                    let mut builder = tokio::runtime::Builder::new_multi_thread();
                    none.insert(
                        builder
                            .worker_threads(1)
                            .thread_name("delivery")
                            .enable_all()
                            .build()?,
                    )
                }
            };
            let outbox = Arc::new(Outbox::new(receiver));
            couriers.spawn(outbox.clone().deliver_until_removed(self.daemon.clone()));
            outboxes.push(outbox);
        }
        earlier.iter().for_each(|outbox| outbox.set_receiver(None));
        *self.daemon.alerts.outboxes.lock() = outboxes;
        Ok(())
    }

    /// Tells it the present settings, and which sessions the change from the `old` ones resets.
    fn tell_monitor(&mut self, old: Option<&Settings>) {
        let new = &*self.settings;
        let is_reset = |address: IpAddr| {
            old.is_some_and(|old| {
                old.peer_at(address) != new.peer_at(address) || old.table != new.table
            })
        };
        let is_taken = |address: IpAddr| {
            let is_allowed = |block: &rib::Prefix| block.contains(rib::Prefix::host(address));
            new.peer_at(address).is_some()
                || new.bgp_allow.iter().any(is_allowed)
                || new.table.has_files()
        };
        self.monitor
            .reload(&self.rules, exactly_now(), &is_reset, &is_taken);
    }

    /// Says whether there were others.
    fn follow_settings(&mut self) -> bool {
        let new = self.daemon.settings();
        if Arc::ptr_eq(&new, &self.settings) {
            return false;
        }
        let old = std::mem::replace(&mut self.settings, new);
        if !old.has_rules_of(&self.settings) {
            self.rules = Arc::new(self.settings.rules_of_alerts());
            self.published = None;
        }
        if !old.alerting.is_on {
            self.monitor.restart(exactly_now());
        }
        self.tell_monitor(Some(&old));
        self.connect_receivers()
            .unwrap_or_else(|cause| error!("kept the old receivers: {cause:#}"));
        true
    }

    fn publish(&mut self) {
        let board = &self.daemon.alerts;
        *board.aspa_counts.lock() = self.live.aspa_counts();
        if !self.is_on() {
            self.published = None;
            *board.findings.lock() = None;
            return;
        }
        let version = (self.monitor.revision(), self.monitor.lessons());
        if self.published.replace(version) != Some(version) {
            let findings = Findings::of(&self.monitor, &self.rules);
            *board.findings.lock() = Some(findings);
        }
        if let Some(findings) = &mut *board.findings.lock() {
            findings.is_counting = !self.live.is_current() || !self.daemon.is_ready();
            findings.waiting = self.monitor.waiting();
        }
    }

    fn look(&mut self) {
        self.follow_settings();
        let has_aspas = self.daemon.catalog().verifier().aspas.is_some();
        if !self.is_on() && !has_aspas {
            self.live = Live::new(self.daemon.rib.clone());
            return self.publish();
        }
        self.daemon.learn_roles();
        let look = self.live.advance(&self.rules);
        // Sessions end as the daemon stops, and a reload may have reset some.
        if self.daemon.is_stopping() || self.follow_settings() {
            return;
        }
        if !self.is_on() {
            self.live.mark_seen();
            return self.publish();
        }
        let notices = self
            .live
            .show(&look, &mut self.monitor, &self.rules, exactly_now());
        self.publish();
        let outboxes = self.outboxes();
        for notice in notices {
            log(&notice);
            self.notices += 1;
            let (Notice::Began(incident) | Notice::Ended(incident)) = notice;
            outboxes
                .iter()
                .for_each(|outbox| outbox.post(incident.clone()));
        }
    }

    fn saved(&self) -> Saved {
        let undelivered = |outbox: Arc<Outbox>| (outbox.name.clone(), outbox.messages());
        Saved::new(
            self.monitor.clone(),
            self.outboxes().into_iter().map(undelivered).collect(),
        )
    }

    fn save_if_due(&mut self) {
        let counts = self.outboxes().into_iter().map(|outbox| outbox.counts());
        let settled = counts.map(|counts| counts.delivered + counts.dropped).sum();
        let milestones = (self.notices, self.monitor.lessons(), settled);
        let is_due = |saver: &Saver| {
            let is_urgent =
                saver.milestones != milestones && saver.last.elapsed() > SHORTEST_SAVE_INTERVAL;
            let is_late =
                saver.revision != self.monitor.revision() && saver.last.elapsed() > SAVE_INTERVAL;
            (is_urgent || is_late) && saver.writer.as_ref().is_none_or(JoinHandle::is_finished)
        };
        if !self.saver.as_ref().is_some_and(is_due) {
            return;
        }
        let saved = self.saved();
        let daemon = self.daemon.clone();
        if let Some(saver) = &mut self.saver {
            let store = saver.store.clone();
            saver.writer = Some(std::thread::spawn(move || save(&store, &saved, &daemon)));
            saver.last = Instant::now();
            saver.milestones = milestones;
            saver.revision = self.monitor.revision();
        }
    }

    /// Runs until the daemon stops.
    pub fn run(mut self) {
        while !self.daemon.is_stopping() {
            let started = Instant::now();
            self.look();
            self.save_if_due();
            let next = Instant::now()
                + (3 * started.elapsed()).clamp(LOOK_INTERVAL, LONGEST_LOOK_INTERVAL);
            self.live.count_until(next);
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
        }
        if let Some(saver) = self.saver.take().filter(|_| self.is_on()) {
            let _ = saver.writer.map(JoinHandle::join);
            save(&saver.store, &self.saved(), &self.daemon);
        }
        self.couriers
            .take()
            .into_iter()
            .for_each(Runtime::shutdown_background);
    }
}

fn save(store: &Store, saved: &Saved, daemon: &Daemon) {
    let outcome = store.save(saved);
    let had_failed = daemon
        .alerts
        .has_save_failed
        .swap(outcome.is_err(), Ordering::Relaxed);
    if let (Err(cause), false) = (outcome, had_failed) {
        error!("{cause:#}");
    }
}
