//! Conditions on communities.

/// A community in which `None` is a part that may be anything.
pub type CommunityPattern<const N: usize> = [Option<u32>; N];

/// A condition on a path's communities of one kind, each of which has `N` parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommunityMatch<const N: usize> {
    /// It has at least one.
    Some,
    /// It has one of these.
    Any(Vec<CommunityPattern<N>>),
    /// It has all of these.
    All(Vec<CommunityPattern<N>>),
    /// It has these and no other.
    Exactly(Vec<CommunityPattern<N>>),
}

impl<const N: usize> CommunityMatch<N> {
    #[inline(always)]
    pub(super) fn holds<C: Community<N>>(
        &self,
        mut present: impl ExactSizeIterator<Item = C> + Clone,
    ) -> bool {
        let all = present.clone();
        // Lists are short, so an early exit would cost more in wrong guesses than it saves.
        let has = |wanted| {
            all.clone()
                .fold(false, |is_found, one| is_found | one.fits(wanted))
        };
        match self {
            CommunityMatch::Some => present.len() > 0,
            CommunityMatch::Any(wanted) => wanted.iter().any(has),
            CommunityMatch::All(wanted) => wanted.iter().all(has),
            CommunityMatch::Exactly(wanted) => {
                wanted.iter().all(has)
                    && present.all(|one| wanted.iter().any(|wanted| one.fits(wanted)))
            }
        }
    }
}

impl CommunityMatch<2> {
    /// Whether it holds for a path with these communities.
    #[inline]
    pub fn admits(&self, present: impl ExactSizeIterator<Item = u32> + Clone) -> bool {
        self.holds(present)
    }
}

/// A community of `N` parts.
pub(super) trait Community<const N: usize>: Copy {
    fn fits(self, pattern: &CommunityPattern<N>) -> bool;
}

impl Community<2> for u32 {
    #[inline(always)]
    fn fits(self, &[high, low]: &CommunityPattern<2>) -> bool {
        let mask = high.map_or(0, |_| 0xffff_0000) | low.map_or(0, |_| 0xffff);
        self & mask == high.unwrap_or(0) << 16 | low.unwrap_or(0)
    }
}

impl Community<3> for [u32; 3] {
    #[inline(always)]
    fn fits(self, pattern: &CommunityPattern<3>) -> bool {
        pattern
            .iter()
            .zip(self)
            .all(|(wanted, part)| wanted.is_none_or(|wanted| wanted == part))
    }
}

/// An extended community of which only some bits count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExtendedPattern {
    /// Those outside the mask are 0.
    pub bits: u64,
    /// Which count.
    pub mask: u64,
}

impl From<crate::RouteTarget> for ExtendedPattern {
    fn from(target: crate::RouteTarget) -> ExtendedPattern {
        ExtendedPattern {
            bits: u64::from_be_bytes(target.0),
            mask: u64::MAX,
        }
    }
}

impl ExtendedPattern {
    #[inline(always)]
    pub(super) fn fits(self, community: [u8; 8]) -> bool {
        u64::from_be_bytes(community) & self.mask == self.bits
    }
}
