//! One routing instance of a router: its peers, and a view for each kind of table.
//!
//! Every peer is in every view, under the same number.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use rib::{
    Admission, Batch, Caveat, Completeness, Family, Monitored, NoRoom, Numbering, Outlet, Peer,
    PeerEvent, PeerId, PerFamily, Reason, RibKind, Status, ViewEvent, ViewId, ViewInfo,
};

use super::backlog::Backlog;
use super::loc_rib::LocRib;
use super::message::PeerHeader;
use super::peer::MonitoredPeer;
use super::reselection::Reselection;
use super::sender::Quirks;
use super::subject::Subject;
use super::table::Seen;
use crate::Context;
use crate::audit::Audit;

/// Something by which a peer can be found.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Clue {
    Address(IpAddr),
    Asn(u32),
    RouterId(Ipv4Addr),
}

pub(super) struct Instance {
    pub distinguisher: u64,
    pub numbering: Option<Numbering>,
    /// What the router calls it, if it has said.
    pub name: Option<String>,
    pub local_as: u32,
    pub router_id: Ipv4Addr,
    pub quirks: Quirks,
    /// By kind of table.
    views: [Option<ViewId>; 5],
    /// By kind of table, what the open connections have sent.
    pub seen: [PerFamily<Seen>; 5],
    /// The families that it may have routes of.
    pub families: PerFamily<bool>,
    /// By kind of table, whether an earlier connection sent it and the present one still may.
    pub was_sent: [bool; 5],
    pub peers: Vec<MonitoredPeer>,
    /// The places of the peers that have, or once had, each clue.
    places: HashMap<Clue, Vec<usize>, foldhash::fast::RandomState>,
    pub loc_rib: LocRib,
    pub audit: Audit<Subject>,
    pub backlog: Backlog,
    pub reselection: Reselection,
    /// Whether its views have yet to be told of a change to its names, or to which of them are sent.
    pub needs_describing: bool,
    /// Whether that must be before their next route, which the archive stores with the name of its view.
    pub lacks_names: bool,
    pub router: RouterName,
}

/// How a router's views name it.
#[derive(Clone)]
pub(super) struct RouterName {
    pub name: String,
    pub address: IpAddr,
    pub sys_name: Option<String>,
}

impl Instance {
    pub fn new(distinguisher: u64, quirks: Quirks, router: RouterName) -> Instance {
        Instance {
            distinguisher,
            numbering: None,
            name: None,
            local_as: 0,
            router_id: Ipv4Addr::UNSPECIFIED,
            quirks,
            views: [None; 5],
            seen: Default::default(),
            families: PerFamily::from_fn(Family::is_unicast),
            was_sent: [false; 5],
            peers: Vec::new(),
            places: HashMap::default(),
            loc_rib: LocRib::default(),
            audit: Audit::default(),
            backlog: Backlog::default(),
            reselection: Reselection::Done,
            needs_describing: false,
            lacks_names: false,
            router,
        }
    }

    pub fn views(&self) -> impl Iterator<Item = (RibKind, ViewId)> + use<> {
        RibKind::ALL
            .into_iter()
            .zip(self.views)
            .filter_map(|(kind, view)| Some((kind, view?)))
    }

    pub fn view(&self, kind: RibKind) -> Option<ViewId> {
        self.views[kind as usize]
    }

    /// Whether the router monitors this kind of table. A Peer Up that names it proves nothing.
    pub fn is_sent(&self, kind: RibKind) -> bool {
        self.was_sent[kind as usize] || self.seen[kind as usize].0.contains(&Seen::Monitoring)
    }

    pub fn sent_view(&self, kind: RibKind) -> Option<ViewId> {
        self.view(kind).filter(|_| self.is_sent(kind))
    }

    pub fn note_seen(&mut self, kind: RibKind, family: Family, seen: Seen) -> bool {
        let is_news = seen > self.seen[kind as usize][family];
        if is_news {
            self.seen[kind as usize][family] = seen;
            self.families[family] = true;
            self.needs_describing = true;
        }
        is_news
    }

    /// The kind of table that stands for it.
    pub fn main_kind(&self) -> Option<RibKind> {
        let order = [RibKind::PostPolicy, RibKind::LocRib, RibKind::PrePolicy];
        let sent = order.into_iter().filter(|&kind| self.is_sent(kind));
        // A table that a Peer Up names is the likelier to come, and every Loc-RIB has a Peer Up.
        let named = [RibKind::PostPolicy, RibKind::PrePolicy, RibKind::LocRib];
        sent.chain(named).find(|&kind| self.view(kind).is_some())
    }

    /// Its name in `show bgp vrf NAME`.
    pub fn vrf(&self) -> String {
        match (self.distinguisher, &self.name) {
            (0, _) => rib::DEFAULT_VIEW.into(),
            (_, Some(name)) => name.clone(),
            (number, None) if self.numbering == Some(Numbering::Local) => format!("local:{number}"),
            (bits, None) => rib::Distinguisher(bits).to_string(),
        }
    }

