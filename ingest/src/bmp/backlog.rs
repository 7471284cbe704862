//! When FRR holds back what it has to send.
//!
//! Its writer sleeps whenever it skips an item, until something else wakes it. Before 10.7 it skips
//! each queued route of a peer that is down, and all that comes later waits behind those. In a dump of
//! its Loc-RIB alone, it skips each path that is not the best.

use std::net::IpAddr;
use std::time::Duration;

/// The peers whose routes may still block the router's queue, each with the router's time at which they went.
#[derive(Default)]
pub(super) struct Backlog(Vec<(IpAddr, u32)>);

impl Backlog {
    pub fn note_peer_down(&mut self, peer: IpAddr, time: u32, kept_for: Duration) {
        self.0.retain(|&(other, _)| other != peer);
        self.0
            .push((peer, time.saturating_add(kept_for.as_secs() as u32)));
    }

    /// A route that was learned after a Peer Down shows that the queue is past it. Says whether that is news.
    pub fn note_route(&mut self, peer: IpAddr, time: u32) -> bool {
        let before = self.0.len();
        self.0
            .retain(|&(blocker, since)| blocker != peer && time <= since);
        self.0.len() < before
    }

    /// The peer whose routes are first in the way.
    pub fn blocker(&self) -> Option<IpAddr> {
        self.0.first().map(|&(peer, _)| peer)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
