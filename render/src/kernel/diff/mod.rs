//! BGP against the kernel: a merge of the best paths of a view with the routes of a table.

mod compare;
mod output;

use std::marker::PhantomData;

use query::Dialect;
use query::cells::{Field, Lines, Syntax};
use query::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use rib::fib::{Fib, MAIN_TABLE, Walk};
use rib::{Completeness, Cursor, Filter, Rank, Reason, Snapshot, Status};

use self::compare::{Best, Comparer, Difference};
use self::output::{Output, Totals};
use super::{Differences, Mirror, Refusal, Request};

/// The kernel's side takes at most this many prefixes before the clock is read.
const PREFIXES_PER_STEP: usize = 256;

struct Diff {
    snapshot: Snapshot,
    cursor: Cursor,
    fib: Fib,
    walk: Walk,
    comparer: Comparer,
}

struct Listing<O> {
    diff: Diff,
    output: O,
    totals: Totals,
    has_begun: bool,
}

/// The worse of the two sides.
fn status(mirror: &Mirror, snapshot: &Snapshot, request: &Request) -> Status {
    let bgp = query::status(snapshot, request.family());
    let kernel = &mirror.status;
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
    differences: Differences,
    mirror: Mirror,
    snapshot: Snapshot,
) -> Result<(Box<dyn Reply>, Status), Refusal> {
    let mirror = super::if_read(mirror)?;
    let table = request
        .sections(&mirror)?
        .first()
        .map_or(MAIN_TABLE, |section| section.table);
    let scope = request.query.scope(request.family());
    let status = status(&mirror, &snapshot, request);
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
    };
    let reply = match differences {
        Differences::Lines(sink) => crate::sinks::write(sink, diff),
        Differences::Count => diff.listed(output::Counted(status.clone())),
        Differences::Document(Dialect::Json) => diff.listed(output::InJson(status.clone())),
        Differences::Document(Dialect::Text) => diff.listed(output::InText(status.clone())),
    };
    Ok((reply, status))
}

impl Lines for Diff {
    fn fields(&self) -> Vec<Field> {
        output::fields()
    }

    fn spelled<S: Syntax>(self) -> Box<dyn Reply> {
        self.listed(output::Flat::<S>(PhantomData))
    }
}

impl Diff {
    fn listed(self, output: impl Output) -> Box<dyn Reply> {
        Box::new(Listing {
            diff: self,
            output,
            totals: Totals::default(),
            has_begun: false,
        })
    }

    /// Takes the kernel's prefixes up to that of the next best path, and then that path if it came so far.
    fn merge(&mut self, out: &mut Vec<u8>, mut add: impl FnMut(&mut Vec<u8>, &Difference<'_>)) {
        let best = self
            .cursor
            .rows()
            .first()
            .map(|row| Best::of(&self.snapshot, row));
        let mut matching = &[][..];
        let mut visited = 0;
        let mut is_early = false;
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
                add(out, &difference);
            }
            !is_early
        });
        if let Some(best) = best.filter(|_| !is_early) {
            if let Some(difference) = self.comparer.check_path(&self.fib, best, matching) {
                add(out, &difference);
            }
            self.cursor.consume(1);
        }
    }
}

impl<O: Output> Reply for Listing<O> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let Listing {
            diff,
            output,
            totals,
            has_begun,
        } = self;
        if !std::mem::replace(has_begun, true) {
            output.begin(out);
        }
        let mut slice = TimeSlice::default();
        diff.cursor.resume(&mut diff.snapshot)?;
        while out.len() < CHUNK_BYTES && !slice.is_over() {
            match (diff.cursor.rows().is_empty(), diff.cursor.is_finished()) {
                (true, false) => diff.cursor.step(&mut diff.snapshot)?,
                (true, true) if diff.walk.is_finished() => {
                    output.end(out, *totals);
                    return Ok(Progress::Done);
                }
                _ => diff.merge(out, |out, difference| {
                    output.add(out, difference, *totals);
                    totals[difference.op as usize] += 1;
                }),
            }
        }
        diff.cursor.pause(&mut diff.snapshot);
        if let Some(span) = diff.cursor.remaining() {
            diff.snapshot.narrow(span);
        }
        Ok(Progress::More)
    }
}
