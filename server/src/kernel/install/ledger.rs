//! For each prefix, what is wanted and what the kernel has, and the steps from the second to the first.
//!
//! What always holds: a prefix whose two differ is kept, or is in a queue, or has a step under way.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use ingest::netlink::request::{Operation, Target};
use rib::{Afi, Prefix};

use super::counts::Counts;
use super::record::{Queued, Record, Records, Standing};
use super::schedule::{Schedule, Turn};

/// One request to the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub prefix: Prefix,
    pub operation: Operation,
    pub target: Target,
    /// Whether the kernel has refused it before.
    pub is_retry: bool,
}

/// What the best path of a prefix asks for. The default is that there is none.
#[derive(Clone, Copy, Default)]
pub(super) struct Wish {
    pub target: Option<Target>,
    /// Whether the path may be older than the routes of an earlier run. It then only holds a route of this run in place.
    pub may_be_old: bool,
    /// Whether a better path may yet come. A kept route is then not changed.
    pub may_improve: bool,
}

/// How soon what is wanted is to be done.
#[derive(Clone, Copy)]
pub(super) struct Urgency {
    pub now: Instant,
    /// How long a change waits, in case it is taken back.
    pub delay: Duration,
    /// Whether a new route need not wait, since the table is still being filled.
    pub adds_at_once: bool,
}

/// All best paths of a range of prefixes.
pub(super) struct Stretch<'a> {
    pub afi: Afi,
    /// The range begins after this prefix, or with the family.
    pub after: Option<Prefix>,
    /// In order. The range ends with the last of them.
    pub wishes: &'a [(Prefix, Wish)],
    /// Whether it ends with the family instead.
    pub is_last: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    records: Records,
    counts: Counts,
    pub schedule: Schedule,
    /// The prefixes that also have a foreign route with our metric, which a replacement could hit.
    shared: HashSet<Prefix>,
    /// It changes with each reading of the kernel's table.
    reading: u8,
    /// That of the last change.
    delay: Duration,
}

/// The value of a prefix in a sorted list.
fn find<T: Copy>(list: &[(Prefix, T)], prefix: Prefix) -> Option<T> {
    list.binary_search_by_key(&prefix, |&(other, _)| other)
        .ok()
        .map(|at| list[at].1)
}

impl Ledger {
    pub fn counts(&self) -> Counts {
        self.counts
    }

    fn update(&mut self, prefix: Prefix, change: impl FnOnce(&mut Record)) -> Record {
        let [old, new] = self.records.update(prefix, change);
        self.counts.add(old, -1);
        self.counts.add(new, 1);
        new
    }

    /// Changes a record, and queues it if that leaves something to do. `due` says when, and `None` is at once.
    fn revise(
        &mut self,
        prefix: Prefix,
        change: impl FnOnce(&mut Record),
        due: impl FnOnce(Record) -> Option<Instant>,
    ) {
        let mut is_new = false;
        let record = self.update(prefix, |record| {
            change(record);
            if record.wanted == record.installed
                || record.standing == Standing::Kept && record.installed.is_none()
            {
                record.standing = Standing::Current;
            }
            match (record.queued, record.wanted == record.installed) {
                (Queued::No, false) if record.standing == Standing::Current => {
                    record.queued = Queued::Yes;
                    is_new = true;
                }
                (Queued::Yes, true) => record.queued = Queued::TakenBack,
                _ => {}
            }
        });
        if is_new {
            self.schedule.add(prefix, due(record));
        }
    }

    fn revise_now(&mut self, prefix: Prefix, change: impl FnOnce(&mut Record)) {
        self.revise(prefix, change, |_| None);
    }

    /// Notes where the best path of a prefix leads.
    pub fn want(&mut self, prefix: Prefix, wish: Wish, urgency: Urgency) {
        let change = |record: &mut Record| {
            let is_of_this_run =
                record.standing != Standing::Kept && record.wanted.or(record.installed).is_some();
            let target = wish.target.filter(|_| is_of_this_run || !wish.may_be_old);
            let is_released = match record.standing {
                Standing::Kept => target.is_some() && !wish.may_improve,
                Standing::Refused | Standing::Current => target != record.wanted,
            };
            if is_released {
                record.standing = Standing::Current;
            }
            record.wanted = target;
        };
        let must_wait = |record: Record| !urgency.adds_at_once || record.installed.is_some();
        self.delay = urgency.delay;
        self.revise(prefix, change, |record| {
            must_wait(record).then_some(urgency.now + urgency.delay)
        });
    }

    /// The same for a range, in which nothing else is wanted.
    pub fn want_only(
        &mut self,
        Stretch {
            afi,
            after,
            wishes,
            is_last,
        }: Stretch<'_>,
        urgency: Urgency,
    ) {
        let last = wishes.last().map(|&(prefix, _)| prefix);
        let records = self
            .records
            .iter_from(after.unwrap_or(Prefix::default_route(afi)));
        let known: Vec<(Prefix, Option<Target>)> = records
            .skip_while(|&(prefix, _)| Some(prefix) == after)
            .take_while(|&(prefix, _)| is_last || Some(prefix) <= last)
            .filter_map(|(prefix, record)| {
                record.wanted.is_some().then_some((prefix, record.wanted))
            })
            .collect();
        for &(prefix, _) in known
            .iter()
            .filter(|&&(prefix, _)| find(wishes, prefix).is_none())
        {
            self.want(prefix, Wish::default(), urgency);
        }
        for &(prefix, wish) in wishes
            .iter()
            .filter(|&&(prefix, wish)| find(&known, prefix).flatten() != wish.target)
        {
            self.want(prefix, wish, urgency);
        }
    }