    /// The places of the peers that have a clue.
    pub fn having(&self, clue: Clue) -> impl Iterator<Item = usize> + Clone {
        let holds = move |&at: &usize| match clue {
            Clue::Address(_) => true,
            Clue::Asn(asn) => self.peers[at].asn == asn,
            Clue::RouterId(id) => self.peers[at].router_id == id,
        };
        self.places
            .get(&clue)
            .into_iter()
            .flatten()
            .copied()
            .filter(holds)
    }

    /// The place of the stand-in with this address.
    pub fn stand_in(&self, address: IpAddr) -> Option<usize> {
        self.having(Clue::Address(address)).next()
    }

    /// The peer that a message is about. Some leave out its AS or identifier.
    pub fn find_peer(&self, header: &PeerHeader) -> Option<usize> {
        let mut there = self.having(Clue::Address(header.address));
        let is_same =
            |peer: &MonitoredPeer| (peer.asn, peer.router_id) == (header.asn, header.router_id);
        let may_be_same = |peer: &MonitoredPeer| {
            let lacks_id = header.router_id.is_unspecified() || peer.router_id.is_unspecified();
            peer.is_stand_in() || lacks_id && (header.asn == peer.asn || header.asn == 0)
        };
        there
            .clone()
            .find(|&at| is_same(&self.peers[at]))
            .or_else(|| there.find(|&at| may_be_same(&self.peers[at])))
    }

    /// The peer with this address, unless several have it.
    pub fn only_peer_at(&self, address: IpAddr) -> Option<usize> {
        only(self.having(Clue::Address(address))).filter(|_| !is_link_local(address))
    }

    /// The peer with this address and AS, unless several have both.
    pub fn only_peer_in(&self, address: IpAddr, asn: u32) -> Option<usize> {
        only(
            self.having(Clue::Address(address))
                .filter(|&at| self.peers[at].asn == asn),
        )
        .filter(|_| !is_link_local(address))
    }

    /// The place of a peer that is up. One that is down gives way to a newcomer at its address.
    pub fn find_or_add_peer(
        &mut self,
        out: &mut Outlet<'_>,
        header: &PeerHeader,
    ) -> Result<usize, NoRoom> {
        // Link-local addresses repeat on every link, so there a newcomer is more likely a neighbour of its own.
        let gives_way = |peer: &MonitoredPeer| {
            peer.links.is_empty() && (peer.is_deleted || !is_link_local(peer.address))
        };
        let replaced = || {
            self.having(Clue::Address(header.address))
                .find(|&at| gives_way(&self.peers[at]))
        };
        match self.find_peer(header).or_else(replaced) {
            Some(at) => Ok(at),
            None => self
                .add_peer(out, header.address, header.asn, header.router_id)
                .or_else(|full| self.take_over_place(out, header).ok_or(full)),
        }
    }

    /// Gives a newcomer the place of a peer that the router no longer has, and that has left no routes.
    fn take_over_place(&mut self, out: &mut Outlet<'_>, header: &PeerHeader) -> Option<usize> {
        let catalog = out.catalog();
        let has_routes = |id| {
            self.views().any(|(_, view)| {
                Family::ALL
                    .into_iter()
                    .any(|family| catalog.view(view).peer(id).paths(family) > 0)
            })
        };
        let at = self
            .peers
            .iter()
            .position(|peer| peer.is_deleted && !peer.is_stand_in() && !has_routes(peer.id))?;
        let id = self.peers[at].id;
        self.places.retain(|_, places| {
            places.retain(|&place| place != at);
            !places.is_empty()
        });
        self.places
            .entry(Clue::Address(header.address))
            .or_default()
            .push(at);
        self.peers[at] = MonitoredPeer::new(id, header.address, header.asn, header.router_id);
        for (_, view) in self.views() {
            out.batch()
                .peer(view, id, PeerEvent::Replace(header.address));
        }
        self.publish(out, at);
        Some(at)
    }

    pub fn add_peer(
        &mut self,
        out: &mut Outlet<'_>,
        address: IpAddr,
        asn: u32,
        router_id: Ipv4Addr,
    ) -> Result<usize, NoRoom> {
        let at = self.peers.len();
        let id = PeerId::at(at).ok_or(NoRoom::Peers(u16::MAX))?;
        let peer = MonitoredPeer::new(id, address, asn, router_id);
        let stand_ins = [Peer::ROUTER, Peer::UNKNOWN]
            .into_iter()
            .filter_map(|address| self.stand_in(address))
            .count();
        // A stand-in is added in the middle of an UPDATE, where a question would end its batch.
        let most = if peer.is_stand_in() {
            u16::MAX
        } else {
            out.catalog().limits().peers
        };
        if at - stand_ins >= most.into() {
            return Err(NoRoom::Peers(most));
        }
        for (_, view) in self.views() {
            out.add_peer(view, address, Admission::Next)?;
        }
        if self.peers.is_empty() {
            // Most of thousands of VRFs have one.
            self.peers.reserve_exact(1);
        }
        self.peers.push(peer);
        self.places
            .entry(Clue::Address(address))
            .or_default()
            .push(at);
        self.publish(out, at);
        Ok(at)
    }

