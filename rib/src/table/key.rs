//! What a table is sorted by, packed for each family.

use std::cmp::Ordering;

use super::annex::{Annex, LabelsAndDigest};
use crate::{Afi, Destination, Distinguisher, Family, Prefix};

/// A destination as a table stores it. Keys order as their destinations do.
pub(crate) trait Key: Copy + Ord + Default + Send + Sync + 'static {
    /// What a tile has besides its keys and its routes.
    type Annex: Annex;

    fn pack(prefix: Destination) -> Self;
    fn unpack(self) -> Destination;
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed)]
pub(crate) struct Ipv4Key {
    address: u32,
    length: u8,
}

impl Ipv4Key {
    /// One number compares without a branch.
    #[inline(always)]
    fn number(self) -> u64 {
        u64::from(self.address) << 8 | u64::from(self.length)
    }
}

impl Ord for Ipv4Key {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.number().cmp(&other.number())
    }
}

impl PartialOrd for Ipv4Key {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Key for Ipv4Key {
    type Annex = ();

    #[inline(always)]
    fn pack(prefix: Destination) -> Self {
        Ipv4Key {
            address: (prefix.ip().bits() >> 96) as u32,
            length: prefix.ip().length(),
        }
    }

    #[inline(always)]
    fn unpack(self) -> Destination {
        Prefix::from_parts(Afi::Ipv4, u128::from(self.address) << 96, self.length).into()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed)]
pub(crate) struct Ipv6Key {
    address: u128,
    length: u8,
}

impl Key for Ipv6Key {
    type Annex = ();

    #[inline(always)]
    fn pack(prefix: Destination) -> Self {
        Ipv6Key {
            address: prefix.ip().bits(),
            length: prefix.ip().length(),
        }
    }

    #[inline(always)]
    fn unpack(self) -> Destination {
        Prefix::from_parts(Afi::Ipv6, self.address, self.length).into()
    }
}

/// That of a VPN route, and of a labelled one, whose tables are too small to earn a key of their own.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed)]
pub(crate) struct VpnKey<K: Copy> {
    family: u8,
    distinguisher: u64,
    ip: K,
}

impl<K: Key> Key for VpnKey<K> {
    type Annex = LabelsAndDigest;

    #[inline(always)]
    fn pack(prefix: Destination) -> Self {
        VpnKey {
            family: prefix.family() as u8,
            distinguisher: prefix.distinguisher().0,
            ip: K::pack(prefix),
        }
    }

    #[inline(always)]
    fn unpack(self) -> Destination {
        Destination::new(
            Family::ALL[usize::from(self.family)],
            Distinguisher(self.distinguisher),
            self.ip.unpack().ip(),
        )
    }
}

/// An EVPN route needs all that a destination has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EvpnKey(Destination);

impl Default for EvpnKey {
    fn default() -> Self {
        EvpnKey(crate::Span::all(Family::Evpn).first)
    }
}

impl Key for EvpnKey {
    type Annex = LabelsAndDigest;

    #[inline(always)]
    fn pack(prefix: Destination) -> Self {
        EvpnKey(prefix)
    }

    #[inline(always)]
    fn unpack(self) -> Destination {
        self.0
    }
}
