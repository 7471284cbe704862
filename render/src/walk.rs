//! The one loop that turns a walk of the table into a reply.

use rib::{Afi, Cursor, Filter, Prefix, Row, Scope, Snapshot};

use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};

/// What a layout can see besides its row.
pub(crate) struct Context {
    pub snapshot: Snapshot,
    pub afi: Afi,
    /// The time of the request, in seconds since 1970.
    pub now: u32,
    /// The prefixes begun before the present row.
    pub prefixes: u64,
    /// The rows before the present one.
    pub paths: u64,
    /// Once a limit has ended the walk before its last prefix, the prefix that the next page comes after.
    pub next_after: Option<Prefix>,
    /// Why it lists nothing, if that is not for lack of matching paths.
    pub why_empty: Option<&'static str>,
    /// The router's own routes that the walk passed. It is known at the end.
    own_paths: u64,
}

impl Context {
    pub fn new(snapshot: Snapshot, afi: Afi, now: u32) -> Context {
        Context { snapshot, afi, now, prefixes: 0, paths: 0, next_after: None, why_empty: None, own_paths: 0 }
    }

    /// All paths of the table, listed or not.
    pub fn all_paths(&self) -> u64 {
        self.snapshot.table(self.afi).paths() + self.own_paths
    }
}

/// One way to write rows. It is chosen once for a reply, and compiled into a loop of its own.
pub(crate) trait Layout: Send + 'static {
    fn begin(&mut self, _out: &mut Vec<u8>, _context: &Context) {}

    /// Writes `row`. `following` begins with the other rows of its prefix that are still to come.
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, following: &[Row]);

    fn end(&mut self, _out: &mut Vec<u8>, _context: &Context) {}
}

/// A walk that still needs its layout.
pub(crate) struct Source {
    pub context: Context,
    pub cursor: Cursor,
    /// The most prefixes.
    limit: u64,
}

impl Source {
    pub fn new(snapshot: Snapshot, scope: &Scope, filter: Filter, limit: Option<u64>, now: u32) -> Source {
        let cursor = Cursor::new(&snapshot, scope, filter);
        Source { context: Context::new(snapshot, scope.afi, now), cursor, limit: limit.unwrap_or(u64::MAX) }
    }

    /// Takes the first step, and says whether it found anything.
    pub fn starts_with_rows(&mut self) -> bool {
        self.cursor.step(&self.context.snapshot).is_ok() && !self.cursor.rows().is_empty()
    }

    /// The same source with no rows, for this reason.
    pub fn emptied(mut self, reason: &'static str) -> Source {
        self.context.why_empty = Some(reason);
        self.cursor.finish();
        self
    }

    pub fn laid_out(self, layout: impl Layout) -> Box<dyn Reply> {
        Box::new(Walk { source: self, layout, begun: false, next_row: 0, last: None })
    }
}

struct Walk<L> {
    source: Source,
    layout: L,
    begun: bool,
    /// The first row of the cursor's that is not written yet.
    next_row: usize,
    /// The last prefix of a page that is full.
    last: Option<Prefix>,
}

impl<L: Layout> Reply for Walk<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let Source { context, cursor, limit } = &mut self.source;
        if !std::mem::replace(&mut self.begun, true) {
            self.layout.begin(out, context);
        }
        let mut slice = TimeSlice::default();
        loop {
            while let Some((row, following)) = cursor.rows()[self.next_row..].split_first() {
                if out.len() >= CHUNK_BYTES {
                    return Ok(Progress::More);
                }
                if context.prefixes == *limit && row.opens {
                    context.next_after = self.last;
                    break;
                }
                self.layout.row(out, context, row, following);
                context.prefixes += u64::from(row.opens);
                context.paths += 1;
                self.next_row += 1;
                if context.prefixes == *limit {
                    self.last = Some(row.path.prefix);
                }
            }
            if cursor.is_finished() || context.next_after.is_some() {
                context.own_paths = cursor.own_paths();
                self.layout.end(out, context);
                return Ok(Progress::Done);
            }
            if slice.is_over() {
                return Ok(Progress::More);
            }
            self.next_row = 0;
            cursor.step(&context.snapshot)?;
        }
    }
}
