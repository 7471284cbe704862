//! Puts MRT dumps and updates into an archive, at their own times.
//!
//! The files are replayed into a table, merged by the times of their records, and a tap takes down what that changes.
//! Time that the archive has already is skipped, so nothing is doubled, and an import that was cut short goes on
//! where it ended.
//!
//! A dump begins a run. The microsecond before it is kept free for its *seam*: a file with what differs between the
//! dump and the table before it. Until that is written, the hole tells readers that the history has a gap.

mod covered;
mod dump;
mod importer;
mod redo;
mod run;
mod seam;
mod sinks;
mod transfer;
mod updates;

use std::io;
use std::rc::Rc;

use rib::Glance;

pub use importer::Importer;

/// An MRT file.
pub struct Input<P> {
    /// How messages name it.
    pub name: String,
    /// What its first record says.
    pub glance: Glance,
    /// Opens it, once its time has come.
    pub open: Box<dyn FnOnce() -> io::Result<P>>,
    /// Opens it besides, to see that it is whole before anything is removed for it.
    pub open_again: Rc<dyn Fn() -> io::Result<P>>,
}

/// What became of one file.
pub struct Outcome<P> {
    /// Its name.
    pub name: String,
    /// The file, at its end.
    pub playback: P,
    /// How many records were skipped, since the archive has their time already.
    pub skipped: u64,
    /// Whether it has that time from other files, and so lacks those records.
    pub is_shut_out: bool,
}
