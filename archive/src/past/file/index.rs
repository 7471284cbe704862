//! Where the parts of a file are. A key of the Parquet footer says where this is.

use bytes::Buf;
use rib::{Destination, Family};

use super::Key;
use crate::fields::BadRecord;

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

/// Where the section of one view is. Both parts are compressed.
pub struct SectionEntry {
    pub view: u32,
    pub section: Part,
    pub shifts: Part,
}

pub enum JournalPlace {
    /// The directory itself, compressed, and the sections in order of their views.
    Sections(Vec<u8>, Vec<SectionEntry>),
    /// Format 1 has it in one piece, from `start` on in the index, and the shifts of all views together.
    Undivided {
        index: Part,
        start: usize,
        shifts: Part,
    },
}

pub struct Index {
    pub groups: Vec<GroupEntry>,
    pub journal: JournalPlace,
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
    pub fn to_bytes(groups: &[GroupEntry], sections: &[SectionEntry], directory: &[u8]) -> Vec<u8> {
        let mut out = (groups.len() as u32).to_be_bytes().to_vec();
        for group in groups {
            group.part.write(&mut out);
            out.extend_from_slice(&group.rows.to_be_bytes());
            write_key(&mut out, group.first);
            write_key(&mut out, group.last);
        }
        out.extend_from_slice(&(sections.len() as u32).to_be_bytes());
        for entry in sections {
            out.extend_from_slice(&entry.view.to_be_bytes());
            entry.section.write(&mut out);
            entry.shifts.write(&mut out);
        }
        out.extend_from_slice(directory);
        out
    }

    /// `bytes` are those of `part`, in a file of this version.
    pub fn read(bytes: &[u8], part: Part, version: u32) -> Result<Index, BadRecord> {
        let reader = &mut &*bytes;
        let mut groups = Vec::<GroupEntry>::new();
        for _ in 0..reader.try_get_u32()? {
            let part = Part::read(reader)?;
            let rows = reader.try_get_u32()?;
            let first = read_key(reader)?;
            let last = read_key(reader)?;
            if rows == 0 || first > last || groups.last().is_some_and(|before| before.last > first)
            {
                return Err(BadRecord::Invalid("the order of the index"));
            }
            groups.push(GroupEntry {
                part,
                rows,
                first,
                last,
            });
        }
        if version == 1 {
            let shifts = Part::read(reader)?;
            let journal = JournalPlace::Undivided {
                index: part,
                start: bytes.len() - reader.len(),
                shifts,
            };
            return Ok(Index { groups, journal });
        }
        let mut sections = Vec::new();
        for _ in 0..reader.try_get_u32()? {
            sections.push(SectionEntry {
                view: reader.try_get_u32()?,
                section: Part::read(reader)?,
                shifts: Part::read(reader)?,
            });
        }
        Ok(Index {
            groups,
            journal: JournalPlace::Sections(reader.to_vec(), sections),
        })
    }

    pub fn rows(&self) -> u64 {
        self.groups.iter().map(|group| u64::from(group.rows)).sum()
    }
}
