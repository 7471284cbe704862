//! The header of BGP messages.

use super::notification::Notification;
use crate::DecodeError;
use crate::reader::Reader;

/// The bytes before the body of every message: marker, length and type.
pub(crate) const HEADER: usize = 19;
const MARKER: [u8; 16] = [0xff; 16];

pub(crate) const OPEN: u8 = 1;
pub(crate) const UPDATE: u8 = 2;
pub(crate) const NOTIFICATION: u8 = 3;
pub(crate) const KEEPALIVE: u8 = 4;
pub(crate) const ROUTE_REFRESH: u8 = 5;

/// Takes one whole recorded message off the reader, and returns its type and body.
pub(crate) fn read_message<'a>(reader: &mut Reader<'a>) -> Result<(u8, &'a [u8]), DecodeError> {
    if reader.array()? != MARKER {
        return Err(DecodeError::Invalid("the BGP marker"));
    }
    let length = usize::from(reader.u16()?)
        .checked_sub(HEADER)
        .ok_or(DecodeError::Invalid("the BGP message's length"))?;
    Ok((reader.u8()?, reader.take(length)?))
}

/// The type and body of the first message of a live stream, if it is all there.
pub(super) fn frame(bytes: &[u8]) -> Result<Option<(u8, &[u8])>, Notification> {
    let Some(&[marker @ .., high, low, kind]) = bytes.first_chunk::<HEADER>() else {
        return Ok(None);
    };
    if marker != MARKER {
        return Err(Notification::NOT_SYNCHRONIZED);
    }
    // Extended messages (RFC 8654) are always offered, so they are always taken.
    let lengths = match kind {
        OPEN => 29..=4096,
        UPDATE | ROUTE_REFRESH => 23..=u16::MAX,
        NOTIFICATION => 21..=u16::MAX,
        KEEPALIVE => 19..=19,
        _ => return Err(Notification::BAD_TYPE.with(&[kind])),
    };
    let length = u16::from_be_bytes([high, low]);
    if !lengths.contains(&length) {
        return Err(Notification::BAD_LENGTH.with(&[high, low]));
    }
    Ok(bytes.get(HEADER..length.into()).map(|body| (kind, body)))
}

/// A short message.
pub(super) fn encode(kind: u8, body: &[u8]) -> Vec<u8> {
    [
        &MARKER[..],
        &((HEADER + body.len()) as u16).to_be_bytes(),
        &[kind],
        body,
    ]
    .concat()
}

impl Notification {
    pub fn encode(&self) -> Vec<u8> {
        encode(
            NOTIFICATION,
            &[&[self.code, self.subcode], &self.data[..]].concat(),
        )
    }
}
