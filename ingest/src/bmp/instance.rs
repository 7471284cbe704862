//! One routing instance of a router: its peers, and a view for each kind of table.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use rib::{Afi, Completeness, Monitored, NoRoom, PeerId, Rib, RibKind, ViewId, ViewInfo};

use super::message::PeerHeader;
use super::supply::{MonitoredPeer, Supply};
use crate::update::{Target, Update};
use crate::{Context, LinkId};

pub(super) struct Instance {
    pub distinguisher: u64,
    /// What the router calls it, if it has said.
    pub name: Option<String>,
    pub local_as: u32,
    pub router_id: Ipv4Addr,
    pub is_partial: bool,
    /// By kind of table.
    views: [Option<ViewId>; 5],
    /// Whether the router has sent anything for each.
    is_sent: [bool; 5],
    pub peers: Vec<MonitoredPeer>,
    places: HashMap<Option<IpAddr>, usize, foldhash::fast::RandomState>,
    /// Whether its views have yet to be told of a change to the fields above.
    pub needs_describing: bool,
}

impl Instance {
    pub fn new(distinguisher: u64) -> Instance {
        Instance {
            distinguisher,
            name: None,
            local_as: 0,
            router_id: Ipv4Addr::UNSPECIFIED,
            is_partial: false,
            views: [None; 5],
            is_sent: [false; 5],
            peers: Vec::new(),
            places: HashMap::default(),
            needs_describing: false,
        }
    }

    pub fn views(&self) -> impl Iterator<Item = (RibKind, ViewId)> + use<> {
        RibKind::ALL.into_iter().zip(self.views).filter_map(|(kind, view)| Some((kind, view?)))
    }

    /// The view that stands for it.
    pub fn main_view(&self) -> Option<ViewId> {
        let order = [RibKind::PostPolicy, RibKind::LocRib, RibKind::PrePolicy].map(|kind| kind as usize);
        let sent = order.into_iter().filter(|&kind| self.is_sent[kind]);
        sent.chain(order).find_map(|kind| self.views[kind])
    }

    /// Its name in `show bgp vrf NAME`.
    pub fn vrf(&self) -> String {
        match (self.distinguisher, &self.name) {
            (0, _) => rib::DEFAULT_VIEW.into(),
            (_, Some(name)) => name.clone(),
            (bits, None) => rib::text::distinguisher(bits),
        }
    }

    /// The views that a peer is in, and its number in each.
    fn seats(&self, rib: &Rib, at: usize) -> Vec<(RibKind, ViewId, PeerId)> {
        let peer = &self.peers[at];
        let seat = |(kind, view)| Some((kind, view, rib.find_peer(view, peer.view_address())?));
        self.views().filter(|&(kind, _)| peer.belongs_in(kind)).filter_map(seat).collect()
    }

    pub fn find_peer(&self, header: &PeerHeader) -> Option<usize> {
        self.places.get(&header.address).copied()
    }

    /// The place of a peer, which is added if it is new.
    #[inline]
    pub fn add_peer(&mut self, rib: &mut Rib, header: &PeerHeader) -> Result<usize, NoRoom> {
        if let Some(at) = self.find_peer(header) {
            return Ok(at);
        }
        let most = rib.limits().peers;
        if header.address.is_some() && self.peers.len() - usize::from(self.places.contains_key(&None)) >= most.into() {
            self.views().filter(|&(kind, _)| kind != RibKind::LocRib).for_each(|(_, view)| rib.note_loss(view));
            return Err(NoRoom::Peers(most));
        }
        self.places.insert(header.address, self.peers.len());
        self.peers.push(MonitoredPeer::new(header));
        self.publish(rib, self.peers.len() - 1);
        Ok(self.peers.len() - 1)
    }

    /// The view of a kind, which is added with all peers if it is new.
    #[inline]
    pub fn add_view(&mut self, context: &mut Context<'_>, kind: RibKind) -> Result<ViewId, NoRoom> {
        if let Some(view) = self.views[kind as usize] {
            return Ok(view);
        }
        let info = ViewInfo { state: Completeness::Loading, state_since: context.now.epoch, ..ViewInfo::named("") };
        let view = *self.views[kind as usize].insert(context.rib.add_view(info)?);
        (0..self.peers.len()).for_each(|at| self.publish(context.rib, at));
        self.needs_describing = true;
        Ok(view)
    }

