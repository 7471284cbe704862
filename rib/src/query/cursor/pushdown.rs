//! Hands the filter of a walk to the reader of a stored table, which can decide most of it from a column or two.

use super::Cursor;
use crate::query::QueryError;
use crate::query::{Pattern, Reach, Row};
use crate::{Demand, Facet, Snapshot, Span};

impl Cursor {
    /// Whether no prefix matters but those with a matching path. Else one could hide a shorter match, or a router's own route.
    fn may_push_down(&self, snapshot: &Snapshot) -> bool {
        snapshot.time().is_some()
            && snapshot.beside(self.family).is_none()
            && !self.family.has_distinguishers()
            && self
                .unresolved
                .as_ref()
                .is_some_and(|scope| scope.reach != Reach::Longest)
            && self
                .selector
                .filter
                .conditions
                .patterns()
                .all(Pattern::is_linear)
    }

    /// Before its first step, lets a table of a past time leave out the prefixes that have no matching path.
    pub fn push_down(&mut self, snapshot: &mut Snapshot) {
        let filter = &self.selector.filter.conditions;
        if filter.picks_paths() && self.may_push_down(snapshot) {
            snapshot.access.narrow_to(Demand::Matching(filter.clone()));
            // Its steps take as long as the reader does, which says nothing of a pattern.
            self.pace = None;
        }
    }

    /// The same for a reader that only counts paths by some facets. A row may then stand for [several](Snapshot::paths_in).
    pub fn count_by(&mut self, snapshot: &mut Snapshot, facets: Vec<Facet>) {
        let filter = &self.selector.filter.conditions;
        let can_count = snapshot
            .access
            .stored
            .as_ref()
            .is_some_and(|stored| stored.tables.can_count(snapshot.id(), filter, &facets));
        if can_count && self.may_push_down(snapshot) {
            snapshot
                .access
                .narrow_to(Demand::Census(filter.clone(), facets));
            self.pace = None;
        }
    }

    /// Makes the rows of a census, whose paths have passed the filter already.
    pub(super) fn take_census(
        &mut self,
        snapshot: &Snapshot,
        span: Span,
    ) -> Result<(Span, usize), QueryError> {
        let rest = snapshot.read(self.family, span, super::PATHS_PER_SEARCH, &mut self.paths)?;
        let mut last = None;
        self.rows
            .found
            .extend(self.paths[0].iter().map(|&path| Row {
                opens: last.replace(path.prefix) != Some(path.prefix),
                ..Row::unranked(snapshot, path)
            }));
        Ok((rest, self.paths[0].len()))
    }
}
