//! Decides, record by record, which run each belongs to.

use std::net::Ipv4Addr;
use std::time::Duration;

use rib::{
    Batch, Caveat, Completeness, Event, Family, Limits, Next, Outlet, Playback, Reason, Rib, Sink,
    Time, ViewEvent, ViewId,
};

use super::covered::{Covered, Stretch};
use super::run::{Run, write_changes};
use super::{Input, Outcome};
use crate::past::read::Restoring;
use crate::past::{Archive, ArchiveError};

/// Collectors begin a file every 5 or 15 minutes, so a longer silence between two means that one is missing.
const LONGEST_SILENCE: Duration = Duration::from_secs(240);

struct OpenFile<P> {
    name: String,
    fingerprint: u64,
    playback: P,
    /// Whether any of its records has gone into the archive.
    has_begun: bool,
    skipped: u64,
    is_shut_out: bool,
}

/// A dump that is in the table, and not in the archive yet since another may complete it.
struct LoadedDump {
    time: Time,
    fingerprints: Vec<u64>,
}

/// An import into an archive that was claimed.
pub struct Importer<'a, P> {
    archive: &'a Archive,
    covered: Covered,
    identity: ViewEvent,
    rib: Rib,
    batch: Batch,
    dump: Option<LoadedDump>,
    run: Option<Run<'a>>,
    open: Vec<OpenFile<P>>,
    /// How many changes it has added.
    pub changes: u64,
    /// How many whole tables.
    pub tables: u64,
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
        Ok(Importer {
            archive,
            covered: Covered::of(archive)?,
            identity: ViewEvent::Identify {
                local_as,
                router_id,
            },
            rib: Rib::default(),
            batch: Batch::default(),
            dump: None,
            run: None,
            open: Vec::new(),
            changes: 0,
            tables: 0,
        })
    }

    /// Imports files that are given in any order. `done` is told of each at its end.
    pub fn import(
        &mut self,
        mut inputs: Vec<Input<P>>,
        mut done: impl FnMut(Outcome<P>),
    ) -> Result<(), ArchiveError> {
        inputs
            .sort_by_key(|input| std::cmp::Reverse((input.glance.time, input.glance.fingerprint)));
        loop {
            while let Some(file) = self
                .open
                .iter_mut()
                .position(|file| file.playback.peek().is_none())
                .map(|at| self.open.remove(at))
            {
                done(self.close(file));
            }
            let mut nexts: Vec<_> = self
                .open
                .iter_mut()
                .zip(0..)
                .filter_map(|(file, at)| Some((file.playback.peek()?, at)))
                .collect();
            nexts.sort_unstable();
            if let Some(input) = inputs.pop_if(|input| {
                nexts
                    .first()
                    .is_none_or(|&((time, _), _)| input.glance.time <= time)
            }) {
                let playback = (input.open)().map_err(ArchiveError::of("read", &input.name))?;
                self.open.push(OpenFile {
                    name: input.name,
                    fingerprint: input.glance.fingerprint,
                    playback,
                    has_begun: false,
                    skipped: 0,
                    is_shut_out: false,
                });
                continue;
            }
            let Some(&((time, next), at)) = nexts.first() else {
                return self.end_run(None);
            };
            let rivals = nexts
                .get(1)
                .map(|&((time, _), _)| time)
                .into_iter()
                .chain(inputs.last().map(|input| input.glance.time));
            self.take(
                at,
                next,
                [
                    time,
                    rivals.min().unwrap_or(Time::LAST).max(time + Time::TICK),
                ],
            )?;
        }
    }

    fn tell(&mut self, event: ViewEvent, time: Time) {
        self.batch.time = time.seconds();
        self.batch.view(ViewId::DEFAULT, event);
        self.rib.apply(&self.batch);
        self.batch.clear();
    }

    fn close(&mut self, file: OpenFile<P>) -> Outcome<P> {
        if file.has_begun
            && let Some(loss) = file.playback.loss()
            && let Some(time) = self.last_time()
        {
            self.tell(ViewEvent::Loss(loss), time);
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
        let is_known = self.covered.knows(self.open[at].fingerprint)
            || next != Next::Update && self.covered.has_table_at(time);
        // One file may begin in the second that the one before it ends in.
        let just_follows =
            |stretch: &Stretch| !is_known && time.seconds() == (stretch.end - Time::TICK).seconds();
        if let Some(stretch) = before.filter(|stretch| time < stretch.end && !just_follows(stretch))
        {
            self.end_run(Some(stretch.start))?;
            let file = &mut self.open[at];
            file.skipped += if next == Next::Update {
                file.playback.updates(stretch.end, None).0
            } else {
                file.playback.dump(None)
            };
            file.is_shut_out |= !is_known;
            return Ok(());
        }
        if self
            .last_time()
            .is_some_and(|last| before.is_some_and(|before| before.start > last))
        {
            self.end_run(None)?;
        }
        let time = before.map_or(time, |before| time.max(before.end));
        match next {
            Next::Dump(family) => self.take_dump(at, time, family, before),
            Next::Update => self.take_updates(at, [time, until.min(next_start)], before),
        }
    }

    fn last_time(&self) -> Option<Time> {
        self.run
            .as_ref()
            .map(|run| run.last)
            .or(self.dump.as_ref().map(|dump| dump.time))
    }

    fn renew_table(&mut self, time: Time) {
        self.rib = Rib::default();
        self.rib.set_limits(Limits {
            paths: u64::MAX,
            ..Limits::default()
        });
        self.tell(self.identity.clone(), time);
        self.open
            .iter_mut()
            .for_each(|file| file.playback.forget_peers());
    }

    fn take_dump(
        &mut self,
        at: usize,
        mut time: Time,
        family: Option<Family>,
        before: Option<Stretch>,
    ) -> Result<(), ArchiveError> {
        // Some routers dump each family by itself.
        let lacks = |family| {
            self.rib
                .catalog()
                .view(ViewId::DEFAULT)
                .table(family)
                .paths()
                == 0
        };
        let completes = |dump: &LoadedDump| {
            dump.time == time
                || time.since(dump.time) <= LONGEST_SILENCE && family.is_some_and(lacks)
        };
        if !self.dump.as_ref().is_some_and(completes) {
            let follows = |before: &Stretch| {
                before.run.is_imported
                    && before.end < time
                    && time.since(before.end) <= LONGEST_SILENCE
            };
            if let Some(before) =
                before.filter(|before| self.last_time().is_none() && follows(before))
            {
                write_changes(self.archive, before.run, [before.end, time], None)?;
            }
            time = self
                .last_time()
                .map_or(time, |last| time.max(last + Time::TICK));
            self.end_run(Some(time))?;
            self.renew_table(time);
            self.tell(
                ViewEvent::Status(
                    Completeness::Synced,
                    Reason::evidence("a dump was imported, with the updates since"),
                ),
                time,
            );
        }
        let file = &mut self.open[at];
        file.playback.dump(Some(&mut Outlet::new(
            &self.rib,
            &mut self.batch,
            time.seconds(),
        )));
        file.has_begun = true;
        self.dump
            .get_or_insert(LoadedDump {
                time,
                fingerprints: Vec::new(),
            })
            .fingerprints
            .push(file.fingerprint);
        Ok(())
    }

    fn begin_run(&mut self, time: Time) -> Result<(), ArchiveError> {
        self.run = Some(Run::begin(self.archive, &self.rib, time)?);
        self.tables += 1;
        Ok(())
    }

    fn write_dump(&mut self) -> Result<(), ArchiveError> {
        let Some(dump) = self.dump.take() else {
            return Ok(());
        };
        self.begin_run(dump.time)?;
        self.run
            .iter()
            .for_each(|run| dump.fingerprints.iter().for_each(|&one| run.note_file(one)));
        Ok(())
    }

    /// Ends the run, if there is one. It lasts until the `next` thing, if that follows soon.
    fn end_run(&mut self, next: Option<Time>) -> Result<(), ArchiveError> {
        self.write_dump()?;
        let Some(mut run) = self.run.take() else {
            return Ok(());
        };
        let is_open = self.open.iter().any(|file| file.has_begun);
        let end = next
            .filter(|&next| is_open || next.since(run.last) <= LONGEST_SILENCE)
            .unwrap_or_default();
        run.file(self.archive, end.max(run.last + Time::TICK))
    }

    /// Begins a run whose table lacks what happened before it.
    fn begin_after_gap(
        &mut self,
        time: Time,
        last: Option<Time>,
        earliest: Time,
    ) -> Result<(), ArchiveError> {
        let reason = match last {
            Some(last) => {
                format!("the updates from {last} to {time} were not imported, nor a dump since")
            }
            None => format!(
                "no dump was imported, so it has only the paths that were announced since {time}"
            ),
        };
        self.tell(
            ViewEvent::Status(
                Completeness::Incomplete,
                Reason::doubt(Caveat::ArchiveGap, reason),
            ),
            time,
        );
        // So no change has the time of the table, which a query could take either way.
        self.begin_run((time - Time::TICK).max(earliest))
    }

    /// Makes sure that there is a run for an update of this time.
    fn find_run(&mut self, time: Time, before: Option<Stretch>) -> Result<(), ArchiveError> {
        self.write_dump()?;
        let is_silence_known = self.open.iter().any(|file| file.has_begun);
        match (
            self.last_time(),
            before.filter(|before| before.run.is_imported),
        ) {
            (Some(last), _) if is_silence_known || time.since(last) <= LONGEST_SILENCE => Ok(()),
            (Some(last), _) => self
                .end_run(None)
                .and_then(|()| self.begin_after_gap(time, Some(last), last + Time::TICK)),
            (None, None) => {
                self.renew_table(time);
                self.begin_after_gap(time, None, before.map_or(Time(0), |before| before.end))
            }
            (
                None,
                Some(Stretch {
                    start,
                    end,
                    run,
                    changes,
                }),
            ) => {
                let last = start.max(end - Time::TICK);
                self.renew_table(time);
                self.archive.restore(&self.rib, last, Restoring::ToGoOn)?;
                if time.since(last) > LONGEST_SILENCE
                    && self.open.iter().all(|file| file.skipped == 0)
                {
                    return self.begin_after_gap(time, Some(last), end);
                }
                self.run = Some(Run::resume(self.archive, run, &self.rib, end, changes));
                Ok(())
            }
        }
    }

    fn take_updates(
        &mut self,
        at: usize,
        [time, mut until]: [Time; 2],
        before: Option<Stretch>,
    ) -> Result<(), ArchiveError> {
        self.find_run(time, before)?;
        let (Some(run), file) = (&mut self.run, &mut self.open[at]) else {
            return Ok(());
        };
        // A file can end only between two times.
        match run.is_file_due() {
            true if time > run.last => self.tables += u64::from(run.file_and_go_on(self.archive)?),
            true => until = until.min(run.last + Time::TICK),
            false => {}
        }
        let mut out = Outlet::new(&self.rib, &mut self.batch, time.seconds());
        if !std::mem::replace(&mut file.has_begun, true) {
            out.batch().push(Event::Clock(time));
            out.send();
            run.note_file(file.fingerprint);
        }
        let (_, last) = file.playback.updates(until, Some(&mut out));
        drop(out);
        run.last = run.last.max(last).max(time);
        self.changes += run.drain()?;
        Ok(())
    }
}
