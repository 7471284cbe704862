//! The real FRR behind `--upstream-vty`: what is passed on to it, and how the replica checks itself against it.
//!
//! Only the vty socket uses this. HTTP never does, so no web client can put load on the router.

mod checks;
mod link;

mod routing;
mod show;
mod zebra;

pub use checks::compare_for_ever;
pub use link::{Link, LinkError, Piece};
pub use routing::is_for_router;
pub use show::{SafeShow, Show};
pub use zebra::is_for_zebra;
