//! The resumable walk that every reply is made from.
//!
//! A cursor remembers a prefix, not a place in the table, and borrows nothing between steps. Each step
//! visits a bounded number of paths, rounded up to a whole prefix, whether or not any of them match.

mod bundling;
mod dividing;
mod foreseeing;
mod pushdown;
mod tallying;

use std::sync::Arc;
use std::time::Instant;

pub use bundling::{Bundled, Bundles};
pub use dividing::LastGroup;
pub use foreseeing::Foreseen;

use super::QueryError;
use super::bests::Bests;
use super::filter::{Filter, Rank};
use super::leaders::Leaders;
use super::pattern::Pace;
use super::rows::Rows;
use super::scope::Scope;
use super::search::{Search, Telling};
use super::selector::{Row, Selector};
use super::shortlist::Shortlist;
use crate::table::{Columns, Sighting, Slots, Stretch};
use crate::{Destination, Distinguisher, Family, Part, Path, Snapshot, Span, Verdicts};

const PATHS_PER_STEP: usize = 256;
/// For a step that makes rows of few of the paths that it visits.
const PATHS_PER_SEARCH: usize = 4096;

/// With fewer paths for a prefix, a walk fetches the tiles ahead of it.
const SHALLOW: u64 = 8;

/// A walk over the matching paths of one table, by prefix and then by preference.
pub struct Cursor {
    family: Family,
    /// A scope whose spans it takes the table to find. The next step does.
    unresolved: Option<Scope>,
    /// What finds more spans once those of `rows` are visited. `None` if they are all.
    search: Option<Box<Search>>,
    /// Whether it tells of each distinguisher that it comes to.
    tells_distinguishers: bool,
    entered: Option<Distinguisher>,
    rows: Rows<Row>,
    selector: Selector,
    shortlist: Shortlist,
    /// Whether it must come by all of a router's own routes, to count them.
    counts_own_paths: bool,
    /// Whether the last tile had a match, so that the next is likely to.
    has_found: bool,
    /// `None` unless it makes many lookups of best paths.
    bests: Option<Arc<Bests>>,
    /// `None` unless the filter has a pattern, whose cost is unknown.
    pace: Option<Pace>,
    /// The paths of the last step: the view's and its companion's.
    paths: [Vec<Path>; 2],
}

/// Takes the paths of `prefix` off the front.
fn take<'a>(paths: &mut &'a [Path], prefix: Destination) -> &'a [Path] {
    paths
        .split_off(
            ..paths
                .iter()
                .take_while(|path| path.prefix == prefix)
                .count(),
        )
        .unwrap_or_default()
}

impl Cursor {
    /// A cursor before the first path. All its steps must be given this `snapshot`.
    pub fn new(snapshot: &Snapshot, scope: Scope, filter: Filter) -> Cursor {
        let verdicts = Verdicts::new(snapshot.table(scope.family).paths());
        Cursor::sharing(snapshot, scope, filter, &verdicts)
    }

    /// The same, for one of several that judge attributes together.
    pub fn sharing(
        snapshot: &Snapshot,
        scope: Scope,
        filter: Filter,
        verdicts: &Verdicts,
    ) -> Cursor {
        let mut selector = Selector::new(snapshot, filter);
        selector.filter.pattern_verdicts = verdicts.patterns.clone();
        let parts = match &selector.filter {
            _ if snapshot.time().is_some() => &[],
            filter if filter.reads_attributes() => filter.sieve.parts(),
            // A tally may have a use for one.
            filter if !filter.is_selective => &Part::ALL[..],
            _ => &[],
        };
        Cursor {
            family: scope.family,
            shortlist: Shortlist::new(verdicts.shortlist.clone(), parts),
            counts_own_paths: true,
            has_found: false,
            bests: None,
            pace: selector.filter.has_pattern().then(Pace::default),
            unresolved: Some(scope),
            search: None,
            tells_distinguishers: false,
            entered: None,
            rows: Rows::default(),
            selector,
            paths: Default::default(),
        }
    }

    /// Another with the same filter, for the spans that [`divide`](Self::divide) gives.
    pub fn fork(&self) -> Cursor {
        Cursor {
            family: self.family,
            unresolved: None,
            search: None,
            tells_distinguishers: false,
            entered: None,
            rows: Rows::default(),
            selector: self.selector.fork(),
            shortlist: self.shortlist.clone(),
            counts_own_paths: self.counts_own_paths,
            has_found: false,
            bests: self.bests.clone(),
            pace: self.pace.is_some().then(Pace::default),
            paths: Default::default(),
        }
    }

