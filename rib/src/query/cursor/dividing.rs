//! Gives away the next prefixes of a walk, for other cursors to visit meanwhile.

use super::Cursor;
use crate::query::QueryError;
use crate::table::{Table, WIDTH};
use crate::{Distinguisher, Rank, Snapshot, Span};

/// The distinguisher that some prefixes end in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastGroup {
    /// Which it is.
    pub distinguisher: Distinguisher,
    /// How many of them it has.
    pub prefixes: u64,
}

impl LastGroup {
    /// That of these prefixes together with those before them.
    pub fn after(self, earlier: Option<LastGroup>) -> LastGroup {
        let same = earlier.filter(|earlier| earlier.distinguisher == self.distinguisher);
        LastGroup {
            prefixes: self.prefixes + same.map_or(0, |earlier| earlier.prefixes),
            ..self
        }
    }
}

impl Cursor {
    /// Whether several cursors, each with a part of its prefixes, would do no more work than it does.
    pub fn is_divisible(&self) -> bool {
        self.rows.spans.len() == 1
            && self.search.is_none()
            && !self.selector.filter.hint.has_origins()
    }

    /// Whether every row of the prefixes that it has begun is consumed.
    pub fn is_between_prefixes(&self) -> bool {
        self.rows.is_drained()
    }

    /// Gives up its next prefixes, as a span of about this many paths. `None` if it has rows to give first.
    pub fn divide(
        &mut self,
        snapshot: &mut Snapshot,
        paths: usize,
    ) -> Result<Option<Span>, QueryError> {
        let Some(whole) = self.take_free_span(snapshot)? else {
            return Ok(None);
        };
        // The present table tells nothing of paths that have gone, so a part ends where a reader's room for those does.
        let mut part = snapshot
            .prepare(self.family, whole)
            .inspect_err(|_| self.rows.put_back(whole))?;
        let table = snapshot.access.pasts()?[0].table();
        if let Some(rough) = table.and_then(|table| self.rough_part(snapshot, table, part, paths)) {
            self.rows.put_back(whole.after(rough.last));
            return Ok(Some(rough));
        }
        let mut rest = part;
        let mut taken = 0;
        while let Some(stretch) = table.and_then(|table| table.stretch(rest)) {
            let stretch = stretch.limited(paths - taken);
            taken += stretch.slots.size() * stretch.columns.depth();
            rest = rest.after(stretch.span().last);
            if taken >= paths {
                part.last = stretch.span().last;
                break;
            }
        }
        self.rows.put_back(whole.after(part.last));
        Ok(Some(part))
    }

    /// The start of a span with about this many paths, if those are in so many tiles that the index tells well enough.
    fn rough_part(
        &self,
        snapshot: &Snapshot,
        table: &dyn Table,
        span: Span,
        paths: usize,
    ) -> Option<Span> {
        const LEAST_TILES: usize = 16;
        let totals = snapshot.table(self.family);
        let depth = totals.paths().div_ceil(totals.prefixes().max(1)).max(1) as usize;
        let tiles = Some(paths / (depth * WIDTH)).filter(|&tiles| tiles >= LEAST_TILES)?;
        let later = table.start_of_later_tile(span.first, tiles);
        Some(Span {
            last: later.map_or(span.last, |later| later.min(span.last)),
            ..span
        })
    }

    /// Whether each prefix of the view's own table gives a row, and no other does.
    pub fn lists_every_prefix(&self, snapshot: &Snapshot) -> bool {
        let filter = &self.selector.filter;
        !filter.is_selective
            && filter.conditions.rank == Rank::Any
            && snapshot.beside(self.family).is_none()
    }

    /// As [`divide`](Self::divide), for one that lists every prefix. It stops at one that has changed, and so can count them.
    pub fn divide_counted(
        &mut self,
        snapshot: &mut Snapshot,
        paths: usize,
    ) -> Result<Option<(Span, LastGroup)>, QueryError> {
        let Some(whole) = self.take_free_span(snapshot)? else {
            return Ok(None);
        };
        let mut rest = snapshot
            .prepare(self.family, whole)
            .inspect_err(|_| self.rows.put_back(whole))?;
        let (mut taken, mut part) = (0, None);
        while let Some(stretch) = snapshot
            .plain_stretch(self.family, rest)
            .ok()
            .flatten()
            .filter(|_| taken < paths)
        {
            let stretch = stretch.limited(paths - taken);
            let (last, distinguisher) = (stretch.span().last, stretch.span().last.distinguisher());
            let earlier = stretch
                .keys
                .before(Span::of_distinguisher(self.family, distinguisher).first);
            let group = LastGroup {
                distinguisher,
                prefixes: (stretch.slots & !earlier).size() as u64,
            };
            part = Some((
                Span { last, ..whole },
                group.after(part.map(|(_, group)| group)),
            ));
            taken += stretch.slots.size() * stretch.columns.depth();
            rest = rest.after(last);
        }
        self.rows
            .put_back(part.map_or(whole, |(part, _)| whole.after(part.last)));
        Ok(part)
    }

    /// Takes its next span, unless it has rows to give first.
    fn take_free_span(&mut self, snapshot: &mut Snapshot) -> Result<Option<Span>, QueryError> {
        self.resume(snapshot)?;
        // A walk that went back has counted the own routes ahead of it already.
        let is_free = |span: &mut Span| Some(span.first) > self.selector.last_own;
        Ok(self
            .rows
            .is_drained()
            .then(|| self.rows.spans.pop_if(is_free))
            .flatten())
    }
}
