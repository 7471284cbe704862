//! Keeps the table's ROAs and ASPAs current, from a file or a cache.

mod cache;
mod file;
mod show;

use std::sync::Arc;

use anyhow::Result;
use rib::{Aspas, RoaUpdate, Roas};
pub use show::{Question, answer};

use crate::clock::now;
use crate::daemon::Daemon;
use crate::settings::RpkiSource;

/// Makes a set the table's. `None` leaves paths without a state.
pub fn install(daemon: &Daemon, roas: Option<Roas>) {
    let old = daemon.rib.roas();
    let update = RoaUpdate::new(old.as_deref(), roas.map(Arc::new));
    daemon.rib.set_roas(update);
    daemon.rpki.lock().updated.get_or_insert(now());
}

/// The same for ASPAs. A set that is as before is left alone, since a new one has every path judged again.
pub fn install_aspas(daemon: &Daemon, aspas: Option<Aspas>) {
    if daemon.catalog().verifier().aspas.as_deref() != aspas.as_ref() {
        let count = aspas.as_ref().map(Aspas::customers);
        daemon.rib.set_aspas(aspas.map(Arc::new));
        if let Some(count) = count {
            tracing::info!("loaded the ASPAs of {count} ASes");
        }
    }
}

/// Logs a failure unless it is the same as the last.
fn note_failure(daemon: &Daemon, cause: String) {
    let mut status = daemon.rpki.lock();
    status.failures += 1;
    if status.error.replace(cause.clone()).as_ref() != Some(&cause) {
        drop(status);
        tracing::warn!("{cause}");
    }
}

pub enum Follower {
    File(file::RoaFile),
    Cache(String),
}

/// Loads a file at once, and fails if it gives no ROAs. A cache is not waited for.
pub fn start(daemon: &Daemon, source: &RpkiSource) -> Result<Follower> {
    Ok(match source {
        RpkiSource::File(path) => Follower::File(file::RoaFile::open(daemon, path)?),
        RpkiSource::Cache(address) => Follower::Cache(address.clone()),
    })
}

impl Follower {
    pub fn follow_for_ever(self, daemon: &Daemon) -> Result<()> {
        match self {
            Follower::File(file) => file.follow_for_ever(daemon),
            Follower::Cache(address) => tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?
                .block_on(cache::follow_for_ever(daemon, &address)),
        }
        Ok(())
    }
}