    pub fn find_or_add_stand_in(
        &mut self,
        out: &mut Outlet<'_>,
        address: IpAddr,
    ) -> Result<usize, NoRoom> {
        let (asn, router_id) = if address == Peer::ROUTER {
            (self.local_as, self.router_id)
        } else {
            (0, Ipv4Addr::UNSPECIFIED)
        };
        self.stand_in(address)
            .map_or_else(|| self.add_peer(out, address, asn, router_id), Ok)
    }

    /// Lets a peer be found by its present AS and identifier.
    pub fn index_peer(&mut self, at: usize) {
        for clue in [
            Clue::Asn(self.peers[at].asn),
            Clue::RouterId(self.peers[at].router_id),
        ] {
            let places = self.places.entry(clue).or_default();
            if !places.contains(&at) {
                places.push(at);
            }
        }
    }

    /// The view of a kind, which is added with all peers if it is new.
    pub fn add_view(&mut self, context: &mut Context<'_>, kind: RibKind) -> Result<ViewId, NoRoom> {
        if let Some(view) = self.view(kind) {
            return Ok(view);
        }
        let reason = Reason::doubt(Caveat::Loading, "the router has just named this table");
        let status = Status::new(Completeness::Loading, context.now.epoch, reason);
        let view = context.out.add_view(ViewInfo {
            status,
            local_as: self.local_as,
            router_id: self.router_id,
            ..ViewInfo::named("")
        })?;
        self.views[kind as usize] = Some(view);
        for peer in &self.peers {
            context.out.add_peer(view, peer.address, Admission::Next)?;
            publish_in(context.out.batch(), view, peer);
        }
        self.needs_describing = true;
        self.lacks_names = true;
        Ok(view)
    }

    /// Copies what is known of a peer into its views.
    pub fn publish(&self, out: &mut Outlet<'_>, at: usize) {
        self.views()
            .for_each(|(_, view)| publish_in(out.batch(), view, &self.peers[at]));
    }

    /// Its views are told at once, since the local AS is the origin of own routes that may come next.
    pub fn identify(&mut self, out: &mut Outlet<'_>, local_as: u32, router_id: Ipv4Addr) {
        self.local_as = local_as;
        self.router_id = router_id;
        for (_, view) in self.views() {
            out.batch().view(
                view,
                ViewEvent::Identify {
                    local_as: Some(local_as),
                    router_id: Some(router_id),
                },
            );
        }
    }

    /// Gives its views their names and their router.
    pub fn describe(&mut self, out: &mut Outlet<'_>) {
        let router = &self.router;
        let part = self
            .name
            .clone()
            .or_else(|| (self.distinguisher != 0).then(|| self.vrf()));
        let stem = part.map_or(router.name.clone(), |part| {
            format!("{}/{part}", router.name)
        });
        for (kind, view) in self.views() {
            let source = Monitored {
                router: router.name.clone(),
                address: router.address,
                vrf: self.vrf(),
                distinguisher: self.distinguisher,
                numbering: self.numbering,
                sys_name: router.sys_name.clone(),
                instance_name: self.name.clone(),
                kind,
                siblings: self.views,
                is_sent: self.is_sent(kind),
                is_partial: self.loc_rib.is_partial() && kind == RibKind::LocRib,

                advice: self.quirks.advice,
            };
            out.batch().view(
                view,
                ViewEvent::Monitor(Box::new((format!("{stem}/{}", kind.name()), source))),
            );
        }
        self.lacks_names = false;
    }

    /// Its name as a VRF, and the view that stands for it.
    pub fn alias(&self) -> Option<(Arc<str>, ViewId)> {
        Some((self.vrf().into(), self.view(self.main_kind()?)?))
    }
}

/// The item, if there is exactly one.
pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

pub(super) fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// What each view counts and works out for itself stays.
fn publish_in(batch: &mut Batch, view: ViewId, peer: &MonitoredPeer) {
    batch.peer(
        view,
        peer.id,
        PeerEvent::Identify {
            asn: peer.asn,
            router_id: peer.router_id,
        },
    );
    batch.peer(
        view,
        peer.id,
        PeerEvent::Report {
            session: Box::new(peer.session.clone()),
            is_deleted: peer.is_deleted,
        },
    );
}
