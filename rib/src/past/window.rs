//! A reader's copy of the changes to the prefixes that it reads next.
//!
//! It has its own attribute sets, so it stays good whatever becomes of the log.

use std::io;
use std::ops::ControlFlow;

use crate::attrs::{AttrPages, PartId};
use crate::history::{Log, Undo};
use crate::path::Path;
use crate::{AttrId, Attrs, Destination, Span};

/// A window ends at the first prefix after it has this many records, or this many bytes of sets.
pub(super) const ROOM: usize = 1024;
const SET_BYTES: usize = 192 << 10;
const OFFSET_MASK: u32 = (1 << PartId::BITS) - 1;

#[derive(Default)]
pub(super) struct Window {
    /// The prefixes that it has all changes of. `None` until it is loaded.
    pub span: Option<Span>,
    /// The first change of each path, which knows it as it was. By key.
    undos: Vec<Undo>,
    sets: Vec<u8>,
    /// The top bits of its handles.
    tag: u32,
    /// The handle of its first set. It runs on, so that no cache takes a new set for an old one.
    first_handle: u32,
}

impl Window {
    /// `number` is 0 or 1, and tells its handles from those of the other window of a snapshot.
    pub fn new(number: u32) -> Window {
        Window {
            tag: (number + 1) << PartId::BITS,
            ..Window::default()
        }
    }

    pub fn owns(&self, id: AttrId) -> bool {
        id.copy_number() & !OFFSET_MASK == self.tag
    }

    pub fn attrs(&self, id: AttrId) -> Attrs<'_> {
        let offset = id.copy_number().wrapping_sub(self.first_handle) & OFFSET_MASK;
        Attrs::read(self.sets.get(offset as usize..).unwrap_or_default())
    }

    pub fn clear(&mut self) {
        self.first_handle = self.first_handle.wrapping_add(self.sets.len() as u32);
        self.span = None;
        self.undos.clear();
        self.sets.clear();
    }

    /// Gives back the memory of a window that one prefix has made large.
    pub fn shrink(&mut self) {
        if self.undos.capacity() > 4 * ROOM || self.sets.capacity() > 4 * SET_BYTES {
            self.clear();
            self.undos = Vec::new();
            self.sets = Vec::new();
        }
    }

    /// Adds the changes after `since` to the prefixes of `span`, until it has `windows` times its room.
    /// Its span is then the part of `span` that it has all changes of.
    pub fn add(
        &mut self,
        (log, pages): (&Log, &AttrPages),
        since: u64,
        span: Span,
        windows: usize,
    ) -> io::Result<()> {
        let (had, mut last) = (self.undos.len(), None);
        self.span = Some(span);
        log.visit(since, span, |undo, spilled_set| {
            let is_full =
                self.undos.len() >= windows * ROOM || self.sets.len() >= windows * SET_BYTES;
            if let Some(last) = last.filter(|&last| is_full && undo.old.prefix != last) {
                self.span = Some(Span { last, ..span });
                return ControlFlow::Break(());
            }
            last = Some(undo.old.prefix);
            let set = undo
                .attrs()
                .map(|attrs| spilled_set.unwrap_or_else(|| pages.get(attrs)));
            let attrs = set.map_or(AttrId::NONE, |set| self.copy(set));
            self.undos.push(Undo {
                old: Path { attrs, ..undo.old },
                ..*undo
            });
            ControlFlow::Continue(())
        })?;
        if self.undos.len() > had {
            self.undos
                .sort_by_key(|undo| (undo.old.key(), undo.version));
            self.undos.dedup_by_key(|undo| undo.old.key());
        }
        Ok(())
    }

    fn copy(&mut self, set: Attrs<'_>) -> AttrId {
        let handle = self.first_handle.wrapping_add(self.sets.len() as u32) & OFFSET_MASK;
        set.copy_to(&mut self.sets);
        AttrId::of_copy(self.tag | handle)
    }

    /// Whether changes have made it larger than a new one would be.
    pub fn is_overgrown(&self) -> bool {
        self.undos.len() >= 2 * ROOM || self.sets.len() >= 2 * SET_BYTES
    }

    /// The records from a prefix on.
    pub fn from(&self, prefix: Destination) -> &[Undo] {
        &self.undos[self.undos.partition_point(|undo| undo.old.prefix < prefix)..]
    }
}

/// Turns the present paths of one prefix, from `start` on in `paths`, into those before its `undos`.
pub(super) fn undo(paths: &mut Vec<Path>, start: usize, undos: &[Undo]) {
    let is_changed = |path: &mut Path| {
        undos
            .binary_search_by_key(&path.key(), |undo| undo.old.key())
            .is_ok()
    };
    paths.extract_if(start.., is_changed).for_each(drop);
    paths.extend(
        undos
            .iter()
            .filter(|undo| undo.attrs().is_some())
            .map(|undo| undo.old),
    );
    if let Some(first) = undos.iter().min_by_key(|undo| undo.version) {
        paths[start..]
            .iter_mut()
            .for_each(|path| path.prefix_version = first.old.prefix_version);
    }
}
