//! Answers from an archive: the table at a time, and the changes of a span of time.

mod ahead;
mod changes;
mod instant;
mod logs;
mod periods;
mod restore;
mod table;

use std::sync::Arc;

pub use changes::Changes;
pub use logs::LogCache;
pub use restore::Restoring;
use rib::Time;

use super::file::StoredFile;
use super::journal::Event;
use super::name::FileName;
use super::{Archive, ArchiveError};

/// What an archive holds.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Its first time and its last. `None` if it is empty.
    pub times: Option<[Time; 2]>,
    /// How many files it has.
    pub files: usize,
    /// Their size.
    pub bytes: u64,
    /// What is wrong with those that a reader has found damaged.
    pub damage: Vec<String>,
}

/// The files at one moment, in order of time, with those that logs will become.
struct Listing {
    files: Vec<Arc<StoredFile>>,
    /// The first log that was not wanted.
    later_log: Option<FileName>,
    /// Why nothing is being recorded.
    interruption: Option<String>,
}

/// Why a run did not begin sooner, if the file is the first of one.
fn cause_before(file: &StoredFile) -> Option<String> {
    let cause = |(_, event): (u64, Event)| {
        if let Event::Run(cause) = event {
            Some(cause)
        } else {
            None
        }
    };
    file.journal().ok()?.events.into_iter().find_map(cause)
}

impl Listing {
    fn start(&self) -> Result<Time, ArchiveError> {
        self.files
            .first()
            .map(|file| file.name)
            .or(self.later_log)
            .map(|name| name.start)
            .ok_or(ArchiveError::Empty)
    }

    /// Where a hole that begins at a time ends, unless it lasts, and why it is there.
    fn hole_from(&self, time: Time) -> (Option<Time>, String) {
        let next = self.files.iter().find(|file| file.name.start >= time);
        match (
            next,
            next.and_then(|file| cause_before(file)),
            &self.interruption,
        ) {
            (Some(next), Some(cause), _) => (Some(next.name.start), cause),
            (Some(next), None, _) => (
                Some(next.name.start),
                "the files of that time are gone".into(),
            ),
            (None, _, Some(cause)) => (None, cause.clone()),
            (None, ..) => (
                self.later_log.map(|log| log.start),
                "the archive has nothing later".into(),
            ),
        }
    }
}

impl Archive {
    /// Makes a plan from the files of some times. It begins again without each that turns out to be damaged or gone.
    fn plan<T>(
        &self,
        times: [Time; 2],
        mut plan: impl FnMut(&Listing) -> Result<T, ArchiveError>,
    ) -> Result<T, ArchiveError> {
        /// A file that is listed again and again, and never found, fails the request.
        const MOST_LISTINGS: usize = 4;
        let mut listing = self.listing(times)?;
        let mut listings = 1;
        loop {
            match plan(&listing) {
                Err(ArchiveError::Damaged { .. }) => {}
                Err(ArchiveError::Missing(_)) if listings < MOST_LISTINGS => {
                    listing = self.listing(times)?;
                    listings += 1;
                }
                outcome => return outcome,
            }
        }
    }
}

impl Archive {
    /// What it is known to hold. It does not wait for a disk or a network, and knows nothing of logs.
    pub fn coverage(&self) -> Coverage {
        let inventory = self.inventory.lock();
        let (start, end) = (
            inventory.files().next(),
            inventory.files().map(|file| last_time(&file.name)).max(),
        );
        Coverage {
            times: start.zip(end).map(|(first, end)| [first.name.start, end]),
            files: inventory.files().count(),
            bytes: inventory.files().map(|file| file.bytes).sum(),
            damage: inventory
                .files()
                .filter_map(|file| Some(file.damage()?.to_string()))
                .collect(),
        }
    }

    /// The first time that no file that is known says anything of.
    pub(super) fn known_end(&self) -> Time {
        self.coverage()
            .times
            .map_or(Time(0), |[_, last]| last + Time::TICK)
    }

    /// The last time that it has the table of.
    pub fn last_time(&self) -> Result<Time, ArchiveError> {
        self.listing([Time::LAST; 2])?
            .files
            .iter()
            .map(|file| last_time(&file.name))
            .max()
            .ok_or(ArchiveError::Empty)
    }
}

fn last_time(name: &FileName) -> Time {
    name.start.max(name.end() - Time::TICK)
}
