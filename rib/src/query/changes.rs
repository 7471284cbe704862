//! The net changes between a token and a snapshot, under a filter.
//!
//! For each prefix that the history mentions, the old paths are the present ones with the changes
//! undone. Both lists are judged as a dump would judge them, and the difference of the rows is the
//! answer. A moved best path, or one that left the filter, then needs no rule of its own.
//!
//! The history is in order of time and the answer in order of prefix. To keep memory constant, the
//! history is scanned in passes, each of which keeps only the lowest few thousand keys still to do.

use std::time::Instant;

use super::filter::Filter;
use super::judge::{Judge, Row};
use super::pattern::{Pace, PatternError};
use super::scope::{Reach, Scope, Span};
use crate::history::Undo;
use crate::snapshot::Role;
use crate::{AttrId, Delta, Path, Prefix, Snapshot};

const KEYS_PER_PASS: usize = 12_288;

/// A difference between two dumps.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// A row that is new or differs.
    Announce(Row),
    /// A row that is gone, as it was.
    Withdraw(Row),
}

/// Where a walk of the changes stands.
enum Phase {
    /// Gathering undos, from this segment on.
    Scanning(usize),
    /// Comparing their prefixes, from this undo on.
    Comparing(usize),
    Finished,
}

/// A walk over the changes, by prefix.
pub struct Changes {
    delta: Delta,
    spans: Vec<Span>,
    /// The targets of a longest match, which may have moved to a prefix that did not change.
    targets: Option<Vec<Prefix>>,
    judge: Judge,
    pace: Pace,
    phase: Phase,
    /// This pass takes the prefixes from the first up to, but without, the second.
    window: (Option<Prefix>, Option<Prefix>),
    undos: Vec<Undo>,
    /// How many undos may gather before they are thinned.
    room: usize,
    found: Vec<Change>,
    paths: [Vec<Path>; 2],
    rows: [Vec<Row>; 2],
}

/// Fills `paths` with those of the view and its companion, as they were before `undos`.
fn load(snapshot: &Snapshot, prefix: Prefix, undos: &[Undo], paths: &mut [Vec<Path>; 2]) {
    paths.iter_mut().for_each(Vec::clear);
    snapshot.table(prefix.afi()).paths_of(prefix, &mut paths[0]);
    if let Some(companion) = snapshot.beside(prefix.afi()) {
        companion.view.table(prefix.afi()).paths_of(prefix, &mut paths[1]);
    }
    for undo in undos {
        let list = &mut paths[usize::from(undo.in_companion)];
        match (list.binary_search_by_key(&undo.old.key(), Path::key), undo.old.attrs) {
            (Ok(at), AttrId::NONE) => _ = list.remove(at),
            (Err(_), AttrId::NONE) => {}
            (Ok(at), _) => list[at] = undo.old,
            (Err(at), _) => list.insert(at, undo.old),
        }
    }
}

impl Changes {
    /// A walk before the first change. All its steps must be given the `snapshot` that `delta` was made for.
    pub fn new(snapshot: &Snapshot, delta: Delta, scope: &Scope, filter: Filter) -> Changes {
        let targets = (scope.reach == Reach::Longest).then(|| scope.prefixes.clone());
        let (reach, mut spans) = (if targets.is_some() { Reach::Shorter } else { scope.reach }, Vec::new());
        Scope { reach, ..scope.clone() }.find_spans(snapshot, &mut spans);
        Changes {
            delta,
            spans,
            targets,
            judge: Judge::new(snapshot, filter),
            pace: Pace::default(),
            phase: Phase::Scanning(0),
            window: (None, None),
            undos: Vec::new(),
            room: KEYS_PER_PASS,
            found: Vec::new(),
            paths: Default::default(),
            rows: Default::default(),
        }
    }

    /// The changes that the last step found.
    pub fn found(&self) -> &[Change] {
        &self.found
    }

