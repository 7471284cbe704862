//! Lookups that differ only in their prefix, answered from one snapshot by one cursor.

use rib::{Prefix, Reach, Scope};

use crate::Refusal;
use crate::paths::Layout;
use crate::paths::Source;

/// A longer reply must be streamed.
const MOST_PATHS: usize = 128;

/// What became of one lookup.
pub enum Answer {
    /// Its whole reply is appended.
    Written,
    /// Nothing is appended.
    Refused(Refusal),
    /// Nothing is appended, and it must be asked on its own.
    Declined,
}

/// It holds the present table, and so must be dropped before any wait.
pub trait Series {
    /// Makes the next lookups faster. They are at most [`rib::WARM_BATCH`].
    fn warm(&mut self, prefixes: &[Prefix]);
    /// Gives what the lookup would on its own. `out` must still have all that the series has appended.
    fn answer(&mut self, prefix: Prefix, out: &mut Vec<u8>) -> Answer;
}

struct Lookups<L> {
    source: Source,
    scope: Scope,
    layout: L,
}

/// The series whose replies have this layout.
pub fn of(source: Source, reach: Reach, layout: impl Layout) -> Box<dyn Series> {
    let scope = Scope {
        reach,
        ..Scope::all(source.context.family)
    };
    Box::new(Lookups {
        source,
        scope,
        layout,
    })
}

impl<L: Layout> Series for Lookups<L> {
    fn warm(&mut self, prefixes: &[Prefix]) {
        let context = &mut self.source.context;
        // If it fails, so will the lookups.
        let _ = context
            .snapshot
            .warm(context.family, prefixes.iter().copied());
    }

    fn answer(&mut self, prefix: Prefix, out: &mut Vec<u8>) -> Answer {
        let Source {
            context, cursor, ..
        } = &mut self.source;
        self.scope.prefixes[0] = prefix;
        let found = cursor
            .restart(&mut context.snapshot, &self.scope)
            .and_then(|()| cursor.step(&mut context.snapshot));
        if found.is_err() || !cursor.is_finished() || cursor.rows().len() > MOST_PATHS {
            return Answer::Declined;
        }
        let mut rows = cursor.rows();
        if rows.is_empty() {
            return Answer::Refused(context.no_route(prefix));
        }
        context.has_rows = false;
        self.layout.begin(out, context);
        while let Some((row, following)) = rows.split_first() {
            self.layout.row(out, context, row, following);
            context.has_rows = true;
            rows = following;
        }
        self.layout.end(out, context);
        Answer::Written
    }
}
