//! A way to write rows, and what it knows besides them.

use rib::{Destination, Distinguisher, Family, Prefix, Row, Snapshot};

use crate::Refusal;

/// It changes whenever the buffer may have been emptied.
pub type ChunkNumber = u64;

/// What has been written.
#[derive(Clone, Copy, Default)]
pub struct Written {
    /// The prefixes.
    pub prefixes: u64,
    /// Their paths.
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
pub struct Context {
    /// The view.
    pub snapshot: Snapshot,
    /// The family of its table.
    pub family: Family,
    /// The time of the request, in seconds since 1970.
    pub now: u32,
    /// Whether a row has come before the present one.
    pub has_rows: bool,
    /// That of the buffer that rows go to.
    pub chunk: ChunkNumber,
    /// It is whole only at the end.
    pub written: Written,
    /// Once a limit has ended the walk before its last prefix, the prefix that the next page comes after.
    pub next_after: Option<Destination>,
    /// See [`Document::is_command`](crate::Document::is_command).
    pub is_command: bool,
    /// Whether the command names a distinguisher.
    pub is_of_one_distinguisher: bool,
    /// Whether it names a type of EVPN route.
    pub is_of_one_type: bool,
}

impl Context {
    /// That before the first row of a table.
    pub fn new(mut snapshot: Snapshot, family: Family, now: u32) -> Context {
        snapshot.keep_only(family);
        Context {
            snapshot,
            family,
            now,
            has_rows: false,
            chunk: 0,
            written: Written::default(),
            next_after: None,
            is_command: false,
            is_of_one_distinguisher: false,
            is_of_one_type: false,
        }
    }

    /// Whether FRR's formats tell what the ASPAs say. Without a role they would only differ from FRR's own.
    #[inline(always)]
    pub fn verifies(&self) -> bool {
        let verifier = self.snapshot.verifier();
        verifier.aspas.is_some() && self.family.is_unicast() && !verifier.roles.is_empty()
    }

    /// The refusal of a lookup that has found nothing.
    pub fn no_route(&self, target: Prefix) -> Refusal {
        Refusal::NoRoute(target, crate::status(&self.snapshot, self.family))
    }

    /// Why a policy refused a row, if one did.
    pub fn filtered_reason(&self, row: &Row) -> Option<&'static str> {
        let here = || {
            rib::Bogon::of(
                row.path.prefix.ip(),
                self.snapshot.attrs(row.path.attrs).as_path(),
            )
        };
        let is_local = self.snapshot.info().monitored.is_none();
        row.refused.then(|| {
            here()
                .filter(|_| is_local)
                .map_or("the router's policy", crate::spelling::bogon)
        })
    }

    /// All paths of the table, listed or not. To FRR, each distinguisher is a table.
    pub fn all_paths(&self) -> u64 {
        if self.is_of_one_distinguisher {
            return self.written.paths;
        }
        self.snapshot.table(self.family).paths() + self.written.own_paths
    }
}

/// One way to write rows. It is chosen once for a reply, and compiled into a loop of its own.
pub trait Layout: Send + Sized + 'static {
    /// Whether it says which paths are the best from their neighbouring AS.
    const SHOWS_BEST_OF_NEIGHBOR: bool = false;

    /// Whether it says how many paths the table has.
    const SHOWS_ALL_PATHS: bool = true;

    /// Whether it says which path is the best, or how many a prefix has.
    fn shows_best(&self) -> bool {
        true
    }

    /// Whether it names the distinguishers that have no matching row too, if it answers a command.
    fn names_every_distinguisher(&self) -> bool {
        false
    }

    /// The walk has come to a distinguisher. It is told only if it names every one.
    fn enter(&mut self, _out: &mut Vec<u8>, _distinguisher: Distinguisher) {}

    /// Writes what comes before the first row.
    fn begin(&mut self, _out: &mut Vec<u8>, _context: &Context) {}

    /// Writes `row`. `following` begins with the other rows of its prefix that are still to come.
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, following: &[Row]);

    /// Writes what comes after the last.
    fn end(&mut self, _out: &mut Vec<u8>, _context: &Context) {}

    /// Another that can write later prefixes. `None` if what it writes depends on the prefixes before.
    fn fork(&self) -> Option<Self> {
        None
    }

    /// Whether a fork must be told which distinguisher it goes on from.
    fn follows_distinguishers(&self) -> bool {
        false
    }

    /// Lets such a fork go on from where this stands, and skips the prefixes that it is given.
    fn hand_over(&mut self, _fork: &mut Self, _skipped: rib::LastGroup) {}
}
