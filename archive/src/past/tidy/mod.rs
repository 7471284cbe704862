//! What becomes of files: they are uploaded, merged into larger ones, and removed in the end.

mod choice;
mod merge;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use rib::Time;
use tracing::{info, warn};

use super::file::StoredFile;
use super::name::{Content, FileName};
use super::store::Listed;
use super::{Archive, ArchiveError, Rules};

impl Archive {
    /// Uploads the oldest file that waits. Returns whether there was any.
    fn upload_next(&self) -> Result<bool, ArchiveError> {
        let Some(file) = self
            .inventory
            .lock()
            .files()
            .find(|file| file.is_waiting())
            .cloned()
        else {
            return Ok(false);
        };
        let files = &self.store.files;
        files.upload(&file.name).map_err(ArchiveError::of(
            "upload",
            files.relative(file.name.folder(), &file.name),
        ))?;
        file.is_waiting.store(false, Ordering::Relaxed);
        Ok(true)
    }

    pub(super) fn upload_all(&self) -> Result<(), ArchiveError> {
        while self.upload_next()? {}
        Ok(())
    }

    /// Removes the files that are retired and of this kind. What took their place must be uploaded.
    fn remove_retired(
        &self,
        may_go: impl Fn(&Arc<StoredFile>) -> bool,
    ) -> Result<(), ArchiveError> {
        let names: Vec<FileName> = self
            .inventory
            .lock()
            .retired
            .iter()
            .filter(|file| may_go(file))
            .map(|file| file.name)
            .collect();
        for name in names {
            let files = &self.store.files;
            files.remove(&name).map_err(ArchiveError::of(
                "remove",
                files.relative(name.folder(), &name),
            ))?;
            self.inventory
                .lock()
                .retired
                .retain(|file| file.name != name);
        }
        Ok(())
    }

    fn listed(&self, is_wanted: impl Fn(&StoredFile) -> bool) -> Vec<Listed> {
        self.inventory
            .lock()
            .files()
            .filter(|file| is_wanted(file))
            .map(|file| (file.name, file.bytes))
            .collect()
    }

    /// Returns whether anything has expired.
    fn expire(&self, rules: &Rules, now: Option<Time>) -> bool {
        let oldest_kept = now.map_or(Time(0), |now| now - rules.max_age);
        let recorded = self.listed(|file| !file.name.run.is_imported);
        let Some((expired, limit)) = choice::expired(&recorded, oldest_kept, rules.max_bytes)
        else {
            return false;
        };
        let (next, _) = recorded[expired];
        info!(
            "the archive drops what it recorded before {}, by {limit}",
            next.start
        );
        recorded[..expired]
            .iter()
            .for_each(|(name, _)| self.inventory.lock().retire(name));
        true
    }

    /// Returns whether there was anything to merge.
    fn merge_next(&self) -> Result<bool, ArchiveError> {
        let sound = self.listed(|file| file.name.is_table() || file.damage().is_none());
        let Some(chosen) = choice::to_merge(&sound) else {
            return Ok(false);
        };
        let is_chosen = |file: &&Arc<StoredFile>| chosen.iter().any(|(name, _)| *name == file.name);
        let files: Vec<Arc<StoredFile>> = self
            .inventory
            .lock()
            .files()
            .filter(is_chosen)
            .cloned()
            .collect();
        let name = FileName {
            content: Content::Changes(chosen[chosen.len() - 1].0.end()),
            ..chosen[0].0
        };
        match self.add_file(name, |out| merge::merge(&files, out, self.name())) {
            // It is known now, and will be left out.
            Ok(_) | Err(ArchiveError::Damaged { .. }) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Does one piece. Returns whether there may be more.
    pub(super) fn tidy(&self, rules: &Rules, now: Option<Time>) -> Result<bool, ArchiveError> {
        self.list()?;
        if self.upload_next()? {
            return Ok(true);
        }
        let has_expired = self.expire(rules, now);
        self.remove_retired(|file| Arc::strong_count(file) == 1)?;
        if has_expired
            && self
                .listed(|file| !file.name.run.is_imported)
                .iter()
                .map(|(_, bytes)| bytes)
                .sum::<u64>()
                > rules.max_bytes
        {
            warn!(
                "the archive is larger than --archive-max-size, since it needs its last whole table and the changes after that"
            );
        }
        self.merge_next()
    }

    /// Leaves each change in one file, where it belongs, if that can be begun before the deadline.
    pub(super) fn settle(&self, deadline: Instant) -> Result<(), ArchiveError> {
        while self.upload_next()? {
            if Instant::now() > deadline {
                return Err(ArchiveError::Setup("not all files are uploaded yet".into()));
            }
        }
        self.remove_retired(|_| true)
    }

    pub(super) fn has_damage_since(&self, time: Time) -> bool {
        let inventory = self.inventory.lock();
        inventory
            .files()
            .rev()
            .take_while(|file| file.name.start >= time)
            .any(|file| file.damage().is_some())
    }
}
