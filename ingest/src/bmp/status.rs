//! Works out the state of each view of an instance, and the reason for it.

use std::net::IpAddr;
use std::sync::Arc;

use rib::{
    Catalog, Caveat, Completeness, Event, Family, PeerEvent, PerFamily, Reason, RibKind, Safi,
    View, ViewEvent, ViewId,
};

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
    Family::ALL
        .into_iter()
        .any(|family| view.peer(peer.id).stale_paths(family) > 0)
}

fn unsent(advice: &[&str; 5], kind: RibKind, family: Family, peer: Option<IpAddr>) -> String {
    let advice = rib::advice(advice, kind, Some(family), peer);
    let (name, owner) = (
        kind.name(),
        peer.map_or(String::new(), |peer| format!(" for {peer}")),
    );
    format!(
        "the router has sent nothing of its {family} {name} table{owner}, which may be empty or not monitored: {advice}"
    )
}

impl Instance {
    /// Brings the state of each view and peer up to date. Says whether a sweep under way will change one.
    pub fn publish_status(&self, context: &mut Context<'_>, connection: &Connection<'_>) -> bool {
        let (catalog, mut events, mut awaits_sweep) = (context.out.catalog(), Vec::new(), false);
        for (kind, id) in self.views() {
            let view = catalog.view(id);
            self.describe_peers(catalog, (kind, id), connection, &mut events);
            let (state, reason) = self.status(catalog, kind, view, connection);
            let is_being_checked =
                kind == RibKind::LocRib && connection.is_open && self.backlog.is_empty();
            awaits_sweep |= state != Completeness::Synced
                && is_being_checked
                && self.peers.iter().any(|peer| has_stale(view, peer));
            for family in Family::ALL {
                let gap = self
                    .doubt_in(catalog, kind, family)
                    .or_else(|| self.gap(catalog, kind, family));
                if gap.as_deref() != view.gap(family) {
                    events.push(Event::View(id, ViewEvent::Gap(family, gap.map(Arc::from))));
                }
            }
            let mismatches = self.differences_in(kind).count();
            let of_view = [
                ViewEvent::Status(state, reason),
                ViewEvent::Mismatches(mismatches),
                ViewEvent::Connected(connection.is_open),
            ];
            events.extend(of_view.map(|event| Event::View(id, event)));
        }
        events
            .into_iter()
            .for_each(|event| context.out.batch().push(event));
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
            } else if has_stale(catalog.view(id), peer)
                || !connection.is_open && peer.session.is_established()
            {
                Completeness::Stale
            } else if self.is_awaited(peer, kind) {
                Completeness::Loading
            } else {
                Completeness::Synced
            };
            let is_unreported =
                PerFamily::from_fn(|family| self.is_unreported(catalog, peer, kind, family));
            let session = &catalog.view(id).peer(peer.id).session;
            if (session.progress, session.is_unreported) != (progress, is_unreported) {
                events.push(Event::Peer(
                    id,
                    peer.id,
                    PeerEvent::Progress {
                        state: progress,
                        is_unreported,
                    },
                ));
            }
        }
    }

    /// Whether a table of the peer is loading, or may still begin.
    fn is_awaited(&self, peer: &MonitoredPeer, kind: RibKind) -> bool {
        let may_begin = |family: Family| {
            // Most routers do not monitor the other families, which then have a gap and hold up nothing.
            let is_likely =
                family.is_unicast() || self.seen[kind as usize][family] != Seen::Nothing;
            let is_due =
                peer.awaited_since.is_some() && peer.this_session.families[family] && is_likely;
            // A peer has no Loc-RIB of its own, and the router no other table.
            let has_table = (kind == RibKind::LocRib) == peer.is_stand_in();
            is_due && has_table && peer.table(kind, family).phase == Phase::Unsent
        };
        Family::ALL
            .into_iter()
            .any(|family| peer.table(kind, family).is_loading() || may_begin(family))
    }

    /// Whether the router may have routes in a peer's table, and does not send it.
    fn is_unreported(
        &self,
        catalog: &Catalog,
        peer: &MonitoredPeer,
        kind: RibKind,
        family: Family,
    ) -> bool {
        if !peer.is_up() || !peer.this_session.families[family] {
            return false;
        }
        let table = peer.table(kind, family);
        let is_family_unseen =
            self.seen[kind as usize][family] == Seen::Nothing && !self.monitors_always(family);
        match kind {
            _ if !self.is_sent(kind) => {
                !peer.this_session.is_accounted_for || self.main_kind() != Some(kind)
            }
            RibKind::PrePolicy if table.has_announced => false,
            RibKind::PrePolicy if self.has_accepted(catalog, peer, family) => true,
            RibKind::PrePolicy if self.quirks.needs_soft_reconfiguration => {
                let is_soft = Family::ALL
                    .into_iter()
                    .any(|family| peer.table(kind, family).has_announced);
                !is_soft || is_family_unseen && !peer.this_session.is_accounted_for
            }
            RibKind::OutPrePolicy | RibKind::OutPostPolicy => table.phase == Phase::Unsent,
            RibKind::PostPolicy
                if table.phase == Phase::Unsent
                    && self.lacks_post_policy(catalog, peer, family) =>
            {
                true
            }
            _ => is_family_unseen && !peer.this_session.is_accounted_for,
        }
    }

    /// Whether other tables show that a router, which can choose by peer, leaves out this peer's post-policy routes.
    fn lacks_post_policy(&self, catalog: &Catalog, peer: &MonitoredPeer, family: Family) -> bool {
        let pre_policy = peer.table(RibKind::PrePolicy, family);
        let has_sign = pre_policy.has_announced && pre_policy.has_end_of_rib()
            || self.has_accepted(catalog, peer, family);
        has_sign && !self.quirks.monitors_every_peer && !peer.this_session.is_accounted_for
    }

    /// Whether a later table has routes of the peer.
    fn has_accepted(&self, catalog: &Catalog, peer: &MonitoredPeer, family: Family) -> bool {
        let later = [RibKind::PostPolicy, RibKind::LocRib]
            .into_iter()
            .filter_map(|kind| self.view(kind));
        later
            .map(|view| catalog.view(view).peer(peer.id))
            .any(|held| held.paths(family) > held.stale_paths(family))
    }

    /// Why a view may lack the routes of a family, or some peer's.
    fn gap(&self, catalog: &Catalog, kind: RibKind, family: Family) -> Option<String> {
        if matches!(kind, RibKind::OutPrePolicy | RibKind::OutPostPolicy)
            && self.seen[kind as usize][family] != Seen::Nothing
        {
            return None;
        }
        let was_sent = self.seen[kind as usize][family] == Seen::Monitoring;
        if kind == RibKind::LocRib && was_sent && self.loc_rib.is_closed[family] {
            return Some(format!(
                "the router has stopped sending its {family} Loc-RIB"
            ));
        }
        let is_family_seen =
            self.is_sent(kind) && self.seen[kind as usize][family] != Seen::Nothing;
        // A peer without accepted routes may have sent some, but that is asked of it alone.
        let may_matter = |peer: &&MonitoredPeer| {
            let has_other_count =
                self.is_sent(RibKind::PostPolicy) || peer.this_session.is_accounted_for;
            !is_family_seen || !has_other_count || self.has_accepted(catalog, peer, family)
        };
        let peer = self
            .peers
            .iter()
            .filter(|peer| self.is_unreported(catalog, peer, kind, family))
            .find(may_matter)?;
        Some(unsent(
            self.quirks.advice,
            kind,
            family,
            is_family_seen.then_some(peer.address),
        ))
    }

    /// Why a peer's table may differ from the router's for as long as its session lasts.
    fn doubt_about(&self, peer: &MonitoredPeer, kind: RibKind) -> Option<Reason> {
        let (facts, address) = (&peer.this_session, peer.address);
        if let Some(cause) = facts.skipped[kind as usize] {
            let owner = if peer.is_stand_in() {
                "the router's own table".into()
            } else {
                address.to_string()
            };
            return Some(Reason::doubt(
                Caveat::InputSkipped,
                format!("a message about {owner} was skipped, since {cause}"),
            ));
        }
        // FRR's dump of a Loc-RIB, too, looks at only one path of each peer.
        if !peer.is_up() || kind == RibKind::LocRib && self.quirks.path_ids != PathIds::LeftOut {
            return None;
        }
        if facts.has_twin_session && kind != RibKind::LocRib {
            let text = format!(
                "two sessions with {address} cannot be told apart, so its paths may be missing"
            );
            return Some(Reason::doubt(Caveat::SessionsAlike, text));
        }
        if facts.follows_add_path && self.quirks.path_ids == PathIds::LeftOutOfItsOwnMessages {
            let text = format!(
                "paths of {address} may be missing: its session had add-path before its restart"
            );
            return Some(Reason::doubt(Caveat::AddPathCollapsed, text));
        }
        let collapse = Family::UNICAST
            .into_iter()
            .find_map(|family| self.collapse(peer, kind, family));
        collapse.map(|text| Reason::doubt(Caveat::AddPathCollapsed, text))
    }

    /// Says so if the router reports only one of the paths that a peer has for a prefix.
    fn collapse(&self, peer: &MonitoredPeer, kind: RibKind, family: Family) -> Option<String> {
        if !peer.path_ids(kind)[family]
            || !peer.is_up()
            || kind == RibKind::LocRib && self.quirks.path_ids != PathIds::LeftOut
        {
            return None;
        }
        let reading = peer.this_session.readings[kind as usize].as_ref();
        let is_collapsed = self.quirks.path_ids != PathIds::AsNegotiated
            || reading.is_some_and(|one| one.lacks_path_ids());
        is_collapsed.then(|| {
            format!(
                "paths of {} may be missing: its session has add-path, and the router reports one path for each prefix",
                peer.address
            )
        })
    }

    /// Why a family that is not unicast may differ from the router's. That leaves the others good.
    fn doubt_in(&self, catalog: &Catalog, kind: RibKind, family: Family) -> Option<String> {
        if family.is_unicast() {
            return None;
        }
        if let Some((_, text)) = self
            .differences_in(kind)
            .find(|&(about, _)| about == Some(family))
        {
            return Some(text.into());
        }
        if self.seen[kind as usize][family] == Seen::Nothing {
            let has_it = |peer: &MonitoredPeer| peer.is_up() && peer.this_session.families[family];
            if self.quirks.drops_labels
                && family.safi() == Safi::Labeled
                && self.peers.iter().any(has_it)
            {
                return Some(
                    "FRR's BMP has labelled routes as unicast ones, without their labels; ask it over BGP".into(),
                );
            }
            // With no peer to go by, nothing says which families the router has.
            let may_have_any =
                self.distinguisher == 0 && self.peers.iter().all(MonitoredPeer::is_stand_in);
            let has_accepted = self
                .view(RibKind::PostPolicy)
                .is_some_and(|view| catalog.view(view).table(family).paths() > 0);
            if kind == RibKind::LocRib && (may_have_any || has_accepted) {
                return Some(unsent(self.quirks.advice, kind, family, None));
            }
        }
        self.peers.iter().find_map(|peer| {
            let mut skipped = peer.this_session.skipped_in.iter();
            match skipped.find(|&&(of, other, _)| (of, other) == (kind, family)) {
                Some((.., cause)) => Some(format!(
                    "{family} routes of {} were skipped, since {cause}",
                    peer.address
                )),
                None => self.collapse(peer, kind, family),
            }
        })
    }

    fn doubt(
        &self,
        catalog: &Catalog,
        kind: RibKind,
        connection: &Connection<'_>,
    ) -> Option<Reason> {
        let of_connection = connection
            .loss
            .map(|loss| Reason::doubt(Caveat::InputSkipped, loss.to_owned()));
        // The words are about one peer, and the codes about all.
        let of_each_peer = self
            .peers
            .iter()
            .filter_map(|peer| self.doubt_about(peer, kind));
        let of_peers = of_each_peer.reduce(|first, other| Reason {
            caveats: first.caveats | other.caveats,
            ..first
        });
        let of_table = match kind {
            RibKind::LocRib => self.loc_rib_doubt(catalog).map(String::from),
            RibKind::PostPolicy if self.lacks_withdrawals() && !connection.is_new => Some(format!(
                "routes may have been withdrawn, which this router reports reliably only before policy: {}",
                self.quirks.advice[0]
            )),
            _ => None,
        };
        let of_table = of_table.map(|text| Reason::doubt(Caveat::WithdrawalsMissing, text));
        let difference = self
            .differences_in(kind)
            .find(|(family, _)| family.is_none());
        let of_counts =
            difference.map(|(_, text)| Reason::doubt(Caveat::CountsDiffer, text.to_owned()));
        [of_connection, of_peers, of_counts, of_table]
            .into_iter()
            .flatten()
            .reduce(Reason::and)
    }

    fn lacks_withdrawals(&self) -> bool {
        let is_mended = self.is_sent(RibKind::PrePolicy);
        self.quirks.drops_post_policy_withdrawals
            && !is_mended
            && self.peers.iter().any(MonitoredPeer::is_up)
    }

    fn status(
        &self,
        catalog: &Catalog,
        kind: RibKind,
        view: &View,
        connection: &Connection<'_>,
    ) -> (Completeness, Reason) {
        if !connection.is_open {
            return (
                Completeness::Stale,
                Reason::doubt(Caveat::SourceAway, "the router has no BMP connection"),
            );
        }
        // A doubt may last for days, and must not hide what passes meanwhile.
        let (state, reason) = match (
            self.doubt(catalog, kind, connection),
            self.delay(kind, view, connection),
        ) {
            (Some(doubt), Some((state, reason))) => {
                let also = Reason::doubt(
                    reason.caveats,
                    format!("it is also {}: {}", state.name(), reason.text),
                );
                (Completeness::Incomplete, doubt.and(also))
            }
            (Some(doubt), None) => (Completeness::Incomplete, doubt),
            (None, Some(delay)) => delay,
            (None, None) if !self.is_sent(kind) && self.main_kind() != Some(kind) => {
                let advice = rib::advice(self.quirks.advice, kind, None, None);
                let text = format!("the router does not send this table: {advice}");
                return (
                    Completeness::Incomplete,
                    Reason::doubt(Caveat::TableNotSent, text),
                );
            }
            (None, None) => (Completeness::Synced, self.evidence(kind)),
        };
        (state, self.standing_caveats(kind).fold(reason, Reason::and))
    }

    /// What may be wrong with a view in any state.
    fn standing_caveats(&self, kind: RibKind) -> impl Iterator<Item = Caveat> {
        let quirks = &self.quirks;
        let keeps_refused_routes = match kind {
            RibKind::PostPolicy => quirks.keeps_refused_routes,
            RibKind::PrePolicy => quirks.drops_withdrawals_of_refused,
            _ => false,
        };
        let is_seen = |family: Family| self.seen[kind as usize][family] != Seen::Nothing;
        let has_vpn = is_seen(Family::Ipv4Vpn) || is_seen(Family::Ipv6Vpn);
        let caveats = [
            (
                Caveat::MalformedWithdrawn,
                self.peers
                    .iter()
                    .any(|peer| peer.this_session.has_malformed),
            ),
            (
                Caveat::VpnDefaultMissing,
                quirks.skips_vpn_defaults && has_vpn,
            ),
            (Caveat::RefusedRoutesKept, keeps_refused_routes),
            (Caveat::PeerDownLate, quirks.drops_peer_down),
            (Caveat::AttributesLeftOut, quirks.drops_attributes),
        ];
        caveats
            .into_iter()
            .filter_map(|(caveat, holds)| holds.then_some(caveat))
    }

    /// What a view waits for, and the state that this puts it in.
    fn delay(
        &self,
        kind: RibKind,
        view: &View,
        connection: &Connection<'_>,
    ) -> Option<(Completeness, Reason)> {
        let loading = |text: String| (Completeness::Loading, Reason::doubt(Caveat::Loading, text));
        if let Some(status) = self.held_back(kind) {
            return Some(status);
        }
        if let Some(peer) = self.peers.iter().find(|peer| has_stale(view, peer)) {
            return Some((
                Completeness::Stale,
                Reason::doubt(Caveat::StaleRoutes, self.why_stale(peer, kind, connection)),
            ));
        }
        if let Some(peer) = self.peers.iter().find(|peer| self.is_awaited(peer, kind)) {
            let owner = if peer.is_stand_in() {
                "the router".into()
            } else {
                peer.address.to_string()
            };
            let reason =
                format!("waiting for the End-of-RIB of {owner}, or for its table to stop growing");
            return Some(loading(reason));
        }
        if kind == RibKind::LocRib && self.reselection != Reselection::Done {
            return Some(loading(
                "waiting for the best paths that replace those of a peer that went down".into(),
            ));
        }
        let has_ended = self
            .peers
            .iter()
            .any(|peer| peer.tables_of(kind).any(|table| table.ending().is_some()));
        let has_unnamed_peer = self
            .peers
            .iter()
            .any(|peer| peer.orphaned.is_some() && peer.session.is_established());
        let may_have_more = !has_ended
            || has_unnamed_peer
            || kind == RibKind::PostPolicy && self.lacks_withdrawals();
        (connection.is_new && may_have_more && view.info().status.state != Completeness::Synced)
            .then(|| loading("the router has just connected, and may have more to send".into()))
    }

    fn why_stale(
        &self,
        peer: &MonitoredPeer,
        kind: RibKind,
        connection: &Connection<'_>,
    ) -> String {
        if peer.is_restarting {
            format!(
                "{} may be restarting gracefully, and the router then keeps its routes",
                peer.address
            )
        } else if kind == RibKind::LocRib && !connection.is_new {
            "Loc-RIB entries are being checked, since a peer went down".into()
        } else {
            "routes date from an earlier connection or session, and wait to be sent again".into()
        }
    }

    /// Why a view is taken for synced.
    fn evidence(&self, kind: RibKind) -> Reason {
        let tables = self.peers.iter().flat_map(|peer| peer.tables_of(kind));
        let inferred = |text| Reason::doubt(Caveat::EndInferred, text);
        match tables.filter_map(|table| table.ending()).max() {
            None => Reason::evidence("the router has no routes to send"),
            Some(Ending::EndOfRib) => Reason::evidence("the router has sent every End-of-RIB"),
            Some(Ending::BurstOver) => {
                inferred("an End-of-RIB is missing, but the tables have stopped growing")
            }
            Some(Ending::LoadTime) => {
                inferred("an End-of-RIB is missing, but --bmp-load-time has passed")
            }
        }
    }
}
