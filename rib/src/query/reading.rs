//! What the walks need of a snapshot during a step.

use crate::past::{Lost, Past};
use crate::snapshot::Purpose;
use crate::table::{Probe, Sighting, Stretch, Table};
use crate::{AttrId, Destination, Distinguisher, Family, Path, Prefix, Snapshot, Span, WARM_BATCH};

impl Snapshot {
    /// Begins a step in one family, unless one is under way. Says whether the handles of the last are void.
    pub fn resume(&mut self, family: Family) -> Result<bool, Lost> {
        let views = [
            Some(self.id),
            self.beside(family).map(|companion| companion.id),
        ];
        self.access.resume(family, views)
    }

    /// Gives up the paths of every other family.
    pub fn keep_only(&mut self, family: Family) {
        for other in Family::ALL.into_iter().filter(|&other| other != family) {
            self.access.leases[other] = None;
        }
    }

    /// Gives up the paths outside a span, also for the clones that are made of it from now on.
    pub fn narrow(&mut self, span: Span) {
        self.access.narrow(span, self.views());
    }

    /// Makes ready to read the start of `span`, and returns that part of it. Earlier handles may become void.
    pub(super) fn prepare(&mut self, family: Family, span: Span) -> Result<Span, Lost> {
        self.resume(family)?;
        let ([view, companion], pages) = self.access.pasts_mut()?;
        companion.prepare(view.prepare(span, pages)?, pages)
    }

    /// The first prefixes of a prepared span, if they can be read straight from the table.
    pub(super) fn plain_stretch(
        &self,
        family: Family,
        span: Span,
    ) -> Result<Option<Stretch<'_>>, Lost> {
        let [view, _] = self.access.pasts()?;
        Ok(if self.beside(family).is_none() {
            view.unchanged_stretch(span)
        } else {
            None
        })
    }

    /// Fills `paths` with the view's and the companion's from the start of a prepared span. Returns what is left of it.
    pub(super) fn read(
        &self,
        family: Family,
        span: Span,
        enough: usize,
        [paths, beside]: &mut [Vec<Path>; 2],
    ) -> Result<Span, Lost> {
        let [view, companion] = self.access.pasts()?;
        paths.clear();
        beside.clear();
        let rest = view.read(span, enough, paths);
        if self.beside(family).is_none() {
            return Ok(rest);
        }
        // The step ends where the first of the two tables has enough.
        let read = Span {
            last: paths
                .last()
                .filter(|_| !rest.is_empty())
                .map_or(span.last, |last| last.prefix),
            ..span
        };
        let first = companion.read(read, enough, beside).first.min(rest.first);
        paths.truncate(paths.partition_point(|path| path.prefix < first));
        Ok(Span { first, ..span })
    }

    /// Looks for the first prefix of `span` that matches. One that has changed is found whether it matches or not.
    pub(super) fn search(
        &mut self,
        family: Family,
        span: Span,
        probe: &dyn Probe,
    ) -> Result<Sighting, Lost> {
        self.search_pasts(family, span, |past, span| past.search(span, probe))
    }

    /// The same with a search of each present table's own.
    pub(super) fn search_tables(
        &mut self,
        family: Family,
        span: Span,
        search: impl Fn(&dyn Table, Span) -> Sighting,
    ) -> Result<Sighting, Lost> {
        self.search_pasts(family, span, |past, span| past.search_table(span, &search))
    }

    fn search_pasts(
        &mut self,
        family: Family,
        span: Span,
        search: impl Fn(&Past, Span) -> Sighting,
    ) -> Result<Sighting, Lost> {
        let prepared = self.prepare(family, span)?;
        let mut first = if prepared == span {
            Sighting::Nothing
        } else {
            Sighting::NothingBefore(prepared.last.successor())
        };
        for past in self.access.pasts()? {
            first = first.earlier(search(past, prepared));
        }
        Ok(first)
    }

    pub(super) fn has_paths_at(&mut self, prefix: Destination) -> Result<bool, Lost> {
        let (span, mut paths) = (
            self.prepare(prefix.family(), Span::only(prefix))?,
            Default::default(),
        );
        self.read(prefix.family(), span, 1, &mut paths)?;
        Ok(paths.iter().any(|paths| !paths.is_empty()))
    }

    /// The longest prefix with a row that contains `target`.
    pub(super) fn longest_match(
        &mut self,
        target: Destination,
    ) -> Result<Option<Destination>, Lost> {
        self.resume(target.family())?;
        let shows_own = self
            .beside(target.family())
            .is_some_and(|beside| beside.role == Purpose::LocRib { own_routes: true });
        let ([view, companion], pages) = self.access.pasts_mut()?;
        let among_own = if shows_own {
            companion.longest_match(target, pages)?
        } else {
            None
        };
        Ok(view.longest_match(target, pages)?.max(among_own))
    }

    /// Makes the lookups of a few dozen prefixes faster, if they follow at once.
    pub fn warm(
        &mut self,
        family: Family,
        prefixes: impl Iterator<Item = Prefix>,
    ) -> Result<(), Lost> {
        self.resume(family)?;
        let places = prefixes
            .filter(|_| !family.has_distinguishers())
            .map(|ip| Destination::new(family, Distinguisher::NONE, ip));
        let prefixes: arrayvec::ArrayVec<Destination, WARM_BATCH> =
            places.take(WARM_BATCH).collect();
        if let Some(table) = self.access.pasts()?[0].table() {
            table.warm(&prefixes, self.access.pages());
        }
        Ok(())
    }

    /// The same for thousands in a table of a past time, which then reads each of its parts once.
    pub(super) fn foresee(
        &mut self,
        family: Family,
        prefixes: impl Iterator<Item = Prefix>,
    ) -> Result<(), Lost> {
        self.resume(family)?;
        let places = prefixes.filter(|_| !family.has_distinguishers());
        let targets =
            Vec::from_iter(places.map(|ip| Destination::new(family, Distinguisher::NONE, ip)));
        for past in self.access.pasts_mut()?.0 {
            if let Past::Recalled(recalled) = past {
                recalled.foresee(targets.clone())?;
            }
        }
        Ok(())
    }

    /// Fetches sets that are about to be read.
    #[inline(always)]
    pub(super) fn warm_sets(&self, sets: impl IntoIterator<Item = AttrId>) {
        if let Some(pages) = self.access.pages() {
            sets.into_iter().for_each(|id| pages.warm(id));
        }
    }
}
