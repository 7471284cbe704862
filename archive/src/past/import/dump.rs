//! Makes a table of dumps.
//!
//! A dump is loaded into a table of its own, and then set right by the table before it:
//! - It takes minutes to write. A path that an update of those minutes is about stays as it was, until that update.
//! - It may be of one peer or one family. The paths of the others stay.
//! - It may be cut short. What it lacks then stays.

use std::collections::HashSet;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use parking_lot::Mutex;
use rib::{
    Catalog, Caveat, Completeness, Family, Next, Playback, Reason, Rib, Sink, Time, ViewEvent,
    ViewId,
};

use super::covered::{Covered, DumpTable, Stretch};
use super::importer::{Importer, LONGEST_SILENCE, tell};
use super::run::Run;
use super::sinks::{Touched, for_dump, new_table};
use super::transfer::{Difference, transfer};
use crate::past::journal::{ByName, Cohort, DumpFile, DumpRecord, Event, PeerName, Portion};
use crate::past::name::{Content, FileName};
use crate::past::{Archive, ArchiveError};

/// The dumps of one time, or of several families at about one time.
pub struct LoadedDump {
    time: Time,
    /// The latest time that it shows anything of.
    last: Time,
    rib: Rib,
    files: Vec<DumpFile>,
    /// Whether a file of updates was being read when it began.
    is_silence_known: bool,
    /// The table that the archive has of its time.
    stored: Option<DumpTable>,
    /// Whether it has anything that this lacks, and may add that.
    has_news: bool,
}

impl LoadedDump {
    /// Whether the next record begins a dump that belongs with it. Some routers dump each family by itself.
    pub fn is_completed_by(&self, time: Time, next: Next) -> bool {
        let lacks = |family| {
            self.rib
                .catalog()
                .view(ViewId::DEFAULT)
                .table(family)
                .paths()
                == 0
        };
        let is_soon = time.since(self.time) <= LONGEST_SILENCE
            && self.files.iter().any(|file| !file.portions.is_empty());
        matches!(next, Next::Dump(family) if time == self.time || is_soon && family.is_some_and(lacks))
    }

    fn cohort(&self) -> Cohort {
        let catalog = self.rib.catalog();
        let view = catalog.view(ViewId::DEFAULT);
        // Every collector lists itself as a peer without an address.
        let peers = view
            .peers()
            .filter(|(_, peer)| !peer.address().is_unspecified());
        Cohort {
            peers: peers.map(|(_, peer)| PeerName::of(peer)).collect(),
            families: Family::ALL
                .into_iter()
                .filter(|&family| view.table(family).paths() > 0)
                .map(ByName)
                .collect(),
        }
    }

    fn is_flawed(&self) -> bool {
        self.files.iter().any(|file| file.flaw.is_some())
    }

    fn doubt(&self, caveat: Caveat, text: String) {
        tell(
            &self.rib,
            ViewEvent::Loss(Reason::doubt(caveat, text)),
            self.time,
        );
    }
}

/// The portions that have grown from one catalog to the next.
fn grown(before: &Catalog, after: &Catalog) -> Vec<Portion> {
    let mut portions = Vec::new();
    for (id, peer) in after.view(ViewId::DEFAULT).peers() {
        let had = |family| {
            before
                .view(ViewId::DEFAULT)
                .find_peer(id)
                .map_or(0, |peer| peer.paths(family))
        };
        let families = Family::ALL
            .into_iter()
            .filter(|&family| peer.paths(family) > had(family));
        portions.extend(families.map(|family| (PeerName::of(peer), ByName(family))));
    }
    portions
}

impl Archive {
    /// Of two tables with the same dumps, removes the one with fewer records. An import that was cut short may have left both.
    pub(super) fn remove_outdated_dumps(&self) -> Result<(), ArchiveError> {
        let records = |dump: &&DumpTable| {
            dump.record
                .files
                .iter()
                .map(|file| file.records)
                .sum::<u64>()
        };
        let covered = Covered::of(self, None)?;
        let twins = covered
            .dumps
            .chunk_by(|a, b| a.name.start == b.name.start)
            .filter(|alike| alike.len() > 1);
        twins
            .filter_map(|alike| alike.iter().min_by_key(records))
            .try_for_each(|outdated| self.remove_file(outdated.name))
    }
}

