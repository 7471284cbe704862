//! What a path leads to, and what a table is sorted by: a prefix, and in some families a distinguisher and more.
//!
//! As in FRR, counts and comments say "prefix" for any destination.
//!
//! Destinations order by family, distinguisher, the fields of an EVPN route, and last by their IP prefix. So
//! those that differ only in that prefix lie together, and are searched as a unicast table is.

mod distinguisher;
mod evpn;
mod span;
mod text;

pub use distinguisher::{Distinguisher, RouteTarget};
pub use evpn::{Esi, EvpnRoute, Mac, RouteType};
pub use span::Span;

use crate::{Afi, Family, Prefix};

/// The key of a route. It has no label, and no other field that a new announcement may change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(2))]
pub struct Destination {
    /// From the top: the family, the distinguisher, and the first 7 bytes of what identifies an EVPN route.
    high: u128,
    /// The other 4 of those.
    low: u32,
    ip: Prefix,
}

const FAMILY_SHIFT: u32 = 120;
const DISTINGUISHER_SHIFT: u32 = 56;
/// The type of an EVPN route, and ten bytes that depend on it.
const EVPN_FIELDS: u128 = (1 << 88) - 1;

impl From<Prefix> for Destination {
    #[inline(always)]
    fn from(prefix: Prefix) -> Destination {
        Destination::new(Family::unicast(prefix.afi()), Distinguisher::NONE, prefix)
    }
}

impl Destination {
    /// That of a route of any family but EVPN. The prefix must be of the family's version.
    #[inline(always)]
    pub fn new(family: Family, distinguisher: Distinguisher, ip: Prefix) -> Destination {
        Destination::from_parts(family, distinguisher, 0, ip)
    }

    #[inline(always)]
    pub(crate) fn from_parts(
        family: Family,
        distinguisher: Distinguisher,
        evpn_fields: u128,
        ip: Prefix,
    ) -> Self {
        let high =
            (family as u128) << FAMILY_SHIFT | u128::from(distinguisher.0) << DISTINGUISHER_SHIFT;
        Destination {
            high: high | evpn_fields >> 32,
            low: evpn_fields as u32,
            ip,
        }
    }

    /// Its family.
    #[inline(always)]
    pub fn family(self) -> Family {
        Family::ALL[(self.high >> FAMILY_SHIFT) as usize]
    }

    /// It is [`Distinguisher::NONE`] in a family that has none.
    #[inline(always)]
    pub fn distinguisher(self) -> Distinguisher {
        Distinguisher((self.high >> DISTINGUISHER_SHIFT) as u64)
    }

    /// Its prefix. That of an EVPN route means something only as [`evpn`](Self::evpn) gives it.
    #[inline(always)]
    pub fn ip(self) -> Prefix {
        self.ip
    }

    /// The addresses that it leads to: its prefix, and in EVPN a host or a subnet.
    pub fn reached(self) -> Option<Prefix> {
        self.evpn().map_or(Some(self.ip), EvpnRoute::reached)
    }

    #[inline(always)]
    fn evpn_fields(self) -> u128 {
        (self.high << 32 | u128::from(self.low)) & EVPN_FIELDS
    }

    /// The same with another prefix.
    #[inline(always)]
    pub(crate) fn with_ip(self, ip: Prefix) -> Destination {
        Destination { ip, ..self }
    }

    /// Whether they differ in nothing but their prefix.
    #[inline(always)]
    pub(crate) fn is_beside(self, other: Destination) -> bool {
        (self.high, self.low) == (other.high, other.low)
    }

    /// Whether `other` is this one or lies inside it.
    pub fn contains(self, other: Destination) -> bool {
        self.is_beside(other) && self.ip().contains(other.ip)
    }

    /// The covering one of at most `length` bits.
    pub fn shortened(self, length: u8) -> Destination {
        self.with_ip(self.ip().shortened(length))
    }

    /// The next place in order, to go on from.
    pub fn successor(self) -> Destination {
        self.with_ip(self.ip().successor())
    }

    /// A number that does not fall from one of a family to the next, and is quicker to sort by.
    pub fn rough_order(self) -> u64 {
        let ip = self.ip;
        match self.family() {
            family if family.has_distinguishers() => self.distinguisher().0,
            _ if ip.afi() == Afi::Ipv4 => (ip.bits() >> 64) as u64 | u64::from(ip.length()),
            _ => (ip.bits() >> 64) as u64,
        }
    }

    /// Appends it without its family, in as few bytes as that allows.
    pub fn write(self, out: &mut Vec<u8>) {
        let (family, ip) = (self.family(), self.ip);
        if family.has_distinguishers() {
            out.extend_from_slice(&self.distinguisher().0.to_be_bytes());
        }
        if family == Family::Evpn {
            out.extend_from_slice(&self.evpn_fields().to_be_bytes()[5..]);
            out.push(ip.afi().code() as u8);
        }
        out.push(ip.length());
        out.extend_from_slice(&ip.bits().to_be_bytes()[..ip.length().div_ceil(8).into()]);
    }

    /// Takes what [`write`](Self::write) made off the front. `None` if it could not have.
    pub fn read(family: Family, rest: &mut &[u8]) -> Option<Destination> {
        let mut number = |bytes| {
            Some(
                rest.split_off(..bytes)?
                    .iter()
                    .fold(0, |sum, &byte| sum << 8 | u128::from(byte)),
            )
        };
        let distinguisher = Distinguisher(if family.has_distinguishers() {
            number(8)? as u64
        } else {
            0
        });
        let (evpn_fields, afi) = match family.afi() {
            Some(afi) => (0, afi),
            None => (
                number(11)?,
                *Afi::ALL.get((number(1)? as usize).checked_sub(1)?)?,
            ),
        };
        let length = number(1)? as u8;
        let bytes = length.min(128).div_ceil(8);
        let ip = Prefix::new(
            afi,
            number(bytes.into())?.unbounded_shl(128 - 8 * u32::from(bytes)),
            length,
        )?;
        let read = Destination::from_parts(family, distinguisher, evpn_fields, ip);
        let is_proper = || {
            read.evpn()
                .is_some_and(|route| Destination::of_evpn(distinguisher, route) == read)
        };
        (family != Family::Evpn || is_proper()).then_some(read)
    }
}
