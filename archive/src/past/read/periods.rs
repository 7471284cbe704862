//! Cuts a span of time into periods, each a whole table with the changes after it, and finds the gaps.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use query::Views;
use query::history::Gap;
use rib::{Catalog, Completeness, Family, Place, Time};

use super::{Listing, is_named};
use crate::past::ArchiveError;
use crate::past::file::StoredFile;
use crate::past::journal::{Dated, Event, Outline, PeerName, PeerRecord, Sections};
use crate::past::name::FileName;

#[derive(Clone)]
pub struct Period {
    /// From its start until before its end.
    pub times: [Time; 2],
    /// `None` if it was never written, or is damaged.
    pub table: Option<Arc<StoredFile>>,
    pub files: Vec<Arc<StoredFile>>,
    /// Whether each path is at its end as the next period has it at its start.
    pub leads_on: bool,
    /// From when its table is not known, since some of its changes are lost.
    pub first_hole: Option<Time>,
}

/// What the journals of a period say.
pub struct Summary {
    /// With every view that it has had.
    pub catalog: Catalog,
    /// By view of that, its number in the files.
    pub numbers: Vec<u32>,
    /// By view, each peer that it has had, as it was last.
    peers: BTreeMap<u32, BTreeMap<(PeerName, u32), PeerRecord>>,
    /// By view and family, each time at which its doubt changed.
    doubts: HashMap<(u32, Family), Vec<Doubt>>,
    /// By view, each time at which it came or took on another state.
    states: BTreeMap<u32, Vec<(Time, Completeness)>>,
}

/// From this time on, a source may have had changes that its view lacks, and why. `None` is that it had none.
type Doubt = (Time, Option<String>);

impl Period {
    pub fn summary(&self, sections: &Sections) -> Result<Summary, ArchiveError> {
        let mut outline = Outline::default();
        let mut summary = Summary {
            catalog: Catalog::default(),
            numbers: Vec::new(),
            peers: BTreeMap::new(),
            doubts: HashMap::new(),
            states: BTreeMap::new(),
        };
        for file in self.table.iter().chain(&self.files) {
            let mut journal = file.journal()?;
            let mut events = journal.directory()?;
            for view in journal.views(sections) {
                events.append(&mut journal.section(view)?.events);
            }
            Dated::sort(&mut events);
            for dated in events {
                outline.accumulate(dated.time(), &dated.2);
                summary.note(dated.time(), dated.2, sections);
            }
        }
        Ok(Summary {
            catalog: outline.catalog(self.times[1], None),
            numbers: outline.numbers(),
            ..summary
        })
    }

    /// That of the views of a selection. Other views have their names, and no peers.
    pub fn summary_for(&self, views: &Views) -> Result<Summary, ArchiveError> {
        if !is_named(views) {
            return self.summary(&Sections::All);
        }
        let summary = self.summary(&Sections::least())?;
        let chosen = views.choose(&summary.catalog).unwrap_or_default();
        let sections = Sections::around(&chosen, &summary.catalog, &summary.numbers);
        if sections == Sections::least() {
            Ok(summary)
        } else {
            self.summary(&sections)
        }
    }
}

impl Summary {
    fn note_doubt(&mut self, table: (u32, Family), time: Time, doubt: Option<&str>) {
        let doubts = self.doubts.entry(table).or_default();
        if doubts.last().and_then(|(_, last)| last.as_deref()) != doubt {
            doubts.push((time, doubt.map(Into::into)));
        }
    }

    fn note(&mut self, time: Time, event: Event, sections: &Sections) {
        match event {
            Event::Peer(view, _, _, record) => {
                _ = self
                    .peers
                    .entry(view)
                    .or_default()
                    .insert((record.name, record.asn), *record)
            }
            Event::View(view, record) if sections.has(view) => {
                let states = self.states.entry(view).or_default();
                let is_new = states
                    .last()
                    .is_none_or(|&(_, last)| last != record.state());
                if is_new && !record.name.is_empty() {
                    states.push((time, record.state()));
                }
                Family::ALL
                    .into_iter()
                    .for_each(|family| self.note_doubt((view, family), time, record.doubt(family)));
            }
            Event::ViewGone(view, _) if sections.has(view) => {
                Family::ALL.into_iter().for_each(|family| {
                    self.note_doubt((view, family), time, Some("the view was gone"))
                });
            }
            _ => {}
        }
    }

    /// When any view came, or took on another state.
    pub fn changes_of_state(&self) -> impl Iterator<Item = Time> {
        self.states.values().flatten().map(|&(time, _)| time)
    }

    /// Every peer that a view has had, once for each AS that it had.
    pub fn peers(&self, view: u32) -> impl Iterator<Item = &PeerRecord> {
        self.peers.get(&view).into_iter().flat_map(BTreeMap::values)
    }

    /// The times before `end` in which a view's source was away, or known to send less than it had.
    pub fn doubts(&self, table: (u32, Family), end: Time) -> Vec<Gap> {
        let doubts = self.doubts.get(&table).map_or(&[][..], Vec::as_slice);
        let ends = doubts.iter().skip(1).map(|&(time, _)| time).chain([end]);
        let gap = |((from, reason), until): (&Doubt, Time)| {
            Some(Gap {
                from: *from,
                until,
                reason: reason.clone()?,
            })
        };
        doubts.iter().zip(ends).filter_map(gap).collect()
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
                    let hole = (last.times[1] != file.name.start).then_some(last.times[1]);
                    last.first_hole = last.first_hole.or(hole);
                    last.leads_on &= hole.is_none();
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
                        first_hole: (start != file.name.start).then_some(start),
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
        let mut last = None;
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
            // Imports of format 1 have no file for that.
            let lacks_seam = |last: FileName| {
                last.run != file.name.run
                    && last.run.is_imported
                    && last.end() == start
                    && last.start + Time::TICK < start
            };
            if last.replace(file.name).is_some_and(lacks_seam) && start > from {
                gaps.push(Gap {
                    from: start - Time::TICK,
                    until: start,
                    reason: "what differs between a dump and the table before it was not recorded"
                        .into(),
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
