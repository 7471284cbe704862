//! Changes in order of time, as they are written down at once. A log is turned into a file of changes and then removed.
//!
//! It is a header and frames, each with a length and a checksum. A frame is a block of records that depends on no
//! other, or a *mark*: a time before which every change is above it, and none below. Only what is above the last
//! mark counts, so a log that was cut anywhere ends at a known instant.
//!
//! While many logs wait, each block is compressed and follows a frame with its [`digest`].

mod block;
mod digest;
mod reader;
mod segment;
mod sorter;
mod writer;

pub use block::BlockWriter;
pub use reader::LogReader;
pub use sorter::Sorter;
pub use writer::{LogWriter, Packing};

const MAGIC: [u8; 8] = *b"RIBCHLOG";

/// The first byte of a frame that is no plain block. No record begins so.
mod kind {
    pub const MARK: u8 = 0;
    pub const COMPRESSED: u8 = 254;
    pub const DIGEST: u8 = 255;
}
