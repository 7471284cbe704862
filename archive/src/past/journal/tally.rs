//! How the counts of paths and prefixes move within a file, so that those of any instant take no walk.

use std::collections::HashMap;

use columnar::{push_varint, take_varint};
use foldhash::fast::RandomState;
use rib::{Family, Time};
use serde::{Deserialize, Serialize};

use super::events::{ByName, PeerName};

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

    pub fn view(self) -> u32 {
        match self {
            Counter::Prefixes(view, _) | Counter::Fresh(view, ..) | Counter::Stale(view, ..) => {
                view
            }
        }
    }
}

/// The moves of one view in a file that is being made.
#[derive(Default)]
pub struct Tally {
    /// Each with its sum.
    counters: Vec<(Counter, i64)>,
    numbers: HashMap<Counter, usize, RandomState>,
    /// That of the last shift.
    time: Time,
    /// By counter, how far it has moved at that time.
    unwritten: Vec<Option<i64>>,
    /// The numbers of those that have.
    moved: Vec<usize>,
    /// The shifts before that time, and the time of the last.
    bytes: Vec<u8>,
    written: Time,
}

impl Tally {
    /// The number of a counter.
    pub fn number(&mut self, counter: Counter) -> usize {
        *self.numbers.entry(counter).or_insert_with(|| {
            self.counters.push((counter, 0));
            self.unwritten.push(None);
            self.counters.len() - 1
        })
    }

    pub fn shift(&mut self, time: Time, number: usize, by: i64) {
        if time != self.time {
            self.write();
            self.time = time;
        }
        let sum = self.unwritten[number].get_or_insert_with(|| {
            self.moved.push(number);
            0
        });
        *sum = sum.wrapping_add(by);
    }

    fn write(&mut self) {
        for number in self.moved.drain(..) {
            let Some(by) = self.unwritten[number].take().filter(|&by| by != 0) else {
                continue;
            };
            push_varint(&mut self.bytes, self.time.0.saturating_sub(self.written.0));
            push_varint(&mut self.bytes, number as u64);
            push_varint(&mut self.bytes, (by << 1 ^ by >> 63).cast_unsigned());
            self.counters[number].1 = self.counters[number].1.wrapping_add(by);
            self.written = self.written.max(self.time);
        }
    }

    /// The sum of each counter, and the bytes of the shifts.
    pub fn finish(mut self) -> (Vec<(Counter, i64)>, Vec<u8>) {
        self.write();
        (self.counters, self.bytes)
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
