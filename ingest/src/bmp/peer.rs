//! What a router has said of one of its peers.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;
use std::time::Duration;

use rib::{
    Family, Negotiation, Peer, PeerId, PeerState, PerFamily, RibKind, RouterStatistic, Session,
};

use super::message::PeerHeader;
use super::table::PeerTable;
use crate::reading::Reading;
use crate::{DecodeError, LinkId};

/// What most routers offer.
const USUAL_RESTART_TIME: Duration = Duration::from_secs(120);

/// A peer of a router, or a stand-in for the router itself or for an unknown peer.
pub(super) struct MonitoredPeer {
    /// Its number in every view of its instance.
    pub id: PeerId,
    pub address: IpAddr,
    pub asn: u32,
    pub router_id: Ipv4Addr,
    pub is_deleted: bool,
    /// The part of its session that is the same in every view.
    pub session: Session,
    /// The open connections that have said that it is up.
    pub links: Vec<LinkId>,
    /// When the last connection that spoke of it closed, if it has been unheard of since.
    pub orphaned: Option<Duration>,
    /// When it came up, for as long as tables of it that have not begun are awaited.
    pub awaited_since: Option<Duration>,
    /// Whether it went down in a way that lets the router keep its routes, and they are not all back.
    pub is_restarting: bool,
    /// For how long the router keeps its routes then, as far as is known.
    pub last_restart_time: Duration,
    /// Whether its last session had add-path for routes from it.
    pub had_path_ids: PerFamily<bool>,
    /// Whether a Loc-RIB entry of the unknown peer may be its.
    pub may_be_unknown: PerFamily<bool>,
    /// By family, as far as any is in use, and then by kind. A Loc-RIB counts as a table of the router's stand-in.
    tables: Vec<[PeerTable; 5]>,
    pub this_session: SessionFacts,
}

/// What is forgotten when a session ends.
#[derive(Default)]
pub(super) struct SessionFacts {
    /// The families that it has.
    pub families: PerFamily<bool>,
    /// Whether it has others too.
    pub has_other_families: bool,
    /// Whether add-path is agreed for routes from the peer.
    pub path_ids_in: PerFamily<bool>,
    /// And for those to it.
    pub path_ids_out: PerFamily<bool>,
    /// The families for which it has the Multiple Labels capability.
    pub label_stacks: PerFamily<bool>,
    /// By kind of table, how its messages have proven to be written.
    pub readings: [Option<Box<Reading>>; 5],
    /// By kind of table, why a message that may have changed it was skipped.
    pub skipped: [Option<DecodeError>; 5],
    /// The same for tables of families that are not unicast, where it leaves the others good.
    pub skipped_in: Vec<(RibKind, Family, DecodeError)>,
    /// Whether routes were taken as withdrawn for a malformed attribute.
    pub has_malformed: bool,
    /// Whether a second session has the same address, AS and identifier.
    pub has_twin_session: bool,
    /// Whether the router still had add-path routes of the session before, whose withdrawals look like this one's.
    pub follows_add_path: bool,
    /// When the router last reported statistics about it, or it came up.
    pub last_report: Duration,
    /// Whether those counted no route that is not here.
    pub is_accounted_for: bool,
}

impl MonitoredPeer {
    pub fn new(id: PeerId, address: IpAddr, asn: u32, router_id: Ipv4Addr) -> MonitoredPeer {
        MonitoredPeer {
            id,
            address,
            asn,
            router_id,
            is_deleted: address == Peer::UNKNOWN,
            session: Session::default(),
            links: Vec::new(),
            orphaned: None,
            awaited_since: None,
            is_restarting: false,
            had_path_ids: PerFamily::default(),
            last_restart_time: USUAL_RESTART_TIME,
            may_be_unknown: PerFamily::default(),
            tables: Default::default(),
            this_session: SessionFacts::default(),
        }
    }

    pub fn is_stand_in(&self) -> bool {
        self.address == Peer::ROUTER || self.address == Peer::UNKNOWN
    }

    /// Whether it is a real peer that an open connection reports as up.
    pub fn is_up(&self) -> bool {
        !self.links.is_empty() && !self.is_stand_in()
    }

    pub fn table(&self, kind: RibKind, family: Family) -> &PeerTable {
        static UNSENT: LazyLock<PeerTable> = LazyLock::new(PeerTable::default);
        self.tables
            .get(family as usize)
            .map_or_else(|| &*UNSENT, |tables| &tables[kind as usize])
    }

