//! Lists of prefixes, with or without path ids (RFC 4271 and 7911).

use rib::{Afi, Prefix};

use crate::DecodeError;
use crate::reader::Reader;

/// What errors call one entry of a list.
pub(crate) const PREFIX: &str = "a prefix";

/// Reads a length and as many bytes as it needs. Also says whether bits beyond the length were set.
#[inline(always)]
pub(crate) fn read_prefix(reader: &mut Reader<'_>, afi: Afi) -> Result<(Prefix, bool), DecodeError> {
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

    /// Reads the list as it was declared, or else the other way. Says whether it took the other.
    ///
    /// Damage can make a list parse the other way by chance, so that reading must also look as a
    /// router's would: small path ids, no stray host bits, and no second default route.
    pub fn parse_or_guess(bytes: &'a [u8], afi: Afi, path_ids: bool) -> Result<(Self, bool), DecodeError> {
        let declared = Nlri::parse(bytes, afi, path_ids);
        // Read as prefixes, a small path id is a run of default routes.
        let doubtful = declared.is_err() || !path_ids && bytes.starts_with(&[0, 0]);
        if doubtful
            && let Ok(other) = Nlri::parse(bytes, afi, !path_ids)
            && other.is_plausible()
        {
            return Ok((other, true));
        }
        if declared.is_ok_and(|nlri| doubtful && !nlri.is_plausible()) {
            return Err(DecodeError::Invalid("a list of prefixes"));
        }
        declared.map(|nlri| (nlri, false))
    }

    fn is_plausible(self) -> bool {
        let default_routes = self.entries().filter(|(prefix, ..)| prefix.length() == 0).count();
        self.entries().all(|(_, path_id, stray_bits)| path_id < 1 << 24 && !stray_bits)
            && (self.path_ids || default_routes < 2)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8], path_ids: bool) -> Result<(String, bool), DecodeError> {
        let (nlri, guessed) = Nlri::parse_or_guess(bytes, Afi::Ipv4, path_ids)?;
        Ok((nlri.routes().map(|(prefix, id)| format!("{prefix}#{id} ")).collect(), guessed))
    }

    #[test]
    fn undeclared_path_ids_are_found_even_where_they_parse_as_prefixes() {
        assert_eq!(read(&[0, 0, 0, 1, 24, 10, 1, 0], false), Ok(("10.1.0.0/24#1 ".into(), true)));
        assert_eq!(read(&[24, 10, 1, 0], true), Ok(("10.1.0.0/24#0 ".into(), true)));
    }

    #[test]
    fn the_declared_reading_comes_first() {
        assert_eq!(read(&[0, 24, 10, 1, 0], false), Ok(("0.0.0.0/0#0 10.1.0.0/24#0 ".into(), false)));
        assert_eq!(read(&[23, 10, 1, 1], false), Ok(("10.1.0.0/23#0 ".into(), false)));
    }

    #[test]
    fn damage_is_not_guessed_into_a_route() {
        assert_eq!(read(&[33, 10, 0, 0, 0], false), Err(DecodeError::PrefixLength(33)));
        assert!(read(&[0, 0, 0, 1, 24], true).is_err());
        assert!(read(&[0, 0, 0, 1, 24], false).is_err());
    }
}
