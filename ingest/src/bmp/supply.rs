//! What a router has said of one of its peers, and which connections supply that peer's routes.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use rib::{Afi, PeerState, PerAfi, RibKind, RouterStatistic, Session};

use super::message::{PeerHeader, PeerUp};
use crate::LinkId;

/// One peer's routes of one family in one view.
#[derive(Default)]
pub(super) struct Supply {
    /// The open connections that have sent for it.
    pub links: Vec<LinkId>,
    /// Whether the newest of them has sent its End-of-RIB.
    pub ended: bool,
    /// When the newest of them began to send it.
    pub began: Duration,
    /// When its last connection closed, if its routes have been stale since.
    pub orphaned: Option<Duration>,
}

impl Supply {
    /// Whether its table is on its way.
    pub fn is_open(&self) -> bool {
        !self.links.is_empty() && !self.ended
    }
}

/// A peer of a router, or the router itself as the source of its Loc-RIB.
pub(super) struct MonitoredPeer {
    /// `None` for the Loc-RIB.
    pub address: Option<IpAddr>,
    pub asn: u32,
    pub router_id: Ipv4Addr,
    /// The part of its session that is the same in every view.
    pub session: Session,
    /// The open connections that have said that it is up.
    pub links: Vec<LinkId>,
    /// When the last of them closed, if it has been unheard of since.
    pub orphaned: Option<Duration>,
    /// The families that its session has.
    pub families: PerAfi<bool>,
    /// Whether its routes have path ids: those from it, and those to it.
    path_ids: [PerAfi<bool>; 2],
    /// By kind of table.
    pub supplies: [PerAfi<Supply>; 5],
}

impl MonitoredPeer {
    pub fn new(header: &PeerHeader) -> MonitoredPeer {
        MonitoredPeer {
            address: header.address,
            asn: header.asn,
            router_id: header.router_id,
            session: Session::default(),
            links: Vec::new(),
            orphaned: None,
            families: PerAfi::default(),
            path_ids: Default::default(),
            supplies: Default::default(),
        }
    }

    /// The address that it has in its views.
    pub fn view_address(&self) -> IpAddr {
        self.address.unwrap_or(Ipv4Addr::UNSPECIFIED.into())
    }

    pub fn belongs_in(&self, kind: RibKind) -> bool {
        self.address.is_none() == (kind == RibKind::LocRib)
    }

    pub fn path_ids(&self, kind: RibKind) -> PerAfi<bool> {
        self.path_ids[usize::from(matches!(kind, RibKind::OutPrePolicy | RibKind::OutPostPolicy))]
    }

    /// A connection says that it is up, by a Peer Up or by sending its routes.
    pub fn confirm(&mut self, link: LinkId, header: &PeerHeader, since: u32) {
        if !self.links.contains(&link) {
            self.links.push(link);
        }
        (self.asn, self.router_id, self.orphaned) = (header.asn, header.router_id, None);
        self.session.enter(PeerState::Established, since);
    }

    /// Some routers send one Peer Up for each family, so the families that this one omits stay as they are.
    pub fn negotiate(&mut self, PeerUp { sent, received, .. }: &PeerUp) {
        for afi in Afi::ALL {
            let (router, peer) = (sent.add_path[afi], received.add_path[afi]);
            let is_offered = router.sends || router.receives;
            if !sent.families[afi] && !is_offered {
                continue;
            }
            self.families[afi] = sent.families[afi] && received.families[afi];
            // A Loc-RIB has no other side to agree with (RFC 9069, 5.2).
            self.path_ids[0][afi] = if self.address.is_none() { is_offered } else { router.receives && peer.sends };
            self.path_ids[1][afi] = router.sends && peer.receives;
        }
    }

    pub fn go_down(&mut self, cause: &str, since: u32) {
        self.session.enter(PeerState::Idle, since);
        (self.session.last_reset, self.session.statistics) = (Some(cause.into()), None);
        (self.links, self.orphaned, self.families, self.path_ids) = Default::default();
    }

    /// A report need not repeat every figure.
    pub fn add_statistics(&mut self, figures: Vec<RouterStatistic>) {
        let mut all = self.session.statistics.as_deref().unwrap_or_default().to_vec();
        for figure in figures {
            match all.iter_mut().find(|known| (known.name, known.afi) == (figure.name, figure.afi)) {
                Some(known) => *known = figure,
                None => all.push(figure),
            }
        }
        self.session.statistics = Some(all.into());
    }
}
