//! The change feed: path lines with an `op`, then the token to go on from.

use rib::{Afi, Change, Changes, Delta, Snapshot};

use super::column::Columns;
use super::line::{Line, Ndjson};
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use crate::request::Request;
use crate::walk::Context;

/// How one round of the feed is written.
pub struct FeedStyle {
    /// The token of the snapshot.
    pub token: String,
    /// Whether lines are server-sent events.
    pub as_events: bool,
    /// Whether a round without changes says nothing at all.
    pub quiet: bool,
}

struct Feed {
    context: Context,
    changes: Changes,
    /// The first of the last step's changes that is not written yet.
    next: usize,
    columns: Columns,
    style: FeedStyle,
}

impl FeedStyle {
    #[inline(always)]
    fn line(&self, out: &mut Vec<u8>, op: &'static str, cells: impl FnOnce(&mut Line<'_, Ndjson>)) {
        out.extend_from_slice(if self.as_events { b"data: " } else { b"" });
        let mut line = Line::begin(out);
        line.word(key!("op"), Some(op));
        cells(&mut line);
        line.end();
        out.extend(self.as_events.then_some(b'\n'));
    }

    /// The line that tells a follower to start over from a dump.
    pub fn reset(&self, cause: &str) -> Vec<u8> {
        crate::reply::written(|out| self.line(out, "reset", |line| line.foreign(key!("error"), Some(cause))))
    }
}

impl Feed {
    fn sync(&self, out: &mut Vec<u8>) {
        if self.style.as_events {
            out.extend_from_slice(format!("id: {}\n", self.style.token).as_bytes());
        }
        self.style.line(out, "sync", |line| {
            line.foreign(key!("token"), Some(&self.style.token));
            let Context { snapshot, afi, .. } = &self.context;
            line.word(key!("viewState"), Some(snapshot.state(*afi).name()));
            line.foreign(key!("viewStateReason"), Some(&crate::caveats::reason(snapshot, *afi)));
        });
    }
}

impl Reply for Feed {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        loop {
            for change in &self.changes.found()[self.next..] {
                if out.len() >= CHUNK_BYTES {
                    return Ok(Progress::More);
                }
                let (op, row) = match change {
                    Change::Announce(row) => ("announce", row),
                    Change::Withdraw(row) => ("withdraw", row),
                };
                self.style.line(out, op, |line| self.columns.write(line, &self.context, row));
                (self.next, self.style.quiet) = (self.next + 1, false);
            }
            if self.changes.is_finished() {
                if !self.style.quiet {
                    self.sync(out);
                }
                return Ok(Progress::Done);
            }
            if slice.is_over() {
                return Ok(Progress::More);
            }
            self.next = 0;
            self.changes.step(&self.context.snapshot)?;
        }
    }
}

/// What turns the request's dump at the start of `delta` into its dump of `snapshot`.
pub fn changes(request: &Request, snapshot: Snapshot, afi: Afi, delta: Delta, style: FeedStyle) -> Box<dyn Reply> {
    let changes = Changes::new(&snapshot, delta, &request.query.scope(afi), request.query.filter.clone());
    Box::new(Feed { context: Context::new(snapshot, afi, 0), changes, next: 0, columns: Columns::of(request), style })
}
