//! Which files an archive has.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use rib::Time;

use super::file::StoredFile;
use super::name::FileName;

/// Why a file is no longer a part of the archive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retirement {
    /// Another has taken its place since then.
    Replaced(Instant),
    Expired,
}

#[derive(Default)]
pub struct Inventory {
    pub files: BTreeMap<FileName, Arc<StoredFile>>,
    /// Those that have yet to be removed.
    pub retired: Vec<(Arc<StoredFile>, Retirement)>,
    /// Those of a writer that somebody else has removed, each with its folder, until that is told.
    pub untold_losses: Vec<(&'static str, FileName)>,
    /// The start of the latest of those.
    pub last_loss: Option<Time>,
    /// When the bucket was last listed, or the folder if there is none.
    pub listed: Option<Instant>,
    pub has_listed_folder: bool,
}

impl Inventory {
    /// In order of time.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &Arc<StoredFile>> + Clone {
        self.files.values()
    }

    /// Whether it knows every file.
    pub fn is_whole(&self) -> bool {
        self.listed.is_some()
    }

    pub fn retire(&mut self, name: &FileName, retirement: Retirement) {
        self.retired
            .extend(self.files.remove(name).map(|file| (file, retirement)));
    }

    /// Notes that a file is gone, which its writer has not removed.
    pub fn lose(&mut self, name: FileName) {
        self.files.remove(&name);
        self.untold_losses.push((name.folder(), name));
        self.last_loss = self.last_loss.max(Some(name.start));
    }

    /// Whether a reader has looked for a file in vain since the last listing.
    pub fn has_missed(&self) -> bool {
        self.files()
            .any(|file| file.is_missed.load(Ordering::Relaxed))
    }

    pub fn retire_superseded(&mut self) {
        let mut changes: Vec<FileName> = self
            .files
            .keys()
            .copied()
            .filter(|name| !name.is_table())
            .collect();
        changes.sort_unstable_by_key(|name| (name.run, name.start, std::cmp::Reverse(name.end())));
        let mut widest: Option<FileName> = None;
        for name in changes {
            match widest {
                Some(widest) if widest.supersedes(&name) => {
                    self.retire(&name, Retirement::Replaced(Instant::now()))
                }
                _ => widest = Some(name),
            }
        }
    }

    pub fn add(&mut self, files: impl IntoIterator<Item = Arc<StoredFile>>) {
        for file in files {
            if self
                .retired
                .iter()
                .all(|(retired, _)| retired.name != file.name)
            {
                self.files.entry(file.name).or_insert(file);
            }
        }
        self.retire_superseded();
    }
}
