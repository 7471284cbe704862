//! The file in which incidents, what the rules expect and undelivered messages outlive a restart.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use alerts::Monitor;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::delivery::Message;
use crate::daemon::Daemon;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Saved {
    version: u32,
    pub monitor: Monitor,
    /// By receiver.
    pub undelivered: BTreeMap<String, Vec<Message>>,
}

impl Saved {
    pub fn new(monitor: Monitor, undelivered: BTreeMap<String, Vec<Message>>) -> Saved {
        Saved {
            version: VERSION,
            monitor,
            undelivered,
        }
    }
}

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// That in the daemon's archive, or else beside its saved table. `None` if it keeps nothing.
    pub fn of(daemon: &Daemon) -> Option<Store> {
        let settings = daemon.settings();
        let of_archive = daemon
            .past
            .get()
            .map(|past| past.archive.local_folder("incidents"));
        // The demo's are made anew with its last hour.
        let folder = of_archive
            .or(settings.state_dir.clone())
            .filter(|_| !settings.table.demo)?;
        Some(Store { folder })
    }

    fn file(&self) -> PathBuf {
        self.folder.join("incidents.json")
    }

    /// What was last saved. A file that cannot be used is set aside, since the daemon must page all the same.
    pub fn load(&self) -> Result<Saved> {
        let path = self.file();
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Saved::default()),
            other => other.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let read = || {
            let saved: Saved = serde_json::from_reader(BufReader::new(file))?;
            ensure!(
                saved.version == VERSION,
                "it has format version {}",
                saved.version
            );
            Ok(saved)
        };
        read().or_else(|cause| {
            let aside = path.with_extension(format!("unusable-{}", crate::clock::now()));
            fs::rename(&path, &aside)
                .with_context(|| format!("cannot set {} aside", path.display()))?;
            warn!(
                "cannot restore {}: {cause}; it is set aside as {}",
                path.display(),
                aside.display()
            );
            Ok(Saved::default())
        })
    }

    /// The last save stays whole until this one is.
    pub fn save(&self, saved: &Saved) -> Result<()> {
        let write = || {
            fs::create_dir_all(&self.folder)?;
            let partial = self.file().with_extension("partial");
            let mut out = BufWriter::new(File::create(&partial)?);
            serde_json::to_writer(&mut out, saved)?;
            out.flush()?;
            out.get_ref().sync_all()?;
            fs::rename(partial, self.file())
        };
        write().with_context(|| format!("cannot save the incidents to {}", self.file().display()))
    }
}
