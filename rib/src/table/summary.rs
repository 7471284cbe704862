//! Tells which tiles cannot have a path from some origin AS, or from some peer.
//!
//! A tile has few origins, however many peers it has. Each has a Bloom filter of them in the index, so a search of a
//! whole network for one AS reads 40 bytes of most tiles, and those lie side by side.

use super::columns::Columns;
use crate::attrs::AttrPages;
use crate::{AsPath, Part, PeerId};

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

#[inline(always)]
fn bit_of(peer: PeerId) -> u64 {
    1 << (peer.index() % 64)
}

/// What a search can tell a tile's summary of the paths that it wants.
#[derive(Clone)]
pub(crate) struct Hint {
    /// They have one of these. `None` is any.
    origins: Option<Vec<OriginMark>>,
    /// They are of a peer with one of these bits.
    peers: u64,
}

impl Hint {
    /// `None` is any.
    pub fn new(origins: Option<Vec<OriginMark>>, peers: Option<&[PeerId]>) -> Hint {
        let bits = |peers: &[PeerId]| peers.iter().fold(0, |bits, &peer| bits | bit_of(peer));
        Hint {
            origins,
            peers: peers.map_or(u64::MAX, bits),
        }
    }

    pub fn has_origins(&self) -> bool {
        self.origins.is_some()
    }

    /// Whether it rules out no tile.
    pub fn is_open(&self) -> bool {
        self.origins.is_none() && self.peers == u64::MAX
    }
}

/// An origin or a peer that has gone stays in it until its tile is made anew.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    origins: [u64; WORDS],
    peers: u64,
}

impl Summary {
    pub fn of(columns: &Columns, pages: &AttrPages) -> Summary {
        for run in &columns.runs {
            pages
                .of(Part::Tail)
                .warm_all(run.routes().parts(Part::Tail));
        }
        let mut summary = Summary::default();
        for run in &columns.runs {
            for route in run.routes().iter() {
                summary.add(run.peer, OriginMark::new(pages.origin(route.attrs())));
            }
        }
        for loose in &columns.loose {
            summary.add(
                loose.peer,
                OriginMark::new(pages.origin(loose.route.attrs())),
            );
        }
        summary
    }

    #[inline(always)]
    pub fn add(&mut self, peer: PeerId, origin: OriginMark) {
        let (word, bits) = origin.place();
        self.origins[word] |= bits;
        self.peers |= bit_of(peer);
    }

    #[inline(always)]
    pub fn may_have_peer(&self, peer: PeerId) -> bool {
        self.peers & bit_of(peer) != 0
    }

    #[inline(always)]
    pub fn fits(&self, hint: &Hint) -> bool {
        let has = |mark: &OriginMark| {
            let (word, bits) = mark.place();
            self.origins[word] & bits == bits
        };
        self.peers & hint.peers != 0
            && hint
                .origins
                .as_ref()
                .is_none_or(|marks| marks.iter().any(has))
    }
}
