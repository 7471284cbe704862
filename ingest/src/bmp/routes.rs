//! What a Route Monitoring message does to an instance.

use std::net::IpAddr;

use rib::{Peer, PerFamily, RibKind};

use super::instance::Instance;
use super::lifecycle::TableKey;
use super::message::PeerHeader;
use super::rewrites::{self, Parties};
use super::sender::{EndOfRib, PathIds, Rewrites};
use super::table::{Ending, Seen};
use crate::update::{Dialect, Sets, Target, Update, UpdateDecoder};
use crate::{Context, Fault, LinkId, Notes};

/// Buffers that are kept between messages.
#[derive(Default)]
pub(super) struct Decoder {
    updates: UpdateDecoder,
    rewritten: Vec<u8>,
}

/// An UPDATE, and where it belongs.
#[derive(Clone, Copy)]
pub(super) struct Monitoring<'a> {
    pub link: LinkId,
    /// The place of its peer.
    pub at: usize,
    pub kind: RibKind,
    pub time: u32,
    pub body: &'a [u8],
}

/// What an UPDATE did besides changing routes.
#[derive(Default)]
pub(super) struct Outcome {
    /// Whether a table began or ended, or something else that the state of a view depends on.
    pub has_moved: bool,
    pub has_ended_table: bool,
    pub fault: Option<Fault>,
}

impl Instance {
    /// How a peer's messages are written, by its OPENs and what is known of the sender.
    pub fn declared_dialect(
        &self,
        at: usize,
        header: &PeerHeader,
        lacks_path_ids: bool,
    ) -> Dialect {
        let is_loc_rib = header.kind == RibKind::LocRib;
        let has_path_ids = match self.quirks.path_ids {
            PathIds::AsNegotiated => is_loc_rib || !lacks_path_ids,
            PathIds::LeftOut => false,
            PathIds::LeftOutOfItsOwnMessages => is_loc_rib,
        };
        let path_ids = if has_path_ids {
            self.peers[at].path_ids(header.kind)
        } else {
            PerFamily::default()
        };
        Dialect {
            has_own_routes: header.address == Peer::ROUTER,
            label_stacks: self.peers[at].this_session.label_stacks,
            ..Dialect::recorded(header.wide_asns, path_ids)
        }
    }

    /// Whether a table is the router's own routes, which its Loc-RIB has too and withdraws more reliably.
    pub fn is_spare_copy(&self, address: IpAddr, kind: RibKind) -> bool {
        let is_own = kind == RibKind::PostPolicy && address == Peer::ROUTER;
        // The first may be the only sign that post-policy routes are monitored, so it is noted, though not stored.
        let is_seen = |kind: RibKind| self.seen[kind as usize].0.contains(&Seen::Monitoring);
        is_own
            && self.quirks.own_routes_linger
            && is_seen(RibKind::LocRib)
            && is_seen(RibKind::PostPolicy)
    }

    pub fn monitor(
        &mut self,
        context: &mut Context<'_>,
        (decoder, notes): (&mut Decoder, &mut Notes),
        message: Monitoring<'_>,
        declared: Dialect,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        let reading = self.peers[message.at].this_session.readings[message.kind as usize]
            .get_or_insert_default();
        if self.quirks.mixes_as_widths && message.kind == RibKind::LocRib {
            reading.forget_as_width();
        }
        let misread = reading.examine(message.body, declared, message.time, notes);
        let dialect = reading.dialect(declared);
        if !misread.is_empty() {
            let again = misread.iter().map(|old| reading.dialect(old.declared));
            let again: Vec<Dialect> = again.collect();
            for old in &misread {
                let undone = self.store(
                    context,
                    message,
                    (&Update::parse(&old.body, old.read_as), &Sets::MALFORMED),
                    None,
                );
                outcome.fault = outcome.fault.or(undone.err());
            }
            for (old, dialect) in misread.iter().zip(again) {
                let old = Monitoring {
                    body: &old.body,
                    time: old.time,
                    ..message
                };
                self.apply(context, (decoder, notes), old, dialect, &mut outcome);
            }
        }
        self.apply(context, (decoder, notes), message, dialect, &mut outcome);
        outcome
    }

