//! The one loop that writes the rows of a cursor.

use rib::{Cursor, Destination, Filter, QueryError, Scope, Snapshot};

use crate::paths::{Context, Layout};
use crate::reply::{CHUNK_BYTES, Progress, ReplyError, TimeSlice};

/// A walk that still needs its layout.
pub struct Source {
    /// Its table, and what has been written.
    pub context: Context,
    /// Its place.
    pub cursor: Cursor,
    /// The most prefixes.
    limit: Option<u64>,
    /// The last prefix of a page that is full.
    last_of_page: Option<Destination>,
    /// What went wrong before the reply began.
    failure: Option<QueryError>,
}

impl Source {
    /// One that takes at most `limit` prefixes.
    pub fn new(
        snapshot: Snapshot,
        scope: Scope,
        filter: Filter,
        limit: Option<u64>,
        now: u32,
    ) -> Source {
        let context = Context::new(snapshot, scope.family, now);
        Source::of(
            Cursor::new(&context.snapshot, scope, filter),
            context,
            limit,
        )
    }

    pub(super) fn of(cursor: Cursor, context: Context, limit: Option<u64>) -> Source {
        Source {
            context,
            cursor,
            limit,
            last_of_page: None,
            failure: None,
        }
    }

    /// Another for parts of its prefixes, which come after a row.
    pub fn fork(&self) -> Source {
        let Context {
            snapshot,
            family,
            now,
            ..
        } = &self.context;
        Source::of(
            self.cursor.fork(),
            Context {
                has_rows: true,
                ..Context::new(snapshot.clone(), *family, *now)
            },
            None,
        )
    }

    /// Takes the first steps, and says whether they show that it has no rows.
    pub fn starts_empty(&mut self) -> bool {
        /// A step for each distinguisher. With more, the reply itself says that it has found nothing.
        const MOST_STEPS: usize = 1 << 15;
        for _ in 0..MOST_STEPS {
            self.failure = self.cursor.step(&mut self.context.snapshot).err();
            if self.failure.is_some() || !self.cursor.rows().is_empty() {
                return false;
            }
            if self.cursor.is_finished() {
                return true;
            }
        }
        false
    }

    /// Whether parts of its prefixes can be written on their own.
    pub fn is_divisible(&self) -> bool {
        // Cutting off a part must not wait, and a stored table would.
        self.context.has_rows
            && self.limit.is_none()
            && self.cursor.is_divisible()
            && self.context.snapshot.time().is_none()
    }

    /// Goes on after a pause, or begins.
    pub fn resume(&mut self) -> Result<(), QueryError> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.cursor.resume(&mut self.context.snapshot)
    }

    /// Lets go of the present table, and of the prefixes that it is done with.
    pub fn pause(&mut self) {
        self.cursor.pause(&mut self.context.snapshot);
        if let Some(span) = self.cursor.remaining() {
            self.context.snapshot.narrow(span);
        }
    }

    /// Writes the rows of the last step. Says whether it came to their end, or to that of the page.
    #[inline(always)]
    fn write_found(&mut self, out: &mut Vec<u8>, layout: &mut impl Layout) -> bool {
        let context = &mut self.context;
        let mut rows = self.cursor.rows();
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
        let written = self.cursor.rows().len() - rows.len();
        let is_at_end = rows.is_empty();
        self.cursor.consume(written);
        is_at_end
    }

    /// Writes rows as [`Reply::fill`](crate::Reply::fill) does. With `one_step` it stops at the first chance between two prefixes.
    pub fn write_rows(
        &mut self,
        out: &mut Vec<u8>,
        layout: &mut impl Layout,
        one_step: bool,
    ) -> Result<Progress, ReplyError> {
        self.resume()?;
        self.context.chunk += 1;
        let mut slice = TimeSlice::default();
        while self.write_found(out, layout) {
            if self.cursor.is_finished() {
                self.context.written.own_paths += self.cursor.take_own_paths();
                return Ok(Progress::Done);
            }
            if one_step && self.cursor.is_between_prefixes()
                || out.len() >= CHUNK_BYTES
                || slice.is_over()
            {
                break;
            }
            self.cursor.step(&mut self.context.snapshot)?;
            if let Some(distinguisher) = self.cursor.take_entered() {
                layout.enter(out, distinguisher);
            }
        }
        Ok(Progress::More)
    }
}
