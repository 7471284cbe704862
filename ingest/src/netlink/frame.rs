//! Messages, and the attributes in them. Both begin with their length and are padded to four bytes.

use std::net::IpAddr;

use netlink_packet_core::{NLM_F_ACK_TLVS, NLM_F_CAPPED, NLM_F_DUMP_INTR};
use netlink_packet_route::AddressFamily;
use rib::Afi;

use super::{Refusal, kind};
use crate::DecodeError;
use crate::reader::Reader;

const HEADER_BYTES: usize = 16;

/// One message.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    /// Its type.
    pub kind: u16,
    pub(super) flags: u16,
    /// That of the request that it answers.
    pub sequence: u32,
    /// The number of the socket that sent it, or that it is for.
    pub port: u32,
    pub(super) body: &'a [u8],
}

/// Takes a record of `length` bytes and its padding off the front, and returns what follows its header.
pub(super) fn take_record<'a>(
    rest: &mut &'a [u8],
    length: usize,
    header: usize,
    what: &'static str,
) -> Result<&'a [u8], DecodeError> {
    let record = rest.get(..length).ok_or(DecodeError::Cut(what))?;
    *rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
    record.get(header..).ok_or(DecodeError::Invalid(what))
}

/// What `take` makes of the bytes, up to their end or the first error.
pub(super) fn records<'a, T>(
    mut rest: &'a [u8],
    take: impl Fn(&mut &'a [u8]) -> Result<T, DecodeError>,
) -> impl Iterator<Item = Result<T, DecodeError>> {
    std::iter::from_fn(move || {
        (!rest.is_empty()).then(|| take(&mut rest).inspect_err(|_| rest = &[]))
    })
}

/// The messages of a datagram.
pub fn messages(bytes: &[u8]) -> impl Iterator<Item = Result<Message<'_>, DecodeError>> {
    const WHAT: &str = "a netlink message";
    records(bytes, |rest| {
        let mut header = Reader::new(rest, WHAT);
        let length = u32::from_ne_bytes(header.array()?);
        let kind = u16::from_ne_bytes(header.array()?);
        let flags = u16::from_ne_bytes(header.array()?);
        let sequence = u32::from_ne_bytes(header.array()?);
        let port = u32::from_ne_bytes(header.array()?);
        Ok(Message {
            kind,
            flags,
            sequence,
            port,
            body: take_record(rest, length as usize, HEADER_BYTES, WHAT)?,
        })
    })
}

/// The type and the value of each attribute.
pub(super) fn attributes(bytes: &[u8]) -> impl Iterator<Item = Result<(u16, &[u8]), DecodeError>> {
    const WHAT: &str = "a netlink attribute";
    /// The other bits say whether it is nested.
    const TYPE_BITS: u16 = 0x3fff;
    records(bytes, |rest| {
        let mut header = Reader::new(rest, WHAT);
        let length = u16::from_ne_bytes(header.array()?);
        let kind = u16::from_ne_bytes(header.array()?);
        Ok((kind & TYPE_BITS, take_record(rest, length.into(), 4, WHAT)?))
    })
}

pub(super) fn number(value: &[u8]) -> Result<u32, DecodeError> {
    value
        .try_into()
        .map(u32::from_ne_bytes)
        .map_err(|_| DecodeError::Invalid("the length of a number"))
}

pub(super) fn address(value: &[u8], afi: Afi) -> Result<IpAddr, DecodeError> {
    let address = match afi {
        Afi::Ipv4 => <[u8; 4]>::try_from(value).map(IpAddr::from),
        Afi::Ipv6 => <[u8; 16]>::try_from(value).map(IpAddr::from),
    };
    address.map_err(|_| DecodeError::Invalid("the length of an address"))
}

pub(super) fn text(value: &[u8]) -> String {
    String::from_utf8_lossy(value.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

/// By Linux's number of it.
pub(super) fn family(number: u16) -> Option<Afi> {
    match AddressFamily::from(u8::try_from(number).ok()?) {
        AddressFamily::Inet => Some(Afi::Ipv4),
        AddressFamily::Inet6 => Some(Afi::Ipv6),
        _ => None,
    }
}

impl Message<'_> {
    /// Whether it is part of a dump that may lack something, since the kernel changed meanwhile.
    pub fn is_interrupted(&self) -> bool {
        self.flags & NLM_F_DUMP_INTR != 0
    }

    /// What an error, or the end of a dump, says.
    pub(super) fn outcome(&self) -> Result<Result<(), Refusal>, DecodeError> {
        const WORDS: u16 = 1;
        let mut body = Reader::new(self.body, "a netlink error");
        let code = i32::from_ne_bytes(body.array()?).saturating_neg();
        if code <= 0 {
            return Ok(Ok(()));
        }
        let has_words = self.flags & NLM_F_ACK_TLVS != 0;
        let mut words = None;
        // An error repeats the request first, which sockets of ours cut down to its header.
        if has_words
            && (self.kind == kind::DONE
                || self.flags & NLM_F_CAPPED != 0 && body.take(HEADER_BYTES).is_ok())
        {
            words = attributes(body.rest)
                .flatten()
                .find(|&(kind, _)| kind == WORDS);
        }
        Ok(Err(Refusal {
            code,
            text: words.map(|(_, value)| text(value)),
        }))
    }
}