    /// Begins again in another scope of the same family, with the same filter.
    pub fn restart(&mut self, snapshot: &mut Snapshot, scope: &Scope) -> Result<(), QueryError> {
        self.finish();
        if self.selector.filter.conditions.refused_only && snapshot.beside(self.family).is_none() {
            return Ok(());
        }
        if self.family.has_distinguishers() {
            let telling = match (self.tells_distinguishers, self.lists_every_prefix(snapshot)) {
                (false, _) => Telling::Never,
                (true, true) => Telling::IfScopeLeavesOut,
                (true, false) => Telling::Always,
            };
            self.search = Search::begin(scope, telling, &mut self.rows.spans).map(Box::new);
            return Ok(());
        }
        Ok(scope.find_spans(snapshot, &mut self.rows.spans)?)
    }

    /// Begins again in a span that [`divide`](Self::divide) gave.
    pub fn restart_in(&mut self, span: Span) {
        self.finish();
        self.rows.spans.push(span);
    }

    /// Lets it leave [`Row::best_of_neighbor`] undecided, for a reader that does not show that.
    pub fn ignore_best_of_neighbor(&mut self) {
        self.selector.needs_groups = false;
    }

    /// Lets it leave [`Row::best`] and [`Row::path_count`] undecided too. Rows keep their order.
    pub fn ignore_best(&mut self) {
        self.selector.needs_best = false;
    }

    /// Lets it pass over prefixes that cannot match, so that [`take_own_paths`](Self::take_own_paths) says too little.
    pub fn ignore_own_paths(&mut self) {
        self.counts_own_paths = false;
    }

    /// Has it tell of each distinguisher that may have no matching row. It does not where it seeks EVPN routes.
    pub fn tell_distinguishers(&mut self) {
        self.tells_distinguishers = true;
    }

    /// That which the last step came to. Its rows are of no earlier one.
    pub fn take_entered(&mut self) -> Option<Distinguisher> {
        self.entered.take()
    }

    /// The rows of the last step that are not consumed yet. Their attributes can be read until it pauses.
    pub fn rows(&self) -> &[Row] {
        self.rows.pending()
    }

    /// Marks the first rows as done with, so that a pause does not bring them again.
    pub fn consume(&mut self, rows: usize) {
        self.rows.consume(rows);
    }

    /// How many of the router's own routes it has passed since it was last asked. The view's counters leave them out.
    pub fn take_own_paths(&mut self) -> u64 {
        std::mem::take(&mut self.selector.own_paths)
    }

    /// Whether no step can find more.
    pub fn is_finished(&self) -> bool {
        self.rows.spans.is_empty() && self.unresolved.is_none() && self.search.is_none()
    }

    /// Ends the walk here.
    pub fn finish(&mut self) {
        self.unresolved = None;
        self.search = None;
        self.rows.clear();
    }

    /// From the first prefix that it has yet to give through the last. `None` before its first step, and at the end.
    pub fn remaining(&self) -> Option<Span> {
        match (
            self.rows.remaining(),
            self.search.as_ref().and_then(|search| search.remaining()),
        ) {
            (Some(found), Some(unsearched)) => Some(found.through(unsearched)),
            (found, unsearched) => found.or(unsearched),
        }
    }

    /// Lets go of the present table, and of memory that one large prefix took. A reader does this before it waits.
    pub fn pause(&mut self, snapshot: &mut Snapshot) {
        if snapshot.access.pause() | self.rows.is_large() {
            self.rows.rewind();
        }
        self.selector.filter.shrink();
        for paths in self
            .paths
            .iter_mut()
            .filter(|paths| paths.capacity() > PATHS_PER_SEARCH)
        {
            *paths = Vec::new();
            self.selector.shrink();
        }
    }

    /// Goes on after a pause. Rows that were not consumed may take another step to come again.
    pub fn resume(&mut self, snapshot: &mut Snapshot) -> Result<(), QueryError> {
        if snapshot.resume(self.family)? {
            self.rows.rewind();
        }
        match self.unresolved.take() {
            Some(scope) => self.restart(snapshot, &scope),
            None => Ok(()),
        }
    }

