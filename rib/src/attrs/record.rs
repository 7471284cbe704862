//! One stored attribute set: a small header, then the wire bytes.
//!
//! The header says where the attributes that every reply needs begin, and which of the rarer ones
//! are there at all, so reading a set seldom walks it. Every accessor copes with any bytes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::AsPath;
use super::community::{GRACEFUL_SHUTDOWN, LLGR_STALE};
use super::wire::{Attributes, code};
use crate::{Afi, Family};

/// The header's fields of one byte, which follow the 16 bits of the length and of the marks.
///
/// An offset is that of the attribute's value, and 0 if it is absent.
#[derive(Clone, Copy)]
enum Field {
    Hops = 4,
    AsPathAt,
    NextHopAt,
    MedAt,
    LocalPrefAt,
    CommunitiesAt,
}

pub(super) const HEADER: usize = Field::CommunitiesAt as usize + 1;

/// Bits of the header's marks.
mod mark {
    pub const ORIGIN_BITS: u16 = 3;
    pub const MP_REACH: u16 = 1 << 2;
    pub const ATOMIC_AGGREGATE: u16 = 1 << 3;
    pub const AGGREGATOR: u16 = 1 << 4;
    pub const ORIGINATOR_ID: u16 = 1 << 5;
    pub const CLUSTER_LIST: u16 = 1 << 6;
    pub const EXTENDED: u16 = 1 << 7;
    pub const LARGE: u16 = 1 << 8;
    pub const ONLY_TO_CUSTOMER: u16 = 1 << 9;
    pub const AIGP: u16 = 1 << 10;
    pub const GRACEFUL_SHUTDOWN: u16 = 1 << 11;
    pub const LLGR_STALE: u16 = 1 << 12;
    pub const UNKNOWN: u16 = 1 << 13;
    /// An offset, a length or the hops do not fit a byte, so attributes are searched for.
    pub const LONG: u16 = 1 << 14;
    pub const DETAILS: u16 = 1 << 15;
    pub const NO_ORIGIN: u16 = 3;
}

/// The mark of an attribute that has no field in the header.
fn mark_of(code: u8) -> u16 {
    match code {
        code::ORIGIN..=code::LOCAL_PREF | code::COMMUNITIES | code::MP_REACH => 0,
        code::ATOMIC_AGGREGATE => mark::ATOMIC_AGGREGATE,
        code::AGGREGATOR => mark::AGGREGATOR,
        code::ORIGINATOR_ID => mark::ORIGINATOR_ID,
        code::CLUSTER_LIST => mark::CLUSTER_LIST,
        code::EXTENDED_COMMUNITIES => mark::EXTENDED,
        code::LARGE_COMMUNITIES => mark::LARGE,
        code::ONLY_TO_CUSTOMER => mark::ONLY_TO_CUSTOMER,
        code::AIGP => mark::AIGP,
        code::DETAILS => mark::DETAILS,
        _ => mark::UNKNOWN,
    }
}

fn community_marks(communities: &[u8]) -> u16 {
    // They are sorted, so the well-known ones are last.
    let well_known = words(communities)
        .rev()
        .take_while(|&community| community >= GRACEFUL_SHUTDOWN);
    well_known.fold(0, |marks, community| match community {
        GRACEFUL_SHUTDOWN => marks | mark::GRACEFUL_SHUTDOWN,
        LLGR_STALE => marks | mark::LLGR_STALE,
        _ => marks,
    })
}

/// Appends the record of `wire`, which is at most 65535 bytes.
#[inline]
pub(crate) fn write(wire: &[u8], out: &mut Vec<u8>) {
    let mut header = [0; HEADER];
    let mut marks = mark::NO_ORIGIN;
    let mut attributes = Attributes { rest: wire };
    while let Some(attribute) = attributes.next() {
        let value = attribute.value;
        let field = match attribute.code {
            code::ORIGIN => {
                let origin = value.first().map_or(2, |&origin| origin.min(2));
                marks = marks & !mark::ORIGIN_BITS | u16::from(origin);
                continue;
            }
            code::AS_PATH => {
                header[Field::Hops as usize] = AsPath(value).hops() as u8;
                Field::AsPathAt
            }
            code::NEXT_HOP if marks & mark::MP_REACH == 0 => Field::NextHopAt,
            code::MP_REACH if value.len() > 1 => {
                marks |= mark::MP_REACH;
                Field::NextHopAt
            }
            code::MED => Field::MedAt,
            code::LOCAL_PREF => Field::LocalPrefAt,
            code::COMMUNITIES => {
                marks |= community_marks(value);
                Field::CommunitiesAt
            }
            other => {
                marks |= mark_of(other);
                continue;
            }
        };
        let at = wire.len() - attributes.rest.len() - value.len();
        header[field as usize] = at.min(255) as u8;
        if at > 255 || value.len() > 255 {
            marks |= mark::LONG;
        }
    }
    header[..2].copy_from_slice(&(wire.len() as u16).to_le_bytes());
    header[2..4].copy_from_slice(&marks.to_le_bytes());
    out.extend_from_slice(&header);
    out.extend_from_slice(wire);
}