    pub fn table_mut(&mut self, kind: RibKind, family: Family) -> &mut PeerTable {
        let wanted = family as usize + 1;
        if self.tables.len() < wanted {
            self.tables.reserve_exact(wanted - self.tables.len());
            self.tables.resize_with(wanted, Default::default);
        }
        &mut self.tables[family as usize][kind as usize]
    }

    pub fn all_tables(&self) -> impl Iterator<Item = &PeerTable> {
        self.tables.iter().flatten()
    }

    pub fn tables_of(&self, kind: RibKind) -> impl Iterator<Item = &PeerTable> {
        self.tables.iter().map(move |tables| &tables[kind as usize])
    }

    /// Whether its OPENs give the routes of a table path ids.
    pub fn path_ids(&self, kind: RibKind) -> PerFamily<bool> {
        match kind {
            RibKind::OutPrePolicy | RibKind::OutPostPolicy => self.this_session.path_ids_out,
            _ => self.this_session.path_ids_in,
        }
    }

    pub fn has_path_ids_as_before(&self) -> bool {
        self.had_path_ids == self.this_session.path_ids_in
    }

    /// A connection says that it is up, by a Peer Up or by sending its routes.
    pub fn confirm(&mut self, link: LinkId, header: &PeerHeader, since: u32, now: Duration) {
        if self.links.is_empty() {
            self.this_session = SessionFacts {
                last_report: now,
                ..SessionFacts::default()
            };
        }
        if !self.links.contains(&link) {
            self.links.push(link);
            self.awaited_since = Some(now);
        }
        // GoBGP and FRR 8 give their own routes a peer without an AS.
        if header.asn != 0 {
            self.asn = header.asn;
            self.router_id = header.router_id;
        }
        self.orphaned = None;
        self.is_deleted = false;
        self.session.enter(PeerState::Established, since);
    }

    /// Some routers send one Peer Up for each family, so the families that this one omits stay as they are.
    pub fn negotiate(&mut self, Negotiation { sent, received, .. }: &Negotiation) {
        let facts = &mut self.this_session;
        facts.has_other_families |= sent.has_other_families && received.has_other_families;
        for family in Family::ALL {
            let (router, peer) = (sent.add_path[family], received.add_path[family]);
            let is_offered = router.sends || router.receives;
            if !sent.families[family] && !is_offered {
                continue;
            }
            facts.families[family] = sent.families[family] && received.families[family];
            // A Loc-RIB has no other side to agree with (RFC 9069, 5.2).
            facts.path_ids_in[family] = if self.address == Peer::ROUTER {
                is_offered
            } else {
                router.receives && peer.sends
            };
            facts.path_ids_out[family] = router.sends && peer.receives;
            facts.label_stacks[family] = sent.label_stacks_with(received)[family];
        }
        self.session.families = facts.families;
    }

    /// For how long the router keeps its routes of a family if the session is lost (RFC 4724).
    pub fn restart_time(&self, family: Family) -> Option<Duration> {
        let negotiation = self.session.negotiation.as_ref()?;
        let restart = negotiation.sent.restart.and(negotiation.received.restart)?;
        restart.preserved[family].map(|_| Duration::from_secs(restart.seconds.into()))
    }

    /// The same, if it keeps those of any family.
    pub fn any_restart_time(&self) -> Option<Duration> {
        Family::ALL
            .into_iter()
            .find_map(|family| self.restart_time(family))
    }

    pub fn go_down(&mut self, cause: &str, since: u32) {
        self.last_restart_time = self.any_restart_time().unwrap_or(self.last_restart_time);
        if self.session.is_established() {
            self.had_path_ids = self.this_session.path_ids_in;
        }
        self.session.enter(PeerState::Idle, since);
        self.session.last_reset = Some(cause.into());
        self.session.statistics = None;
        self.session.negotiation = None;
        self.links.clear();
        self.orphaned = None;
        self.awaited_since = None;
        self.this_session = SessionFacts::default();
    }

    /// A report need not repeat every figure.
    pub fn add_statistics(&mut self, figures: impl Iterator<Item = RouterStatistic>) {
        let mut all = self
            .session
            .statistics
            .as_deref()
            .unwrap_or_default()
            .to_vec();
        for figure in figures {
            match all
                .iter_mut()
                .find(|known| (known.name, known.family) == (figure.name, figure.family))
            {
                Some(known) => *known = figure,
                None => all.push(figure),
            }
        }
        self.session.statistics = Some(all.into());
    }
}
