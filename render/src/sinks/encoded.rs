//! The reply that passes typed rows through the encoder of a format that has columns.

use std::io;

use query::{CHUNK_BYTES, Progress, Reply, ReplyError};

/// Turns rows that are [`Packed`](query::cells::Packed) into a format. It may hold a bounded number of them back.
pub(super) trait Encoder: Send + 'static {
    /// Takes some whole rows.
    fn add(&mut self, rows: &[u8], out: &mut Vec<u8>) -> io::Result<()>;
    /// Appends all that is left.
    fn finish(&mut self, out: &mut Vec<u8>) -> io::Result<()>;
}

struct Encoded<E> {
    encoder: E,
    /// `None` once they are all encoded.
    rows: Option<Box<dyn Reply>>,
    chunk: Vec<u8>,
    /// Bytes that are not sent yet, from `sent` on.
    pending: Vec<u8>,
    sent: usize,
}

impl<E: Encoder> Encoded<E> {
    fn encode_more(&mut self) -> Result<(), ReplyError> {
        let failed = |error: io::Error| ReplyError::Compression(error.to_string());
        let Some(rows) = &mut self.rows else {
            return Ok(());
        };
        self.chunk.clear();
        let progress = rows.fill(&mut self.chunk)?;
        // Nothing is sent before the first row, since the reply may be refused until then.
        if !self.chunk.is_empty() {
            self.encoder
                .add(&self.chunk, &mut self.pending)
                .map_err(failed)?;
        }
        if progress == Progress::Done {
            self.rows = None;
            self.encoder.finish(&mut self.pending).map_err(failed)?;
        }
        Ok(())
    }
}

impl<E: Encoder> Reply for Encoded<E> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if self.pending.len() - self.sent < CHUNK_BYTES / 2 {
            self.pending.drain(..std::mem::take(&mut self.sent));
            self.encode_more()?;
        }
        let end = self.pending.len().min(self.sent + CHUNK_BYTES);
        out.extend_from_slice(&self.pending[self.sent..end]);
        self.sent = end;
        Ok(if self.rows.is_none() && end == self.pending.len() {
            Progress::Done
        } else {
            Progress::More
        })
    }
}

pub(super) fn reply(encoder: impl Encoder, rows: Box<dyn Reply>) -> Box<dyn Reply> {
    Box::new(Encoded {
        encoder,
        rows: Some(rows),
        chunk: Vec::new(),
        pending: Vec::new(),
        sent: 0,
    })
}
