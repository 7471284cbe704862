//! Cuts the body of a bulk lookup into records: plain lines, or rows of CSV.

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::BadLookups;

const BOM: &[u8] = "\u{feff}".as_bytes();
/// A row comes back beside each path of its answer.
pub(super) const MOST_ROW_BYTES: usize = 64 << 10;
const MOST_CELLS: usize = 256;

/// What is left of a line without any BOM, blanks and comment.
pub(super) fn bare(line: &[u8]) -> &[u8] {
    let rest = line.strip_prefix(BOM).unwrap_or(line);
    rest[..memchr::memchr(b'#', rest).unwrap_or(rest.len())].trim_ascii()
}

/// The first line, and its length with its end, which is LF, CRLF or CR.
fn first_line(text: &[u8]) -> (&[u8], usize) {
    match memchr::memchr2(b'\n', b'\r', text) {
        Some(end) => (
            &text[..end],
            end + if text[end..].starts_with(b"\r\n") {
                2
            } else {
                1
            },
        ),
        None => (text, text.len()),
    }
}

/// The start of a line.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub offset: usize,
    pub line: u64,
}

impl Place {
    pub const START: Place = Place { offset: 0, line: 1 };

    /// Goes past the next line.
    pub fn skip_line(&mut self, body: &[u8]) {
        self.offset += first_line(&body[self.offset..]).1;
        self.line += 1;
    }

    /// Goes on to a line that is neither blank nor a comment, and returns that. One that has `delimiter` is no comment.
    pub fn find_line<'a>(&mut self, body: &'a [u8], delimiter: Option<u8>) -> Option<&'a [u8]> {
        while self.offset < body.len() {
            let (line, length) = first_line(&body[self.offset..]);
            if !bare(line).is_empty()
                || delimiter.is_some_and(|byte| line.contains(&byte) && line.contains(&b'#'))
            {
                return Some(line);
            }
            self.offset += length;
            self.line += 1;
        }
        None
    }
}

/// One question, with all that stands beside it.
#[derive(Default)]
pub(super) struct Record {
    /// The number of its first line.
    pub line: u64,
    bytes: Vec<u8>,
    /// Where each cell ends.
    ends: Vec<usize>,
}

impl Record {
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    pub fn cell(&self, at: usize) -> Option<&[u8]> {
        let end = *self.ends.get(at)?;
        Some(&self.bytes[at.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.width()).filter_map(|at| self.cell(at))
    }
}

struct Rows {
    delimiter: u8,
    reader: csv_core::Reader,
    bytes: Box<[u8]>,
    ends: Box<[usize]>,
}

impl Rows {
    /// Reads the row at the start of `text`, and returns its length.
    fn read(&mut self, text: &[u8], record: &mut Record) -> Result<usize, BadLookups> {
        let mut taken = 0;
        let mut written = 0;
        let mut cells = 0;
        loop {
            let (outcome, more_taken, more_written, more_cells) = self.reader.read_record(
                &text[taken..],
                &mut self.bytes[written..],
                &mut self.ends[cells..],
            );
            taken += more_taken;
            written += more_written;
            cells += more_cells;
            match outcome {
                ReadRecordResult::Record | ReadRecordResult::End => break,
                ReadRecordResult::OutputFull => {
                    return Err(BadLookups::LongRow(record.line, MOST_ROW_BYTES));
                }
                ReadRecordResult::OutputEndsFull => {
                    return Err(BadLookups::WideRow(record.line, MOST_CELLS));
                }
                // It has taken the rest for one cell, in which later rows would be lost.
                ReadRecordResult::InputEmpty if is_open(text) => {
                    return Err(BadLookups::OpenQuote(record.line));
                }
                ReadRecordResult::InputEmpty => {}
            }
        }
        record.bytes.extend_from_slice(&self.bytes[..written]);
        record.ends.extend_from_slice(&self.ends[..cells]);
        Ok(taken)
    }
}

/// Whether a row that lasts to the end of the body has a line end within a quote that it does not close.
fn is_open(text: &[u8]) -> bool {
    first_line(text).0.len() < text.len() && memchr::memchr_iter(b'"', text).count() % 2 == 1
}

pub(super) struct Records {
    pub place: Place,
    /// `None` if each line is one cell.
    rows: Option<Box<Rows>>,
}

impl Records {
    pub fn new(place: Place, delimiter: Option<u8>) -> Records {
        let rows = |delimiter| Rows {
            delimiter,
            reader: ReaderBuilder::new().delimiter(delimiter).build(),
            bytes: vec![0; MOST_ROW_BYTES + 1].into(),
            ends: vec![0; MOST_CELLS].into(),
        };
        Records {
            place,
            rows: delimiter.map(rows).map(Box::new),
        }
    }

    /// Replaces `record` with the next. Returns `false` if there is none.
    pub fn read(&mut self, body: &[u8], record: &mut Record) -> Result<bool, BadLookups> {
        /// No address is longer, and so much of a bad line is repeated.
        const MOST_LINE_BYTES: usize = 64;
        let Some(line) = self
            .place
            .find_line(body, self.rows.as_ref().map(|rows| rows.delimiter))
        else {
            return Ok(false);
        };
        record.line = self.place.line;
        record.bytes.clear();
        record.ends.clear();
        let Some(rows) = &mut self.rows else {
            let text = bare(line);
            record
                .bytes
                .extend_from_slice(&text[..text.len().min(MOST_LINE_BYTES)]);
            record.ends.push(record.bytes.len());
            // Its end is next, so this searches for nothing.
            self.place.offset += line.len();
            self.place.skip_line(body);
            return Ok(true);
        };
        let end = self.place.offset + rows.read(&body[self.place.offset..], record)?;
        while self.place.offset < end {
            self.place.skip_line(body);
        }
        Ok(true)
    }
}
