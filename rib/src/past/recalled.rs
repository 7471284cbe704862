//! Reads a stored table, an excerpt at a time.

use std::sync::Arc;

use super::Lost;
use crate::table::{Probe, Sighting};
use crate::{
    AttrId, Attrs, Demand, Destination, Excerpt, Family, Path, Span, Stored, StoredTable, ViewId,
};

pub(crate) struct Recalled {
    stored: Arc<Stored>,
    view: ViewId,
    table: Box<dyn StoredTable>,
    /// Its paths then only stand for others, and are neither ranked nor validated.
    is_census: bool,
    excerpt: Excerpt,
    /// The prefixes that the excerpt has all paths of.
    loaded: Option<Span>,
}

impl Recalled {
    /// `number` is 0 for a view, and 1 for its companion.
    pub fn new(
        stored: Arc<Stored>,
        view: ViewId,
        family: Family,
        number: u32,
        demand: &Demand,
    ) -> Recalled {
        Recalled {
            table: stored.tables.open(view, family, demand),
            is_census: matches!(demand, Demand::Census(..)),
            stored,
            view,
            excerpt: Excerpt::new(number),
            loaded: None,
        }
    }

    pub fn attrs(&self, id: AttrId) -> Option<Attrs<'_>> {
        self.excerpt.attrs(id)
    }

    pub fn prepare(&mut self, span: Span) -> Result<Span, Lost> {
        if span.is_empty() {
            return Ok(span);
        }
        let loaded = match self
            .loaded
            .take()
            .filter(|loaded| loaded.contains(span.first))
        {
            Some(loaded) => loaded,
            None => {
                let Stored { catalog, rpki, .. } = &*self.stored;
                self.excerpt.clear();
                let loaded = self.table.read(span, &mut self.excerpt)?;
                if !self.is_census {
                    self.excerpt.complete(
                        catalog.view(self.view),
                        rpki.roas.as_deref(),
                        catalog.version as u32,
                    );
                }
                loaded
            }
        };
        self.loaded = Some(loaded);
        Ok(Span {
            last: loaded.last.min(span.last),
            ..span
        })
    }

    pub fn foresee(&mut self, targets: Vec<Destination>) -> Result<(), Lost> {
        self.table.foresee(targets)
    }

    fn paths_in(&self, span: Span) -> &[Path] {
        let later = self.excerpt.from(span);
        &later[..later.partition_point(|path| path.prefix <= span.last)]
    }

    pub fn read(&self, span: Span, enough: usize, paths: &mut Vec<Path>) -> Span {
        let last = self
            .paths_in(span)
            .get(enough.saturating_sub(1))
            .map_or(span.last, |path| path.prefix);
        paths.extend_from_slice(self.paths_in(Span { last, ..span }));
        span.after(last)
    }

    pub fn search(&self, span: Span, probe: &dyn Probe) -> Sighting {
        let mut prefixes = self.paths_in(span).iter().map(|path| path.prefix);
        prefixes
            .find(|&prefix| probe.matches(prefix))
            .map_or(Sighting::Nothing, Sighting::Found)
    }

    pub fn longest_match(&mut self, target: Destination) -> Result<Option<Destination>, Lost> {
        for prefix in (0..=target.ip().length())
            .rev()
            .map(|length| target.shortened(length))
        {
            let span = self.prepare(Span::only(prefix))?;
            if !self.paths_in(span).is_empty() {
                return Ok(Some(prefix));
            }
        }
        Ok(None)
    }
}
