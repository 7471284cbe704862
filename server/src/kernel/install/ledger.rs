//! For each prefix, what is wanted and what the kernel has, and the steps from the second to the first.
//!
//! What always holds: a prefix whose two differ is kept, or is in a queue, or has a step under way.

use std::collections::HashSet;
use std::time::Instant;

use ingest::netlink::request::{Operation, Target};
use rib::{Afi, Prefix};

use super::record::{Record, Records, Standing};
use super::schedule::{Schedule, Turn};

/// How many prefixes there are of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Those that have a route of ours in the kernel.
    pub installed: u64,
    /// Those of them that are blackholes.
    pub blackhole: u64,
    /// Those of them that an earlier run left, and that no best path has confirmed.
    pub kept: u64,
    /// Those whose change the kernel has refused.
    pub refused: u64,
    /// Those whose change it has yet to be asked for.
    pub waiting: u64,
}

impl Counts {
    pub fn named(self) -> [(&'static str, u64); 5] {
        let Counts { installed, blackhole, kept, refused, waiting } = self;
        [("installed", installed), ("blackhole", blackhole), ("kept", kept), ("refused", refused), ("waiting", waiting)]
    }

    fn add(&mut self, record: Record, step: i64) {
        let kinds = [
            (&mut self.installed, record.installed.is_some()),
            (&mut self.blackhole, record.installed == Some(Target::Blackhole)),
            (&mut self.kept, record.standing == Standing::Kept),
            (&mut self.refused, record.standing == Standing::Refused),
            (&mut self.waiting, record.standing == Standing::Current && record.wanted != record.installed),
        ];
        for (count, is_such) in kinds {
            *count = count.saturating_add_signed(step * i64::from(is_such));
        }
    }
}

/// One request to the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub prefix: Prefix,
    pub operation: Operation,
    pub target: Target,
    /// Whether the kernel has refused it before.
    pub is_retry: bool,
}

/// How soon what is wanted is to be done.
#[derive(Clone, Copy)]
pub(super) struct Urgency {
    /// When a change is due, unless it is taken back by then.
    pub due: Instant,
    /// Whether a new route need not wait for that, since the table is still being filled.
    pub adds_at_once: bool,
    /// Whether a kept route stays although another is wanted, since a better path may yet come.
    pub spares_kept: bool,
}

