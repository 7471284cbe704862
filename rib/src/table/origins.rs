//! Tells which tiles cannot have a path from some origin AS.
//!
//! A tile has few origins, however many peers it has. Each has a Bloom filter of them in the index, so a search of a
//! whole network for one AS reads 32 bytes of most tiles, and those lie side by side.

use super::columns::Columns;
use crate::attrs::AttrPages;
use crate::{AsPath, Part};

const WORDS: usize = 4;

/// A word, and three bits of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct OriginMark([u8; 4]);

impl OriginMark {
    /// That of an AS. `None` is a path that began in the local AS, or in a set.
    #[inline(always)]
    pub fn new(origin: Option<u32>) -> OriginMark {
        let mixed = u64::from(origin.unwrap_or(0)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        OriginMark(((mixed >> 32) as u32).to_le_bytes())
    }

    #[inline(always)]
    pub fn of(path: AsPath<'_>) -> OriginMark {
        OriginMark::new(path.origin(0))
    }

    #[inline(always)]
    fn place(self) -> (usize, u64) {
        let [word, bits @ ..] = self.0;
        let bits = bits.into_iter().fold(0, |bits, bit| bits | 1 << (bit % 64));
        (usize::from(word) % WORDS, bits)
    }
}

/// An origin that has gone stays in it until its tile is made anew.
#[derive(Clone, Copy, Default)]
pub(super) struct Origins([u64; WORDS]);

impl Origins {
    pub fn of(columns: &Columns, pages: &AttrPages) -> Origins {
        for run in &columns.runs {
            let tails = run.routes().parts(Part::Tail);
            tails.for_each(|tail| pages.of(Part::Tail).warm(tail));
        }
        let mut origins = Origins::default();
        for run in &columns.runs {
            for route in run.routes().iter() {
                origins.add(OriginMark::new(pages.origin(route.attrs())));
            }
        }
        for loose in &columns.loose {
            origins.add(OriginMark::new(pages.origin(loose.route.attrs())));
        }
        origins
    }

    #[inline(always)]
    pub fn add(&mut self, mark: OriginMark) {
        let (word, bits) = mark.place();
        self.0[word] |= bits;
    }

    #[inline(always)]
    pub fn may_have_any(&self, marks: &[OriginMark]) -> bool {
        marks.iter().any(|mark| {
            let (word, bits) = mark.place();
            self.0[word] & bits == bits
        })
    }
}
