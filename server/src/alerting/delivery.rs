//! Gets incidents to one receiver. Each has a bounded queue and a task of its own, so it holds up no feed and no other.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use alerts::Incident;
use parking_lot::Mutex;
use rib::Time;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::{info, warn};

use super::receiver::{Failure, Protocol, Receiver};
use super::spelling::Speller;
use crate::clock::exactly_now;
use crate::daemon::Daemon;

/// Beyond so many messages, the oldest of the least urgent is given up.
const MOST_QUEUED: usize = 2 * alerts::MOST_OPEN;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// Alertmanager forgets its alerts when it restarts, so it gets those that last this often.
const REPEAT_TIME: Duration = Duration::from_secs(30);

/// An incident as it was when it began or ended.
#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    incident: Arc<Incident>,
    queued: Time,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub delivered: u64,
    /// Attempts that failed.
    pub failures: u64,
    /// Messages that were given up.
    pub dropped: u64,
    pub queued: usize,
}

struct State {
    /// `None` once a reload has removed it.
    receiver: Option<Receiver>,
    /// By severity. An incident keeps its own, and so its messages their order.
    queues: [VecDeque<Message>; 2],
    counts: Counts,
    /// The cause of the last attempt's failure.
    error: Option<String>,
}

pub struct Outbox {
    pub name: String,
    state: Mutex<State>,
    has_mail: Notify,
    is_reconfigured: Notify,
}

impl State {
    fn queued(&self) -> usize {
        self.queues.iter().map(VecDeque::len).sum()
    }

    /// The next to send, the most urgent first. They stay in the queue until they are settled.
    fn next(&mut self, most: usize, retry_time: Duration) -> Vec<Arc<Incident>> {
        let now = exactly_now();
        for queue in &mut self.queues {
            while queue
                .pop_front_if(|message| now > message.queued + retry_time)
                .is_some()
            {
                self.counts.dropped += 1;
            }
        }
        let queue = self.queues.iter().rev().find(|queue| !queue.is_empty());
        queue
            .into_iter()
            .flatten()
            .take(most)
            .map(|message| message.incident.clone())
            .collect()
    }

    fn remove(&mut self, sent: &[Arc<Incident>]) -> u64 {
        let mut removed = 0;
        for incident in sent {
            let queue = &mut self.queues[incident.severity as usize];
            let was_first = queue.pop_front_if(|message| Arc::ptr_eq(&message.incident, incident));
            removed += u64::from(was_first.is_some());
        }
        removed
    }
}

impl Outbox {
    pub fn new(receiver: Receiver) -> Outbox {
        Outbox {
            name: receiver.name.clone(),
            state: Mutex::new(State {
                receiver: Some(receiver),
                queues: Default::default(),
                counts: Counts::default(),
                error: None,
            }),
            has_mail: Notify::new(),
            is_reconfigured: Notify::new(),
        }
    }

    /// Sends what is queued to another URL, or with `None` ends its task.
    pub fn set_receiver(&self, receiver: Option<Receiver>) {
        self.state.lock().receiver = receiver;
        self.is_reconfigured.notify_one();
        self.has_mail.notify_one();
    }

    pub fn post(&self, incident: Arc<Incident>) {
        let queued = exactly_now();
        self.queue(Message { incident, queued });
    }

    pub fn queue(&self, message: Message) {
        let mut state = self.state.lock();
        state.queues[message.incident.severity as usize].push_back(message);
        if state.queued() > MOST_QUEUED {
            let [warnings, critical] = &mut state.queues;
            warnings.pop_front().or_else(|| critical.pop_front());
            state.counts.dropped += 1;
        }
        self.has_mail.notify_one();
    }

    /// Those that are not delivered yet.
    pub fn messages(&self) -> Vec<Message> {
        self.state.lock().queues.iter().flatten().cloned().collect()
    }

    pub fn counts(&self) -> Counts {
        let state = self.state.lock();
        let queued = state.queued();
        Counts {
            queued,
            ..state.counts
        }
    }

    /// Notes how an attempt went. Says whether the next should wait.
    fn settle(&self, sent: &[Arc<Incident>], outcome: Result<(), Failure>) -> bool {
        let mut state = self.state.lock();
        let Err(failure) = outcome else {
            state.counts.delivered += state.remove(sent);
            if state.error.take().is_some() {
                info!("{} takes incidents again", self.name);
            }
            return false;
        };
        state.counts.failures += 1;
        if failure.is_final() {
            state.counts.dropped += state.remove(sent);
        }
        let cause = failure.to_string();
        if state.error.replace(cause.clone()).as_ref() != Some(&cause) {
            warn!("cannot deliver to {}: {cause}", self.name);
        }
        !failure.is_final()
    }

    pub async fn deliver_until_removed(self: Arc<Outbox>, daemon: Arc<Daemon>) {
        let mut pause = SHORTEST_PAUSE;
        let mut next_repeat = Instant::now();
        let mut repeats: Vec<String> = Vec::new();
        loop {
            let settings = daemon.settings();
            let Some(receiver) = self.state.lock().receiver.clone() else {
                return;
            };
            if Instant::now() >= next_repeat {
                next_repeat = Instant::now() + REPEAT_TIME;
                repeats = open_incidents(&daemon, |_| receiver.protocol == Protocol::Alertmanager)
                    .iter()
                    .map(|one| one.id.clone())
                    .collect();
            }
            let mut batch = self
                .state
                .lock()
                .next(receiver.batch_size(), settings.alerting.block.retry_time);
            if batch.is_empty() {
                // They are looked up now, since one that has ended meanwhile must not begin again.
                let ids = repeats.split_off(repeats.len().saturating_sub(receiver.batch_size()));
                batch = open_incidents(&daemon, |incident| ids.contains(&incident.id));
            }
            if batch.is_empty() {
                if repeats.is_empty() {
                    let _ = timeout_at(next_repeat, self.has_mail.notified()).await;
                }
                continue;
            }
            let outcome = receiver
                .send(&Speller::of(&daemon, &settings), &batch)
                .await;
            if self.settle(&batch, outcome) {
                let _ = timeout(pause, self.is_reconfigured.notified()).await;
                pause = (2 * pause).min(LONGEST_PAUSE);
                next_repeat = Instant::now();
            } else {
                pause = SHORTEST_PAUSE;
            }
        }
    }
}

fn open_incidents(daemon: &Daemon, is_wanted: impl Fn(&Incident) -> bool) -> Vec<Arc<Incident>> {
    let findings = daemon.alerts.findings.lock().clone().unwrap_or_default();
    let open = findings
        .incidents
        .iter()
        .filter(|incident| incident.end.is_none() && is_wanted(incident));
    open.cloned().collect()
}
