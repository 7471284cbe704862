//! What becomes of files: they are uploaded, merged into larger ones, and removed in the end.

mod choice;
mod upload;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rib::Time;
use tracing::{info, warn};

use crate::past::file::{StoredFile, merge};
use crate::past::inventory::Retirement;
use crate::past::name::{Content, EVENTS, FileName};
use crate::past::store::Listed;
use crate::past::{Archive, ArchiveError};
use choice::Limit;
use upload::Uploader;

/// What the settings say of an archive.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// What is older is removed.
    pub max_age: Duration,
    /// So is the oldest, beyond this size.
    pub max_bytes: u64,
    /// The most bytes of logs and of files that wait for their upload. Beyond that, nothing is recorded.
    pub max_backlog: u64,
    /// The longest time until a change is in a file.
    pub file_interval: Duration,
    /// The longest time between two whole tables.
    pub table_interval: Duration,
    /// How long a file stays after it was merged, for the readers of other processes.
    pub grace_time: Duration,
}

impl Archive {
    /// Removes the retired files that `may_go` allows, once what took their place is uploaded.
    pub(super) fn remove_retired(
        &self,
        may_go: impl Fn(&Arc<StoredFile>, Retirement) -> bool,
    ) -> Result<(), ArchiveError> {
        let waiting = self.waiting();
        let is_needed = |name: &FileName| waiting.iter().any(|file| file.name.supersedes(name));
        let inventory = self.inventory.lock();
        let going = inventory
            .retired
            .iter()
            .filter(|(file, retirement)| may_go(file, *retirement) && !is_needed(&file.name));
        let names = Vec::from_iter(going.map(|(file, _)| file.name));
        drop(inventory);
        for name in names {
            let files = &self.store.files;
            files.remove(&name).map_err(ArchiveError::of(
                "remove",
                files.relative(name.folder(), &name),
            ))?;
            self.inventory
                .lock()
                .retired
                .retain(|(file, _)| file.name != name);
        }
        Ok(())
    }

    /// The files that retention is about.
    fn recorded(&self) -> Vec<Listed> {
        let inventory = self.inventory.lock();
        inventory
            .files()
            .filter(|file| !file.name.run.is_imported)
            .map(|file| (file.name, file.bytes))
            .collect()
    }

    /// Removes the files whose grace is over. They go together, since each removal can fail an engine that has just listed them.
    fn sweep(&self, rules: &Rules) -> Result<(), ArchiveError> {
        let age = |retirement| match retirement {
            Retirement::Replaced(since) => Some(since.elapsed()),
            Retirement::Expired => None,
        };
        let kept = choice::bytes(&self.recorded());
        let inventory = self.inventory.lock();
        let is_due = inventory
            .retired
            .iter()
            .any(|&(_, retirement)| age(retirement) >= Some(2 * rules.grace_time));
        let is_full = kept
            + inventory
                .retired
                .iter()
                .map(|(file, _)| file.bytes)
                .sum::<u64>()
            > rules.max_bytes;
        drop(inventory);
        let has_had_grace = |age| is_full || is_due && age >= rules.grace_time;
        self.remove_retired(|file, retirement| {
            Arc::strong_count(file) == 1 && age(retirement).is_none_or(has_had_grace)
        })
    }

    /// Returns whether there was anything to merge.
    fn merge_next(&self) -> Result<bool, ArchiveError> {
        let inventory = self.inventory.lock();
        let sound = inventory
            .files()
            .filter(|file| file.name.is_table() || file.damage().is_none());
        let listed = Vec::from_iter(sound.map(|file| (file.name, file.bytes)));
        let Some(chosen) = choice::to_merge(&listed) else {
            return Ok(false);
        };
        let files = Vec::from_iter(chosen.iter().map(|(name, _)| inventory.files[name].clone()));
        drop(inventory);
        let name = FileName {
            content: Content::Changes(chosen[chosen.len() - 1].0.end()),
            ..chosen[0].0
        };
        match self.add_file(name, |out| merge(&files, out, self.name())) {
            // It is known now, and will be left out.
            Ok(_) | Err(ArchiveError::Damaged { .. }) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Fails once for files that somebody else has removed.
    fn tell_losses(&self) -> Result<(), ArchiveError> {
        let lost = std::mem::take(&mut self.inventory.lock().untold_losses);
        let Some((folder, first)) = lost.first() else {
            return Ok(());
        };
        let files = &self.store.files;
        // A twin would tell engines that the file's time is covered.
        for (_, name) in &lost {
            files
                .remove_twin(name)
                .map_err(ArchiveError::of("remove", files.relative(EVENTS, name)))?;
        }
        Err(ArchiveError::Removed {
            count: lost.len(),
            first: files.relative(folder, first),
        })
    }

    pub(super) fn has_damage_since(&self, time: Time) -> bool {
        let inventory = self.inventory.lock();
        let mut recent = inventory
            .files()
            .rev()
            .take_while(|file| file.name.start >= time);
        inventory.last_loss >= Some(time) || recent.any(|file| file.damage().is_some())
    }
}

/// What one round of tidying leaves for the next.
#[derive(Default)]
pub struct Housekeeping {
    uploader: Uploader,
    /// The start of the archive, if the limit on size has set that.
    cut_at: Option<Time>,
}

impl Housekeeping {
    fn expire(&mut self, archive: &Archive, rules: &Rules, now: Option<Time>) {
        let oldest_kept = now.map_or(Time(0), |now| now - rules.max_age);
        let recorded = archive.recorded();
        let Some((count, limit)) = choice::expired(&recorded, oldest_kept, rules.max_bytes) else {
            return;
        };
        let (expired, kept) = recorded.split_at(count);
        let start = kept[0].0.start;
        info!(
            "the archive drops what it recorded before {start}, by {}",
            limit.flag()
        );
        self.cut_at = (limit == Limit::Size).then_some(start);
        expired
            .iter()
            .for_each(|(name, _)| archive.inventory.lock().retire(name, Retirement::Expired));
        if choice::bytes(kept) > rules.max_bytes {
            warn!(
                "the archive is larger than --archive-max-size, since it needs its last whole table and the changes after that"
            );
        }
    }

    /// Whether the limit on size has removed what the limit on age would still keep.
    pub fn is_cut_short(&self, rules: &Rules, now: Time) -> bool {
        self.cut_at
            .is_some_and(|start| now.since(start) < rules.max_age)
    }

    /// Does one piece. Returns whether there may be more.
    pub fn step(
        &mut self,
        archive: &Archive,
        rules: &Rules,
        now: Option<Time>,
    ) -> Result<bool, ArchiveError> {
        archive.audit_folder()?;
        archive.tell_losses()?;
        archive.list()?;
        if self.uploader.upload_next(archive)? {
            return Ok(true);
        }
        self.expire(archive, rules, now);
        archive.sweep(rules)?;
        archive.merge_next()
    }

    /// Leaves each change in one file, where it belongs, if that can be begun before the deadline.
    pub fn settle(&mut self, archive: &Archive, deadline: Instant) -> Result<(), ArchiveError> {
        while self.uploader.upload_next(archive)? {
            if Instant::now() > deadline {
                return Err(ArchiveError::Setup("not all files are uploaded yet".into()));
            }
        }
        archive.remove_retired(|_, _| true)
    }
}