impl<'a, P: Playback> Importer<'a, P> {
    /// Loads the dump that a file has next.
    pub(super) fn load_dump(&mut self, at: usize, time: Time) -> Result<(), ArchiveError> {
        let mut dump = self.dump.take().unwrap_or_else(|| {
            let rib = self.new_table(time);
            tell(
                &rib,
                ViewEvent::Status(
                    Completeness::Synced,
                    Reason::evidence("a dump was imported, with the updates since"),
                ),
                time,
            );
            let is_being_written = |table: &DumpTable| {
                self.run
                    .as_ref()
                    .is_some_and(|run| run.id == table.name.run)
            };
            let stored = self
                .covered
                .dump_at(time)
                .filter(|table| !is_being_written(table))
                .cloned();
            LoadedDump {
                time,
                last: time,
                rib,
                files: Vec::new(),
                is_silence_known: self.is_silence_known(),
                has_news: stored.is_none(),
                stored,
            }
        });
        let file = &mut self.open[at];
        let before = dump.rib.catalog();
        let latest = AtomicU32::new(0);
        let dumped = file
            .playback
            .dump(Some(&for_dump(&dump.rib, time, &latest)));
        file.has_begun = true;
        if let (None, Some(loss)) = (file.playback.peek(), file.playback.loss()) {
            tell(&dump.rib, ViewEvent::Loss(loss), time);
        }
        let after = dump.rib.catalog();
        let status = after.view(ViewId::DEFAULT).status();
        dump.last = dump
            .last
            .max(dumped.last)
            .max(Time::of_seconds(latest.into_inner()));
        dump.files.push(DumpFile {
            fingerprint: file.fingerprint,
            time: time.0,
            records: dumped.records,
            portions: grown(&before, &after),
            flaw: (status.state != Completeness::Synced).then(|| status.reason.text.to_string()),
        });
        if let Some(stored) = &dump.stored {
            let is_known = stored.record.files.iter().any(|known| {
                known.fingerprint == file.fingerprint && known.records >= dumped.records
            });
            // The updates after the table have to be played again.
            let may_amend =
                !is_known && self.given.can_make_again(&self.covered, stored.name.run)?;
            file.skipped += if may_amend { 0 } else { dumped.records };
            file.is_shut_out |= !is_known && !may_amend;
            dump.has_news |= may_amend;
        }
        self.dump = Some(dump);
        Ok(())
    }

    /// Adds what a stored table has from other files, and removes all that was made from that table.
    fn reopen(&mut self, dump: &mut LoadedDump, stored: &DumpTable) -> Result<(), ArchiveError> {
        let others = stored.record.files.iter().filter(|known| {
            dump.files
                .iter()
                .all(|file| file.fingerprint != known.fingerprint)
        });
        let others = Vec::from_iter(others.cloned());
        let portions = HashSet::<Portion>::from_iter(
            others.iter().flat_map(|file| file.portions.iter().copied()),
        );
        if !portions.is_empty() {
            let is_theirs = |difference: &Difference| {
                !difference.is_there && portions.contains(&difference.portion())
            };
            transfer(
                &self.archive.default_view_of(stored.name)?,
                &dump.rib,
                is_theirs,
                || Ok(()),
            )?;
        }
        others
            .iter()
            .filter_map(|file| file.flaw.clone())
            .for_each(|flaw| dump.doubt(Caveat::InputSkipped, flaw));
        dump.last = dump
            .last
            .max(Time(stored.record.unsettled_until.unwrap_or(0)));
        dump.files.extend(others);

        let is_outdated = |name: &FileName| {
            name.run == stored.name.run && *name != stored.name
                || self.covered.seams.contains(name) && name.end() == stored.name.start
        };
        let outdated = Vec::from_iter(
            self.archive
                .inventory
                .lock()
                .files()
                .map(|file| file.name)
                .filter(is_outdated),
        );
        outdated
            .into_iter()
            .rev()
            .try_for_each(|name| self.archive.remove_file(name))?;
        self.covered = Covered::of(self.archive, Some(stored.name))?;
        Ok(())
    }

    /// What the updates until a dump's end are about, and whether the files reach that far.
    fn preview(
        &mut self,
        earlier: &Rib,
        dump: &LoadedDump,
    ) -> Result<(Touched, bool), ArchiveError> {
        // A stamp without a fraction may be of any time in its second.
        let through = Time::of_seconds(dump.last.seconds()) + (Duration::from_secs(1) - Time::TICK);
        while self.open_next(through)? {}
        let scratch = new_table();
        scratch.adopt(&earlier.catalog());
        let touched = Mutex::default();
        let sink = Touched::noting(&touched, &scratch);
        let reach = self
            .open
            .iter_mut()
            .map(|file| file.playback.preview(through, &sink))
            .max();
        drop(sink);
        Ok((
            touched.into_inner(),
            reach.is_some_and(|reach| reach > dump.time && reach + LONGEST_SILENCE >= dump.last),
        ))
    }