    /// Copies what is known of a peer into its views, adding it to those that lack it.
    pub fn publish(&self, rib: &mut Rib, at: usize) {
        let peer = &self.peers[at];
        for (_, view) in self.views().filter(|&(kind, _)| peer.belongs_in(kind)) {
            let Ok(id) = rib.add_peer(view, peer.view_address()) else { continue };
            rib.identify_peer(view, id, peer.asn, peer.router_id);
            let session = &mut rib.peer_mut(view, id).session;
            let rib::Session { received, updates, malformed, progress, .. } = *session;
            *session = rib::Session { received, updates, malformed, progress, ..peer.session.clone() };
        }
    }

    /// Gives its views their names and their router.
    pub fn describe(&mut self, rib: &mut Rib, router: &str, address: IpAddr, sys_name: Option<&str>) {
        let part = self.name.clone().or_else(|| (self.distinguisher != 0).then(|| self.vrf()));
        let stem = part.map_or(router.into(), |part| format!("{router}/{part}"));
        for (kind, view) in self.views() {
            rib.describe(view, |info| {
                (info.name, info.local_as, info.router_id) =
                    (format!("{stem}/{}", kind.name()), self.local_as, self.router_id);
                info.monitored = Some(Monitored {
                    router: router.into(),
                    address,
                    vrf: self.vrf(),
                    distinguisher: self.distinguisher,
                    sys_name: sys_name.map(Into::into),
                    instance_name: self.name.clone(),
                    kind,
                    siblings: self.views,
                    is_sent: self.is_sent[kind as usize],
                    is_partial: self.is_partial && kind == RibKind::LocRib,
                });
            });
        }
        self.needs_describing = false;
    }

    /// Notes that a connection sends this UPDATE, before it is applied. Says whether a supply began or ended.
    #[inline]
    pub fn supply(
        &mut self,
        rib: &mut Rib,
        (link, now): (LinkId, Duration),
        (at, kind): (usize, RibKind),
        target: Target,
        update: &Update<'_>,
    ) -> bool {
        let mut moved = false;
        for afi in Afi::ALL.into_iter().filter(|&afi| update.concerns(afi)) {
            let supply = &mut self.peers[at].supplies[kind as usize][afi];
            if !supply.links.contains(&link) {
                // An older connection may be dead without our knowing. What this one does not repeat goes at its End-of-RIB.
                rib.mark_stale(target.view, target.peer, afi);
                supply.links.push(link);
                (supply.ended, supply.began, moved) = (false, now, true);
                self.needs_describing |= !std::mem::replace(&mut self.is_sent[kind as usize], true);
            }
            if update.end_of_rib == Some(afi) && supply.links.last() == Some(&link) {
                rib.drop_stale(target.view, target.peer, afi);
                (supply.ended, supply.orphaned, moved) = (true, None, true);
            }
        }
        moved
    }

    /// Ends the supplies that began at `limit` or earlier, as an End-of-RIB would. Says whether there were any.
    pub fn end_overdue(&mut self, rib: &mut Rib, limit: Duration) -> bool {
        let mut any = false;
        for at in 0..self.peers.len() {
            for (kind, view, id) in self.seats(rib, at) {
                for afi in Afi::ALL {
                    let supply = &mut self.peers[at].supplies[kind as usize][afi];
                    if supply.is_open() && supply.began <= limit {
                        rib.drop_stale(view, id, afi);
                        (supply.ended, supply.orphaned, any) = (true, None, true);
                    }
                }
            }
        }
        any
    }

    /// A connection says that a peer is down. What only other connections supply is theirs to take back.
    pub fn peer_down(&mut self, rib: &mut Rib, link: LinkId, at: usize, cause: &str, since: u32) {
        for (kind, view, id) in self.seats(rib, at) {
            for afi in Afi::ALL {
                let supply = &mut self.peers[at].supplies[kind as usize][afi];
                if supply.links.is_empty() || supply.links.contains(&link) {
                    rib.mark_stale(view, id, afi);
                    rib.drop_stale(view, id, afi);
                    *supply = Supply::default();
                }
            }
        }
        let peer = &mut self.peers[at];
        peer.links.retain(|&other| other != link);
        if peer.supplies.iter().flat_map(|both| &both.0).all(|supply| supply.links.is_empty()) {
            peer.go_down(cause, since);
        }
        self.publish(rib, at);
    }

