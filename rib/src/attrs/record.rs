//! Cuts the wire bytes of a set into its two parts, and puts them together again.
//!
//! - A head is a [`Header`], and then the attributes in their order. Its AS_PATH has the first AS for a value.
//! - A tail is the length of its attributes, the value of AS_PATH without the first AS, and then those attributes:
//!   ATOMIC_AGGREGATE and AGGREGATOR, if they stood together after AS_PATH.
//! - A *record* is a set outside the store: the length of each part, and the parts.
//!
//! Equal bytes give equal parts, and the parts give back the very bytes.

use std::ops::Range;

use super::Attrs;
use super::community::{GRACEFUL_SHUTDOWN, LLGR_STALE};
use super::wire::{Attribute, Attributes, code, flag};
use crate::text::push_first;

/// The header's fields of one byte. Each is the offset of an attribute's value, and 0 if that is absent.
#[derive(Clone, Copy)]
#[expect(
    clippy::enum_variant_names,
    reason = "each is an offset, and not the value"
)]
pub(super) enum Field {
    NextHopAt = 6,
    MedAt,
    LocalPrefAt,
    CommunitiesAt,
}

/// Its fields of two bytes.
#[derive(Clone, Copy)]
pub(super) enum WideField {
    /// See [`mark`].
    Marks = 0,
    /// The offset of the first AS. 0 if the AS path has none.
    FirstAsAt = 2,
    /// Where the tail's attributes belong. 0 if there is no AS_PATH.
    AggregateAt = 4,
}

pub(super) const HEADER: usize = Field::CommunitiesAt as usize + 1;
/// The length of a tail's attributes, and the type and the count of the first segment.
pub(super) const TAIL_START: usize = 3;
/// The two lengths of a record.
const LENGTHS: usize = 6;

/// Where the attributes that every reply needs begin in a head, and which of the rarer ones are there at all.
pub(super) type Header = [u8; HEADER];

#[inline(always)]
pub(super) fn wide(header: &Header, field: WideField) -> u16 {
    u16::from_le_bytes([header[field as usize], header[field as usize + 1]])
}

/// Bits of the header's marks.
pub(super) mod mark {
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
    /// An offset or a length does not fit a byte, so attributes are searched for.
    pub const LONG: u16 = 1 << 14;
    pub const DETAILS: u16 = 1 << 15;
    pub const NO_ORIGIN: u16 = 3;
}

/// The mark of an attribute that has no field in the header.
#[inline(always)]
pub(super) fn mark_of(code: u8) -> u16 {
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
    let well_known = super::set::words(communities)
        .rev()
        .take_while(|&community| community >= GRACEFUL_SHUTDOWN);
    well_known.fold(0, |marks, community| match community {
        GRACEFUL_SHUTDOWN => marks | mark::GRACEFUL_SHUTDOWN,
        LLGR_STALE => marks | mark::LLGR_STALE,
        _ => marks,
    })
}

/// What one walk over the attributes finds. Offsets are those of the head, which lacks what has gone to the tail.
struct Survey {
    /// The fields of one byte, the first lowest. Written to memory one by one, they would be slow to read together.
    fields: u32,
    marks: u16,
    /// Where the value of AS_PATH is in the wire bytes, if it has a first AS.
    path: Range<usize>,
    /// Whether its length has two bytes.
    is_extended: bool,
    /// Where the tail's attributes are, or where they would be.
    aggregate: Range<usize>,
}

impl Survey {
    #[inline(always)]
    fn of(wire: &[u8]) -> Survey {
        let mut survey = Survey {
            fields: 0,
            marks: mark::NO_ORIGIN,
            path: 0..0,
            is_extended: false,
            aggregate: 0..0,
        };
        let mut attributes = Attributes { rest: wire };
        let mut start = 0;
        while let Some(attribute) = attributes.next() {
            let end = wire.len() - attributes.rest.len();
            if !survey.cut(attribute, start..end) {
                survey.note(attribute, end);
            }
            start = end;
        }
        survey
    }

    /// The bytes so far that the head lacks.
    #[inline(always)]
    fn moved(&self) -> usize {
        self.path.len().saturating_sub(4) + self.aggregate.len()
    }

    /// Takes an attribute for the tail, if it belongs there.
    #[inline(always)]
    fn cut(&mut self, attribute: Attribute<'_>, place: Range<usize>) -> bool {
        let has_path = self.aggregate.end > 0;
        let follows = has_path && self.aggregate.end == place.start;
        match attribute.code {
            code::AS_PATH if !has_path => {
                if attribute.value.len() >= 6 {
                    self.path = place.end - attribute.value.len()..place.end;
                    self.is_extended = attribute.flags & flag::EXTENDED_LENGTH != 0;
                }
                self.aggregate = place.end..place.end;
                true
            }
            code::ATOMIC_AGGREGATE | code::AGGREGATOR
                if follows && place.end - self.aggregate.start <= usize::from(u8::MAX) =>
            {
                self.aggregate.end = place.end;
                true
            }
            // So a head is the same with an aggregator and without, if the attributes are in order.
            ..code::ATOMIC_AGGREGATE if follows && self.aggregate.is_empty() => {
                self.aggregate = place.end..place.end;
                false
            }
            _ => false,
        }
    }