    /// Sets a dump right by the table before it, which `is_current` unless some updates are missing.
    fn correct(
        &mut self,
        dump: &LoadedDump,
        earlier: &Rib,
        is_current: bool,
        record: &mut DumpRecord,
    ) -> Result<(), ArchiveError> {
        let own = dump.cohort();
        let kept = Vec::from_iter(
            self.covered
                .cohorts_before(dump.time)
                .iter()
                .filter(|cohort| !cohort.is_replaced_by(&own))
                .cloned(),
        );
        let mut touched = Touched::default();
        if is_current && dump.last > dump.time {
            let is_settled;
            (touched, is_settled) = self.preview(earlier, dump)?;
            record.unsettled_until.take_if(|_| is_settled);
        }
        if !touched.is_empty() || !kept.is_empty() || dump.is_flawed() {
            let stays = |difference: &Difference| {
                let portion = difference.portion();
                touched.has(difference)
                    || dump.is_flawed() && !difference.is_there
                    || !own.has(portion) && kept.iter().any(|cohort| cohort.has(portion))
            };
            transfer(&earlier.snapshot(ViewId::DEFAULT), &dump.rib, stays, || {
                Ok(())
            })?;
        }
        if !is_current && !kept.is_empty() {
            dump.doubt(
                Caveat::ArchiveGap,
                format!(
                    "the dump of {} is of some peers or families only, and the others lack updates",
                    dump.time
                ),
            );
        }
        record.cohorts.extend(kept);
        Ok(())
    }

    /// Ends the run before a dump, which is resumed for that if need be. Returns it, and whether it reaches the dump.
    fn end_run_before(
        &mut self,
        dump: &LoadedDump,
        start: Time,
    ) -> Result<Option<(Run<'a>, bool)>, ArchiveError> {
        let (before, _) = self.covered.around(start - Time::TICK - Time::TICK);
        let is_bridged = |last: Time| dump.is_silence_known || start.since(last) <= LONGEST_SILENCE;
        let is_needed = |before: &Stretch| {
            before.run.is_imported
                && before.end < start
                && (dump.has_news || is_bridged(before.last) && before.end + Time::TICK < start)
        };
        if let Some(before) = before.filter(|before| self.run.is_none() && is_needed(before)) {
            self.go_on_with(Run::after(self.archive, before)?)?;
        }
        let reaches = self.run.as_ref().is_some_and(|run| is_bridged(run.last));
        Ok(self
            .end_run(reaches.then(|| start - Time::TICK))?
            .map(|run| (run, reaches)))
    }

    /// The time of a new dump's table: its own, unless that leaves no room for its seam.
    fn start_of(&self, dump: &LoadedDump) -> Time {
        let stored = self.covered.around(dump.time).0.map(|before| before.last);
        let last = self.run.as_ref().map(|run| run.last).max(stored);
        last.map_or(dump.time, |last| {
            dump.time.max(last + Time::TICK + Time::TICK)
        })
    }

    /// Puts the dump that is loaded into the archive, and begins its run.
    pub(super) fn settle_dump(&mut self) -> Result<(), ArchiveError> {
        let Some(mut dump) = self.dump.take() else {
            return Ok(());
        };
        let stored = dump.stored.take();
        let start = stored
            .as_ref()
            .map_or_else(|| self.start_of(&dump), |stored| stored.name.start);
        if !dump.has_news {
            self.end_run_before(&dump, start)?;
            // An import that was cut short has left the table without a file of changes.
            let bare = self
                .covered
                .around(start)
                .0
                .filter(|stretch| stretch.end == start);
            return bare.map_or(Ok(()), |stretch| {
                self.go_on_with(Run::after(self.archive, stretch)?)
            });
        }
        if let Some(stored) = &stored {
            self.end_run(None)?;
            self.reopen(&mut dump, stored)?;
        }
        let earlier = self
            .end_run_before(&dump, start)?
            .map(|(run, reaches)| (run.id, run.rib.clone(), reaches));
        let mut record = DumpRecord {
            files: dump.files.clone(),
            cohorts: vec![dump.cohort()],
            unsettled_until: (dump.last > dump.time).then_some(dump.last.0),
        };
        if let Some((_, rib, reaches)) = &earlier {
            let is_current = *reaches
                && rib.catalog().view(ViewId::DEFAULT).status().state == Completeness::Synced;
            self.correct(&dump, rib, is_current, &mut record)?;
        }
        let run = Run::begin(
            self.archive,
            &dump.rib,
            start,
            Event::Dump(Box::new(record.clone())),
        )?;
        self.tables += 1;
        self.covered.dumps.push(DumpTable {
            name: FileName {
                start,
                content: Content::Table,
                run: run.id,
            },
            record,
        });
        stored
            .map(|stored| self.archive.remove_file(stored.name))
            .transpose()?;
        if let Some((id, rib, _)) = earlier {
            self.changes +=
                self.archive
                    .write_seam(id, &rib, &dump.rib.snapshot(ViewId::DEFAULT), start)?;
        }
        self.go_on_with(run)
    }
}
