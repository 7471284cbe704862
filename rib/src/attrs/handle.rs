//! The numbers that stand for attribute sets and their parts.

/// One of the two parts of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All but the tail.
    Head,
    /// The AS path after its first AS, and the aggregator.
    Tail,
}

impl Part {
    /// Both, in the order of their numbers.
    pub const ALL: [Part; 2] = [Part::Head, Part::Tail];
}

/// The handle of a stored part. Heads and tails are numbered apart, and each as low as they can be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct PartId(pub u32);

impl PartId {
    /// The handle of no part.
    pub const NONE: PartId = PartId(u32::MAX);
    /// The width of a handle. Numbers with higher bits are those of a reader's copies.
    pub const BITS: u32 = 30;

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The handle of a set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrId {
    pub(crate) head: PartId,
    pub(crate) tail: PartId,
}

impl AttrId {
    /// The handle of no set.
    pub(crate) const NONE: AttrId = AttrId::of_copy(PartId::NONE.0);

    /// That of a set which lies whole in some reader's buffer, under a number of that reader's.
    #[inline(always)]
    pub(crate) const fn of_copy(number: u32) -> AttrId {
        AttrId {
            head: PartId(number),
            tail: PartId(number),
        }
    }

    /// The number that [`of_copy`](Self::of_copy) was given.
    #[inline(always)]
    pub(crate) fn copy_number(self) -> u32 {
        self.tail.0
    }

    /// Whether it is that of a copy, which a reader has made of a set that a change replaced.
    #[inline(always)]
    pub fn is_copy(self) -> bool {
        self.tail.0 >> PartId::BITS != 0
    }

    #[inline(always)]
    pub(crate) fn part(self, part: Part) -> PartId {
        match part {
            Part::Head => self.head,
            Part::Tail => self.tail,
        }
    }

    /// A number that no other set of the same snapshot has.
    #[inline(always)]
    pub fn number(self) -> u64 {
        u64::from(self.head.0) << 32 | u64::from(self.tail.0)
    }

    /// A number that two sets of the same snapshot share only if they have this part in common.
    #[inline(always)]
    pub fn number_of(self, part: Part) -> u32 {
        self.part(part).0
    }
}
