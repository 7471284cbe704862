//! What it means for a view that its router may be holding something back.

use rib::{Caveat, Completeness, Family, Peer, Reason, RibKind};

use super::instance::Instance;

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
        if let Some(peer) = self.backlog.blocker() {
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
