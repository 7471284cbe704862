//! Writes row groups, and then all that comes behind them.

use std::io::{self, Write};

use columnar::{Footer, MAGIC};

use super::index::{FORMAT_KEY, GroupEntry, INDEX_KEY, Index, Part};
use super::{EncodedGroup, schema};
use crate::past::VERSION;
use crate::past::journal::Journal;

pub struct FileWriter<W> {
    out: W,
    offset: u64,
    footer: Footer,
    groups: Vec<GroupEntry>,
}

impl<W: Write> FileWriter<W> {
    pub fn new(mut out: W) -> io::Result<FileWriter<W>> {
        out.write_all(&MAGIC)?;
        Ok(FileWriter {
            out,
            offset: MAGIC.len() as u64,
            footer: Footer::new(schema::fields()),
            groups: Vec::new(),
        })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<Part> {
        let part = Part {
            offset: self.offset,
            bytes: bytes.len() as u32,
            checksum: crc32fast::hash(bytes),
        };
        self.out.write_all(bytes)?;
        self.offset += bytes.len() as u64;
        Ok(part)
    }

    pub fn add(&mut self, groups: impl IntoIterator<Item = EncodedGroup>) -> io::Result<()> {
        for EncodedGroup {
            group,
            rows,
            keys: [first, last],
        } in groups
        {
            let part = self.write(group.bytes())?;
            self.footer.add(&group, part.offset);
            self.groups.push(GroupEntry {
                part,
                rows: rows as u32,
                first,
                last,
            });
        }
        Ok(())
    }

    pub fn finish(mut self, journal: &Journal, shifts: &[u8]) -> io::Result<()> {
        let tally = self.write(&zstd::bulk::compress(shifts, 1)?)?;
        let journal = zstd::bulk::compress(&serde_json::to_vec(journal)?, 1)?;
        let index = Index {
            groups: std::mem::take(&mut self.groups),
            tally,
            journal,
        };
        let (place, mut end) = (self.write(&index.to_bytes())?, Vec::new());
        self.footer.write(
            &mut end,
            &[
                (FORMAT_KEY, &VERSION.to_string()),
                (INDEX_KEY, &place.text()),
            ],
        );
        self.out.write_all(&end)?;
        self.out.flush()
    }
}
