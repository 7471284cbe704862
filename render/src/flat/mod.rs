//! One flat line for each path: NDJSON and CSV, and the replies that are made of such lines.

mod column;
mod feed;
mod line;
mod lookup;

pub use column::Column;
use column::Columns;
pub use feed::{FeedStyle, changes};
use line::{Csv, Line, Ndjson, Syntax};
pub use lookup::{Lookups, count_lookups, lookups};
use rib::Row;

use crate::json::push_joined;
use crate::reply::{Reply, fixed, written};
use crate::request::{Format, Request};
use crate::walk::{Context, Layout, Source};

struct Lines<S>(Columns, S);

impl<S: Syntax> Layout for Lines<S> {
    fn fork(&self) -> Option<Self> {
        Some(Lines(self.0.clone(), self.1))
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let mut line = Line::<S>::begin(out);
        self.0.write(&mut line, context, row);
        line.end();
    }
}

pub(crate) fn routes(source: Source, request: &Request) -> Box<dyn Reply> {
    match request.format {
        Format::Csv => source.laid_out(Lines(Columns::of(request), Csv)),
        _ => source.laid_out(Lines(Columns::of(request), Ndjson)),
    }
}

/// The names of a request's columns, after those `leading`.
pub(crate) fn csv_heading(request: &Request, leading: &[&'static str]) -> Box<dyn Reply> {
    fixed(written(|out| {
        let names = leading.iter().copied().chain(Columns::of(request).list.into_iter().map(Column::name));
        push_joined(out, names, b',', |out, name| out.extend_from_slice(name.as_bytes()));
        out.extend_from_slice(b"\r\n");
    }))
}
