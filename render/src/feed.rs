//! The change feed: path lines with an `op`, then the token to go on from.

use query::cells::Line;
use query::paths::{Columns, Context};
use query::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use query::{Column, Selection};
use rib::{Change, Changes, Expired, Family, Snapshot};

use crate::sinks::Ndjson;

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
    old: Context,
    new: Context,
    changes: Changes,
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
        query::reply::written(|out| {
            self.line(out, "reset", |line| {
                line.foreign(key!("error"), Some(cause))
            })
        })
    }
}

impl Feed {
    fn sync(&self, out: &mut Vec<u8>) {
        if self.style.as_events {
            out.extend_from_slice(format!("id: {}\n", self.style.token).as_bytes());
        }
        self.style.line(out, "sync", |line| {
            line.foreign(key!("token"), Some(&self.style.token));
            let Context {
                snapshot, family, ..
            } = &self.new;
            let status = query::status(snapshot, *family);
            line.word(key!("viewState"), Some(status.state.name()));
            line.foreign(key!("viewStateReason"), Some(&status.reason.text));
            line.list(
                key!("viewCaveats"),
                status.reason.caveats.iter(),
                |out, caveat| out.extend(caveat.code().bytes()),
            );
        });
    }
}

impl Feed {
    /// Writes the changes of the last step. Says whether it came to their end.
    fn write_found(&mut self, out: &mut Vec<u8>) -> bool {
        while let Some(change) = self.changes.found().first() {
            if out.len() >= CHUNK_BYTES {
                return false;
            }
            let (op, context, row) = match change {
                Change::Announce(row) => ("announce", &self.new, row),
                Change::Withdraw(row) => ("withdraw", &self.old, row),
            };
            self.style
                .line(out, op, |line| self.columns.write(line, context, row));
            self.style.quiet = false;
            self.changes.consume(1);
        }
        true
    }
}

impl Reply for Feed {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        self.changes
            .resume([&mut self.old.snapshot, &mut self.new.snapshot])?;
        while self.write_found(out) {
            if self.changes.is_finished() {
                if !self.style.quiet {
                    self.sync(out);
                }
                return Ok(Progress::Done);
            }
            if slice.is_over() {
                break;
            }
            self.changes
                .step([&mut self.old.snapshot, &mut self.new.snapshot])?;
        }
        self.changes
            .pause([&mut self.old.snapshot, &mut self.new.snapshot]);
        Ok(Progress::More)
    }
}

/// What turns the request's dump of one snapshot into its dump of a later one.
pub fn changes(
    selection: &Selection,
    named: Option<&[Column]>,
    [old, new]: [Snapshot; 2],
    family: Family,
    style: FeedStyle,
) -> Result<Box<dyn Reply>, Expired> {
    let columns = Columns::of(selection, named, family);
    let mut changes = Changes::new(
        [&old, &new],
        selection.query.scope(family),
        selection.query.filter.clone(),
    )?;
    changes.tells_stale = columns.list.contains(&Column::Stale);
    Ok(Box::new(Feed {
        old: Context::new(old, family, 0),
        new: Context::new(new, family, 0),
        changes,
        columns,
        style,
    }))
}
