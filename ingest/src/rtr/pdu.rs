//! The PDUs of RFC 8210, section 5, and the ASPA PDU of version 2, that a router reads and writes.

use std::time::Duration;

use rib::text::printable;
use rib::{Afi, Aspa, Prefix, Vrp};

use crate::DecodeError;
use crate::reader::Reader;

/// The first that has ASPAs.
pub(super) const ASPA_VERSION: u8 = 2;
const HEADER: usize = 8;
/// Only an error report, a router key or an ASPA is longer than a few bytes.
const MOST_BYTES: usize = 64 << 10;

pub(super) enum Pdu {
    SerialNotify(Place),
    /// With the session id.
    CacheResponse(u16),
    /// With whether it is announced.
    Payload(Vrp, bool),
    /// The same. It replaces what its customer had.
    Aspa(Aspa, bool),
    EndOfData(Place, Timing),
    CacheReset,
    /// With the code and the cache's words.
    ErrorReport(u16, String),
    RouterKey,
}

/// The first PDU with its version and length, if it is all there.
pub(super) fn read(bytes: &[u8]) -> Result<Option<(Pdu, u8, usize)>, RtrError> {
    let Some(&[version, kind, high, low, length @ ..]) = bytes.first_chunk::<HEADER>() else {
        return Ok(None);
    };
    let length = u32::from_be_bytes(length) as usize;
    if !(HEADER..=MOST_BYTES).contains(&length) {
        return Err(DecodeError::Invalid("its length").into());
    }
    let Some(body) = bytes.get(HEADER..length) else {
        return Ok(None);
    };
    let field = u16::from_be_bytes([high, low]);
    let mut reader = Reader::new(body, "the PDU");
    let pdu = match kind {
        0 => Pdu::SerialNotify(Place {
            session: field,
            serial: reader.u32()?,
        }),
        3 => Pdu::CacheResponse(field),
        4 => payload(reader, Afi::Ipv4)?,
        6 => payload(reader, Afi::Ipv6)?,
        7 => end_of_data(reader, field, version)?,
        8 => Pdu::CacheReset,
        9 => Pdu::RouterKey,
        10 => Pdu::ErrorReport(field, error_text(reader).unwrap_or_default()),
        11 if version >= ASPA_VERSION => aspa(reader, high & 1 != 0)?,
        _ => return Err(DecodeError::Invalid("its type").into()),
    };
    Ok(Some((pdu, version, length)))
}

fn payload(mut reader: Reader<'_>, afi: Afi) -> Result<Pdu, DecodeError> {
    let [flags, length, max_length, _zero] = reader.array()?;
    let address = Prefix::host(reader.address(afi)?);
    let asn = reader.u32()?;
    reader.finish()?;
    let prefix =
        Prefix::new(afi, address.bits(), length).ok_or(DecodeError::PrefixLength(length))?;
    let vrp = Vrp::new(prefix, max_length, asn, None)
        .ok_or(DecodeError::Invalid("its maximum length"))?;
    Ok(Pdu::Payload(vrp, flags & 1 != 0))
}

fn aspa(mut reader: Reader<'_>, is_announced: bool) -> Result<Pdu, DecodeError> {
    let customer = reader.u32()?;
    let mut providers = Vec::new();
    while !reader.rest.is_empty() {
        providers.push(reader.u32()?);
    }
    let aspa = Aspa {
        customer,
        providers,
        expires: u32::MAX,
    };
    Ok(Pdu::Aspa(aspa, is_announced))
}

fn end_of_data(mut reader: Reader<'_>, session: u16, version: u8) -> Result<Pdu, DecodeError> {
    let place = Place {
        session,
        serial: reader.u32()?,
    };
    if version == 0 {
        return Ok(Pdu::EndOfData(place, Timing::default()));
    }
    let mut interval = || {
        reader
            .u32()
            .map(|seconds| Duration::from_secs(seconds.max(1).into()))
    };
    Ok(Pdu::EndOfData(
        place,
        Timing {
            refresh: interval()?,
            retry: interval()?,
            expire: interval()?,
        },
    ))
}

fn error_text(mut reader: Reader<'_>) -> Result<String, DecodeError> {
    let quoted_length = reader.u32()?;
    reader.take(quoted_length as usize)?;
    let text_length = reader.u32()?;
    reader.take(text_length as usize).map(printable)
}

fn encode(version: u8, kind: u8, field: u16, body: &[u8]) -> Vec<u8> {
    let length = (HEADER + body.len()) as u32;
    [
        &[version, kind][..],
        &field.to_be_bytes(),
        &length.to_be_bytes(),
        body,
    ]
    .concat()
}

/// A Serial Query from a place, or else a Reset Query.
pub(super) fn query(version: u8, from: Option<Place>) -> Vec<u8> {
    match from {
        Some(place) => encode(version, 1, place.session, &place.serial.to_be_bytes()),
        None => encode(version, 2, 0, &[]),
    }
}

pub(super) fn error_report(version: u8, code: u16, text: &str) -> Vec<u8> {
    let body = [
        &[0; 4][..],
        &(text.len() as u32).to_be_bytes(),
        text.as_bytes(),
    ]
    .concat();
    encode(version, 10, code, &body)
}

/// A version of a cache's data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub session: u16,
    pub serial: u32,
}

/// The intervals of RFC 8210, section 6.
#[derive(Clone, Copy)]
pub struct Timing {
    /// Between queries, unless the cache has news.
    pub refresh: Duration,
    /// After a failure.
    pub retry: Duration,
    /// For which data stays good.
    pub expire: Duration,
}

impl Default for Timing {
    fn default() -> Timing {
        let [refresh, retry, expire] = [3600, 600, 7200].map(Duration::from_secs);
        Timing {
            refresh,
            retry,
            expire,
        }
    }
}

/// Why a connection ends.
#[derive(Debug, thiserror::Error)]
pub enum RtrError {
    /// A PDU cannot be read.
    #[error("it sent a malformed PDU: {0}")]
    Malformed(#[from] DecodeError),
    /// A PDU has no place where it stands.
    #[error("it sent a PDU out of turn")]
    OutOfTurn,
    /// A PDU has a version that was not agreed.
    #[error("it sent a PDU of version {0}")]
    Version(u8),
    /// The data that we hold is not what the cache builds on, and must go (RFC 8210, 5.1).
    #[error("it answered under another session id")]
    OtherSession,
    /// The next connection will ask in the version below this one.
    #[error("it refuses version {0}")]
    VersionRefused(u8),
    /// The same of version 2.
    #[error("its ASPAs are those of an early draft")]
    EarlyDraft,
    /// The cache sent an Error Report.
    #[error("it reports error {0}: {1}")]
    Reported(u16, String),
    /// A reply has no end.
    #[error("it sent more than {MOST_ENTRIES} entries")]
    TooLarge,
}

/// Twenty times today's RPKI.
pub(super) const MOST_ENTRIES: usize = 15_000_000;
