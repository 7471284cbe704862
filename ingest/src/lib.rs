//! Bytes and time in, changes to the table out. It opens no sockets.
//!
//! Messages are parsed in place, and one is checked in full before any of it is applied.

mod as_path;
mod attrs;
pub mod demo;
mod error;
pub mod mrt;
mod nlri;
mod notes;
mod reader;
mod update;

pub use error::DecodeError;
pub use notes::{Family, Notes};