#[inline]
fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator + Clone {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|word| u32::from_be_bytes(*word))
}

/// How a route entered BGP, the most preferred first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// From inside the originating AS.
    Igp,
    /// From EGP.
    Egp,
    /// By other means, or not said.
    Incomplete,
}

/// Where a path leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NextHop {
    /// The global address.
    pub address: IpAddr,
    /// The second address of a 32-byte next hop.
    pub link_local: Option<Ipv6Addr>,
}

/// A stored set of attributes.
#[derive(Clone, Copy)]
pub struct Attrs<'a> {
    header: &'a [u8; HEADER],
    wire: &'a [u8],
}

// These are inlined before link time. Otherwise a set is copied to the stack for each, which doubles the time of a search.
impl<'a> Attrs<'a> {
    /// The record at the start of `bytes`.
    #[inline]
    pub(crate) fn read(bytes: &'a [u8]) -> Attrs<'a> {
        let (header, rest) = bytes.split_first_chunk().unwrap_or((&[0; HEADER], &[]));
        let length = u16::from_le_bytes([header[0], header[1]]);
        Attrs {
            header,
            wire: rest.get(..length.into()).unwrap_or_default(),
        }
    }

    /// Reads a set in its stored form, of which `scratch` gets a copy. What is beyond 65535 bytes is cut off.
    #[inline]
    pub fn of_wire(wire: &[u8], scratch: &'a mut Vec<u8>) -> Attrs<'a> {
        scratch.clear();
        write(&wire[..wire.len().min(u16::MAX.into())], scratch);
        Attrs::read(scratch)
    }

    /// Appends the record.
    pub(crate) fn copy_to(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.header);
        out.extend_from_slice(self.wire);
    }

    /// The size of the record.
    pub(crate) fn size(self) -> usize {
        HEADER + self.wire.len()
    }

    #[inline]
    fn field(self, field: Field) -> usize {
        self.header[field as usize].into()
    }

    #[inline]
    fn marks(self) -> u16 {
        u16::from_le_bytes([self.header[2], self.header[3]])
    }

    #[inline]
    fn has(self, mark: u16) -> bool {
        self.marks() & mark != 0
    }

    /// The value of an attribute that has a field, or nothing.
    #[inline(always)]
    fn common(self, field: Field, code: u8) -> &'a [u8] {
        if self.has(mark::LONG) {
            return self.find(code);
        }
        match self.wire.get(self.field(field).wrapping_sub(1)..) {
            Some([length, rest @ ..]) => rest.get(..usize::from(*length)).unwrap_or_default(),
            _ => &[],
        }
    }

