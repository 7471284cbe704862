//! Bytes and time in, changes to the table out. It opens no sockets.
//!
//! Messages are parsed in place. One that is malformed never announces anything.

mod as_path;
mod attrs;
mod audit;
pub mod bgp;
pub mod bmp;
mod burst;
pub mod demo;
mod error;
mod feed;
pub mod mrt;
mod nlri;
mod notes;
mod reader;
mod reading;
pub mod roas;
pub mod rtr;
pub mod state;
pub mod summary;
mod update;

pub use error::{DecodeError, Fault};
pub use feed::{Action, Context, Endpoints, Feed, LinkId, Now};
pub use notes::{Family, Notes};
