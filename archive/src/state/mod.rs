//! The saved table, format version 3. Earlier versions only have other types of record. docs/operations.md has the layout.
//!
//! A file is a header and blocks of whole records. It is checked from end to end before any of it is
//! applied, so a damaged one changes nothing. A path names the head and the tail of its attributes, by the
//! numbers that they had in the process that saved it. Before it comes some set that has each.

mod blocks;
mod records;
mod save;

use std::io;

pub use blocks::{Blocks, verify};
pub use records::{Owner, Record, Records, SavedParts, SavedPath, SavedPeer, SavedView};
pub use save::{save, views};

const MAGIC: [u8; 8] = *b"RIBSTATE";
/// The format that is written, and the newest that is read.
pub const VERSION: u32 = 3;

/// The first byte of each record.
mod tag {
    pub const DEFAULT_VIEW: u8 = 1;
    pub const REFUSED_VIEW: u8 = 2;
    pub const ROUTER_VIEW: u8 = 3;
    pub const END_OF_VIEW: u8 = 7;
    pub const DISTINGUISHED_VIEW: u8 = 9;
    pub const LOCAL_VIEW: u8 = 10;
    pub const PARTS: u8 = 11;
    pub const IPV4_PREFIX: u8 = 12;
    pub const IPV6_PREFIX: u8 = 13;
    pub const OTHER_PREFIX: u8 = 14;
    pub const LOSS: u8 = 15;
    /// With a bit for each field that differs from that of its peer's last path.
    pub const PATH: u8 = 0x80;

    // Those of versions 1 and 2.
    pub const SET: u8 = 4;
    pub const IPV4_PATH: u8 = 5;
    pub const IPV6_PATH: u8 = 6;
    pub const OTHER_PATH: u8 = 8;
}

/// The fields of a path that its peer's next one may repeat. They are written in this order, and have these bits.
mod field {
    pub const HEAD: usize = 0;
    pub const TAIL: usize = 1;
    pub const UPDATED: usize = 2;
    pub const PATH_ID: usize = 3;
    pub const LABEL: usize = 4;
}

/// Their values. Before a peer's first path they are 0.
type Fields = [u32; field::LABEL + 1];

/// Why a file cannot be restored.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    /// The system cannot read it, which says nothing of its content.
    #[error("{0}")]
    Read(io::Error),
    /// It is not as it was written.
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    /// A later release wrote it.
    #[error("it has format version {0}, and this release reads up to {VERSION}")]
    Newer(u32),
}

impl From<io::Error> for StateError {
    fn from(error: io::Error) -> StateError {
        if error.kind() == io::ErrorKind::UnexpectedEof {
            StateError::Damaged("it is cut short")
        } else {
            StateError::Read(error)
        }
    }
}
