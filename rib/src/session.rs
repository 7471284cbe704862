//! What is known of the BGP session with a peer.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use crate::{Completeness, Family, PerFamily, Role};

/// The states of RFC 4271, section 8.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
    /// Every state.
    pub const ALL: [PeerState; 6] = [
        Self::Idle,
        Self::Connect,
        Self::Active,
        Self::OpenSent,
        Self::OpenConfirm,
        Self::Established,
    ];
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
    /// How it came about. `None` if it is down, or if its feed does not say.
    pub negotiation: Option<Arc<Negotiation>>,
    /// The families that it has, or had when it was last up.
    pub families: PerFamily<bool>,
    /// Why it last ended.
    pub last_reset: Option<Arc<str>>,
    /// Whether the peer's table is all here.
    pub progress: Completeness,
    /// The families of which the router does not send this table for this peer, as far as can be told.
    pub is_unreported: PerFamily<bool>,
    /// What a BMP router last reported about the peer.
    pub statistics: Option<Arc<[RouterStatistic]>>,
}

/// What a speaker offers of add-path, for one family.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct AddPath {
    pub receives: bool,
    pub sends: bool,
}

/// The Graceful Restart capability (RFC 4724).
#[derive(Clone, Copy, Debug, Default)]
pub struct Restart {
    /// How long the speaker may take to come back.
    pub seconds: u16,
    /// For each family that it lists, whether the speaker kept forwarding.
    pub preserved: PerFamily<Option<bool>>,
}

/// What one side of a session offered.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Open {
    pub asn: u32,
    pub hold_time: u16,
    pub router_id: Ipv4Addr,
    pub families: PerFamily<bool>,
    /// Whether it has families that are not stored.
    pub has_other_families: bool,
    pub wide_asns: bool,
    pub add_path: PerFamily<AddPath>,
    pub restart: Option<Restart>,
    pub long_lived_restart: bool,
    pub route_refresh: bool,
    pub enhanced_refresh: bool,
    pub extended_messages: bool,
    /// The families in which it takes stacks of labels (RFC 8277, 2.1).
    pub multiple_labels: PerFamily<bool>,
    /// Whether it takes IPv6 next hops for IPv4.
    pub extended_next_hop: bool,
    /// What it says that it is to the other side (RFC 9234).
    pub role: Option<Role>,
    pub host_name: Option<String>,
    pub domain_name: Option<String>,
    pub software_version: Option<String>,
    /// Whether it has a parameter other than capabilities.
    pub has_other_parameter: bool,
}

impl Open {
    /// The families in which both this and the other side's have the Multiple Labels capability.
    pub fn label_stacks_with(&self, other: &Open) -> PerFamily<bool> {
        PerFamily::from_fn(|family| self.multiple_labels[family] && other.multiple_labels[family])
    }
}

/// The connection of a session, and the two OPENs.
#[derive(Clone, Debug)]
pub struct Negotiation {
    /// The end of the router, or ours. Its address or port is 0 if a router does not say.
    pub local: SocketAddr,
    /// The peer's port, or 0.
    pub remote_port: u16,
    /// The OPEN of the router, or ours.
    pub sent: Open,
    /// The peer's.
    pub received: Open,
}

impl Negotiation {
    /// The families that both sides offered.
    pub fn families(&self) -> PerFamily<bool> {
        PerFamily::from_fn(|family| self.sent.families[family] && self.received.families[family])
    }

    /// What the peer is to the router, if either says.
    pub fn role(&self) -> Option<Role> {
        self.sent.role.map(Role::counterpart).or(self.received.role)
    }

    /// The seconds of silence that end the session.
    pub fn hold_time(&self) -> u16 {
        self.sent.hold_time.min(self.received.hold_time)
    }
}

/// One figure of a BMP Statistics Report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouterStatistic {
    /// What it counts.
    pub name: &'static str,
    /// The family that it is limited to.
    pub family: Option<Family>,
    /// The figure.
    pub value: u64,
}

impl RouterStatistic {
    /// The name of the count of announcements that the router's policy has refused.
    pub const REJECTED: &str = "rejectedPrefixes";
    /// The name of the count of routes that it keeps out now.
    pub const REJECTED_NOW: &str = "policyRejectedRoutes";
}

/// What some messages add to the counters of a [`Session`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are those of the session")]
pub struct Counts {
    pub received: u32,
    pub sent: u32,
    pub updates: u32,
    pub malformed: u32,
    pub refused: u32,
}

impl std::ops::AddAssign for Counts {
    #[inline]
    fn add_assign(&mut self, other: Counts) {
        self.received += other.received;
        self.sent += other.sent;
        self.updates += other.updates;
        self.malformed += other.malformed;
        self.refused += other.refused;
    }
}

impl Session {
    /// Why one has ended here that may well be up, since its router has not been heard of.
    pub const ROUTER_GONE: &str = "its router has been gone for too long";

    pub(crate) fn add(&mut self, counts: Counts) {
        self.received += u64::from(counts.received);
        self.sent += u64::from(counts.sent);
        self.updates += u64::from(counts.updates);
        self.malformed += u64::from(counts.malformed);
        self.refused += u64::from(counts.refused);
    }

    /// A figure that a BMP router last reported.
    pub fn statistic(&self, name: &str, family: Option<Family>) -> Option<u64> {
        let figures = self.statistics.as_deref()?;
        figures
            .iter()
            .find(|figure| (figure.name, figure.family) == (name, family))
            .map(|figure| figure.value)
    }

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
        let count = if was_up {
            &mut self.dropped
        } else {
            &mut self.established
        };
        let flipped = was_up != (state == PeerState::Established);
        *count = count.saturating_add(flipped.into());
        flipped
    }
}
