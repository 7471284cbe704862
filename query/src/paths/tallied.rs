//! The reply that adds the paths of a walk up. A long count is cut into spans, which several cores count at once.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rib::Tally;

use crate::paths::{Context, Source};
use crate::reply::{Progress, Reply, ReplyError, TimeSlice};

/// A part has as many paths as fit about this time, by what the last one took.
const PART_MICROSECONDS: usize = 600;
const FEWEST_PATHS: usize = 1 << 10;
const MOST_PATHS: usize = 1 << 20;

impl Source {
    /// A reply that `write` makes of what the walk adds up.
    pub fn tallied<T: Tally + Default + Send + 'static>(
        mut self,
        write: fn(&mut Vec<u8>, &Context, &T),
    ) -> Box<dyn Reply> {
        self.cursor.ignore_own_paths();
        if !T::READS_ATTRIBUTES {
            self.cursor.count_by(&mut self.context.snapshot, Vec::new());
        }
        let ledger = Ledger {
            idle: Vec::new(),
            paths: 32 * FEWEST_PATHS,
        };
        Box::new(Tallied {
            whole: Lane::new(self),
            write,
            ledger: Arc::new(Mutex::new(ledger)),
        })
    }
}

/// A walk, and what it has added up.
struct Lane<T> {
    source: Source,
    tally: T,
}

impl<T: Tally + Default> Lane<T> {
    fn new(source: Source) -> Lane<T> {
        Lane {
            source,
            tally: T::default(),
        }
    }

    fn go_on(&mut self) -> Result<Progress, ReplyError> {
        let Source {
            cursor, context, ..
        } = &mut self.source;
        let mut slice = TimeSlice::default();
        while !cursor.is_finished() {
            if slice.is_over() {
                return Ok(Progress::More);
            }
            cursor.tally(&mut context.snapshot, &mut self.tally)?;
        }
        Ok(Progress::Done)
    }
}

struct Ledger<T> {
    /// Each serves many parts.
    idle: Vec<Lane<T>>,
    /// Those of the next part.
    paths: usize,
}

struct Tallied<T> {
    whole: Lane<T>,
    write: fn(&mut Vec<u8>, &Context, &T),
    ledger: Arc<Mutex<Ledger<T>>>,
}

impl<T: Tally + Default + Send + 'static> Reply for Tallied<T> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if self.whole.go_on()? == Progress::More {
            self.whole.source.pause();
            return Ok(Progress::More);
        }
        if let Some(add) = T::ADD {
            for lane in &self.ledger.lock().idle {
                add(&mut self.whole.tally, &lane.tally);
            }
        }
        (self.write)(out, &self.whole.source.context, &self.whole.tally);
        Ok(Progress::Done)
    }

    fn split(&mut self, _: usize) -> Option<Box<dyn Reply>> {
        let source = &mut self.whole.source;
        if T::ADD.is_none()
            || !source.cursor.is_divisible()
            || source.context.snapshot.time().is_some()
        {
            return None;
        }
        let paths = self.ledger.lock().paths;
        // A walk that cannot go on says why when it is next filled.
        let span = source.cursor.divide(&mut source.context.snapshot, paths);
        source.cursor.pause(&mut source.context.snapshot);
        let span = span.ok()??;
        let idle = self.ledger.lock().idle.pop();
        let mut lane = idle.unwrap_or_else(|| Lane::new(source.fork()));
        lane.source.cursor.restart_in(span);
        Some(Box::new(Part {
            lane: Some(lane),
            paths,
            microseconds: 0,
            ledger: self.ledger.clone(),
        }))
    }
}

struct Part<T> {
    /// `None` once it is done.
    lane: Option<Lane<T>>,
    paths: usize,
    microseconds: usize,
    ledger: Arc<Mutex<Ledger<T>>>,
}

impl<T: Tally + Default + Send> Reply for Part<T> {
    fn fill(&mut self, _: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let Some(lane) = &mut self.lane else {
            return Ok(Progress::Done);
        };
        let started = Instant::now();
        let progress = lane.go_on()?;
        // It reads under the lease of the whole, and so must not narrow that.
        lane.source.cursor.pause(&mut lane.source.context.snapshot);
        self.microseconds += started.elapsed().as_micros() as usize;
        if progress == Progress::Done {
            let mut ledger = self.ledger.lock();
            let fitting = self.paths * PART_MICROSECONDS / self.microseconds.max(1);
            ledger.paths = fitting.clamp(FEWEST_PATHS, MOST_PATHS.min(4 * self.paths));
            ledger.idle.extend(self.lane.take());
        }
        Ok(progress)
    }
}
