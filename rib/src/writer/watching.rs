//! Tells the watches of each change. The table has it by then, and the sets of the paths that went are still there.

use super::{Contents, Writer};
use crate::table::{Stored, Struck, Table};
use crate::watch::{Judged, Partner, Tables, Watches, partner_of};
use crate::{Family, Fate, Path, ViewId};

impl Tables for Vec<Contents> {
    fn table(&self, view: ViewId, family: Family) -> &dyn Table {
        self[view.index()].tables.get(family)
    }
}

impl Writer {
    #[inline(always)]
    fn watching(&mut self, id: ViewId, family: Family) -> (&mut Watches, Judged<'_>, &dyn Table) {
        let view = self.catalog.view(id);
        let beside = |id: ViewId| Partner {
            id,
            view: self.catalog.view(id),
            table: self.contents[id.index()].tables.get(family),
        };
        let judged = Judged {
            id,
            view,
            attrs: &self.attrs,
            partner: partner_of(view).map(beside),
            catalog: &self.catalog,
            tables: &self.contents,
        };
        (
            &mut self.watches,
            judged,
            self.contents[id.index()].tables.get(family),
        )
    }

    /// One path has gone, or has become `new`.
    pub(super) fn watch_change(&mut self, id: ViewId, old: &Path, new: Option<&Path>) {
        if self.watches.are_on(id, old.prefix.family()) {
            let (watches, judged, table) = self.watching(id, old.prefix.family());
            watches.note(judged, [Some(old), new]);
            watches.settle(judged, table);
        }
    }

    /// Some were announced, with these outcomes.
    pub(super) fn watch_announced(
        &mut self,
        (id, family): (ViewId, Family),
        paths: &[Path],
        outcomes: &[Stored],
    ) {
        let (watches, judged, table) = self.watching(id, family);
        for (path, outcome) in paths.iter().zip(outcomes) {
            match outcome {
                Stored::Added(_) => watches.note(judged, [None, Some(path)]),
                Stored::Replaced(old) => watches.note(judged, [Some(old), Some(path)]),
                Stored::Unchanged => {}
            }
        }
        watches.settle(judged, table);
    }

    /// Those of a peer have met a fate.
    pub(super) fn watch_struck(
        &mut self,
        (id, family): (ViewId, Family),
        struck: &Struck,
        fate: Fate,
    ) {
        if !self.watches.are_on(id, family) || !fate.removes() && !self.watches.read_staleness() {
            return;
        }
        let (watches, judged, table) = self.watching(id, family);
        struck.for_each(family, |old| {
            let new = (!fate.removes()).then(|| Path {
                is_stale: fate == Fate::MarkStale,
                ..*old
            });
            watches.note(judged, [Some(old), new.as_ref()]);
        });
        watches.settle(judged, table);
    }

    /// Takes one short step of the pass that counts watches anew. Returns `false` if there is none.
    pub fn count_watches(&mut self) -> bool {
        const MOST_WORK: usize = 8192;
        let mut work = 0;
        while let Some((view, from)) = self.watches.frontier().filter(|_| work < MOST_WORK) {
            if view.index() >= self.contents.len() {
                self.watches.end_pass();
                return true;
            }
            let (watches, judged, table) = self.watching(view, from.family());
            work += watches.count_on(judged, table, from);
        }
        work > 0
    }
}