    /// Enters an attribute of the head into the header.
    #[inline(always)]
    fn note(&mut self, Attribute { code, value, .. }: Attribute<'_>, end: usize) {
        let field = match code {
            code::ORIGIN => {
                let origin = value.first().map_or(2, |&origin| origin.min(2));
                self.marks = self.marks & !mark::ORIGIN_BITS | u16::from(origin);
                return;
            }
            code::NEXT_HOP if self.marks & mark::MP_REACH == 0 => Field::NextHopAt,
            code::MP_REACH if value.len() > 1 => {
                self.marks |= mark::MP_REACH;
                Field::NextHopAt
            }
            code::MED => Field::MedAt,
            code::LOCAL_PREF => Field::LocalPrefAt,
            code::COMMUNITIES => {
                self.marks |= community_marks(value);
                Field::CommunitiesAt
            }
            other => {
                self.marks |= mark_of(other);
                return;
            }
        };
        let at = end - value.len() - self.moved();
        let shift = 8 * (field as u32 - Field::NextHopAt as u32);
        self.fields = self.fields & !(0xff << shift) | (at.min(255) as u32) << shift;
        if at > 255 || value.len() > 255 {
            self.marks |= mark::LONG;
        }
    }
}

/// Replaces the length of the attribute whose header ends `out`.
#[inline(always)]
fn set_length(out: &mut [u8], is_extended: bool, length: usize) {
    match out {
        [.., high, low] if is_extended => [*high, *low] = (length as u16).to_be_bytes(),
        [.., only] => *only = length as u8,
        [] => {}
    }
}

/// Appends the record of `wire`, which is at most 65535 bytes.
#[inline]
pub(crate) fn write(wire: &[u8], out: &mut Vec<u8>) {
    let survey = Survey::of(wire);
    let path = &survey.path;
    let aggregate = &survey.aggregate;
    let cut_from_path = survey.moved() - aggregate.len();
    let head_length = HEADER + wire.len() - survey.moved();
    let tail_length = TAIL_START + survey.moved() - cut_from_path.min(2);
    let at = |offset: usize, value: usize| (value as u128) << (8 * offset);
    let start = at(0, head_length)
        | at(4, tail_length)
        | at(LENGTHS + WideField::Marks as usize, survey.marks.into())
        | at(LENGTHS + WideField::FirstAsAt as usize, path.start)
        | at(
            LENGTHS + WideField::AggregateAt as usize,
            aggregate.start - cut_from_path,
        )
        | at(LENGTHS + Field::NextHopAt as usize, survey.fields as usize);
    let start: [u8; LENGTHS + HEADER] = start.to_le_bytes();
    out.reserve(LENGTHS + head_length + tail_length + SHORT);
    out.extend_from_slice(&start);

    let mut segment = [0; 2];
    if let Some(&[kind, count, ref first_as @ ..]) = wire[path.clone()].first_chunk::<6>() {
        segment = [kind, count];
        push_range(out, wire, 0..path.start);
        set_length(out, survey.is_extended, first_as.len());
        out.extend_from_slice(first_as);
    }
    if aggregate.is_empty() {
        push_range(out, wire, path.end..wire.len());
    } else {
        push_range(out, wire, path.end..aggregate.start);
        push_range(out, wire, aggregate.end..wire.len());
    }

    out.extend_from_slice(&[aggregate.len() as u8, segment[0], segment[1]]);
    push_range(out, wire, path.end.min(path.start + 6)..path.end);
    if !aggregate.is_empty() {
        push_range(out, wire, aggregate.clone());
    }
}

const SHORT: usize = 16;

/// Appends some of `bytes`. Most pieces are short, and a copy of fixed size needs no call.
#[inline(always)]
fn push_range(out: &mut Vec<u8>, bytes: &[u8], range: Range<usize>) {
    match bytes[range.start..].first_chunk::<SHORT>() {
        Some(short) if range.len() <= SHORT => push_first(out, short, range.len()),
        _ => out.extend_from_slice(&bytes[range]),
    }
}

/// The head and the tail of the record at the start of `bytes`.
#[inline(always)]
pub(super) fn parts(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&[head_length @ .., low, high], rest) = bytes.split_first_chunk::<LENGTHS>()?;
    let (head, rest) = rest.split_at_checked(u32::from_le_bytes(head_length) as usize)?;
    Some((head, rest.get(..u16::from_le_bytes([low, high]).into())?))
}

