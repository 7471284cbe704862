//! BMP messages, read in place.

use std::net::{IpAddr, Ipv4Addr};

use rib::{RibKind, RouterStatistic};

use crate::bgp::message::{NOTIFICATION, OPEN, UPDATE, read_message};
use crate::bgp::notification::Notification;
use crate::bgp::open::Open;
use crate::feed::printable;
use crate::reader::Reader;
use crate::{DecodeError, Family};

pub(super) const HEADER: usize = 6;

/// Why no later message of a stream can be found.
#[derive(Debug, thiserror::Error)]
pub(super) enum BrokenFraming {
    #[error("a message has version {0}, and only BMP version 3 is read")]
    Version(u8),
    #[error("a message has length {0}, which is not from {HEADER} to the {1} of --max-bmp-message")]
    Length(usize, usize),
}

/// The type and body of the first message, if it is all there.
#[inline]
pub(super) fn frame(bytes: &[u8], most: usize) -> Result<Option<(u8, &[u8])>, BrokenFraming> {
    let Some(&[version, length @ .., kind]) = bytes.first_chunk::<HEADER>() else { return Ok(None) };
    match (version, u32::from_be_bytes(length) as usize) {
        (3, length) if (HEADER..=most).contains(&length) => Ok(bytes.get(HEADER..length).map(|body| (kind, body))),
        (3, length) => Err(BrokenFraming::Length(length, most)),
        _ => Err(BrokenFraming::Version(version)),
    }
}

/// Whom a message is about.
#[derive(Clone, Copy)]
pub(super) struct PeerHeader {
    pub distinguisher: u64,
    /// `None` for a Loc-RIB.
    pub address: Option<IpAddr>,
    pub kind: RibKind,
    pub asn: u32,
    pub router_id: Ipv4Addr,
    /// `None` if the router does not say.
    pub time: Option<u32>,
    pub wide_asns: bool,
    /// Whether it is a Loc-RIB of which only a part is sent.
    pub is_partial: bool,
}

impl PeerHeader {
    #[inline]
    fn read(reader: &mut Reader<'_>) -> Result<PeerHeader, DecodeError> {
        let [peer_type, flags] = reader.array()?;
        let (distinguisher, address) = (u64::from_be_bytes(reader.array()?), reader.array::<16>()?);
        let (asn, router_id, seconds, _microseconds) = (reader.u32()?, reader.u32()?, reader.u32()?, reader.u32()?);
        let [top, post_policy, narrow_asns, outgoing] = [0x80, 0x40, 0x20, 0x10].map(|bit| flags & bit != 0);
        let kind = match (peer_type, outgoing, post_policy) {
            (0..=2, false, false) => RibKind::PrePolicy,
            (0..=2, false, true) => RibKind::PostPolicy,
            (0..=2, true, false) => RibKind::OutPrePolicy,
            (0..=2, true, true) => RibKind::OutPostPolicy,
            (3, ..) => RibKind::LocRib,
            _ => return Err(DecodeError::Invalid("the peer type")),
        };
        let is_loc_rib = kind == RibKind::LocRib;
        let [.., a, b, c, d] = address;
        Ok(PeerHeader {
            distinguisher,
            address: (!is_loc_rib).then(|| if top { address.into() } else { [a, b, c, d].into() }),
            kind,
            asn,
            router_id: router_id.into(),
            time: (seconds != 0).then_some(seconds),
            wide_asns: is_loc_rib || !narrow_asns,
            is_partial: is_loc_rib && top,
        })
    }
}

pub(super) struct PeerUp {
    /// The router's OPEN.
    pub sent: Open,
    /// The peer's.
    pub received: Open,
    /// The name of the routing instance.
    pub table_name: Option<String>,
}

pub(super) enum Message<'a> {
    /// With the body of its UPDATE.
    Routes(PeerHeader, &'a [u8]),
    Statistics(PeerHeader, Vec<RouterStatistic>),
    /// With the cause.
    PeerDown(PeerHeader, String),
    PeerUp(PeerHeader, Box<PeerUp>),
    /// With the sysName.
    Initiation(Option<String>),
    Termination,
    /// Route Mirroring, or a type that is not known.
    Other,
}

/// Each type and value, up to one that is cut short.
fn tlvs(bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let mut reader = Reader::new(bytes, "");
    std::iter::from_fn(move || Some((reader.u16().ok()?, reader.counted().ok()?)))
}

