//! The writer's side of one table's log: who wants it, and what its two parts take.

use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;

use super::lease::Need;
use super::log::{Content, Entry, Hold, Log, Segment, UNDOS_PER_SEGMENT, Undo};
use super::undos::Undos;
use crate::Span;
use crate::attrs::AttrStore;

/// What some segments take of memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// Without attribute sets.
    pub bytes: usize,
    /// The records that hold a set, by which the sets' bytes are shared out.
    pub holders: usize,
}

impl Usage {
    pub fn of(entry: &Entry) -> Usage {
        let holders = if entry.hold == Hold::Nothing {
            0
        } else {
            entry.segment.undos
        };
        Usage {
            bytes: entry.segment.bytes,
            holders,
        }
    }

    fn of_change(undo: &Undo) -> Usage {
        Usage {
            bytes: Undos::record_bytes(undo.old.prefix.family()),
            holders: 1,
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        self.bytes += other.bytes;
        self.holders += other.holders;
    }
}

impl SubAssign for Usage {
    fn sub_assign(&mut self, other: Usage) {
        self.bytes -= other.bytes;
        self.holders -= other.holders;
    }
}

/// What the two parts of a log take, or of all logs.
#[derive(Clone, Copy, Default)]
pub(super) struct Parts {
    /// The newer segments, which have every change and so can answer tokens.
    pub recent: Usage,
    /// The older ones, which have only what leases need.
    pub leased: Usage,
}

#[derive(Clone, Default)]
pub(super) struct Journal {
    pub log: Log,
    pub parts: Parts,
    /// How many of the first segments are the leased part.
    pub leased_segments: usize,
    /// Every change after this version is in the recent part.
    pub horizon: u64,
    /// The latest token that was handed out.
    pub newest_token: Option<u64>,
    pub has_lease: bool,
}

impl Journal {
    /// Whether anybody could still ask about a change that is made now.
    pub fn is_recording(&self) -> bool {
        self.has_lease || self.newest_token >= Some(self.horizon)
    }

    pub fn is_empty(&self) -> bool {
        self.log.sealed.is_empty() && self.log.open.is_empty()
    }

    pub fn entries(&mut self) -> &mut std::collections::VecDeque<Entry> {
        Arc::make_mut(&mut self.log.sealed)
    }

    pub fn push_change(&mut self, undo: Undo) {
        triomphe::Arc::make_mut(&mut self.log.open).push(&undo);
        self.log.version = undo.version;
        self.parts.recent += Usage::of_change(&undo);
        if self.log.open.len() == UNDOS_PER_SEGMENT {
            self.seal();
        }
    }

    pub fn push_segment(&mut self, entry: Entry) {
        self.seal();
        self.log.version = entry.segment.version;
        self.parts.recent += Usage::of(&entry);
        self.entries().push_back(entry);
    }

    fn seal(&mut self) {
        let undos = triomphe::Arc::unwrap_or_clone(std::mem::take(&mut self.log.open));
        if let Some(segment) = Segment::of_changes(undos) {
            self.entries().push_back(Entry {
                segment: Arc::new(segment),
                hold: Hold::Pinned,
            });
        }
    }

    /// Whether the oldest of its recent changes can serve no token.
    pub fn has_useless_change(&self) -> bool {
        let sealed = self
            .log
            .sealed
            .get(self.leased_segments)
            .map(|entry| entry.segment.version);
        let oldest = sealed.or(self.log.open.version());
        oldest.is_some_and(|version| version <= self.horizon || !self.is_recording())
    }

    /// Takes the oldest segment out of the recent part. What `needs` ask for of it goes to the leased part.
    pub fn retire(&mut self, needs: &[Need], store: &mut AttrStore) {
        if self.leased_segments == self.log.sealed.len() {
            self.seal();
        }
        let at = self.leased_segments;
        let Some(entry) = self.entries().remove(at) else {
            return;
        };
        self.parts.recent -= Usage::of(&entry);
        self.horizon = self.horizon.max(entry.segment.version);
        if let Some(needed) = thinned(entry, needs, store) {
            self.parts.leased += Usage::of(&needed);
            self.entries().insert(at, needed);
            self.leased_segments += 1;
        }
    }

    /// Takes segments out of the leased part.
    pub fn take_leased(
        &mut self,
        is_taken: impl Fn(&Arc<Segment>) -> bool,
        taken: &mut Vec<Entry>,
    ) {
        for at in (0..self.leased_segments).rev() {
            if is_taken(&self.log.sealed[at].segment)
                && let Some(entry) = self.entries().remove(at)
            {
                self.parts.leased -= Usage::of(&entry);
                self.leased_segments -= 1;
                taken.push(entry);
            }
        }
    }

    /// Puts a spilled segment after the others, which are the first of the leased part.
    pub fn add_spilled(&mut self, segment: Segment) {
        let at = self
            .log
            .sealed
            .iter()
            .take_while(|entry| entry.segment.is_spilled())
            .count();
        self.entries().insert(
            at,
            Entry {
                segment: Arc::new(segment),
                hold: Hold::Nothing,
            },
        );
        self.leased_segments += 1;
    }

    /// What `needs` ask for of the recent part.
    pub fn recent_needed(&self, needs: &[Need]) -> Usage {
        let is_needed = |version, span| needs.iter().any(|need| need.touches(version, span));
        let open = self
            .log
            .open
            .iter()
            .filter(|undo| is_needed(undo.version, Span::only(undo.old.prefix)));
        let mut usage = Usage::default();
        open.for_each(|undo| usage += Usage::of_change(&undo));
        for entry in self.log.sealed.range(self.leased_segments..) {
            if is_needed(entry.segment.version, entry.segment.span) {
                usage += Usage::of(entry);
            }
        }
        usage
    }
}

/// What `needs` ask for of a segment. The rest is released.
fn thinned(entry: Entry, needs: &[Need], store: &mut AttrStore) -> Option<Entry> {
    let segment = &entry.segment;
    let needs: Vec<&Need> = needs
        .iter()
        .filter(|need| need.touches(segment.version, segment.span))
        .collect();
    if needs.is_empty() {
        entry.release(store);
        return None;
    }
    let Content::Changes(undos, _) = &segment.content else {
        return Some(entry);
    };
    let is_needed = |undo: &Undo| {
        needs
            .iter()
            .any(|need| need.touches(undo.version, Span::only(undo.old.prefix)))
    };
    if undos.iter().all(|undo| is_needed(&undo)) {
        return Some(entry);
    }
    let (kept, others): (Undos, Undos) = undos.iter().partition(is_needed);
    others
        .iter()
        .filter_map(|undo| undo.attrs())
        .for_each(|attrs| store.unpin(attrs, 1));
    Some(Entry {
        segment: Arc::new(Segment::of_changes(kept)?),
        hold: Hold::Pinned,
    })
}
