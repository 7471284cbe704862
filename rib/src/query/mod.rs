//! Questions to a snapshot: which prefixes, which of their paths, and the cursor that finds them.

mod cursor;
mod filter;
mod pattern;
mod statistics;

pub use cursor::{Cursor, Row, Scope};
pub use filter::{CommunityError, CommunityMatch, Filter, parse_asn, parse_community, parse_large_community};
pub use pattern::{Pattern, PatternError};
pub use statistics::Statistics;
