//! Reads the undo records of many segments in one order of prefix.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::ops::ControlFlow;

use super::log::{Content, Log, Segment, Undo};
use super::spill::Block;
use super::undos::Undos;
use crate::table::Displaced;
use crate::{Attrs, Destination, Path, Span};

/// A place in one segment.
enum Reader<'a> {
    Changes {
        undos: &'a Undos,
        order: Cow<'a, [u16]>,
        next: usize,
    },
    /// With what is left of one tile, the next last.
    Displaced {
        runs: &'a dyn Displaced,
        version: u64,
        from: Destination,
        paths: Vec<Path>,
    },
    /// With what is left of one block, the next last. Their handles are offsets into its bytes.
    Spilled {
        blocks: &'a [Block],
        from: Destination,
        bytes: Vec<u8>,
        undos: Vec<Undo>,
    },
}

/// The places of the records after a version that lie in a span, by prefix.
fn order_of(undos: &Undos, since: u64, span: Span) -> Vec<u16> {
    let mut order: Vec<u16> = undos
        .since(since)
        .filter(|&at| span.contains(undos.prefix(at)))
        .map(|at| at as u16)
        .collect();
    order.sort_unstable_by_key(|&at| undos.prefix(at.into()));
    order
}

impl<'a> Reader<'a> {
    fn new(segment: &'a Segment, from: Destination) -> Reader<'a> {
        match &segment.content {
            Content::Changes(undos, order) => {
                let order = order.get_or_init(|| order_of(undos, 0, segment.span).into());
                let next = order.partition_point(|&at| undos.prefix(at.into()) < from);
                Reader::Changes {
                    undos,
                    order: Cow::Borrowed(order),
                    next,
                }
            }
            Content::Displaced(runs) => Reader::Displaced {
                runs: &**runs,
                version: segment.version,
                from,
                paths: Vec::new(),
            },
            Content::Spilled(blocks) => {
                let blocks = &blocks[blocks.partition_point(|block| block.last < from)..];
                Reader::Spilled {
                    blocks,
                    from,
                    bytes: Vec::new(),
                    undos: Vec::new(),
                }
            }
        }
    }

    fn next(&mut self) -> io::Result<Option<Undo>> {
        Ok(match self {
            Reader::Changes { undos, order, next } => {
                *next += 1;
                order.get(*next - 1).map(|&at| undos.get(at.into()))
            }
            Reader::Displaced {
                runs,
                version,
                from,
                paths,
            } => {
                if paths.is_empty() {
                    runs.read_tile(*from, paths);
                    *from = paths.last().map_or(*from, |last| last.prefix.successor());
                    paths.reverse();
                }
                paths.pop().map(|old| Undo {
                    old,
                    version: *version,
                })
            }
            Reader::Spilled {
                blocks,
                from,
                bytes,
                undos,
            } => {
                if undos.is_empty()
                    && let Some(block) = blocks.split_off_first()
                {
                    block.read(bytes, undos)?;
                    undos.retain(|undo| undo.old.prefix >= *from);
                    undos.reverse();
                }
                undos.pop()
            }
        })
    }

    /// The set of the record that it gave last, if that is not in the store.
    fn own_set(&self, undo: &Undo) -> Option<Attrs<'_>> {
        let Reader::Spilled { bytes, .. } = self else {
            return None;
        };
        Some(Attrs::read(
            bytes.get(undo.attrs()?.copy_number() as usize..)?,
        ))
    }
}

fn merge<'a>(
    readers: impl Iterator<Item = Reader<'a>>,
    span: Span,
    mut each: impl FnMut(&Undo, Option<Attrs<'_>>) -> ControlFlow<()>,
) -> io::Result<()> {
    let (mut heads, mut lowest) = (Vec::new(), BinaryHeap::new());
    for mut reader in readers {
        if let Some(undo) = reader.next()? {
            lowest.push(Reverse((undo.old.prefix, heads.len())));
            heads.push((reader, undo));
        }
    }
    while let Some(mut top) = lowest.peek_mut() {
        let Reverse((prefix, at)) = *top;
        let (reader, undo) = &mut heads[at];
        if prefix > span.last || each(undo, reader.own_set(undo)).is_break() {
            break;
        }
        match reader.next()? {
            Some(next) => {
                *undo = next;
                *top = Reverse((next.old.prefix, at));
            }
            None => _ = PeekMut::pop(top),
        }
    }
    Ok(())
}

/// Passes on the records of segments that are in memory, in order of prefix.
pub(super) fn visit_segments<'a>(
    segments: impl Iterator<Item = &'a Segment>,
    span: Span,
    mut each: impl FnMut(&Undo) -> ControlFlow<()>,
) -> io::Result<()> {
    merge(
        segments.map(|segment| Reader::new(segment, span.first)),
        span,
        |undo, _| each(undo),
    )
}

impl Log {
    /// Passes on the changes in `span` after a version, in order of prefix. One that was spilled comes with its set.
    pub fn visit(
        &self,
        since: u64,
        span: Span,
        mut each: impl FnMut(&Undo, Option<Attrs<'_>>) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let open = Reader::Changes {
            undos: &self.open,
            order: order_of(&self.open, since, span).into(),
            next: 0,
        };
        let sealed = self
            .sealed_since(since)
            .filter(|segment| segment.span.overlaps(span));
        let readers = sealed
            .map(|segment| Reader::new(segment, span.first))
            .chain([open]);
        merge(readers, span, |undo, set| {
            if undo.version > since {
                each(undo, set)
            } else {
                ControlFlow::Continue(())
            }
        })
    }
}
