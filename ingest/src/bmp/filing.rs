//! Files each Loc-RIB entry under the peer that it came from, which BMP does not say.
//!
//! The post-policy table tells, since the entry is a copy of a path there, so each entry names that view. Without
//! that table, or before it, the attributes may. An entry that could be from several peers is filed under a stand-in.

use std::net::Ipv4Addr;

use rib::{
    Attrs, Batch, Catalog, Event, Family, Fate, Filing, NoRoom, Outlet, PathKey, Peer, PeerEvent,
    PeerId, Replacing, RibKind, SetId, ViewId,
};

use super::instance::{Clue, Instance, only};
use super::reselection::Reselection;
use super::sender::Rewrites;
use super::table::Seen;
use crate::Context;
use crate::update::{self, Sets, Target, Update};

/// Whose route an entry is.
#[derive(Clone, Copy)]
enum Source {
    Peer(PeerId),
    Router,
    Unknown,
}

impl Instance {
    /// Makes the changes of a Loc-RIB's UPDATE. `originator` is the identifier of its peer, if the router gave it.
    pub fn apply_to_loc_rib(
        &mut self,
        out: &mut Outlet<'_>,
        target: Target,
        (update, sets): (&Update<'_>, &Sets),
        originator: Option<Ipv4Addr>,
    ) -> Result<(), NoRoom> {
        let (view, time) = (target.view, target.time);
        let replacing = if self.quirks.has_one_best_path {
            Replacing::All
        } else {
            Replacing::SameId
        };
        let unchoose = |PathKey {
                            prefix, path_id, ..
                        }| Event::Unchoose {
            view,
            prefix,
            path_id,
            replacing,
        };
        for key in update.withdrawals(target) {
            out.batch().push(unchoose(key));
            self.withdraw_spare_copy(out.batch(), key);
        }
        let mut last_filed = None;
        for (key, route) in update.announcements(target, sets) {
            let event = match route {
                None => unchoose(key),
                Some((set, label)) => {
                    let (peer, filing) = match last_filed {
                        Some((filed_set, filed)) if filed_set == set => filed,
                        _ => {
                            last_filed
                                .insert((
                                    set,
                                    self.filing_of(out, (set, key.prefix.family()), originator)?,
                                ))
                                .1
                        }
                    };
                    Event::Choose {
                        view,
                        key: PathKey { peer, ..key },
                        set,
                        label,
                        time,
                        filing,
                        replacing,
                    }
                }
            };
            out.batch().push(event);
            self.withdraw_spare_copy(out.batch(), key);
        }
        Ok(())
    }

    /// From now on only the Loc-RIB speaks for the router's own route.
    fn withdraw_spare_copy(&self, batch: &mut Batch, key: PathKey) {
        if let Some(post_policy) = self
            .view(RibKind::PostPolicy)
            .filter(|_| self.quirks.own_routes_linger)
        {
            batch.withdraw(post_policy, PathKey { path_id: 0, ..key });
        }
    }

    /// The peer of the entries with a set unless the post-policy table says otherwise, and how it may.
    fn filing_of(
        &mut self,
        out: &mut Outlet<'_>,
        (set, family): (SetId, Family),
        originator: Option<Ipv4Addr>,
    ) -> Result<(PeerId, Filing), NoRoom> {
        let attrs = out.batch().attrs(set);
        self.note_late_entry(attrs, family);
        if let Some(peer) = self.internal_source(attrs, originator) {
            return Ok((
                peer,
                Filing {
                    originals: None,
                    if_several: peer,
                },
            ));
        }
        let (source, is_certain) = self.guess_source(attrs, family, originator);
        let peer = self.holder(out, source)?;
        let originals = self.view(RibKind::PostPolicy);
        let if_several = if is_certain || originals.is_none() {
            peer
        } else {
            self.holder(out, Source::Unknown)?
        };
        Ok((
            peer,
            Filing {
                originals,
                if_several,
            },
        ))
    }

    /// A peer that was up is down.
    pub fn note_loss_in_dump(&mut self, at: usize) {
        let asn = self.peers[at].asn;
        if self.is_loc_rib_paused() && !self.loc_rib.lost_in_dump.contains(&asn) {
            self.loc_rib.lost_in_dump.push(asn);
        }
    }

    /// A Peer Down wakes FRR's dump, which may then send paths that it is about to clear. It never withdraws those.
    fn note_late_entry(&mut self, set: Attrs<'_>, family: Family) {
        let may_be_its = |&asn: &u32| {
            let could_send = asn == self.local_as || Some(asn) == set.as_path().first();
            could_send
                && self
                    .having(Clue::Asn(asn))
                    .any(|at| !self.peers[at].is_up())
        };
        if self.loc_rib.lost_in_dump.iter().any(may_be_its) && self.is_loc_rib_paused() {
            self.loc_rib.has_late_entries[family] = true;
            self.needs_describing = true;
        }
    }

    fn holder(&mut self, out: &mut Outlet<'_>, source: Source) -> Result<PeerId, NoRoom> {
        let address = match source {
            Source::Peer(id) => return Ok(id),
            Source::Router => Peer::ROUTER,
            Source::Unknown => Peer::UNKNOWN,
        };
        self.find_or_add_stand_in(out, address)
            .map(|at| self.peers[at].id)
    }

    fn only_peer_with(&self, clue: Clue) -> Option<usize> {
        only(self.having(clue).filter(|&at| self.peers[at].is_up()))
    }

    /// The last reflector is the peer, and by default its identifier is that of its cluster.
    fn internal_source(&self, set: Attrs<'_>, originator: Option<Ipv4Addr>) -> Option<PeerId> {
        let router_id = originator
            .or(set.cluster_list().next())
            .or(set.originator_id())?;
        let peer = &self.peers[self.only_peer_with(Clue::RouterId(router_id))?];
        (peer.asn == self.local_as).then_some(peer.id)
    }

    /// Whose route the attributes suggest, and whether that holds even if several peers have such a path.
    fn guess_source(
        &mut self,
        set: Attrs<'_>,
        family: Family,
        originator: Option<Ipv4Addr>,
    ) -> (Source, bool) {
        let is_up = |at: &usize| self.peers[*at].is_up();
        let only = |clue| self.only_peer_with(clue);
        let next_hop = set.next_hop(family).address;
        let has_reflection = originator.is_some() || set.originator_id().is_some();
        // FRR marks every internal path as reflected, so an unmarked one without an AS path is its own.
        let is_unmarked = self.quirks.rewrites != Rewrites::Nothing && !has_reflection;
        if set.as_path().is_empty() && is_unmarked {
            return (Source::Router, true);
        }
        let first_as = set.as_path().first();
        let could_send = |&at: &usize| {
            let asn = self.peers[at].asn;
            if asn == self.local_as {
                !is_unmarked && !has_reflection
            } else {
                Some(asn) == first_as
            }
        };
        let by_next_hop = only(Clue::Address(next_hop)).filter(could_send);
        // In a VRF, an imported route may begin with the AS of a peer.
        let by_first_as =
            || only(Clue::Asn(first_as?)).filter(|_| is_unmarked && self.distinguisher == 0);
        if let Some(at) = by_next_hop.or_else(by_first_as) {
            return (Source::Peer(self.peers[at].id), false);
        }
        let of_same_as = || {
            first_as
                .into_iter()
                .flat_map(|asn| self.having(Clue::Asn(asn)))
                .filter(is_up)
        };
        let suspects: Vec<usize> = of_same_as().filter(|_| !has_reflection).collect();
        let began_here =
            set.as_path().is_empty() || next_hop.is_unspecified() && set.aggregator().is_some();
        // An internal peer's own routes have no AS path either, and only the post-policy table tells them from the router's.
        let has_internal_peer = self.having(Clue::Asn(self.local_as)).any(|at| is_up(&at));
        let may_be_internal =
            has_internal_peer && !next_hop.is_unspecified() && !self.is_sent(RibKind::PostPolicy);
        if began_here && suspects.is_empty() && !has_reflection && !may_be_internal {
            return (Source::Router, false);
        }
        self.loc_rib.has_unexplained[family] |= suspects.is_empty();
        suspects
            .into_iter()
            .for_each(|at| self.peers[at].may_be_unknown[family] = true);
        (Source::Unknown, true)
    }

    /// A peer has announced paths, of which entries that are filed under a stand-in may be the copies.
    pub fn claim_entries(
        &self,
        batch: &mut Batch,
        originals: ViewId,
        paths: impl Iterator<Item = update::Announced>,
    ) {
        let Some(view) = self.view(RibKind::LocRib) else {
            return;
        };
        let id_of = |address| self.stand_in(address).map(|at| self.peers[at].id);
        let (unknown, router) = (id_of(Peer::UNKNOWN), id_of(Peer::ROUTER));
        for (PathKey { prefix, .. }, route) in paths {
            let Some((set, _)) = route else { continue };
            let router = router.filter(|_| batch.attrs(set).as_path().is_empty());
            for stand_in in [unknown, router].into_iter().flatten() {
                batch.push(Event::Claim {
                    view,
                    prefix,
                    stand_in,
                    originals,
                });
            }
        }
    }

    /// A peer is down, and no entry of it may outlive it.
    pub fn lose_loc_rib_entries(&mut self, out: &mut Outlet<'_>, at: usize) {
        let Some(loc_rib) = self.view(RibKind::LocRib) else {
            return;
        };
        for family in self.families.chosen() {
            out.batch()
                .strike(loc_rib, self.peers[at].id, family, Fate::MarkStale);
            if self.peers[at].is_restarting {
                let has_begun = self.seen[RibKind::LocRib as usize][family] != Seen::Nothing;
                self.loc_rib.has_missed_changes[family] |=
                    self.quirks.drops_loc_rib_changes && has_begun;
                self.needs_describing = true;
            } else {
                self.check_entries(out, loc_rib, at, family);
            }
        }
    }

    /// Removes the stale entries of a peer, and those of the unknown peer that may be its, unless another peer has them.
    fn check_entries(&mut self, out: &mut Outlet<'_>, loc_rib: ViewId, at: usize, family: Family) {
        let id = self.peers[at].id;
        let is_suspect = std::mem::take(&mut self.peers[at].may_be_unknown[family])
            || self.loc_rib.has_unexplained[family];
        let unknown = self.stand_in(Peer::UNKNOWN).map(|at| self.peers[at].id);
        // Other routers withdraw those themselves, and have entries that no monitored peer sent.
        let suspect = unknown.filter(|_| self.quirks.drops_loc_rib_changes);
        if self.sent_view(RibKind::PostPolicy).is_some() {
            if out.catalog().view(loc_rib).peer(id).stale_paths(family) > 0 {
                self.reselection = Reselection::Begun;
            }
            self.recheck(out, loc_rib, id, family);
            if let Some(unknown) = suspect {
                out.batch()
                    .strike(loc_rib, unknown, family, Fate::MarkStale);
                self.recheck(out, loc_rib, unknown, family);
            }
            return;
        }
        out.batch().strike(loc_rib, id, family, Fate::DropStale);
        if let Some(unknown) = suspect.filter(|_| is_suspect) {
            out.batch()
                .strike(loc_rib, unknown, family, Fate::MarkStale);
            self.loc_rib.has_doubtful_entries[family] = true;
        }
    }

    /// Has the stale entries of a peer held against the post-policy table.
    fn recheck(&mut self, out: &mut Outlet<'_>, loc_rib: ViewId, id: PeerId, family: Family) {
        if out.catalog().view(loc_rib).peer(id).stale_paths(family) == 0 {
            return;
        }
        match (
            self.sent_view(RibKind::PostPolicy),
            self.holder(out, Source::Unknown),
        ) {
            (Some(post_policy), Ok(unknown)) => out.batch().peer(
                loc_rib,
                id,
                PeerEvent::Recheck {
                    family,
                    originals: post_policy,
                    if_several: unknown,
                },
            ),
            _ => out.batch().strike(loc_rib, id, family, Fate::DropStale),
        }
    }

    /// A peer that was restarting is back with its routes, or has lost them.
    pub fn end_restart(&mut self, out: &mut Outlet<'_>, at: usize) {
        let Some(loc_rib) = self.view(RibKind::LocRib) else {
            return;
        };
        let has_post_policy = self.is_sent(RibKind::PostPolicy);
        for family in self.families.chosen() {
            if has_post_policy || !self.peers[at].is_up() {
                self.check_entries(out, loc_rib, at, family);
            } else if self.quirks.drops_loc_rib_changes {
                self.loc_rib.has_doubtful_entries[family] = true;
            } else {
                // The router has withdrawn what is gone, and does not repeat what the restart has left as it was.
                out.batch()
                    .strike(loc_rib, self.peers[at].id, family, Fate::ReviveStale);
            }
            if has_post_policy && self.loc_rib.has_missed_changes[family] {
                self.recheck_learned_entries(out, loc_rib, family);
            }
        }
    }

    fn recheck_learned_entries(&mut self, out: &mut Outlet<'_>, loc_rib: ViewId, family: Family) {
        let up: Vec<PeerId> = self
            .peers
            .iter()
            .filter(|peer| peer.is_up() && !peer.is_restarting)
            .map(|peer| peer.id)
            .collect();
        for id in up {
            out.batch().strike(loc_rib, id, family, Fate::MarkStale);
            self.recheck(out, loc_rib, id, family);
        }
    }

    /// Why the Loc-RIB may differ from the router's until it is sent anew.
    pub fn loc_rib_doubt(&self, catalog: &Catalog) -> Option<&'static str> {
        let view = catalog.view(self.view(RibKind::LocRib)?);
        let has_stale = |family| view.peers().any(|(_, peer)| peer.stale_paths(family) > 0);
        if self.loc_rib.has_missed_changes.0.contains(&true) && !self.is_sent(RibKind::PostPolicy) {
            Some(
                "the router reports no change of its Loc-RIB to a peer that is restarting, and sends no post-policy table",
            )
        } else if self.loc_rib.has_late_entries.0.contains(&true)
            && !self.is_sent(RibKind::PostPolicy)
        {
            Some(
                "some entries may be of a peer that went down during the dump, and the router sends no post-policy table",
            )
        } else if Family::ALL
            .into_iter()
            .any(|family| self.loc_rib.has_doubtful_entries[family] && has_stale(family))
        {
            Some(
                "the stale entries may have gone with a peer that went down, and the router sends no post-policy table",
            )
        } else {
            None
        }
    }

    /// Says whether the router is still choosing best paths after a peer has gone.
    pub fn follow_reselection(&mut self, context: &mut Context<'_>) -> bool {
        if self.reselection == Reselection::Done {
            return false;
        }
        let catalog = context.out.catalog();
        let prefixes = |kind, family| {
            self.sent_view(kind)
                .map_or(0, |view| catalog.view(view).table(family).prefixes())
        };
        let lacking_in = |family: Family| match prefixes(RibKind::LocRib, family) {
            0 if !family.is_unicast() || self.is_unmonitored(RibKind::LocRib, family) => 0,
            best => prefixes(RibKind::PostPolicy, family).saturating_sub(best),
        };
        let lacking = Family::ALL.map(lacking_in).iter().sum();
        self.reselection = self.reselection.next(lacking, context.now.uptime, catalog);
        self.reselection != Reselection::Done
    }
}
