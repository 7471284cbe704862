//! AS paths, read in place.

use crate::text::push_decimal;

/// The type of a segment, with its wire code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SegmentKind {
    /// The unordered ASes behind an aggregate.
    Set = 1,
    /// ASes in the order that they were crossed, the nearest first.
    Sequence = 2,
    /// A sequence of confederation members.
    ConfedSequence = 3,
    /// A set of confederation members.
    ConfedSet = 4,
}

impl SegmentKind {
    /// The kind with this wire code.
    #[inline]
    pub fn from_code(code: u8) -> Option<SegmentKind> {
        [
            Self::Set,
            Self::Sequence,
            Self::ConfedSequence,
            Self::ConfedSet,
        ]
        .get(usize::from(code).wrapping_sub(1))
        .copied()
    }

    /// Whether the segment lies inside a confederation.
    pub fn is_confed(self) -> bool {
        matches!(self, Self::ConfedSequence | Self::ConfedSet)
    }

    /// Whether the order of its members has no meaning.
    pub fn is_set(self) -> bool {
        matches!(self, Self::Set | Self::ConfedSet)
    }

    /// What a segment of this many members adds to the length of a path.
    pub fn hops(self, members: usize) -> usize {
        match self {
            Self::Sequence => members,
            Self::Set => 1,
            Self::ConfedSequence | Self::ConfedSet => 0,
        }
    }
}

/// One segment of a path.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    /// Its type.
    pub kind: SegmentKind,
    members: &'a [[u8; 4]],
}

impl Segment<'_> {
    /// The AS numbers.
    #[inline]
    pub fn asns(self) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
        self.members.iter().map(|asn| u32::from_be_bytes(*asn))
    }
}

/// The value of an AS_PATH attribute with 4-byte AS numbers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct AsPath<'a>(pub &'a [u8]);

impl<'a> AsPath<'a> {
    /// The segments, up to one that is malformed.
    #[inline]
    pub fn segments(self) -> impl Iterator<Item = Segment<'a>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let (&[kind, count], tail) = rest.split_first_chunk()?;
            let (members, tail) = tail.split_at_checked(usize::from(count) * 4)?;
            rest = tail;
            Some(Segment {
                kind: SegmentKind::from_code(kind)?,
                members: members.as_chunks().0,
            })
        })
    }

    /// Every AS number, whatever its segment.
    pub fn asns(self) -> impl Iterator<Item = u32> {
        self.segments().flat_map(Segment::asns)
    }

    /// Whether the route began in the local AS, or in its confederation.
    pub fn began_locally(self) -> bool {
        self.segments()
            .last()
            .is_none_or(|last| last.kind.is_confed())
    }

    /// Whether it has no segment.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Whether it is a single AS_SEQUENCE, as nearly every path is.
    #[inline]
    pub fn is_one_sequence(self) -> bool {
        matches!(*self.0, [2, count @ 1..=255, ..] if self.0.len() == 2 + 4 * usize::from(count))
    }

    /// The length that best-path selection compares.
    pub fn hops(self) -> usize {
        self.segments()
            .map(|segment| segment.kind.hops(segment.members.len()))
            .sum()
    }

    /// The first AS number in any segment.
    #[inline]
    pub fn first(self) -> Option<u32> {
        self.0
            .get(2..)?
            .first_chunk()
            .map(|asn| u32::from_be_bytes(*asn))
    }

    /// The AS that the route entered the network from: the first outside any confederation, unless that is in a set.
    #[inline]
    pub fn neighbor(self) -> Option<u32> {
        if self.is_one_sequence() {
            return self.first();
        }
        let is_outside = |segment: &Segment<'_>| {
            matches!(segment.kind, SegmentKind::Sequence | SegmentKind::Set)
        };
        self.segments()
            .find(is_outside)
            .filter(|segment| segment.kind == SegmentKind::Sequence)?
            .asns()
            .next()
    }

    /// The AS that the route began in, as a router in `local_as` sees it (RFC 6811). There is none if the path ends in a set,
    /// or if it began in the local AS and that is 0, for not known.
    #[inline]
    pub fn origin(self, local_as: u32) -> Option<u32> {
        match *self.0 {
            [.., a, b, c, d] if self.is_one_sequence() => Some(u32::from_be_bytes([a, b, c, d])),
            _ if self.began_locally() => Some(local_as).filter(|&asn| asn != 0),
            _ => self
                .segments()
                .last()
                .filter(|segment| segment.kind == SegmentKind::Sequence)?
                .asns()
                .next_back(),
        }
    }

    /// The AS before the origin, however often that is repeated. There is none unless both are in a sequence.
    #[inline]
    pub fn upstream(self) -> Option<u32> {
        let (origin, mut upstream) = (self.origin(0)?, None);
        for segment in self.segments() {
            upstream = match segment.kind {
                SegmentKind::Sequence => segment.asns().rfind(|&asn| asn != origin).or(upstream),
                _ => None,
            };
        }
        upstream
    }

    /// Appends the path as routers print it: `(65001) 64500 100 {200,300}`.
    #[inline]
    pub fn push_text(self, out: &mut Vec<u8>) {
        let start = out.len();
        for segment in self.segments() {
            let (brackets, separator) = match segment.kind {
                SegmentKind::Sequence => (None, b' '),
                SegmentKind::Set => (Some(*b"{}"), b','),
                SegmentKind::ConfedSequence => (Some(*b"()"), b' '),
                SegmentKind::ConfedSet => (Some(*b"[]"), b','),
            };
            if let Some([open, _]) = brackets {
                out.push(open);
            }
            for asn in segment.asns() {
                push_decimal(out, asn);
                out.push(separator);
            }
            if let Some([_, close]) = brackets {
                out.pop();
                out.extend_from_slice(&[close, b' ']);
            }
        }
        if out.len() > start {
            out.pop();
        }
    }
}
