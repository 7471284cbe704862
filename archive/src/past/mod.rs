//! The archive: every change with its time, and whole tables at intervals. docs/archive.md has the format.
//!
//! ```text
//! table ──tap──▶ queue ──▶ log ──▶ segment ──▶ changes/ ──▶ merged, uploaded, expired
//!   └──snapshot────────────────────────────▶ tables/
//! ```
//!
//! A *run* is a stretch of time in which nothing was missed. It begins with a whole table, and its files of changes
//! follow each other without a hole. The table at a time is the last whole one with the changes since, merged by prefix.
//!
//! What always holds:
//! - A whole table has every change before its time. A file of changes has those from its start until before its end.
//! - No file of changes has a whole table's time inside it.
//! - A file is written under another name, and never changed once it has its own.
//! - What is not in a file yet is in a log. Readers make temporary files of that, so they know only files.

mod error;
mod extent;
mod file;
mod import;
mod inventory;
mod journal;
mod listing;
mod log;
mod name;
mod read;
mod record;
mod store;
mod tidy;

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::past::store::Store;
use inventory::Inventory;

pub use error::ArchiveError;
pub use import::{Importer, Input, Outcome};
pub use name::VERSION;
pub use read::{Changes, Coverage, Restoring};
pub use record::{Clock, Filer, Logger, Recording, Status, Syncer, Tidier, Workers};
pub use store::{Identity, Location};
pub use tidy::Rules;

/// How many threads share one piece of work.
fn threads() -> usize {
    const MOST: usize = 4;
    static CORES: OnceLock<usize> = OnceLock::new();
    MOST.min(*CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from)))
}

/// Does some pieces of work at once, and returns their results in order. The calling thread does the first.
fn in_parallel<T: Send, R: Send>(
    mut pieces: impl Iterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let work = &work;
    std::thread::scope(|scope| {
        let first = pieces.next();
        let others = Vec::from_iter(pieces.map(|piece| scope.spawn(move || work(piece))));
        let others = others.into_iter().map(|other| {
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        first.map(work).into_iter().chain(others).collect()
    })
}

/// What one daemon has recorded, or one import has made.
pub struct Archive {
    store: Store,
    inventory: Mutex<Inventory>,
    /// Held by the one reader that sorts long logs as a whole.
    sorting: Mutex<()>,
    /// Why nothing is being recorded, if this process should be recording. It stays until the next run has its table.
    interruption: Mutex<Option<String>>,
}

impl Archive {
    fn of(store: Store) -> Archive {
        Archive {
            store,
            inventory: Mutex::default(),
            sorting: Mutex::default(),
            interruption: Mutex::default(),
        }
    }

    /// Opens one to read it. Another process may be writing to it.
    pub fn open(location: &Location, identity: &Identity) -> Result<Archive, ArchiveError> {
        Store::open(location, identity).map(Archive::of)
    }

    /// Opens or creates one that only this process writes to.
    pub fn claim(location: &Location, identity: &Identity) -> Result<Archive, ArchiveError> {
        Store::claim(location, identity).map(Archive::of)
    }

    /// Where its daemon may keep files of another kind. With a bucket that is in the spool, and they stay there.
    pub fn local_folder(&self, kind: &str) -> std::path::PathBuf {
        self.store.files.folder(kind)
    }

    /// What tells it from others at its location.
    pub fn name(&self) -> &str {
        &self.store.name
    }
}
