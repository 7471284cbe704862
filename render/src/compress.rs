//! Compresses a reply as it passes.

use std::io::{self, Write};

use crate::reply::{CHUNK_CAPACITY, Progress, Reply, ReplyError, TimeSlice};

/// A content coding of HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Compression {
    Gzip,
    Zstd,
}

enum Encoder {
    Gzip(flate2::write::GzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

impl Encoder {
    /// The fastest level, since a table compresses well at any.
    fn new(compression: Compression) -> io::Result<Encoder> {
        if compression == Compression::Gzip {
            return Ok(Encoder::Gzip(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast())));
        }
        let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
        // The usual window would double the memory of a reply.
        encoder.window_log(16)?;
        Ok(Encoder::Zstd(encoder))
    }

    fn encode(&mut self, plain: &[u8], is_last: bool, out: &mut Vec<u8>) -> io::Result<()> {
        let packed = match self {
            Encoder::Gzip(encoder) => {
                encoder.write_all(plain)?;
                is_last.then(|| encoder.try_finish()).transpose()?;
                encoder.get_mut()
            }
            Encoder::Zstd(encoder) => {
                encoder.write_all(plain)?;
                is_last.then(|| encoder.do_finish()).transpose()?;
                encoder.get_mut()
            }
        };
        out.append(packed);
        Ok(())
    }
}

struct Compressed {
    inner: Box<dyn Reply>,
    plain: Vec<u8>,
    encoder: Encoder,
}

fn failed(error: io::Error) -> ReplyError {
    ReplyError::Compression(error.to_string())
}

impl Reply for Compressed {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        while !slice.is_over() && out.len() < CHUNK_CAPACITY / 4 {
            let progress = self.inner.fill(&mut self.plain)?;
            self.encoder.encode(&self.plain, progress == Progress::Done, out).map_err(failed)?;
            self.plain.clear();
            if progress == Progress::Done {
                return Ok(progress);
            }
        }
        Ok(Progress::More)
    }
}

/// The compressed form of `start` and then `rest`.
pub fn compress(
    mut start: Vec<u8>,
    rest: Box<dyn Reply>,
    compression: Compression,
) -> Result<Box<dyn Reply>, ReplyError> {
    start.reserve_exact(CHUNK_CAPACITY.saturating_sub(start.len()));
    Ok(Box::new(Compressed { inner: rest, plain: start, encoder: Encoder::new(compression).map_err(failed)? }))
}
