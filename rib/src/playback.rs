//! Recorded changes that can be played into a table at their own times, so that several recordings can be merged.

use crate::Sink;
use crate::{Family, Outlet, Reason, Time};
use std::time::Duration;

/// What comes next in a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Next {
    /// A whole table. The family is that of its first routes, where the record tells.
    Dump(Option<Family>),
    /// A message, a change of state, or something that is skipped.
    Update,
}

/// What the first record of a recording says.
#[derive(Clone, Copy, Debug)]
pub struct Glance {
    /// Its time.
    pub time: Time,
    /// It is the same however the recording is compressed, and however much of it is there.
    pub fingerprint: u64,
    /// Whether it begins with a whole table.
    pub is_dump: bool,
}

/// No dump takes longer to write. A later time in one is wrong.
pub const LONGEST_DUMP: Duration = Duration::from_secs(1800);

/// What a dump was like.
#[derive(Clone, Copy, Debug)]
pub struct Dumped {
    /// How many records it had.
    pub records: u64,
    /// The latest time of one.
    pub last: Time,
}

/// A recording that is being read.
pub trait Playback {
    /// The next record's time and kind. `None` at the end.
    fn peek(&mut self) -> Option<(Time, Next)>;

    /// Takes some updates before a time. Without `out` they are skipped. Returns how many, and the last time.
    fn updates(&mut self, until: Time, out: Option<&mut Outlet<'_>>) -> (u64, Time);

    /// Plays the updates through a time into a sink, and keeps them for later. Returns the last time that it has seen.
    fn preview(&mut self, through: Time, sink: &dyn Sink) -> Time;

    /// Takes a whole dump. Without `sink` it is skipped.
    fn dump(&mut self, sink: Option<&dyn Sink>) -> Dumped;

    /// Forgets the numbers of peers, since what follows goes to another table.
    fn forget_peers(&mut self);

    /// Why it has ended early, if it has.
    fn loss(&self) -> Option<Reason>;
}
