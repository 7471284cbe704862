//! BGP against the kernel: a merge of the best paths of a view with the routes of a table.

mod compare;
mod output;

use query::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use rib::fib::{Fib, MAIN_TABLE, Walk};
use rib::{Completeness, Cursor, Filter, Rank, Reason, Snapshot, Status};

use self::compare::{Best, Comparer};
use self::output::Output;
use super::{Mirror, Refusal, Request};

/// The kernel's side takes at most this many prefixes before the clock is read.
const PREFIXES_PER_STEP: usize = 256;

struct Diff {
    snapshot: Snapshot,
    cursor: Cursor,
    fib: Fib,
    walk: Walk,
    comparer: Comparer,
    output: Output,
    has_begun: bool,
}

/// The worse of the two sides.
fn status(mirror: &Mirror, snapshot: &Snapshot, request: &Request) -> Status {
    let (bgp, kernel) = (query::status(snapshot, request.family()), &mirror.status);
    let text = format!(
        "BGP: {}; the kernel: {}",
        bgp.reason.text, kernel.reason.text
    );
    let is_bgp_worse = bgp.state > kernel.state || kernel.state == Completeness::Synced;
    let since = if is_bgp_worse {
        bgp.since
    } else {
        kernel.since
    };
    Status::new(
        bgp.state.max(kernel.state),
        since,
        Reason::doubt(bgp.reason.caveats | kernel.reason.caveats, text),
    )
}

/// The reply to a request for the differences of one table, and how far it can be trusted.
pub fn diff(
    request: &Request,
    mirror: Mirror,
    snapshot: Snapshot,
) -> Result<(Box<dyn Reply>, Status), Refusal> {
    if !mirror.is_read {
        return Err(mirror.unread());
    }
    let table = request
        .sections(&mirror)?
        .first()
        .map_or(MAIN_TABLE, |section| section.table);
    let (scope, status) = (
        request.query.scope(request.family()),
        status(&mirror, &snapshot, request),
    );
    let diff = Diff {
        walk: Walk::new(&mirror.fib, table, &scope),
        cursor: Cursor::new(
            &snapshot,
            scope,
            Filter {
                rank: Rank::Best,
                ..request.query.filter.clone()
            },
        ),
        snapshot,
        fib: mirror.fib,
        comparer: Comparer::new(table, request),
        output: Output::new((!request.count).then_some(request.format), status.clone()),
        has_begun: false,
    };
    Ok((Box::new(diff), status))
}

impl Diff {
    /// Takes the kernel's prefixes up to that of the next best path, and then that path if it came so far.
    fn merge(&mut self, out: &mut Vec<u8>) {
        let best = self
            .cursor
            .rows()
            .first()
            .map(|row| Best::of(&self.snapshot, row));
        let (mut matching, mut visited, mut is_early) = (&[][..], 0, false);
        self.walk.step(&self.fib, |prefix, entries| {
            if let Some(best) = best.filter(|best| best.prefix <= prefix) {
                if best.prefix == prefix {
                    matching = entries;
                }
                return best.prefix == prefix;
            }
            visited += 1;
            is_early = visited > PREFIXES_PER_STEP || out.len() >= CHUNK_BYTES;
            if !is_early
                && let Some(difference) = self.comparer.check_routes(&self.fib, prefix, entries)
            {
                self.output.add(out, &difference);
            }
            !is_early
        });
        if let Some(best) = best.filter(|_| !is_early) {
            if let Some(difference) = self.comparer.check_path(&self.fib, best, matching) {
                self.output.add(out, &difference);
            }
            self.cursor.consume(1);
        }
    }
}

impl Reply for Diff {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.output.begin(out);
        }
        let mut slice = TimeSlice::default();
        self.cursor.resume(&mut self.snapshot)?;
        while out.len() < CHUNK_BYTES && !slice.is_over() {
            match (self.cursor.rows().is_empty(), self.cursor.is_finished()) {
                (true, false) => self.cursor.step(&mut self.snapshot)?,
                (true, true) if self.walk.is_finished() => {
                    self.output.end(out);
                    return Ok(Progress::Done);
                }
                _ => self.merge(out),
            }
        }
        self.cursor.pause(&mut self.snapshot);
        self.cursor
            .remaining()
            .into_iter()
            .for_each(|span| self.snapshot.narrow(span));
        Ok(Progress::More)
    }
}
