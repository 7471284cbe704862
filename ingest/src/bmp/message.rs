//! BMP messages, read in place.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use rib::text::printable;
use rib::{Negotiation, Numbering, Peer, RibKind};

use super::statistics::Report;
use crate::bgp::message::{NOTIFICATION, OPEN, UPDATE, read_message};
use crate::bgp::notification::Notification;
use crate::bgp::open;
use crate::reader::Reader;
use crate::{DecodeError, Fault};

pub(super) const HEADER: usize = 6;
pub(super) const ROUTE_MONITORING: u8 = 0;

/// Why no later message of a stream can be found.
#[derive(Debug, thiserror::Error)]
pub(super) enum BrokenFraming {
    #[error("a message has version {0}, and only BMP version 3 is read")]
    Version(u8),
    #[error("a message has length {0}, which is not from {HEADER} to the {1} of --max-bmp-message")]
    Length(usize, usize),
}

/// The type and body of the first message, if it is all there.
pub(super) fn frame(bytes: &[u8], most: usize) -> Result<Option<(u8, &[u8])>, BrokenFraming> {
    let Some(&[version, length @ .., kind]) = bytes.first_chunk::<HEADER>() else {
        return Ok(None);
    };
    match (version, u32::from_be_bytes(length) as usize) {
        (3, length) if (HEADER..=most).contains(&length) => {
            Ok(bytes.get(HEADER..length).map(|body| (kind, body)))
        }
        (3, length) => Err(BrokenFraming::Length(length, most)),
        _ => Err(BrokenFraming::Version(version)),
    }
}

/// Whom a message is about.
#[derive(Clone, Copy)]
pub(super) struct PeerHeader {
    pub distinguisher: u64,
    /// `None` for the global instance, and for a Loc-RIB, which does not say.
    pub numbering: Option<Numbering>,
    /// [`Peer::ROUTER`] for the router's own tables.
    pub address: IpAddr,
    pub kind: RibKind,
    pub asn: u32,
    pub router_id: Ipv4Addr,
    /// `None` if the router does not say.
    pub time: Option<u32>,
    pub wide_asns: bool,
    /// Whether it has the peer type of a Loc-RIB, and so gives the router's AS and identifier.
    pub is_about_loc_rib: bool,
    /// Whether it is a Loc-RIB of which only a part is sent.
    pub is_filtered: bool,
}

fn padded_address(bytes: [u8; 16], is_ipv6: bool) -> IpAddr {
    let [.., a, b, c, d] = bytes;
    if is_ipv6 {
        bytes.into()
    } else {
        [a, b, c, d].into()
    }
}

impl PeerHeader {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>) -> Result<PeerHeader, DecodeError> {
        let [peer_type, flags] = reader.array()?;
        let (distinguisher, address) = (u64::from_be_bytes(reader.array()?), reader.array::<16>()?);
        let (asn, router_id, seconds, _microseconds) =
            (reader.u32()?, reader.u32()?, reader.u32()?, reader.u32()?);
        let [top, post_policy, narrow_asns, outgoing] =
            [0x80, 0x40, 0x20, 0x10].map(|bit| flags & bit != 0);
        let kind = match (peer_type, outgoing, post_policy) {
            (0..=2, false, false) => RibKind::PrePolicy,
            (0..=2, false, true) => RibKind::PostPolicy,
            (0..=2, true, false) => RibKind::OutPrePolicy,
            (0..=2, true, true) => RibKind::OutPostPolicy,
            // So FRR sends its own routes among the post-policy ones.
            (3, _, true) => RibKind::PostPolicy,
            (3, ..) => RibKind::LocRib,
            _ => return Err(DecodeError::Invalid("the peer type")),
        };
        let is_loc_rib = peer_type == 3;
        let numbering = match peer_type {
            _ if distinguisher == 0 || is_loc_rib => None,
            2 => Some(Numbering::Local),
            _ => Some(Numbering::Distinguisher),
        };
        Ok(PeerHeader {
            distinguisher,
            numbering,
            address: if is_loc_rib {
                Peer::ROUTER
            } else {
                padded_address(address, top)
            },
            kind,
            asn,
            router_id: router_id.into(),
            time: (seconds != 0).then_some(seconds),
            wide_asns: is_loc_rib || !narrow_asns,
            is_about_loc_rib: is_loc_rib,
            is_filtered: is_loc_rib && top,
        })
    }
}

pub(super) struct PeerUp {
    pub negotiation: Negotiation,
    /// The name of the routing instance.
    pub table_name: Option<String>,
}

/// How a peer went down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Departure {
    /// Without a NOTIFICATION, as at a graceful restart.
    Silent,
    Notified,
    /// It is no longer in the router's configuration.
    Deleted,
}

pub(super) struct PeerDown {
    pub departure: Departure,
    pub cause: String,
    pub distinguisher: u64,
    /// That of a Loc-RIB (RFC 9069, 5.3).
    pub table_name: Option<String>,
}