impl Attrs<'_> {
    /// Appends the record.
    pub(crate) fn copy_to(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&(self.head.len() as u32).to_le_bytes());
        out.extend_from_slice(&(self.tail.len() as u16).to_le_bytes());
        out.extend_from_slice(self.head);
        out.extend_from_slice(self.tail);
    }

    /// The size of the record.
    pub(crate) fn size(self) -> usize {
        LENGTHS + self.head.len() + self.tail.len()
    }

    /// The length of its wire bytes.
    #[inline]
    pub fn wire_length(self) -> usize {
        let segment = 2 * usize::from(wide(self.header(), WideField::FirstAsAt) != 0);
        self.head_attributes().len() + segment + self.tail.len().saturating_sub(TAIL_START)
    }

    /// Appends its wire bytes. But for their [`Details`](super::Details), they are as an MRT RIB entry holds them.
    #[inline]
    pub fn push_wire(self, out: &mut Vec<u8>) {
        let head = self.head_attributes();
        let first_as_at = usize::from(wide(self.header(), WideField::FirstAsAt));
        let (segment, later_path, aggregate) = self.tail_fields();
        let mut done = 0;
        if first_as_at >= 2
            && let Some(&[a, b, c, d, ..]) = head.get(first_as_at..)
        {
            push_range(out, head, 0..first_as_at);
            // Before the low byte of the length is its high byte, which is 0, or else the code.
            set_length(out, head[first_as_at - 2] == 0, 6 + later_path.len());
            out.extend_from_slice(&[segment[0], segment[1], a, b, c, d]);
            out.extend_from_slice(later_path);
            done = first_as_at + 4;
        }
        if !aggregate.is_empty() {
            let at =
                usize::from(wide(self.header(), WideField::AggregateAt)).clamp(done, head.len());
            push_range(out, head, done..at);
            out.extend_from_slice(aggregate);
            done = at;
        }
        out.extend_from_slice(&head[done..]);
    }

    /// Those bytes alone.
    pub fn to_wire(self) -> Vec<u8> {
        let mut wire = Vec::with_capacity(self.wire_length() + SHORT);
        self.push_wire(&mut wire);
        wire
    }
}

#[cfg(test)]
mod tests {
    use super::super::Part;
    use super::*;

    fn wire_of(attributes: &[(u8, &[u8])]) -> Vec<u8> {
        let mut wire = Vec::new();
        for &(code, value) in attributes {
            let flags = flag::TRANSITIVE;
            Attribute { flags, code, value }.write(&mut wire);
        }
        wire
    }

    #[test]
    fn any_bytes_come_back_as_they_were_and_read_alike() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut scratch = Vec::new();
        for _ in 0..50_000 {
            let mut wire = Vec::new();
            let mut codes = [1, 2, 3, 4, 5, 6, 7, 8, 9, 14, 32, 99];
            for _ in 0..rng.usize(..3) {
                codes.swap(rng.usize(..12), rng.usize(..12));
            }
            for code in codes {
                let length = [0, 4, 6, 8, 14, rng.usize(..300)][rng.usize(..6)];
                let value = Vec::from_iter((0..length).map(|_| rng.u8(..)));
                let flags = rng.u8(..);
                if rng.bool() {
                    Attribute {
                        flags,
                        code,
                        value: &value,
                    }
                    .write(&mut wire);
                }
            }
            wire.truncate(wire.len().saturating_sub(rng.usize(..20) / 19));
            let attrs = Attrs::of_wire(&wire, &mut scratch);
            assert_eq!(attrs.to_wire(), wire);
            assert_eq!(attrs.wire_length(), wire.len());

            let value = |code| {
                Attributes { rest: &wire }
                    .find(|one| one.code == code)
                    .map(|one| one.value)
            };
            let word = |code| Some(u32::from_be_bytes(*value(code)?.first_chunk()?));
            assert_eq!(attrs.med(), word(code::MED));
            assert_eq!(attrs.communities().next(), word(code::COMMUNITIES));
            assert_eq!(
                attrs.is_atomic_aggregate(),
                value(code::ATOMIC_AGGREGATE).is_some()
            );
            assert_eq!(
                attrs.aggregator().map(|(asn, _)| asn),
                word(code::AGGREGATOR).filter(|_| value(code::AGGREGATOR).unwrap().len() >= 8)
            );
            assert!(
                attrs.as_path() == crate::AsPath::new(value(code::AS_PATH).unwrap_or_default())
            );
        }
    }

    #[test]
    fn peers_share_a_tail_and_origins_share_a_head() {
        let set = |first: u8, origin: u8, aggregator: Option<&[u8]>| {
            let path = [2, 2, 0, 0, 0, first, 0, 0, 0, origin];
            let hop = [10, 0, 0, first];
            let mut attributes = vec![(1, &[0][..]), (2, &path), (3, &hop), (8, &hop)];
            attributes.splice(3..3, aggregator.map(|value| (7, value)));
            let mut scratch = Vec::new();
            let attrs = Attrs::of_wire(&wire_of(&attributes), &mut scratch);
            Part::ALL.map(|part| attrs.part(part).to_vec())
        };
        let [head, tail] = set(1, 7, Some(&[7; 8]));
        assert_eq!(set(2, 7, Some(&[7; 8]))[1], tail);
        assert_eq!(set(1, 8, None)[0], head);
    }
}
