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

/// One segment of a path. It is never empty.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    /// Its type.
    pub kind: SegmentKind,
    first: u32,
    later: &'a [[u8; 4]],
}

impl Segment<'_> {
    /// The AS numbers.
    #[inline]
    pub fn asns(self) -> impl DoubleEndedIterator<Item = u32> {
        std::iter::once(self.first).chain(self.later.iter().map(|asn| u32::from_be_bytes(*asn)))
    }

    /// How many they are.
    #[inline]
    pub fn members(self) -> usize {
        1 + self.later.len()
    }
}

/// The value of an AS_PATH attribute with 4-byte AS numbers. It is in pieces, since its first AS is stored apart.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct AsPath<'a> {
    /// The type of the first segment.
    kind: u8,
    /// Its count. 0 if the path is empty, and then so is all else.
    count: u8,
    first: u32,
    /// What follows the first AS.
    rest: &'a [u8],
}

impl<'a> AsPath<'a> {
    /// That with these wire bytes.
    #[inline]
    pub fn new(value: &'a [u8]) -> AsPath<'a> {
        match value.split_first_chunk::<6>() {
            Some((&[kind, count, first @ ..], rest)) => {
                AsPath::of_pieces([kind, count], first, rest)
            }
            None => AsPath::default(),
        }
    }

    #[inline(always)]
    pub(super) fn of_pieces([kind, count]: [u8; 2], first: [u8; 4], rest: &'a [u8]) -> AsPath<'a> {
        if count == 0 {
            return AsPath::default();
        }
        AsPath {
            kind,
            count,
            first: u32::from_be_bytes(first),
            rest,
        }
    }

    /// Appends its wire bytes.
    pub fn push_wire(self, out: &mut Vec<u8>) {
        if !self.is_empty() {
            out.extend_from_slice(&[self.kind, self.count]);
            out.extend_from_slice(&self.first.to_be_bytes());
            out.extend_from_slice(self.rest);
        }
    }

    /// Their length.
    #[inline]
    pub fn wire_length(self) -> usize {
        if self.is_empty() {
            0
        } else {
            6 + self.rest.len()
        }
    }

    /// The segments, up to one that is malformed.
    #[inline]
    pub fn segments(mut self) -> impl Iterator<Item = Segment<'a>> {
        std::iter::from_fn(move || {
            let later_bytes = usize::from(self.count).checked_sub(1)? * 4;
            let (later, rest) = self.rest.split_at_checked(later_bytes)?;
            let segment = Segment {
                kind: self.first_kind()?,
                first: self.first,
                later: later.as_chunks().0,
            };
            self = AsPath::new(rest);
            Some(segment)
        })
    }

    /// The type of its first segment.
    #[inline]
    pub fn first_kind(self) -> Option<SegmentKind> {
        SegmentKind::from_code(self.kind)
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
    #[inline]
    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// Its ASes if it is [one sequence](Self::is_one_sequence). This is quicker than [`asns`](Self::asns).
    #[inline(always)]
    pub fn sole_sequence(self) -> Option<impl Iterator<Item = u32>> {
        let first = self.segments().next();
        first.filter(|_| self.is_one_sequence()).map(Segment::asns)
    }

    /// Whether it is a single AS_SEQUENCE, as nearly every path is.
    #[inline]
    pub fn is_one_sequence(self) -> bool {
        self.kind == SegmentKind::Sequence as u8
            && self.rest.len() + 4 == 4 * usize::from(self.count)
    }

    /// The length that best-path selection compares.
    #[inline]
    pub fn hops(self) -> usize {
        if self.is_one_sequence() {
            return self.count.into();
        }
        self.segments()
            .map(|segment| segment.kind.hops(segment.members()))
            .sum()
    }

    /// The first AS number in any segment.
    #[inline]
    pub fn first(self) -> Option<u32> {
        (!self.is_empty()).then_some(self.first)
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
        match *self.rest {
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
        if !self.is_one_sequence() {
            return self.push_segments(out);
        }
        push_decimal(out, self.first);
        for &asn in self.rest.as_chunks().0 {
            out.push(b' ');
            push_decimal(out, u32::from_be_bytes(asn));
        }
    }

    #[inline(never)]
    fn push_segments(self, out: &mut Vec<u8>) {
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
