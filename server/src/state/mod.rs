//! The directory that the table is saved in.

mod restorer;
mod uncached;

use std::convert::Infallible;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, ErrorKind, Seek};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use archive::state::{self, Blocks, StateError};
use parking_lot::Mutex;
use restorer::RestoreError;
pub use restorer::Restorer;
use rib::{Aspect, Snapshots, Wanted};
use tracing::{error, info, warn};
use uncached::Uncached;

use crate::clock::now;
use crate::daemon::Daemon;

pub struct StateDir {
    /// Locked for as long as the daemon runs.
    directory: File,
    file: PathBuf,
    /// The version that the file holds. `None` until the restore is over, since a save would then lose routes.
    saved: Mutex<Option<u64>>,
}

impl StateDir {
    pub fn open(path: &Path) -> Result<StateDir> {
        let open = || {
            fs::create_dir_all(path)?;
            let state = StateDir {
                directory: File::open(path)?,
                file: path.join("table"),
                saved: Mutex::new(None),
            };
            match state.directory.try_lock() {
                Err(TryLockError::WouldBlock) => bail!("another ribstream uses it"),
                other => other.map_err(io::Error::from)?,
            }
            // Now is the time to learn that it is not writable. This also removes what a killed save left.
            rustix::fs::access(path, rustix::fs::Access::WRITE_OK).map_err(io::Error::from)?;
            let _ = fs::remove_file(state.partial());
            Ok(state)
        };
        open().with_context(|| format!("cannot keep state in {}", path.display()))
    }

    fn partial(&self) -> PathBuf {
        self.file.with_extension("partial")
    }

    /// Nothing of a damaged file is applied.
    fn verified_blocks(&self) -> Result<Blocks<impl io::Read>, StateError> {
        let mut file = BufReader::with_capacity(256 << 10, File::open(&self.file)?);
        state::verify(&mut file)?;
        file.rewind()?;
        Blocks::open(file)
    }

    fn read(&self, daemon: &Daemon) -> Result<(), RestoreError> {
        let mut blocks = self.verified_blocks()?;
        let mut restorer = Restorer::new(daemon.rib.clone());
        let mut apply_all = || {
            while let Some(block) = blocks.next_block()? {
                daemon.feed_openly(|protocols, context| {
                    restorer.apply(context, &mut protocols.station, block)
                })?;
            }
            Ok(())
        };
        let outcome = apply_all();
        while daemon.feed(|protocols, context| restorer.finish(context, &mut protocols.station)) {}
        let lost = daemon.catalog().lost_paths();
        if lost > 0 {
            Err(RestoreError::TooLarge(
                lost,
                daemon.catalog().limit_reached(),
            ))
        } else {
            outcome
        }
    }

    /// Fills the table from the last save, if there is one. A file that cannot be used is set aside.
    pub fn restore(&self, daemon: &Daemon) -> Result<()> {
        let (started, settings, name) = (Instant::now(), daemon.settings(), self.file.display());
        match self.read(daemon) {
            Ok(()) => {
                let paths: u64 = daemon.catalog().views().map(|(_, view)| view.paths()).sum();
                info!(
                    "restored {paths} paths from {name} in {:.2} s, as stale",
                    started.elapsed().as_secs_f64()
                );
            }
            Err(RestoreError::File(StateError::Read(error)))
                if error.kind() == ErrorKind::NotFound => {}
            Err(RestoreError::File(StateError::Read(error))) => {
                bail!("cannot read {name}: {error}")
            }
            Err(cause) => {
                let names =
                    (0..).map(|n| self.file.with_extension(format!("unusable-{}-{n}", now())));
                let aside = names
                    .into_iter()
                    .find(|path| !path.exists())
                    .unwrap_or_default();
                fs::rename(&self.file, &aside)
                    .with_context(|| format!("cannot set {name} aside, and {cause}"))?;
                let is_cut = matches!(cause, RestoreError::TooLarge(..));
                let share = if is_cut { "all of " } else { "" };
                warn!(
                    "cannot restore {share}{name}: {cause}; it is set aside as {}",
                    aside.display()
                );
            }
        }
        let version = daemon.feed(|protocols, context| {
            protocols.speaker.adopt(
                context,
                settings.speaks_bgp().then_some(settings.stale_time),
            );
            context.out.catalog().version()
        });
        *self.saved.lock() = Some(version);
        Ok(())
    }

    fn write(&self, snapshots: Snapshots) -> io::Result<()> {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o640)
            .open(self.partial())?;
        state::save(snapshots, Uncached::new(&file))?;
        file.sync_all()?;
        fs::rename(self.partial(), &self.file)?;
        self.directory.sync_all()
    }

    /// Saves every view, unless nothing has changed. The last save stays whole until this one is.
    pub fn save(&self, daemon: &Daemon) -> Result<()> {
        let (mut saved, started) = (self.saved.lock(), Instant::now());
        let all = |catalog: &_| Ok::<_, Infallible>(state::views(catalog));
        let Ok(snapshots) = daemon.rib.snapshots(Aspect::Alone, Wanted::Filled, all);
        let version = snapshots.catalog().version();
        if saved.is_none_or(|saved| saved == version) {
            return Ok(());
        }
        let paths: u64 = snapshots.iter().map(|snapshot| snapshot.paths()).sum();

        let outcome = self.write(snapshots);

        daemon.counters.note_save(outcome.is_ok());
        if let Err(error) = outcome {
            let _ = fs::remove_file(self.partial());
            bail!(
                "cannot save to {}, which keeps what it held: {error}",
                self.file.display()
            );
        }
        *saved = Some(version);
        info!(
            "saved {paths} paths in {:.2} s",
            started.elapsed().as_secs_f64()
        );
        Ok(())
    }

    pub fn save_periodically(&self, daemon: &Daemon) {
        let mut last = Instant::now();
        while !daemon.is_stopping() {
            // In short naps, so that a reloaded interval counts.
            std::thread::sleep(daemon.settings().save_interval.min(Duration::from_secs(1)));
            if last.elapsed() >= daemon.settings().save_interval {
                self.save(daemon)
                    .unwrap_or_else(|cause| error!("{cause:#}"));
                last = Instant::now();
            }
        }
    }
}
