//! Moves files from the spool to the bucket.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::past::file::StoredFile;
use crate::past::name::FileName;
use crate::past::{Archive, ArchiveError};

/// Takes the files that wait in turn, so that one which fails holds up no other.
#[derive(Default)]
pub struct Uploader {
    /// The file that was tried last, if it has failed or one before it has.
    passed: Option<FileName>,
}

impl Archive {
    fn upload(&self, file: &StoredFile) -> Result<(), ArchiveError> {
        let files = &self.store.files;
        let shown = files.relative(file.name.folder(), &file.name);
        files
            .upload(&file.name)
            .map_err(ArchiveError::of("upload", shown))?;
        file.is_waiting.store(false, Ordering::Relaxed);
        Ok(())
    }

    pub(in crate::past) fn waiting(&self) -> Vec<Arc<StoredFile>> {
        self.inventory
            .lock()
            .files()
            .filter(|file| file.is_waiting())
            .cloned()
            .collect()
    }

    pub(in crate::past) fn upload_all(&self) -> Result<(), ArchiveError> {
        self.waiting().iter().try_for_each(|file| self.upload(file))
    }
}

impl Uploader {
    /// Uploads one file. Returns whether there was any.
    pub fn upload_next(&mut self, archive: &Archive) -> Result<bool, ArchiveError> {
        let waiting = archive.waiting();
        let later = waiting.iter().find(|file| Some(file.name) > self.passed);
        let Some(file) = later.or(waiting.first()) else {
            return Ok(false);
        };
        let outcome = archive.upload(file);
        self.passed =
            (outcome.is_err() || later.is_some() && self.passed.is_some()).then_some(file.name);
        outcome.map(|()| true)
    }
}