    /// Replaces the rows with the next ones. There may be none although the walk is not finished.
    pub fn step(&mut self, snapshot: &mut Snapshot) -> Result<(), QueryError> {
        self.walk(snapshot, |cursor, snapshot, span| {
            match snapshot.plain_stretch(cursor.family, span)? {
                Some(stretch) => cursor.search_stretch(snapshot, stretch, span),
                None => cursor.search_prefixes(snapshot, span),
            }
        })
    }

    /// One step. `visit` is given a span that is ready to read, and returns what it left of that and how many paths it saw.
    #[inline(always)]
    fn walk(
        &mut self,
        snapshot: &mut Snapshot,
        visit: impl FnOnce(&mut Cursor, &Snapshot, Span) -> Result<(Span, usize), QueryError>,
    ) -> Result<(), QueryError> {
        self.resume(snapshot)?;
        if self.shortlist.is_being_made() {
            self.rows.discard();
            let filter = &self.selector.filter;
            let sifts = |part, attrs: crate::Attrs<'_>| filter.sifts(self.family, part, attrs);
            self.shortlist.make(snapshot.access.open_pages()?, sifts);
            return Ok(());
        }
        self.search_on(snapshot)?;
        let Some(span) = self.rows.begin_step() else {
            return Ok(());
        };
        let first = match self.pass_over_tiles(snapshot, span)? {
            Sighting::Found(first) => first,
            Sighting::NothingBefore(first) => {
                self.rows.end_step(Span { first, ..span });
                return Ok(());
            }
            Sighting::Nothing => return Ok(()),
        };
        let started = self.pace.is_some().then(Instant::now);
        let prepared = snapshot.prepare(self.family, Span { first, ..span })?;
        let filter = &self.selector.filter;
        if first != span.last
            && !filter.hint.has_origins()
            && let Some(table) = snapshot.access.pasts()?[0].table()
        {
            // Tiles of many peers have enough to fetch at once, and take several steps each.
            let totals = snapshot.table(self.family);
            if totals.paths() < SHALLOW * totals.prefixes() {
                table.warm_ahead(first, filter.peers.is_none());
            }
        }
        let (rest, work) = visit(self, snapshot, prepared)?;
        self.rows.end_step(Span {
            last: span.last,
            ..rest
        });
        match (&mut self.pace, started) {
            (Some(pace), Some(started)) => Ok(pace.record(work, started.elapsed())?),
            _ => Ok(()),
        }
    }

    /// Looks for more spans, if none is left.
    #[inline(always)]
    fn search_on(&mut self, snapshot: &mut Snapshot) -> Result<(), QueryError> {
        if let Some(search) = self.search.as_mut().filter(|_| self.rows.spans.is_empty()) {
            self.entered = search.step(snapshot, &mut self.rows.spans)?;
            self.search.take_if(|search| search.remaining().is_none());
        }
        Ok(())
    }

    /// Looks for the first place in a span whose tile may have a path that the filter wants.
    #[inline(always)]
    fn pass_over_tiles(&self, snapshot: &mut Snapshot, span: Span) -> Result<Sighting, QueryError> {
        let filter = &self.selector.filter;
        let must_see_all = || self.counts_own_paths && snapshot.beside(self.family).is_some();
        if !filter.is_selective
            || span.first == span.last
            || snapshot.time().is_some()
            || must_see_all()
        {
            return Ok(Sighting::Found(span.first));
        }
        Ok(match self.shortlist.listed() {
            _ if !filter.hint.is_open() => {
                snapshot.search_tables(self.family, span, |table, span| {
                    table.search_summaries(span, &filter.hint)
                })?
            }
            Some(listed) if !self.has_found => {
                let passes = |columns: &Columns| listed.has_any(columns);
                snapshot.search_tables(self.family, span, |table, span| {
                    table.search_columns(span, &passes)
                })?
            }
            _ => Sighting::Found(span.first),
        })
    }

    /// `usual` paths, or fewer for a slow pattern.
    fn step_size(&self, usual: usize) -> usize {
        self.pace
            .as_ref()
            .map_or(usual, |pace| pace.paths_per_step().min(usual))
    }