    /// Forgets all that is wanted, and keeps what the kernel has, as at a start.
    pub fn start_over(&mut self) {
        for prefix in self.records.find(|_, _| true) {
            self.revise_now(prefix, |record| {
                record.wanted = None;
                record.standing = Standing::Kept;
            });
        }
    }

    /// Stops sparing the kept routes of a family: all of them, or those for which another is wanted.
    pub fn release_kept(&mut self, afi: Afi, also_unwanted: bool) {
        let is_released = |prefix: Prefix, record: Record| {
            prefix.afi() == afi
                && record.standing == Standing::Kept
                && (also_unwanted || record.wanted.is_some())
        };
        for prefix in self.records.find(is_released) {
            self.revise_now(prefix, |record| record.standing = Standing::Current);
        }
    }

    /// The next steps, of up to `most` prefixes. Each must be settled before more are taken.
    pub fn take_steps(&mut self, most: usize, now: Instant) -> Vec<Step> {
        let (turn, prefixes) = self.schedule.take(most, now);
        prefixes
            .into_iter()
            .filter_map(|prefix| self.step(prefix, turn, now))
            .collect()
    }

    fn step(&mut self, prefix: Prefix, turn: Turn, now: Instant) -> Option<Step> {
        let mut is_early = false;
        let record = self.update(prefix, |record| match turn {
            Turn::Change => is_early = std::mem::take(&mut record.queued) == Queued::TakenBack,
            Turn::Retry => record.awaits_retry = false,
        });
        if is_early {
            let due = now + self.delay;
            self.revise(prefix, |_| (), |_| Some(due));
            return None;
        }
        let is_retry = record.standing == Standing::Refused;
        if record.standing == Standing::Kept || turn == Turn::Retry && !is_retry {
            return None;
        }
        let (operation, target) = match (record.installed, record.wanted) {
            (installed, wanted) if installed == wanted => return None,
            (None, wanted) => (Operation::Add, wanted?),
            (Some(_), Some(wanted)) if !is_retry && !self.is_shared(prefix) => {
                (Operation::Replace, wanted)
            }
            (Some(installed), _) => (Operation::Delete, installed),
        };
        Some(Step {
            prefix,
            operation,
            target,
            is_retry,
        })
    }

    /// Notes that the kernel has taken a step.
    pub fn settle(
        &mut self,
        Step {
            prefix,
            operation,
            target,
            ..
        }: Step,
        now: Instant,
    ) {
        let (mut is_still_refused, reading) = (false, self.reading);
        self.revise_now(prefix, |record| {
            record.installed = (operation != Operation::Delete).then_some(target);
            record.reading = reading;
            is_still_refused =
                record.standing == Standing::Refused && record.wanted != record.installed;
        });
        if is_still_refused {
            self.retry_later(prefix, now);
        }
    }

    /// Notes that it has refused one.
    pub fn refuse(
        &mut self,
        Step {
            prefix,
            operation,
            target,
            ..
        }: Step,
        now: Instant,
    ) {
        let (mut is_refused, mut is_outdated) = (false, false);
        self.revise_now(prefix, |record| {
            // What is wanted may have changed while the step was under way.
            let is_still_wanted =
                (operation == Operation::Delete) != (record.wanted == Some(target));
            is_refused = is_still_wanted && record.standing != Standing::Kept;
            if is_refused {
                record.standing = Standing::Refused;
                // The old route leads where no best path does, so it goes at once.
                is_outdated = operation == Operation::Replace
                    && std::mem::replace(&mut record.queued, Queued::Yes) == Queued::No;
            }
        });
        if is_outdated {
            self.schedule.add(prefix, None);
        }
        if is_refused {
            self.retry_later(prefix, now);
        }
    }

    fn retry_later(&mut self, prefix: Prefix, now: Instant) {
        let mut is_waiting = false;
        self.update(prefix, |record| {
            is_waiting = std::mem::replace(&mut record.awaits_retry, true)
        });
        if !is_waiting {
            self.schedule.add_retry(prefix, now);
        }
    }

    /// Notes that a step may or may not have been taken. A reading of the table must follow.
    pub fn put_back(&mut self, step: Step, now: Instant) {
        self.revise_now(step.prefix, |_| ());
        if step.is_retry {
            self.retry_later(step.prefix, now);
        }
    }

    /// Notes that someone else has deleted a route of ours.
    pub fn lose(&mut self, prefix: Prefix) {
        self.revise_now(prefix, |record| record.installed = None);
    }

    /// Whether the last reading found a foreign route in the place of ours.
    pub fn is_shared(&self, prefix: Prefix) -> bool {
        self.shared.contains(&prefix)
    }

    /// Begins a reading of the kernel's table.
    pub fn begin_reading(&mut self) {
        self.reading = self.reading.wrapping_add(1);
        self.shared.clear();
    }

    /// Notes a route with our metric. `targets` are its hops, of which `is_ours` says whose the first is.
    pub fn found(
        &mut self,
        prefix: Prefix,
        targets: &[Target],
        is_ours: bool,
        is_first_reading: bool,
    ) {
        if !is_ours || targets.len() != 1 {
            self.shared.insert(prefix);
        }
        let reading = self.reading;
        self.revise_now(prefix, |record| {
            // IPv6 shows routes with the same metric as one, under the protocol of the first.
            let among_others = record
                .installed
                .filter(|known| targets.len() > 1 && targets.contains(known));
            if let Some(target) = among_others.or(targets.first().copied().filter(|_| is_ours)) {
                record.installed = Some(target);
                record.reading = reading;
                if is_first_reading {
                    record.standing = Standing::Kept;
                }
            }
        });
    }

    /// Ends it. What it has not found is gone.
    pub fn end_reading(&mut self) {
        for prefix in self
            .records
            .find(|_, record| record.installed.is_some() && record.reading != self.reading)
        {
            self.lose(prefix);
        }
    }
}
