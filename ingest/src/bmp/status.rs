//! Works out the state of each view of an instance, and the reason for it.

use std::sync::Arc;

use rib::{Afi, Catalog, Completeness, Event, PeerEvent, PerAfi, RibKind, View, ViewEvent, ViewId};

use super::instance::Instance;
use super::peer::MonitoredPeer;
use super::reselection::Reselection;
use super::sender::PathIds;
use super::table::{Ending, Phase, Seen};
use crate::Context;

/// What the state of every view of a router depends on.
pub(super) struct Connection<'a> {
    pub is_open: bool,
    /// Whether it is new, and may not have named all its tables yet.
    pub is_new: bool,
    /// Why a message was skipped that may have changed any table.
    pub loss: Option<&'a str>,
}

fn has_stale(view: &View, peer: &MonitoredPeer) -> bool {
    Afi::ALL.into_iter().any(|afi| view.peer(peer.id).stale_paths(afi) > 0)
}

impl Instance {
    /// Brings the state of each view and peer up to date. Says whether a sweep under way will change one.
    pub fn publish_status(&self, context: &mut Context<'_>, connection: &Connection<'_>) -> bool {
        let (catalog, mut events, mut awaits_sweep) = (context.out.catalog(), Vec::new(), false);
        for (kind, id) in self.views() {
            let view = catalog.view(id);
            self.describe_peers(catalog, (kind, id), connection, &mut events);
            let (state, reason) = self.status(catalog, kind, view, connection);
            let is_being_checked = kind == RibKind::LocRib && connection.is_open && self.backlog.is_empty();
            awaits_sweep |= state != Completeness::Synced
                && is_being_checked
                && self.peers.iter().any(|peer| has_stale(view, peer));
            let gaps = PerAfi::from_fn(|afi| self.gap(catalog, kind, afi).map(Arc::from));
            let mismatches = self.differences_in(kind).count();
            let of_view =
                [ViewEvent::Status(state, reason.into()), ViewEvent::Gaps(gaps), ViewEvent::Mismatches(mismatches)];
            events.extend(of_view.map(|event| Event::View(id, event)));
        }
        events.into_iter().for_each(|event| context.out.batch().push(event));
        awaits_sweep
    }

    /// Adds an event for each peer of a view whose progress has changed.
    fn describe_peers(
        &self,
        catalog: &Catalog,
        (kind, id): (RibKind, ViewId),
        connection: &Connection<'_>,
        events: &mut Vec<Event>,
    ) {
        for peer in &self.peers {
            let progress = if self.doubt_about(peer, kind).is_some() {
                Completeness::Incomplete
            } else if has_stale(catalog.view(id), peer) || !connection.is_open && peer.session.is_established() {
                Completeness::Stale
            } else if self.is_awaited(peer, kind) {
                Completeness::Loading
            } else {
                Completeness::Synced
            };
            let is_unreported = PerAfi::from_fn(|afi| self.is_unreported(catalog, peer, kind, afi));
            let session = &catalog.view(id).peer(peer.id).session;
            if (session.progress, session.is_unreported) != (progress, is_unreported) {
                events.push(Event::Peer(id, peer.id, PeerEvent::Progress { state: progress, is_unreported }));
            }
        }
    }

    /// Whether a table of the peer is loading, or may still begin.
    fn is_awaited(&self, peer: &MonitoredPeer, kind: RibKind) -> bool {
        let may_begin = |afi| {
            let is_due = peer.awaited_since.is_some() && peer.this_session.families[afi];
            // A peer has no Loc-RIB of its own, and the router no other table.
            let has_table = (kind == RibKind::LocRib) == peer.is_stand_in();
            is_due && has_table && peer.table(kind, afi).phase == Phase::Unsent
        };
        Afi::ALL.into_iter().any(|afi| peer.table(kind, afi).is_loading() || may_begin(afi))
    }

    /// Whether the router may have routes in a peer's table, and does not send it.
    fn is_unreported(&self, catalog: &Catalog, peer: &MonitoredPeer, kind: RibKind, afi: Afi) -> bool {
        if !peer.is_up() || !peer.this_session.families[afi] {
            return false;
        }
        let table = peer.table(kind, afi);
        let is_family_unseen = self.seen[kind as usize][afi] == Seen::Nothing && !self.quirks.monitors_every_family;
        match kind {
            _ if !self.is_sent(kind) => !peer.this_session.is_accounted_for || self.main_kind() != Some(kind),
            RibKind::PrePolicy if table.has_announced => false,
            RibKind::PrePolicy if self.has_accepted(catalog, peer, afi) => true,
            RibKind::PrePolicy if self.quirks.needs_soft_reconfiguration => {
                let is_soft = Afi::ALL.into_iter().any(|afi| peer.table(kind, afi).has_announced);
                !is_soft || is_family_unseen && !peer.this_session.is_accounted_for
            }
            RibKind::OutPrePolicy | RibKind::OutPostPolicy => table.phase == Phase::Unsent,
            RibKind::PostPolicy if table.phase == Phase::Unsent && self.lacks_post_policy(catalog, peer, afi) => true,
            _ => is_family_unseen && !peer.this_session.is_accounted_for,
        }
    }

