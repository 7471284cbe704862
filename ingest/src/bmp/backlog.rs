//! When FRR holds back what it has to send.
//!
//! Its writer sleeps whenever it skips an item, until something else wakes it. Before 10.7 it skips
//! each queued route of a peer that is down, and all that comes later waits behind those. In a dump of
//! its Loc-RIB alone, it skips each path that is not the best.

use std::net::IpAddr;
use std::time::Duration;

use rib::{Caveat, Completeness, Family, Peer, Reason, RibKind};

use super::instance::Instance;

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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Instance {
    /// Whether routes of this kind come from the longest of the router's queues.
    pub fn shows_backlog(&self, kind: RibKind) -> bool {
        kind != RibKind::LocRib
            || !self.is_sent(RibKind::PostPolicy) && !self.is_sent(RibKind::PrePolicy)
    }

    /// Whether a pause in this kind of table says nothing about its end.
    pub fn may_pause(&self, kind: RibKind) -> bool {
        kind == RibKind::LocRib
            && self.quirks.pauses_in_loc_rib_dump
            && !self.is_sent(RibKind::PostPolicy)
    }

    /// Whether the router may be holding back the rest of its Loc-RIB's dump.
    pub fn is_loc_rib_paused(&self) -> bool {
        let is_loading = |at: usize| {
            Family::ALL
                .into_iter()
                .any(|family| self.peers[at].table(RibKind::LocRib, family).is_loading())
        };
        self.may_pause(RibKind::LocRib) && self.stand_in(Peer::ROUTER).is_some_and(is_loading)
    }

    /// The state of a view that the router may be holding something back from, and the reason.
    pub fn held_back(&self, kind: RibKind) -> Option<(Completeness, Reason)> {
        if let Some((peer, _)) = self.backlog.0.first() {
            let reason = format!(
                "FRR before 10.7 holds back changes after a peer goes down, and has sent none since {peer} did"
            );
            return Some((
                Completeness::Stale,
                Reason::doubt(Caveat::ChangesHeldBack, reason),
            ));
        }
        let is_paused = kind == RibKind::LocRib && self.is_loc_rib_paused();
        let reason = "waiting for the End-of-RIB of the Loc-RIB, most of which FRR holds back unless post-policy is monitored too";
        is_paused.then(|| {
            (
                Completeness::Loading,
                Reason::doubt(Caveat::ChangesHeldBack, reason),
            )
        })
    }
}
