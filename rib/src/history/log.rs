//! One table's undo records, in segments by time.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use super::spill::Block;
use super::undos::Undos;
use crate::attrs::AttrStore;
use crate::table::Displaced;
use crate::{AttrId, Path, Span};

/// Few enough that a reader can scan the open segment, and the writer release one, in a moment.
pub(super) const UNDOS_PER_SEGMENT: usize = 2048;

/// What one change replaced.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Undo {
    /// Its attributes are [`AttrId::NONE`] if it was not there.
    pub old: Path,
    /// The version that the change made.
    pub version: u64,
}

impl Undo {
    pub fn attrs(&self) -> Option<AttrId> {
        Some(self.old.attrs).filter(|&attrs| attrs != AttrId::NONE)
    }
}

pub(super) enum Content {
    /// In order of time. The first reader sorts their places by prefix, which spares the writer.
    Changes(Undos, OnceLock<Box<[u16]>>),
    /// Paths of one peer, which all changed at the segment's version.
    Displaced(Arc<dyn Displaced>),
    /// In order of prefix, and no longer in memory.
    Spilled(Vec<Block>),
}

/// Undo records that no longer change.
pub(crate) struct Segment {
    /// The version of the latest.
    pub(super) version: u64,
    /// Where their prefixes lie.
    pub(super) span: Span,
    pub(super) undos: usize,
    /// Its size in memory, without attribute sets.
    pub(super) bytes: usize,
    pub(super) content: Content,
}

impl Segment {
    /// `None` if there are no changes.
    pub(super) fn of_changes(mut undos: Undos) -> Option<Segment> {
        undos.shrink_to_fit();
        let prefixes = || (0..undos.len()).map(|at| undos.prefix(at));
        Some(Segment {
            version: undos.version()?,
            span: Span {
                first: prefixes().min()?,
                last: prefixes().max()?,
            },
            undos: undos.len(),
            bytes: undos.bytes(),
            content: Content::Changes(undos, OnceLock::new()),
        })
    }

    pub(super) fn of_runs(runs: Arc<dyn Displaced>, version: u64) -> Segment {
        Segment {
            version,
            span: runs.span(),
            undos: runs.paths(),
            bytes: runs.bytes(),
            content: Content::Displaced(runs),
        }
    }

    pub(super) fn is_spilled(&self) -> bool {
        matches!(self.content, Content::Spilled(_))
    }

    fn for_each_set(&self, mut each: impl FnMut(AttrId, u32)) {
        match &self.content {
            Content::Changes(undos, _) => undos
                .iter()
                .filter_map(|undo| undo.attrs())
                .for_each(|attrs| each(attrs, 1)),
            Content::Displaced(runs) => {
                runs.for_each_route(&mut |route, paths| each(route.attrs(), paths))
            }
            Content::Spilled(_) => {}
        }
    }
}

/// How a segment keeps its attribute sets alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hold {
    /// By references that the store counts as the history's.
    Pinned,
    /// By references that it has taken over from the table, and that are still counted as the table's.
    Inherited,
    /// It need not. Its paths are still in the table, or in a later segment, or it has copies.
    Nothing,
}

/// A segment in its log.
#[derive(Clone)]
pub(super) struct Entry {
    pub segment: Arc<Segment>,
    pub hold: Hold,
}

impl Entry {
    pub fn pin(&mut self, store: &mut AttrStore) {
        if self.hold == Hold::Inherited {
            self.segment
                .for_each_set(|attrs, paths| store.pin(attrs, paths));
            self.hold = Hold::Pinned;
        }
    }

    pub fn release(self, store: &mut AttrStore) {
        match self.hold {
            Hold::Pinned => self
                .segment
                .for_each_set(|attrs, paths| store.unpin(attrs, paths)),
            Hold::Inherited => self
                .segment
                .for_each_set(|attrs, paths| store.release(attrs, paths)),
            Hold::Nothing => {}
        }
    }
}

/// A clone takes constant time, and a reader holds one only for a step.
#[derive(Clone, Default)]
pub(crate) struct Log {
    /// The oldest first.
    pub(super) sealed: Arc<VecDeque<Entry>>,
    /// The latest changes, whose sets are pinned.
    pub(super) open: triomphe::Arc<Undos>,
    /// The version of the latest.
    pub version: u64,
}

impl Log {
    pub(super) fn sealed_since(&self, version: u64) -> impl Iterator<Item = &Segment> {
        let newest_first = self.sealed.iter().rev().map(|entry| &*entry.segment);
        newest_first.take_while(move |segment| segment.version > version)
    }

    /// At least as many as there are changes after a version.
    pub fn undos_since(&self, version: u64) -> usize {
        self.open.since(version).len()
            + self
                .sealed_since(version)
                .map(|segment| segment.undos)
                .sum::<usize>()
    }
}
