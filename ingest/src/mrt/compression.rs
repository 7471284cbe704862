//! Decompression, chosen by the first bytes of a stream.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

const INPUT_BUFFER: usize = 64 << 10;

/// The stream's content. Members or frames that follow each other are read as one.
pub fn decompress<'a>(mut source: impl Read + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut head = Vec::new();
    source.by_ref().take(10).read_to_end(&mut head)?;
    let plain = Cursor::new(head.clone()).chain(source);
    let buffered = |plain| BufReader::with_capacity(INPUT_BUFFER, plain);
    Ok(match head[..] {
        [0x1f, 0x8b, 8, ..] => Box::new(Members::<flate2::Decompress, _>::new(buffered(plain))),
        // "BZh" alone is also a time in April 2005, so the block's own magic number counts too.
        [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, 0x26, 0x53, 0x59]
        | [b'B', b'Z', b'h', _, 0x17, 0x72, 0x45, 0x38, 0x50, 0x90] => {
            Box::new(Members::<bzip2::Decompress, _>::new(buffered(plain)))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            Box::new(Members::<lzma_rust2::XzStream, _>::new(buffered(plain)))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(Members::<Zstd, _>::new(buffered(plain)))
        }
        _ => Box::new(plain),
    })
}

/// A decoder that tells how much it made even when it fails. The libraries' own readers drop that output.
trait Decoder {
    fn start() -> Self;
    /// The bytes taken and made so far.
    fn totals(&self) -> (u64, u64);
    /// Returns whether the member has ended.
    fn run(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<bool>;
}

impl Decoder for flate2::Decompress {
    fn start() -> Self {
        Self::new_gzip(15)
    }

    fn totals(&self) -> (u64, u64) {
        (self.total_in(), self.total_out())
    }

    fn run(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<bool> {
        Ok(
            self.decompress(input, out, flate2::FlushDecompress::None)?
                == flate2::Status::StreamEnd,
        )
    }
}

impl Decoder for bzip2::Decompress {
    fn start() -> Self {
        Self::new(false)
    }

    fn totals(&self) -> (u64, u64) {
        (self.total_in(), self.total_out())
    }

    fn run(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<bool> {
        Ok(self.decompress(input, out).map_err(io::Error::other)? == bzip2::Status::StreamEnd)
    }
}

impl Decoder for lzma_rust2::XzStream {
    fn start() -> Self {
        const MOST_MEMORY_KIB: u32 = 256 << 10;
        Self::new_mem_limit(false, MOST_MEMORY_KIB)
    }

    fn totals(&self) -> (u64, u64) {
        (self.total_in(), self.total_out())
    }

    fn run(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<bool> {
        Ok(self.process(input, out, lzma_rust2::Action::Run)?.status
            == lzma_rust2::Status::StreamEnd)
    }
}

struct Zstd(zstd::zstd_safe::DCtx<'static>, (u64, u64));

impl Decoder for Zstd {
    fn start() -> Self {
        Zstd(Default::default(), (0, 0))
    }

    fn totals(&self) -> (u64, u64) {
        self.1
    }

    fn run(&mut self, input: &[u8], out: &mut [u8]) -> io::Result<bool> {
        use zstd::zstd_safe::{InBuffer, OutBuffer, get_error_name};
        // A failing call reports no output, so a call that reads input gets next to no room for it.
        let room = if input.is_empty() {
            out.len()
        } else {
            out.len().min(1)
        };
        let (mut input, mut out) = (InBuffer::around(input), OutBuffer::around(&mut out[..room]));
        let wanted = self
            .0
            .decompress_stream(&mut out, &mut input)
            .map_err(|code| io::Error::other(get_error_name(code)))?;
        self.1 = (self.1.0 + input.pos() as u64, self.1.1 + out.pos() as u64);
        Ok(wanted == 0)
    }
}

/// Runs a decoder over one member after another, and hands over every byte before an error.
struct Members<D, R> {
    input: R,
    /// `None` between members.
    decoder: Option<D>,
    /// The error that the next read reports.
    failure: Option<io::Error>,
}

impl<D, R> Members<D, R> {
    fn new(input: R) -> Self {
        Members {
            input,
            decoder: None,
            failure: None,
        }
    }
}

impl<D: Decoder, R: BufRead> Read for Members<D, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(error) = self.failure.take() {
                return Err(error);
            }
            // What the decoder still holds comes first, so that a pipe with no input ready delays nothing.
            let mut input: &[u8] = &[];
            if self.decoder.is_none() && self.input.fill_buf()?.is_empty() {
                return Ok(0);
            }
            let decoder = self.decoder.get_or_insert_with(D::start);
            let before = decoder.totals();
            let mut result = decoder.run(input, out);
            let starved = matches!(result, Ok(false)) && decoder.totals() == before;
            if starved {
                input = self.input.fill_buf()?;
                if input.is_empty() {
                    return Err(ErrorKind::UnexpectedEof.into());
                }
                result = decoder.run(input, out);
            }
            let (taken, made) = decoder.totals();
            self.input.consume((taken - before.0) as usize);
            match result {
                Ok(true) => self.decoder = None,
                Ok(false) if (taken, made) == before => {
                    return Err(io::Error::other("the decoder is stuck"));
                }
                Ok(false) => {}
                Err(error) => self.failure = Some(error),
            }
            if made > before.1 {
                return Ok((made - before.1) as usize);
            }
        }
    }
}
