//! The reply of a format that has columns: a head, batches of rows, and a tail.
//!
//! The bytes of a batch do not depend on its place in the file. So a long reply gives whole batches to several cores.

use std::cell::RefCell;
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::RecordBatch;
use query::cells::{Field, Lines, Syntax};
use query::{CHUNK_CAPACITY, Progress, Reply, ReplyError};

use super::arrays::Arrays;

pub(super) type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Encoding this much takes about 15 ms, for which other replies may wait.
const MOST_UNABRIDGED_BYTES: usize = 8 << 20;
/// Rows are sparse if a batch takes more turns than this. Their parts would then be batches of a few rows each.
const MOST_TURNS_OF_DENSE_BATCH: usize = 64;

thread_local! {
    /// Rows on their way into arrays.
    static CELLS: RefCell<Vec<u8>> = RefCell::new(Vec::with_capacity(CHUNK_CAPACITY));
}

/// A format that holds batches of columns.
pub(super) trait Container: Sized + Send + Sync + 'static {
    /// Packed cells. Where they are abridged, a batch may have dictionaries and list views in place of its schema's types.
    type Cells: Syntax;
    /// The size that a batch should have in the file. A client that stalls holds one for each core, and one more.
    const ENCODED_BYTES: usize;

    fn new(fields: &[Field]) -> Outcome<Self>;
    fn head(&self, out: &mut Vec<u8>) -> Outcome;
    /// Appends a batch of a part. Parts are numbered from 0 in the order of the file, and are written in any order.
    fn batch(&self, part: u64, batch: &RecordBatch, out: &mut Vec<u8>) -> Outcome;
    /// A part has no more batches.
    fn end_part(&self, _part: u64) -> Outcome {
        Ok(())
    }
    /// What follows the last part.
    fn tail(&self) -> Outcome<Box<dyn Reply>>;
}

/// A buffer lives as long as its reply, and so does not grow by doubling.
pub(super) fn push_exactly(out: &mut Vec<u8>, bytes: &[u8]) {
    out.reserve_exact(bytes.len());
    out.extend_from_slice(bytes);
}

pub(super) fn failed(error: impl ToString) -> ReplyError {
    ReplyError::Encoding(error.to_string())
}

/// What all parts of a reply have in common.
struct Output<C> {
    container: C,
    fields: Vec<Field>,
    /// A batch ends once its cells take this much. It is set so that each comes to about `ENCODED_BYTES`.
    batch_bytes: AtomicUsize,
}

/// Some rows, and the batch that they are being gathered in.
struct Part<C> {
    output: Arc<Output<C>>,
    number: u64,
    rows: Box<dyn Reply>,
    gathered: Arrays,
}

impl<C: Container> Part<C> {
    fn gather(&mut self) -> Result<Progress, ReplyError> {
        CELLS.with_borrow_mut(|cells| {
            cells.clear();
            let progress = self.rows.fill(cells)?;
            self.gathered.add(cells);
            Ok(progress)
        })
    }

    fn batch_bytes(&self) -> usize {
        self.output.batch_bytes.load(Ordering::Relaxed)
    }

    fn is_full(&self) -> bool {
        self.gathered.cell_bytes() >= self.batch_bytes()
            || self.gathered.unabridged_bytes() >= MOST_UNABRIDGED_BYTES
    }

    fn take_gathered(&mut self) -> Arrays {
        std::mem::replace(&mut self.gathered, Arrays::new(&self.output.fields))
    }

    fn write(&mut self, out: &mut Vec<u8>) -> Result<(), ReplyError> {
        let cell_bytes = self.gathered.cell_bytes();
        if cell_bytes == 0 {
            return Ok(());
        }
        let start = out.len();
        let most = cell_bytes * MOST_UNABRIDGED_BYTES / self.gathered.unabridged_bytes();
        // A small batch is mostly headers, and tells little.
        let is_telling = cell_bytes >= self.batch_bytes().min(most) / 2;
        let batch = self
            .take_gathered()
            .into_batch(&self.output.fields)
            .map_err(failed)?;
        self.output
            .container
            .batch(self.number, &batch, out)
            .map_err(failed)?;
        if is_telling {
            let fitting = cell_bytes * C::ENCODED_BYTES / (out.len() - start);
            self.output
                .batch_bytes
                .store(fitting.min(most), Ordering::Relaxed);
        }
        Ok(())
    }

    fn end(&self) -> Result<(), ReplyError> {
        self.output.container.end_part(self.number).map_err(failed)
    }
}

/// A part that was given away is about one batch. It takes one turn, so that no rows wait for a client that stalls.
impl<C: Container> Reply for Part<C> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut progress = Progress::More;
        while progress == Progress::More && !self.is_full() {
            progress = self.gather()?;
        }
        self.write(out)?;
        if progress == Progress::Done {
            self.end()?;
        }
        Ok(progress)
    }
}

enum Stage {
    /// Nothing is sent before the first batch, since the reply may be refused until then.
    Head,
    SparseRows,
    DenseRows,
    Tail(Box<dyn Reply>),
}

struct Batches<C> {
    /// The rows that have not been given away.
    rest: Part<C>,
    stage: Stage,
    /// How many the present batch has taken.
    turns: usize,
}

impl<C: Container> Reply for Batches<C> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if let Stage::Tail(tail) = &mut self.stage {
            return tail.fill(out);
        }
        let progress = self.rest.gather()?;
        self.turns += 1;
        if progress == Progress::More && !self.rest.is_full() {
            return Ok(Progress::More);
        }
        if matches!(self.stage, Stage::Head) {
            self.rest.output.container.head(out).map_err(failed)?;
        }
        self.rest.write(out)?;
        self.stage = match (progress, std::mem::take(&mut self.turns)) {
            (Progress::More, ..=MOST_TURNS_OF_DENSE_BATCH) => Stage::DenseRows,
            (Progress::More, _) => Stage::SparseRows,
            (Progress::Done, _) => {
                self.rest.end()?;
                Stage::Tail(self.rest.output.container.tail().map_err(failed)?)
            }
        };
        match &mut self.stage {
            Stage::Tail(tail) => tail.fill(out),
            _ => Ok(Progress::More),
        }
    }

    fn split(&mut self, _: usize) -> Option<Box<dyn Reply>> {
        let Stage::DenseRows = self.stage else {
            return None;
        };
        // The size of a part is a guess, and one that overshoots ends in a small batch.
        let wanted =
            (self.rest.batch_bytes() * 7 / 8).checked_sub(self.rest.gathered.cell_bytes())?;
        let part = Part {
            rows: self.rest.rows.split(wanted)?,
            output: self.rest.output.clone(),
            number: self.rest.number,
            gathered: self.rest.take_gathered(),
        };
        self.rest.number += 1;
        Some(Box::new(part))
    }
}

/// A reply that fails before its first byte.
struct Failed(ReplyError);

impl Reply for Failed {
    fn fill(&mut self, _: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        Err(self.0.clone())
    }
}

pub(super) fn reply<C: Container>(lines: impl Lines) -> Box<dyn Reply> {
    let fields = lines.fields();
    let container = match C::new(&fields) {
        Ok(container) => container,
        Err(error) => return Box::new(Failed(failed(error))),
    };
    let gathered = Arrays::new(&fields);
    let output = Arc::new(Output {
        container,
        fields,
        batch_bytes: C::ENCODED_BYTES.into(),
    });
    let rest = Part {
        output,
        number: 0,
        rows: lines.spelled::<C::Cells>(),
        gathered,
    };
    Box::new(Batches {
        rest,
        stage: Stage::Head,
        turns: 0,
    })
}
