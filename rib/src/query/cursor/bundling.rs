//! Steps that give matching paths in bundles, for a reader that counts them by what they have.

use super::{Cursor, PATHS_PER_SEARCH};
use crate::table::Stretch;
use crate::{Bundle, Destination, Lost, Part, QueryError, Row, Snapshot, Span};

/// The matching paths of up to 64 neighbouring prefixes, which are in no other step. A bit stands for each prefix.
#[derive(Clone, Copy)]
pub struct Bundles<'a> {
    snapshot: &'a Snapshot,
    stretch: Stretch<'a>,
    /// In any order.
    pub list: &'a [Bundle],
}

impl Bundle {
    /// The bits of its prefixes. Never 0.
    #[inline(always)]
    pub fn prefixes(&self) -> u64 {
        self.slots.bits()
    }
}

impl Bundles<'_> {
    /// The path that a bundle has to the lowest of some of its prefixes. It is not ranked.
    #[inline(always)]
    pub fn row(&self, bundle: &Bundle, prefixes: u64) -> Row {
        let place = self.stretch.keys.place(prefixes.trailing_zeros() as usize);
        Row::unranked(
            self.snapshot,
            place.path((bundle.peer, bundle.path_id), bundle.route, bundle.is_stale),
        )
    }

    /// The prefix that a bit stands for.
    #[inline(always)]
    pub fn prefix(&self, bit: usize) -> Destination {
        self.stretch.keys.place(bit).prefix
    }

    /// Fetches one part of the attributes of each, which is about to be read.
    #[inline(always)]
    pub fn warm(&self, part: Part) {
        if let Some(pages) = self.snapshot.access.pages() {
            pages
                .of(part)
                .warm_all(self.list.iter().map(|bundle| bundle.attrs().part(part)));
        }
    }
}

/// The prefixes that a step has found bundles for.
pub struct Bundled(Span);

impl Cursor {
    /// Takes a step as [`step`](Self::step) does, but finds bundles in place of rows where it can.
    pub fn step_in_bundles(
        &mut self,
        snapshot: &mut Snapshot,
    ) -> Result<Option<Bundled>, QueryError> {
        if self.selector.filter.needs_rows() {
            return self.step(snapshot).map(|()| None);
        }
        let mut bundled = None;
        self.walk(snapshot, |cursor, snapshot, span| {
            let Some(stretch) = snapshot.plain_stretch(cursor.family, span)? else {
                return cursor.search_prefixes(snapshot, span);
            };
            let stretch = stretch.limited(cursor.step_size(PATHS_PER_SEARCH));
            let (slots, seen) = cursor.matching(snapshot, stretch)?;
            bundled = (!slots.is_empty()).then_some(Bundled(stretch.span()));
            Ok((span.after(stretch.span().last), seen))
        })?;
        Ok(bundled)
    }

    /// Whether it is worth walking beside others in short ranges, by [`horizon`](Self::horizon) and [`stop_at`](Self::stop_at).
    pub fn keeps_pace(&self, snapshot: &Snapshot) -> bool {
        let filter = &self.selector.filter;
        self.family.is_unicast()
            && snapshot.time().is_none()
            && !filter.hint.has_origins()
            && !filter.needs_rows()
    }

    /// Where its next so many prefixes end, as the present table has them. `None` at the end of the walk.
    pub fn horizon(
        &mut self,
        snapshot: &mut Snapshot,
        prefixes: usize,
    ) -> Result<Option<Destination>, QueryError> {
        self.resume(snapshot)?;
        let Some(&span) = self.rows.spans.last() else {
            return Ok(None);
        };
        // The paths that have gone, and those of a companion, end where a reader's room for them does.
        let mut span = snapshot.prepare(self.family, span)?;
        for table in snapshot
            .access
            .pasts()?
            .iter()
            .filter_map(|past| past.table())
        {
            let mut rest = span;
            let mut wanted = prefixes;
            while let Some(mut stretch) = table.stretch(rest) {
                stretch.slots = stretch.slots.first(wanted);
                wanted -= stretch.slots.size();
                rest = rest.after(stretch.span().last);
                if wanted == 0 {
                    span.last = stretch.span().last;
                    break;
                }
            }
        }
        Ok(Some(span.last))
    }

    /// Keeps its next step from going beyond a prefix. Returns `false` if it is beyond that already.
    pub fn stop_at(&mut self, last: Destination) -> bool {
        let Some(next) = self.rows.spans.pop_if(|next| next.first <= last) else {
            return false;
        };
        let last = last.min(next.last);
        self.rows.put_back(next.after(last));
        self.rows.put_back(Span { last, ..next });
        true
    }

    /// Those of the last step. They can be read until it pauses.
    pub fn bundles<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        Bundled(span): Bundled,
    ) -> Result<Bundles<'a>, QueryError> {
        let stretch = snapshot
            .plain_stretch(self.family, span)?
            .ok_or(Lost::NoPaths)?;
        Ok(Bundles {
            snapshot,
            stretch,
            list: &self.selector.filter.selected,
        })
    }
}
