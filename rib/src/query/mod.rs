//! Questions to a snapshot: which prefixes, which of their paths, and the cursors that find them.

mod bests;
mod changes;
mod cursor;
mod filter;
mod leaders;
mod pattern;
mod reading;
mod replay;
mod rows;
mod scan;
mod scope;
mod search;
mod selector;
mod shortlist;
mod statistics;
mod verdicts;

pub use changes::{Change, Changes};
pub use cursor::{Bundled, Bundles, Cursor, Foreseen, LastGroup};
pub use filter::*;
pub use pattern::{Pattern, PatternError};
pub use replay::{Detail, PastChange, Place, Replay, Searched, StoredChange, StoredChanges};
pub use scan::Scan;
pub use scope::{KeyFilter, Reach, Scope};
pub use selector::Row;
pub use statistics::{Count, PlainPaths, Statistics, Tally};
pub use verdicts::Verdicts;

/// Why a walk cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    /// An AS-path pattern ran out of steps.
    #[error(transparent)]
    Pattern(#[from] PatternError),
    /// Its snapshot is gone.
    #[error(transparent)]
    Lost(#[from] crate::Lost),
}
