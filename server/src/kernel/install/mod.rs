//! Keeps the best paths of the default view in one kernel table.
//!
//! The [`Ledger`] has, for each prefix, what is wanted and what the kernel has. One thread follows the best paths and
//! writes the first. Another asks the kernel for the difference and writes the second, so the kernel never waits for
//! a best path, and a prefix that changes many times meanwhile is sent once.

mod best_paths;
mod counts;
mod ledger;
#[cfg(test)]
mod model;
mod record;
mod schedule;
mod sender;
mod watch;

use std::sync::Arc;

pub use best_paths::follow_for_ever;
pub use counts::Counts;
use ledger::Ledger;
use parking_lot::{Condvar, Mutex};
pub use sender::Sender;

/// What the two threads share.
#[derive(Default)]
pub struct Installation {
    ledger: Mutex<Ledger>,
    has_work: Condvar,
    report: Mutex<Report>,
}

/// What clients are told. It is apart from the ledger, so that they never wait for that.
#[derive(Clone, Default)]
pub struct Report {
    /// `None` until the table has been read.
    pub counts: Option<Counts>,
    /// Installs and removals that the kernel was asked for.
    pub changes: u64,
    /// The last route that it refused, and why.
    pub last_refusal: Option<Arc<str>>,
}

impl Installation {
    pub fn report(&self) -> Report {
        self.report.lock().clone()
    }

    /// Works on the ledger, and reports its counts.
    fn write<T>(&self, work: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.ledger.lock();
        let outcome = work(&mut ledger);
        self.report.lock().counts = Some(ledger.counts());
        parking_lot::MutexGuard::unlock_fair(ledger);
        outcome
    }
}
