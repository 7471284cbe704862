//! Path attributes: how a set of them is stored, shared and read.
//!
//! A set is its wire bytes, in the form of an MRT RIB entry: 4-byte AS numbers, and an MP_REACH that holds the next
//! hop alone. Unknown attributes are therefore kept for free. Nothing rendered is ever stored.
//!
//! The bytes are cut into two *parts*, and each is interned on its own:
//!
//! - The *tail* is the AS path after its first AS, and the aggregator. The rest of the Internet has decided those, so
//!   they come again from peer after peer and on router after router.
//! - The *head* is all else: the first AS, the next hop, MED and the communities. One peer has few of these.
//!
//! A network has ten times as many sets as parts. So no set is stored: a path has the handles of its two parts.

mod as_path;
pub mod community;
mod details;
pub mod evpn;
mod handle;
mod index;
mod pages;
mod part_store;
pub(crate) mod record;
mod set;
pub mod sid;
mod store;
pub mod wire;

pub use as_path::{AsPath, Segment, SegmentKind};
pub use details::Details;
pub(crate) use handle::PartId;
pub use handle::{AttrId, Part};
pub(crate) use pages::AttrPages;
pub(crate) use part_store::hash;
pub use set::{Attrs, NextHop, Origin};
pub(crate) use store::AttrStore;
