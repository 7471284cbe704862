//! The resumable walk that every reply is made from.
//!
//! A cursor remembers a key, not a place in the tree, and borrows nothing between steps. Each step
//! visits a bounded number of paths, rounded up to a whole prefix, whether or not any of them match.

use std::ops::ControlFlow;
use std::time::Instant;

use super::filter::{Filter, Sieve};
use super::pattern::{Pace, PatternError};
use crate::best::{self, Candidate, Reason};
use crate::{Afi, Path, PathKey, Prefix, Snapshot};

pub(super) const PATHS_PER_STEP: usize = 128;

/// The prefixes that a query looks at. Each is found by seeking, not by scanning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// This prefix.
    Exact(Prefix),
    /// The longest prefix that contains this one.
    Longest(Prefix),
    /// This prefix and all inside it.
    Longer(Prefix),
}

impl Scope {
    /// The whole table.
    pub fn all(afi: Afi) -> Scope {
        Scope::Longer(Prefix::default_route(afi))
    }

    /// The prefix that it was given.
    pub fn prefix(self) -> Prefix {
        let (Scope::Exact(prefix) | Scope::Longest(prefix) | Scope::Longer(prefix)) = self;
        prefix
    }
}

/// A path that matched, with its standing among all paths of its prefix.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The path.
    pub path: Path,
    /// The highest version among the paths of the prefix.
    pub prefix_version: u64,
    /// How many paths the prefix has, matching or not.
    pub path_count: u32,
    /// Why it is the best path, if it is.
    pub best: Option<Reason>,
    /// Whether it is the best from its neighbouring AS.
    pub best_of_neighbor: bool,
    /// Whether it is the first row of its prefix.
    pub opens: bool,
    /// Whether it is the last row of its prefix.
    pub closes: bool,
}

/// A walk over the matching paths of one table, by prefix and then by preference.
pub struct Cursor {
    scope: Scope,
    sieve: Sieve,
    /// `None` unless the filter has a pattern, whose cost is unknown.
    pace: Option<Pace>,
    /// Where the next step begins. `None` when the walk is over.
    next: Option<PathKey>,
    rows: Vec<Row>,
    // Scratch space, kept so that steps do not allocate.
    paths: Vec<Path>,
    matches: Vec<bool>,
    ranking: Vec<Candidate>,
}

impl Cursor {
    /// A cursor before the first path. All its steps must be given this `snapshot`.
    pub fn new(snapshot: &Snapshot, scope: Scope, filter: Filter) -> Cursor {
        let prefix = scope.prefix();
        let start = match scope {
            Scope::Longest(_) => snapshot.table(prefix.afi()).longest_match(prefix),
            Scope::Exact(_) | Scope::Longer(_) => Some(prefix),
        };
        Cursor {
            scope: if let Scope::Longest(_) = scope { Scope::Exact(start.unwrap_or(prefix)) } else { scope },
            pace: (!filter.as_paths.is_empty()).then(Pace::default),
            sieve: Sieve::new(filter, snapshot),
            next: start.map(PathKey::first),
            rows: Vec::new(),
            paths: Vec::new(),
            matches: Vec::new(),
            ranking: Vec::new(),
        }
    }

    /// The rows that the last step found.
    #[inline]
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Whether no step can find more.
    pub fn is_finished(&self) -> bool {
        self.next.is_none()
    }

    /// Ends the walk here.
    pub fn finish(&mut self) {
        self.next = None;
    }

    /// Replaces the rows with the next ones. There may be none although the walk is not finished.
    pub fn step(&mut self, snapshot: &Snapshot) -> Result<(), PatternError> {
        self.rows.clear();
        let started = self.pace.is_some().then(Instant::now);
        self.collect(snapshot);
        let paths = std::mem::take(&mut self.paths);
        if self.sieve.reads_attributes() {
            snapshot.attrs.warm(paths.iter().map(|path| path.attrs));
        }
        for siblings in paths.chunk_by(|a, b| a.prefix == b.prefix) {
            self.add_rows(snapshot, siblings)?;
        }
        self.paths = paths;
        match (&mut self.pace, started) {
            (Some(pace), Some(started)) => pace.record(self.paths.len(), started.elapsed()),
            _ => Ok(()),
        }
    }

    /// Reads the paths of the next few prefixes.
    fn collect(&mut self, snapshot: &Snapshot) {
        self.paths.clear();
        let Some(from) = self.next.take() else { return };
        let (scope, enough) = (self.scope, self.pace.as_ref().map_or(PATHS_PER_STEP, Pace::paths_per_step));
        let (paths, next) = (&mut self.paths, &mut self.next);
        let _ = snapshot.table(scope.prefix().afi()).visit(from, u64::MAX, |path| {
            let in_scope = match scope {
                Scope::Longer(outer) => outer.length() == 0 || outer.contains(path.prefix),
                Scope::Exact(prefix) | Scope::Longest(prefix) => path.prefix == prefix,
            };
            if !in_scope {
                return ControlFlow::Break(());
            }
            if paths.len() >= enough && paths.last().is_some_and(|last| last.prefix != path.prefix) {
                *next = Some(path.key());
                return ControlFlow::Break(());
            }
            paths.push(path);
            ControlFlow::Continue(())
        });
    }

    #[inline]
    fn add_rows(&mut self, snapshot: &Snapshot, siblings: &[Path]) -> Result<(), PatternError> {
        if let [path] = *siblings {
            if self.sieve.passes(snapshot, &path)? {
                self.rows.push(Row {
                    path,
                    prefix_version: path.version,
                    path_count: 1,
                    best: Some(Reason::OnlyPath),
                    best_of_neighbor: true,
                    opens: true,
                    closes: true,
                });
            }
            return Ok(());
        }
        self.matches.clear();
        for path in siblings {
            self.matches.push(self.sieve.passes(snapshot, path)?);
        }
        if !self.matches.contains(&true) {
            return Ok(());
        }
        let reason = best::rank(snapshot, siblings, &mut self.ranking);
        let prefix_version = siblings.iter().map(|path| path.version).max().unwrap_or(0);
        let first = self.rows.len();
        for (place, candidate) in self.ranking.iter().enumerate() {
            if self.matches[candidate.index as usize] && self.sieve.passes_rank(place == 0) {
                self.rows.push(Row {
                    path: siblings[candidate.index as usize],
                    prefix_version,
                    path_count: siblings.len() as u32,
                    best: (place == 0).then_some(reason),
                    best_of_neighbor: candidate.best_of_group,
                    opens: self.rows.len() == first,
                    closes: false,
                });
            }
        }
        if let Some(last) = self.rows[first..].last_mut() {
            last.closes = true;
        }
        Ok(())
    }
}
