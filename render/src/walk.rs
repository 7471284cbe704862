//! The one loop that turns a walk of the table into a reply.

use rib::{Afi, Cursor, Filter, Prefix, QueryError, Row, Scope, Snapshot, Tally};

use crate::json::ChunkNumber;
use crate::parts::Parts;
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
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

/// A walk that still needs its layout.
pub(crate) struct Source {
    pub context: Context,
    pub cursor: Cursor,
    /// The most prefixes.
    limit: Option<u64>,
    /// The last prefix of a page that is full.
    last_of_page: Option<Prefix>,
    /// What went wrong before the reply began.
    failure: Option<QueryError>,
}

impl Source {
    pub fn new(snapshot: Snapshot, scope: Scope, filter: Filter, limit: Option<u64>, now: u32) -> Source {
        let context = Context::new(snapshot, scope.afi, now);
        Source::of(Cursor::new(&context.snapshot, scope, filter), context, limit)
    }

    fn of(cursor: Cursor, context: Context, limit: Option<u64>) -> Source {
        Source { context, cursor, limit, last_of_page: None, failure: None }
    }

    /// Another for parts of its prefixes, which come after a row.
    pub fn fork(&self) -> Source {
        let Context { snapshot, afi, now, .. } = &self.context;
        Source::of(self.cursor.fork(), Context { has_rows: true, ..Context::new(snapshot.clone(), *afi, *now) }, None)
    }

    /// Takes the first step, and says whether that shows that it has no rows.
    pub fn starts_empty(&mut self) -> bool {
        self.failure = self.cursor.step(&mut self.context.snapshot).err();
        self.failure.is_none() && self.cursor.rows().is_empty()
    }

    /// The same source with no rows, for this reason.
    pub fn emptied(mut self, reason: &'static str) -> Source {
        self.context.why_empty = Some(reason);
        self.cursor.finish();
        self
    }

    /// Lets go of the present table, and of the prefixes that it is done with.
    pub fn pause(&mut self) {
        self.cursor.pause(&mut self.context.snapshot);
        if let Some(span) = self.cursor.remaining() {
            self.context.snapshot.narrow(span);
        }
    }

    pub fn laid_out<L: Layout>(mut self, layout: L) -> Box<dyn Reply> {
        if !L::SHOWS_BEST_OF_NEIGHBOR {
            self.cursor.ignore_best_of_neighbor();
        }
        if !layout.shows_best() {
            self.cursor.ignore_best();
        }
        Box::new(Walk { source: self, layout, has_begun: false, parts: Parts::default() })
    }

    /// A reply that `write` makes of what the walk adds up.
    pub fn tallied<T: Tally + Default + Send + 'static>(self, write: fn(&mut Vec<u8>, &Context, &T)) -> Box<dyn Reply> {
        Box::new(Tallied { source: self, tally: T::default(), write })
    }

    /// Writes the rows of the last step. Says whether it came to their end, or to that of the page.
    #[inline(always)]
    fn write_found(&mut self, out: &mut Vec<u8>, layout: &mut impl Layout) -> bool {
        let (context, mut rows) = (&mut self.context, self.cursor.rows());
        while let Some((row, following)) = rows.split_first().filter(|_| out.len() < CHUNK_BYTES) {
            if row.opens && Some(context.written.prefixes) == self.limit {
                context.next_after = self.last_of_page;
                self.cursor.finish();
                return true;
            }
            layout.row(out, context, row, following);
            context.has_rows = true;
            context.written.prefixes += u64::from(row.opens);
            context.written.paths += 1;
            context.written.refused += u64::from(row.refused);
            if Some(context.written.prefixes) == self.limit {
                self.last_of_page = Some(row.path.prefix);
            }
            rows = following;
        }
        let (written, is_at_end) = (self.cursor.rows().len() - rows.len(), rows.is_empty());
        self.cursor.consume(written);
        is_at_end
    }

    /// Writes rows as [`Reply::fill`] does. With `one_step` it stops at the first chance between two prefixes.
    pub fn write_rows(
        &mut self,
        out: &mut Vec<u8>,
        layout: &mut impl Layout,
        one_step: bool,
    ) -> Result<Progress, ReplyError> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.cursor.resume(&mut self.context.snapshot)?;
        self.context.chunk += 1;
        let mut slice = TimeSlice::default();
        while self.write_found(out, layout) {
            if self.cursor.is_finished() {
                self.context.written.own_paths += self.cursor.take_own_paths();
                return Ok(Progress::Done);
            }
            if one_step && self.cursor.is_between_prefixes() || slice.is_over() {
                break;
            }
            self.cursor.step(&mut self.context.snapshot)?;
        }
        Ok(Progress::More)
    }
}

struct Walk<L> {
    source: Source,
    layout: L,
    has_begun: bool,
    parts: Parts<L>,
}

impl<L: Layout> Reply for Walk<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.layout.begin(out, &self.source.context);
        }
        let progress = self.source.write_rows(out, &mut self.layout, self.parts.is_wished())?;
        if progress == Progress::More {
            self.source.pause();
        } else {
            self.source.context.written += self.parts.written();
            self.layout.end(out, &self.source.context);
        }
        Ok(progress)
    }

    fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
        let source = &mut self.source;
        let is_divisible = source.context.has_rows && source.limit.is_none() && source.cursor.is_divisible();
        self.parts.split(Some(source).filter(|_| is_divisible)?, &self.layout, bytes)
    }
}

struct Tallied<T> {
    source: Source,
    tally: T,
    write: fn(&mut Vec<u8>, &Context, &T),
}

impl<T: Tally + Send> Reply for Tallied<T> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        while !self.source.cursor.is_finished() {
            if slice.is_over() {
                self.source.pause();
                return Ok(Progress::More);
            }
            self.source.cursor.tally(&mut self.source.context.snapshot, &mut self.tally)?;
        }
        (self.write)(out, &self.source.context, &self.tally);
        Ok(Progress::Done)
    }
}
