//! Cuts a long list of lookups into parts, which several cores can answer at once.

use std::sync::Arc;

use parking_lot::Mutex;

use super::answers::Answering;
use crate::cells::Syntax;
use crate::reply::{Progress, Reply, ReplyError};

/// The first part has this many rows, and none has more than it takes about a millisecond to answer.
const FIRST_ROWS: usize = 16;
const MOST_ROWS: usize = 4096;

struct Ledger<B, S> {
    /// Each serves many parts.
    idle: Vec<Answering<B, S>>,
    /// The rows and the bytes of the last part that was finished.
    last_size: Option<(usize, usize)>,
}

pub(super) struct Divided<B, S> {
    whole: Answering<B, S>,
    ledger: Arc<Mutex<Ledger<B, S>>>,
    /// Whether a part was asked for while it had rows to answer first.
    is_wished: bool,
}

impl<B, S> Divided<B, S> {
    pub fn new(whole: Answering<B, S>) -> Self {
        let ledger = Ledger {
            idle: Vec::new(),
            last_size: None,
        };
        Divided {
            whole,
            ledger: Arc::new(Mutex::new(ledger)),
            is_wished: false,
        }
    }
}

impl<B: AsRef<[u8]> + Send + Sync + 'static, S: Syntax> Reply for Divided<B, S> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        self.whole.fill(out, std::mem::take(&mut self.is_wished))
    }

    fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
        self.is_wished = self.whole.is_divisible() && !self.whole.is_between_rows();
        if self.is_wished || !self.whole.is_divisible() {
            return None;
        }
        let mut ledger = self.ledger.lock();
        let idle = ledger.idle.pop();
        let rows = ledger.last_size.map_or(FIRST_ROWS, |(rows, made)| {
            (rows * bytes / made.max(1)).clamp(1, MOST_ROWS.min(4 * rows))
        });
        drop(ledger);
        let mut lane = idle.unwrap_or_else(|| self.whole.fork());
        self.whole.hand_over(&mut lane, rows);
        Some(Box::new(Part {
            lane: Some(lane),
            rows,
            bytes: 0,
            ledger: self.ledger.clone(),
        }))
    }
}

struct Part<B, S> {
    /// `None` once it is done.
    lane: Option<Answering<B, S>>,
    rows: usize,
    bytes: usize,
    ledger: Arc<Mutex<Ledger<B, S>>>,
}

impl<B: AsRef<[u8]> + Send + Sync, S: Syntax> Reply for Part<B, S> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let Some(lane) = &mut self.lane else {
            return Ok(Progress::Done);
        };
        let start = out.len();
        let progress = lane.fill(out, false)?;
        self.bytes += out.len() - start;
        if progress == Progress::Done {
            let mut ledger = self.ledger.lock();
            ledger.last_size = Some((self.rows, self.bytes));
            ledger.idle.extend(self.lane.take());
        }
        Ok(progress)
    }
}