    /// Whether other tables show that a router, which can choose by peer, leaves out this peer's post-policy routes.
    fn lacks_post_policy(&self, catalog: &Catalog, peer: &MonitoredPeer, afi: Afi) -> bool {
        let pre_policy = peer.table(RibKind::PrePolicy, afi);
        let has_sign = pre_policy.has_announced && pre_policy.has_end_of_rib() || self.has_accepted(catalog, peer, afi);
        has_sign && !self.quirks.monitors_every_peer && !peer.this_session.is_accounted_for
    }

    /// Whether a later table has routes of the peer.
    fn has_accepted(&self, catalog: &Catalog, peer: &MonitoredPeer, afi: Afi) -> bool {
        let later = [RibKind::PostPolicy, RibKind::LocRib].into_iter().filter_map(|kind| self.view(kind));
        later.map(|view| catalog.view(view).peer(peer.id)).any(|held| held.paths(afi) > held.stale_paths(afi))
    }

    /// Why a view may lack the routes of a family, or some peer's.
    fn gap(&self, catalog: &Catalog, kind: RibKind, afi: Afi) -> Option<String> {
        if matches!(kind, RibKind::OutPrePolicy | RibKind::OutPostPolicy)
            && self.seen[kind as usize][afi] != Seen::Nothing
        {
            return None;
        }
        let is_family_seen = self.is_sent(kind) && self.seen[kind as usize][afi] != Seen::Nothing;
        // A peer without accepted routes may have sent some, but that is asked of it alone.
        let may_matter = |peer: &&MonitoredPeer| {
            let has_other_count = self.is_sent(RibKind::PostPolicy) || peer.this_session.is_accounted_for;
            !is_family_seen || !has_other_count || self.has_accepted(catalog, peer, afi)
        };
        let peer = self.peers.iter().filter(|peer| self.is_unreported(catalog, peer, kind, afi)).find(may_matter)?;
        let advice = rib::advice(self.quirks.advice, kind, Some(afi), is_family_seen.then_some(peer.address));
        let owner = if is_family_seen { format!(" for {}", peer.address) } else { String::new() };
        Some(format!(
            "the router has sent nothing of its {afi} {} table{owner}, which may be empty or not monitored: {advice}",
            kind.name()
        ))
    }

    /// Why a peer's table may differ from the router's for as long as its session lasts.
    fn doubt_about(&self, peer: &MonitoredPeer, kind: RibKind) -> Option<String> {
        let (facts, address) = (&peer.this_session, peer.address);
        if let Some(cause) = facts.skipped[kind as usize] {
            let owner = if peer.is_stand_in() { "the router's own table".into() } else { address.to_string() };
            return Some(format!("a message about {owner} was skipped, since {cause}"));
        }
        // FRR's dump of a Loc-RIB, too, looks at only one path of each peer.
        if !peer.is_up() || kind == RibKind::LocRib && self.quirks.path_ids != PathIds::LeftOut {
            return None;
        }
        if facts.has_twin_session && kind != RibKind::LocRib {
            return Some(format!("two sessions with {address} cannot be told apart, so its paths may be missing"));
        }
        if facts.follows_add_path && self.quirks.path_ids == PathIds::LeftOutOfItsOwnMessages {
            return Some(format!("paths of {address} may be missing: its session had add-path before its restart"));
        }
        let has_proven_so = facts.readings[kind as usize].as_ref().is_some_and(|reading| reading.lacks_path_ids());
        let is_collapsed = self.quirks.path_ids != PathIds::AsNegotiated || has_proven_so;
        (is_collapsed && peer.path_ids(kind).0.contains(&true))
            .then(|| format!("paths of {address} may be missing: its session has add-path, and the router reports one path for each prefix"))
    }

    fn doubt(&self, catalog: &Catalog, kind: RibKind, connection: &Connection<'_>) -> Option<String> {
        let of_peers = self.peers.iter().find_map(|peer| self.doubt_about(peer, kind));
        let of_table = match kind {
            RibKind::LocRib => self.loc_rib_doubt(catalog).map(Into::into),
            RibKind::PostPolicy if self.lacks_withdrawals() && !connection.is_new => Some(format!(
                "routes may have been withdrawn, which this router reports reliably only before policy: {}",
                self.quirks.advice[0]
            )),
            _ => None,
        };
        let of_counts = self.differences_in(kind).next().map(Into::into);
        let doubts: Vec<String> =
            [connection.loss.map(Into::into), of_peers, of_counts, of_table].into_iter().flatten().collect();
        (!doubts.is_empty()).then(|| doubts.join("; "))
    }

