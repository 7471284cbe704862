//! Makes room for files that come late: the updates after them are removed, to be played again.
//!
//! That takes their files. The archive cannot stand in for those, since it lacks what changed nothing at the time,
//! such as the withdrawal of a path that was not known.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use rib::{Glance, Next, Playback, Time};

use super::Input;
use super::covered::{Covered, StoredRun};
use crate::past::name::{FileName, RunId};
use crate::past::{Archive, ArchiveError};

struct GivenFile<P> {
    name: String,
    glance: Glance,
    open: Rc<dyn Fn() -> io::Result<P>>,
}

impl<P: Playback> GivenFile<P> {
    /// Fails if it has less than the copy that was imported. Archives of format 1 do not say how much that had.
    fn check_whole(&self, imported: Option<u64>) -> Result<(), ArchiveError> {
        let mut playback = (self.open)().map_err(ArchiveError::of("read", &self.name))?;
        let mut records = 0;
        while let Some((_, next)) = playback.peek() {
            match next {
                Next::Update => records += playback.updates(Time::LAST, None).0,
                Next::Dump(_) => _ = playback.dump(None),
            }
        }
        if imported.map_or(playback.loss().is_some(), |imported| records < imported) {
            return Err(ArchiveError::Setup(format!(
                "{} is cut short after {records} records, so playing it again would lose updates that the archive has; give a whole copy",
                self.name
            )));
        }
        Ok(())
    }
}

/// The files of an import, by their fingerprints.
pub struct GivenFiles<P>(HashMap<u64, GivenFile<P>>);

impl<P: Playback> GivenFiles<P> {
    pub fn of(inputs: &[Input<P>]) -> Self {
        let entry = |input: &Input<P>| {
            let file = GivenFile {
                name: input.name.clone(),
                glance: input.glance,
                open: input.open_again.clone(),
            };
            (input.glance.fingerprint, file)
        };
        GivenFiles(inputs.iter().map(entry).collect())
    }

    /// Whether they include every file that a run has updates of. One of those that is cut short is an error.
    pub fn can_make_again(&self, covered: &Covered, run: RunId) -> Result<bool, ArchiveError> {
        if !covered
            .sources_of(run)
            .all(|source| self.0.contains_key(&source))
        {
            return Ok(false);
        }
        for source in covered.sources_of(run) {
            self.0[&source].check_whole(covered.lengths.get(&source).copied())?;
        }
        Ok(true)
    }
}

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
    /// Removes the runs that these files would make better, and can make again. Returns whether there were any.
    pub(super) fn make_room_for(
        &self,
        covered: &Covered,
        given: &GivenFiles<impl Playback>,
    ) -> Result<bool, ArchiveError> {
        let glances = given.0.values().map(|file| &file.glance);
        let news = Vec::from_iter(glances.filter(|file| !covered.has(file)));
        let mut doomed = Vec::new();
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
            follows_removed = would_gain
                && covered.sources_of(run.id).next().is_some()
                && given.can_make_again(covered, run.id)?;
            doomed.extend(follows_removed.then_some(run));
        }
        for run in &doomed {
            self.remove_updates_of(run)?;
        }
        Ok(!doomed.is_empty())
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
