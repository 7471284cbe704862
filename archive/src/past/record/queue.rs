//! What is on its way from the table to the log. It is bounded, and adding to it never waits.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rib::{Removed, Time};

use crate::past::file::Source;
use crate::past::log::BlockWriter;

/// Several seconds of the fastest feeds.
const MOST_BYTES: usize = 256 << 20;
const CHANGES_PER_BLOCK: usize = 16_384;

pub enum Entry {
    Block(BlockWriter),
    Removed(Time, Source, Removed),
    /// See [`log`](crate::past::log).
    Mark(Time),
    /// A mark at which a whole table is taken, so that the log must end.
    Cut(Time),
}

impl Entry {
    fn bytes(&self) -> usize {
        match self {
            Entry::Block(block) => block.bytes().len(),
            // The table has just let go of what a removal holds, so that takes no more memory.
            Entry::Removed(..) | Entry::Mark(_) | Entry::Cut(_) => size_of::<Entry>(),
        }
    }

    /// Passes on its blocks, up to the first error.
    pub fn blocks<E>(&self, mut each: impl FnMut(&BlockWriter) -> Result<(), E>) -> Result<(), E> {
        match self {
            Entry::Block(block) => each(block),
            Entry::Removed(time, source, removed) => {
                let (mut block, mut outcome) = (BlockWriter::default(), Ok(()));
                removed.for_each(|path| {
                    if block.changes == 0 {
                        block.set_time(*time);
                        block.add_source(source);
                    }
                    block.withdrawn(0, path);
                    if block.changes == CHANGES_PER_BLOCK {
                        let full = std::mem::take(&mut block);
                        outcome =
                            std::mem::replace(&mut outcome, Ok(())).and_then(|()| each(&full));
                    }
                });
                outcome.and_then(|()| each(&block))
            }
            Entry::Mark(_) | Entry::Cut(_) => Ok(()),
        }
    }
}

#[derive(Default)]
struct State {
    entries: VecDeque<Entry>,
    bytes: usize,
    /// Whether an entry found no room. None is taken after that.
    is_overrun: bool,
}

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    has_entries: Condvar,
}

impl Queue {
    pub fn push(&self, entry: Entry) {
        let (mut state, is_mark) = (
            self.state.lock(),
            matches!(entry, Entry::Mark(_) | Entry::Cut(_)),
        );
        state.is_overrun |= state.bytes > MOST_BYTES;
        if !state.is_overrun {
            state.bytes += entry.bytes();
            state.entries.push_back(entry);
        }
        if is_mark {
            self.has_entries.notify_one();
        }
    }

    pub fn pop(&self) -> Option<Entry> {
        let mut state = self.state.lock();
        let entry = state.entries.pop_front()?;
        state.bytes -= entry.bytes();
        Some(entry)
    }

    pub fn bytes(&self) -> usize {
        self.state.lock().bytes
    }

    /// Whether it has given all that came before an overrun.
    pub fn has_ended_in_overrun(&self) -> bool {
        let state = self.state.lock();
        state.is_overrun && state.entries.is_empty()
    }

    /// Waits for a mark, unless it has entries.
    pub fn wait(&self, patience: Duration) {
        let mut state = self.state.lock();
        if state.entries.is_empty() {
            self.has_entries.wait_for(&mut state, patience);
        }
    }
}
