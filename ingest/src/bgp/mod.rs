//! A BGP speaker that only listens (RFC 4271). It fills the default view.
//!
//! The [`Speaker`] knows which neighbour each connection belongs to. A neighbour has the timers and
//! the routes, and may have several connections while a collision or a restart is being settled.

mod admission;
mod gaps;
mod link;
pub(crate) mod message;
mod neighbor;
pub(crate) mod notification;
mod offer;
pub(crate) mod open;
mod routes;
mod speaker;
mod updates;

use std::net::{IpAddr, Ipv4Addr};

use rib::{PerFamily, Prefix};
pub use speaker::{Files, Speaker};

/// Which routes of a peer enter the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Import {
    /// Every one.
    #[default]
    All,
    /// All but bogons.
    Internet,
}

/// The hold time that is offered unless a peer's settings name another.
pub const DEFAULT_HOLD_TIME: u16 = 180;

/// One peer's settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeerConfig {
    /// Its address.
    pub address: IpAddr,
    /// Its AS. `None` takes any.
    pub asn: Option<u32>,
    /// What its operator calls it.
    pub description: Option<String>,
    /// Whether it is waited for, and never dialled.
    pub passive: bool,
    /// The hold time to offer.
    pub hold_time: u16,
    /// The families to offer. `None` is unicast, and the others that it offers first.
    pub families: Option<PerFamily<bool>>,
    /// The most unicast paths that it may send, refused ones included. It may send as many of the other families.
    pub max_prefixes: Option<u64>,
    /// Which of them enter the table.
    pub import: Import,
    /// The fewest that make its table whole.
    pub expected_routes: Option<u64>,
}

impl PeerConfig {
    /// A peer of which only the address is known.
    pub fn any(address: IpAddr) -> PeerConfig {
        PeerConfig {
            address,
            asn: None,
            description: None,
            passive: true,
            hold_time: DEFAULT_HOLD_TIME,
            families: None,
            max_prefixes: None,
            import: Import::All,
            expected_routes: None,
        }
    }
}

/// The speaker's settings.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Our AS.
    pub local_as: u32,
    /// Our identifier. `None` takes it from our address on each connection.
    pub router_id: Option<Ipv4Addr>,
    /// The peers that the table waits for.
    pub peers: Vec<PeerConfig>,
    /// Where others may connect from.
    pub allow: Vec<Prefix>,
}

/// The NOTIFICATION for a connection that there is no room for.
pub fn out_of_resources() -> Vec<u8> {
    notification::Notification::OUT_OF_RESOURCES.encode()
}
