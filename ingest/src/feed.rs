//! What a live protocol is told, and what it asks for. It has no socket or clock of its own.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rib::Outlet;

/// A feed takes about this much of its input at a time, which is up to a millisecond of work.
pub(crate) const SLICE_BYTES: usize = 32 << 10;

/// The time of an event.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// On a clock that never jumps, for timers.
    pub uptime: Duration,
    /// In seconds since 1970, for replies.
    pub epoch: u32,
}

/// A TCP connection. No number is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkId(pub u64);

/// The two ends of a connection.
#[derive(Clone, Copy, Debug)]
pub struct Endpoints {
    /// Ours.
    pub local: SocketAddr,
    /// The router's.
    pub remote: SocketAddr,
    /// Whether we opened it.
    pub outbound: bool,
}

/// What a feed wants done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Write these bytes.
    Send(LinkId, Vec<u8>),
    /// Close the connection, which the feed has forgotten already.
    Close(LinkId),
    /// Connect to a configured BGP peer.
    Dial(IpAddr),
    /// Tell the operator.
    Log {
        /// The peer or router that it is about.
        source: IpAddr,
        /// Whether something is wrong.
        warning: bool,
        /// A sentence that names the source.
        text: String,
    },
}

/// What a feed works on during one event.
pub struct Context<'a> {
    /// Where it leaves its changes.
    pub out: Outlet<'a>,
    /// The time.
    pub now: Now,
    /// Where it leaves its requests.
    pub actions: &'a mut Vec<Action>,
}

/// How far [`Feed::read_routes`] came.
#[derive(Clone, Copy, Debug)]
pub struct Routed {
    /// The length of the messages that it took.
    pub taken: usize,
    /// Whether [`Feed::received`] must be called next, with the bytes after those, even if there are none.
    pub needs_turn: bool,
}

impl Routed {
    pub(crate) const NOTHING: Routed = Routed {
        taken: 0,
        needs_turn: true,
    };
}

/// A protocol that fills the table from TCP connections.
pub trait Feed {
    /// A connection is open.
    fn connected(&mut self, context: &mut Context<'_>, link: LinkId, ends: Endpoints);

    /// Takes whole messages off the start of `bytes`, for one short slice of work, and returns their length.
    fn received(&mut self, context: &mut Context<'_>, link: LinkId, bytes: &[u8]) -> usize;

    /// The same, for as long as the messages only carry routes. Several connections can be in it at once.
    fn read_routes(&self, context: &mut Context<'_>, link: LinkId, bytes: &[u8]) -> Routed;

    /// The other side is gone. `unread` bytes of a message had arrived.
    fn disconnected(&mut self, context: &mut Context<'_>, link: LinkId, cause: &str, unread: usize);

    /// Runs the timers. It is called several times a second.
    fn tick(&mut self, context: &mut Context<'_>);
}
