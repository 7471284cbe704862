//! Fields that the archive's own formats share, read off the front of a slice. Numbers are big-endian.

use std::net::IpAddr;

use bytes::{Buf, TryGetError};
use rib::Label;

/// Why a stored record cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadRecord {
    /// The bytes end inside it.
    #[error("a record is cut short")]
    Cut,
    /// The named field has a value that it cannot have.
    #[error("{0} is invalid")]
    Invalid(&'static str),
    /// It refers to the named thing, which no earlier record has.
    #[error("{0} is missing")]
    Missing(&'static str),
}

impl From<TryGetError> for BadRecord {
    fn from(_: TryGetError) -> BadRecord {
        BadRecord::Cut
    }
}

pub fn take<'a>(rest: &mut &'a [u8], length: usize) -> Result<&'a [u8], BadRecord> {
    rest.split_off(..length).ok_or(BadRecord::Cut)
}

/// Bytes that follow their 16-bit length.
pub fn counted<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], BadRecord> {
    let length = rest.try_get_u16()?;
    take(rest, length.into())
}

pub fn address(rest: &mut &[u8]) -> Result<IpAddr, BadRecord> {
    let bytes = counted(rest)?;
    let ipv4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    let ipv6 = <[u8; 16]>::try_from(bytes).map(IpAddr::from);
    ipv4.or(ipv6).map_err(|_| BadRecord::Invalid("an address"))
}

/// A byte that says whether there is one, and its three.
pub fn label(rest: &mut &[u8]) -> Result<Label, BadRecord> {
    Ok(match rest.try_get_u32()?.to_be_bytes() {
        [0, ..] => Label::NONE,
        [_, label @ ..] => Label::from_bytes(label),
    })
}
