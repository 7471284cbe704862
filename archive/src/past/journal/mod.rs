//! All that a file says besides its paths: what became of views and peers, and how the counts of paths moved.
//!
//! From these the catalog of any time is put together without reading a path.

mod events;
mod outline;
mod tally;

pub use events::{ByName, Event, PeerName, PeerRecord, ViewRecord};
pub use outline::{Outline, Peers};
use rib::Time;
use serde::{Deserialize, Serialize};
pub use tally::{Counter, Shifts, Tally};

/// The part of a file that is JSON.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// In order, each with its time in microseconds. Those of a table describe all that there was.
    pub events: Vec<(u64, Event)>,
    /// By how much the file as a whole moves each counter.
    pub counters: Vec<(Counter, i64)>,
}

impl Journal {
    pub fn events(&self) -> impl Iterator<Item = (Time, &Event)> {
        self.events.iter().map(|(time, event)| (Time(*time), event))
    }
}
