//! Bytes and time in, batches of changes out. It opens no socket, and touches no table.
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
pub mod fpm;
pub mod host;
pub mod mrt;
pub mod netlink;
mod nlri;
mod notes;
mod reader;
mod reading;
pub mod roas;
mod route_sets;
pub mod rtr;

mod set_checker;
pub mod summary;
mod update;

pub use error::{DecodeError, Fault, explain_limit};
pub use feed::{Action, Context, Endpoints, Feed, LinkId, Now, Routed};
pub use notes::{AfiSafi, Notes};
pub use set_checker::SetChecker;
