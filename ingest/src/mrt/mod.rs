//! MRT files (RFC 6396 and 8050), read as a stream.
//!
//! A [`MrtReader`] decompresses and cuts the stream into chunks of whole records, and each chunk becomes
//! a batch. The chunks of a table dump are parsed on several cores, and all are applied in order.

mod bgp4mp;
mod compression;
mod framing;
mod loader;
mod peers;
mod pipeline;
mod replay;
mod report;
mod rib_records;
mod sender;
mod stamps;
mod table_dump;
mod tables;

pub use compression::decompress;
pub use framing::{DEFAULT_RECORD_BYTES, Damage, MrtReader, OpenError};
pub use pipeline::load;
pub use replay::Replay;
pub use report::Report;
pub use tables::Tables;
