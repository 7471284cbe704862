//! Reads one attribute set from its two parts. Every accessor copes with any bytes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::record::{self, Field, HEADER, Header, TAIL_START, WideField, mark, mark_of, wide};
use super::wire::{Attribute, Attributes, code};
use super::{AsPath, Part, SegmentKind};
use crate::{Afi, Family};

#[inline]
pub(super) fn words(
    bytes: &[u8],
) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator + Clone {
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

/// A stored set of attributes. Two are equal if their wire bytes are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Attrs<'a> {
    pub(super) head: &'a [u8],
    pub(super) tail: &'a [u8],
}

// These are inlined before link time. Otherwise a set is copied to the stack for each, which doubles the time of a search.
impl<'a> Attrs<'a> {
    #[inline(always)]
    pub(crate) fn of_parts(head: &'a [u8], tail: &'a [u8]) -> Attrs<'a> {
        Attrs { head, tail }
    }

    /// A set with nothing but one part. A head's AS path is its first AS, and a tail's begins with AS 0.
    #[inline(always)]
    pub(crate) fn of_part(part: Part, bytes: &'a [u8]) -> Attrs<'a> {
        match part {
            Part::Head => Attrs::of_parts(bytes, &[0, SegmentKind::Sequence as u8, 1]),
            Part::Tail => Attrs::of_parts(&[], bytes),
        }
    }

    /// The record at the start of `bytes`.
    #[inline]
    pub(crate) fn read(bytes: &'a [u8]) -> Attrs<'a> {
        let (head, tail) = record::parts(bytes).unwrap_or_default();
        Attrs { head, tail }
    }

    /// Reads a set in its stored form, of which `scratch` gets a copy. What is beyond 65535 bytes is cut off.
    #[inline]
    pub fn of_wire(wire: &[u8], scratch: &'a mut Vec<u8>) -> Attrs<'a> {
        scratch.clear();
        record::write(&wire[..wire.len().min(u16::MAX.into())], scratch);
        Attrs::read(scratch)
    }

    /// The bytes of one part, in a form that may change with any release.
    #[inline(always)]
    pub fn part(self, part: Part) -> &'a [u8] {
        match part {
            Part::Head => self.head,
            Part::Tail => self.tail,
        }
    }

    #[inline(always)]
    pub(super) fn header(self) -> &'a Header {
        self.head.first_chunk().unwrap_or(&[0; HEADER])
    }

    #[inline(always)]
    pub(super) fn head_attributes(self) -> &'a [u8] {
        self.head.get(HEADER..).unwrap_or_default()
    }

    /// The type and count of the first segment, the AS path after its first AS, and the tail's attributes.
    #[inline(always)]
    pub(super) fn tail_fields(self) -> ([u8; 2], &'a [u8], &'a [u8]) {
        let (&[length, kind, count], rest) = self
            .tail
            .split_first_chunk()
            .unwrap_or((&[0; TAIL_START], &[]));
        let (path, attributes) = rest.split_at(rest.len().saturating_sub(length.into()));
        ([kind, count], path, attributes)
    }

    #[inline]
    fn field(self, field: Field) -> usize {
        self.header()[field as usize].into()
    }

    #[inline]
    fn marks(self) -> u16 {
        wide(self.header(), WideField::Marks)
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
        match self
            .head_attributes()
            .get(self.field(field).wrapping_sub(1)..)
        {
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
        Attributes {
            rest: self.head_attributes(),
        }
        .find(|attribute| attribute.code == code)
        .map_or(&[], |attribute| attribute.value)
    }

    /// The value of ATOMIC_AGGREGATE or AGGREGATOR, which may be in either part.
    #[inline(always)]
    fn of_aggregate(self, code: u8) -> Option<&'a [u8]> {
        let (.., rest) = self.tail_fields();
        let in_tail = Attributes { rest }.find(|attribute| attribute.code == code);
        let in_head = || self.has(mark_of(code)).then(|| self.find(code));
        in_tail.map(|attribute| attribute.value).or_else(in_head)
    }

    /// All attributes but AS_PATH, in their order.
    pub fn attributes_but_path(self) -> impl Iterator<Item = Attribute<'a>> {
        let head = self.head_attributes();
        let at = usize::from(wide(self.header(), WideField::AggregateAt));
        let (before, after) = head.split_at(at.min(head.len()));
        [before, self.tail_fields().2, after]
            .into_iter()
            .flat_map(|rest| Attributes { rest })
            .filter(|attribute| attribute.code != code::AS_PATH)
    }

    /// Whether ORIGIN and AS_PATH are there. A router's own routes lack them in some dumps.
    pub fn has_origin_and_path(self) -> bool {
        self.marks() & mark::ORIGIN_BITS != mark::NO_ORIGIN
            && wide(self.header(), WideField::AggregateAt) != 0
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
    #[inline(always)]
    pub fn as_path(self) -> AsPath<'a> {
        let (segment, rest, _) = self.tail_fields();
        let first_as_at = HEADER + usize::from(wide(self.header(), WideField::FirstAsAt));
        let first = self.head.get(first_as_at..).and_then(<[u8]>::first_chunk);
        AsPath::of_pieces(segment, first.copied().unwrap_or_default(), rest)
    }

    /// [`AsPath::hops`], which always fits.
    #[inline]
    pub fn hops(self) -> u16 {
        self.as_path().hops() as u16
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
        self.of_aggregate(code::ATOMIC_AGGREGATE).is_some()
    }

    /// AGGREGATOR: an AS and a router.
    #[inline]
    pub fn aggregator(self) -> Option<(u32, Ipv4Addr)> {
        let mut words = words(self.of_aggregate(code::AGGREGATOR)?);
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
    pub fn unknown(self) -> impl Iterator<Item = Attribute<'a>> {
        let rest = if self.has(mark::UNKNOWN) {
            self.head_attributes()
        } else {
            &[]
        };
        Attributes { rest }.filter(|attribute| mark_of(attribute.code) == mark::UNKNOWN)
    }
}
