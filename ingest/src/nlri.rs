//! Lists of prefixes, with or without path ids (RFC 4271 and 7911).

use rib::{Afi, Prefix};

use crate::DecodeError;
use crate::reader::Reader;

/// What errors call one entry of a list.
pub(crate) const PREFIX: &str = "a prefix";

/// Reads a length and as many bytes as it needs. Also says whether bits beyond the length were set.
#[inline(always)]
pub fn read_prefix(reader: &mut Reader<'_>, afi: Afi) -> Result<(Prefix, bool), DecodeError> {
    let length = reader.u8()?;
    // A copy of fixed size, masked below, is faster than one of the exact size.
    let ahead = reader.rest.first_chunk::<16>().copied();
    let bytes = reader.take(usize::from(length.min(afi.bits())).div_ceil(8))?;
    let address = ahead.unwrap_or_else(|| std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
    let prefix = Prefix::new(afi, u128::from_be_bytes(address), length).ok_or(DecodeError::PrefixLength(length))?;
    let stray_bits = length % 8 != 0 && bytes.last().is_some_and(|last| last << (length % 8) != 0);
    Ok((prefix, stray_bits))
}

/// A list that is known to parse.
#[derive(Clone, Copy)]
pub(crate) struct Nlri<'a> {
    pub afi: Afi,
    bytes: &'a [u8],
    path_ids: bool,
}

impl<'a> Nlri<'a> {
    /// Reads the list as it was declared.
    pub fn parse(bytes: &'a [u8], afi: Afi, path_ids: bool) -> Result<Self, DecodeError> {
        let mut rest = bytes;
        while !rest.is_empty() {
            let cut = DecodeError::Cut(PREFIX);
            let &length = rest.get(4 * usize::from(path_ids)).ok_or(cut)?;
            if length > afi.bits() {
                return Err(DecodeError::PrefixLength(length));
            }
            rest = rest.get(4 * usize::from(path_ids) + 1 + usize::from(length).div_ceil(8)..).ok_or(cut)?;
        }
        Ok(Nlri { afi, bytes, path_ids })
    }

    /// The same, for a sender that may declare wrongly. Read as prefixes, a small path id is a run of default routes.
    #[inline]
    pub fn parse_recorded(bytes: &'a [u8], afi: Afi, path_ids: bool) -> Result<Self, DecodeError> {
        let nlri = Nlri::parse(bytes, afi, path_ids)?;
        let default_routes = || nlri.entries().filter(|(prefix, ..)| prefix.length() == 0).count();
        if !path_ids && bytes.first() == Some(&0) && default_routes() > 1 {
            return Err(DecodeError::Invalid("a list of prefixes"));
        }
        Ok(nlri)
    }

    /// Whether it has small path ids and no stray host bits, as nearly all routers' lists do.
    pub fn is_plausible(self) -> bool {
        self.entries().all(|(_, path_id, stray_bits)| path_id < 1 << 24 && !stray_bits)
    }

    pub fn is_empty(self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    fn entries(self) -> impl Iterator<Item = (Prefix, u32, bool)> {
        let mut reader = Reader::new(self.bytes, PREFIX);
        std::iter::from_fn(move || {
            let path_id = if self.path_ids { reader.u32().ok()? } else { 0 };
            let (prefix, stray_bits) = read_prefix(&mut reader, self.afi).ok()?;
            Some((prefix, path_id, stray_bits))
        })
    }

    /// Each prefix with its path id.
    #[inline]
    pub fn routes(self) -> impl Iterator<Item = (Prefix, u32)> {
        self.entries().map(|(prefix, path_id, _)| (prefix, path_id))
    }
}
