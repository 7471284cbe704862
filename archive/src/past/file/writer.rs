//! Writes row groups, and then all that comes behind them.

use std::io::{self, Write};

use columnar::{Footer, MAGIC};

use super::group_writer::EncodedGroup;
use super::index::{FORMAT_KEY, GroupEntry, INDEX_KEY, Index, Part, SectionEntry};
use super::{REFRESHES, schema};
use crate::past::VERSION;
use crate::past::journal::{Journal, Section};

pub struct FileWriter<W> {
    out: W,
    offset: u64,
    footer: Footer,
    groups: Vec<GroupEntry>,
    sections: Vec<SectionEntry>,
}

impl<W: Write> FileWriter<W> {
    pub fn new(mut out: W) -> io::Result<FileWriter<W>> {
        out.write_all(&MAGIC)?;
        Ok(FileWriter {
            out,
            offset: MAGIC.len() as u64,
            footer: Footer::new(schema::fields()),
            groups: Vec::new(),
            sections: Vec::new(),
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
            if first.0 < REFRESHES {
                self.footer.add(&group, part.offset);
            }
            self.groups.push(GroupEntry {
                part,
                rows: rows as u32,
                first,
                last,
            });
        }
        Ok(())
    }

    /// Sections come after all groups, in order of their views.
    pub fn add_section(&mut self, view: u32, section: &Section, shifts: &[u8]) -> io::Result<()> {
        let section = self.write(&zstd::bulk::compress(&serde_json::to_vec(section)?, 1)?)?;
        let shifts = self.write(&zstd::bulk::compress(shifts, 1)?)?;
        self.sections.push(SectionEntry {
            view,
            section,
            shifts,
        });
        Ok(())
    }

    pub fn finish(mut self, journal: &Journal) -> io::Result<()> {
        for (&view, (section, shifts)) in &journal.sections {
            self.add_section(view, section, shifts)?;
        }
        let directory = zstd::bulk::compress(&serde_json::to_vec(&journal.directory)?, 1)?;
        let index = self.write(&Index::to_bytes(&self.groups, &self.sections, &directory))?;
        let mut end = Vec::new();
        self.footer.write(
            &mut end,
            &[
                (FORMAT_KEY, &VERSION.to_string()),
                (INDEX_KEY, &index.text()),
            ],
        );
        self.out.write_all(&end)?;
        self.out.flush()
    }
}
