//! A way to write rows, and what it knows besides them.

use rib::{Afi, Prefix, Row, Snapshot};

use crate::json::ChunkNumber;
use crate::request::Refusal;

/// What has been written.
#[derive(Clone, Copy, Default)]
pub(crate) struct Written {
    pub prefixes: u64,
    pub paths: u64,
    /// Those of them that a policy refused.
    pub refused: u64,
    /// The router's own routes that the walk passed, written or not.
    pub own_paths: u64,
}

impl std::ops::AddAssign for Written {
    fn add_assign(&mut self, other: Written) {
        self.prefixes += other.prefixes;
        self.paths += other.paths;
        self.refused += other.refused;
        self.own_paths += other.own_paths;
    }
}

/// What a layout can see besides its row.
pub(crate) struct Context {
    pub snapshot: Snapshot,
    pub afi: Afi,
    /// The time of the request, in seconds since 1970.
    pub now: u32,
    /// Whether a row has come before the present one.
    pub has_rows: bool,
    /// That of the buffer that rows go to.
    pub chunk: ChunkNumber,
    /// It is whole only at the end.
    pub written: Written,
    /// Once a limit has ended the walk before its last prefix, the prefix that the next page comes after.
    pub next_after: Option<Prefix>,
    /// Why it lists nothing, if that is not for lack of matching paths.
    pub why_empty: Option<&'static str>,
}

impl Context {
    pub fn new(mut snapshot: Snapshot, afi: Afi, now: u32) -> Context {
        snapshot.keep_only(afi);
        Context {
            snapshot,
            afi,
            now,
            has_rows: false,
            chunk: 0,
            written: Written::default(),
            next_after: None,
            why_empty: None,
        }
    }

    /// The refusal of a lookup that has found nothing.
    pub fn no_route(&self, target: Prefix) -> Refusal {
        let (state, _, reason) = self.snapshot.status(self.afi);
        Refusal::NoRoute(target, state, reason.into())
    }

    /// All paths of the table, listed or not.
    pub fn all_paths(&self) -> u64 {
        self.snapshot.table(self.afi).paths() + self.written.own_paths
    }
}

/// One way to write rows. It is chosen once for a reply, and compiled into a loop of its own.
pub(crate) trait Layout: Send + Sized + 'static {
    /// Whether it says which paths are the best from their neighbouring AS.
    const SHOWS_BEST_OF_NEIGHBOR: bool = false;

    /// Whether it says which path is the best, or how many a prefix has.
    fn shows_best(&self) -> bool {
        true
    }

    fn begin(&mut self, _out: &mut Vec<u8>, _context: &Context) {}

    /// Writes `row`. `following` begins with the other rows of its prefix that are still to come.
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, following: &[Row]);

    fn end(&mut self, _out: &mut Vec<u8>, _context: &Context) {}

    /// Another that can write later prefixes. `None` if what it writes depends on the prefixes before.
    fn fork(&self) -> Option<Self> {
        None
    }
}