    /// Whether no step can find more.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Finished)
    }

    /// Replaces the changes with the next ones. There may be none although the walk is not finished.
    pub fn step(&mut self, snapshot: &Snapshot) -> Result<(), PatternError> {
        self.found.clear();
        match self.phase {
            Phase::Scanning(segment) => self.scan(segment),
            Phase::Comparing(_) if self.targets.is_some() => self.compare_longest(snapshot)?,
            Phase::Comparing(at) => self.compare_next(snapshot, at)?,
            Phase::Finished => {}
        }
        Ok(())
    }

    fn scan(&mut self, segment: usize) {
        let (from, before) = self.window;
        let is_wanted = |undo: &Undo| {
            let prefix = undo.old.prefix;
            let span = || self.spans.get(self.spans.partition_point(|span| span.first > prefix));
            Some(prefix) >= from
                && before.is_none_or(|end| prefix < end)
                && span().is_some_and(|span| prefix <= span.last)
        };
        let scanned = self.delta.segment(segment).map(|undos| self.undos.extend(undos.filter(is_wanted)));
        self.phase = if scanned.is_some() { Phase::Scanning(segment + 1) } else { Phase::Comparing(0) };
        if self.undos.len() >= self.room || scanned.is_none() {
            // The first change of each path is the one that knows it as it was.
            let identity = |undo: &Undo| (undo.old.prefix, undo.in_companion, undo.old.peer, undo.old.path_id);
            self.undos.sort_unstable_by_key(|undo| (identity(undo), undo.old.version));
            self.undos.dedup_by_key(|undo| identity(undo));
            if scanned.is_some() && self.undos.len() >= self.room * 3 / 4 {
                self.narrow();
            }
        }
    }

    /// Leaves the higher half of the sorted undos to a later pass.
    fn narrow(&mut self) {
        let middle = self.undos[self.undos.len() / 2].old.prefix;
        let kept = self.undos.partition_point(|undo| undo.old.prefix < middle);
        if kept == 0 || self.targets.is_some() {
            self.room *= 2;
        } else {
            self.undos.truncate(kept);
            self.window.1 = Some(middle);
        }
    }

    fn compare_next(&mut self, snapshot: &Snapshot, at: usize) -> Result<(), PatternError> {
        let Some(prefix) = self.undos.get(at).map(|undo| undo.old.prefix) else {
            self.undos.clear();
            self.window = (self.window.1, None);
            self.phase = if self.window.0.is_some() { Phase::Scanning(0) } else { Phase::Finished };
            return Ok(());
        };
        let end = at + self.undos[at..].iter().take_while(|undo| undo.old.prefix == prefix).count();
        self.phase = Phase::Comparing(end);
        let started = self.judge.sieve.has_pattern().then(Instant::now);
        self.compare(snapshot, prefix, at..end, [true; 2])?;
        started.map_or(Ok(()), |started| self.pace.record(2 * (end - at + self.paths[0].len()), started.elapsed()))
    }

    /// Compares the prefixes that were the longest matches, and those that are.
    fn compare_longest(&mut self, snapshot: &Snapshot) -> Result<(), PatternError> {
        self.phase = Phase::Finished;
        let undos_of = |undos: &[Undo], prefix| {
            undos.partition_point(|undo| undo.old.prefix < prefix)
                ..undos.partition_point(|undo| undo.old.prefix <= prefix)
        };
        let shows_own =
            snapshot.beside(self.delta.afi).is_some_and(|one| one.role == Role::LocRib { own_routes: true });
        let [old, new] = [&self.undos[..], &[]].map(|undos| {
            let longest = |target: &Prefix| {
                (0..=target.length()).rev().map(|length| target.shortened(length)).find(|&prefix| {
                    load(snapshot, prefix, &undos[undos_of(undos, prefix)], &mut self.paths);
                    !self.paths[0].is_empty() || shows_own && !self.paths[1].is_empty()
                })
            };
            self.targets.iter().flatten().filter_map(longest).collect::<std::collections::BTreeSet<_>>()
        });
        old.union(&new).try_for_each(|prefix| {
            self.compare(
                snapshot,
                *prefix,
                undos_of(&self.undos, *prefix),
                [old.contains(prefix), new.contains(prefix)],
            )
        })
    }

    /// Finds the changes of one prefix, given whether it was in the scope and whether it is.
    fn compare(
        &mut self,
        snapshot: &Snapshot,
        prefix: Prefix,
        undos: std::ops::Range<usize>,
        in_scope: [bool; 2],
    ) -> Result<(), PatternError> {
        for ((undos, rows), in_scope) in [&self.undos[undos], &[]].into_iter().zip(&mut self.rows).zip(in_scope) {
            rows.clear();
            load(snapshot, prefix, undos, &mut self.paths);
            let both = self.paths.each_ref().map(Vec::as_slice);
            match snapshot.beside(prefix.afi()) {
                _ if !in_scope => {}
                Some(companion) => self.judge.add_joint_rows(snapshot, companion, both, rows)?,
                None => self.judge.add_rows(snapshot, both[0], rows)?,
            }
            rows.sort_unstable_by_key(|row| row.path.key());
        }
        let [old, new] = &self.rows;
        let twin = |rows: &[Row], row: &Row| rows.binary_search_by_key(&row.path.key(), |row| row.path.key()).ok();
        let content = |row: &Row| (row.path.attrs, row.path.updated, row.path.validity, row.best.is_some());
        let gone = old.iter().filter(|row| twin(new, row).is_none());
        self.found.extend(gone.copied().map(Change::Withdraw));
        let altered = new.iter().filter(|row| twin(old, row).is_none_or(|at| content(&old[at]) != content(row)));
        self.found.extend(altered.copied().map(Change::Announce));
        Ok(())
    }
}
