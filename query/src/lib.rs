//! What can be asked of a table, and the operators that answer. Nothing here is async, and nothing knows a format.
//!
//! A [`Request`] is a [`Selection`] and one [`Question`] about it. The selection opens [`paths::Source`]s, one for
//! each view and family. An operator lists, counts, groups or compares their rows, and gives [`cells::Lines`]: typed
//! cells under one schema. A sink of the `render` crate chooses the syntax, and the operator's loop is compiled for it.

#[macro_use]
pub mod cells;

pub mod communities;
pub mod diff;
mod families;
pub mod feed;
mod format;
pub mod groups;
pub mod history;
pub mod list;
pub mod lookup;
mod page;
pub mod paths;
mod question;
mod refusal;
pub mod reply;
mod selection;
pub mod series;
pub mod spelling;
mod subject;
pub mod text;
pub mod trust;
mod values;
mod views;

pub use families::Families;
pub use format::{Dialect, Format, Shape, Sink};
pub use groups::{Dimension, Grouping};
pub use lookup::{BadLookups, BodyLayout, Lookups};
pub use page::PageSearch;
pub use paths::Column;
pub use question::{Document, Question, Request};
pub use refusal::{Refusal, unless_found};
pub use reply::{
    CHUNK_BYTES, CHUNK_CAPACITY, Held, Progress, Reply, ReplyError, fixed, pieces, to_vec,
};
pub use selection::{Query, Routes, Selection};
pub use series::{Answer, Series};
pub use subject::{Direction, EvpnStyle, PeerChoice, PeerMatch, PeerStates, Style, Subject};
pub use trust::{caveats_of_view, status, worst};
pub use values::{
    CommunityError, parse_community, parse_extended_community, parse_large_community,
};
pub use views::Views;
