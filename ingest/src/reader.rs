//! Reading fields off the front of a slice.

use std::net::IpAddr;

use rib::Afi;

use crate::DecodeError;

/// What is left of a message.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// The bytes.
    pub rest: &'a [u8],
    /// What errors call the message.
    what: &'static str,
}

#[allow(missing_docs, reason = "each reads what it is named for, big-endian")]
impl<'a> Reader<'a> {
    pub fn new(rest: &'a [u8], what: &'static str) -> Self {
        Reader { rest, what }
    }

    pub fn take(&mut self, count: usize) -> Result<&'a [u8], DecodeError> {
        self.rest
            .split_off(..count)
            .ok_or(DecodeError::Cut(self.what))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (&head, rest) = self
            .rest
            .split_first_chunk()
            .ok_or(DecodeError::Cut(self.what))?;
        self.rest = rest;
        Ok(head)
    }

    pub fn u8(&mut self) -> Result<u8, DecodeError> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Result<u16, DecodeError> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, DecodeError> {
        self.array().map(u32::from_be_bytes)
    }

    /// Bytes that follow their 16-bit length.
    pub fn counted(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.u16()?;
        self.take(length.into())
    }

    /// Bytes that follow their 8-bit length.
    pub fn short_counted(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.u8()?;
        self.take(length.into())
    }

    pub fn asn(&mut self, wide: bool) -> Result<u32, DecodeError> {
        if wide {
            self.u32()
        } else {
            self.u16().map(u32::from)
        }
    }

    pub fn address(&mut self, afi: Afi) -> Result<IpAddr, DecodeError> {
        match afi {
            Afi::Ipv4 => self.array::<4>().map(IpAddr::from),
            Afi::Ipv6 => self.array::<16>().map(IpAddr::from),
        }
    }

    /// Fails if anything is left.
    pub fn finish(self) -> Result<(), DecodeError> {
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(DecodeError::Trailing(self.what))
        }
    }
}
