//! Cuts a stream into whole MRT records, and tells where it stops making sense.

use std::io::{self, ErrorKind, Read};

use rib::{Caveat, Reason};

use super::compression::decompress;

pub(super) const HEADER: usize = 12;
/// A chunk becomes one batch, and this much holds the table for a fraction of a millisecond.
const CHUNK_BYTES: usize = 128 << 10;
/// A prefix with a path from each of 65535 peers fits.
pub const DEFAULT_RECORD_BYTES: usize = 64 << 20;

pub(super) const BGP: u16 = 5;
pub(super) const BGP4PLUS: u16 = 9;
pub(super) const BGP4PLUS_01: u16 = 10;
pub(super) const TABLE_DUMP: u16 = 12;
pub(super) const TABLE_DUMP_V2: u16 = 13;
pub(super) const BGP4MP: u16 = 16;
pub(super) const BGP4MP_ET: u16 = 17;
/// A subtype of TABLE_DUMP_V2.
const PEER_INDEX_TABLE: u16 = 1;

/// Why nothing can be loaded from a stream.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// It has no content.
    #[error("it is empty")]
    Empty,
    /// It holds something else, named here.
    #[error("it is not an MRT file: {0}")]
    NotMrt(&'static str),
    /// It is compressed, and ends before anything can be decompressed.
    #[error("it is cut short before its first record")]
    Cut,
    /// Reading or decompressing failed at once.
    #[error("{0}")]
    Read(#[from] io::Error),
}

/// Where and why a stream stopped being readable. All records before it are whole.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} at offset {offset}")]
pub struct Damage {
    /// In the decompressed bytes.
    pub offset: u64,
    /// What was found.
    pub cause: String,
}

impl Damage {
    /// Why the view that the stream was loaded into is incomplete.
    pub fn reason(&self) -> Reason {
        Reason::doubt(Caveat::InputSkipped, format!("an MRT file is {self}"))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub time: u32,
    pub kind: u16,
    pub subtype: u16,
    length: usize,
}

impl Header {
    fn read(bytes: &[u8]) -> Option<Header> {
        let [time, types, length] = *bytes.first_chunk::<HEADER>()?.as_chunks().0 else {
            return None;
        };
        let [time, types, length] = [time, types, length].map(u32::from_be_bytes);
        Some(Header {
            time,
            kind: (types >> 16) as u16,
            subtype: types as u16,
            length: length as usize,
        })
    }

    pub fn is_of_dump(self) -> bool {
        matches!(self.kind, TABLE_DUMP | TABLE_DUMP_V2)
    }

    pub fn is_peer_index(self) -> bool {
        self.kind == TABLE_DUMP_V2 && self.subtype == PEER_INDEX_TABLE
    }

    /// Whether the type is one of RFC 6396: those of BGP, or of OSPF and IS-IS.
    fn is_standard(self) -> bool {
        let is_current = matches!(self.kind, 11..=13 | BGP4MP | BGP4MP_ET | 32 | 33 | 48 | 49);
        let is_early = matches!(self.kind, BGP | BGP4PLUS | BGP4PLUS_01) && self.subtype <= 7;
        (is_current || is_early) && self.length <= i32::MAX as usize
    }
}

/// Whole records.
pub(super) struct Chunk {
    bytes: Vec<u8>,
    offset: u64,
}

impl Chunk {
    /// Each record's offset in the stream, header and body.
    pub(super) fn records(&self) -> impl Iterator<Item = (u64, Header, &[u8])> {
        self.records_from(self.offset)
    }

    /// Takes off its records before the offset of one.
    pub(super) fn split_to(&mut self, offset: u64) -> Chunk {
        let rest = Chunk {
            bytes: self.bytes.split_off((offset - self.offset) as usize),
            offset,
        };
        std::mem::replace(self, rest)
    }

    /// The offset after its last record.
    pub(super) fn end(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }

    /// The same from the offset of one, or of the end.
    pub(super) fn records_from(&self, offset: u64) -> impl Iterator<Item = (u64, Header, &[u8])> {
        let mut at = offset.saturating_sub(self.offset) as usize;
        std::iter::from_fn(move || {
            let (start, header) = (at, Header::read(self.bytes.get(at..)?)?);
            at += HEADER + header.length;
            Some((
                self.offset + start as u64,
                header,
                self.bytes.get(start + HEADER..at)?,
            ))
        })
    }
}

/// What the front of the buffer holds.
enum Front {
    /// Whole records, of this many bytes.
    Records(usize),
    /// It takes this many bytes to tell.
    Needs(usize),
    /// A record of this length, which is over the limit.
    TooLong(usize),
    Garbage,
}

/// A stream of MRT records, plain or compressed.
pub struct MrtReader<'a> {
    source: Box<dyn Read + Send + 'a>,
    /// Bytes read and not handed out yet.
    buffer: Vec<u8>,
    /// The offset of the buffer's first byte.
    offset: u64,
    /// How the source ended, once it has.
    end: Option<io::Result<()>>,
    damage: Option<Damage>,
    /// A longer record is taken for damage.
    pub most_record_bytes: usize,
    /// With a prefix, a load may leave out the paths whose prefixes do not contain it.
    pub only_covering: Option<rib::Prefix>,
}

impl<'a> MrtReader<'a> {
    /// Reads just enough to tell whether the stream is MRT.
    pub fn open(source: impl Read + Send + 'a) -> Result<Self, OpenError> {
        let mut reader = MrtReader {
            source: decompress(source)?,
            buffer: Vec::new(),
            offset: 0,
            end: None,
            damage: None,
            most_record_bytes: DEFAULT_RECORD_BYTES,
            only_covering: None,
        };
        reader.fill(HEADER);
        if Header::read(&reader.buffer).is_some_and(Header::is_standard) {
            return Ok(reader);
        }
        reader.fill(512);
        match (reader.end, &reader.buffer[..]) {
            (Some(Err(error)), []) if error.kind() == ErrorKind::UnexpectedEof => {
                Err(OpenError::Cut)
            }
            (Some(Err(error)), []) => Err(error.into()),
            (_, []) => Err(OpenError::Empty),
            (_, start) => Err(OpenError::NotMrt(describe(start))),
        }
    }

    /// Reads until the buffer has `wanted` bytes, taking what else is ready. Returns whether it has them.
    fn fill(&mut self, wanted: usize) -> bool {
        let mut filled = self.buffer.len();
        while filled < wanted && self.end.is_none() {
            if filled == self.buffer.len() {
                self.buffer.resize(filled + CHUNK_BYTES, 0);
            }
            match self.source.read(&mut self.buffer[filled..]) {
                Ok(0) => self.end = Some(Ok(())),
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.end = Some(Err(error)),
            }
        }
        self.buffer.truncate(filled);
        filled >= wanted
    }

    fn front(&self) -> Front {
        let mut whole = 0;
        let next = loop {
            let Some(header) = Header::read(&self.buffer[whole..]) else {
                break Front::Needs(HEADER);
            };
            let end = whole + HEADER + header.length;
            if header.length > self.most_record_bytes {
                break if header.is_standard() {
                    Front::TooLong(header.length)
                } else {
                    Front::Garbage
                };
            }
            if end > self.buffer.len() {
                break Front::Needs(end);
            }
            // A record of an unknown type is believed if it ends where a known one begins.
            match Header::read(&self.buffer[end..]) {
                _ if header.is_standard() => {}
                Some(next) if next.is_standard() => {}
                Some(_) => break Front::Garbage,
                None if self.end.is_none() => break Front::Needs(end + HEADER),
                None if end < self.buffer.len() => break Front::Garbage,
                None => {}
            }
            whole = end;
        };
        if whole > 0 {
            Front::Records(whole)
        } else {
            next
        }
    }

    /// The next records, as soon as there is one. `None` at the end or at damage.
    pub(super) fn next_chunk(&mut self) -> Option<Chunk> {
        let cause = loop {
            match (self.front(), &self.end) {
                (Front::Records(length), _) => {
                    let rest = self.buffer.split_off(length);
                    let chunk = Chunk {
                        bytes: std::mem::replace(&mut self.buffer, rest),
                        offset: self.offset,
                    };
                    self.offset += length as u64;
                    return Some(chunk);
                }
                (Front::Needs(wanted), None) => _ = self.fill(wanted),
                (Front::TooLong(length), _) => {
                    break format!(
                        "damaged, or over --max-mrt-record: a record of {length} bytes begins"
                    );
                }
                (Front::Garbage, _) => break "damaged: no MRT record begins".into(),
                (_, Some(Ok(()))) if self.buffer.is_empty() => return None,
                (_, Some(Err(error))) if error.kind() != ErrorKind::UnexpectedEof => {
                    break format!("damaged ({error})");
                }
                _ => break "cut short".into(),
            }
        };
        self.damage = Some(Damage {
            offset: self.offset,
            cause,
        });
        None
    }

    /// The next record and those within a short way after it, which stay the next.
    pub(super) fn first_records(&mut self) -> Result<Chunk, Damage> {
        const FOLLOWING_BYTES: usize = 64 << 10;
        let damage = |cause: &str| Damage {
            offset: 0,
            cause: cause.into(),
        };
        let header =
            Header::read(&self.buffer).filter(|header| header.length <= self.most_record_bytes);
        let length = HEADER
            + header
                .ok_or(damage("damaged, or over --max-mrt-record"))?
                .length;
        self.fill(length + FOLLOWING_BYTES);
        let bytes = self
            .buffer
            .iter()
            .copied()
            .take(length + FOLLOWING_BYTES)
            .collect();
        if self.buffer.len() < length {
            Err(damage("cut short"))
        } else {
            Ok(Chunk { bytes, offset: 0 })
        }
    }

    /// Why the stream ended early, if it did.
    pub(super) fn into_damage(self) -> Option<Damage> {
        self.damage
    }
}

/// Names what people pass for an MRT file by mistake.
fn describe(start: &[u8]) -> &'static str {
    let text = start
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(start)
        .trim_ascii_start();
    let begins = |words: &[&str]| words.iter().any(|word| text.starts_with(word.as_bytes()));
    match start {
        [0xd4, 0xc3, 0xb2, 0xa1, ..]
        | [0x4d, 0x3c, 0xb2, 0xa1, ..]
        | [0xa1, 0xb2, ..]
        | [0x0a, 0x0d, 0x0d, 0x0a, ..] => "it looks like a packet capture (pcap)",
        [b'P', b'K', 3, 4, ..] => "it is a zip archive; unpack it first",
        [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', ..] => {
            "it is compressed twice, or its compression is damaged"
        }
        [3, 0, 0, _, _, 0..=6, ..] => "it looks like a BMP stream",
        _ if start.get(257..262) == Some(b"ustar") => "it is a tar archive; unpack it first",
        _ if begins(&["<"]) => "it looks like an HTML page, perhaps the error of a download",
        _ if begins(&["TABLE_DUMP", "BGP4MP", "TIME: "]) => {
            "it looks like bgpdump's text output; give the file that bgpdump read"
        }
        _ if start
            .iter()
            .all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace()) =>
        {
            "it is text"
        }
        _ if start.len() < HEADER => "it is shorter than the header of a record",
        _ => "it does not begin with an MRT record",
    }
}
