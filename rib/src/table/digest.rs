//! Tells which tiles cannot have a prefix, a MAC or a type of EVPN route.
//!
//! Those are not the first fields of the key, so a search for one must ask every tile. With a Bloom filter that costs
//! five cache lines of each, which can be fetched ahead, where its keys are up to forty.

use std::hash::{BuildHasher, Hash};

use crate::{Destination, EvpnRoute, RouteType};

/// With a MAC and an address in each of 64 slots, about one answer in a hundred is a false yes.
const WORDS: usize = 32;

/// A word, and three bits of it.
#[derive(Clone, Copy)]
pub(crate) struct Mark(usize, u64);

impl Mark {
    #[inline]
    pub fn of(value: impl Hash) -> Mark {
        let hash = foldhash::quality::FixedState::default().hash_one(value);
        Mark(
            hash as usize % WORDS,
            [32, 40, 48]
                .into_iter()
                .fold(0, |bits, shift| bits | 1 << (hash >> shift & 63)),
        )
    }
}

#[derive(Clone, Default)]
pub(crate) struct Digest {
    route_types: u8,
    /// A bit for each length of its prefixes.
    lengths: [u64; 3],
    words: [u64; WORDS],
}

impl Digest {
    #[inline]
    pub fn add(&mut self, key: Destination) {
        let route = key.evpn();
        let reached = route.map_or(Some(key.ip()), EvpnRoute::reached);
        self.route_types |= route.map_or(0, |route| 1 << route.route_type() as u8);
        if let Some(length) = reached.map(|ip| usize::from(ip.length())) {
            self.lengths[length / 64] |= 1 << (length % 64);
        }
        for Mark(word, bits) in route
            .and_then(EvpnRoute::mac)
            .map(Mark::of)
            .into_iter()
            .chain(reached.map(Mark::of))
        {
            self.words[word] |= bits;
        }
    }

    #[inline(always)]
    pub fn warm(&self) {
        crate::cache::warm_at(&self.lengths, 0);
        crate::cache::warm_all(&self.words);
    }

    /// Those of the prefixes that its routes reach.
    #[inline]
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        let mut words = self.lengths;
        std::iter::from_fn(move || {
            let (at, word) = words.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
            let bit = word.trailing_zeros() as usize;
            *word &= *word - 1;
            Some(64 * at + bit)
        })
    }

    #[inline]
    pub fn has_type(&self, route_type: RouteType) -> bool {
        self.route_types & 1 << route_type as u8 != 0
    }

    /// The mark is that of a MAC, or of the prefix that a route reaches.
    #[inline]
    pub fn may_have(&self, Mark(word, bits): Mark) -> bool {
        self.words[word] & bits == bits
    }
}
