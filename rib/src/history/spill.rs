//! Moves undo records out of memory, as blocks that hold their own attribute sets.
//!
//! The layout lasts only as long as the process, so it has no version.

use std::collections::HashMap;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::log::{Content, Segment, Undo};
use super::merge::visit_segments;
use crate::attrs::AttrPages;
use crate::best::Grade;
use crate::{AttrId, Attrs, Destination, Label, Path, PeerId, Span, Validity};

/// The size that blocks are made to fit. Only one with a very large attribute set is larger.
pub const SPILL_BLOCK_BYTES: usize = 16 << 10;
/// The most that a record takes without its set.
const MOST_FIXED_BYTES: usize = 72;
/// In place of the offset of a record's set.
const NO_SET: u16 = u16::MAX;
const SET_FOLLOWS: u16 = 0;

/// Room outside memory, for what readers need beyond their budget.
pub trait Spill {
    /// Stores a block. It fails if there is no room.
    fn put(&self, bytes: &[u8]) -> io::Result<Box<dyn Spilled>>;
}

/// A stored block, whose room is free again when it is dropped.
pub trait Spilled: Send + Sync {
    /// Replaces `bytes` with it.
    fn read(&self, bytes: &mut Vec<u8>) -> io::Result<()>;
}

pub(super) struct Block {
    /// The prefix of its last record.
    pub last: Destination,
    stored: Box<dyn Spilled>,
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

impl Block {
    /// Replaces `bytes` and appends the records, whose handles are offsets into them.
    pub fn read(&self, bytes: &mut Vec<u8>, undos: &mut Vec<Undo>) -> io::Result<()> {
        self.stored.read(bytes)?;
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            undos.push(
                self.decode(&mut rest, bytes.len())
                    .ok_or(io::ErrorKind::InvalidData)?,
            );
        }
        Ok(())
    }

    fn decode(&self, rest: &mut &[u8], block_size: usize) -> Option<Undo> {
        let [validity, is_stale, grade] = take(rest)?;
        let prefix = Destination::read(self.last.family(), rest)?;
        let label = if prefix.family().is_unicast() {
            Label::NONE
        } else {
            Label(u32::from_ne_bytes(take(rest)?))
        };
        let version = u64::from_ne_bytes(take(rest)?);
        let mut old = Path {
            prefix,
            label,
            peer: PeerId(u16::from_ne_bytes(take(rest)?)),
            path_id: u32::from_ne_bytes(take(rest)?),
            updated: u32::from_ne_bytes(take(rest)?),
            prefix_version: u32::from_ne_bytes(take(rest)?),
            validity: *Validity::ALL.get(usize::from(validity))?,
            is_stale: is_stale != 0,
            grade: Grade(grade),
            attrs: AttrId::NONE,
        };
        match u16::from_ne_bytes(take(rest)?) {
            NO_SET => {}
            SET_FOLLOWS => {
                old.attrs = AttrId::of_copy((block_size - rest.len()) as u32);
                rest.split_off(..Attrs::read(rest).size())?;
            }
            offset => old.attrs = AttrId::of_copy(offset.into()),
        }
        Some(Undo { old, version })
    }
}

struct BlockWriter<'a> {
    spill: &'a dyn Spill,
    /// Gives the present pages. They are fetched for each block, so that the writer need not copy any for long.
    fetch_pages: &'a dyn Fn() -> AttrPages,
    pages: AttrPages,
    bytes: Vec<u8>,
    /// Where each set is in the open block.
    offsets: HashMap<AttrId, u16, foldhash::fast::RandomState>,
    last: Destination,
    blocks: Vec<Block>,
}

impl BlockWriter<'_> {
    fn close_block(&mut self) -> io::Result<()> {
        if !self.bytes.is_empty() {
            self.blocks.push(Block {
                last: self.last,
                stored: self.spill.put(&self.bytes)?,
            });
            self.bytes.clear();
            self.offsets.clear();
            self.pages = (self.fetch_pages)();
        }
        Ok(())
    }

    fn write(&mut self, undo @ Undo { old, version }: &Undo) -> io::Result<()> {
        let set_size = undo.attrs().map_or(0, |attrs| self.pages.get(attrs).size());
        if self.bytes.len() + MOST_FIXED_BYTES + set_size > SPILL_BLOCK_BYTES {
            self.close_block()?;
        }
        self.last = old.prefix;
        let out = &mut self.bytes;
        out.extend_from_slice(&[old.validity as u8, old.is_stale.into(), old.grade.0]);
        old.prefix.write(out);
        if !old.prefix.family().is_unicast() {
            out.extend_from_slice(&old.label.0.to_ne_bytes());
        }
        out.extend_from_slice(&version.to_ne_bytes());
        out.extend_from_slice(&old.peer.0.to_ne_bytes());
        for word in [old.path_id, old.updated, old.prefix_version] {
            out.extend_from_slice(&word.to_ne_bytes());
        }
        let offset = undo.attrs().map_or(NO_SET, |attrs| {
            self.offsets.get(&attrs).copied().unwrap_or(SET_FOLLOWS)
        });
        out.extend_from_slice(&offset.to_ne_bytes());
        if offset == SET_FOLLOWS {
            self.offsets.insert(old.attrs, out.len() as u16);
            self.pages.get(old.attrs).copy_to(out);
        }
        Ok(())
    }
}

/// Segments of one table that are to be spilled. There is at least one.
pub(crate) struct SpillJob {
    pub(super) table: super::TableId,
    pub(super) segments: Vec<Arc<Segment>>,
}

impl SpillJob {
    /// Merges them into one that is not in memory. It needs no lock.
    pub fn write(
        &self,
        spill: &dyn Spill,
        fetch_pages: &dyn Fn() -> AttrPages,
    ) -> io::Result<Segment> {
        let everything = Span::all(self.table.1);
        let mut writer = BlockWriter {
            spill,
            fetch_pages,
            pages: fetch_pages(),
            bytes: Vec::new(),
            offsets: HashMap::default(),
            last: everything.first,
            blocks: Vec::new(),
        };
        let mut outcome = Ok(());
        visit_segments(self.segments.iter().map(Arc::as_ref), everything, |undo| {
            outcome = writer.write(undo);
            if outcome.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        outcome?;
        writer.close_block()?;
        let first = self
            .segments
            .iter()
            .map(|segment| segment.span.first)
            .min()
            .unwrap_or(everything.first);
        Ok(Segment {
            version: self.segments.last().map_or(0, |last| last.version),
            span: Span {
                first,
                last: writer.last,
            },
            undos: self.segments.iter().map(|segment| segment.undos).sum(),
            bytes: 0,
            content: Content::Spilled(writer.blocks),
        })
    }
}
