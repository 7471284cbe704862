//! Which peer a Route Monitoring message is about, and what the router learns from its outcome.

use rib::{Counts, NoRoom, Peer, RibKind};

use super::message::{PeerDown, PeerHeader};
use super::peer::MonitoredPeer;
use super::router::Router;
use super::routes::Monitoring;
use crate::update::Update;
use crate::{Context, Fault, LinkId};

impl Router {
    pub fn routes(
        &mut self,
        context: &mut Context<'_>,

        link: LinkId,
        header: &PeerHeader,
        body: &[u8],
    ) -> Result<(), Fault> {
        self.timers.note_routes();
        let (key, time) = (self.key_of(header), self.time_of(context, header));
        let Some(at) = self.peer_of_routes(context, link, header, body)? else {
            return Ok(());
        };
        let Some(instance) = self.instances.get_mut(&key) else {
            return Ok(());
        };
        let declared = instance.declared_dialect(at, header, self.lacks_path_ids);
        let message = Monitoring {
            link,
            at,
            kind: header.kind,
            time,
            body,
        };
        let outcome = instance.monitor(
            context,
            (&mut self.decoder, &mut self.counts.notes),
            message,
            declared,
        );
        if let Some(view) = instance.view(header.kind) {
            let counts = Counts {
                received: 1,
                updates: 1,
                malformed: outcome.fault.is_some().into(),
                ..Counts::default()
            };
            context
                .out
                .batch()
                .count(view, instance.peers[at].id, counts);
        }
        let facts = &mut instance.peers[at].this_session;
        let has_proof = facts.readings[header.kind as usize]
            .as_ref()
            .is_some_and(|reading| reading.lacks_path_ids());
        if has_proof
            && header.kind != RibKind::LocRib
            && !std::mem::replace(&mut self.lacks_path_ids, true)
        {
            self.timers.settle_at(context.now.uptime);
        }
        if outcome.has_moved {
            self.timers
                .note_table(context.now.uptime, outcome.has_ended_table);
        }
        match outcome.fault {
            None => return Ok(()),
            Some(Fault::Lost(cause)) => {
                _ = facts.skipped[header.kind as usize].get_or_insert(cause)
            }
            Some(Fault::LostIn(family, cause)) => {
                if !facts
                    .skipped_in
                    .iter()
                    .any(|&(kind, other, _)| (kind, other) == (header.kind, family))
                {
                    facts.skipped_in.push((header.kind, family, cause));
                }
            }
            Some(_) => facts.has_malformed = true,
        }
        outcome
            .fault
            .into_iter()
            .for_each(|fault| self.report(context, fault));
        Ok(())
    }

    /// The place of the peer that an UPDATE is about. `None` if the UPDATE has no bearing on any table.
    fn peer_of_routes(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        body: &[u8],
    ) -> Result<Option<usize>, NoRoom> {
        let instance = self.instances.get_mut(&self.key_of(header));
        let mut down_peer = None;
        if let Some(instance) = instance {
            if instance.is_spare_copy(header.address, header.kind) {
                return Ok(None);
            }
            let at = instance
                .find_peer(header)
                .or_else(|| instance.only_peer_in(header.address, header.asn));
            if let Some(at) = at.filter(|&at| instance.peers[at].links.contains(&link)) {
                return Ok(Some(at));
            }
            down_peer = at.filter(|&at| {
                !instance.peers[at].session.is_established()
                    && instance.peers[at].orphaned.is_none()
            });
        }
        let update = Update::parse(
            body,
            crate::update::Dialect::recorded(true, Default::default()),
        );
        let is_stored = update.families().0.contains(&true);
        // Withdrawals may trail a Peer Down, and do not bring the peer back.
        let is_trailing = down_peer.is_some() && update.is_withdrawal();
        if is_trailing || !is_stored && update.damage.is_none() {
            self.counts.notes.skip(update.other_family);
            return Ok(None);
        }
        let has_named_peers = self
            .instances
            .values()
            .any(|instance| instance.peers.iter().any(MonitoredPeer::is_up));
        let is_left_out = down_peer.is_some() || has_named_peers && !self.quirks.lists_every_peer;
        let is_in_dump = self.quirks.dumps_restarting_peers && self.timers.is_connecting();
        if is_in_dump && is_left_out && header.address != Peer::ROUTER {
            return Ok(update
                .announces()
                .then(|| self.restarting_peer(context, link, header, down_peer))
                .flatten());
        }
        self.confirm(context, link, header).map(|(_, at)| Some(at))
    }

    /// The place of a peer whose routes come in the first dump although it is not up.
    fn restarting_peer(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        header: &PeerHeader,
        known: Option<usize>,
    ) -> Option<usize> {
        if known.is_none() {
            self.peer_down(
                context,
                link,
                header,
                &PeerDown::unreported("the router does not report the peer as up"),
            );
        }
        known.or_else(|| self.instances.get(&self.key_of(header))?.find_peer(header))
    }
}