    /// Selects the matching paths of a stretch. Returns their slots, and the number of all its paths.
    #[inline(always)]
    fn matching(
        &mut self,
        snapshot: &Snapshot,
        stretch: Stretch<'_>,
    ) -> Result<(Slots, usize), QueryError> {
        let (slots, passed) =
            self.selector
                .filter
                .select(snapshot, stretch, self.shortlist.listed())?;
        self.has_found = passed > 0;
        let seen = stretch.slots.size() * stretch.columns.depth();
        if self.selector.filter.is_selective {
            self.shortlist
                .observe(snapshot.access.open_pages()?, seen, passed);
        }
        Ok((slots, seen))
    }

    /// Makes the rows of prefixes that have not changed, and that no companion has a say in.
    fn search_stretch(
        &mut self,
        snapshot: &Snapshot,
        stretch: Stretch<'_>,
        span: Span,
    ) -> Result<(Span, usize), QueryError> {
        let filter = &self.selector.filter;
        let (is_selective, best_only) = (filter.is_selective, filter.conditions.rank == Rank::Best);
        let mut stretch = stretch.limited(self.step_size(if is_selective || best_only {
            PATHS_PER_SEARCH
        } else {
            PATHS_PER_STEP
        }));
        let (rest, mut seen) = (span.after(stretch.span().last), stretch.slots.size());
        if !is_selective
            && !best_only
            && stretch.slots.lowest() == stretch.columns.live.lowest()
            && seen > 1
        {
            stretch.columns.warm();
        }
        if is_selective {
            (stretch.slots, seen) = self.matching(snapshot, stretch)?;
        }
        let only_run = self.selector.only_run(stretch);
        // One path of a prefix has no order, so it is ranked only if that is shown.
        let unranked = only_run
            .filter(|_| !self.selector.needs_best)
            .map(|run| (run, !stretch.columns.loose_slots()));
        let needs_leaders =
            self.selector.wants_best_alone(snapshot) || only_run.is_some() && unranked.is_none();
        let leaders = needs_leaders
            .then(|| Leaders::of(snapshot, stretch))
            .flatten();
        // Then a slot matches for no other path than that of the run.
        let is_selected = unranked.is_some() && !self.selector.filter.needs_rows();
        let [paths, _] = &mut self.paths;
        for slot in stretch.slots {
            let settled = match (&leaders, only_run, unranked) {
                (Some(leaders), Some(run), _) => {
                    leaders.row_of(slot, run, self.selector.needs_groups)
                }
                (Some(leaders), None, _) => leaders.best_row(slot),
                (None, _, Some((run, without_loose))) if without_loose.has(slot) => Some(
                    Row::unranked(snapshot, stretch.keys.place(slot).path_in(run)),
                ),
                (None, ..) => None,
            };
            if let Some(row) = settled {
                snapshot.warm_sets([row.path.attrs]);
                if is_selected {
                    self.rows.found.push(row);
                } else {
                    self.selector
                        .add_settled_row(snapshot, row, &mut self.rows.found)?;
                }
            } else {
                paths.clear();
                stretch.read(slot, paths);
                snapshot.warm_sets(paths.iter().map(|path| path.attrs));
                self.selector
                    .add_rows(snapshot, paths, &mut self.rows.found)?;
            }
        }
        Ok((rest, seen))
    }

    /// Makes the rows of any prefixes.
    fn search_prefixes(
        &mut self,
        snapshot: &Snapshot,
        span: Span,
    ) -> Result<(Span, usize), QueryError> {
        if snapshot.access.is_census() {
            return self.take_census(snapshot, span);
        }
        let rest = snapshot.read(
            self.family,
            span,
            self.step_size(PATHS_PER_STEP),
            &mut self.paths,
        )?;
        self.has_found = false;
        let [mut paths, mut beside] = self.paths.each_ref().map(Vec::as_slice);
        let seen = paths.len() + beside.len();
        snapshot.warm_sets(paths.iter().map(|path| path.attrs));
        while let Some(prefix) = paths
            .first()
            .into_iter()
            .chain(beside.first())
            .map(|path| path.prefix)
            .min()
        {
            let both = [take(&mut paths, prefix), take(&mut beside, prefix)];
            self.selector
                .add_any_rows(snapshot, self.family, both, &mut self.rows.found)?;
        }
        if self.selector.filter.is_selective {
            self.shortlist
                .observe(snapshot.access.open_pages()?, seen, self.rows.found.len());
        }
        Ok((rest, seen))
    }
}
