//! The net changes between two snapshots of one table, under a filter.
//!
//! Each prefix that the history mentions is read in both. Both lists become rows as a dump would make
//! them, and their difference is the answer. A moved best path, or one that left the filter, then needs
//! no rule of its own. If something changed that can alter any row, every prefix is compared.

use std::collections::BTreeSet;
use std::time::Instant;

use super::QueryError;
use super::filter::Filter;
use super::pattern::Pace;
use super::rows::{Found, Rows};
use super::scope::{Reach, Scope};
use super::search::KeyTest;
use super::selector::{Row, Selector};
use crate::table::Probe;
use crate::{Destination, Expired, Family, Path, Snapshot, Span};

/// A step compares prefixes until it has seen this many paths.
const PATHS_PER_STEP: usize = 512;

/// A difference between two dumps.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// A row of the newer snapshot that is new or differs.
    Announce(Row),
    /// A row of the older snapshot that is gone.
    Withdraw(Row),
}

impl Found for Change {
    fn prefix(&self) -> Destination {
        let (Change::Announce(row) | Change::Withdraw(row)) = self;
        row.path.prefix
    }
}

/// One of the two snapshots' part in a walk.
struct Side {
    selector: Selector,
    /// The prefixes that a scope of longest matches has in it. `None` for another scope.
    longest: Option<BTreeSet<Destination>>,
    paths: [Vec<Path>; 2],
    rows: Vec<Row>,
}

impl Side {
    fn new(snapshot: &Snapshot, filter: Filter) -> Side {
        Side {
            selector: Selector::new(snapshot, filter),
            longest: None,
            paths: Default::default(),
            rows: Vec::new(),
        }
    }

    /// Fills `rows` with those of one prefix, by key. Returns how many paths it has.
    fn load(&mut self, snapshot: &Snapshot, prefix: Destination) -> Result<usize, QueryError> {
        self.rows.clear();
        snapshot.read(prefix.family(), Span::only(prefix), 1, &mut self.paths)?;
        if self
            .longest
            .as_ref()
            .is_none_or(|longest| longest.contains(&prefix))
        {
            let both = self.paths.each_ref().map(Vec::as_slice);
            self.selector
                .add_any_rows(snapshot, prefix.family(), both, &mut self.rows)?;
        }
        self.rows.sort_unstable_by_key(|row| row.path.key());
        Ok(self.paths[0].len() + self.paths[1].len())
    }

    fn twin_of(&self, row: &Row) -> Option<&Row> {
        self.rows
            .binary_search_by_key(&row.path.key(), |row| row.path.key())
            .ok()
            .map(|at| &self.rows[at])
    }

    fn shrink(&mut self) {
        if self
            .paths
            .iter()
            .any(|paths| paths.capacity() > 8 * PATHS_PER_STEP)
        {
            self.paths = Default::default();
            self.rows = Vec::new();
            self.selector.shrink();
        }
    }
}

/// A walk over the changes, by prefix. All its steps must be given the same snapshots, the older first.
pub struct Changes {
    family: Family,
    /// A scope whose spans it takes the table to find. The next step does.
    unresolved: Option<Scope>,
    /// In a family with distinguishers, which prefixes of its spans are in the scope.
    test: Option<KeyTest>,
    /// Whether rows may differ although their paths have not changed.
    compares_all: bool,
    /// Whether a path that has become stale, or fresh, is a change.
    pub tells_stale: bool,
    sides: [Side; 2],
    changes: Rows<Change>,
    pace: Pace,
}

impl Changes {
    /// A walk before the first change. It fails unless the snapshots are of one view.
    ///
    /// In a family with distinguishers, a scope of longest matches is taken for all that cover its prefixes.
    pub fn new(
        [old, new]: [&Snapshot; 2],
        scope: Scope,
        filter: Filter,
    ) -> Result<Changes, Expired> {
        if old.id() != new.id() {
            return Err(Expired::Foreign);
        }
        let companion = |snapshot: &Snapshot| {
            snapshot
                .beside(scope.family)
                .map(|companion| (companion.id, companion.role))
        };
        let compares_all =
            new.has_new_basis(scope.family, old.taken_at) || companion(old) != companion(new);
        Ok(Changes {
            family: scope.family,
            compares_all: compares_all || scope.reach == Reach::Longest,
            unresolved: Some(scope),
            test: None,
            tells_stale: false,
            sides: [Side::new(old, filter.clone()), Side::new(new, filter)],
            changes: Rows::default(),
            pace: Pace::default(),
        })
    }

    /// The changes of the last step that are not consumed yet. Their attributes can be read until it pauses.
    pub fn found(&self) -> &[Change] {
        self.changes.pending()
    }

    /// Marks the first changes as done with.
    pub fn consume(&mut self, changes: usize) {
        self.changes.consume(changes);
    }

    /// Whether no step can find more.
    pub fn is_finished(&self) -> bool {
        self.changes.spans.is_empty() && self.unresolved.is_none()
    }

