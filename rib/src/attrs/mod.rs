//! Path attributes: how a set of them is stored, shared and read.
//!
//! A set is kept as its wire bytes, in the form of an MRT RIB entry: 4-byte AS numbers, and an
//! MP_REACH that holds the next hop alone. Unknown attributes are therefore kept for free.
//! Nothing rendered is ever stored.

mod as_path;
pub mod community;
mod details;
pub mod evpn;
mod index;
mod pages;
pub(crate) mod record;
pub mod sid;
mod store;
pub mod wire;

pub use as_path::{AsPath, Segment, SegmentKind};
pub use details::Details;
pub use pages::AttrId;
pub(crate) use pages::{AttrPages, SetScan};
pub use record::{Attrs, NextHop, Origin};
pub(crate) use store::{AttrStore, hash};
