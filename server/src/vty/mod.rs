//! FRR's vty protocol, on a Unix socket.
//!
//! There is no greeting. A command is text and a zero byte. Its reply is text, three zero bytes and a
//! status. Commands may be sent ahead, and are answered in order.

mod connection;
mod ending;
mod forward;
mod lookahead;
mod others;
mod series;
mod socket;

pub use others::OtherSockets;
pub use socket::listen;

/// The name that vtysh looks for in its socket directory.
pub const SOCKET_NAME: &str = "bgpd.vty";
