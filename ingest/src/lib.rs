//! Bytes and time in, changes to the table out. It opens no sockets.
//!
//! Messages are parsed in place, and one is checked in full before any of it is applied.

mod as_path;
mod attrs;
pub mod bgp;
pub mod bmp;
pub mod demo;
mod error;
mod feed;
pub mod mrt;
mod nlri;
mod notes;
mod reader;
pub mod roas;
pub mod rtr;
pub mod state;
mod update;

pub use error::DecodeError;
pub use feed::{Action, Context, Endpoints, Feed, LinkId, Now};
pub use notes::{Family, Notes};
