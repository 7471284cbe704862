//! Tells most prefixes that have not changed, for a reader that jumps about in a table that has changed much.
//!
//! It is a Bloom filter. Without it, each lookup would search every segment of the log.

use std::hash::BuildHasher;
use std::io;
use std::ops::ControlFlow;

use crate::history::Log;
use crate::{Destination, Family, Span};

/// 256 KiB.
const WORDS: usize = 1 << 15;

pub(super) struct Changed {
    words: Box<[u64]>,
    /// It has the changes up to this version.
    version: u64,
    /// The lengths of their prefixes, the longest first.
    lengths: Vec<u8>,
}

/// A word, and three bits of it.
fn place(prefix: Destination) -> (usize, u64) {
    let hash = foldhash::quality::FixedState::default().hash_one(prefix);
    (
        hash as usize % WORDS,
        [32, 40, 48]
            .into_iter()
            .fold(0, |bits, shift| bits | 1 << (hash >> shift & 63)),
    )
}

impl Changed {
    pub fn since(version: u64) -> Changed {
        Changed {
            words: vec![0; WORDS].into(),
            version,
            lengths: Vec::new(),
        }
    }

    pub fn update(&mut self, log: &Log, family: Family) -> io::Result<()> {
        if log.version > self.version {
            log.visit(self.version, Span::all(family), |undo, _| {
                let (word, bits) = place(undo.old.prefix);
                self.words[word] |= bits;
                let length = undo.old.prefix.ip().length();
                if let Err(at) = self.lengths.binary_search_by(|other| length.cmp(other)) {
                    self.lengths.insert(at, length);
                }
                ControlFlow::Continue(())
            })?;
            self.version = log.version;
        }
        Ok(())
    }

    /// Whether it may have a prefix that contains `target`, and is at least so long.
    pub fn may_cover(&self, target: Destination, least: u8) -> bool {
        let lengths = self
            .lengths
            .iter()
            .skip_while(|&&length| length > target.ip().length());
        lengths
            .take_while(|&&length| length >= least)
            .any(|&length| self.may_have(target.shortened(length)))
    }

    pub fn may_have(&self, prefix: Destination) -> bool {
        let (word, bits) = place(prefix);
        self.words[word] & bits == bits
    }
}
