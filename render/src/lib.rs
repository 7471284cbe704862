//! Rows to bytes: the sinks that spell an operator's lines, and FRR's and MRT's own forms. Nothing here is async.

#[macro_use]
extern crate query;

/// Appends formatted text and a newline.
macro_rules! line {
    ($out:expr, $($text:tt)+) => {{
        query::text::push_formatted($out, format_args!($($text)+));
        $out.push(b'\n');
    }};
}

#[macro_use]
pub mod json;

mod clock;
mod compress;
mod diff;
mod feed;
mod format;
mod frr_json;
mod frr_text;
pub mod history;
mod include;
pub mod kernel;
mod location;
mod mrt;
mod notes;
mod pretty;
mod respond;
pub mod sinks;

pub use compress::{Compression, compress};
pub use diff::differences;
pub use feed::{FeedStyle, changes};
pub use include::include;
pub use respond::{respond, respond_in_series};
