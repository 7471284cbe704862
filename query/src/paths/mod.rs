//! The paths of a table as a source of rows, live or of the past.

mod column;
mod layout;
mod merged;
mod open;
mod parts;
mod source;
mod tallied;
mod walk;

pub(crate) use column::Basis;
pub use column::{Column, Columns};
pub use layout::{ChunkNumber, Context, Layout, Written};
pub(crate) use merged::MOST_VIEWS;
pub(crate) use merged::{Merged, Next};
pub use open::{Each, Walks, each_view, find_peers};
pub use source::Source;
