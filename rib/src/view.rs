//! A view: one router's peers and their paths.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, OnceLock};

use crate::best::PeerOrder;
use crate::cow_vec::CowVec;
use crate::family::Sparse;
use crate::{
    Afi, Caveat, Caveats, Completeness, Family, Peer, PeerId, Reason, Safi, Status, Totals,
};

/// A view's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ViewId(pub(crate) u32);

impl ViewId {
    /// The view that files and our own sessions fill.
    pub const DEFAULT: ViewId = ViewId(0);
    /// The routes that an import policy kept out of it. It numbers its peers alike, and has no name.
    pub const REFUSED: ViewId = ViewId(1);

    /// The view at this position.
    pub fn at(index: usize) -> ViewId {
        ViewId(index as u32)
    }

    /// Its position among the views.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The name of the view that requests mean unless they name another.
pub const DEFAULT_VIEW: &str = "default";

/// Which of a router's tables a BMP view mirrors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum RibKind {
    PrePolicy,
    PostPolicy,
    LocRib,
    OutPrePolicy,
    OutPostPolicy,
}

impl RibKind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [RibKind; 5] = [
        Self::PrePolicy,
        Self::PostPolicy,
        Self::LocRib,
        Self::OutPrePolicy,
        Self::OutPostPolicy,
    ];

    /// The end of a view's name.
    pub fn name(self) -> &'static str {
        [
            "pre-policy",
            "post-policy",
            "loc-rib",
            "out-pre-policy",
            "out-post-policy",
        ][self as usize]
    }
}

/// By kind of table, what would make any router send it.
pub const STANDARD_ADVICE: [&str; 5] = [
    "turn on pre-policy route monitoring of AFI for PEER",
    "turn on post-policy route monitoring of AFI for PEER",
    "turn on Loc-RIB monitoring (RFC 9069) of AFI",
    "turn on pre-policy Adj-RIB-Out monitoring (RFC 8671) of AFI for PEER",
    "turn on Adj-RIB-Out monitoring (RFC 8671) of AFI for PEER",
];

/// Fills in the advice of a [`Monitored`] for one kind of table.
pub fn advice(
    texts: &[&str; 5],
    kind: RibKind,
    family: Option<Family>,
    peer: Option<IpAddr>,
) -> String {
    let peer = peer.map_or("NEIGHBOR".into(), |address| address.to_string());
    let version = family.map_or("<ipv4|ipv6>", |family| {
        family.afi().map_or("l2vpn", Afi::keyword)
    });
    let safi = match family.map_or(Safi::Unicast, Family::safi) {
        Safi::Unicast => "unicast",
        Safi::Labeled => "labeled-unicast",
        Safi::Vpn => "vpn",
        Safi::Evpn => "evpn",
    };
    let text = texts[kind as usize].replace("AFI SAFI", &format!("{version} {safi}"));
    text.replace("AFI", family.map_or(version, Family::keyword))
        .replace("PEER", &peer)
}

/// What the distinguisher of a BMP instance is. Two instances may have the same one, if these differ (RFC 7854, 4.2).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// A route distinguisher.
    Distinguisher,
    /// A number that the router has chosen.
    Local,
}

/// Where a BMP view comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Monitored {
    /// The router's name.
    pub router: String,
    /// The address that it connects from.
    pub address: IpAddr,
    /// What it calls itself.
    pub sys_name: Option<String>,
    /// What it calls the routing instance.
    pub instance_name: Option<String>,
    /// The instance's name in `show bgp vrf NAME`.
    pub vrf: String,
    /// Its distinguisher, 0 for the global one.
    pub distinguisher: u64,
    /// `None` for the global instance, and for one of which only a Loc-RIB has come.
    pub numbering: Option<Numbering>,
    /// Which of the instance's tables this is.
    pub kind: RibKind,
    /// All of them, by kind. They number their peers alike.
    pub siblings: [Option<ViewId>; 5],
    /// `false` while only a Peer Up has named the table, which the router may never send.
    pub is_sent: bool,
    /// Whether the router says that it sends only a part of its Loc-RIB.
    pub is_partial: bool,

    /// By kind of table, what would make the router send it. `AFI`, `AFI SAFI` and `PEER` are to be filled in.
    pub advice: &'static [&'static str; 5],
}

/// The name of a view, and the router whose place it takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ViewInfo {
    /// How requests select it.
    pub name: String,
    /// The router's AS. Peers in it are internal. 0 if unknown.
    pub local_as: u32,
    /// The router's BGP identifier, unspecified if unknown.
    pub router_id: Ipv4Addr,
    /// Whether the routes are made up, as the demo's are.
    pub synthetic: bool,
    /// What its feed says of it. See [`View::status`].
    pub status: Status,
    /// How many of the router's own counts have differed from ours for some time.
    pub mismatches: usize,
    /// Each family of which its source may have routes that are not here, with why that is feared.
    pub gaps: Vec<(Family, Arc<str>)>,
    /// `None` unless BMP fills it.
    pub monitored: Option<Monitored>,
    /// Whether that router has a connection. `None` if no feed has said, as in the past.
    pub is_connected: Option<bool>,
}

