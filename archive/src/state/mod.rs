//! The saved table, format version 3. Earlier versions only lack some types of record. docs/operations.md has the layout.
//!
//! A file is a header and blocks of whole records. It is checked from end to end before any of it is
//! applied, so a damaged one changes nothing. An attribute set is written before its first path, under
//! the number that it had in the process that saved it.

mod blocks;
mod records;
mod save;

use std::io;

pub use blocks::{Blocks, verify};
pub use records::{Owner, Record, SavedPath, SavedPeer, SavedView};
pub use save::{save, views};

const MAGIC: [u8; 8] = *b"RIBSTATE";
/// The format that is written, and the newest that is read.
pub const VERSION: u32 = 3;

/// The first byte of each record.
mod tag {
    pub const DEFAULT_VIEW: u8 = 1;
    pub const REFUSED_VIEW: u8 = 2;
    pub const ROUTER_VIEW: u8 = 3;
    pub const SET: u8 = 4;
    pub const IPV4_PATH: u8 = 5;
    pub const IPV6_PATH: u8 = 6;
    pub const END_OF_VIEW: u8 = 7;
    pub const OTHER_PATH: u8 = 8;
    pub const DISTINGUISHED_VIEW: u8 = 9;
    pub const LOCAL_VIEW: u8 = 10;
}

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
