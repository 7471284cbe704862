//! Rows to bytes: a [`Request`] becomes a [`Reply`] that is pulled chunk by chunk. Nothing here is async.

#[macro_use]
pub mod json;

mod clock;
mod communities;
mod format;
mod frr_json;
mod frr_text;
mod include;
mod pretty;
mod reply;
mod request;
mod respond;
mod walk;

pub use include::include;
pub use reply::{CHUNK_BYTES, CHUNK_CAPACITY, Progress, Reply, ReplyError, fixed, to_vec};
pub use request::*;
pub use respond::respond;
