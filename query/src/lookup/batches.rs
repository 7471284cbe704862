//! Cuts a file of any length into bodies that a daemon takes.
//!
//! Each later body begins with the file's first rows again, so that its layout is found as the first's was.

use std::io::{self, Read};

use super::records::{MOST_ROW_BYTES, Record};
use super::sheet::MOST_SAMPLED;
use super::{BadLookups, Body, BodyLayout, Resumption};

/// Why there is no next batch.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "their messages say what they are")]
pub enum BatchError {
    #[error("cannot read the addresses: {0}")]
    Input(#[from] io::Error),
    #[error(transparent)]
    Body(#[from] BadLookups),
}

/// One body.
pub struct Batch {
    /// Its bytes.
    pub body: Vec<u8>,
    /// `None` for the first.
    pub resumption: Option<Resumption>,
    /// How many rows of it get an answer.
    rows: usize,
    addresses_in_row: usize,
    /// `None` for the last.
    rest: Option<Rest>,
}

/// How a file goes on after a batch.
struct Rest {
    /// The rows that each batch repeats end here.
    head_bytes: usize,
    line: u64,
}

impl Batch {
    /// Whether the file ends with it.
    pub fn is_last(&self) -> bool {
        self.rest.is_none()
    }
}

/// The batches of a file.
pub struct Batches<R> {
    input: R,
    layout: BodyLayout,
    /// The file's first rows, and what is read and not answered yet.
    text: Vec<u8>,
    most_bytes: usize,
    most_addresses: usize,
}

impl<R: Read> Batches<R> {
    /// Those within the limits of a body.
    pub fn new(
        input: R,
        layout: BodyLayout,
        most_bytes: usize,
        most_addresses: usize,
    ) -> Batches<R> {
        Batches {
            input,
            layout,
            text: Vec::new(),
            most_bytes,
            most_addresses,
        }
    }

    /// The first that is not answered yet.
    pub fn present(&mut self) -> Result<Batch, BatchError> {
        // Any row that begins within the limit is then whole.
        let missing = (self.most_bytes + 4 * MOST_ROW_BYTES).saturating_sub(self.text.len());
        self.input
            .by_ref()
            .take(missing as u64)
            .read_to_end(&mut self.text)?;
        let resumption = self.layout.resumption;
        let body = Body::open(&self.text[..], &self.layout)?;
        let mut records = body.records();
        let mut record = Record::default();
        let mut head_bytes = resumption.map(|_| records.place.offset);
        let addresses_in_row = body.asked().len();
        let mut rows = 0;
        loop {
            let before = records.place;
            let has_more = records.read(&self.text, &mut record)?;
            if !has_more && self.text.len() <= self.most_bytes {
                return Ok(Batch {
                    body: self.text.clone(),
                    resumption,
                    rows,
                    addresses_in_row,
                    rest: None,
                });
            }
            if has_more && (rows + 1) * addresses_in_row > self.most_addresses
                || records.place.offset > self.most_bytes
            {
                let head_bytes = head_bytes
                    .filter(|_| rows > 0)
                    .ok_or(BadLookups::LongRow(before.line, self.most_bytes))?;
                let rest = Some(Rest {
                    head_bytes,
                    line: before.line,
                });
                return Ok(Batch {
                    body: self.text[..before.offset].into(),
                    resumption,
                    rows,
                    addresses_in_row,
                    rest,
                });
            }
            rows += 1;
            if rows == MOST_SAMPLED {
                head_bytes.get_or_insert(records.place.offset);
            }
        }
    }

    /// Makes batches smaller than one that was too large. Says whether that is possible.
    pub fn shrink(&mut self, refused: &Batch) -> bool {
        self.most_addresses = refused.rows / 2 * refused.addresses_in_row;
        refused.rows / 2 >= MOST_SAMPLED
    }

    /// Goes on after a batch that has been answered.
    pub fn advance(&mut self, answered: &Batch) {
        if let Some(Rest { head_bytes, line }) = answered.rest {
            self.text.drain(head_bytes..answered.body.len());
            self.layout.resumption = Some(Resumption {
                skipped: MOST_SAMPLED,
                line,
            });
        }
    }
}
