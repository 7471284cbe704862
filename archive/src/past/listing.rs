//! Keeps the inventory current, as files are listed, written and uploaded.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rib::Time;

use super::file::{StoredFile, write_events};
use super::journal::Journal;
use super::name::FileName;
use super::store::Listed;
use super::{Archive, ArchiveError};

/// How long a reader believes a listing of a bucket that another process writes to.
const BUCKET_PATIENCE: Duration = Duration::from_secs(2);

impl Archive {
    fn stored(
        &self,
        listed: Vec<Listed>,
        is_waiting: bool,
    ) -> impl Iterator<Item = Arc<StoredFile>> {
        listed
            .into_iter()
            .map(move |(name, bytes)| StoredFile::new(&self.store.files, name, bytes, is_waiting))
    }

    /// Learns what is in the folder, which for a writer is needed once.
    pub(super) fn list_folder(&self) -> Result<(), ArchiveError> {
        let (files, mut inventory) = (&self.store.files, self.inventory.lock());
        if !inventory.has_listed_folder {
            let listed = files
                .in_folder()
                .map_err(ArchiveError::of("list", "the archive"))?;
            inventory.add(self.stored(listed, files.has_bucket()));
            inventory.has_listed_folder = true;
        }
        Ok(())
    }

    /// Brings the inventory up to date, unless it is known to be.
    pub(super) fn list(&self) -> Result<(), ArchiveError> {
        let (files, cannot_list) = (&self.store.files, || {
            ArchiveError::of("list", "the archive")
        });
        let patience = if files.has_bucket() {
            BUCKET_PATIENCE
        } else {
            Duration::ZERO
        };
        if self
            .inventory
            .lock()
            .listed
            .is_some_and(|listed| self.store.is_claimed() || listed.elapsed() < patience)
        {
            return Ok(());
        }
        let mut listed = Vec::new();
        if self.store.is_claimed() {
            self.list_folder()?;
        } else {
            listed = files.in_folder().map_err(cannot_list())?;
        }
        listed.extend(files.in_bucket().map_err(cannot_list())?);
        let mut inventory = self.inventory.lock();
        if !self.store.is_claimed() {
            listed.sort_unstable();
            inventory
                .files
                .retain(|name, file| listed.binary_search(&(*name, file.bytes)).is_ok());
            inventory.retired.clear();
        } else if inventory.is_whole() {
            return Ok(());
        }
        inventory.add(self.stored(listed, false));
        inventory.listed = Some(Instant::now());
        Ok(())
    }

    /// The same, unless the spool has all from a time on, so that the recent past needs no object store.
    pub(super) fn list_back_to(&self, time: Time) -> Result<(), ArchiveError> {
        let is_its_table = |file: &Arc<StoredFile>| file.name.is_table() && file.name.start <= time;
        if self.store.is_claimed() && self.inventory.lock().files().any(is_its_table) {
            Ok(())
        } else {
            self.list()
        }
    }

    /// The same for a start, which an object store that does not answer must not hold up.
    pub(super) fn list_briefly(self: &Arc<Archive>) -> Result<(), ArchiveError> {
        const PATIENCE: Duration = Duration::from_secs(2);
        let ((sender, outcome), archive) = (std::sync::mpsc::channel(), self.clone());
        let listing = std::thread::Builder::new()
            .name("listing".into())
            .spawn(move || sender.send(archive.list()).is_ok());
        listing.map_err(ArchiveError::of("list", "the archive"))?;
        outcome
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| Err(ArchiveError::Setup("it is slow to list its files".into())))
    }

    /// Adds a file. `write` returns its journal.
    pub(super) fn add_file(
        &self,
        name: FileName,
        write: impl FnOnce(&mut dyn Write) -> io::Result<Journal>,
    ) -> Result<Arc<StoredFile>, ArchiveError> {
        let files = &self.store.files;
        let bytes = files.add(&name, |out| write_events(self.name(), &name, &write(out)?));
        let bytes = bytes.map_err(|cause| match cause.downcast::<ArchiveError>() {
            Ok(of_input) => of_input,
            Err(cause) => ArchiveError::of("write", files.relative(name.folder(), &name))(cause),
        })?;
        let file = StoredFile::new(files, name, bytes, files.has_bucket());
        self.inventory.lock().add([file.clone()]);
        Ok(file)
    }
}
