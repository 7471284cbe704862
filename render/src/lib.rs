//! Rows to bytes: a [`Request`] becomes a [`Reply`] that is pulled chunk by chunk. Nothing here is async.

#[macro_use]
pub mod json;

#[macro_use]
mod text;

#[macro_use]
mod flat;

mod caveats;
mod clock;
mod communities;
mod compress;
pub mod diff;
mod format;
mod frr_json;
mod frr_text;
mod groups;
pub mod history;
mod include;
pub mod kernel;
mod layout;
mod location;
mod mrt;
mod page;
mod parts;
mod pretty;
mod reply;
mod request;
mod respond;
mod series;
mod source;
pub mod spelling;
mod tally;
mod values;
mod walk;

pub use caveats::{caveats_of_view, status, unless_found, worst};
pub use columnar::Kind as CellKind;
pub use compress::{Compression, compress};
pub use flat::{BadLookups, BodyLayout, Column, FeedStyle, Lookups, changes, lookups};
pub use groups::{Dimension, Grouping};
pub use include::include;
pub use page::PageSearch;
pub use reply::{
    CHUNK_BYTES, CHUNK_CAPACITY, Held, Progress, Reply, ReplyError, fixed, pieces, to_vec,
};
pub use request::*;
pub use respond::{respond, respond_in_series};
pub use series::{Answer, Series};
pub use values::{
    CommunityError, parse_community, parse_extended_community, parse_large_community,
};