    /// Marks as stale all that only this connection supplied.
    pub fn detach(&mut self, rib: &mut Rib, link: LinkId, now: Duration) {
        let was_last =
            |links: &mut Vec<LinkId>| links.extract_if(.., |other| *other == link).count() > 0 && links.is_empty();
        for at in 0..self.peers.len() {
            if was_last(&mut self.peers[at].links) {
                self.peers[at].orphaned = Some(now);
            }
            for (kind, view, id) in self.seats(rib, at) {
                for afi in Afi::ALL {
                    let supply = &mut self.peers[at].supplies[kind as usize][afi];
                    let has_stale = rib.view(view).peer(id).stale_paths(afi) > 0;
                    let was_among = supply.links.contains(&link);
                    if was_last(&mut supply.links) {
                        rib.mark_stale(view, id, afi);
                        (supply.orphaned, supply.ended) = (Some(now), false);
                    } else if was_among && has_stale {
                        supply.orphaned = Some(now);
                    }
                }
            }
        }
    }

    /// Drops what has been stale since `limit` or longer. Returns the earliest time of what still is.
    pub fn expire(&mut self, context: &mut Context<'_>, limit: Option<Duration>) -> Option<Duration> {
        let is_due = |orphaned: &mut Option<Duration>| orphaned.take_if(|since| Some(*since) <= limit).is_some();
        for at in 0..self.peers.len() {
            for (kind, view, id) in self.seats(context.rib, at) {
                let supplies = &mut self.peers[at].supplies[kind as usize];
                let due = Afi::ALL.into_iter().filter(|&afi| is_due(&mut supplies[afi].orphaned));
                due.for_each(|afi| context.rib.drop_stale(view, id, afi));
            }
            if is_due(&mut self.peers[at].orphaned) {
                self.peers[at].go_down("the router no longer reports the peer", context.now.epoch);
                self.publish(context.rib, at);
            }
        }
        self.supplies().map(|supply| supply.orphaned).chain(self.peers.iter().map(|peer| peer.orphaned)).flatten().min()
    }

    pub fn supplies(&self) -> impl Iterator<Item = &Supply> {
        self.peers.iter().flat_map(|peer| &peer.supplies).flat_map(|both| &both.0)
    }

    /// Takes over the routes of a saved view, as if their connection had just closed.
    pub fn adopt(&mut self, rib: &Rib, kind: RibKind, is_sent: bool, now: Duration) {
        (self.is_sent[kind as usize], self.needs_describing) = (is_sent, true);
        for at in 0..self.peers.len() {
            for (_, view, id) in self.seats(rib, at).into_iter().filter(|seat| seat.0 == kind) {
                for afi in Afi::ALL.into_iter().filter(|&afi| rib.view(view).peer(id).paths(afi) > 0) {
                    self.peers[at].supplies[kind as usize][afi].orphaned = Some(now);
                }
            }
        }
    }

    /// Its router is gone for good, so nothing waits for its tables any more.
    pub fn abandon(&mut self) {
        (self.is_sent, self.needs_describing) = ([false; 5], true);
    }

    /// Brings the state of each view and peer up to date. While `is_patient`, a family that a peer's session has is
    /// awaited although nothing of it has come.
    pub fn settle(&self, context: &mut Context<'_>, is_connected: bool, is_patient: bool) {
        for (kind, view) in self.views() {
            let (mut worst, mut any_ended) = (Completeness::Synced, false);
            for peer in self.peers.iter().filter(|peer| peer.belongs_in(kind)) {
                let Some(id) = context.rib.find_peer(view, peer.view_address()) else { continue };
                let (stored, supplies) = (context.rib.view(view).peer(id), &peer.supplies[kind as usize]);
                let of_family = |afi| match &supplies[afi] {
                    _ if stored.stale_paths(afi) > 0 => Completeness::Stale,
                    supply if supply.is_open() => Completeness::Loading,
                    supply if !supply.ended && is_patient && peer.families[afi] && !peer.links.is_empty() => {
                        Completeness::Loading
                    }
                    _ => Completeness::Synced,
                };
                let progress = of_family(Afi::Ipv4).max(of_family(Afi::Ipv6));
                any_ended |= supplies.0.iter().any(|supply| supply.ended);
                worst = worst.max(progress);
                if stored.session.progress != progress {
                    context.rib.peer_mut(view, id).session.progress = progress;
                }
            }
            // A view whose peers have all gone down since is empty, and whole.
            let has_been_whole = any_ended || context.rib.view(view).info().state == Completeness::Synced;
            let least = match (is_connected, has_been_whole) {
                (false, _) => Completeness::Stale,
                (true, false) => Completeness::Loading,
                (true, true) => Completeness::Synced,
            };
            context.rib.set_state(view, worst.max(least), context.now.epoch);
        }
    }
}
