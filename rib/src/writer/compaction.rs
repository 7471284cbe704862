//! Gives memory back after most of a table has gone, step by step.
//!
//! What is left lies in tiles that are nearly empty, and each keeps a page of the allocator from being freed. So it is
//! copied into full tiles. No path changes, and no reader can tell.

use super::Writer;
use crate::{Destination, Family, Span, ViewId};

/// A smaller table is not worth it.
const LEAST_PEAK: u64 = 20_000;

/// The tiles of one table that are still to be made anew.
pub(super) struct Compaction {
    view: ViewId,
    next: Destination,
}

impl Writer {
    /// Looks at a table that has just lost so many paths.
    #[inline]
    pub(super) fn note_loss(&mut self, view: ViewId, family: Family, lost: u64) {
        let paths = self.catalog.view(view).table(family).paths();
        let peak = &mut self.contents[view.index()].peak_paths[family];
        *peak = (*peak).max(paths + lost);
        if *peak >= LEAST_PEAK && paths <= *peak / 3 {
            *peak = paths;
            self.compactions
                .retain(|job| (job.view, job.next.family()) != (view, family));
            self.compactions.push_back(Compaction {
                view,
                next: Span::all(family).first,
            });
        }
    }

    /// Takes one short step. Returns `false` if there was nothing to do.
    pub(super) fn compact(&mut self) -> bool {
        let Some(Compaction { view, next }) = self.compactions.pop_front() else {
            return self.attrs.compact();
        };
        let family = next.family();
        if self.catalog.view(view).table(family).paths() > 0 {
            let table = self.contents[view.index()].tables.get_mut(family);
            if let Some(next) = table.compact(next, &self.attrs.pages) {
                self.compactions.push_front(Compaction { view, next });
            }
            self.note_size(view, family);
        }
        true
    }
}