    /// The value of an attribute that has a mark, or nothing.
    #[inline(always)]
    pub(super) fn rare(self, code: u8) -> &'a [u8] {
        if self.has(mark_of(code)) {
            self.find(code)
        } else {
            &[]
        }
    }

    #[inline(never)]
    fn find(self, code: u8) -> &'a [u8] {
        Attributes { rest: self.wire }
            .find(|attribute| attribute.code == code)
            .map_or(&[], |attribute| attribute.value)
    }

    /// The bytes. But for their [`Details`](super::Details), they are as an MRT RIB entry holds them.
    #[inline]
    pub fn wire(self) -> &'a [u8] {
        self.wire
    }

    /// Whether ORIGIN and AS_PATH are there. A router's own routes lack them in some dumps.
    pub fn has_origin_and_path(self) -> bool {
        self.marks() & mark::ORIGIN_BITS != mark::NO_ORIGIN && self.field(Field::AsPathAt) != 0
    }

    /// Whether NEXT_HOP or MP_REACH names an address.
    pub fn has_next_hop(self) -> bool {
        self.field(Field::NextHopAt) != 0
    }

    /// ORIGIN.
    #[inline]
    pub fn origin(self) -> Origin {
        match self.marks() & mark::ORIGIN_BITS {
            0 => Origin::Igp,
            1 => Origin::Egp,
            _ => Origin::Incomplete,
        }
    }

    /// AS_PATH, empty if absent.
    #[inline]
    pub fn as_path(self) -> AsPath<'a> {
        AsPath(self.common(Field::AsPathAt, code::AS_PATH))
    }

    /// [`AsPath::hops`], without walking the path.
    #[inline]
    pub fn hops(self) -> u16 {
        if self.has(mark::LONG) {
            self.as_path().hops() as u16
        } else {
            self.field(Field::Hops) as u16
        }
    }

    /// The next hop of MP_REACH, else NEXT_HOP, else the unspecified address of `family`.
    #[inline]
    pub fn next_hop(self, family: Family) -> NextHop {
        let single = |address: IpAddr| NextHop {
            address,
            link_local: None,
        };
        let code = if self.has(mark::MP_REACH) {
            code::MP_REACH
        } else {
            code::NEXT_HOP
        };
        let bytes = self.common(Field::NextHopAt, code);
        let (length, bytes) = match bytes.split_first() {
            Some((&length, rest)) if self.has(mark::MP_REACH) => (length, rest),
            _ => (4, bytes),
        };
        match (length, bytes.first_chunk::<4>(), bytes.as_chunks::<16>().0) {
            (4, Some(&address), _) => single(address.into()),
            (16, _, &[address, ..]) => single(address.into()),
            (32, _, &[global, local, ..]) => NextHop {
                address: global.into(),
                link_local: Some(local.into()),
            },
            _ => single(crate::Prefix::default_route(family.afi().unwrap_or(Afi::Ipv4)).address()),
        }
    }

    /// MULTI_EXIT_DISC.
    #[inline]
    pub fn med(self) -> Option<u32> {
        words(self.common(Field::MedAt, code::MED)).next()
    }

    /// LOCAL_PREF. Without one, a path from another AS that asks for a graceful shutdown has 0, as in FRR.
    #[inline]
    pub fn local_pref(self, internal: bool) -> Option<u32> {
        let given = words(self.common(Field::LocalPrefAt, code::LOCAL_PREF)).next();
        given.or((!internal && self.has(mark::GRACEFUL_SHUTDOWN)).then_some(0))
    }

    /// Whether the communities include LLGR_STALE.
    #[inline]
    pub fn is_long_lived_stale(self) -> bool {
        self.has(mark::LLGR_STALE)
    }

    /// ATOMIC_AGGREGATE.
    #[inline]
    pub fn is_atomic_aggregate(self) -> bool {
        self.has(mark::ATOMIC_AGGREGATE)
    }

    /// AGGREGATOR: an AS and a router.
    #[inline]
    pub fn aggregator(self) -> Option<(u32, Ipv4Addr)> {
        let mut words = words(self.rare(code::AGGREGATOR));
        Some((words.next()?, words.next()?.into()))
    }

    /// COMMUNITIES, ascending.
    #[inline]
    pub fn communities(self) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator + Clone {
        words(self.common(Field::CommunitiesAt, code::COMMUNITIES))
    }

    /// EXTENDED_COMMUNITIES, ascending.
    #[inline]
    pub fn extended_communities(self) -> &'a [[u8; 8]] {
        self.rare(code::EXTENDED_COMMUNITIES).as_chunks().0
    }

    /// LARGE_COMMUNITY, ascending.
    #[inline]
    pub fn large_communities(self) -> impl ExactSizeIterator<Item = [u32; 3]> + Clone {
        let words = self.rare(code::LARGE_COMMUNITIES).as_chunks::<4>().0;
        words
            .as_chunks::<3>()
            .0
            .iter()
            .map(|parts| parts.map(u32::from_be_bytes))
    }

    /// ORIGINATOR_ID.
    #[inline]
    pub fn originator_id(self) -> Option<Ipv4Addr> {
        words(self.rare(code::ORIGINATOR_ID))
            .next()
            .map(Ipv4Addr::from)
    }

    /// CLUSTER_LIST.
    #[inline]
    pub fn cluster_list(self) -> impl ExactSizeIterator<Item = Ipv4Addr> {
        words(self.rare(code::CLUSTER_LIST)).map(Ipv4Addr::from)
    }

    /// The AS of Only to Customer (RFC 9234).
    #[inline]
    pub fn only_to_customer(self) -> Option<u32> {
        words(self.rare(code::ONLY_TO_CUSTOMER)).next()
    }

    /// The accumulated IGP metric (RFC 7311).
    #[inline]
    pub fn aigp(self) -> Option<u64> {
        self.rare(code::AIGP)
            .strip_prefix(&[1, 0, 11])?
            .first_chunk()
            .map(|metric| u64::from_be_bytes(*metric))
    }

    /// The attributes that no accessor in this file reads.
    pub fn unknown(self) -> impl Iterator<Item = super::wire::Attribute<'a>> {
        let rest = if self.has(mark::UNKNOWN) {
            self.wire
        } else {
            &[]
        };
        Attributes { rest }.filter(|attribute| mark_of(attribute.code) == mark::UNKNOWN)
    }
}
