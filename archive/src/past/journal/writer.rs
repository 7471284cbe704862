//! Gathers a journal, in order of time.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use rib::Time;

use super::directory::Directory;
use super::events::Event;
use super::tally::{Counter, Tally};
use super::{Dated, Journal, Section};

/// A counter of a journal that is being gathered.
#[derive(Clone, Copy)]
pub struct CounterId {
    section: usize,
    number: usize,
}

#[derive(Default)]
pub struct JournalWriter {
    directory: Directory,
    sections: Vec<(Vec<Dated>, Tally)>,
    /// By the number of a view, the place of its section.
    places: HashMap<u32, usize>,
    event_count: u32,
}

impl JournalWriter {
    fn place_of(&mut self, view: u32) -> usize {
        *self.places.entry(view).or_insert_with(|| {
            self.sections.push(Default::default());
            self.sections.len() - 1
        })
    }

    pub fn add_event(&mut self, time: Time, event: Event) {
        self.event_count += 1;
        if let Some((view, dated)) = self.directory.offer(Dated(time.0, self.event_count, event)) {
            let place = self.place_of(view);
            self.sections[place].0.push(dated);
        }
    }

    pub fn counter(&mut self, counter: Counter) -> CounterId {
        let section = self.place_of(counter.view());
        CounterId {
            section,
            number: self.sections[section].1.number(counter),
        }
    }

    pub fn shift(&mut self, time: Time, counter: CounterId, by: i64) {
        self.sections[counter.section]
            .1
            .shift(time, counter.number, by);
    }

    pub fn finish(mut self) -> Journal {
        let mut sections = BTreeMap::new();
        for (view, place) in self.places {
            let (events, tally) = mem::take(&mut self.sections[place]);
            let (counters, shifts) = tally.finish();
            sections.insert(view, (Section { events, counters }, shifts));
        }
        Journal {
            directory: self.directory.events,
            sections,
        }
    }
}
