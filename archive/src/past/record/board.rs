//! What the workers of a recording tell each other.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use rib::Time;

use crate::past::ArchiveError;
use crate::past::name::FileName;
use crate::past::tidy::Rules;

/// How an archive that is being recorded stands.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// Why changes are not being recorded, if they are not.
    pub interruption: Option<String>,
    /// How many have been.
    pub changes: u64,
    /// How often recording was interrupted.
    pub gaps: u64,
    /// How often a write, an upload or a removal has failed.
    pub errors: u64,
    /// Why the last did.
    pub last_error: Option<String>,
    /// The bytes of logs, and of files that wait for their upload.
    pub backlog: u64,
    /// Whether the limit on size has removed what the limit on age would still keep.
    pub is_cut_short: bool,
}

/// How far a recording has come to its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Recording,
    /// The tap takes nothing down any more.
    Stopped,
    /// All that it took down is in logs.
    Logged,
    /// Those are in files.
    Filed,
    /// These are being uploaded, until a deadline.
    Settling(Instant),
    Ended,
}

pub struct Board {
    pub rules: Rules,
    pub status: Status,
    pub phase: Phase,
    /// The log that is being written. Those before it are closed. `None` between runs.
    pub open_log: Option<FileName>,
    /// Every change before this time is in a log.
    pub logged: Time,
    /// The time of a run's first table, until that is written.
    pub awaited_table: Option<Time>,
    /// The logs with bytes that a loss of power could take.
    pub unsynced: Vec<Arc<File>>,
    /// Why one of those could not be made safe, until the run has been ended for that.
    pub sync_failure: Option<io::Error>,
    /// The first thing that failed after the stop.
    pub last_words: Option<ArchiveError>,
}

impl Board {
    pub fn new(rules: Rules) -> Board {
        Board {
            rules,
            status: Status::default(),
            phase: Phase::Recording,
            open_log: None,
            logged: Time(0),
            awaited_table: None,
            unsynced: Vec::new(),
            sync_failure: None,
            last_words: None,
        }
    }

    pub fn note_failure(&mut self, error: &ArchiveError) {
        self.status.errors += 1;
        self.status.last_error = Some(error.to_string());
    }

    /// Goes to the next phase after a worker's last piece of work.
    pub fn enter(&mut self, phase: Phase, outcome: Result<(), ArchiveError>) {
        self.phase = phase;
        self.last_words = self.last_words.take().or(outcome.err());
    }
}
