//! Peers, and the count of each one's paths.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use crate::family::Sparse;
use crate::{Family, Fate, Session};

/// A peer's number within its view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(pub(crate) u16);

impl PeerId {
    /// The peer at this position. `None` if no view can have so many.
    pub fn at(index: usize) -> Option<PeerId> {
        u16::try_from(index)
            .ok()
            .filter(|&index| index < u16::MAX)
            .map(PeerId)
    }

    /// Its position among the view's peers.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// How many paths a peer has in one table.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PathCounts {
    /// Of its present session.
    pub fresh: u64,
    pub stale: u64,
    /// Whether it ever had a path, which the history may still hold.
    pub ever_filled: bool,
    pub losses: Losses,
}

/// Whether a peer's table lacks paths that were lost to a limit. They share the fate of those that it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Losses {
    pub fresh: bool,
    pub stale: bool,
}

impl Losses {
    pub fn any(self) -> bool {
        self.fresh || self.stale
    }

    pub fn after(self, fate: Fate) -> Losses {
        let (fresh, stale) = match fate {
            Fate::MarkStale => (false, self.any()),
            Fate::ReviveStale => (self.any(), false),
            Fate::DropStale => (self.fresh, false),
            Fate::DropAll => (false, false),
        };
        Losses { fresh, stale }
    }
}

impl PathCounts {
    #[inline(always)]
    pub fn count(&mut self, is_stale: bool, change: i64) {
        let count = if is_stale {
            &mut self.stale
        } else {
            &mut self.fresh
        };
        *count = count.saturating_add_signed(change);
        self.ever_filled = true;
    }

    pub fn struck_by(self, fate: Fate) -> u64 {
        self.fresh * u64::from(fate.strikes(false)) + self.stale * u64::from(fate.strikes(true))
    }

    pub fn undergo(&mut self, fate: Fate) {
        match fate {
            Fate::MarkStale => self.stale += std::mem::take(&mut self.fresh),
            Fate::ReviveStale => self.fresh += std::mem::take(&mut self.stale),
            Fate::DropStale => self.stale = 0,
            Fate::DropAll => {
                *self = PathCounts {
                    fresh: 0,
                    stale: 0,
                    ..*self
                }
            }
        }
    }
}

/// A source of paths.
#[derive(Clone, Debug)]
pub struct Peer {
    address: IpAddr,
    /// 0 for the first peer of its view at this address, and one more for each later one.
    pub(crate) twin_number: u16,
    /// Whether its router no longer has it. Summaries leave it out.
    pub is_deleted: bool,
    /// Whether it only keeps a number that no peer has.
    pub(crate) is_vacant: bool,
    pub(crate) asn: u32,
    /// The AS that its paths with a usual [`Grade`](crate::best::Grade) begin with. It stays while it has paths.
    pub(crate) graded_as: u32,
    pub(crate) router_id: Ipv4Addr,
    /// What its operator calls it.
    pub description: Option<Arc<str>>,
    /// How many paths a whole table from it has at least, if its operator said so.
    pub expected_routes: Option<u64>,
    /// The state of its session.
    pub session: Session,
    pub(crate) counts: Sparse<PathCounts>,
}

impl Peer {
    /// Stands for a router itself, as the source of its own routes.
    pub const ROUTER: IpAddr = IpAddr::V4(Ipv4Addr::UNSPECIFIED);
    /// Stands for the source of a Loc-RIB entry that some peer sent, if it cannot be told which.
    pub const UNKNOWN: IpAddr = IpAddr::V4(Ipv4Addr::BROADCAST);

    pub(crate) fn new(address: IpAddr, twin_number: u16) -> Peer {
        Peer {
            address,
            twin_number,
            is_deleted: false,
            is_vacant: false,
            asn: 0,
            graded_as: 0,
            router_id: Ipv4Addr::UNSPECIFIED,
            description: None,
            expected_routes: None,
            session: Session::default(),
            counts: Sparse::default(),
        }
    }

    pub(crate) fn vacant() -> Peer {
        Peer {
            is_vacant: true,
            ..Peer::new(Peer::UNKNOWN, 0)
        }
    }

    pub(crate) fn identify(&mut self, asn: u32, router_id: Ipv4Addr) {
        self.asn = asn;
        self.router_id = router_id;
        if !self.is_router()
            && Family::ALL
                .into_iter()
                .all(|family| self.paths(family) == 0)
        {
            self.graded_as = asn;
        }
    }

    /// Its address, which other peers may share.
    pub fn address(&self) -> IpAddr {
        self.address
    }

    /// 0 for the first peer of its view at its address, and one more for each later one.
    pub fn twin_number(&self) -> u16 {
        self.twin_number
    }

    /// What tells it from every other peer of its view: its address, and for a second one there `ADDRESS#2`.
    pub fn name(&self) -> String {
        match self.twin_number {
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
    pub fn is_router(&self) -> bool {
        self.address.is_unspecified()
    }

    /// Whether it is a neighbour in this family. Any is taken for one in unicast.
    pub fn has_family(&self, family: Family) -> bool {
        let is_unknown = !self.session.families.0.contains(&true);
        let has_shown_it = self.paths(family) > 0 || is_unknown && self.counts[family].ever_filled;
        family.is_unicast() || self.session.families[family] || has_shown_it
    }

    /// How many paths it has announced in its present session.
    pub fn fresh_paths(&self, family: Family) -> u64 {
        self.counts[family].fresh
    }

    /// How many paths it has.
    pub fn paths(&self, family: Family) -> u64 {
        self.counts[family].fresh + self.counts[family].stale
    }

    /// Whether it lacks paths that were lost to a limit.
    pub fn has_lost(&self, family: Family) -> bool {
        self.counts[family].losses.any()
    }

    /// Whether the end of its session has anything to act on: paths, or the mark of lost ones.
    pub fn has_table(&self, family: Family) -> bool {
        self.paths(family) > 0 || self.has_lost(family)
    }

    /// How many of its paths date from an earlier session.
    pub fn stale_paths(&self, family: Family) -> u64 {
        self.counts[family].stale
    }
}
