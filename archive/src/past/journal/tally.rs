//! How the counts of paths and prefixes move within a file, so that those of any instant take no walk.

use std::collections::HashMap;

use columnar::{push_varint, take_varint};
use foldhash::fast::RandomState;
use rib::{Family, Time};
use serde::{Deserialize, Serialize};

use super::{ByName, PeerName};

/// One count, in the view of a number and in a family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Counter {
    Prefixes(u32, ByName<Family>),
    Fresh(u32, ByName<Family>, PeerName),
    Stale(u32, ByName<Family>, PeerName),
}

impl Counter {
    pub fn paths(view: u32, family: Family, peer: PeerName, is_stale: bool) -> Counter {
        if is_stale {
            Counter::Stale(view, ByName(family), peer)
        } else {
            Counter::Fresh(view, ByName(family), peer)
        }
    }
}

/// The moves of a file that is being made.
#[derive(Default)]
pub struct Tally {
    /// Each with its sum.
    counters: Vec<(Counter, i64)>,
    numbers: HashMap<Counter, usize, RandomState>,
    /// By counter, the place of its last shift.
    latest: Vec<usize>,
    /// In order of time, each with the number of its counter.
    shifts: Vec<(Time, usize, i64)>,
}

impl Tally {
    /// The number of a counter.
    pub fn number(&mut self, counter: Counter) -> usize {
        *self.numbers.entry(counter).or_insert_with(|| {
            self.counters.push((counter, 0));
            self.latest.push(usize::MAX);
            self.counters.len() - 1
        })
    }

    pub fn shift(&mut self, time: Time, number: usize, by: i64) {
        self.counters[number].1 = self.counters[number].1.wrapping_add(by);
        match self.shifts.get_mut(self.latest[number]) {
            Some((last, _, sum)) if *last == time => *sum = sum.wrapping_add(by),
            _ => {
                self.latest[number] = self.shifts.len();
                self.shifts.push((time, number, by));
            }
        }
    }

    /// The sum of each counter, and the bytes of the shifts.
    pub fn finish(self) -> (Vec<(Counter, i64)>, Vec<u8>) {
        let (mut bytes, mut last) = (Vec::new(), Time(0));
        for (time, number, by) in self.shifts.into_iter().filter(|&(_, _, by)| by != 0) {
            push_varint(&mut bytes, time.0.saturating_sub(last.0));
            push_varint(&mut bytes, number as u64);
            push_varint(&mut bytes, (by << 1 ^ by >> 63).cast_unsigned());
            last = last.max(time);
        }
        (self.counters, bytes)
    }
}

/// Stored shifts: the time of each, the number of its counter, and by how much.
pub struct Shifts<'a> {
    rest: &'a [u8],
    time: Time,
}

impl Shifts<'_> {
    pub fn new(bytes: &[u8]) -> Shifts<'_> {
        Shifts {
            rest: bytes,
            time: Time(0),
        }
    }
}

impl Iterator for Shifts<'_> {
    type Item = (Time, usize, i64);

    fn next(&mut self) -> Option<Self::Item> {
        self.time = Time(self.time.0.saturating_add(take_varint(&mut self.rest)?));
        let (number, zigzag) = (take_varint(&mut self.rest)?, take_varint(&mut self.rest)?);
        Some((
            self.time,
            number as usize,
            (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed(),
        ))
    }
}
