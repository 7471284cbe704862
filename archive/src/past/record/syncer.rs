//! Makes what is logged safe from a loss of power.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::Recording;
use super::board::Phase;

const INTERVAL: Duration = Duration::from_secs(1);

/// Waits for the disk, so that the logger need not.
pub struct Syncer {
    recording: Arc<Recording>,
}

impl Syncer {
    pub(super) fn new(recording: Arc<Recording>) -> Syncer {
        Syncer { recording }
    }

    /// The kernel reports lost bytes only once, so a failure ends the run.
    fn step(&self) {
        let unsynced = mem::take(&mut self.recording.board.lock().unsynced);
        if let Err(error) = unsynced.iter().try_for_each(|log| log.sync_data()) {
            self.recording.board.lock().sync_failure = Some(error);
        }
    }

    /// Works until all is in files.
    pub fn run(self) {
        while !self
            .recording
            .wait_until(INTERVAL, |board| board.phase >= Phase::Filed)
        {
            self.step();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::past::{Archive, Clock, Identity, Location, Rules};

    #[test]
    fn a_log_that_cannot_be_synced_ends_its_run() {
        let folder = tempfile::tempdir().unwrap();
        let archive = Archive::claim(
            &Location::Folder(folder.path().into()),
            &Identity::default(),
        )
        .unwrap();
        let hour = Duration::from_secs(3600);
        let rules = Rules {
            max_age: hour,
            max_bytes: 1 << 30,
            max_backlog: 1 << 30,
            file_interval: hour,
            table_interval: hour,
            grace_time: hour,
        };
        let (recording, mut workers) = Recording::start(
            Arc::new(archive),
            rib::Rib::default(),
            rules,
            Clock::default(),
        )
        .unwrap();
        // A device that keeps nothing refuses the call.
        recording
            .board
            .lock()
            .unsynced
            .push(Arc::new(std::fs::File::open("/dev/null").unwrap()));
        workers.syncer.step();
        workers.logger.step();
        let status = recording.status();
        assert_eq!(status.gaps, 1);
        assert!(status.last_error.unwrap().starts_with("cannot sync a log"));
    }
}
