//! Steps that add paths up, and so need no rows.

use super::{Cursor, PATHS_PER_SEARCH};
use crate::best::Grade;
use crate::table::Stretch;
use crate::{AttrId, PlainPaths, QueryError, Snapshot, Span, Tally};

impl Cursor {
    /// Takes a step as [`step`](Self::step) does, but only tallies what it finds, which seldom needs a ranking.
    pub fn tally(
        &mut self,
        snapshot: &mut Snapshot,
        tally: &mut impl Tally,
    ) -> Result<(), QueryError> {
        // Without a filter, the shortlist is of the parts that the tally must read.
        if self.shortlist.is_being_made() && !self.selector.filter.is_selective {
            self.resume(snapshot)?;
            let pages = snapshot.access.open_pages()?;
            self.shortlist
                .make(pages, |_, attrs| tally.is_remarkable(attrs));
            return Ok(());
        }
        let needs_rows = self.selector.filter.needs_rows();
        self.walk(snapshot, |cursor, snapshot, span| {
            match snapshot.plain_stretch(cursor.family, span)? {
                Some(stretch) if !needs_rows => {
                    cursor.tally_stretch(snapshot, stretch, span, tally)
                }
                Some(stretch) => cursor.search_stretch(snapshot, stretch, span),
                None => cursor.search_prefixes(snapshot, span),
            }
        })?;
        for row in self.rows.pending() {
            if row.opens {
                tally.add_prefix(row.path.prefix);
            }
            tally.add_paths(snapshot, row.path.attrs, snapshot.paths_in(&row.path));
        }
        self.rows.consume(self.rows.pending().len());
        if self.shortlist.is_being_made() && !self.selector.filter.is_selective {
            self.preview(snapshot, tally)?;
        }
        Ok(())
    }

    fn tally_stretch<T: Tally>(
        &mut self,
        snapshot: &Snapshot,
        stretch: Stretch<'_>,
        span: Span,
        tally: &mut T,
    ) -> Result<(Span, usize), QueryError> {
        let stretch = stretch.limited(self.step_size(PATHS_PER_SEARCH));
        let (slots, seen) = if T::READS_ATTRIBUTES && !self.selector.filter.is_selective {
            (
                stretch.slots,
                self.tally_every_path(snapshot, stretch, tally)?,
            )
        } else {
            let found = self.matching(snapshot, stretch)?;
            for bundle in &self.selector.filter.selected {
                tally.add_paths(snapshot, bundle.attrs(), bundle.slots.size() as u64);
            }
            found
        };
        tally.add_prefixes(
            slots.size(),
            slots.map(|slot| stretch.keys.place(slot).prefix),
        );
        Ok((span.after(stretch.span().last), seen))
    }

    /// Takes what it can from grades, and reads the sets of the rest. Returns the number of paths.
    fn tally_every_path(
        &mut self,
        snapshot: &Snapshot,
        stretch: Stretch<'_>,
        tally: &mut impl Tally,
    ) -> Result<usize, QueryError> {
        let (remarkable, mut plain) = (self.shortlist.listed(), PlainPaths::default());
        let mut others: Vec<(AttrId, u64)> = Vec::with_capacity(256);
        stretch.columns.warm();
        for run in &stretch.columns.runs {
            for (route, slots) in run.stretches() {
                let paths = (slots & stretch.slots).size() as u64;
                if paths == 0 {
                    continue;
                }
                if remarkable.is_none_or(|listed| listed.has(route.attrs()))
                    || route.grade == Grade::UNUSUAL
                {
                    snapshot.warm_sets([route.attrs()]);
                    others.push((route.attrs(), paths));
                } else {
                    plain.paths += paths;
                    plain.total_hops += paths * u64::from(route.grade.hops());
                    plain.most_hops = plain.most_hops.max(route.grade.hops().into());
                }
            }
        }
        for loose in stretch
            .columns
            .loose
            .iter()
            .filter(|loose| stretch.slots.has(loose.slot.into()))
        {
            snapshot.warm_sets([loose.route.attrs()]);
            others.push((loose.route.attrs(), 1));
        }
        tally.add_plain_paths(plain);
        others
            .into_iter()
            .for_each(|(attrs, paths)| tally.add_paths(snapshot, attrs, paths));
        let seen = stretch.slots.size() * stretch.columns.depth();
        self.shortlist
            .observe(snapshot.access.open_pages()?, seen, 0);
        Ok(seen)
    }

    /// Shows the tally some sets from all over what is left, since a table's highest numbers may all be at its end.
    fn preview(&self, snapshot: &mut Snapshot, tally: &mut impl Tally) -> Result<(), QueryError> {
        const PLACES: usize = 128;
        const PATHS_PER_PLACE: usize = 64;
        let [span] = self.rows.spans[..] else {
            return Ok(());
        };
        let landmarks = snapshot.access.pasts()?[0]
            .table()
            .map(|table| table.landmarks(PLACES))
            .unwrap_or_default();
        let mut paths = Default::default();
        for first in landmarks
            .into_iter()
            .filter(|&landmark| span.contains(landmark))
        {
            let prepared = snapshot.prepare(self.family, Span { first, ..span })?;
            snapshot.read(self.family, prepared, PATHS_PER_PLACE, &mut paths)?;
            paths[0]
                .iter()
                .for_each(|path| tally.preview(snapshot.attrs(path.attrs)));
        }
        Ok(())
    }
}
