//! Which files an archive has.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::file::StoredFile;
use super::name::FileName;

#[derive(Default)]
pub struct Inventory {
    pub files: BTreeMap<FileName, Arc<StoredFile>>,
    /// Those that are merged into another or have expired. Each is removed once no reader has it.
    pub retired: Vec<Arc<StoredFile>>,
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

    pub fn retire(&mut self, name: &FileName) {
        self.retired.extend(self.files.remove(name));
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
                Some(widest) if widest.supersedes(&name) => self.retire(&name),
                _ => widest = Some(name),
            }
        }
    }

    pub fn add(&mut self, files: impl IntoIterator<Item = Arc<StoredFile>>) {
        for file in files {
            if self.retired.iter().all(|retired| retired.name != file.name) {
                self.files.entry(file.name).or_insert(file);
            }
        }
        self.retire_superseded();
    }
}