    /// As [`Cursor::pause`](crate::Cursor::pause). The snapshots give up the prefixes that it is done with.
    pub fn pause(&mut self, snapshots: [&mut Snapshot; 2]) {
        let mut must_rewind = self.changes.is_large();
        for snapshot in snapshots {
            must_rewind |= snapshot.access.pause();
            self.changes
                .remaining()
                .into_iter()
                .for_each(|span| snapshot.narrow(span));
        }
        if must_rewind {
            self.changes.rewind();
        }
        self.sides.iter_mut().for_each(Side::shrink);
    }

    /// As [`Cursor::resume`](crate::Cursor::resume).
    pub fn resume(&mut self, [old, new]: [&mut Snapshot; 2]) -> Result<(), QueryError> {
        if old.resume(self.family)? | new.resume(self.family)? {
            self.changes.rewind();
        }
        let Some(scope) = self.unresolved.take() else {
            return Ok(());
        };
        if self.family.has_distinguishers() {
            self.changes.spans = self.test.insert(KeyTest::new(scope)).bounds();
            return Ok(());
        }
        if scope.reach != Reach::Longest {
            return Ok(scope.find_spans(new, &mut self.changes.spans)?);
        }
        // A longest match may have moved to a prefix that did not change.
        let mut both = BTreeSet::new();
        for (side, snapshot) in self.sides.iter_mut().zip([old, new]) {
            scope.find_spans(snapshot, &mut self.changes.spans)?;
            both.extend(
                side.longest
                    .insert(self.changes.spans.iter().map(|span| span.first).collect())
                    .iter()
                    .copied(),
            );
        }
        self.changes.spans = both.into_iter().rev().map(Span::only).collect();
        Ok(())
    }

    /// Replaces the changes with the next ones. There may be none although the walk is not finished.
    pub fn step(&mut self, [old, new]: [&mut Snapshot; 2]) -> Result<(), QueryError> {
        self.resume([old, new])?;
        let Some(span) = self.changes.begin_step() else {
            return Ok(());
        };
        let mut rest = new.prepare(self.family, old.prepare(self.family, span)?)?;
        let started = self.sides[0]
            .selector
            .filter
            .has_pattern()
            .then(Instant::now);
        let (enough, mut seen) = (
            if started.is_some() {
                self.pace.paths_per_step()
            } else {
                PATHS_PER_STEP
            },
            0,
        );
        while !rest.is_empty() && seen < enough {
            let Some(prefix) = self.next_prefix([old, new], rest)? else {
                rest = rest.after(rest.last);
                break;
            };
            seen += 1;
            if self.test.as_ref().is_none_or(|test| test.matches(prefix)) {
                seen += self.sides[0].load(old, prefix)? + self.sides[1].load(new, prefix)?;
                self.compare([old, new]);
            }
            rest = rest.after(prefix);
        }
        self.changes.end_step(Span {
            last: span.last,
            ..rest
        });
        Ok(started.map_or(Ok(()), |started| self.pace.record(seen, started.elapsed()))?)
    }

    /// The first prefix of a prepared span whose rows may differ.
    fn next_prefix(
        &self,
        [old, new]: [&Snapshot; 2],
        span: Span,
    ) -> Result<Option<Destination>, QueryError> {
        let [olds, news] = [old.access.pasts()?, new.access.pasts()?];
        let changed = olds
            .iter()
            .chain(news)
            .filter_map(|past| past.first_changed(span));
        let tables = olds
            .iter()
            .chain(news)
            .filter(|_| self.compares_all)
            .filter_map(|past| past.table());
        Ok(changed
            .chain(tables.filter_map(|table| Some(table.stretch(span)?.span().first)))
            .min())
    }

    fn compare(&mut self, [old, new]: [&Snapshot; 2]) {
        let [before, after] = &self.sides;
        // A peer's number may have passed to another.
        let identity = |snapshot: &Snapshot, row: &Row| {
            let peer = snapshot.peer(row.path.peer);
            (peer.address(), peer.asn(), peer.router_id())
        };
        let is_same_path = |was: &Row, is: &Row| identity(old, was) == identity(new, is);
        let is_same_row = |was: &Row, is: &Row| {
            let content = |snapshot: &Snapshot, Row { path, best, .. }: &Row| {
                let is_internal = snapshot.is_internal(snapshot.peer(path.peer));
                (
                    path.updated,
                    path.label,
                    path.validity,
                    best.is_some(),
                    self.tells_stale && path.is_stale,
                    is_internal,
                )
            };
            is_same_path(was, is)
                && content(old, was) == content(new, is)
                && old.attrs(was.path.attrs) == new.attrs(is.path.attrs)
        };
        let gone = before
            .rows
            .iter()
            .filter(|was| after.twin_of(was).is_none_or(|is| !is_same_path(was, is)));
        self.changes
            .found
            .extend(gone.copied().map(Change::Withdraw));
        let altered = after
            .rows
            .iter()
            .filter(|is| before.twin_of(is).is_none_or(|was| !is_same_row(was, is)));
        self.changes
            .found
            .extend(altered.copied().map(Change::Announce));
    }
}
