//! Merges files by the times of their records, and decides which records the archive lacks.

use std::net::Ipv4Addr;
use std::time::Duration;

use rib::{Batch, Next, Playback, Rib, Sink, Time, ViewEvent, ViewId};

use super::covered::{Covered, Stretch};
use super::dump::LoadedDump;
use super::redo::GivenFiles;
use super::run::Run;
use super::sinks::new_table;
use super::{Input, Outcome};
use crate::past::journal::Event;
use crate::past::name::RunId;
use crate::past::{Archive, ArchiveError};

/// Collectors begin a file every 5 or 15 minutes, so a longer silence between two means that one is missing.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(240);

pub struct OpenFile<P> {
    name: String,
    pub fingerprint: u64,
    pub playback: P,
    /// Whether some of its records are read.
    pub has_begun: bool,
    /// Whether some of those were updates, so that a silence until its next record is known to be one.
    pub has_updates: bool,
    /// The last run that has got updates from it.
    pub run: Option<RunId>,
    /// How many records of updates were read or skipped.
    pub updates: u64,
    pub skipped: u64,
    pub is_shut_out: bool,
}

/// An import into an archive that was claimed.
pub struct Importer<'a, P> {
    pub(super) archive: &'a Archive,
    pub(super) covered: Covered,
    identity: ViewEvent,
    pub(super) given: GivenFiles<P>,
    /// The files whose time has not come, the next last.
    waiting: Vec<Input<P>>,
    pub(super) open: Vec<OpenFile<P>>,
    /// One that is not in the archive yet, since another may complete it.
    pub(super) dump: Option<LoadedDump>,
    pub(super) run: Option<Run<'a>>,
    /// How many changes it has added.
    pub changes: u64,
    /// How many whole tables.
    pub tables: u64,
}

/// Changes the default view of a table.
pub fn tell(rib: &Rib, event: ViewEvent, time: Time) {
    let mut batch = Batch::default();
    batch.time = time.seconds();
    batch.view(ViewId::DEFAULT, event);
    rib.apply(&batch);
}

impl<'a, P: Playback> Importer<'a, P> {
    /// The AS and the router id are the collector's, where they are given.
    pub fn new(
        archive: &'a Archive,
        local_as: Option<u32>,
        router_id: Option<Ipv4Addr>,
    ) -> Result<Self, ArchiveError> {
        archive.list()?;
        archive.file_old_logs()?;
        archive.upload_all()?;
        archive.remove_outdated_dumps()?;
        Ok(Importer {
            archive,
            covered: Covered::of(archive, None)?,
            identity: ViewEvent::Identify {
                local_as,
                router_id,
            },
            given: GivenFiles::of(&[]),
            waiting: Vec::new(),
            open: Vec::new(),
            dump: None,
            run: None,
            changes: 0,
            tables: 0,
        })
    }

    /// Opens the next file, if it begins by a time. Returns whether it does.
    pub(super) fn open_next(&mut self, time: Time) -> Result<bool, ArchiveError> {
        let Some(input) = self.waiting.pop_if(|input| input.glance.time <= time) else {
            return Ok(false);
        };
        self.open.push(OpenFile {
            playback: (input.open)().map_err(ArchiveError::of("read", &input.name))?,
            name: input.name,
            fingerprint: input.glance.fingerprint,
            has_begun: false,
            has_updates: false,
            run: None,
            updates: 0,
            skipped: 0,
            is_shut_out: false,
        });
        Ok(true)
    }

    /// Imports files that are given in any order. `done` is told of each at its end.
    pub fn import(
        &mut self,
        inputs: Vec<Input<P>>,
        mut done: impl FnMut(Outcome<P>),
    ) -> Result<(), ArchiveError> {
        self.given = GivenFiles::of(&inputs);
        if self.archive.make_room_for(&self.covered, &self.given)? {
            self.covered = Covered::of(self.archive, None)?;
        }
        self.waiting = inputs;
        self.waiting
            .sort_by_key(|input| std::cmp::Reverse((input.glance.time, input.glance.fingerprint)));
        loop {
            while let Some(at) = self
                .open
                .iter_mut()
                .position(|file| file.playback.peek().is_none())
            {
                done(self.close(at));
            }
            let mut nexts = Vec::from_iter(
                self.open
                    .iter_mut()
                    .zip(0..)
                    .filter_map(|(file, at)| Some((file.playback.peek()?, at))),
            );
            nexts.sort_unstable();
            if self.open_next(nexts.first().map_or(Time::LAST, |&((time, _), _)| time))? {
                continue;
            }
            if self.dump.as_ref().is_some_and(|dump| {
                nexts
                    .first()
                    .is_none_or(|&((time, next), _)| !dump.is_completed_by(time, next))
            }) {
                self.settle_dump()?;
                continue;
            }
            let Some(&((time, next), at)) = nexts.first() else {
                break;
            };
            let rivals = nexts
                .get(1)
                .map(|&((time, _), _)| time)
                .into_iter()
                .chain(self.waiting.last().map(|input| input.glance.time));
            self.take(
                at,
                next,
                [
                    time,
                    rivals.min().unwrap_or(Time::LAST).max(time + Time::TICK),
                ],
            )?;
        }
        let next_start = self.run.as_ref().map(|run| self.covered.around(run.last).1);
        self.end_run(next_start.filter(|&start| self.is_bridged(start)))?;
        self.changes += self.archive.mend_seams()?;
        self.archive.upload_all()
    }

