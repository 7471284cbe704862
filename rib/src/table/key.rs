//! What a table is sorted by, packed for each family.

use std::cmp::Ordering;

use crate::{Afi, Prefix};

/// A destination as a table stores it. Keys order as their prefixes do.
pub(crate) trait Key: Copy + Ord + Default + Send + Sync + 'static {
    fn pack(prefix: Prefix) -> Self;
    fn unpack(self) -> Prefix;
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
    #[inline(always)]
    fn pack(prefix: Prefix) -> Self {
        Ipv4Key { address: (prefix.bits() >> 96) as u32, length: prefix.length() }
    }

    #[inline(always)]
    fn unpack(self) -> Prefix {
        Prefix::from_parts(Afi::Ipv4, u128::from(self.address) << 96, self.length)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed)]
pub(crate) struct Ipv6Key {
    address: u128,
    length: u8,
}

impl Key for Ipv6Key {
    #[inline(always)]
    fn pack(prefix: Prefix) -> Self {
        Ipv6Key { address: prefix.bits(), length: prefix.length() }
    }

    #[inline(always)]
    fn unpack(self) -> Prefix {
        Prefix::from_parts(Afi::Ipv6, self.address, self.length)
    }
}
