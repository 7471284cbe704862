//! Keeps the inventory current, as files are listed, written and uploaded.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rib::Time;
use tempfile::SpooledData;

use super::Archive;
use super::inventory::Inventory;
use super::name::{EVENTS, FileName, LOGS};
use crate::past::ArchiveError;
use crate::past::file::{StoredFile, write_events};
use crate::past::store::Listed;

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
        let files = &self.store.files;
        let cannot_list = || ArchiveError::of("list", "the archive");
        let patience = if files.has_bucket() {
            BUCKET_PATIENCE
        } else {
            Duration::ZERO
        };
        let is_current = |listed: Instant| self.store.is_claimed() || listed.elapsed() < patience;
        if self.store.is_claimed() {
            self.list_folder()?;
        }
        // A file that is added meanwhile is not missing.
        let known = {
            let inventory = self.inventory.lock();
            if inventory.listed.is_some_and(is_current) && !inventory.has_missed() {
                return Ok(());
            }
            Vec::from_iter(inventory.files().cloned())
        };
        // A file leaves the folder after it is in the bucket.
        let in_folder = files.in_folder().map_err(cannot_list())?;
        let in_bucket = files.in_bucket().map_err(cannot_list())?;
        let listed = BTreeSet::from_iter(in_folder.iter().chain(&in_bucket).copied());
        let mut inventory = self.inventory.lock();
        for file in known {
            file.is_missed.store(false, Ordering::Relaxed);
            if listed.contains(&(file.name, file.bytes))
                || !inventory.files.contains_key(&file.name)
            {
                continue;
            }
            if self.store.is_claimed() {
                inventory.lose(file.name);
            } else {
                inventory.files.remove(&file.name);
            }
        }
        if !self.store.is_claimed() {
            inventory.retired.clear();
            inventory.add(self.stored(listed.into_iter().collect(), false));
        } else if !inventory.is_whole() {
            inventory.add(self.stored(in_bucket, false));
        }
        inventory.listed = Some(Instant::now());
        Ok(())
    }

    /// Looks whether the files that a writer has in its folder are all still there. It must not upload or remove any meanwhile.
    pub(super) fn audit_folder(&self) -> Result<(), ArchiveError> {
        let files = &self.store.files;
        let is_local = |file: &&Arc<StoredFile>| file.is_waiting() || !files.has_bucket();
        let expected = Vec::from_iter(
            self.inventory
                .lock()
                .files()
                .filter(is_local)
                .map(|file| file.name),
        );
        let listed = files
            .in_folder()
            .map_err(ArchiveError::of("list", "the archive"))?;
        let listed = BTreeSet::from_iter(listed.into_iter().map(|(name, _)| name));
        // Engines find a table by its twin.
        let last_table = expected
            .iter()
            .rfind(|name| name.is_table() && listed.contains(name));
        let lacks_twin = last_table.filter(|name| !files.has_bucket() && !files.has_twin(name));
        let mut inventory = self.inventory.lock();
        expected
            .iter()
            .filter(|name| !listed.contains(name))
            .for_each(|&name| inventory.lose(name));
        if let Some(&table) = lacks_twin.filter(|table| inventory.last_loss < Some(table.start)) {
            inventory.untold_losses.push((EVENTS, table));
            inventory.last_loss = Some(table.start);
        }
        Ok(())
    }

    /// The same, unless the spool has all from a time on, so that the recent past needs no object store.
    pub(super) fn list_back_to(&self, time: Time) -> Result<(), ArchiveError> {
        let is_its_table = |file: &Arc<StoredFile>| file.name.is_table() && file.name.start <= time;
        let is_at_hand =
            |inventory: &Inventory| inventory.files().any(is_its_table) && !inventory.has_missed();
        if self.store.is_claimed() && is_at_hand(&self.inventory.lock()) {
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

    /// Adds a file, whose bytes `write` gives.
    pub(super) fn add_file(
        &self,
        name: FileName,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> Result<Arc<StoredFile>, ArchiveError> {
        let files = &self.store.files;
        let bytes = files.add(&name, write, |draft, out| {
            write_events(
                self.name(),
                &*StoredFile::apart(name, SpooledData::OnDisk(draft))?,
                out,
            )
        });
        let bytes = bytes.map_err(ArchiveError::or_of(
            "write",
            files.relative(name.folder(), &name),
        ))?;
        let file = StoredFile::new(files, name, bytes, files.has_bucket());
        self.inventory.lock().add([file.clone()]);
        Ok(file)
    }

    /// Where temporary files go. One that only reads may not be allowed to write to the archive.
    pub(super) fn scratch(&self) -> PathBuf {
        if self.store.is_claimed() {
            self.store.files.folder(LOGS)
        } else {
            std::env::temp_dir()
        }
    }
}
