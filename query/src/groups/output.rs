//! The reply that counts groups, and then lists them in order.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::room::{Holder, Room};
use super::table::{Groups, Totals};
use super::{Dimension, Grouping};
use crate::cells::{Field, Kind, Line, Lines, Syntax, Value};
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError};

/// For so long, a client that reads nothing may keep other large replies waiting.
const LONGEST_STALL: Duration = Duration::from_secs(2);

/// What fills groups.
pub trait Counter: Send + 'static {
    /// What it counts for each.
    type Totals: Totals;

    /// Goes on for about a millisecond. It is not called again after `Done`.
    fn count(&mut self) -> Result<Progress, ReplyError>;
    /// What it has counted.
    fn groups(&self) -> &Groups<Self::Totals>;
}

/// Groups that are sorted only as far as they are written, so that no step sorts millions.
struct Order {
    /// The next to write is last.
    groups: Vec<u32>,
    /// Places before which all groups come later than those from there on.
    cuts: Vec<usize>,
    /// From here on they are sorted.
    sorted: usize,
}

impl Order {
    /// Takes one step towards sorting the next few.
    fn sort_on(&mut self, compare: impl Fn(u32, u32) -> Ordering) {
        const MOST_SORTED: usize = 4096;
        let start = self.cuts.last().copied().unwrap_or(0);
        let part = &mut self.groups[start..];
        let reversed = |&a: &u32, &b: &u32| compare(b, a);
        if part.len() > MOST_SORTED {
            self.cuts.push(start + part.len() / 2);
            part.select_nth_unstable_by(part.len() / 2, reversed);
        } else {
            part.sort_unstable_by(reversed);
            self.sorted = start;
            self.cuts.pop();
        }
    }

    fn pop_sorted(&mut self) -> Option<u32> {
        let is_sorted = self.groups.len() > self.sorted;
        self.groups.pop_if(|_| is_sorted)
    }
}

struct Listing<C, S> {
    counter: C,
    /// `None` while it counts.
    order: Option<Order>,
    /// The axis of time, if groups are listed by that before their size.
    timeline: Option<usize>,
    /// How many more lines it takes.
    room: u64,
    /// When it was last filled.
    pulled: Instant,
    syntax: PhantomData<S>,
}

fn write<S: Syntax, T: Totals>(out: &mut Vec<u8>, groups: &Groups<T>, group: u32) {
    let mut line = Line::<S>::begin(out);
    for (axis, value) in groups.axes.iter().zip(groups.values_of(group)) {
        line.value(
            axis.dimension.name_and_key().1,
            Value::of(axis.values.get(value)),
        );
    }
    groups.totals[group as usize].write(&mut line);
    line.end();
}

impl<C: Counter, S: Syntax> Listing<C, S> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        self.pulled = Instant::now();
        let Some(order) = &mut self.order else {
            if !self.counter.groups().room.has_turn() {
                Room::evict_stalled();
                // No longer than any other step of a reply takes.
                std::thread::sleep(Duration::from_millis(1));
            } else if self.counter.count()? == Progress::Done {
                let count = self.counter.groups().totals.len();
                self.order = Some(Order {
                    groups: (0..count as u32).collect(),
                    cuts: Vec::new(),
                    sorted: count,
                });
            }
            return Ok(Progress::More);
        };
        let groups = self.counter.groups();
        if order.groups.len() == order.sorted {
            order.sort_on(|a, b| groups.compare(self.timeline, [a, b]));
        }
        while self.room > 0 && out.len() < CHUNK_BYTES {
            let Some(group) = order.pop_sorted() else {
                break;
            };
            write::<S, _>(out, groups, group);
            self.room -= 1;
        }
        Ok(if self.room == 0 || order.groups.is_empty() {
            Progress::Done
        } else {
            Progress::More
        })
    }
}

/// `None` once it has lost its turn.
type Turn<C, S> = Mutex<Option<Listing<C, S>>>;

impl<C: Counter, S: Syntax> Holder for Turn<C, S> {
    fn give_up_if_stalled(&self) {
        if let Some(mut listing) = self.try_lock() {
            listing.take_if(|listing| listing.pulled.elapsed() > LONGEST_STALL);
        }
    }
}

struct Evictable<C, S>(Arc<Turn<C, S>>);

impl<C: Counter, S: Syntax> Reply for Evictable<C, S> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut turn = self.0.lock();
        let listing = turn.as_mut().ok_or(ReplyError::LostTurn)?;
        let was_counting = listing.order.is_none();
        let progress = listing.fill(out)?;
        if was_counting && listing.order.is_some() {
            listing
                .counter
                .groups()
                .room
                .register(Arc::downgrade(&self.0) as _);
        }
        Ok(progress)
    }
}

/// A line for each group of a counter.
pub struct Grouped<C> {
    pub(crate) grouping: Grouping,
    pub(crate) counter: C,
}

impl<C: Counter> Lines for Grouped<C> {
    fn fields(&self) -> Vec<Field> {
        let values = self
            .grouping
            .dimensions
            .iter()
            .map(|dimension| Field::new(dimension.name(), dimension.kind()));
        values
            .chain(
                C::Totals::NAMES
                    .iter()
                    .map(|&(name, _)| Field::new(name, Kind::Number)),
            )
            .collect()
    }

    fn spelled<S: Syntax>(self) -> Box<dyn Reply> {
        let Grouping {
            dimensions, top, ..
        } = self.grouping;
        let time = dimensions
            .iter()
            .position(|dimension| matches!(dimension, Dimension::Time(_)));
        let listing = Listing {
            pulled: Instant::now(),
            counter: self.counter,
            order: None,
            timeline: time.filter(|_| top.is_none()),
            room: top.unwrap_or(u64::MAX),
            syntax: PhantomData::<S>,
        };
        Box::new(Evictable(Arc::new(Mutex::new(Some(listing)))))
    }
}
