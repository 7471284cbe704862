//! Peers, and the count of each one's paths.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use crate::{Afi, PerAfi, Session};

/// A peer's number within its view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(pub(crate) u16);

impl PeerId {
    /// The peer at this position. `None` if no view can have so many.
    pub fn at(index: usize) -> Option<PeerId> {
        u16::try_from(index).ok().filter(|&index| index < u16::MAX).map(PeerId)
    }

    /// Its position among the view's peers.
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Its bit in a mask of peers, which every 64th peer shares.
    pub(crate) fn bit(self) -> u64 {
        1 << (self.0 % 64)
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

    pub fn revive_stale(&mut self) {
        self.stale_through = self.doomed_through;
        self.fresh += std::mem::take(&mut self.stale);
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
    /// How many earlier peers of its view have the same address.
    twins_before: u16,
    /// Whether its router no longer has it. Summaries leave it out.
    pub is_deleted: bool,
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
    /// Stands for a router itself, as the source of its own routes.
    pub const ROUTER: IpAddr = IpAddr::V4(Ipv4Addr::UNSPECIFIED);
    /// Stands for the source of a Loc-RIB entry that some peer sent, if it cannot be told which.
    pub const UNKNOWN: IpAddr = IpAddr::V4(Ipv4Addr::BROADCAST);

    pub(crate) fn new(address: IpAddr, twins_before: u16) -> Peer {
        Peer {
            address,
            twins_before,
            is_deleted: false,
            asn: 0,
            router_id: Ipv4Addr::UNSPECIFIED,
            description: None,
            expected_routes: None,
            session: Session::default(),
            holdings: PerAfi::default(),
        }
    }

    /// Its address, which other peers may share.
    pub fn address(&self) -> IpAddr {
        self.address
    }

    /// What tells it from every other peer of its view: its address, and for a second one there `ADDRESS#2`.
    pub fn name(&self) -> String {
        match self.twins_before {
            0 => self.address.to_string(),
            earlier => format!("{}#{}", self.address, u32::from(earlier) + 1),
        }
    }

    /// Whether it only stands for the router or for an unknown peer.
    pub fn is_stand_in(&self) -> bool {
        self.address == Peer::ROUTER || self.address == Peer::UNKNOWN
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

    /// Whether its path is being removed.
    #[inline]
    pub fn is_doomed(&self, path: &crate::Path) -> bool {
        path.version <= self.holdings[path.prefix.afi()].doomed_through
    }

    /// Whether its path dates from an earlier session.
    #[inline]
    pub fn is_stale(&self, path: &crate::Path) -> bool {
        path.version <= self.holdings[path.prefix.afi()].stale_through
    }
}
