//! One sink for each format that has rows of cells. Every operator's lines go through [`write()`].

mod arrays;
mod arrow;
mod batches;
mod csv;
mod joined;
mod ndjson;
mod parquet;

pub(crate) use csv::Csv;
pub use joined::Joined;
pub(crate) use ndjson::Ndjson;
use query::cells::Lines;
use query::{Reply, Sink};

/// The reply that has some lines in a format.
pub fn write(sink: Sink, lines: impl Lines) -> Box<dyn Reply> {
    match sink {
        Sink::Ndjson => lines.spelled::<Ndjson>(),
        Sink::Csv => csv::with_heading(&lines.fields(), lines.spelled::<Csv>()),
        Sink::Parquet => batches::reply::<parquet::File>(lines),
        Sink::Arrow => batches::reply::<arrow::Stream>(lines),
    }
}
