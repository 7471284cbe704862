//! A walk that neither filters nor ranks, for a reader that copies a table.

use crate::{Afi, Lost, Path, Snapshot, Span};

const PATHS_PER_STEP: usize = 2048;

/// All paths of one family of a view, by prefix.
pub struct Scan {
    rest: Span,
    paths: [Vec<Path>; 2],
}

impl Scan {
    /// One before the first path.
    pub fn new(afi: Afi) -> Scan {
        Scan { rest: Span::all(afi), paths: Default::default() }
    }

    /// Passes on the next paths, and gives them up. Says whether there are more.
    pub fn step(&mut self, snapshot: &mut Snapshot, mut each: impl FnMut(&Snapshot, &Path)) -> Result<bool, Lost> {
        let afi = self.rest.first.afi();
        let prepared = snapshot.prepare(afi, self.rest)?;
        self.rest.first = snapshot.read(afi, prepared, PATHS_PER_STEP, &mut self.paths)?.first;
        self.paths[0].iter().for_each(|path| each(snapshot, path));
        snapshot.access.pause();
        snapshot.narrow(self.rest);
        Ok(!self.rest.is_empty())
    }
}
