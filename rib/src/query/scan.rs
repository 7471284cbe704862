//! A walk that neither filters nor ranks, for a reader that copies a table.

use crate::{Family, Lost, Path, Snapshot, Span};

const PATHS_PER_STEP: usize = 2048;
/// By how many paths the fetching of sets is ahead.
const LEAD: usize = 24;

/// All paths of one family of a view, by prefix.
pub struct Scan {
    rest: Span,
    paths: [Vec<Path>; 2],
    fetches_sets: bool,
}

impl Scan {
    /// One before the first path.
    pub fn new(family: Family) -> Scan {
        Scan {
            rest: Span::all(family),
            paths: Default::default(),
            fetches_sets: true,
        }
    }

    /// The same for a reader that needs the attributes of few paths.
    pub fn seldom_reading_sets(self) -> Scan {
        Scan {
            fetches_sets: false,
            ..self
        }
    }

    /// Passes on the next paths, and gives them up. Says whether there are more.
    pub fn step(
        &mut self,
        snapshot: &mut Snapshot,
        mut each: impl FnMut(&Snapshot, &Path),
    ) -> Result<bool, Lost> {
        let family = self.rest.first.family();
        let prepared = snapshot.prepare(family, self.rest)?;
        self.rest.first = snapshot
            .read(family, prepared, PATHS_PER_STEP, &mut self.paths)?
            .first;
        let fetched = if self.fetches_sets {
            &self.paths[0][..]
        } else {
            &[]
        };
        let mut ahead = fetched.iter().map(|path| path.attrs);
        snapshot.warm_sets(ahead.by_ref().take(LEAD));
        for path in &self.paths[0] {
            snapshot.warm_sets(ahead.next());
            each(snapshot, path);
        }
        snapshot.access.pause();
        snapshot.narrow(self.rest);
        Ok(!self.rest.is_empty())
    }
}
