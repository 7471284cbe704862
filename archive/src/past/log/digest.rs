//! What a reader needs of a block whose changes it does not want. With these, a lookup skims a long backlog.
//!
//! A digest is the length of a block of its own, that block, and a rough key for each change. Its block has no sets
//! and no changes, and moves the counters as the changes do.

use std::collections::HashMap;

use bytes::Buf;
use foldhash::fast::RandomState;
use rib::{Destination, Family, Span};

use super::block::{BlockWriter, Record, growth};
use crate::fields::{self, BadRecord};

const ADDRESS_BITS: u32 = 29;

/// The family, and the first bits of the address. It does not fall from one destination to the next.
fn rough_key(prefix: Destination) -> u32 {
    const { assert!(Family::COUNT <= 1 << (u32::BITS - ADDRESS_BITS)) };
    let address = if prefix.family().has_distinguishers() {
        0
    } else {
        prefix.ip().bits() >> (128 - ADDRESS_BITS)
    };
    (prefix.family() as u32) << ADDRESS_BITS | address as u32
}

/// How counters have moved since the last record of a time.
#[derive(Default)]
struct Moves {
    /// By source and family.
    paths: HashMap<(u32, Family), [i32; 2], RandomState>,
    /// By view and family.
    prefixes: HashMap<(u32, Family), i64, RandomState>,
}

impl Moves {
    fn write(&mut self, block: &mut BlockWriter) {
        self.paths
            .drain()
            .for_each(|((source, family), more)| block.counted(source, family, more));
        self.prefixes
            .drain()
            .for_each(|((view, family), more)| block.prefixes(view, family, more));
    }
}

/// Appends the digest of a block.
pub fn write(mut block: &[u8], out: &mut Vec<u8>) -> Result<(), BadRecord> {
    let mut own = BlockWriter::default();
    let mut keys = Vec::new();
    let mut moves = Moves::default();
    while !block.is_empty() {
        let start = block;
        match Record::read(&mut block)? {
            Record::Set(_) => {}
            Record::Time(time) => {
                moves.write(&mut own);
                own.set_time(time);
            }
            Record::Change {
                source,
                prefix,
                before,
                announcement,
                ..
            } => {
                let [fresh, stale] = growth(before, announcement.is_none());
                let sums = moves.paths.entry((source, prefix.family())).or_default();
                *sums = [sums[0] + fresh, sums[1] + stale];
                keys.push(rough_key(prefix).to_be_bytes());
            }
            Record::Prefixes { view, family, more } => {
                *moves.prefixes.entry((view, family)).or_default() += i64::from(more)
            }
            _ => own.copy(&start[..start.len() - block.len()]),
        }
    }
    moves.write(&mut own);
    out.extend_from_slice(&(own.bytes().len() as u32).to_be_bytes());
    out.extend_from_slice(own.bytes());
    out.extend_from_slice(keys.as_flattened());
    Ok(())
}

/// The rough keys of some spans.
pub struct RoughKeys {
    /// In order.
    ranges: Vec<[u32; 2]>,
    /// Whether any has these upper 16 bits.
    has_upper: Vec<bool>,
}

impl RoughKeys {
    pub fn of(spans: &[Span]) -> RoughKeys {
        let ranges = Vec::from_iter(
            spans
                .iter()
                .map(|span| [span.first, span.last].map(rough_key)),
        );
        let mut has_upper = vec![false; 1 << 16];
        for &[first, last] in &ranges {
            (first >> 16..=last >> 16).for_each(|upper| has_upper[upper as usize] = true);
        }
        RoughKeys { ranges, has_upper }
    }

    fn has(&self, key: u32) -> bool {
        let reaching = || {
            self.ranges
                .get(self.ranges.partition_point(|&[_, last]| last < key))
        };
        self.has_upper[(key >> 16) as usize] && reaching().is_some_and(|&[first, _]| first <= key)
    }

    /// The block of a digest, unless the block that it is of may have a change in the spans.
    pub fn stand_in<'a>(&self, mut digest: &'a [u8]) -> Option<&'a [u8]> {
        let length = digest.try_get_u32().ok()?;
        let block = fields::take(&mut digest, length as usize).ok()?;
        let is_wanted = digest
            .as_chunks()
            .0
            .iter()
            .any(|&key| self.has(u32::from_be_bytes(key)));
        (!is_wanted).then_some(block)
    }
}
