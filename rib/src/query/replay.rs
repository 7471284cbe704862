//! Each change of a span of time, as rows: the paths of its prefix are ranked as they stood then.

use std::convert::Infallible;
use std::sync::Arc;

use super::QueryError;
use super::filter::{BoundFilter, Filter, Rank};
use super::scope::Scope;
use super::search::KeyTest;
use super::selector::{Row, Selector};
use crate::table::Probe;
use crate::{
    Destination, Excerpt, Label, Lost, Path, PathKey, Roas, Snapshot, Span, StoredPath, Time,
};

/// A point between two changes, from which a later walk can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Changes come period by period, and in each by prefix. This is when the period begins and ends.
    pub period: [Time; 2],
    /// The prefix.
    pub prefix: Destination,
    /// How many of its changes in the period come before.
    pub changes: u64,
}

/// What is kept of a change.
pub struct StoredChange {
    /// When it happened.
    pub time: Time,
    /// To which path.
    pub key: PathKey,
    /// The path before. `None` if there was none, or it is not known.
    pub old: Option<StoredPath>,
    /// The path after. `None` if it was withdrawn.
    pub new: Option<StoredPath>,
}

/// The changes to one table. It may wait for a disk or a network.
pub trait StoredChanges: Send {
    /// Adds the next changes, if it has found some yet. They are of one prefix, whose paths before them go into the
    /// excerpt. Returns the place before them, or `None` at the end.
    fn read(
        &mut self,
        excerpt: &mut Excerpt,
        changes: &mut Vec<StoredChange>,
    ) -> Result<Option<Place>, Lost>;
}

/// The prefixes of a scope, told without a table. Longest matches are taken for all that cover.
pub struct Searched {
    /// In order.
    pub spans: Vec<Span>,
    test: Option<KeyTest>,
}

impl Searched {
    /// Those of a scope.
    pub fn new(mut scope: Scope) -> Searched {
        if scope.reach == super::Reach::Longest {
            scope.reach = super::Reach::Shorter;
        }
        let (mut spans, mut test) = (Vec::new(), None);
        if scope.family.has_distinguishers() {
            spans = test.insert(KeyTest::new(scope)).bounds();
        } else {
            let Ok(()) = scope.find_spans_by(|_| Ok::<_, Infallible>(None), &mut spans);
        }
        spans.reverse();
        Searched { spans, test }
    }

    /// Whether a prefix in one of the spans is among them.
    pub fn has(&self, prefix: Destination) -> bool {
        self.test.as_ref().is_none_or(|test| test.matches(prefix))
    }
}

/// A change that matched.
#[derive(Clone, Copy)]
pub struct PastChange {
    /// When it happened.
    pub time: Time,
    /// Whether it is a withdrawal.
    pub is_withdrawal: bool,
    /// The path as it was announced, or as it was until it was withdrawn.
    pub row: Row,
    /// Whether more is known of that path than its key.
    pub is_known: bool,
    /// The path that an announcement took the place of.
    pub replaced: Option<Row>,
    /// The place after it.
    pub place: Place,
}

/// A walk over changes. All its steps must be given the same snapshot, whose peers the changes name.
pub struct Replay {
    source: Box<dyn StoredChanges>,
    filter: BoundFilter,
    /// Ranks all paths, matching or not. `None` if nobody asks which is best.
    ranker: Option<Selector>,
    roas: Option<Arc<Roas>>,
    /// The paths of the prefix, as far as its changes are applied.
    paths: Vec<Path>,
    rows: Vec<Row>,
    changes: Vec<StoredChange>,
    found: Vec<PastChange>,
}

impl Replay {
    /// One before the first change. Rows say which is best only if that is shown, or the filter asks.
    pub fn new(
        snapshot: &Snapshot,
        source: Box<dyn StoredChanges>,
        filter: Filter,
        is_best_shown: bool,
    ) -> Replay {
        Replay {
            source,
            ranker: (is_best_shown || filter.rank != Rank::Any)
                .then(|| Selector::new(snapshot, Filter::default())),
            filter: BoundFilter::new(filter, snapshot),
            roas: snapshot
                .access
                .stored
                .as_ref()
                .and_then(|stored| stored.roas.clone()),
            paths: Vec::new(),
            rows: Vec::new(),
            changes: Vec::new(),
            found: Vec::new(),
        }
    }

    /// The changes of the last step. Their attributes can be read until the next.
    pub fn found(&self) -> &[PastChange] {
        &self.found
    }

    /// Takes a step, which may find nothing. Returns `false` if there was none left.
    pub fn step(&mut self, snapshot: &mut Snapshot) -> Result<bool, QueryError> {
        let mut excerpt = snapshot
            .access
            .replayed
            .take()
            .unwrap_or_else(|| Box::new(Excerpt::new(0)));
        excerpt.clear();
        self.found.clear();
        let Some(mut place) = self.source.read(&mut excerpt, &mut self.changes)? else {
            return Ok(false);
        };
        let attrs = excerpt.add_set(&[]);
        let unknown = |key| StoredPath {
            key,
            attrs,
            label: Label::NONE,
            updated: 0,
            is_stale: false,
        };
        excerpt.complete(snapshot, self.roas.as_deref(), u32::MAX);
        self.paths.clone_from(&excerpt.paths);
        snapshot.access.replayed = Some(excerpt);
        let mut changes = std::mem::take(&mut self.changes);
        for StoredChange {
            time,
            key,
            old,
            new,
        } in changes.drain(..)
        {
            place.changes += 1;
            let is_known = old.or(new).is_some();
            let [old, new] = [old, new].map(|path| path.map(|path| self.completed(snapshot, path)));
            let shown = new.or(old).unwrap_or_else(|| unknown(key).into());
            if let Some(row) = self.apply(snapshot, shown, [old, new])? {
                let replaced = new.and(old).map(|old| Row::unranked(snapshot, old));
                self.found.push(PastChange {
                    time,
                    is_withdrawal: new.is_none(),
                    row,
                    is_known,
                    replaced,
                    place,
                });
            }
        }
        self.changes = changes;
        Ok(true)
    }

    fn completed(&self, snapshot: &Snapshot, path: StoredPath) -> Path {
        let complete = |excerpt: &Excerpt| {
            excerpt.completed(path.into(), snapshot, self.roas.as_deref(), true)
        };
        snapshot
            .access
            .replayed
            .as_deref()
            .map_or(path.into(), complete)
    }

    /// Makes a change, and returns its row if that matches.
    fn apply(
        &mut self,
        snapshot: &Snapshot,
        shown: Path,
        [old, new]: [Option<Path>; 2],
    ) -> Result<Option<Row>, QueryError> {
        let passes = self.filter.passes(snapshot, &shown)?;
        let mut row = passes.then(|| Row::unranked(snapshot, shown));
        let Some(ranker) = &mut self.ranker else {
            return Ok(row);
        };
        let remove_old = |paths: &mut Vec<Path>| {
            paths.retain(|path| Some(path.key()) != old.map(|old| old.key()))
        };
        if let Some(new) = new {
            remove_old(&mut self.paths);
            self.paths.push(new);
        }
        if passes && !self.paths.is_empty() {
            self.rows.clear();
            ranker.add_rows(snapshot, &self.paths, &mut self.rows)?;
            row = self
                .rows
                .iter()
                .copied()
                .find(|row| row.path.key() == shown.key())
                .or(row);
        }
        if new.is_none() {
            remove_old(&mut self.paths);
        }
        Ok(row.filter(|row| self.filter.conditions.rank.admits(row.best.is_some())))
    }
}
