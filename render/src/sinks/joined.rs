//! Joins replies that have the same columns into one file.

use std::io::{self, Write};

use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use query::Sink;
use query::cells::Field;

use super::arrays;
use super::arrow::Stream;
use super::batches::{Container, Outcome};
use super::parquet::File;

/// How far a heading of CSV has been passed over.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Heading {
    Unquoted,
    Quoted,
    Past,
}

/// Record batches on their way from Arrow streams into a container.
struct Rewritten<C> {
    decoder: StreamDecoder,
    /// `None` until the schema has come.
    container: Option<C>,
}

impl<C: Container> Rewritten<C> {
    fn new() -> Rewritten<C> {
        Rewritten {
            decoder: StreamDecoder::new(),
            container: None,
        }
    }

    fn take(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Outcome {
        let mut buffer = Buffer::from(bytes);
        while !buffer.is_empty() {
            let batch = self.decoder.decode(&mut buffer)?;
            if let (None, Some(schema)) = (&self.container, self.decoder.schema()) {
                let fields: Vec<Field> =
                    arrays::fields(&schema).ok_or("a column has an unknown type")?;
                self.container.insert(C::new(&fields)?).head(out)?;
            }
            if let (Some(container), Some(batch)) = (&self.container, batch) {
                container.batch(0, &batch, out)?;
            }
        }
        Ok(())
    }

    fn finish(self, out: &mut dyn Write) -> Outcome {
        let mut tail = self.container.ok_or("no reply had a schema")?.tail()?;
        let mut chunk = Vec::new();
        loop {
            let progress = tail.fill(&mut chunk)?;
            out.write_all(&std::mem::take(&mut chunk))?;
            if progress == query::Progress::Done {
                return Ok(());
            }
        }
    }
}

enum Joint {
    Ndjson,
    Csv(Heading),
    Arrow(Rewritten<Stream>),
    Parquet(Box<Rewritten<File>>),
}

/// Takes the bytes of one reply after another.
pub struct Joined<'a> {
    joint: Joint,
    out: &'a mut dyn Write,
}

impl<'a> Joined<'a> {
    /// One that writes a file in the format of `sink`.
    pub fn new(sink: Sink, out: &'a mut dyn Write) -> Joined<'a> {
        let joint = match sink {
            Sink::Ndjson => Joint::Ndjson,
            Sink::Csv => Joint::Csv(Heading::Past),
            Sink::Arrow => Joint::Arrow(Rewritten::new()),
            Sink::Parquet => Joint::Parquet(Box::new(Rewritten::new())),
        };
        Joined { joint, out }
    }

    /// The format that the replies must have.
    pub fn input(&self) -> Sink {
        match self.joint {
            Joint::Ndjson => Sink::Ndjson,
            Joint::Csv(_) => Sink::Csv,
            Joint::Arrow(_) | Joint::Parquet(_) => Sink::Arrow,
        }
    }

    /// A reply has ended, and another follows.
    pub fn end_reply(&mut self) {
        match &mut self.joint {
            Joint::Ndjson => {}
            Joint::Csv(heading) => *heading = Heading::Unquoted,
            Joint::Arrow(rewritten) => rewritten.decoder = StreamDecoder::new(),
            Joint::Parquet(rewritten) => rewritten.decoder = StreamDecoder::new(),
        }
    }

    /// Writes the end of the file.
    pub fn finish(self) -> io::Result<()> {
        match self.joint {
            Joint::Ndjson | Joint::Csv(_) => Ok(()),
            Joint::Arrow(rewritten) => rewritten.finish(self.out),
            Joint::Parquet(rewritten) => rewritten.finish(self.out),
        }
        .map_err(|error| io::Error::other(error.to_string()))
    }
}

impl Write for Joined<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = bytes;
        let mut encoded = Vec::new();
        let outcome = match &mut self.joint {
            Joint::Ndjson => Ok(()),
            Joint::Csv(heading) => {
                while *heading != Heading::Past
                    && let Some(byte) = rest.split_off_first()
                {
                    *heading = match (*heading, byte) {
                        (Heading::Unquoted, b'"') => Heading::Quoted,
                        (Heading::Quoted, b'"') => Heading::Unquoted,
                        (Heading::Unquoted, b'\n') => Heading::Past,
                        (same, _) => same,
                    };
                }
                Ok(())
            }
            Joint::Arrow(rewritten) => rewritten.take(std::mem::take(&mut rest), &mut encoded),
            Joint::Parquet(rewritten) => rewritten.take(std::mem::take(&mut rest), &mut encoded),
        };
        outcome.map_err(|error| io::Error::other(error.to_string()))?;
        self.out.write_all(rest)?;
        self.out.write_all(&encoded)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
