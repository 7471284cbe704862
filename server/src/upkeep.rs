//! The work that changes and readers leave behind: checking paths again, giving back memory, and spilling.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use archive::SpillFile;
use rib::SpillError;
use tikv_jemalloc_ctl::{Access, AsName};
use tracing::warn;

use crate::daemon::Daemon;
use crate::settings::Settings;

/// How soon it is noticed that a reader has let go.
const PATIENCE: Duration = Duration::from_millis(100);

/// A reader in the middle of a step holds on to room that was made, and nobody else should pay for that.
const LONGEST_STEP: Duration = Duration::from_millis(20);

/// Where the temporary file may go, the best first. `/tmp` is last, since it is often in memory.
fn usual_directories(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let chosen = std::env::var_os("TMPDIR").map(PathBuf::from);
    settings
        .state_dir
        .clone()
        .into_iter()
        .chain(chosen)
        .chain(["/var/tmp", "/tmp"].map(PathBuf::from))
}

fn create_in(directory: &Path) -> Result<SpillFile> {
    let file = SpillFile::create(directory)
        .with_context(|| format!("cannot make a temporary file in {}", directory.display()))?;
    // The footers of long Parquet replies go there too.
    let _ = tempfile::env::override_temp_dir(directory);
    Ok(file)
}

/// The file that slow readers are served from. Only a folder that the settings name must work.
pub fn open_spill(settings: &Settings) -> Result<Option<SpillFile>> {
    if let Some(directory) = &settings.spill_dir {
        return create_in(directory).map(Some);
    }
    let file = usual_directories(settings).find_map(|directory| create_in(&directory).ok());
    if file.is_none() {
        warn!(
            "there is no folder for a temporary file, so replies past --snapshot-budget are aborted; give --spill-dir"
        );
    }
    Ok(file)
}

/// Stands in for a file that could not be made.
struct NoSpill;

impl rib::Spill for NoSpill {
    fn put(&self, _: &[u8]) -> std::io::Result<Box<dyn rib::Spilled>> {
        Err(std::io::Error::other(
            "there is no folder for it; give --spill-dir",
        ))
    }
}

fn report(daemon: &Daemon, SpillError { cause, readers }: SpillError) {
    daemon.counters.note_lost_readers(readers);
    let cause = if cause.kind() == ErrorKind::QuotaExceeded {
        "it has reached --max-spill".into()
    } else {
        cause.to_string()
    };
    if readers > 0 {
        warn!(
            "aborted the {readers} oldest of the readers past --snapshot-budget, since the temporary file failed: {cause}"
        );
    }
}

/// Says whether anything was to be spilled.
fn spill(daemon: &Daemon) -> bool {
    let outcome = match daemon.spill.get() {
        Some(file) => {
            file.set_limit(daemon.settings().limits.max_spill as u64);
            daemon.rib.spill(file)
        }
        None => daemon.rib.spill(&NoSpill),
    };
    outcome.unwrap_or_else(|error| {
        report(daemon, error);
        std::thread::sleep(LONGEST_STEP);
        true
    })
}

/// Warns of the paths that are lost to a limit.
#[derive(Default)]
struct LossWatch {
    /// How many were lost when it last warned, and when that was.
    told: u64,
    when: Option<Instant>,
}

impl LossWatch {
    fn look(&mut self, daemon: &Daemon) {
        const QUIET: Duration = Duration::from_secs(60);
        if self.when.is_some_and(|when| when.elapsed() < QUIET) {
            return;
        }
        let catalog = daemon.catalog();
        let lost = catalog.lost_paths();
        if lost > self.told {
            let limit = catalog.limit_reached();
            warn!(
                "the table has reached {limit}, and has lost {lost} paths so far; /bgp/views says where"
            );
            self.told = lost;
            self.when = Some(Instant::now());
        }
    }
}

pub fn run_for_ever(daemon: &Daemon) {
    // A cache would hand compaction the very blocks that it has just freed. Without this, it only frees less.
    let _ = b"thread.tcache.enabled\0".name().write(false);
    let mut losses = LossWatch::default();
    loop {
        // While files load, the count is not final.
        if daemon.is_ready() {
            losses.look(daemon);
        }
        // Spilling comes first, since memory grows meanwhile.
        while spill(daemon) | daemon.rib.sweep() {}
        // A file that cannot be cut is only longer than it need be.
        let _ = daemon.spill.get().map(SpillFile::shrink);
        daemon.rib.wait_for_work(PATIENCE);
    }
}
