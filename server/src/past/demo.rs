//! The demo's made-up past, and its archive if it was given none.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use archive::past::{Archive, Clock, Identity, Location};
use ingest::demo::{Demo, Hijack, PAST_SECONDS};
use rib::Time;

use super::{Past, recording};
use crate::clock::now;
use crate::daemon::Daemon;
use crate::threads::Supervisor;

const NAME: &str = "ribstream-demo-";

/// Whether it is that of a demo that was killed.
fn is_abandoned(folder: &Path) -> bool {
    let is_old =
        || Some(folder.metadata().ok()?.modified().ok()?.elapsed().ok()? > Duration::from_secs(10));
    folder
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(NAME.as_bytes()))
        && is_old() == Some(true)
        && File::open(folder.join("log/default")).is_ok_and(|log| log.try_lock().is_ok())
}

impl Past {
    pub fn of_demo() -> Result<Past> {
        for entry in fs::read_dir(std::env::temp_dir())?
            .flatten()
            .filter(|entry| is_abandoned(&entry.path()))
        {
            // That of another user stays.
            let _ = fs::remove_dir_all(entry.path());
        }
        let folder = tempfile::Builder::new().prefix(NAME).tempdir()?;
        let past = Past::new(Archive::claim(
            &Location::Folder(folder.path().into()),
            &Identity::default(),
        )?)?;
        tracing::info!(
            "the demo's archive is in {}, until it ends",
            folder.path().display()
        );
        Ok(Past {
            temporary: Some(folder.keep()),
            ..past
        })
    }
}

/// Begins to record an hour ago, and plays that hour. `None` if there is no archive.
pub fn replay(
    daemon: &Arc<Daemon>,
    supervisor: &Supervisor,
    demo: &mut Demo,
) -> Result<Option<Hijack>> {
    let start = now() - PAST_SECONDS;
    let Some(recording) = recording::start(
        daemon,
        supervisor,
        Clock::pinned_at(Time::of_seconds(start)),
    )?
    else {
        return Ok(None);
    };
    let hijack = daemon.write(|out| demo.play_past(out, start))?;
    recording.go_live();
    Ok(Some(hijack))
}
