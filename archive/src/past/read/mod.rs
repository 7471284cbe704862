//! Answers from an archive: the table at a time, and the changes of a span of time.

mod changes;
mod instant;
mod logs;
mod periods;
mod restore;
mod table;

use std::sync::Arc;

use query::{Refusal, Views};
use rib::Time;

use crate::past::extent::Extent;
use crate::past::file::StoredFile;
use crate::past::journal::Event;
use crate::past::name::FileName;
use crate::past::{Archive, ArchiveError};

pub use changes::Changes;
pub use restore::Restoring;

/// Why there is a hole between imports.
pub const NOT_IMPORTED: &str = "no file that was imported has that time";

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
    file.journal()
        .ok()?
        .directory()
        .ok()?
        .into_iter()
        .find_map(|dated| match dated.2 {
            Event::Run(cause) => Some(cause),
            Event::Seam => Some(NOT_IMPORTED.into()),
            _ => None,
        })
}

/// Whether the directories alone tell which views are meant.
fn is_named(views: &Views) -> bool {
    matches!(views, Views::Default | Views::Named(_) | Views::Listed(_))
}

/// A view that the archive does not know may have been there all the same, if the archive lacks something.
fn unless_unknown(refusal: Refusal, lack: Option<&str>) -> Refusal {
    match (&refusal, lack) {
        (Refusal::NoSuchView(name), Some(lack)) => Refusal::NotArchived(format!(
            "it is not known whether there was a view named {name:?}: {lack}"
        )),
        (Refusal::NoRouters, Some(lack)) => {
            Refusal::NotArchived(format!("it is not known which routers there were: {lack}"))
        }
        (Refusal::NoSuchView(name), None) => Refusal::NoSuchViewThen(name.clone()),
        _ => refusal,
    }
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
            (None, _, Some(cause)) => (self.later_log.map(|log| log.start), cause.clone()),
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
        extent: &Extent,
        mut plan: impl FnMut(&Listing) -> Result<T, ArchiveError>,
    ) -> Result<T, ArchiveError> {
        /// A file that is listed again and again, and never found, fails the request.
        const MOST_LISTINGS: usize = 4;
        let mut listing = self.listing(times, extent)?;
        let mut listings = 1;
        loop {
            match plan(&listing) {
                Err(ArchiveError::Damaged { .. }) => {}
                Err(ArchiveError::Missing(_)) if listings < MOST_LISTINGS => {
                    listing = self.listing(times, extent)?;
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
        self.listing([Time::LAST; 2], &Extent::nothing())?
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
