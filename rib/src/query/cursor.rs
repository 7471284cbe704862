//! The resumable walk that every reply is made from.
//!
//! A cursor remembers a key, not a place in the tree, and borrows nothing between steps. Each step
//! visits a bounded number of paths, rounded up to a whole prefix, whether or not any of them match.

use std::ops::ControlFlow;
use std::time::Instant;

use super::filter::Filter;
use super::judge::{Judge, Row};
use super::pattern::{Pace, PatternError};
use super::scope::{Scope, Span};
use super::shortlist::Shortlist;
use crate::{Afi, Path, PathKey, Prefix, Snapshot, Table};

pub(super) const PATHS_PER_STEP: usize = 128;

/// A walk over the matching paths of one table, by prefix and then by preference.
pub struct Cursor {
    afi: Afi,
    /// What is left to visit, the next last.
    spans: Vec<Span>,
    after: Option<Prefix>,
    judge: Judge,
    shortlist: Shortlist,
    /// `None` unless the filter has a pattern, whose cost is unknown.
    pace: Option<Pace>,
    rows: Vec<Row>,
    /// The paths of the last step: the view's and its companion's.
    paths: [Vec<Path>; 2],
}

fn start(span: Span, after: Option<Prefix>) -> PathKey {
    PathKey::first(span.first).max(after.map_or(PathKey::first(span.first), PathKey::last))
}

/// Appends about `enough` paths from the start of `span`, and returns the next prefix in it, if it stopped short.
#[inline]
fn collect(table: &Table, span: Span, after: Option<Prefix>, enough: usize, paths: &mut Vec<Path>) -> Option<Prefix> {
    let mut next = None;
    let _ = table.visit_through(start(span, after), span.last, |path| {
        if paths.len() >= enough && paths.last().is_some_and(|last| last.prefix != path.prefix) {
            next = Some(path.prefix);
            return ControlFlow::Break(());
        }
        paths.push(path);
        ControlFlow::Continue(())
    });
    next
}

/// Takes the paths of `prefix` off the front.
fn take<'a>(paths: &mut &'a [Path], prefix: Prefix) -> &'a [Path] {
    paths.split_off(..paths.iter().take_while(|path| path.prefix == prefix).count()).unwrap_or_default()
}

impl Cursor {
    /// A cursor before the first path. All its steps must be given this `snapshot`.
    pub fn new(snapshot: &Snapshot, scope: &Scope, filter: Filter) -> Cursor {
        let judge = Judge::new(snapshot, filter);
        let pace = judge.sieve.has_pattern().then(Pace::default);
        let is_plain_search = judge.sieve.reads_attributes() && snapshot.beside(scope.afi).is_none();
        let shortlist = Shortlist::new(snapshot, if is_plain_search { snapshot.table(scope.afi).paths() } else { 0 });
        let mut cursor = Cursor {
            afi: scope.afi,
            shortlist,
            spans: vec![],
            after: None,
            judge,
            pace,
            rows: vec![],
            paths: [vec![], vec![]],
        };
        cursor.restart(snapshot, scope);
        cursor
    }

    /// Begins again in another scope of the same family, with the same filter.
    pub fn restart(&mut self, snapshot: &Snapshot, scope: &Scope) {
        self.after = scope.after;
        self.rows.clear();
        scope.find_spans(snapshot, &mut self.spans);
        if self.judge.sieve.filter.refused_only && snapshot.beside(self.afi).is_none() {
            self.finish();
        }
    }

    /// The rows that the last step found.
    #[inline]
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// How many of the router's own routes it has passed, which the view's counters leave out.
    pub fn own_paths(&self) -> u64 {
        self.judge.own_paths
    }

    /// Whether no step can find more.
    pub fn is_finished(&self) -> bool {
        self.spans.is_empty()
    }

    /// Ends the walk here.
    pub fn finish(&mut self) {
        self.spans.clear();
    }

