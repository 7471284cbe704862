//! The names of formats. The `render` crate writes them.

/// How a reply is spelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// FRR's JSON.
    #[default]
    Json,
    /// FRR's text.
    Text,
    /// A JSON object on a line, for each path.
    Ndjson,
    /// A row of RFC 4180, for each path.
    Csv,
    /// TABLE_DUMP_V2.
    Mrt,
    /// A row of Parquet, for each path.
    Parquet,
    /// The same in a stream of Arrow.
    Arrow,
}

impl Format {
    /// Every format, in the order of [`NAMES`](Self::NAMES).
    pub const ALL: [Format; 7] = [
        Format::Json,
        Format::Text,
        Format::Ndjson,
        Format::Csv,
        Format::Mrt,
        Format::Parquet,
        Format::Arrow,
    ];
    /// How requests name them.
    pub const NAMES: [&str; 7] = ["json", "text", "ndjson", "csv", "mrt", "parquet", "arrow"];

    /// How requests name it.
    pub fn name(self) -> &'static str {
        Format::NAMES[self as usize]
    }

    /// What kind of reply it spells.
    pub fn shape(self) -> Shape {
        match self {
            Format::Json => Shape::Document(Dialect::Json),
            Format::Text => Shape::Document(Dialect::Text),
            Format::Ndjson => Shape::Lines(Sink::Ndjson),
            Format::Csv => Shape::Lines(Sink::Csv),
            Format::Parquet => Shape::Lines(Sink::Parquet),
            Format::Arrow => Shape::Lines(Sink::Arrow),
            Format::Mrt => Shape::Mrt,
        }
    }

    /// Its sink, if it has a row of columns for each path.
    pub fn sink(self) -> Option<Sink> {
        match self.shape() {
            Shape::Lines(sink) => Some(sink),
            Shape::Document(_) | Shape::Mrt => None,
        }
    }
}

/// The kinds of reply that formats spell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Rows of typed cells. Every operator gives those.
    Lines(Sink),
    /// What another program would print.
    Document(Dialect),
    /// The paths as they are on the wire.
    Mrt,
}

/// A way to write rows of typed cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    /// A JSON object on each line.
    Ndjson,
    /// RFC 4180.
    Csv,
    /// One Parquet file.
    Parquet,
    /// Arrow's streaming format.
    Arrow,
}

impl From<Sink> for Format {
    fn from(sink: Sink) -> Format {
        match sink {
            Sink::Ndjson => Format::Ndjson,
            Sink::Csv => Format::Csv,
            Sink::Parquet => Format::Parquet,
            Sink::Arrow => Format::Arrow,
        }
    }
}

/// Whose documents a reply imitates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// FRR's JSON.
    Json,
    /// FRR's text.
    Text,
}

impl From<Dialect> for Format {
    fn from(dialect: Dialect) -> Format {
        match dialect {
            Dialect::Json => Format::Json,
            Dialect::Text => Format::Text,
        }
    }
}
