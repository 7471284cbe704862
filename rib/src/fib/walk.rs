//! A resumable walk over the prefixes of a scope.

use super::{Entry, Fib};
use crate::{Destination, Prefix, Scope, Span};

/// A place in one table. All its steps must be given the same [`Fib`].
#[derive(Clone)]
pub struct Walk {
    table: u32,
    /// What is left to visit, the next last.
    spans: Vec<Span>,
}

impl Walk {
    /// A walk before the first prefix.
    pub fn new(fib: &Fib, table: u32, scope: &Scope) -> Walk {
        // A route that is only for some sources or some traffic does not hide a shorter one.
        let is_general =
            |&entry: &Entry| fib.route(entry).from.is_none() && fib.route(entry).tos == 0;
        let longest = |target: Destination| {
            let mut covering = fib
                .table(table)
                .into_iter()
                .flat_map(|table| table.routes.covering(target.ip()));
            let found = covering.find(|(_, entries)| entries.iter().any(is_general));
            Ok::<_, std::convert::Infallible>(found.map(|(prefix, _)| prefix.into()))
        };
        let mut spans = Vec::new();
        let Ok(()) = scope.find_spans_by(longest, &mut spans);
        Walk { table, spans }
    }

    /// Whether it has visited every prefix.
    pub fn is_finished(&self) -> bool {
        self.spans.is_empty()
    }

    /// Passes on the next prefixes, as long as `visit` takes them. One that it does not take comes again.
    pub fn step<'a>(&mut self, fib: &'a Fib, mut visit: impl FnMut(Prefix, &'a [Entry]) -> bool) {
        while let Some(span) = self.spans.last_mut() {
            let prefixes = fib
                .table(self.table)
                .map(|table| table.routes.iter_from(span.first.ip()));
            for (prefix, entries) in prefixes.into_iter().flatten() {
                if prefix > span.last.ip() {
                    break;
                }
                if !visit(prefix, entries) {
                    span.first = prefix.into();
                    return;
                }
            }
            self.spans.pop();
        }
    }
}