impl ViewInfo {
    /// A view of an unknown router.
    pub fn named(name: &str) -> ViewInfo {
        ViewInfo {
            name: name.into(),
            local_as: 0,
            router_id: Ipv4Addr::UNSPECIFIED,
            synthetic: false,
            status: Status::new(
                Completeness::Synced,
                0,
                Reason::evidence("it has no source to wait for"),
            ),
            mismatches: 0,
            gaps: Vec::new(),
            monitored: None,
            is_connected: None,
        }
    }
}

/// Peers, and the counts of their paths in each family. A clone shares all pages with its original.
#[derive(Clone)]
pub struct View {
    pub(crate) info: Arc<ViewInfo>,
    pub(crate) peers: CowVec<Peer>,
    /// How many of them are not vacant.
    pub(crate) peer_count: usize,
    /// The first reader that needs it works it out.
    pub(crate) peer_order: Arc<OnceLock<PeerOrder>>,
    pub(crate) totals: Sparse<Totals>,
    /// The peer with the address [`Peer::UNKNOWN`].
    pub(crate) unknown: Option<PeerId>,
    /// `None` unless it has lost routes to a limit or to damage.
    pub(crate) loss: Option<Status>,
    /// Whether it only keeps a number that no view has.
    pub(crate) is_vacant: bool,
}

impl View {
    pub(crate) fn new(info: ViewInfo) -> View {
        View {
            info: Arc::new(info),
            peers: CowVec::default(),
            peer_count: 0,
            peer_order: Arc::default(),
            totals: Sparse::default(),
            unknown: None,
            loss: None,
            is_vacant: false,
        }
    }

    pub(crate) fn peer_order(&self) -> &PeerOrder {
        self.peer_order.get_or_init(|| PeerOrder::of(self))
    }

    pub(crate) fn forget_peer_order(&mut self) {
        self.peer_order = Arc::default();
    }

    /// Its name and router.
    pub fn info(&self) -> &ViewInfo {
        &self.info
    }

    /// Whether its routes are all there.
    pub fn status(&self) -> &Status {
        self.loss.as_ref().unwrap_or(&self.info.status)
    }

    /// The caveats of its status, and of one that a loss hides.
    pub fn caveats(&self) -> Caveats {
        self.status().reason.caveats | self.info.status.reason.caveats
    }

    /// How much of a peer's table is here. A file's peers have no session, and any may have routes in what was lost or
    /// is not read yet.
    pub fn progress_of(&self, peer: &Peer) -> Completeness {
        let is_of_a_file = self.info.monitored.is_none()
            && peer.session.is_established()
            && peer.session.since.is_none();
        match self.loss {
            Some(_) if is_of_a_file => Completeness::Incomplete,
            None if is_of_a_file && self.caveats().contains(Caveat::FilesLoading) => {
                Completeness::Loading
            }
            _ => peer.session.progress,
        }
    }

    /// Why its source may have routes of this family that are not here.
    pub fn gap(&self, family: Family) -> Option<&str> {
        self.info
            .gaps
            .iter()
            .find(|&&(other, _)| other == family)
            .map(|(_, reason)| &**reason)
    }

    /// Which of a router's tables it is. `None` unless BMP fills it.
    pub fn kind(&self) -> Option<RibKind> {
        self.info.monitored.as_ref().map(|source| source.kind)
    }

    /// The counts of one family.
    pub fn table(&self, family: Family) -> &Totals {
        &self.totals[family]
    }

    /// One of its peers.
    pub fn peer(&self, id: PeerId) -> &Peer {
        &self.peers[id.index()]
    }

    /// The same, if it has one with this number.
    pub fn find_peer(&self, id: PeerId) -> Option<&Peer> {
        (id.index() < self.peers.len())
            .then(|| self.peer(id))
            .filter(|peer| !peer.is_vacant)
    }

    /// The stand-in for peers that cannot be told, if it has one.
    pub fn unknown_peer(&self) -> Option<&Peer> {
        self.unknown.map(|id| self.peer(id))
    }

    /// Whether replies about all families have a part for this one.
    pub fn has_family(&self, family: Family) -> bool {
        family.is_unicast() || self.peers().any(|(_, peer)| peer.has_family(family))
    }

    /// How many paths it has in all families.
    pub fn paths(&self) -> u64 {
        Family::ALL
            .into_iter()
            .map(|family| self.table(family).paths())
            .sum()
    }

    /// Its peers, in the order that they appeared.
    pub fn peers(&self) -> impl Iterator<Item = (PeerId, &Peer)> {
        (0..=u16::MAX)
            .map(PeerId)
            .zip(self.peers.iter())
            .filter(|(_, peer)| !peer.is_vacant)
    }

    /// How many peers it has.
    pub fn peer_count(&self) -> usize {
        self.peer_count
    }

    /// For each number up to the highest of a peer, how many peers come before it. Files number them so, without gaps.
    pub fn peer_positions(&self) -> Vec<u16> {
        let mut before = 0;
        let position = |peer: &Peer| {
            let position = before;
            before += u16::from(!peer.is_vacant);
            position
        };
        self.peers.iter().map(position).collect()
    }

    /// Whether the peer is in the view's own AS.
    pub fn is_internal(&self, peer: &Peer) -> bool {
        peer.asn == self.info.local_as && peer.asn != 0 && !peer.is_router()
    }
}
