//! Loads a file on several cores.
//!
//! Each thread takes the next chunk and parses it ahead of its turn, by what was known of the dump so far.
//! Whoever finds the oldest chunk ready applies it. One that was parsed by outdated knowledge, or that is
//! not all RIB records, is then read again in order.

use std::collections::BTreeMap;

use parking_lot::{Condvar, Mutex, MutexGuard};
use rib::{Batch, Outlet, Sink, ViewId};

use super::framing::Chunk;
use super::loader::Loader;
use super::rib_records::RibRecords;
use super::{Damage, MrtReader, Report, Tables};

/// Applying takes about a third of the work, and only one thread can do that.
const MOST_THREADS: usize = 4;
const CHUNKS_PER_THREAD: usize = 2;

/// What one chunk is parsed with. Its memory serves many chunks.
struct Parser {
    rib_records: RibRecords,
    batch: Batch,
    /// `None` unless the batch is that of the whole chunk.
    report: Option<Report>,
}

impl Parser {
    fn parse_ahead(&mut self, chunk: &Chunk, view: ViewId) {
        let (known, mut report) = (self.rib_records.knowledge(), Report::default());
        for (offset, header, body) in chunk.records() {
            if !RibRecords::takes(header) {
                return;
            }
            let outcome = self
                .rib_records
                .read(&mut self.batch, &mut report, header, body);
            report.note_record((&mut self.batch, view), offset, outcome);
            if self.rib_records.knowledge() != known {
                return self.rib_records = RibRecords::new(view);
            }
        }
        self.report = Some(report);
    }

    fn apply(&mut self, chunk: &Chunk, loader: &mut Loader, sink: &dyn Sink, now: u32) {
        let is_current = self.rib_records.knowledge() == loader.rib_records.knowledge();
        match self.report.take().filter(|_| is_current) {
            Some(report) => {
                Outlet::new(sink, &mut self.batch, now).send();
                loader.report.add(report);
            }
            None => {
                self.batch.clear();
                loader.read(chunk, &mut Outlet::new(sink, &mut self.batch, now));
            }
        }
        if self.rib_records.knowledge() != loader.rib_records.knowledge() {
            self.rib_records.learn_from(&loader.rib_records);
        }
    }
}

struct Queue {
    idle: Vec<Parser>,
    /// By their number.
    parsed: BTreeMap<u64, (Chunk, Parser)>,
    /// The number of the chunk whose turn it is.
    turn: u64,
    /// Whether a thread has panicked, so that the others must not wait for its chunk.
    has_failed: bool,
}

/// Gives the next chunk, or `None` at the end.
type Chunks<'a> = &'a mut (dyn FnMut() -> Option<Chunk> + Send);

struct Pipeline<'a> {
    /// With the number of its next chunk. `None` at the end.
    reader: Mutex<(Chunks<'a>, Option<u64>)>,
    queue: Mutex<Queue>,
    has_idle: Condvar,
    loader: Mutex<&'a mut Loader>,
    sink: &'a dyn Sink,
    view: ViewId,
    now: &'a (dyn Fn() -> u32 + Sync),
}

impl Pipeline<'_> {
    fn take_parser(&self) -> Option<Parser> {
        let mut queue = self.queue.lock();
        self.has_idle.wait_while(&mut queue, |queue| {
            queue.idle.is_empty() && !queue.has_failed
        });
        queue.idle.pop().filter(|_| !queue.has_failed)
    }

    fn take_chunk(&self) -> Option<(u64, Chunk)> {
        let (reader, next) = &mut *self.reader.lock();
        let number = next.take()?;
        let chunk = reader()?;
        *next = Some(number + 1);
        Some((number, chunk))
    }

    fn work(&self) {
        while let Some(mut parser) = self.take_parser() {
            let Some((number, chunk)) = self.take_chunk() else {
                return;
            };
            parser.parse_ahead(&chunk, self.view);
            self.sink.prepare(&mut parser.batch);
            let mut queue = self.queue.lock();
            queue.parsed.insert(number, (chunk, parser));
            self.apply_ready(&mut queue);
        }
    }

    /// While one thread applies a chunk, that is in no queue, so no other finds the turn ready.
    fn apply_ready(&self, queue: &mut MutexGuard<'_, Queue>) {
        loop {
            let turn = queue.turn;
            let Some((chunk, mut parser)) = queue.parsed.remove(&turn) else {
                return;
            };
            MutexGuard::unlocked(queue, || {
                parser.apply(&chunk, &mut self.loader.lock(), self.sink, (self.now)())
            });
            queue.turn += 1;
            queue.idle.push(parser);
            self.has_idle.notify_one();
        }
    }

    fn work_or_fail(&self) {
        if let Err(panic) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.work())) {
            self.queue.lock().has_failed = true;
            self.has_idle.notify_all();
            std::panic::resume_unwind(panic);
        }
    }
}

/// Gives a loader all of some chunks.
pub(super) fn run(
    chunks: Chunks<'_>,
    loader: &mut Loader,
    sink: &dyn Sink,
    now: &(dyn Fn() -> u32 + Sync),
) {
    let view = loader.view;
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_THREADS);
    let parser = || Parser {
        rib_records: RibRecords::new(view),
        batch: Batch::default(),
        report: None,
    };
    let idle = std::iter::repeat_with(parser)
        .take(threads * CHUNKS_PER_THREAD)
        .collect();
    let pipeline = Pipeline {
        reader: Mutex::new((chunks, Some(0))),
        queue: Mutex::new(Queue {
            idle,
            parsed: BTreeMap::new(),
            turn: 0,
            has_failed: false,
        }),
        has_idle: Condvar::new(),
        loader: Mutex::new(loader),
        sink,
        view,
        now,
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // With fewer threads it only takes longer.
            let _ = std::thread::Builder::new()
                .name("load".into())
                .spawn_scoped(scope, || pipeline.work_or_fail());
        }
        pipeline.work_or_fail();
    });
}

/// Loads a whole stream into the default view, after the `tables` of earlier ones. `now` gives the seconds since 1970.
pub fn load(
    mut reader: MrtReader<'_>,
    tables: &mut Tables,
    sink: &dyn Sink,
    now: &(dyn Fn() -> u32 + Sync),
) -> (Report, Option<Damage>) {
    let mut loader = Loader {
        tables: Some(std::mem::take(tables)),
        ..Loader::new(ViewId::DEFAULT)
    };
    loader.rib_records.only_covering = reader.only_covering;
    run(&mut || reader.next_chunk(), &mut loader, sink, now);
    loader.end_dump(&mut Outlet::new(sink, &mut Batch::default(), now()));
    *tables = loader.tables.unwrap_or_default();
    (loader.report, reader.into_damage())
}
