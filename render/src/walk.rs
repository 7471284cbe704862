//! The one loop that turns a walk of the table into a reply.

use std::time::{Duration, Instant};

use rib::{Afi, Cursor, Filter, Row, Scope, Snapshot};

use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError};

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
    context: Context,
    cursor: Cursor,
}

impl Source {
    pub fn new(snapshot: Snapshot, scope: Scope, filter: Filter, now: u32) -> Source {
        let cursor = Cursor::new(&snapshot, scope, filter);
        Source { context: Context { snapshot, afi: scope.prefix().afi(), now, prefixes: 0, paths: 0 }, cursor }
    }

    /// Takes the first step, and says whether it found anything.
    pub fn starts_with_rows(&mut self) -> bool {
        self.cursor.step(&self.context.snapshot).is_ok() && !self.cursor.rows().is_empty()
    }

    /// The same source with no rows.
    pub fn emptied(mut self) -> Source {
        self.cursor.finish();
        self
    }

    pub fn laid_out(self, layout: impl Layout) -> Box<dyn Reply> {
        Box::new(Walk { source: self, layout, begun: false, next_row: 0 })
    }
}

struct Walk<L> {
    source: Source,
    layout: L,
    begun: bool,
    /// The first row of the cursor's that is not written yet.
    next_row: usize,
}

impl<L: Layout> Reply for Walk<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        const TIME_SLICE: Duration = Duration::from_millis(1);
        let Source { context, cursor } = &mut self.source;
        if !std::mem::replace(&mut self.begun, true) {
            self.layout.begin(out, context);
        }
        let mut started = None;
        loop {
            while let Some((row, following)) = cursor.rows()[self.next_row..].split_first() {
                if out.len() >= CHUNK_BYTES {
                    return Ok(Progress::More);
                }
                self.layout.row(out, context, row, following);
                context.prefixes += u64::from(row.opens);
                context.paths += 1;
                self.next_row += 1;
            }
            if cursor.is_finished() {
                self.layout.end(out, context);
                return Ok(Progress::Done);
            }
            if started.get_or_insert_with(Instant::now).elapsed() > TIME_SLICE {
                return Ok(Progress::More);
            }
            self.next_row = 0;
            cursor.step(&context.snapshot)?;
        }
    }
}
