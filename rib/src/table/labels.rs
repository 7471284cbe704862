//! The first labels of the paths of one tile.
//!
//! Reflectors pass a route on with its label, so the paths of a prefix mostly agree. A slot has one label, and the
//! paths that differ are listed. That list never has a path that is gone.

use std::ops::Range;

use super::run::Owner;
use super::slots::{Slots, WIDTH};
use crate::Label;

#[derive(Clone, Copy)]
struct Exception {
    slot: u8,
    owner: Owner,
    label: Label,
}

#[derive(Clone)]
pub(crate) struct Labels {
    usual: [Label; WIDTH],
    /// By slot, then by owner.
    exceptions: Vec<Exception>,
}

impl Default for Labels {
    fn default() -> Labels {
        Labels {
            usual: [Label::NONE; WIDTH],
            exceptions: Vec::new(),
        }
    }
}

impl Labels {
    fn find(&self, slot: usize, owner: Owner) -> Result<usize, usize> {
        self.exceptions
            .binary_search_by_key(&(slot, owner), |one| (one.slot.into(), one.owner))
    }

    fn exceptions_at(&self, slot: usize) -> Range<usize> {
        let start = |slot| {
            self.exceptions
                .partition_point(|one| usize::from(one.slot) < slot)
        };
        start(slot)..start(slot + 1)
    }

    /// That of a path that is there.
    pub fn get(&self, slot: usize, owner: Owner) -> Label {
        self.find(slot, owner)
            .map_or(self.usual[slot], |at| self.exceptions[at].label)
    }

    /// Sets that of a path, which is one of `paths` that its slot has.
    pub fn set(&mut self, slot: usize, owner: Owner, label: Label, paths: usize) {
        self.remove(slot, owner);
        if self.usual[slot] == label {
            return;
        }
        let others = self.exceptions_at(slot);
        if others.len() + 1 == paths {
            self.usual[slot] = label;
            self.exceptions
                .extract_if(others, |one| one.label == label)
                .for_each(drop);
        } else if let Err(at) = self.find(slot, owner) {
            self.exceptions.insert(
                at,
                Exception {
                    slot: slot as u8,
                    owner,
                    label,
                },
            );
        }
    }

    pub fn remove(&mut self, slot: usize, owner: Owner) {
        if let Ok(at) = self.find(slot, owner) {
            self.exceptions.remove(at);
        }
    }

    pub fn has_exceptions(&self) -> bool {
        !self.exceptions.is_empty()
    }

    /// Forgets the paths that are gone.
    pub fn retain(&mut self, is_there: impl Fn(usize, Owner) -> bool) {
        self.exceptions
            .retain(|one| is_there(one.slot.into(), one.owner));
        self.exceptions.shrink_to(2 * self.exceptions.len());
    }

    /// Moves the labels from `slot` on up by one slot.
    pub fn open_gap(&mut self, slot: usize) {
        self.usual.copy_within(slot..WIDTH - 1, slot + 1);
        let later = self.exceptions_at(slot).start;
        self.exceptions[later..]
            .iter_mut()
            .for_each(|one| one.slot += 1);
    }

    /// Those of `slots`, moved together.
    pub fn subset(&self, slots: Slots) -> Labels {
        let mut subset = Labels::default();
        for (place, slot) in slots.enumerate() {
            subset.usual[place] = self.usual[slot];
            let moved = self.exceptions[self.exceptions_at(slot)].iter();
            subset.exceptions.extend(moved.map(|&one| Exception {
                slot: place as u8,
                ..one
            }));
        }
        subset
    }

    pub fn bytes(&self) -> usize {
        size_of::<Labels>() + self.exceptions.capacity() * size_of::<Exception>()
    }
}
