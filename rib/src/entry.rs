//! How one path is packed into a leaf of the tree, for either address family.

use crate::{Afi, AttrId, PeerId, Prefix, Validity};

/// An address as the tree stores it.
pub(crate) trait Address: Copy + Send + Sync + 'static {
    const AFI: Afi;
    /// Orders paths by prefix, peer and path id.
    type Key: Copy + Ord + Default + Send + Sync;

    /// From bits aligned as in a [`Prefix`].
    fn from_bits(bits: u128) -> Self;
    fn bits(self) -> u128;
    /// `rest` is the length, peer and path id.
    fn key(self, rest: u64) -> Self::Key;
}

impl Address for u32 {
    const AFI: Afi = Afi::Ipv4;
    type Key = u128;

    fn from_bits(bits: u128) -> u32 {
        (bits >> 96) as u32
    }

    fn bits(self) -> u128 {
        u128::from(self) << 96
    }

    fn key(self, rest: u64) -> u128 {
        u128::from(self) << 64 | u128::from(rest)
    }
}

/// Bytes, since a `u128` would pad each entry to 48.
impl Address for [u8; 16] {
    const AFI: Afi = Afi::Ipv6;
    type Key = (u128, u64);

    fn from_bits(bits: u128) -> Self {
        bits.to_ne_bytes()
    }

    fn bits(self) -> u128 {
        u128::from_ne_bytes(self)
    }

    fn key(self, rest: u64) -> (u128, u64) {
        (self.bits(), rest)
    }
}

/// What tells one path of a table from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathKey {
    /// The destination.
    pub prefix: Prefix,
    /// Who announced it.
    pub peer: PeerId,
    /// The add-path identifier, 0 where there is none.
    pub path_id: u32,
}

impl PathKey {
    /// At or before every path of the prefix.
    pub(crate) fn first(prefix: Prefix) -> PathKey {
        PathKey { prefix, peer: PeerId(0), path_id: 0 }
    }

    /// After every path of the prefix, since no peer has the last id.
    pub(crate) fn last(prefix: Prefix) -> PathKey {
        PathKey { prefix, peer: PeerId(u16::MAX), path_id: u32::MAX }
    }

    #[inline]
    pub(crate) fn packed<A: Address>(self) -> A::Key {
        A::from_bits(self.prefix.bits()).key(rest_of_key(self.prefix.length(), self.peer, self.path_id))
    }
}

#[inline]
fn rest_of_key(length: u8, peer: PeerId, path_id: u32) -> u64 {
    u64::from(length) << 48 | u64::from(peer.0) << 32 | u64::from(path_id)
}

/// One path, unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    /// The destination.
    pub prefix: Prefix,
    /// Who announced it.
    pub peer: PeerId,
    /// The add-path identifier, 0 where there is none.
    pub path_id: u32,
    /// Its attributes, in the snapshot that it came from.
    pub attrs: AttrId,
    /// When it was announced, in seconds since 1970.
    pub updated: u32,
    /// The version of its table that its last change made.
    pub version: u64,
    /// What the ROAs say of it.
    pub validity: Validity,
}

impl Path {
    /// Its identity.
    pub fn key(&self) -> PathKey {
        PathKey { prefix: self.prefix, peer: self.peer, path_id: self.path_id }
    }
}

const VERSION_MASK: u64 = (1 << 40) - 1;

/// One path in 24 bytes (IPv4) or 36 (IPv6). It keeps the low 40 bits of its version.
#[derive(Clone, Copy)]
pub(crate) struct Entry<A> {
    address: A,
    length: u8,
    version_high: u8,
    pub peer: PeerId,
    path_id: u32,
    attrs_and_validity: u32,
    updated: u32,
    version_low: u32,
}

impl<A: Address> Entry<A> {
    #[inline]
    pub fn pack(path: &Path) -> Self {
        Entry {
            address: A::from_bits(path.prefix.bits()),
            length: path.prefix.length(),
            version_high: (path.version >> 32) as u8,
            peer: path.peer,
            path_id: path.path_id,
            attrs_and_validity: path.attrs.0 | (path.validity as u32) << AttrId::BITS,
            updated: path.updated,
            version_low: path.version as u32,
        }
    }

    /// `now` is the table's version, which supplies the bits that the entry lacks.
    #[inline]
    pub fn unpack(&self, now: u64) -> Path {
        let stored = u64::from(self.version_high) << 32 | u64::from(self.version_low);
        Path {
            prefix: self.prefix(),
            peer: self.peer,
            path_id: self.path_id,
            attrs: self.attrs(),
            validity: Validity::ALL[(self.attrs_and_validity >> AttrId::BITS) as usize],
            updated: self.updated,
            version: now.saturating_sub(now.wrapping_sub(stored) & VERSION_MASK),
        }
    }

    #[inline]
    pub fn attrs(&self) -> AttrId {
        AttrId(self.attrs_and_validity & AttrId::NONE.0)
    }

    #[inline]
    pub fn prefix(&self) -> Prefix {
        Prefix::from_parts(A::AFI, self.address.bits(), self.length)
    }

    #[inline]
    pub fn key(&self) -> A::Key {
        self.address.key(rest_of_key(self.length, self.peer, self.path_id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_as_small_as_the_docs_say() {
        assert_eq!((size_of::<Entry<u32>>(), size_of::<Entry<[u8; 16]>>()), (24, 36));
    }

    #[test]
    fn versions_survive_beyond_forty_bits() {
        let prefix = Prefix::default_route(Afi::Ipv4);
        for version in [VERSION_MASK, VERSION_MASK + 7] {
            let path = Path {
                prefix,
                peer: PeerId(1),
                path_id: 2,
                attrs: AttrId(3),
                updated: 4,
                version,
                validity: Validity::NotFound,
            };
            assert_eq!(Entry::<u32>::pack(&path).unpack(VERSION_MASK + 100), path);
        }
    }
}