    fn close(&mut self, at: usize) -> Outcome<P> {
        let file = self.open.remove(at);
        if let Some(run) = self.run.as_ref().filter(|run| file.run == Some(run.id)) {
            run.note(&Event::ImportEnd(file.fingerprint, file.updates));
        }
        if let (Some(run), Some(_), Some(loss)) = (&self.run, file.run, file.playback.loss()) {
            tell(&run.rib, ViewEvent::Loss(loss), run.last);
        }
        Outcome {
            name: file.name,
            playback: file.playback,
            skipped: file.skipped,
            is_shut_out: file.is_shut_out,
        }
    }

    /// Takes the next records of a file, from the first time until before the second.
    fn take(
        &mut self,
        at: usize,
        next: Next,
        [time, until]: [Time; 2],
    ) -> Result<(), ArchiveError> {
        let (before, next_start) = self.covered.around(time);
        let is_dump = next != Next::Update;
        if is_dump && (self.dump.is_some() || self.covered.dump_at(time).is_some()) {
            return self.load_dump(at, time);
        }
        let is_known = self.covered.knows(self.open[at].fingerprint)
            || is_dump && self.covered.has_table_at(time);
        // One file may begin in the second that the one before it ends in.
        let just_follows =
            |stretch: &Stretch| !is_known && time.seconds() == stretch.last.seconds();
        let is_covered = |stretch: &Stretch| {
            time < stretch.end && !just_follows(stretch)
                || is_dump && is_known && time == stretch.last
        };
        if let Some(stretch) = before.filter(is_covered) {
            self.end_run(Some(stretch.start).filter(|&start| self.is_bridged(start)))?;
            let file = &mut self.open[at];
            file.skipped += if is_dump {
                file.playback.dump(None).records
            } else {
                let (records, _) = file.playback.updates(stretch.end, None);
                file.updates += records;
                records
            };
            file.is_shut_out |= !is_known;
            file.has_begun = true;
            file.has_updates |= !is_dump;
            return Ok(());
        }
        if let Some(stretch) =
            before.filter(|before| self.run.as_ref().is_some_and(|run| before.start > run.last))
        {
            self.end_run(Some(stretch.start).filter(|&start| self.is_bridged(start)))?;
        }
        if is_dump {
            return self.load_dump(at, time);
        }
        self.take_updates(
            at,
            [
                before.map_or(time, |before| time.max(before.end)),
                until.min(next_start),
            ],
            before,
        )
    }

    /// An empty table, to which what follows goes.
    pub(super) fn new_table(&self, time: Time) -> Rib {
        let rib = new_table();
        tell(&rib, self.identity.clone(), time);
        rib
    }

    /// Makes a run the one that gets updates.
    pub(super) fn go_on_with(&mut self, run: Run<'a>) -> Result<(), ArchiveError> {
        // The next seam was made from the table as it was until now.
        let (_, next_start) = self.covered.around(run.last);
        if let Some(seam) = self
            .covered
            .seams
            .iter()
            .position(|seam| seam.start == next_start)
        {
            self.archive.remove_file(self.covered.seams.remove(seam))?;
        }
        self.open
            .iter_mut()
            .for_each(|file| file.playback.forget_peers());
        self.run = Some(run);
        Ok(())
    }

    /// Whether a file of updates is being read, which shows that there were no others meanwhile.
    pub(super) fn is_silence_known(&self) -> bool {
        self.open.iter().any(|file| file.has_updates)
    }

    /// Whether nothing is missing between the last record of the run and a later time.
    pub(super) fn is_bridged(&self, time: Time) -> bool {
        self.is_silence_known()
            || self
                .run
                .as_ref()
                .is_some_and(|run| time.since(run.last) <= LONGEST_SILENCE)
    }

    /// Ends the run, if there is one, with its last record or at a later time. Returns it.
    pub(super) fn end_run(&mut self, end: Option<Time>) -> Result<Option<Run<'a>>, ArchiveError> {
        let Some(mut run) = self.run.take() else {
            return Ok(None);
        };
        run.file(end.unwrap_or_default().max(run.last + Time::TICK))?;
        Ok(Some(run))
    }
}
