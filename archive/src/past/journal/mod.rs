//! All that a file says besides its paths: what became of views and peers, and how the counts of paths moved.
//!
//! From these the catalog of any time is put together without reading a path. The *directory* has what it takes to
//! find a view by its name. All else is in a *section* for each view, so a question costs nothing for other routers.

mod directory;
mod dumps;
mod events;
mod outline;
mod tally;
mod writer;

use std::collections::{BTreeMap, BTreeSet};

use rib::{Catalog, ChosenView, Time};
use serde::{Deserialize, Serialize};

pub use directory::Directory;
pub use dumps::{Cohort, DumpFile, DumpRecord, Portion};
pub use events::{ByName, Event, PeerName, PeerRecord, ViewRecord};
pub use outline::{Outline, Peers};
pub use tally::{Counter, Shifts, Tally};
pub use writer::{CounterId, JournalWriter};

/// An event, with its time in microseconds and a number that orders those of one time.
#[derive(Clone, Serialize, Deserialize)]
pub struct Dated(u64, u32, pub Event);

impl Dated {
    pub fn time(&self) -> Time {
        Time(self.0)
    }

    /// Puts events of several parts of one journal in order.
    pub fn sort(events: &mut [Dated]) {
        events.sort_by_key(|&Dated(time, number, _)| (time, number));
    }
}

/// What a file says of one view.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Section {
    /// In order. Those of a table describe all that there was.
    pub events: Vec<Dated>,
    /// By how much the file as a whole moves each counter.
    pub counters: Vec<(Counter, i64)>,
}

impl Section {
    /// Makes its counters say how far they have moved up to and including a time.
    pub fn count_through(&mut self, time: Time, shifts: &[u8]) {
        self.counters.iter_mut().for_each(|(_, sum)| *sum = 0);
        for (_, number, by) in Shifts::new(shifts).take_while(|&(at, ..)| at <= time) {
            if let Some((_, sum)) = self.counters.get_mut(number) {
                *sum = sum.wrapping_add(by);
            }
        }
        self.counters.retain(|&(_, sum)| sum != 0);
    }
}

/// A whole journal in memory.
#[derive(Default)]
pub struct Journal {
    pub directory: Vec<Dated>,
    /// By the number of the view, each with the bytes of its [`Shifts`].
    pub sections: BTreeMap<u32, (Section, Vec<u8>)>,
}

/// Which sections are read.
#[derive(Clone, PartialEq, Eq)]
pub enum Sections {
    All,
    /// Those of the views with these numbers.
    Of(BTreeSet<u32>),
}

impl Sections {
    /// The least that names can be resolved with. What `default` stands for depends on whether it has peers.
    pub fn least() -> Sections {
        Sections::Of([outline::DEFAULT, outline::REFUSED].into())
    }

    /// Those of some views, and of all that may be read beside them. `numbers` are those of the catalog's views.
    pub fn around(chosen: &[ChosenView], catalog: &Catalog, numbers: &[u32]) -> Sections {
        let mut wanted = BTreeSet::from([outline::DEFAULT, outline::REFUSED]);
        for view in chosen.iter().map(ChosenView::id) {
            let siblings = catalog
                .view(view)
                .info()
                .monitored
                .iter()
                .flat_map(|source| source.siblings)
                .flatten();
            wanted.extend(siblings.chain([view]).map(|view| numbers[view.index()]));
        }
        Sections::Of(wanted)
    }

    pub fn has(&self, view: u32) -> bool {
        match self {
            Sections::All => true,
            Sections::Of(views) => views.contains(&view),
        }
    }
}
