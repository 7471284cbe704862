//! One connection of a neighbour, from our OPEN on.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use rib::{Family, Open, PeerState, PerFamily};

use super::PeerConfig;
use super::notification::Notification;
use super::open::{self, VERSION};
use crate::attrs::Encoding;
use crate::update::Dialect;
use crate::{Endpoints, LinkId};

/// The hold time until the peer has named one (RFC 4271, section 8.2.2).
const OPEN_HOLD_TIME: u16 = 240;

/// Who we are on one connection.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    pub asn: u32,
    pub router_id: Ipv4Addr,
}

impl Identity {
    /// Without a configured identifier, it is the end of our address.
    pub fn new(asn: u32, router_id: Option<Ipv4Addr>, ends: Endpoints) -> Identity {
        let from_address = match ends.local.ip() {
            IpAddr::V4(address) => address,
            IpAddr::V6(address) => Ipv4Addr::from_bits((address.to_bits() as u32).max(1)),
        };
        Identity {
            asn,
            router_id: router_id.unwrap_or(from_address),
        }
    }
}

/// A notification to send, and what the log says of its cause.
pub(super) type Fault = (Notification, String);

pub(super) struct Link {
    pub id: LinkId,
    pub ends: Endpoints,
    pub us: Identity,
    /// OpenSent, OpenConfirm or Established.
    pub state: PeerState,
    /// Our OPEN. `None` while it waits for the peer's.
    pub sent: Option<Open>,
    /// The peer's. `None` in OpenSent.
    pub open: Option<Open>,
    /// The families that are ignored for the rest of the session, each with why (RFC 4760, 7).
    pub disabled: Vec<(Family, String)>,
    /// 0 turns both timers off.
    pub hold_time: u16,
    pub connected: Duration,
    pub last_heard: Duration,
    pub last_keepalive: Duration,
}

impl Link {
    pub fn new(id: LinkId, ends: Endpoints, us: Identity, now: Duration) -> Link {
        let (state, hold_time) = (PeerState::OpenSent, OPEN_HOLD_TIME);
        Link {
            id,
            ends,
            us,
            state,
            sent: None,
            open: None,
            disabled: Vec::new(),
            hold_time,
            connected: now,
            last_heard: now,
            last_keepalive: now,
        }
    }

    /// How its UPDATEs are written. `None` until it is established.
    pub fn dialect(&self) -> Option<Dialect> {
        let open = self
            .open
            .as_ref()
            .filter(|_| self.state == PeerState::Established)?;
        Some(Dialect {
            encoding: Encoding {
                wide_asns: open.wide_asns,
                lenient: false,
                is_vpn: false,
            },
            families: PerFamily::from_fn(|family| {
                family.is_unicast() || open.families[family] && self.why_disabled(family).is_none()
            }),
            path_ids: PerFamily::from_fn(|family| open.add_path[family].sends),
            label_stacks: self
                .sent
                .as_ref()
                .map(|sent| sent.label_stacks_with(open))
                .unwrap_or_default(),
            external: open.asn != self.us.asn,
            has_own_routes: false,
        })
    }

    pub fn why_disabled(&self, family: Family) -> Option<&str> {
        self.disabled
            .iter()
            .find(|&&(other, _)| other == family)
            .map(|(_, reason)| reason.as_str())
    }

    /// The families that both sides have offered.
    pub fn families(&self) -> PerFamily<bool> {
        let offers =
            |side: &Option<Open>, family| side.as_ref().is_some_and(|open| open.families[family]);
        PerFamily::from_fn(|family| offers(&self.sent, family) && offers(&self.open, family))
    }

    /// The peer's OPEN, if it is acceptable.
    pub fn check_open(&self, body: &[u8], config: &PeerConfig) -> Result<Open, Fault> {
        if let Some(version) = body.first().filter(|&&version| version != VERSION) {
            return Err((
                Notification::BAD_VERSION.with(&[0, VERSION]),
                format!("it speaks version {version}"),
            ));
        }
        let open =
            open::parse(body).map_err(|error| (Notification::MALFORMED_OPEN, error.to_string()))?;
        let Open {
            asn,
            router_id,
            hold_time,
            ..
        } = open;
        Err(match config.asn {
            Some(expected) if asn != expected => (
                Notification::BAD_PEER_AS,
                format!("its AS is {asn}, not {expected}"),
            ),
            _ if asn == 0 => (Notification::BAD_PEER_AS, "its AS is 0".into()),
            _ if matches!(hold_time, 1 | 2) => (
                Notification::BAD_HOLD_TIME,
                format!("it offers {hold_time} s"),
            ),
            _ if router_id.is_unspecified()
                || (asn, router_id) == (self.us.asn, self.us.router_id) =>
            {
                (
                    Notification::BAD_IDENTIFIER,
                    format!("its router id is {router_id}"),
                )
            }
            _ if open.has_other_parameter => (Notification::BAD_PARAMETER, String::new()),
            _ => return Ok(open),
        })
    }

    /// Whether this connection, whose OPEN has just come, survives a collision with `other` (RFC 4271, 6.8).
    pub fn wins_over(&self, other: &Link, open: &Open) -> bool {
        let ours_is_higher = (self.us.router_id, self.us.asn) > (open.router_id, open.asn);
        self.ends.outbound == other.ends.outbound || self.ends.outbound == ours_is_higher
    }

    /// The notification for a message that has no place in its state.
    pub fn unexpected(&self, kind: u8) -> Notification {
        match self.state {
            PeerState::OpenSent => Notification::UNEXPECTED_IN_OPEN_SENT,
            PeerState::OpenConfirm => Notification::UNEXPECTED_IN_OPEN_CONFIRM,
            _ => Notification::UNEXPECTED_IN_ESTABLISHED,
        }
        .with(&[kind])
    }

    fn hold(&self) -> Option<Duration> {
        (self.hold_time > 0).then(|| Duration::from_secs(self.hold_time.into()))
    }

    pub fn has_expired(&self, now: Duration) -> bool {
        self.hold()
            .is_some_and(|hold| now >= self.last_heard + hold)
    }

    pub fn needs_keepalive(&self, now: Duration) -> bool {
        self.open.is_some()
            && self
                .hold()
                .is_some_and(|hold| now >= self.last_keepalive + hold / 3)
    }
}