impl PeerDown {
    /// One that the router should have sent.
    pub fn unreported(cause: &str) -> PeerDown {
        PeerDown {
            departure: Departure::Notified,
            cause: cause.into(),
            distinguisher: 0,
            table_name: None,
        }
    }
}

pub(super) enum Message<'a> {
    /// With the body of its UPDATE.
    Routes(PeerHeader, &'a [u8]),
    Statistics(PeerHeader, Report),
    PeerDown(PeerHeader, PeerDown),
    PeerUp(PeerHeader, Result<Box<PeerUp>, DecodeError>),
    Initiation {
        sys_name: Option<String>,
        sys_descr: Option<String>,
    },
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
    tlvs(bytes)
        .filter(|&(kind, _)| kind == wanted)
        .map(|(_, value)| printable(value))
        .find(|text| !text.is_empty())
}

/// The body of a BGP message that must be of this type.
fn embedded<'a>(reader: &mut Reader<'a>, wanted: u8) -> Result<&'a [u8], DecodeError> {
    let (kind, body) = read_message(reader)?;
    if kind == wanted {
        Ok(body)
    } else {
        Err(DecodeError::Invalid("the type of its BGP message"))
    }
}

/// Junos names a Loc-RIB in a free-form string.
fn table_name(tlvs: &[u8], header: PeerHeader) -> Option<String> {
    text_tlv(tlvs, 3).or_else(|| text_tlv(tlvs, 0).filter(|_| header.is_about_loc_rib))
}

fn peer_up(mut reader: Reader<'_>, header: PeerHeader) -> Result<PeerUp, DecodeError> {
    let local = SocketAddr::new(
        padded_address(reader.array()?, header.address.is_ipv6()),
        reader.u16()?,
    );
    let remote_port = reader.u16()?;
    let sent = open::parse(embedded(&mut reader, OPEN)?)?;
    let received = open::parse(embedded(&mut reader, OPEN)?)?;
    let negotiation = Negotiation {
        local,
        remote_port,
        sent,
        received,
    };
    Ok(PeerUp {
        negotiation,
        table_name: table_name(reader.rest, header),
    })
}

/// The peer is down even if the reason cannot be read.
fn peer_down(mut reader: Reader<'_>, header: PeerHeader) -> PeerDown {
    let reason = reader.u8().unwrap_or(0);
    let table_name = table_name(reader.rest, header).filter(|_| reason == 6);
    let notification = embedded(&mut reader, NOTIFICATION)
        .and_then(Notification::parse)
        .ok();
    let departure = match (reason, &notification) {
        (1, Some(notification)) if notification.is_deconfiguration() => Departure::Deleted,
        (5, _) => Departure::Deleted,
        (2..=4, None) => Departure::Silent,
        _ => Departure::Notified,
    };
    let cause = match (reason, notification) {
        (1, Some(notification)) => format!("the router sent {notification}"),
        (3, Some(notification)) => format!("the router received {notification}"),
        (1 | 2 | 6, _) => "the router closed the session".into(),
        (3 | 4, _) => "the peer closed the session".into(),
        (5, _) => "the router no longer reports the peer".into(),
        (other, _) => format!("reason {other}"),
    };
    PeerDown {
        departure,
        cause,
        distinguisher: header.distinguisher,
        table_name,
    }
}

/// The header and the UPDATE of a Route Monitoring message. Some routers put TLVs after those.
#[inline(always)]
pub(super) fn routes(body: &[u8]) -> Result<(PeerHeader, &[u8]), DecodeError> {
    let mut reader = Reader::new(body, "the message");
    Ok((
        PeerHeader::read(&mut reader)?,
        embedded(&mut reader, UPDATE)?,
    ))
}

impl<'a> Message<'a> {
    pub fn parse(kind: u8, body: &'a [u8]) -> Result<Message<'a>, Fault> {
        let mut reader = Reader::new(body, "the message");
        Ok(match kind {
            ROUTE_MONITORING => {
                let (header, update) = routes(body)?;
                Message::Routes(header, update)
            }
            1 => {
                let header = PeerHeader::read(&mut reader).map_err(Fault::Harmless)?;
                Message::Statistics(header, Report::parse(reader).map_err(Fault::Harmless)?)
            }
            2 => {
                let header = PeerHeader::read(&mut reader)?;
                Message::PeerDown(header, peer_down(reader, header))
            }
            3 => {
                let header = PeerHeader::read(&mut reader)?;
                Message::PeerUp(header, peer_up(reader, header).map(Box::new))
            }
            4 => Message::Initiation {
                sys_name: text_tlv(body, 2),
                sys_descr: text_tlv(body, 1),
            },
            5 => Message::Termination,
            _ => Message::Other,
        })
    }
}
