//! The run that an import is adding to. It needs no log, since the files can be read again.

use std::mem;
use std::sync::Arc;

use rib::{Rib, Sink, Subscription, Tap, Time};

use super::covered::Stretch;
use crate::past::journal::Event;
use crate::past::log::Sorter;
use crate::past::name::{Content, FileName, RunId};
use crate::past::read::NOT_IMPORTED;
use crate::past::record::{Clock, Queue, Recorder, WholeTable, has_changed_enough};
use crate::past::{Archive, ArchiveError};

/// They are sorted in memory, at about 200 bytes each.
const CHANGES_PER_FILE: usize = 4 << 20;

pub struct Run<'a> {
    archive: &'a Archive,
    pub id: RunId,
    pub rib: Rib,
    subscription: Subscription<Recorder>,
    queue: Arc<Queue>,
    /// The changes from `start` on.
    sorter: Sorter<'a>,
    start: Time,
    /// That of the last record.
    pub last: Time,
    /// Those in files since the last whole table.
    filed: u64,
}

fn sorter(archive: &Archive, run: RunId, start: Time) -> Sorter<'_> {
    Sorter::for_import(
        archive,
        FileName {
            start,
            content: Content::Log,
            run,
        },
        CHANGES_PER_FILE + CHANGES_PER_FILE / 8,
    )
}

impl<'a> Run<'a> {
    fn tapping(archive: &'a Archive, id: RunId, rib: &Rib, start: Time, filed: u64) -> Run<'a> {
        Run {
            archive,
            id,
            rib: rib.clone(),
            subscription: rib.subscribe_with(Recorder::new(Clock::pinned_at(start))),
            queue: Arc::default(),
            sorter: sorter(archive, id, start),
            start,
            last: start,
            filed,
        }
    }

    /// Begins one with the table as it is. `source` says what that is made of.
    pub fn begin(
        archive: &'a Archive,
        rib: &Rib,
        start: Time,
        source: Event,
    ) -> Result<Run<'a>, ArchiveError> {
        let run = Run::tapping(archive, RunId::new(true), rib, start, 0);
        if let Some(mut table) =
            WholeTable::first_of(run.id, &run.subscription, run.queue.clone(), NOT_IMPORTED)
        {
            table.preamble.push(source);
            table.write(archive)?;
        }
        Ok(run)
    }

    /// Goes on with one from `start` on, with the table as it was then.
    pub fn resume(
        archive: &'a Archive,
        id: RunId,
        rib: &Rib,
        start: Time,
        changes_since_table: u64,
    ) -> Run<'a> {
        let run = Run::tapping(archive, id, rib, start, changes_since_table);
        run.subscription
            .with_tap(|tap, catalog| tap.open(id, run.queue.clone(), catalog));
        run
    }

    /// Goes on with the last run of a stretch.
    pub fn after(archive: &'a Archive, stretch: Stretch) -> Result<Run<'a>, ArchiveError> {
        let run = Run::resume(
            archive,
            stretch.run,
            &archive.table_at(stretch.last)?,
            stretch.end,
            stretch.changes,
        );
        Ok(Run {
            last: stretch.last,
            ..run
        })
    }

    pub fn note(&self, event: &Event) {
        self.subscription.with_tap(|tap, _| {
            tap.add_event(event);
            tap.end_batch();
        });
    }

    /// Takes over what the tap has handed on. Returns how many changes that was.
    pub fn drain(&mut self) -> Result<u64, ArchiveError> {
        let had = self.sorter.changes();
        self.subscription.with_tap(|tap, _| tap.close_block());
        while let Some(entry) = self.queue.pop() {
            entry.blocks(|block| {
                self.sorter
                    .add_block(block.bytes())?
                    .map_err(|cause| ArchiveError::Setup(cause.to_string()))
            })?;
        }
        if self.queue.has_ended_in_overrun() {
            return Err(ArchiveError::Setup(
                "a few records have changed more paths than there is room for".into(),
            ));
        }
        Ok(self.sorter.changes() - had)
    }

    fn is_table_due(&self) -> bool {
        has_changed_enough(self.filed + self.sorter.changes(), &self.rib.catalog())
    }

    pub fn is_file_due(&self) -> bool {
        self.sorter.changes() >= CHANGES_PER_FILE as u64 || self.is_table_due()
    }

    /// Writes the changes so far, which are all before `end`.
    pub fn file(&mut self, end: Time) -> Result<(), ArchiveError> {
        self.drain()?;
        if end > self.start {
            let name = FileName {
                start: mem::replace(&mut self.start, end),
                content: Content::Changes(end),
                run: self.id,
            };
            let changes = mem::replace(&mut self.sorter, sorter(self.archive, self.id, end));
            self.filed += changes.changes();
            self.archive.add_file(name, |out| changes.write(out))?;
        }
        self.archive.upload_all()
    }

    /// The same where more will follow, with a whole table if one is due. Returns whether it was.
    pub fn file_and_go_on(&mut self) -> Result<bool, ArchiveError> {
        let is_table_due = self.is_table_due();
        let end = self.last + Time::TICK;
        self.file(end)?;
        self.last = end;
        if is_table_due {
            WholeTable::take(self.id, &self.subscription, |_, _| Some(end))
                .map(|table| table.write(self.archive))
                .transpose()?;
            self.filed = 0;
        }
        Ok(is_table_due)
    }
}
