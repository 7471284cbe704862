//! When each prefix is next looked at.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rib::Prefix;

/// How long refused routes wait: a time for all, and one for each, so that retries take a part of a core.
#[derive(Clone, Copy)]
struct Pace {
    all: Duration,
    each: Duration,
}

const USUAL_PACE: Pace = Pace {
    all: Duration::from_secs(5),
    each: Duration::from_micros(50),
};
/// After something has changed on the host.
const HASTY_PACE: Pace = Pace {
    all: Duration::from_millis(200),
    each: Duration::from_micros(5),
};

/// Which queue a prefix came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    Change,
    Retry,
}

/// Refused routes that wait to be tried again.
struct Refusals {
    prefixes: Vec<Prefix>,
    since: Instant,
    pace: Pace,
}

#[derive(Default)]
pub(super) struct Schedule {
    due: VecDeque<Prefix>,
    /// Each group with when it is due, in the order that they came.
    delayed: VecDeque<(Instant, Vec<Prefix>)>,
    refusals: Option<Refusals>,
    /// They come after all changes.
    due_retries: VecDeque<Prefix>,
}

impl Refusals {
    fn due(&self) -> Instant {
        self.since + self.pace.all + self.pace.each * self.prefixes.len() as u32
    }
}

impl Schedule {
    /// `None` is at once.
    pub fn add(&mut self, prefix: Prefix, due: Option<Instant>) {
        match (due, self.delayed.back_mut()) {
            (None, _) => self.due.push_back(prefix),
            (Some(due), Some((last, group))) if *last == due => group.push(prefix),
            (Some(due), _) => self.delayed.push_back((due, vec![prefix])),
        }
    }

    pub fn add_retry(&mut self, prefix: Prefix, now: Instant) {
        let first = || Refusals {
            prefixes: Vec::new(),
            since: now,
            pace: USUAL_PACE,
        };
        self.refusals
            .get_or_insert_with(first)
            .prefixes
            .push(prefix);
    }

    pub fn hasten_retries(&mut self) {
        self.refusals
            .iter_mut()
            .for_each(|refusals| refusals.pace = HASTY_PACE);
    }

    /// When it next has something. `None` if it is empty.
    pub fn next_due(&self, now: Instant) -> Option<Instant> {
        let at_once = (!self.due.is_empty() || !self.due_retries.is_empty()).then_some(now);
        let delayed = self.delayed.front().map(|&(due, _)| due);
        [at_once, delayed, self.refusals.as_ref().map(Refusals::due)]
            .into_iter()
            .flatten()
            .min()
    }

    /// Some prefixes that are due. They are all of one queue, so none is there twice.
    pub fn take(&mut self, most: usize, now: Instant) -> (Turn, Vec<Prefix>) {
        while let Some((_, group)) = self.delayed.pop_front_if(|(due, _)| *due <= now) {
            self.due.extend(group);
        }
        if let Some(refusals) = self.refusals.take_if(|refusals| refusals.due() <= now) {
            self.due_retries.extend(refusals.prefixes);
        }
        let (turn, queue) = if self.due.is_empty() {
            (Turn::Retry, &mut self.due_retries)
        } else {
            (Turn::Change, &mut self.due)
        };
        let prefixes = queue.drain(..most.min(queue.len())).collect();
        if queue.is_empty() {
            queue.shrink_to_fit();
        }
        (turn, prefixes)
    }
}