fn text_tlv(bytes: &[u8], wanted: u16) -> Option<String> {
    tlvs(bytes).filter(|&(kind, _)| kind == wanted).map(|(_, value)| printable(value)).find(|text| !text.is_empty())
}

/// The body of a BGP message that must be of this type.
#[inline]
fn embedded<'a>(reader: &mut Reader<'a>, wanted: u8) -> Result<&'a [u8], DecodeError> {
    let (kind, body) = read_message(reader)?;
    if kind == wanted { Ok(body) } else { Err(DecodeError::Invalid("the type of its BGP message")) }
}

fn peer_up(mut reader: Reader<'_>, header: PeerHeader) -> Result<PeerUp, DecodeError> {
    let _local_address_and_ports = reader.take(20)?;
    let (sent, received) = (Open::parse(embedded(&mut reader, OPEN)?)?, Open::parse(embedded(&mut reader, OPEN)?)?);
    // Junos names a Loc-RIB in a free-form string.
    let free_form = || text_tlv(reader.rest, 0).filter(|_| header.kind == RibKind::LocRib);
    Ok(PeerUp { sent, received, table_name: text_tlv(reader.rest, 3).or_else(free_form) })
}

fn cause_of_peer_down(mut reader: Reader<'_>) -> Result<String, DecodeError> {
    let reason = reader.u8()?;
    // The peer is down even if the rest cannot be read.
    let notification = embedded(&mut reader, NOTIFICATION).and_then(Notification::parse);
    Ok(match (reason, notification) {
        (1, Ok(notification)) => format!("the router sent {notification}"),
        (3, Ok(notification)) => format!("the router received {notification}"),
        (1 | 2 | 6, _) => "the router closed the session".into(),
        (3 | 4, _) => "the peer closed the session".into(),
        (5, _) => "the router no longer reports the peer".into(),
        (other, _) => format!("reason {other}"),
    })
}

/// By type, as RFC 7854 and 8671 number them.
const STATISTICS: [&str; 18] = [
    "rejectedPrefixes",
    "duplicateAnnouncements",
    "duplicateWithdrawals",
    "clusterListLoops",
    "asPathLoops",
    "originatorIdLoops",
    "confederationLoops",
    "adjRibInRoutes",
    "locRibRoutes",
    "adjRibInRoutes",
    "locRibRoutes",
    "updatesTreatedAsWithdraw",
    "prefixesTreatedAsWithdraw",
    "duplicateUpdates",
    "adjRibOutPrePolicyRoutes",
    "adjRibOutPostPolicyRoutes",
    "adjRibOutPrePolicyRoutes",
    "adjRibOutPostPolicyRoutes",
];

/// `None` for a type or family that is not known.
fn statistic(kind: u16, value: &[u8]) -> Option<RouterStatistic> {
    let (afi, digits) = match *value {
        [high, low, safi, ref digits @ ..] if digits.len() == 8 => {
            (Some(Family(u16::from_be_bytes([high, low]), safi).unicast()?), digits)
        }
        _ => (None, Some(value).filter(|digits| matches!(digits.len(), 4 | 8))?),
    };
    let value = digits.iter().fold(0, |value, &digit| value << 8 | u64::from(digit));
    Some(RouterStatistic { name: STATISTICS.get(usize::from(kind))?, afi, value })
}

fn statistics(mut reader: Reader<'_>) -> Result<Vec<RouterStatistic>, DecodeError> {
    let mut figures = Vec::new();
    for _ in 0..reader.u32()? {
        figures.extend(statistic(reader.u16()?, reader.counted()?));
    }
    Ok(figures)
}

impl<'a> Message<'a> {
    #[inline]
    pub fn parse(kind: u8, body: &'a [u8]) -> Result<Message<'a>, DecodeError> {
        let mut reader = Reader::new(body, "the message");
        let header = match kind {
            0..=3 => PeerHeader::read(&mut reader)?,
            4 => return Ok(Message::Initiation(text_tlv(body, 2))),
            5 => return Ok(Message::Termination),
            _ => return Ok(Message::Other),
        };
        Ok(match kind {
            // Some routers put TLVs after the UPDATE.
            0 => Message::Routes(header, embedded(&mut reader, UPDATE)?),
            1 => Message::Statistics(header, statistics(reader)?),
            2 => Message::PeerDown(header, cause_of_peer_down(reader)?),
            _ => Message::PeerUp(header, Box::new(peer_up(reader, header)?)),
        })
    }
}
