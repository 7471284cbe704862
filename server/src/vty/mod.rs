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
pub use socket::listen_as_daemons;

use crate::settings::Settings;

/// The name that vtysh looks for in its socket directory.
pub const SOCKET_NAME: &str = "bgpd.vty";
/// The same, for the commands about routes.
pub const ZEBRA_SOCKET_NAME: &str = "zebra.vty";

/// The sockets at which this daemon answers by itself.
fn own_socket_names(settings: &Settings) -> &'static [&'static str] {
    if settings.mirrors_kernel() {
        &[SOCKET_NAME, ZEBRA_SOCKET_NAME]
    } else {
        &[SOCKET_NAME]
    }
}
