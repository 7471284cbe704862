//! The counters of one table, which are kept with each change.

use crate::Validity;
use crate::table::Struck;

/// What a table holds of one family.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub(crate) version: u64,
    /// The version of the last change that could alter any row. No token reaches back beyond it.
    pub(crate) basis: u64,
    pub(crate) paths: u64,
    by_validity: [u64; 4],
    pub(crate) prefixes: u64,
    pub(crate) bytes: usize,
}

impl Totals {
    /// The version of its last change. All tables draw their versions from one counter.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// How many paths it holds.
    pub fn paths(&self) -> u64 {
        self.paths
    }

    /// How many of its paths are in this state.
    pub fn paths_that_are(&self, validity: Validity) -> u64 {
        self.by_validity[validity as usize]
    }

    /// How many prefixes have a path.
    pub fn prefixes(&self) -> u64 {
        self.prefixes
    }

    /// The size of its tiles.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline(always)]
    pub(crate) fn count(&mut self, validity: Validity, change: i64) {
        self.paths = self.paths.wrapping_add_signed(change);
        let alike = &mut self.by_validity[validity as usize];
        *alike = alike.wrapping_add_signed(change);
    }

    /// Takes off the `paths` that have gone.
    pub(crate) fn count_out(&mut self, gone: &Struck, paths: u64) {
        // Without ROAs all are alike, and no route need be read.
        if self.paths_that_are(Validity::Unchecked) == self.paths {
            return self.count(Validity::Unchecked, -paths.cast_signed());
        }
        for path in &gone.loose {
            self.count(path.validity, -1);
        }
        for runs in &gone.runs {
            runs.for_each_route(&mut |route, paths| {
                self.count(route.validity(), -i64::from(paths))
            });
        }
    }
}