    fn lacks_withdrawals(&self) -> bool {
        let is_mended = self.is_sent(RibKind::PrePolicy);
        self.quirks.drops_post_policy_withdrawals && !is_mended && self.peers.iter().any(MonitoredPeer::is_up)
    }

    fn status(
        &self,
        catalog: &Catalog,
        kind: RibKind,
        view: &View,
        connection: &Connection<'_>,
    ) -> (Completeness, String) {
        if !connection.is_open {
            return (Completeness::Stale, "the router has no BMP connection".into());
        }
        // A doubt may last for days, and must not hide what passes meanwhile.
        let (state, mut reason) = match (self.doubt(catalog, kind, connection), self.delay(kind, view, connection)) {
            (Some(doubt), Some((state, reason))) => {
                (Completeness::Incomplete, format!("{doubt}; it is also {}: {reason}", state.name()))
            }
            (Some(doubt), None) => (Completeness::Incomplete, doubt),
            (None, Some(delay)) => delay,
            (None, None) if !self.is_sent(kind) && self.main_kind() != Some(kind) => {
                let advice = rib::advice(self.quirks.advice, kind, None, None);
                return (Completeness::Incomplete, format!("the router does not send this table: {advice}"));
            }
            (None, None) => (Completeness::Synced, self.evidence(kind)),
        };
        if self.quirks.keeps_refused_routes && kind == RibKind::PostPolicy {
            reason += "; a route that a new policy refuses is not withdrawn, and stays here until its session or BMP restarts";
        }
        if self.quirks.drops_withdrawals_of_refused && kind == RibKind::PrePolicy {
            reason += "; a route that the router's policy refuses is not withdrawn, and stays here until its session or BMP restarts";
        }
        if self.quirks.drops_peer_down {
            reason += "; a neighbor that is shut down or deleted, and a route that a new policy refuses, show only in the router's next statistics";
        }
        (state, reason)
    }

    /// What a view waits for, and the state that this puts it in.
    fn delay(&self, kind: RibKind, view: &View, connection: &Connection<'_>) -> Option<(Completeness, String)> {
        if let Some(status) = self.held_back(kind) {
            return Some(status);
        }
        if let Some(peer) = self.peers.iter().find(|peer| has_stale(view, peer)) {
            return Some((Completeness::Stale, self.why_stale(peer, kind, connection)));
        }
        if let Some(peer) = self.peers.iter().find(|peer| self.is_awaited(peer, kind)) {
            let owner = if peer.is_stand_in() { "the router".into() } else { peer.address.to_string() };
            let reason = format!("waiting for the End-of-RIB of {owner}, or for its table to stop growing");
            return Some((Completeness::Loading, reason));
        }
        if kind == RibKind::LocRib && self.reselection != Reselection::Done {
            return Some((
                Completeness::Loading,
                "waiting for the best paths that replace those of a peer that went down".into(),
            ));
        }
        let has_ended =
            self.peers.iter().any(|peer| peer.tables[kind as usize].0.iter().any(|table| table.ending().is_some()));
        let has_unnamed_peer = self.peers.iter().any(|peer| peer.orphaned.is_some() && peer.session.is_established());
        let may_have_more = !has_ended || has_unnamed_peer || kind == RibKind::PostPolicy && self.lacks_withdrawals();
        (connection.is_new && may_have_more && view.info().status.state != Completeness::Synced)
            .then(|| (Completeness::Loading, "the router has just connected, and may have more to send".into()))
    }

    fn why_stale(&self, peer: &MonitoredPeer, kind: RibKind, connection: &Connection<'_>) -> String {
        if peer.is_restarting {
            format!("{} may be restarting gracefully, and the router then keeps its routes", peer.address)
        } else if kind == RibKind::LocRib && !connection.is_new {
            "Loc-RIB entries are being checked, since a peer went down".into()
        } else {
            "routes date from an earlier connection or session, and wait to be sent again".into()
        }
    }

    /// Why a view is taken for synced.
    fn evidence(&self, kind: RibKind) -> String {
        let tables = self.peers.iter().flat_map(|peer| &peer.tables[kind as usize].0);
        let mut reason = String::from(match tables.filter_map(|table| table.ending()).max() {
            None => "the router has no routes to send",
            Some(Ending::EndOfRib) => "the router has sent every End-of-RIB",
            Some(Ending::BurstOver) => "an End-of-RIB is missing, but the tables have stopped growing",
            Some(Ending::LoadTime) => "an End-of-RIB is missing, but --bmp-load-time has passed",
        });
        if self.peers.iter().any(|peer| peer.this_session.has_malformed) {
            reason += "; routes with a malformed attribute were taken as withdrawn";
        }
        reason
    }
}
