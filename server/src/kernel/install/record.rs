//! What is known of each prefix, in 17 bytes for IPv4.

use std::collections::HashMap;

use ingest::netlink::request::Target;
use rib::{Afi, Prefix, PrefixMap};

/// How a prefix stands, apart from its targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Standing {
    /// The kernel is to have what is wanted.
    #[default]
    Current,
    /// Its route is from an earlier run, and is left alone for now.
    Kept,
    /// The kernel has refused what is wanted.
    Refused,
}

/// Whether a prefix is in the queue of changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Queued {
    #[default]
    No,
    Yes,
    /// It is, for a change that was taken back. A later one has not waited its time when that is due.
    TakenBack,
}

/// `T` is a target, or its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Record<T = Option<Target>> {
    pub wanted: T,
    pub installed: T,
    pub standing: Standing,
    pub queued: Queued,
    /// Whether it is in the queue of retries.
    pub awaits_retry: bool,
    /// Which reading of the kernel's table last found it.
    pub reading: u8,
}

impl<T: Copy> Record<T> {
    fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Record<U> {
        let Record {
            wanted,
            installed,
            standing,
            queued,
            awaits_retry,
            reading,
        } = self;
        Record {
            wanted: convert(wanted),
            installed: convert(installed),
            standing,
            queued,
            awaits_retry,
            reading,
        }
    }
}

/// The number that stands for no target.
const NONE: u32 = u32::MAX;

/// The targets in use, by number, each with how many records name it.
#[derive(Default)]
struct Targets {
    list: Vec<(Target, u64)>,
    numbers: HashMap<Target, u32>,
    free: Vec<u32>,
}

impl Targets {
    fn get(&self, number: u32) -> Option<Target> {
        self.list.get(number as usize).map(|&(target, _)| target)
    }

    fn hold(&mut self, target: Option<Target>) -> u32 {
        let Some(target) = target else { return NONE };
        let number = *self.numbers.entry(target).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.list.push((target, 0));
                self.list.len() as u32 - 1
            })
        });
        let (held, uses) = &mut self.list[number as usize];
        *held = target;
        *uses += 1;
        number
    }

    fn release(&mut self, number: u32) {
        let Some((target, uses)) = self.list.get_mut(number as usize) else {
            return;
        };
        *uses -= 1;
        if *uses == 0 {
            self.numbers.remove(target);
            self.free.push(number);
        }
    }

    /// The number of `new`, in place of `old`.
    fn exchange(&mut self, old: u32, new: Option<Target>) -> u32 {
        if self.get(old) == new {
            return old;
        }
        self.release(old);
        self.hold(new)
    }
}

#[derive(Default)]
pub(super) struct Records {
    stored: PrefixMap<Record<u32>>,
    targets: Targets,
}

impl Records {
    /// Changes the record of a prefix, which is empty if there is none. Returns what it was, and what it is.
    pub fn update(&mut self, prefix: Prefix, change: impl FnOnce(&mut Record)) -> [Record; 2] {
        let stored = self
            .stored
            .get(prefix)
            .first()
            .copied()
            .unwrap_or_else(|| <Record>::default().map(|_| NONE));
        let old = stored.map(|number| self.targets.get(number));
        let mut new = old;
        change(&mut new);
        if new != old {
            let mut numbered = new.map(|_| NONE);
            numbered.wanted = self.targets.exchange(stored.wanted, new.wanted);
            numbered.installed = self.targets.exchange(stored.installed, new.installed);
            let is_needed = new.wanted.is_some()
                || new.installed.is_some()
                || new.queued != Queued::No
                || new.awaits_retry;
            self.stored
                .set(prefix, is_needed.then_some(numbered).as_slice());
        }
        [old, new]
    }

    /// The records of one family from `first` on.
    pub fn iter_from(&self, first: Prefix) -> impl Iterator<Item = (Prefix, Record)> {
        self.stored
            .iter_from(first)
            .map(|(prefix, stored)| (prefix, stored[0].map(|number| self.targets.get(number))))
    }

    /// The prefixes whose records are such.
    pub fn find(&self, is_such: impl Fn(Prefix, Record) -> bool) -> Vec<Prefix> {
        let records = Afi::ALL
            .into_iter()
            .flat_map(|afi| self.iter_from(Prefix::default_route(afi)));
        records
            .filter(|&(prefix, record)| is_such(prefix, record))
            .map(|(prefix, _)| prefix)
            .collect()
    }
}
