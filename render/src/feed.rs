//! The change feed: path lines with an `op`, then the token to go on from.

use query::cells::Line;
use query::feed::Tables;
use query::paths::{Columns, Context};
use query::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use query::{Column, Selection};
use rib::{Change, Changes, Expired, Status};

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

/// The changes to one table.
struct TableChanges {
    old: Context,
    new: Context,
    changes: Changes,
    columns: Columns,
}

struct Feed {
    /// Those that are left, the next last.
    tables: Vec<TableChanges>,
    status: Option<Status>,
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
            if let Some(Status { state, reason, .. }) = &self.status {
                line.word(key!("viewState"), Some(state.name()));
                line.foreign(key!("viewStateReason"), Some(&reason.text));
                line.list(key!("viewCaveats"), reason.caveats.iter(), |out, caveat| {
                    out.extend(caveat.code().bytes())
                });
            }
        });
    }
}

impl TableChanges {
    /// Writes the changes of the last step. Says whether it came to their end.
    fn write_found(&mut self, out: &mut Vec<u8>, style: &mut FeedStyle) -> bool {
        while let Some(change) = self.changes.found().first() {
            if out.len() >= CHUNK_BYTES {
                return false;
            }
            let (op, context, row) = match change {
                Change::Announce(row) => ("announce", &self.new, row),
                Change::Withdraw(row) => ("withdraw", &self.old, row),
            };
            style.line(out, op, |line| self.columns.write(line, context, row));
            style.quiet = false;
            self.changes.consume(1);
        }
        true
    }

    fn fill(
        &mut self,
        out: &mut Vec<u8>,
        style: &mut FeedStyle,
        slice: &mut TimeSlice,
    ) -> Result<Progress, ReplyError> {
        self.changes
            .resume([&mut self.old.snapshot, &mut self.new.snapshot])?;
        while self.write_found(out, style) {
            if self.changes.is_finished() {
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

impl Reply for Feed {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        while let Some(table) = self.tables.last_mut() {
            if table.fill(out, &mut self.style, &mut slice)? == Progress::More {
                return Ok(Progress::More);
            }
            self.tables.pop();
        }
        if !self.style.quiet {
            self.sync(out);
        }
        Ok(Progress::Done)
    }
}

/// What turns a selection's dump of some tables into its dump of the same ones later, whose state is `status`.
pub fn changes(
    selection: &Selection,
    named: Option<&[Column]>,
    [old, new]: [&Tables; 2],
    status: Option<Status>,
    style: FeedStyle,
) -> Result<Box<dyn Reply>, Expired> {
    new.check_follows(old.token)?;
    let mut tables = Vec::new();
    for ((old, _), &(ref new, family)) in old.each.iter().zip(&new.each).rev() {
        let columns = Columns::of(selection, named, family);
        let mut changes = Changes::new(
            [old, new],
            selection.query.scope(family),
            selection.query.filter.clone(),
        )?;
        changes.tells_stale = columns.list.contains(&Column::Stale);
        let [old, new] = [old, new].map(|view| Context::new(view.clone(), family, 0));
        tables.push(TableChanges {
            old,
            new,
            changes,
            columns,
        });
    }
    Ok(Box::new(Feed {
        tables,
        status,
        style,
    }))
}
