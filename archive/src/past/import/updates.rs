//! Plays updates into a run, which is found, resumed or begun for them.

use rib::{Batch, Caveat, Completeness, Event, Outlet, Playback, Reason, Rib, Time, ViewEvent};

use super::covered::Stretch;
use super::importer::{Importer, tell};
use super::run::Run;
use super::sinks::normalising;
use crate::past::{ArchiveError, journal};

impl<P: Playback> Importer<'_, P> {
    /// Begins a run whose table lacks what happened before it.
    fn begin_after_gap(
        &mut self,
        rib: &Rib,
        time: Time,
        reason: String,
        earliest: Time,
    ) -> Result<(), ArchiveError> {
        tell(
            rib,
            ViewEvent::Status(
                Completeness::Incomplete,
                Reason::doubt(Caveat::ArchiveGap, reason),
            ),
            time,
        );
        self.tables += 1;
        // So no change has the time of the table, which a query could take either way.
        self.go_on_with(Run::begin(
            self.archive,
            rib,
            (time - Time::TICK).max(earliest),
            journal::Event::Makeshift(earliest.0),
        )?)
    }

    /// Makes sure that there is a run for an update of this time from a file.
    fn find_run(
        &mut self,
        at: usize,
        time: Time,
        before: Option<Stretch>,
    ) -> Result<(), ArchiveError> {
        if let Some(before) = before.filter(|before| self.run.is_none() && before.run.is_imported) {
            self.go_on_with(Run::after(self.archive, before)?)?;
        }
        if self.run.is_some() && (self.open[at].has_begun || self.is_bridged(time)) {
            return Ok(());
        }
        match self.end_run(None)? {
            Some(run) => {
                let reason = format!(
                    "the updates from {} to {time} were missing when the next were imported",
                    run.last
                );
                let rib = run.rib.clone();
                let earliest = run.last + Time::TICK;
                drop(run);
                self.begin_after_gap(&rib, time, reason, earliest)
            }
            None => {
                let reason = format!(
                    "no dump was imported before these updates, so it has only the paths that were announced since {time}"
                );
                self.begin_after_gap(
                    &self.new_table(time),
                    time,
                    reason,
                    before.map_or(Time(0), |before| before.end),
                )
            }
        }
    }

    /// Takes the next updates of a file, from the first time until before the second.
    pub(super) fn take_updates(
        &mut self,
        at: usize,
        [time, mut until]: [Time; 2],
        before: Option<Stretch>,
    ) -> Result<(), ArchiveError> {
        self.find_run(at, time, before)?;
        let Some(run) = &mut self.run else {
            return Ok(());
        };
        // A file can end only between two times.
        match run.is_file_due() {
            true if time > run.last => self.tables += u64::from(run.file_and_go_on()?),
            true => until = until.min(run.last + Time::TICK),
            false => {}
        }
        let file = &mut self.open[at];
        let rib = run.rib.clone();
        let sink = normalising(&rib);
        let mut batch = Batch::default();
        let mut out = Outlet::new(&sink, &mut batch, time.seconds());
        if file.run.replace(run.id) != Some(run.id) {
            out.batch().push(Event::Clock(time));
            out.send();
            run.note(&journal::Event::Import(file.fingerprint));
        }
        file.has_begun = true;
        file.has_updates = true;
        let (records, last) = file.playback.updates(until, Some(&mut out));
        file.updates += records;
        drop(out);
        run.last = run.last.max(last).max(time);
        self.changes += run.drain()?;
        Ok(())
    }
}
