//! Steps that give matching paths in bundles, for a reader that counts them by what they have.

use super::{Cursor, PATHS_PER_SEARCH};
use crate::table::Stretch;
use crate::{Bundle, Lost, QueryError, Row, Snapshot, Span};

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

    /// Fetches the attributes of one, which are about to be read.
    #[inline(always)]
    pub fn warm(&self, bundle: &Bundle) {
        self.snapshot.warm_sets([bundle.attrs()]);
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
