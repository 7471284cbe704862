//! Parquet, as far as lists of paths need it. It knows nothing of BGP.
//!
//! Thousands of rows share an attribute set, a peer or a prefix. So a [`Column`] is filled once for each distinct
//! thing, and a list of numbers says which thing each row has. A reader gets the dictionary and the numbers back,
//! and can parse each value once. General libraries take and give a value for each row, at several times the cost.
//!
//! What is written is plain Parquet: every field is optional, and a column chunk is at most one dictionary page and
//! one data page of version 1, compressed with zstd. Only such chunks are read.

mod column;
mod footer;
mod hybrid;
mod page;
mod read;
mod thrift;
mod write;

pub use column::{Cell, Column};
pub use footer::{Footer, MAGIC};
pub use read::{Chunks, Values};
pub use thrift::{push_varint, take_varint};
pub use write::RowGroup;

/// The type of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// BOOLEAN.
    Flag,
    /// INT64.
    Number,
    /// A TIMESTAMP in microseconds, in UTC.
    Time,
    /// STRING.
    Text,
    /// BYTE_ARRAY.
    Bytes,
    /// A LIST of STRING.
    Texts,
    /// A LIST of INT64.
    Numbers,
}

impl Kind {
    fn is_list(self) -> bool {
        matches!(self, Kind::Texts | Kind::Numbers)
    }

    /// Whether each value has its length in front.
    fn has_lengths(self) -> bool {
        matches!(self, Kind::Text | Kind::Bytes | Kind::Texts)
    }
}

/// A field of a schema.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: Kind,
    /// Whether the footer gives its least and greatest value in each row group, by which engines skip those.
    pub has_bounds: bool,
}

/// The bytes are not a row group that was written here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} is malformed")]
pub struct Malformed(pub &'static str);
