//! Path attributes: how a set of them is stored, shared and read.
//!
//! A set is kept as its wire bytes, in the form of an MRT RIB entry: 4-byte AS numbers, and an
//! MP_REACH that holds the next hop alone. Unknown attributes are therefore kept for free, and a
//! feed can find a known set by its bytes, without parsing them. Nothing rendered is ever stored.

mod as_path;
pub mod community;
mod record;
mod store;
pub mod wire;

pub use as_path::{AsPath, Segment, SegmentKind};
pub use record::{Attrs, NextHop, Origin};
pub use store::{AttrId, AttrStore, StoreError};
pub(crate) use store::{AttrPages, SetScan};
