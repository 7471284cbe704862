//! The run that an import is adding to. It needs no log, since the files can be read again.

use std::sync::Arc;

use rib::{Rib, Sink, Subscription, Tap, Time};

use crate::past::journal::Event;
use crate::past::log::Sorter;
use crate::past::name::{Content, FileName, RunId};
use crate::past::record::{Clock, Queue, Recorder, WholeTable, has_changed_enough};
use crate::past::{Archive, ArchiveError};

/// They are sorted in memory, at about 200 bytes each.
const CHANGES_PER_FILE: usize = 4 << 20;

pub struct Run<'a> {
    archive: &'a Archive,
    id: RunId,
    rib: Rib,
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

/// Writes the changes of a run from one time until before another.
pub fn write_changes(
    archive: &Archive,
    run: RunId,
    [start, end]: [Time; 2],
    changes: Option<Sorter<'_>>,
) -> Result<(), ArchiveError> {
    let changes = changes.unwrap_or_else(|| sorter(archive, run, start));
    archive.add_file(
        FileName {
            start,
            content: Content::Changes(end),
            run,
        },
        |out| changes.write(out),
    )?;
    archive.upload_all()
}

impl<'a> Run<'a> {
    fn tapping(archive: &'a Archive, id: RunId, rib: &Rib, start: Time, filed: u64) -> Run<'a> {
        let queue = Arc::new(Queue::default());
        let subscription = rib.subscribe_with(Recorder::new(Clock::pinned_at(start)));
        Run {
            id,
            rib: rib.clone(),
            subscription,
            queue,
            archive,
            sorter: sorter(archive, id, start),
            start,
            last: start,
            filed,
        }
    }

    /// Begins one, with the table as it is.
    pub fn begin(archive: &'a Archive, rib: &Rib, start: Time) -> Result<Run<'a>, ArchiveError> {
        let run = Run::tapping(archive, RunId::new(true), rib, start, 0);
        let table = WholeTable::first_of(
            run.id,
            &run.subscription,
            run.queue.clone(),
            "no file that was imported has that time",
        );
        table.map(|table| table.write(archive)).transpose()?;
        Ok(run)
    }

    /// Goes on with one that has ended at `start`, with the table as it was then.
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

    pub fn note_file(&self, fingerprint: u64) {
        self.subscription.with_tap(|tap, _| {
            tap.add_event(&Event::Import(fingerprint));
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
    pub fn file(&mut self, archive: &Archive, end: Time) -> Result<(), ArchiveError> {
        self.drain()?;
        self.filed += self.sorter.changes();
        write_changes(
            archive,
            self.id,
            [std::mem::replace(&mut self.start, end), end],
            Some(std::mem::replace(
                &mut self.sorter,
                sorter(self.archive, self.id, end),
            )),
        )
    }

    /// The same where more will follow, with a whole table if one is due. Returns whether it was.
    pub fn file_and_go_on(&mut self, archive: &Archive) -> Result<bool, ArchiveError> {
        let (is_table_due, end) = (self.is_table_due(), self.last + Time::TICK);
        self.file(archive, end)?;
        self.last = end;
        if is_table_due {
            WholeTable::take(self.id, &self.subscription, |_, _| Some(end))
                .map(|table| table.write(archive))
                .transpose()?;
            self.filed = 0;
        }
        Ok(is_table_due)
    }
}