/// All best paths of a range of prefixes.
pub(super) struct Stretch<'a> {
    pub afi: Afi,
    /// The range begins after this prefix, or with the family.
    pub after: Option<Prefix>,
    /// In order. The range ends with the last of them.
    pub targets: &'a [(Prefix, Option<Target>)],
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
            if record.wanted == record.installed || record.standing == Standing::Kept && record.installed.is_none() {
                record.standing = Standing::Current;
            }
            is_new = record.standing == Standing::Current && record.wanted != record.installed && !record.is_queued;
            record.is_queued |= is_new;
        });
        if is_new {
            self.schedule.add(prefix, due(record));
        }
    }

    fn revise_now(&mut self, prefix: Prefix, change: impl FnOnce(&mut Record)) {
        self.revise(prefix, change, |_| None);
    }

    /// Notes where the best path of a prefix leads.
    pub fn want(&mut self, prefix: Prefix, target: Option<Target>, urgency: Urgency) {
        let change = |record: &mut Record| {
            let is_released = match record.standing {
                Standing::Kept => target.is_some() && !urgency.spares_kept,
                Standing::Refused | Standing::Current => target != record.wanted,
            };
            if is_released {
                record.standing = Standing::Current;
            }
            record.wanted = target;
        };
        self.revise(prefix, change, |record| {
            (!urgency.adds_at_once || record.installed.is_some()).then_some(urgency.due)
        });
    }

    /// The same for a range, in which nothing else is wanted.
    pub fn want_only(&mut self, Stretch { afi, after, targets, is_last }: Stretch<'_>, urgency: Urgency) {
        let last = targets.last().map(|&(prefix, _)| prefix);
        let records = self.records.iter_from(after.unwrap_or(Prefix::default_route(afi)));
        let known: Vec<(Prefix, Option<Target>)> = records
            .skip_while(|&(prefix, _)| Some(prefix) == after)
            .take_while(|&(prefix, _)| is_last || Some(prefix) <= last)
            .filter_map(|(prefix, record)| record.wanted.is_some().then_some((prefix, record.wanted)))
            .collect();
        let place_in =
            |list: &[(Prefix, Option<Target>)], prefix| list.binary_search_by_key(&prefix, |&(other, _)| other);
        for &(prefix, _) in known.iter().filter(|&&(prefix, _)| place_in(targets, prefix).is_err()) {
            self.want(prefix, None, urgency);
        }
        for &(prefix, target) in targets {
            if place_in(&known, prefix).ok().and_then(|at| known[at].1) != target {
                self.want(prefix, target, urgency);
            }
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
            prefix.afi() == afi && record.standing == Standing::Kept && (also_unwanted || record.wanted.is_some())
        };
        for prefix in self.records.find(is_released) {
            self.revise_now(prefix, |record| record.standing = Standing::Current);
        }
    }

    /// The next steps, of up to `most` prefixes. Each must be settled before more are taken.
    pub fn take_steps(&mut self, most: usize, now: Instant) -> Vec<Step> {
        let (turn, prefixes) = self.schedule.take(most, now);
        prefixes.into_iter().filter_map(|prefix| self.step(prefix, turn)).collect()
    }

    fn step(&mut self, prefix: Prefix, turn: Turn) -> Option<Step> {
        let record = self.update(prefix, |record| match turn {
            Turn::Change => record.is_queued = false,
            Turn::Retry => record.awaits_retry = false,
        });
        let is_retry = record.standing == Standing::Refused;
        if record.standing == Standing::Kept || turn == Turn::Retry && !is_retry {
            return None;
        }
        let (operation, target) = match (record.installed, record.wanted) {
            (installed, wanted) if installed == wanted => return None,
            (None, wanted) => (Operation::Add, wanted?),
            (Some(_), Some(wanted)) if !is_retry && !self.shared.contains(&prefix) => (Operation::Replace, wanted),
            (Some(installed), _) => (Operation::Delete, installed),
        };
        Some(Step { prefix, operation, target, is_retry })
    }

    /// Notes that the kernel has taken a step.
    pub fn settle(&mut self, Step { prefix, operation, target, .. }: Step, now: Instant) {
        let (mut is_still_refused, reading) = (false, self.reading);
        self.revise_now(prefix, |record| {
            record.installed = (operation != Operation::Delete).then_some(target);
            record.reading = reading;
            is_still_refused = record.standing == Standing::Refused && record.wanted != record.installed;
        });
        if is_still_refused {
            self.retry_later(prefix, now);
        }
    }

    /// Notes that it has refused one.
    pub fn refuse(&mut self, Step { prefix, operation, target, .. }: Step, now: Instant) {
        let (mut is_refused, mut is_outdated) = (false, false);
        self.revise_now(prefix, |record| {
            // What is wanted may have changed while the step was under way.
            let is_still_wanted = (operation == Operation::Delete) != (record.wanted == Some(target));
            is_refused = is_still_wanted && record.standing != Standing::Kept;
            if is_refused {
                record.standing = Standing::Refused;
                // The old route leads where no best path does, so it goes at once.
                is_outdated = operation == Operation::Replace && !std::mem::replace(&mut record.is_queued, true);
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
        self.update(prefix, |record| is_waiting = std::mem::replace(&mut record.awaits_retry, true));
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

    /// Begins a reading of the kernel's table.
    pub fn begin_reading(&mut self) {
        self.reading = self.reading.wrapping_add(1);
        self.shared.clear();
    }

    /// Notes a route with our metric. `targets` are its hops, of which `is_ours` says whose the first is.
    pub fn found(&mut self, prefix: Prefix, targets: &[Target], is_ours: bool, is_first_reading: bool) {
        if !is_ours || targets.len() != 1 {
            self.shared.insert(prefix);
        }
        let reading = self.reading;
        self.revise_now(prefix, |record| {
            // IPv6 shows routes with the same metric as one, under the protocol of the first.
            let among_others = record.installed.filter(|known| targets.len() > 1 && targets.contains(known));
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
        for prefix in self.records.find(|_, record| record.installed.is_some() && record.reading != self.reading) {
            self.lose(prefix);
        }
    }
}