    fn apply(
        &mut self,
        context: &mut Context<'_>,
        (decoder, notes): (&mut Decoder, &mut Notes),
        message: Monitoring<'_>,
        dialect: Dialect,
        outcome: &mut Outcome,
    ) {
        let mut update = Update::parse(message.body, dialect);
        notes.skip(update.other_family);
        if update.other_family.is_some() {
            self.peers[message.at].this_session.has_other_families = true;
        }
        for family in update.families().chosen() {
            self.follow_table(
                context,
                message.link,
                TableKey {
                    at: message.at,
                    kind: message.kind,
                    family,
                },
                &update,
                outcome,
            );
        }
        if !self.backlog.is_empty() && !update.is_withdrawal() && self.shows_backlog(message.kind) {
            outcome.has_moved |= self
                .backlog
                .note_route(self.peers[message.at].address, message.time);
        }
        let mut originator = None;
        if self.quirks.rewrites != Rewrites::Nothing
            && update.announces()
            && let Some(undone) = rewrites::undo(
                update.attributes(),
                &self.parties(message, dialect),
                &mut decoder.rewritten,
            )
        {
            update = update.with_attributes(&decoder.rewritten);
            originator = undone.originator;
        }
        let (sets, fault) =
            decoder
                .updates
                .sets_or_withdraw(context.out.batch(), &update, dialect, notes);
        let stored = self.store(context, message, (&update, &sets), originator);

        outcome.fault = stored.err().or(fault).or(outcome.fault);
    }

    fn parties(&self, message: Monitoring<'_>, dialect: Dialect) -> Parties {
        let peer = Some(&self.peers[message.at]).filter(|peer| !peer.is_stand_in());
        let negotiation = peer.and_then(|peer| peer.session.negotiation.as_ref());
        let session_as = negotiation.map_or(self.local_as, |negotiation| negotiation.sent.asn);
        Parties {
            rewrites: self.quirks.rewrites,
            router_id: self.router_id,
            local_as: self.local_as,
            session_as,
            asn_bytes: if dialect.encoding.wide_asns { 4 } else { 2 },
            peer_id: peer.map(|peer| peer.router_id),
            is_internal: peer.is_some_and(|peer| peer.asn == session_as),
        }
    }

    /// Notes what an UPDATE says of a table, before it is applied.
    fn follow_table(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        key: TableKey,
        update: &Update<'_>,
        outcome: &mut Outcome,
    ) {
        let is_end = update.end_of_rib == Some(key.family);
        let is_doubtful = is_end && self.quirks.end_of_rib == EndOfRib::ForEveryTable;
        outcome.has_moved |= self.note_seen(
            key.kind,
            key.family,
            if is_doubtful {
                Seen::DoubtfulEnd
            } else {
                Seen::Monitoring
            },
        );
        if !self.peers[key.at]
            .table(key.kind, key.family)
            .links
            .contains(&link)
        {
            self.begin_table(context, link, key);
            outcome.has_moved = true;
        }
        let table = self.peers[key.at].table_mut(key.kind, key.family);
        if !table.has_announced && update.announces_in(key.family) {
            table.has_announced = true;
            outcome.has_moved = true;
        }
        if is_end && table.links.last() == Some(&link) && self.quirks.end_of_rib != EndOfRib::Early
        {
            self.end_of_rib(context, key);
            outcome.has_moved = true;
            outcome.has_ended_table = true;
        }
    }

    fn end_of_rib(&mut self, context: &mut Context<'_>, key: TableKey) {
        self.end_table(context, key, Ending::EndOfRib);
        // FRR sends its own routes among those of its peers, with no end of their own.
        let own = self
            .stand_in(Peer::ROUTER)
            .filter(|&at| self.peers[at].table(key.kind, key.family).is_loading());
        if let Some(at) = own {
            self.end_table(context, TableKey { at, ..key }, Ending::EndOfRib);
        }
        if self.quirks.path_ids == PathIds::LeftOutOfItsOwnMessages {
            self.peers[key.at].this_session.readings[key.kind as usize] = None;
        }
    }

    fn store(
        &mut self,
        context: &mut Context<'_>,
        message: Monitoring<'_>,
        (update, sets): (&Update<'_>, &Sets),
        originator: Option<std::net::Ipv4Addr>,
    ) -> Result<(), Fault> {
        let view = self.add_view(context, message.kind)?;
        if self.lacks_names {
            self.describe(&mut context.out);
        }
        let target = Target {
            view,
            peer: self.peers[message.at].id,
            time: message.time,
        };
        if message.kind == RibKind::LocRib {
            return Ok(self.apply_to_loc_rib(
                &mut context.out,
                target,
                (update, sets),
                originator,
            )?);
        }
        if self.is_spare_copy(self.peers[message.at].address, message.kind) {
            return Ok(());
        }
        update.apply(context.out.batch(), target, sets);
        match (message.kind, self.view(RibKind::PostPolicy)) {
            (RibKind::PostPolicy, _) if self.view(RibKind::LocRib).is_some() => {
                self.claim_entries(
                    context.out.batch(),
                    view,
                    update.announcements(target, sets),
                );
            }
            // What a peer has withdrawn cannot pass any policy.
            (RibKind::PrePolicy, Some(post_policy))
                if self.quirks.drops_post_policy_withdrawals =>
            {
                for key in update.withdrawals(target).filter(|key| key.path_id == 0) {
                    context.out.batch().withdraw(post_policy, key);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
