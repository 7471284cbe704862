//! Cuts a long walk into spans of prefixes, which several cores can write at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rib::Span;

use crate::paths::Source;
use crate::paths::{Layout, Written};
use crate::reply::{Progress, Reply, ReplyError};

/// The first part has this many paths, and none has more than it takes about a millisecond to search.
const FIRST_PATHS: usize = 128;
const MOST_PATHS: usize = 128 << 10;

/// What writes one part. It serves many, with its caches.
type Lane<L> = (Source, L);

struct Ledger<L> {
    idle: Vec<Lane<L>>,
    /// By number, the parts that are not written yet.
    open: BTreeMap<u64, Span>,
    written: Written,
    /// The paths of the last part that was written, and its bytes.
    last_size: Option<(usize, usize)>,
}

/// The parts that one walk has given away.
pub(crate) struct Parts<L> {
    /// `None` until the first.
    ledger: Option<Arc<Mutex<Ledger<L>>>>,
    count: u64,
    /// Whether one was asked for while the walk stood inside a prefix.
    is_wished: bool,
}

impl<L> Default for Parts<L> {
    fn default() -> Self {
        Parts {
            ledger: None,
            count: 0,
            is_wished: false,
        }
    }
}

impl<L: Layout> Parts<L> {
    /// Whether the walk should stop as soon as it can give a part away. It does so once, since none may be asked for again.
    pub fn take_wish(&mut self) -> bool {
        std::mem::take(&mut self.is_wished)
    }

    /// What those that are done have written.
    pub fn written(&self) -> Written {
        self.ledger
            .as_ref()
            .map_or(Written::default(), |ledger| ledger.lock().written)
    }

    /// See [`Reply::split`]. A walk that cannot go on gives no part, and says why when it is next filled.
    pub fn split(
        &mut self,
        source: &mut Source,
        layout: &mut L,
        bytes: usize,
    ) -> Option<Box<dyn Reply>> {
        if layout.follows_distinguishers()
            && !source.cursor.lists_every_prefix(&source.context.snapshot)
        {
            return None;
        }
        let new = || Ledger {
            idle: Vec::new(),
            open: BTreeMap::new(),
            written: Written::default(),
            last_size: None,
        };
        let shared = self
            .ledger
            .get_or_insert_with(|| Arc::new(Mutex::new(new())))
            .clone();
        let (idle, last_size) = {
            let mut ledger = shared.lock();
            (ledger.idle.pop(), ledger.last_size)
        };
        let mut lane = idle.or_else(|| layout.fork().map(|layout| (source.fork(), layout)))?;
        let paths = last_size.map_or(FIRST_PATHS, |(paths, made)| {
            (paths * bytes / made.max(1)).clamp(1, MOST_PATHS.min(4 * paths))
        });
        let span = if layout.follows_distinguishers() {
            let part = source
                .cursor
                .divide_counted(&mut source.context.snapshot, paths);
            part.map(|part| {
                part.inspect(|&(_, last)| layout.hand_over(&mut lane.1, last))
                    .map(|(span, _)| span)
            })
        } else {
            source.cursor.divide(&mut source.context.snapshot, paths)
        };
        source.cursor.pause(&mut source.context.snapshot);
        let mut ledger = shared.lock();
        let Ok(Some(span)) = span else {
            // Between two prefixes, the next is one that only the walk itself can write.
            self.is_wished = !source.cursor.is_between_prefixes();
            ledger.idle.push(lane);
            return None;
        };
        self.is_wished = false;
        self.count += 1;
        ledger.open.insert(self.count, span);
        // The lanes read under the walk's lease.
        let oldest = ledger.open.values().next().copied().unwrap_or(span);
        drop(ledger);
        source
            .context
            .snapshot
            .narrow(oldest.through(source.cursor.remaining().unwrap_or(span)));
        lane.0.cursor.restart_in(span);
        Some(Box::new(Part {
            lane: Some(lane),
            number: self.count,
            paths,
            bytes: 0,
            ledger: shared,
        }))
    }
}

struct Part<L> {
    /// `None` once it is done.
    lane: Option<Lane<L>>,
    number: u64,
    paths: usize,
    bytes: usize,
    ledger: Arc<Mutex<Ledger<L>>>,
}

impl<L: Layout> Reply for Part<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let (Some((source, layout)), start) = (&mut self.lane, out.len()) else {
            return Ok(Progress::Done);
        };
        let progress = source.write_rows(out, layout, false)?;
        source.cursor.pause(&mut source.context.snapshot);
        self.bytes += out.len() - start;
        if progress == Progress::Done {
            let mut ledger = self.ledger.lock();
            ledger.written += std::mem::take(&mut source.context.written);
            ledger.last_size = Some((self.paths, self.bytes));
            ledger.open.remove(&self.number);
            ledger.idle.extend(self.lane.take());
        }
        Ok(progress)
    }
}
