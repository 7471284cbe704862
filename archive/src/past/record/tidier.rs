//! Has files uploaded, merged and removed.

use std::sync::Arc;
use std::time::Duration;

use super::Recording;
use super::backoff::Backoff;
use super::board::Phase;
use crate::past::ArchiveError;
use crate::past::tidy::Housekeeping;

const INTERVAL: Duration = Duration::from_millis(500);

/// Sees to the files that are written.
pub struct Tidier {
    recording: Arc<Recording>,
    housekeeping: Housekeeping,
    backoff: Backoff,
}

impl Tidier {
    pub(super) fn new(recording: Arc<Recording>) -> Tidier {
        Tidier {
            recording,
            housekeeping: Housekeeping::default(),
            backoff: Backoff::default(),
        }
    }

    /// Does one piece. Returns whether there may be more to do at once.
    pub fn step(&mut self) -> bool {
        let recording = &self.recording;
        if !self.backoff.may_retry() || recording.phase() != Phase::Recording {
            return false;
        }
        let rules = recording.rules();
        let now = recording.now();
        let outcome = self.housekeeping.step(&recording.archive, &rules, now);
        if let Some(now) = now {
            recording.board.lock().status.is_cut_short =
                self.housekeeping.is_cut_short(&rules, now);
        }
        match &outcome {
            Ok(_) => self.backoff.clear(),
            // No second try brings them back.
            Err(error @ ArchiveError::Removed { .. }) => {
                recording.board.lock().note_failure(error);
                tracing::error!("the archive: {error}");
            }
            Err(error) => {
                recording.board.lock().note_failure(error);
                self.backoff.note(error);
            }
        }
        outcome.unwrap_or(false)
    }

    /// Works until the recording has finished.
    pub fn run(mut self) {
        let deadline = loop {
            self.recording
                .wait_until(INTERVAL, |board| board.phase > Phase::Filed);
            if let Phase::Settling(deadline) = self.recording.phase() {
                break deadline;
            }
            while self.step() {}
        };
        let outcome = self.housekeeping.settle(&self.recording.archive, deadline);
        self.recording
            .announce(|board| board.enter(Phase::Ended, outcome));
    }
}
