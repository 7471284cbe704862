//! Opens a daemon's archive, gives the recording its threads, and ends it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use archive::past::{Archive, Clock, Location, Recording, Restoring, Workers};
use tracing::{error, info, warn};

use super::{Past, be_nice};
use crate::daemon::Daemon;
use crate::settings::Settings;
use crate::threads::Supervisor;

/// How long a daemon that stops goes on uploading.
const UPLOAD_TIME: Duration = Duration::from_secs(20);

/// `None` if the settings ask for none.
pub fn open(settings: &Settings) -> Result<Option<Past>> {
    let (Some(location), identity) = (&settings.archive.archive, settings.archive_identity())
    else {
        let demo = settings.table.demo.then(Past::of_demo).transpose();
        return Ok(demo.unwrap_or_else(|cause| {
            warn!(
                "the demo has no past, for lack of a temporary folder: {cause:#}; give --archive"
            );
            None
        }));
    };
    if !settings.has_feed() {
        return Past::new(Archive::open(location, &identity)?).map(Some);
    }
    let (archive, rules) = (
        Archive::claim(location, &identity)?,
        &settings.archive_rules,
    );
    let age = humantime::format_duration(rules.archive_max_age);
    info!(
        "the archive is {location}, as {:?}; it keeps up to {age} and {} MB",
        archive.name(),
        rules.archive_max_size / 1_000_000
    );
    if let Location::Folder(folder) = location
        && let Ok(disk) = rustix::fs::statvfs(folder)
        && disk.f_bavail * disk.f_frsize < rules.archive_max_size / 2
    {
        warn!(
            "its disk has {} MB free, and may fill before --archive-max-size is reached",
            disk.f_bavail * disk.f_frsize / 1_000_000
        );
    }
    Past::new(archive).map(Some)
}

/// Begins to record, if there is an archive.
pub fn start(
    daemon: &Arc<Daemon>,
    supervisor: &Supervisor,
    clock: Clock,
) -> Result<Option<Arc<Recording>>> {
    let Some(past) = daemon.past.get() else {
        return Ok(None);
    };
    let rules = daemon.settings().archive_rules.rules();
    let (recording, workers) =
        Recording::start(past.archive.clone(), daemon.rib.clone(), rules, clock)?;
    let Workers {
        logger,
        syncer,
        filer,
        tidier,
    } = workers;
    let spawn = |name, work: Box<dyn FnOnce() + Send>| {
        supervisor.spawn_thread(name, || {
            work();
            Ok(())
        })
    };
    let nicely = |work: Box<dyn FnOnce() + Send>| {
        Box::new(|| {
            be_nice(super::NICENESS_OF_FILES);
            work();
        })
    };
    spawn("archive-log", Box::new(|| logger.run()))?;
    spawn("archive-sync", Box::new(|| syncer.run()))?;
    spawn("archive-files", nicely(Box::new(|| filer.run())))?;
    spawn("archive-tidy", nicely(Box::new(|| tidier.run())))?;
    Ok(Some(past.recording.get_or_init(|| recording).clone()))
}

/// Shows the archive's last table as the present one, in a daemon that has no other.
pub fn show_last_table(daemon: &Daemon, past: &Past) -> Result<()> {
    let (time, name) = (past.archive.last_time()?, past.archive.name());
    past.archive
        .restore(&daemon.rib, time, Restoring::ToShow)
        .context("cannot load the last table of the archive")?;
    info!(
        "there is no feed, so the archive {name:?} is only read; without at=, replies show its last table, of {time}"
    );
    Ok(())
}

/// Sessions end as the daemon stops, which is nothing that happened to their routes.
pub fn stop(daemon: &Daemon) {
    daemon
        .past
        .get()
        .and_then(|past| past.recording.get())
        .into_iter()
        .for_each(|recording| recording.stop());
}

pub fn finish(daemon: &Daemon) {
    let Some(past) = daemon.past.get() else {
        return;
    };
    if let Some(Err(cause)) = past
        .recording
        .get()
        .map(|recording| recording.finish(UPLOAD_TIME))
    {
        error!("the archive: {cause}; what is left is taken up at the next start");
    }
    let _ = past.temporary.as_ref().map(std::fs::remove_dir_all);
}
