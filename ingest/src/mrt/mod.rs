//! MRT files (RFC 6396 and 8050), read as a stream.
//!
//! A [`MrtReader`] decompresses and cuts the stream into batches of whole records, and a [`Loader`]
//! applies them to a view. They share nothing, so they can run on two threads.

mod bgp4mp;
mod compression;
mod framing;
mod loader;
mod peers;
mod table_dump;

use std::io::Read;

pub use compression::decompress;
pub use framing::{Batch, DEFAULT_RECORD_BYTES, Damage, MrtReader, OpenError};
pub use loader::{Loader, Report};
use rib::{Rib, ViewId};

/// Loads a whole stream into the default view, on this thread.
pub fn load(source: impl Read + Send, rib: &mut Rib) -> Result<(Report, Option<Damage>), OpenError> {
    let mut reader = MrtReader::open(source)?;
    let mut loader = Loader::new(ViewId::DEFAULT);
    while let Some(batch) = reader.next_batch() {
        loader.apply(&batch, rib);
    }
    while rib.sweep() {}
    Ok((loader.into_report(), reader.into_damage()))
}
