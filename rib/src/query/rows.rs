//! What a walk has left to visit, and what its last step found.
//!
//! What was found names attribute sets by handles, which a change during a pause can make void. The
//! walk then goes back to the first item that was not consumed, and finds it again.

use crate::{Destination, Span};

/// More than this is not kept through a pause.
const MOST_KEPT: usize = 4096;

/// Something that a walk finds at a prefix.
pub(super) trait Found {
    fn prefix(&self) -> Destination;
}

pub(super) struct Rows<T> {
    /// What is left to visit, the next last. None is empty.
    pub spans: Vec<Span>,
    pub found: Vec<T>,
    consumed: usize,
    /// The span of the last step.
    stepped: Option<Span>,
    /// How many items of the next prefix were consumed before the walk went back.
    repeats: usize,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Rows {
            spans: Vec::new(),
            found: Vec::new(),
            consumed: 0,
            stepped: None,
            repeats: 0,
        }
    }
}

impl<T: Found> Rows<T> {
    pub fn pending(&self) -> &[T] {
        &self.found[self.consumed..]
    }

    pub fn consume(&mut self, count: usize) {
        self.consumed += count;
    }

    /// Whether it stands between two prefixes.
    pub fn is_drained(&self) -> bool {
        self.pending().is_empty() && self.repeats == 0
    }

    pub fn is_large(&self) -> bool {
        self.found.capacity() > MOST_KEPT
    }

    pub fn discard(&mut self) {
        self.found.clear();
        self.consumed = 0;
    }

    pub fn clear(&mut self) {
        self.discard();
        self.spans.clear();
        self.repeats = 0;
    }

    pub fn begin_step(&mut self) -> Option<Span> {
        self.discard();
        self.stepped = self.spans.pop();
        self.stepped
    }

    pub fn put_back(&mut self, rest: Span) {
        if !rest.is_empty() {
            self.spans.push(rest);
        }
    }

    pub fn end_step(&mut self, rest: Span) {
        self.put_back(rest);
        if !self.found.is_empty() {
            self.consumed = std::mem::take(&mut self.repeats).min(self.found.len());
        }
    }

    pub fn rewind(&mut self) {
        if let (Some(first), Some(stepped)) = (self.pending().first().map(T::prefix), self.stepped)
        {
            self.repeats = self.found[..self.consumed]
                .iter()
                .rev()
                .take_while(|item| item.prefix() == first)
                .count();
            self.spans.pop_if(|rest| rest.last == stepped.last);
            self.spans.push(Span { first, ..stepped });
        }
        self.discard();
        if self.is_large() {
            self.found = Vec::new();
        }
    }

    pub fn remaining(&self) -> Option<Span> {
        let pending = self
            .pending()
            .first()
            .zip(self.stepped)
            .map(|(item, stepped)| Span {
                first: item.prefix(),
                ..stepped
            });
        let next = pending.or(self.spans.last().copied())?;
        Some(next.through(self.spans.first().copied().unwrap_or(next)))
    }
}
