//! Questions to a snapshot: which prefixes, which of their paths, and the cursors that find them.

mod changes;
mod cursor;
mod filter;
mod judge;
mod pattern;
mod scope;
mod shortlist;
mod statistics;
mod values;

pub use changes::{Change, Changes};
pub use cursor::Cursor;
pub use filter::{CommunityMatch, Filter};
pub use judge::Row;
pub use pattern::{Pattern, PatternError};
pub use scope::{Reach, Scope};
pub use statistics::Statistics;
pub use values::*;
