//! Cuts a span of time into periods, each a whole table with the changes after it, and finds the gaps.

use std::sync::Arc;

use query::history::Gap;
use rib::{Catalog, Family, Place, Time};

use super::Listing;
use crate::past::ArchiveError;
use crate::past::file::StoredFile;
use crate::past::journal::{Event, Outline, PeerRecord};

#[derive(Clone)]
pub struct Period {
    /// From its start until before its end.
    pub times: [Time; 2],
    /// `None` if it was never written, or is damaged.
    pub table: Option<Arc<StoredFile>>,
    pub files: Vec<Arc<StoredFile>>,
    /// Whether each path is at its end as the next period has it at its start.
    pub leads_on: bool,
}

/// What the journals of a period say.
pub struct Summary {
    /// With every view that it has had.
    pub catalog: Catalog,
    /// By view of that, its number in the files.
    pub numbers: Vec<u32>,
    events: Vec<(Time, Event)>,
}

impl Period {
    pub fn summary(&self) -> Result<Summary, ArchiveError> {
        let (mut outline, mut events) = (Outline::default(), Vec::new());
        for file in self.table.iter().chain(&self.files) {
            for (time, event) in file.journal()?.events {
                outline.accumulate(Time(time), &event);
                events.push((Time(time), event));
            }
        }
        Ok(Summary {
            catalog: outline.catalog(self.times[1], None),
            numbers: outline.numbers(),
            events,
        })
    }
}

impl Summary {
    /// Every peer that a view has had, as often as anything about it changed.
    pub fn peers(&self, view: u32) -> impl Iterator<Item = &PeerRecord> {
        self.events
            .iter()
            .filter_map(move |(_, event)| match event {
                Event::Peer(number, _, _, record) if *number == view => Some(&**record),
                _ => None,
            })
    }

    /// The times before `end` in which a view's source was away, or known to send less than it had.
    pub fn doubts(&self, (view, family): (u32, Family), end: Time) -> Vec<Gap> {
        let mut gaps: Vec<Gap> = Vec::new();
        for (time, event) in &self.events {
            let doubt = match event {
                Event::View(number, record) if *number == view => record.doubt(family),
                Event::ViewGone(number, _) if *number == view => Some("the view was gone"),
                _ => continue,
            };
            gaps.last_mut()
                .into_iter()
                .for_each(|last| last.until = last.until.min(*time));
            gaps.extend(doubt.map(|reason| Gap {
                from: *time,
                until: end,
                reason: reason.into(),
            }));
        }
        gaps
    }
}

impl Listing {
    /// The periods with changes in a span of time. Those within the period of `place` count as one, as they did for the page before.
    pub fn periods(
        &self,
        [from, until]: [Time; 2],
        place: Option<&Place>,
    ) -> Result<Vec<Period>, ArchiveError> {
        let (mut periods, mut table) = (Vec::<Period>::new(), None);
        let is_inside_page = |time: Time| {
            place.is_some_and(|place| place.period[0] < time && time < place.period[1])
        };
        for file in self
            .files
            .iter()
            .filter(|file| file.name.start <= until && file.damage().is_none())
        {
            if file.name.is_table() {
                table = Some(file.clone())
                    .filter(|_| !is_inside_page(file.name.start))
                    .or(table);
                continue;
            }
            let table = table.take().filter(|table| table.name.run == file.name.run);
            match periods
                .last_mut()
                .filter(|last| last.files[0].name.run == file.name.run)
            {
                Some(last) if table.is_none() => {
                    last.leads_on &= last.times[1] == file.name.start;
                    last.times[1] = file.name.end();
                    last.files.push(file.clone());
                }
                last => {
                    let start = table
                        .as_ref()
                        .map_or(file.name.start, |table| table.name.start);
                    let follows = last.is_some_and(|last| last.times[1] == start);
                    periods
                        .last_mut()
                        .into_iter()
                        .for_each(|last| last.leads_on &= follows);
                    let leads_on = table.is_some() && start == file.name.start;
                    periods.push(Period {
                        times: [start, file.name.end()],
                        table,
                        files: vec![file.clone()],
                        leads_on,
                    });
                }
            }
        }
        periods.retain(|period| {
            period.times[1] > from && place.is_none_or(|place| period.times[1] > place.period[0])
        });
        match (place, periods.first()) {
            (Some(place), first) if first.is_none_or(|first| first.times[0] != place.period[0]) => {
                Err(ArchiveError::Expired)
            }
            _ => Ok(periods),
        }
    }

    /// The parts of a span of time that no sound file covers.
    pub fn holes(&self, [from, until]: [Time; 2]) -> Result<Vec<Gap>, ArchiveError> {
        let (mut end, mut gaps) = (self.start()?, Vec::new());
        gaps.push(Gap {
            from,
            until: end,
            reason: "that is before the archive".into(),
        });
        for file in self
            .files
            .iter()
            .filter(|file| !file.name.is_table() && file.name.start <= until)
        {
            let [start, next] = [file.name.start, file.name.end()];
            if start > end.max(from) {
                gaps.push(Gap {
                    from: end,
                    until: start,
                    reason: self.hole_from(end).1,
                });
            }
            gaps.extend(file.damage().map(|damage| Gap {
                from: start,
                until: next,
                reason: damage.to_string(),
            }));
            end = end.max(next);
        }
        if end <= until {
            gaps.push(Gap {
                from: end,
                until: until + Time::TICK,
                reason: self.hole_from(end).1,
            });
        }
        Ok(gaps)
    }
}
