//! The kernel's routing tables: mirrors of this host's and of zebras elsewhere, and the best paths that are installed.

mod host;
pub mod install;
mod mirrors;
mod reply;
mod socket;
mod zebra;

pub use host::HostFollower;
pub use mirrors::{Mirrors, Source};
pub use reply::{KernelError, prepare};
pub use zebra::ZebraSession;
