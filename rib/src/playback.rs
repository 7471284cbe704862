//! Recorded changes that can be played into a table at their own times, so that several recordings can be merged.

use crate::{Family, Outlet, Reason, Time};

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
}

/// A recording that is being read.
pub trait Playback {
    /// The next record's time and kind. `None` at the end.
    fn peek(&mut self) -> Option<(Time, Next)>;

    /// Takes some updates before a time. Without `out` they are skipped. Returns how many, and the last time.
    fn updates(&mut self, until: Time, out: Option<&mut Outlet<'_>>) -> (u64, Time);

    /// Takes a whole dump. Without `out` it is skipped. Returns how many records it had.
    fn dump(&mut self, out: Option<&mut Outlet<'_>>) -> u64;

    /// Forgets the numbers of peers, since what follows goes to another table.
    fn forget_peers(&mut self);

    /// Why it has ended early, if it has.
    fn loss(&self) -> Option<Reason>;
}
