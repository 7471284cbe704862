//! A count of something that has a limit, which may change while places are held.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Default)]
pub struct Quota(Arc<AtomicUsize>);

/// Some of a quota, until it is dropped.
pub struct Permit(Arc<AtomicUsize>, usize);

impl Quota {
    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    /// `None` if that would make it more than `most`.
    pub fn take(&self, amount: usize, most: usize) -> Option<Permit> {
        let raised = |held: usize| held.checked_add(amount).filter(|&sum| sum <= most);
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, raised)
            .ok()
            .map(|_| Permit(self.0.clone(), amount))
    }

    /// A place for a connection, and whether it is one of the few beyond the limit that are let in to be answered.
    pub fn admit(&self, most: usize, extra: usize) -> Option<(Permit, bool)> {
        self.take(1, most)
            .map(|permit| (permit, false))
            .or_else(|| Some((self.take(1, most + extra)?, true)))
    }
}

impl Permit {
    /// Holds `other`, which is of the same quota, for as long as itself.
    pub fn absorb(&mut self, mut other: Permit) {
        self.1 += std::mem::take(&mut other.1);
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}
