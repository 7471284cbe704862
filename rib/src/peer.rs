//! Peers, and the count of each one's paths.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use crate::{Afi, Completeness, PerAfi};

/// A peer's number within its view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(pub(crate) u16);

impl PeerId {
    /// The router itself, as the source of a route that only its Loc-RIB has.
    pub const ROUTER: PeerId = PeerId(u16::MAX);

    /// Its position among the view's peers.
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Its bit in a mask of peers, which every 64th peer shares.
    pub(crate) fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }
}

/// The states of RFC 4271, section 8.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum PeerState {
    #[default]
    Idle,
    Connect,
    Active,
    OpenSent,
    OpenConfirm,
    Established,
}

impl PeerState {
    /// The name in replies.
    pub fn name(self) -> &'static str {
        ["Idle", "Connect", "Active", "OpenSent", "OpenConfirm", "Established"][self as usize]
    }
}

/// What a feed knows about the session with a peer.
#[derive(Clone, Debug, Default)]
pub struct Session {
    /// The present state.
    pub state: PeerState,
    /// When it last came up or went down, in seconds since 1970. `None` if never, or if it is a file's.
    pub since: Option<u32>,
    /// How often it came up.
    pub established: u32,
    /// How often it went down.
    pub dropped: u32,
    /// BGP messages from the peer.
    pub received: u64,
    /// BGP messages to the peer.
    pub sent: u64,
    /// UPDATEs from the peer.
    pub updates: u64,
    /// Those of them that were malformed.
    pub malformed: u64,
    /// Announcements that the import policy refused.
    pub refused: u64,
    /// The seconds of silence that end the session. `None` unless it is a BGP session of ours that is up.
    pub hold_time: Option<u16>,
    /// Why it last ended.
    pub last_reset: Option<Arc<str>>,
    /// Whether the peer's table is all here.
    pub progress: Completeness,
    /// What a BMP router last reported about the peer.
    pub statistics: Option<Arc<[RouterStatistic]>>,
}

/// One figure of a BMP Statistics Report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouterStatistic {
    /// What it counts.
    pub name: &'static str,
    /// The family that it is limited to.
    pub afi: Option<Afi>,
    /// The figure.
    pub value: u64,
}

impl Session {
    /// Whether the peer is up.
    pub fn is_established(&self) -> bool {
        self.state == PeerState::Established
    }

    /// Moves to `state` at a known time.
    pub fn enter(&mut self, state: PeerState, now: u32) {
        if self.enter_untimed(state) {
            self.since = Some(now);
        }
    }

    /// Moves to `state`, and counts it if the session comes up or goes down. Returns whether it did.
    pub fn enter_untimed(&mut self, state: PeerState) -> bool {
        let was_up = self.is_established();
        self.state = state;
        let count = if was_up { &mut self.dropped } else { &mut self.established };
        let flipped = was_up != (state == PeerState::Established);
        *count = count.saturating_add(flipped.into());
        flipped
    }
}

/// One peer's paths in one table.
///
/// Paths are marked by version, so marking takes no walk: those up to `doomed_through` await the
/// sweep, the others up to `stale_through` are stale, and later ones are fresh.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Holding {
    pub doomed_through: u64,
    pub stale_through: u64,
    pub doomed: u64,
    pub stale: u64,
    pub fresh: u64,
    /// Whether it ever had a path, which the history may still hold.
    pub ever_filled: bool,
    /// Whether a path of its present session was lost to the limit.
    pub has_lost: bool,
}

impl Holding {
    /// Counts a path of this version as gone.
    #[inline]
    pub fn forget(&mut self, version: u64) {
        let count = if version > self.stale_through {
            &mut self.fresh
        } else if version > self.doomed_through {
            &mut self.stale
        } else {
            &mut self.doomed
        };
        *count = count.saturating_sub(1);
    }

    pub fn mark_stale(&mut self, table_version: u64) {
        self.stale_through = table_version;
        self.stale += std::mem::take(&mut self.fresh);
    }

    pub fn doom_stale(&mut self) {
        self.doomed_through = self.stale_through;
        self.doomed += std::mem::take(&mut self.stale);
    }
}

/// A source of paths.
#[derive(Clone, Debug)]
pub struct Peer {
    address: IpAddr,
    pub(crate) asn: u32,
    pub(crate) router_id: Ipv4Addr,
    /// What its operator calls it.
    pub description: Option<Arc<str>>,
    /// How many paths a whole table from it has at least, if its operator said so.
    pub expected_routes: Option<u64>,
    /// The state of its session.
    pub session: Session,
    pub(crate) holdings: PerAfi<Holding>,
}

impl Peer {
    pub(crate) fn new(address: IpAddr) -> Peer {
        Peer {
            address,
            asn: 0,
            router_id: Ipv4Addr::UNSPECIFIED,
            description: None,
            expected_routes: None,
            session: Session::default(),
            holdings: PerAfi::default(),
        }
    }

    /// The address that identifies it within its view.
    pub fn address(&self) -> IpAddr {
        self.address
    }

    /// Its AS number, 0 until known.
    pub fn asn(&self) -> u32 {
        self.asn
    }

    /// Its BGP identifier, unspecified until known.
    pub fn router_id(&self) -> Ipv4Addr {
        self.router_id
    }

    /// Whether it stands for the router itself, as the peer without an address does in MRT and BMP.
    #[inline]
    pub fn is_router(&self) -> bool {
        self.address.is_unspecified()
    }

    /// How many paths it has announced in its present session, in both families.
    pub fn fresh_paths(&self) -> u64 {
        self.holdings.0.iter().map(|holding| holding.fresh).sum()
    }

    /// How many paths it has, without those that are being removed.
    pub fn paths(&self, afi: Afi) -> u64 {
        self.holdings[afi].fresh + self.holdings[afi].stale
    }

    /// How many of its paths date from an earlier session.
    pub fn stale_paths(&self, afi: Afi) -> u64 {
        self.holdings[afi].stale
    }

    /// Whether its path dates from an earlier session.
    #[inline]
    pub fn is_stale(&self, path: &crate::Path) -> bool {
        path.version <= self.holdings[path.prefix.afi()].stale_through
    }
}
