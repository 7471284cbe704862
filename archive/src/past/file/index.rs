//! Where the parts of a file are. A key of the Parquet footer says where this is.

use bytes::Buf;
use rib::{Destination, Family};

use super::Key;
use crate::BadRecord;

pub const FORMAT_KEY: &str = "ribstream.format";
pub const INDEX_KEY: &str = "ribstream.index";
/// Those two keys are within so many bytes of the end.
pub const TAIL_BYTES: u64 = 1024;

/// Some bytes of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub offset: u64,
    pub bytes: u32,
    pub checksum: u32,
}

impl Part {
    fn write(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.offset.to_be_bytes());
        out.extend_from_slice(&self.bytes.to_be_bytes());
        out.extend_from_slice(&self.checksum.to_be_bytes());
    }

    fn read(reader: &mut &[u8]) -> Result<Part, BadRecord> {
        Ok(Part {
            offset: reader.try_get_u64()?,
            bytes: reader.try_get_u32()?,
            checksum: reader.try_get_u32()?,
        })
    }

    /// As the footer has it.
    pub fn text(self) -> String {
        format!("{},{},{}", self.offset, self.bytes, self.checksum)
    }

    pub fn parse(text: &str) -> Option<Part> {
        let mut numbers = text.split(',');
        let offset = numbers.next()?.parse().ok()?;
        Some(Part {
            offset,
            bytes: numbers.next()?.parse().ok()?,
            checksum: numbers.next()?.parse().ok()?,
        })
    }
}

/// The value of a key in the last bytes of a footer, where it follows a byte for its field and one for its length.
pub fn value_of<'a>(tail: &'a [u8], key: &str) -> Option<&'a str> {
    let after = tail
        .windows(key.len())
        .rposition(|window| window == key.as_bytes())?
        + key.len();
    let (&[_, length], rest) = tail[after..].split_first_chunk()?;
    str::from_utf8(rest.get(..length.into())?).ok()
}

pub struct GroupEntry {
    pub part: Part,
    pub rows: u32,
    pub first: Key,
    pub last: Key,
}

pub struct Index {
    pub groups: Vec<GroupEntry>,
    /// The shifts of the counters, compressed.
    pub tally: Part,
    /// The journal itself, compressed.
    pub journal: Vec<u8>,
}

fn write_key(out: &mut Vec<u8>, (view, prefix): Key) {
    out.extend_from_slice(&view.to_be_bytes());
    out.push(prefix.family() as u8);
    prefix.write(out);
}

fn read_key(reader: &mut &[u8]) -> Result<Key, BadRecord> {
    let view = reader.try_get_u32()?;
    let family = Family::ALL.get(usize::from(reader.try_get_u8()?));
    let prefix = family.and_then(|&family| Destination::read(family, reader));
    Ok((view, prefix.ok_or(BadRecord::Invalid("a key"))?))
}

impl Index {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = (self.groups.len() as u32).to_be_bytes().to_vec();
        for group in &self.groups {
            group.part.write(&mut out);
            out.extend_from_slice(&group.rows.to_be_bytes());
            write_key(&mut out, group.first);
            write_key(&mut out, group.last);
        }
        self.tally.write(&mut out);
        out.extend_from_slice(&self.journal);
        out
    }

    pub fn read(bytes: &[u8]) -> Result<Index, BadRecord> {
        let reader = &mut &*bytes;
        let mut groups = Vec::<GroupEntry>::new();
        for _ in 0..reader.try_get_u32()? {
            let part = Part::read(reader)?;
            let rows = reader.try_get_u32()?;
            let first = read_key(reader)?;
            let last = read_key(reader)?;
            if first > last || groups.last().is_some_and(|before| before.last > first) {
                return Err(BadRecord::Invalid("the order of the index"));
            }
            groups.push(GroupEntry {
                part,
                rows,
                first,
                last,
            });
        }
        Ok(Index {
            groups,
            tally: Part::read(reader)?,
            journal: reader.to_vec(),
        })
    }

    pub fn rows(&self) -> u64 {
        self.groups.iter().map(|group| u64::from(group.rows)).sum()
    }
}
