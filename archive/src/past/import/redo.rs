//! Makes room for files that come late: the updates after them are removed, to be played again.
//!
//! That takes their files. The archive cannot stand in for those, since it lacks what changed nothing at the time,
//! such as the withdrawal of a path that was not known.

use std::collections::HashSet;

use rib::{Glance, Time};

use super::covered::{Covered, StoredRun};
use crate::past::name::FileName;
use crate::past::{Archive, ArchiveError};

/// Each run, with the end of the one before it if that was imported.
fn with_predecessors(covered: &Covered) -> impl Iterator<Item = (StoredRun, Option<Time>)> {
    let ends = covered
        .runs
        .iter()
        .map(|run| run.id.is_imported.then_some(run.end));
    covered
        .runs
        .iter()
        .copied()
        .zip([None].into_iter().chain(ends))
}

/// Whether a run began without something that has been imported before it since.
fn is_outdated(run: &StoredRun, earlier_end: Option<Time>) -> bool {
    run.made_after
        .zip(earlier_end)
        .is_some_and(|(then, now)| then != now)
}

impl Archive {
    /// Removes the runs that these files would make better, and can make again.
    pub(super) fn make_room_for(
        &self,
        covered: &Covered,
        files: &[Glance],
    ) -> Result<(), ArchiveError> {
        let given = HashSet::<u64>::from_iter(files.iter().map(|file| file.fingerprint));
        let news = Vec::from_iter(files.iter().filter(|file| !covered.has(file)));
        let mut follows_removed = false;
        for (run, earlier_end) in with_predecessors(covered) {
            let is_inside =
                |file: &&Glance| file.is_dump && (run.start..run.end).contains(&file.time);
            // One file may begin in the second that the one before it ends in.
            let hole = Time::of_seconds(earlier_end.unwrap_or_default().seconds())..run.start;
            let is_preceded = follows_removed
                || is_outdated(&run, earlier_end)
                || news.iter().any(|file| hole.contains(&file.time));
            let would_gain = news.iter().any(is_inside) || run.made_after.is_some() && is_preceded;
            let mut sources = covered.sources_of(run.id).peekable();
            follows_removed = would_gain
                && sources.peek().is_some()
                && sources.all(|source| given.contains(&source));
            if follows_removed {
                self.remove_updates_of(&run)?;
            }
        }
        Ok(())
    }

    /// The last file goes first, so that what a kill leaves is like an import that was cut short.
    fn remove_updates_of(&self, run: &StoredRun) -> Result<(), ArchiveError> {
        let is_dump = |name: &FileName| {
            run.made_after.is_none() && name.is_table() && name.start == run.start
        };
        let is_doomed = |name: &FileName| name.run == run.id && !is_dump(name);
        let doomed = Vec::from_iter(
            self.inventory
                .lock()
                .files()
                .map(|file| file.name)
                .filter(is_doomed),
        );
        doomed
            .into_iter()
            .rev()
            .try_for_each(|name| self.remove_file(name))
    }

    /// The first and the last time of each span whose updates were imported before what precedes them.
    pub fn unjoined_imports(&self) -> Result<Vec<[Time; 2]>, ArchiveError> {
        let covered = Covered::of(self, None)?;
        let outdated =
            with_predecessors(&covered).filter(|(run, earlier_end)| is_outdated(run, *earlier_end));
        Ok(outdated
            .map(|(run, _)| [run.start + Time::TICK, run.end - Time::TICK])
            .collect())
    }
}
