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
    /// The place after it.
    pub place: Place,
    /// Where the excerpt has the paths of its prefix before it. `None` if they follow from the change before it.
    pub rivals: Option<std::ops::Range<usize>>,
}

/// How much a reader needs to know of each change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Which path it is to, and whether it is a withdrawal.
    Keys,
    /// That path before and after.
    Paths,
    /// Also the other paths of its prefix, to tell which was the best.
    Rivals,
}

/// The changes to one table. It may wait for a disk or a network.
pub trait StoredChanges: Send {
    /// Adds the next changes, if it has found some yet. It may leave out what is beyond `detail`, which is always the same.
    /// Returns whether there may be more.
    fn read(
        &mut self,
        detail: Detail,
        excerpt: &mut Excerpt,
        changes: &mut Vec<StoredChange>,
    ) -> Result<bool, Lost>;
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
    /// `None` at its end.
    source: Option<Box<dyn StoredChanges>>,
    detail: Detail,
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
    /// One before the first change. Its rows have what is `shown`, and what the filter needs.
    pub fn new(
        snapshot: &Snapshot,
        source: Box<dyn StoredChanges>,
        filter: Filter,
        shown: Detail,
    ) -> Replay {
        let is_on_keys =
            filter.of_attrs.is_empty() && filter.of_path.is_empty() && filter.of_vnis.is_empty();
        let detail = match filter.rank {
            Rank::Any if is_on_keys => shown,
            Rank::Any => shown.max(Detail::Paths),
            Rank::Best | Rank::NotBest => Detail::Rivals,
        };
        Replay {
            source: Some(source),
            detail,
            ranker: (detail == Detail::Rivals).then(|| Selector::new(snapshot, Filter::default())),
            filter: BoundFilter::new(filter, snapshot),
            roas: snapshot
                .access
                .stored
                .as_ref()
                .and_then(|stored| stored.rpki.roas.clone()),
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
        let Some(source) = &mut self.source else {
            return Ok(false);
        };
        if !source.read(self.detail, &mut excerpt, &mut self.changes)? {
            self.source = None;
        }
        let attrs = excerpt.add_set(&[]);
        let unknown = |key| StoredPath {
            key,
            attrs,
            label: Label::NONE,
            updated: 0,
            is_stale: false,
        };
        excerpt.complete(snapshot, self.roas.as_deref(), u32::MAX);
        let rivals_of_all = std::mem::take(&mut excerpt.paths);
        snapshot.access.replayed = Some(excerpt);
        let mut changes = std::mem::take(&mut self.changes);
        for StoredChange {
            time,
            key,
            old,
            new,
            place,
            rivals,
        } in changes.drain(..)
        {
            if let Some(rivals) = rivals {
                rivals_of_all[rivals].clone_into(&mut self.paths);
            }
            let is_known = old.or(new).is_some();
            let [old, new] = [old, new].map(|path| {
                path.map(|path| {
                    if self.detail == Detail::Keys {
                        path.into()
                    } else {
                        self.completed(snapshot, path)
                    }
                })
            });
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
            excerpt.completed(
                path.into(),
                snapshot,
                self.roas.as_deref(),
                self.detail == Detail::Rivals,
            )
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