    /// Replaces the rows with the next ones. There may be none although the walk is not finished.
    pub fn step(&mut self, snapshot: &Snapshot) -> Result<(), PatternError> {
        self.rows.clear();
        if self.make_shortlist(snapshot)? {
            return Ok(());
        }
        let started = self.advance(snapshot);
        let [mut paths, mut beside] = self.paths.each_ref().map(Vec::as_slice);
        if self.judge.sieve.filter.peers.is_empty() {
            snapshot.attrs.warm(paths.iter().map(|path| path.attrs));
        }
        if let Some(companion) = snapshot.beside(self.afi) {
            while let Some(prefix) = paths.first().into_iter().chain(beside.first()).map(|path| path.prefix).min() {
                let both = [take(&mut paths, prefix), take(&mut beside, prefix)];
                self.judge.add_joint_rows(snapshot, companion, both, &mut self.rows)?;
            }
        } else {
            for siblings in paths.chunk_by(|a, b| a.prefix == b.prefix) {
                self.judge.add_rows(snapshot, siblings, &mut self.rows)?;
            }
        }
        self.shortlist.observe(snapshot, self.paths[0].len(), self.rows.len());
        self.keep_pace(started)
    }

    /// Takes a step as [`step`](Self::step) does, but only counts its prefixes and paths, which seldom needs a ranking.
    pub fn count(&mut self, snapshot: &Snapshot) -> Result<[u64; 2], PatternError> {
        if self.judge.sieve.filter.best_only || snapshot.beside(self.afi).is_some() {
            self.step(snapshot)?;
            return Ok([self.rows.iter().filter(|row| row.opens).count() as u64, self.rows.len() as u64]);
        }
        if self.make_shortlist(snapshot)? {
            return Ok([0; 2]);
        }
        let started = self.advance(snapshot);
        if self.judge.sieve.reads_attributes() {
            snapshot.attrs.warm(self.paths[0].iter().map(|path| path.attrs));
        }
        let ([mut prefixes, mut paths], mut last) = ([0; 2], None);
        for path in &self.paths[0] {
            if self.judge.sieve.passes(snapshot, path)? {
                prefixes += u64::from(last.replace(path.prefix) != Some(path.prefix));
                paths += 1;
            }
        }
        self.shortlist.observe(snapshot, self.paths[0].len(), paths as usize);
        self.keep_pace(started).map(|()| [prefixes, paths])
    }

    /// Spends the step on the shortlist, if that is being made. Says whether it did.
    #[inline]
    fn make_shortlist(&mut self, snapshot: &Snapshot) -> Result<bool, PatternError> {
        if !matches!(self.shortlist, Shortlist::Making(..)) {
            return Ok(false);
        }
        let (started, count, mut judged) = (self.pace.is_some().then(Instant::now), self.paths_per_step(), 0);
        // A set that is too costly to judge may be of no path here.
        self.shortlist.make(snapshot, count, |attrs| {
            judged += 1;
            self.judge.sieve.attributes_pass(attrs, self.afi).unwrap_or(true)
        });
        self.pace
            .as_mut()
            .zip(started)
            .map_or(Ok(()), |(pace, started)| pace.record(judged, started.elapsed()))
            .map(|()| true)
    }

    fn paths_per_step(&self) -> usize {
        self.pace.as_ref().map_or(PATHS_PER_STEP, Pace::paths_per_step)
    }

    /// Reads the paths of the next few prefixes. Returns when it began, if the pace is watched.
    fn advance(&mut self, snapshot: &Snapshot) -> Option<Instant> {
        let started = self.pace.is_some().then(Instant::now);
        let enough = self.paths_per_step();
        let [paths, beside] = &mut self.paths;
        paths.clear();
        beside.clear();
        let mut span = self.spans.pop()?;
        if let Some(may_pass) = self.shortlist.test() {
            // Only the prefixes of candidates are read.
            let (table, from) = (snapshot.table(self.afi), start(span, self.after));
            let next = table.find_prefixes(from, span.last, may_pass, |prefix| {
                table.paths_of(prefix, paths);
                paths.len() < enough
            });
            span.first = next?;
            self.spans.push(span);
            // Making the shortlist has shown the pace.
            return None;
        }
        let mut next = collect(snapshot.table(self.afi), span, self.after, enough, paths);
        if let Some(companion) = snapshot.beside(self.afi) {
            // The step ends where the first of the two tables had enough.
            next =
                collect(companion.view.table(self.afi), span, self.after, enough, beside).into_iter().chain(next).min();
            for list in [paths, beside] {
                list.retain(|path| next.is_none_or(|next| path.prefix < next));
            }
        }
        self.spans.extend(next.map(|first| Span { first, ..span }));
        started
    }

    fn keep_pace(&mut self, started: Option<Instant>) -> Result<(), PatternError> {
        match (&mut self.pace, started) {
            (Some(pace), Some(started)) => pace.record(self.paths.iter().map(Vec::len).sum(), started.elapsed()),
            _ => Ok(()),
        }
    }
}
