//! What the table needs to know of a batch's attribute sets, worked out without its lock.
//!
//! Neighbouring paths mostly have the same heads and tails. Each is listed once, so the table looks up fewer.

use crate::attrs::{PartId, hash};
use crate::batch::Set;
use crate::best::Grade;
use crate::table::OriginMark;
use crate::{Attrs, Batch, HeldSet, Part};

/// What a table keeps of a set besides its handle.
#[derive(Clone, Copy)]
pub(crate) struct Facts {
    pub grade: Grade,
    pub first_as: u32,
    pub origin: OriginMark,
}

impl Facts {
    #[inline(always)]
    pub fn of(attrs: Attrs<'_>) -> Facts {
        Facts {
            grade: Grade::of(attrs),
            first_as: attrs.as_path().first().unwrap_or(0),
            origin: OriginMark::of(attrs.as_path()),
        }
    }
}

/// A head or a tail of a batch.
#[derive(Clone, Copy)]
pub(crate) enum Listed {
    /// Where it is among the records, and its hash.
    New {
        start: u32,
        length: u32,
        hash: u64,
    },
    Held(PartId),
}

#[derive(Clone, Copy)]
pub(crate) struct DigestedSet {
    /// By part, its place in the list.
    pub parts: [u32; 2],
    /// `None` for one that the table holds.
    pub facts: Option<Facts>,
}

#[derive(Clone)]
pub(crate) struct Digest {
    /// By part. One that comes twice is seldom listed twice.
    pub parts: [Vec<Listed>; 2],
    pub sets: Vec<DigestedSet>,
}

/// The parts of one kind, while they are listed.
struct Lister<'a> {
    records: &'a [u8],
    listed: Vec<Listed>,
    /// By hash, the place of the last part with such a one. Its length is a power of two.
    recent: Vec<u32>,
}

impl Lister<'_> {
    fn new(records: &[u8], sets: usize) -> Lister<'_> {
        Lister {
            records,
            listed: Vec::with_capacity(sets),
            recent: vec![u32::MAX; (2 * sets).next_power_of_two()],
        }
    }

    #[inline(always)]
    fn push(&mut self, part: Listed) -> u32 {
        self.listed.push(part);
        self.listed.len() as u32 - 1
    }

    #[inline(always)]
    fn place_of(&mut self, start: usize, bytes: &[u8]) -> u32 {
        let own_hash = hash(bytes);
        let at = own_hash as usize & (self.recent.len() - 1);
        match self.listed.get(self.recent[at] as usize) {
            Some(&Listed::New {
                start,
                length,
                hash,
            }) if hash == own_hash
                && self.records[start as usize..][..length as usize] == *bytes => {}
            _ => {
                self.recent[at] = self.push(Listed::New {
                    start: start as u32,
                    length: bytes.len() as u32,
                    hash: own_hash,
                })
            }
        }
        self.recent[at]
    }
}

impl Digest {
    pub fn of(batch: &Batch) -> Digest {
        let mut heads = Lister::new(&batch.records, batch.sets.len());
        let mut tails = Lister::new(&batch.records, batch.sets.len());
        let digested = |set: &Set| match *set {
            Set::Record(start) => {
                let attrs = Attrs::read(&batch.records[start..]);
                let [head, tail] = Part::ALL.map(|part| attrs.part(part));
                let tail_start = start + attrs.size() - tail.len();
                DigestedSet {
                    parts: [
                        heads.place_of(tail_start - head.len(), head),
                        tails.place_of(tail_start, tail),
                    ],
                    facts: Some(Facts::of(attrs)),
                }
            }
            Set::Held(HeldSet(id)) => DigestedSet {
                parts: [
                    heads.push(Listed::Held(id.head)),
                    tails.push(Listed::Held(id.tail)),
                ],
                facts: None,
            },
        };
        let sets = batch.sets.iter().map(digested).collect();
        Digest {
            parts: [heads.listed, tails.listed],
            sets,
        }
    }
}
