//! One sink for each format that has rows of cells. Every operator's lines go through [`write()`].

mod arrow;
mod csv;
mod encoded;
mod ndjson;
mod parquet;

pub(crate) use csv::Csv;
pub(crate) use ndjson::Ndjson;
use query::cells::{Lines, Packed};
use query::{Reply, Sink};

/// The reply that has some lines in a format.
pub fn write(sink: Sink, lines: impl Lines) -> Box<dyn Reply> {
    match sink {
        Sink::Ndjson => lines.spelled::<Ndjson>(),
        Sink::Csv => csv::with_heading(&lines.fields(), lines.spelled::<Csv>()),
        Sink::Parquet => encoded::reply(
            parquet::File::new(lines.fields()),
            lines.spelled::<Packed>(),
        ),
        Sink::Arrow => encoded::reply(
            arrow::Stream::new(lines.fields()),
            lines.spelled::<Packed>(),
        ),
    }
}
