//! Sets of the slots of one tile, a bit for each.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

/// How many prefixes a tile has room for.
pub(crate) const WIDTH: usize = 64;

/// Some slots of a tile. As an iterator it gives the lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slots(u64);

impl Slots {
    pub const NONE: Slots = Slots(0);
    pub const ALL: Slots = Slots(u64::MAX);

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn only(slot: usize) -> Slots {
        Slots(1 << slot)
    }

    /// Those before `slot`, which may be [`WIDTH`] or more.
    #[inline(always)]
    pub fn before(slot: usize) -> Slots {
        Slots(!u64::MAX.checked_shl(slot as u32).unwrap_or(0))
    }

    /// Those up to and including `slot`.
    #[inline(always)]
    pub fn through(slot: usize) -> Slots {
        Slots(u64::MAX >> (WIDTH - 1 - slot))
    }

    #[inline(always)]
    pub fn has(self, slot: usize) -> bool {
        self.0 >> slot & 1 != 0
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline(always)]
    pub fn lowest(self) -> Option<usize> {
        (self.0 != 0).then_some(self.0.trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn highest(self) -> Option<usize> {
        self.0.checked_ilog2().map(|slot| slot as usize)
    }

    /// Those before its lowest, or all if it is empty.
    #[inline(always)]
    pub fn before_lowest(self) -> Slots {
        Slots(self.0.wrapping_sub(1) & !self.0)
    }

    /// Its lowest `count`.
    pub fn first(self, count: usize) -> Slots {
        if count >= WIDTH {
            return self;
        }
        self.clone()
            .nth(count)
            .map_or(self, |end| self & Slots::before(end))
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, is_member: bool) {
        self.0 = self.0 & !(1 << slot) | u64::from(is_member) << slot;
    }

    /// Each moved down by so many.
    #[inline(always)]
    pub fn lowered(self, by: usize) -> Slots {
        Slots(self.0 >> by)
    }

    /// Moves those from `slot` on up by one.
    #[inline(always)]
    pub fn open_gap(&mut self, slot: usize) {
        let lower = *self & Slots::before(slot);
        self.0 = lower.0 | (self.0 ^ lower.0) << 1;
    }
}

impl Iterator for Slots {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let slot = self.lowest()?;
        self.0 &= self.0 - 1;
        Some(slot)
    }
}

impl BitAnd for Slots {
    type Output = Slots;

    #[inline(always)]
    fn bitand(self, other: Slots) -> Slots {
        Slots(self.0 & other.0)
    }
}

impl BitOr for Slots {
    type Output = Slots;

    #[inline(always)]
    fn bitor(self, other: Slots) -> Slots {
        Slots(self.0 | other.0)
    }
}

impl Not for Slots {
    type Output = Slots;

    #[inline(always)]
    fn not(self) -> Slots {
        Slots(!self.0)
    }
}

impl BitAndAssign for Slots {
    #[inline(always)]
    fn bitand_assign(&mut self, other: Slots) {
        self.0 &= other.0;
    }
}

impl BitOrAssign for Slots {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Slots) {
        self.0 |= other.0;
    }
}
