//! One file of paths: a whole table, or changes.
//!
//! Rows come by view, family and prefix, and then by time. Within a row group those of a prefix are sorted by peer
//! instead, which halves their size; each path's are still in order. Behind the row groups, where engines do not look,
//! are the journal and an index with a checksum for each group. So the Parquet footer is never parsed here.

mod attributes;
mod columns;
mod cursor;
mod encoders;
mod events;
mod group_reader;
mod group_writer;
mod index;
mod journal;
mod keys;
mod merge;
mod schema;
mod stored;
mod temporary;
mod writer;

use std::sync::Arc;

use rib::{Destination, Label, Time};

use crate::past::journal::PeerName;

pub use attributes::{Parsed, community, set_of_as_path, stored_form};
pub use cursor::FileCursor;
pub use encoders::Encoders;
pub use events::write_events;
pub use group_reader::{Group, Owners, Rows, column};
pub use group_writer::{EncodedGroup, GroupWriter};
pub use merge::{all_keys, merge, merge_rows};
pub use schema::Name;
pub use stored::StoredFile;
pub use writer::FileWriter;

/// What rows are sorted by: the number of a view, and a prefix.
pub type Key = (u32, Destination);

/// With this bit, the number of a view stands for the times that its stale paths were announced again unchanged.
///
/// Those are no changes, and only end a path's staleness. So their row groups are not in the Parquet footer.
pub const REFRESHES: u32 = 1 << 31;

/// Whose a path is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub view: u32,
    pub view_name: Arc<str>,
    pub peer: PeerName,
    pub asn: u32,
    /// That of the view, which is the origin of an empty path. 0 if it is not known.
    pub local_as: u32,
}

/// A path or a change, without its attributes.
#[derive(Clone, Copy)]
pub struct Row {
    pub prefix: Destination,
    /// Its place in a list of [`Source`]s.
    pub source: u32,
    pub path_id: u32,
    pub time: Time,
    /// It orders the changes of one path that have the same time, from 1. It is 0 in a table.
    pub seq: u32,
    pub is_withdrawal: bool,
    pub is_stale: bool,
    pub label: Label,
    pub updated: u32,
}
