//! Compresses a reply as it passes, at the fastest levels, since a table compresses well at any.
//!
//! With zstd each chunk is a frame of its own. So parts can be compressed on several cores, and a
//! reply that waits holds no compressor. gzip stays one member, since clients stop after the first.

use std::cell::RefCell;
use std::io::{self, Write};

use flate2::write::GzEncoder;
use query::reply::{CHUNK_BYTES, CHUNK_CAPACITY, Progress, Reply, ReplyError, TimeSlice};
use zstd::zstd_safe::CParameter;

const ZSTD_LEVEL: i32 = 1;
/// A part can be this much larger before it is compressed, and still fit a chunk and a time slice.
const PART_FACTOR: usize = 3;

/// A content coding of HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Compression {
    Gzip,
    Zstd,
}

enum Encoder {
    Gzip(Box<GzEncoder<Vec<u8>>>),
    Zstd,
}

thread_local! {
    static ZSTD: RefCell<Option<zstd::bulk::Compressor<'static>>> = const { RefCell::new(None) };
    /// A chunk before it is compressed.
    static PLAIN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Replies repeat long texts from close by. A table that fits the first cache finds those as well, and sooner.
fn new_compressor() -> io::Result<zstd::bulk::Compressor<'static>> {
    let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    compressor.set_parameter(CParameter::HashLog(12))?;
    compressor.set_parameter(CParameter::MinMatch(7))?;
    Ok(compressor)
}

fn push_frame(plain: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    ZSTD.with_borrow_mut(|compressor| {
        let compressor = match compressor {
            Some(compressor) => compressor,
            None => compressor.insert(new_compressor()?),
        };
        // Room for the worst case is asked for only if the usual room has not been enough.
        let mut tail = io::Cursor::new(out);
        tail.set_position(tail.get_ref().len() as u64);
        if compressor.compress_to_buffer(plain, &mut tail).is_err() {
            tail.get_mut()
                .reserve(zstd::zstd_safe::compress_bound(plain.len()));
            compressor.compress_to_buffer(plain, &mut tail)?;
        }
        Ok(())
    })
}

impl Encoder {
    fn encode(&mut self, plain: &[u8], progress: Progress, out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Encoder::Gzip(encoder) => {
                encoder.write_all(plain)?;
                if progress == Progress::Done {
                    encoder.try_finish()?;
                }
                out.append(encoder.get_mut());
                Ok(())
            }
            // Even an empty reply needs a frame.
            Encoder::Zstd if plain.is_empty() && progress == Progress::More => Ok(()),
            Encoder::Zstd => push_frame(plain, out),
        }
    }
}

struct Compressed {
    /// What comes before the inner reply, until that is compressed.
    start: Vec<u8>,
    inner: Box<dyn Reply>,
    encoder: Encoder,
}

impl Compressed {
    fn fill_through(
        &mut self,
        plain: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        while !slice.is_over() && out.len() < CHUNK_BYTES / 2 {
            plain.clear();
            plain.reserve_exact(CHUNK_CAPACITY);
            plain.append(&mut std::mem::take(&mut self.start));
            let progress = self.inner.fill(plain)?;
            self.encoder
                .encode(plain, progress, out)
                .map_err(|error| ReplyError::Compression(error.to_string()))?;
            if progress == Progress::Done {
                return Ok(progress);
            }
        }
        Ok(Progress::More)
    }
}

impl Reply for Compressed {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        PLAIN.with_borrow_mut(|plain| self.fill_through(plain, out))
    }

    fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
        let is_divisible = matches!(self.encoder, Encoder::Zstd) && self.start.is_empty();
        let part = is_divisible.then(|| self.inner.split(PART_FACTOR * bytes))??;
        Some(compress(Vec::new(), part, Compression::Zstd))
    }
}

/// The compressed form of `start` and then `rest`.
pub fn compress(start: Vec<u8>, rest: Box<dyn Reply>, compression: Compression) -> Box<dyn Reply> {
    let encoder = match compression {
        Compression::Gzip => Encoder::Gzip(Box::new(GzEncoder::new(
            Vec::new(),
            flate2::Compression::fast(),
        ))),
        Compression::Zstd => Encoder::Zstd,
    };
    Box::new(Compressed {
        start,
        inner: rest,
        encoder,
    })
}
