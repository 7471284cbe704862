//! One flat line for each path: NDJSON, CSV and Parquet, and the replies that are made of such lines.

#[macro_use]
pub(crate) mod line;

mod column;
mod feed;
mod lookup;
pub(crate) mod parquet;

pub use column::Column;
pub(crate) use column::Columns;
pub use feed::{FeedStyle, changes};
use line::{Cells, Csv, Line, Ndjson, Syntax};
pub use lookup::{BadLookups, BodyLayout, Lookups, lookups};
use rib::{Destination, Row};

use crate::json::push_joined;
use crate::layout::{Context, Layout};
use crate::reply::{Reply, fixed, written};
use crate::request::{Format, Request};
use crate::source::Source;
use crate::text::push_destination;

struct Lines<S> {
    columns: Columns,
    syntax: S,
    /// The cell of the last prefix with several rows, if that is the first column.
    prefix: Option<(Destination, Cells)>,
}

impl<S> Lines<S> {
    fn new(columns: Columns, syntax: S) -> Lines<S> {
        Lines {
            columns,
            syntax,
            prefix: None,
        }
    }
}

impl<S: Syntax> Layout for Lines<S> {
    fn shows_best(&self) -> bool {
        self.columns.shows_best()
    }

    fn fork(&self) -> Option<Self> {
        Some(Lines::new(self.columns.clone(), self.syntax))
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let mut line = Line::<S>::begin(out);
        let written = match &self.prefix {
            Some((prefix, cell)) if *prefix == row.path.prefix => {
                line.repeat(cell);
                1
            }
            _ if !row.closes && self.columns.list[0] == Column::Prefix => {
                line.text(key!("prefix"), Some(row.path.prefix), push_destination);
                self.prefix = line.cells().map(|cell| (row.path.prefix, cell));
                1
            }
            _ => 0,
        };
        self.columns.write_from(written, &mut line, context, row);
        line.end();
    }
}

pub(crate) fn routes(source: Source, request: &Request) -> Box<dyn Reply> {
    let columns = Columns::of(request, source.context.family);
    match request.format {
        Format::Csv => source.laid_out(Lines::new(columns, Csv)),
        Format::Parquet => source.laid_out(Lines::new(
            Columns::of_all(request, request.families.list()),
            parquet::Packed,
        )),
        _ => source.laid_out(Lines::new(columns, Ndjson)),
    }
}

/// The names of a request's columns.
pub(crate) fn csv_heading(request: &Request) -> Box<dyn Reply> {
    let columns = Columns::of(request, request.families.list()[0]);
    fixed(written(|out| {
        push_heading(out, columns.list.into_iter().map(Column::name))
    }))
}

/// Appends the first line of CSV.
pub(crate) fn push_heading<'a>(out: &mut Vec<u8>, names: impl Iterator<Item = &'a str>) {
    push_joined(out, names, b',', Csv::foreign);
    out.extend_from_slice(Csv::END.as_bytes());
}
