//! The daemon's archive: what is recorded there, and the answers about the past.

mod batched;
pub mod demo;
mod history;
pub mod import;
pub mod recording;

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use archive::past::{Archive, ArchiveError, Changes, Coverage, Recording, Rules, Status};
pub use batched::Batched;
pub use history::History;
use query::{Refusal, Request, Selection};
use rib::{Rpki, Snapshots, Time};
use tokio::runtime::Handle;

/// Why there is no answer about the past.
#[derive(Debug, thiserror::Error)]
pub enum PastError {
    #[error("{0}")]
    Expired(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

fn refusal(error: ArchiveError) -> Refusal {
    match error {
        ArchiveError::Refused(refusal) => refusal,
        ArchiveError::Access { .. } | ArchiveError::Missing(_) | ArchiveError::Setup(_) => {
            Refusal::ArchiveBusy(format!("the archive: {error}"))
        }
        known => Refusal::NotArchived(known.to_string()),
    }
}

/// Replies about the past give way to feeds and to live replies.
const NICENESS_OF_REPLIES: i32 = 5;
/// Files give way to those too, since nobody waits for them.
const NICENESS_OF_FILES: i32 = 10;

/// Lowers the priority of the calling thread.
fn be_nice(niceness: i32) {
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), niceness);
}

pub struct Past {
    pub archive: Arc<Archive>,
    /// Empty until it has begun, and in a daemon that only reads.
    recording: OnceLock<Arc<Recording>>,
    /// Its threads may wait for a disk or a network.
    pub runtime: Handle,
    /// The folder of a demo's archive, which ends with the daemon.
    temporary: Option<std::path::PathBuf>,
}

impl Past {
    pub fn new(archive: Archive) -> Result<Past> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(1)
            .thread_name("past")
            .on_thread_start(|| be_nice(NICENESS_OF_REPLIES))
            .enable_time()
            .build()?;
        // It lasts as long as the process, and could not be dropped inside another.
        let runtime = Box::leak(Box::new(runtime)).handle().clone();
        Ok(Past {
            archive: Arc::new(archive),
            recording: OnceLock::new(),
            runtime,
            temporary: None,
        })
    }

    pub fn set_rules(&self, rules: Rules) {
        self.recording
            .get()
            .into_iter()
            .for_each(|recording| recording.set_rules(rules));
    }

    /// `None` unless it records.
    pub fn status(&self) -> Option<Status> {
        self.recording.get().map(|recording| recording.status())
    }

    /// The time of a change that came now. `None` unless it would be recorded.
    fn now(&self) -> Option<Time> {
        self.recording.get()?.now()
    }

    pub fn coverage(&self) -> Coverage {
        let coverage = self.archive.coverage();
        Coverage {
            times: coverage
                .times
                .map(|[first, last]| [first, self.now().unwrap_or(last)]),
            ..coverage
        }
    }

    /// Waits until every change up to a time can be read.
    fn catch_up(&self, time: Time) -> Result<(), Refusal> {
        self.recording
            .get()
            .map_or(Ok(()), |recording| recording.catch_up(time))
            .map_err(refusal)
    }

    /// The last time of a span, once every change up to it can be read. By default that is the archive's end.
    fn end_of(&self, from: Option<Time>, until: Option<Time>) -> Result<Time, Refusal> {
        let until = match (until, self.now()) {
            (until, Some(now)) => until.unwrap_or(now).min(now),
            (until, None) if self.status().is_some() => {
                until.unwrap_or_else(crate::clock::exactly_now)
            }
            (until, None) => until
                .map_or_else(|| self.archive.last_time(), Ok)
                .map_err(refusal)?,
        };
        if let Some(from) = from.filter(|&from| from > until) {
            return Err(Refusal::NotArchived(format!(
                "{from} is after the archive, which ends at {until}"
            )));
        }
        self.catch_up(until).map(|()| until)
    }

    /// All changes of a selection in a span of time.
    pub fn changes(
        &self,
        selection: &Selection,
        (from, until): (Option<Time>, Option<Time>),
        rpki: Rpki,
    ) -> Result<Changes, Refusal> {
        let until = self.end_of(from, until)?;
        self.archive
            .changes(selection, (from, until), None, rpki)
            .map_err(refusal)
    }

    /// The views of a request as they were. Their paths are validated by `rpki`.
    pub fn snapshots(
        &self,
        request: &Request,
        time: Time,
        rpki: Rpki,
    ) -> Result<Snapshots, Refusal> {
        self.catch_up(time)?;
        self.archive.snapshots(request, time, rpki).map_err(refusal)
    }
}
