//! Reads the journal of a file, a section at a time.

use rib::Time;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::index::{JournalPlace, Part, SectionEntry};
use super::stored::StoredFile;
use crate::past::ArchiveError;
use crate::past::journal::{
    Counter, Dated, Event, Journal, JournalWriter, Section, Sections, Shifts,
};

/// Sections are fetched so many bytes at once, since each request to a bucket takes long.
const READ_AHEAD_BYTES: u64 = 128 << 10;

/// A journal of format 1.
#[derive(Deserialize)]
struct Undivided {
    events: Vec<(u64, Event)>,
    counters: Vec<(Counter, i64)>,
}

enum Form<'a> {
    Sections(&'a [u8], &'a [SectionEntry]),
    /// One of format 1, which has to be read as a whole.
    Divided(Journal),
}

pub struct JournalReader<'a> {
    file: &'a StoredFile,
    form: Form<'a>,
    /// The bytes that were last fetched, with their offset.
    fetched: (u64, Vec<u8>),
}

impl StoredFile {
    fn parse<T: DeserializeOwned>(&self, compressed: &[u8]) -> Result<T, ArchiveError> {
        serde_json::from_slice(&self.decompress(compressed)?).map_err(|cause| self.damaged(cause))
    }

    fn divide(&self, undivided: Undivided, shifts: &[u8]) -> Result<Journal, ArchiveError> {
        let mut writer = JournalWriter::default();
        for (time, event) in undivided.events {
            writer.add_event(Time(time), event);
        }
        let counters = Vec::from_iter(
            undivided
                .counters
                .iter()
                .map(|&(counter, _)| writer.counter(counter)),
        );
        if self.name.is_table() {
            for (&counter, &(_, count)) in counters.iter().zip(&undivided.counters) {
                writer.shift(self.name.start, counter, count);
            }
        }
        for (time, number, by) in Shifts::new(shifts) {
            let counter = counters
                .get(number)
                .ok_or_else(|| self.damaged("a counter is not known"))?;
            writer.shift(time, *counter, by);
        }
        Ok(writer.finish())
    }

    pub fn journal(&self) -> Result<JournalReader<'_>, ArchiveError> {
        let form = match self.index()?.journal {
            JournalPlace::Sections(ref directory, ref sections) => {
                Form::Sections(directory, sections)
            }
            JournalPlace::Undivided {
                index,
                start,
                shifts,
            } => {
                let undivided = self.parse(&self.read_part(index)?[start..])?;
                Form::Divided(self.divide(undivided, &self.decompress(&self.read_part(shifts)?)?)?)
            }
        };
        Ok(JournalReader {
            file: self,
            form,
            fetched: (0, Vec::new()),
        })
    }
}

impl JournalReader<'_> {
    pub fn directory(&self) -> Result<Vec<Dated>, ArchiveError> {
        match &self.form {
            Form::Sections(directory, _) => self.file.parse(directory),
            Form::Divided(journal) => Ok(journal.directory.clone()),
        }
    }

    /// The views that have a section, as far as they are wanted.
    pub fn views(&self, wanted: &Sections) -> Vec<u32> {
        let mut views: Vec<u32> = match &self.form {
            Form::Sections(_, sections) => sections.iter().map(|entry| entry.view).collect(),
            Form::Divided(journal) => journal.sections.keys().copied().collect(),
        };
        views.retain(|&view| wanted.has(view));
        views
    }

    fn fetched_part(&self, part: Part) -> Option<&[u8]> {
        let (offset, bytes) = &self.fetched;
        let start = part.offset.checked_sub(*offset)? as usize;
        bytes
            .get(start..)?
            .get(..part.bytes as usize)
            .filter(|bytes| crc32fast::hash(bytes) == part.checksum)
    }

    /// The compressed bytes of a part of a view's section. `None` if it has none.
    fn fetch(
        &mut self,
        sections: &[SectionEntry],
        view: u32,
        choose: fn(&SectionEntry) -> Part,
    ) -> Result<Option<Vec<u8>>, ArchiveError> {
        let Ok(place) = sections.binary_search_by_key(&view, |entry| entry.view) else {
            return Ok(None);
        };
        let part = choose(&sections[place]);
        if self.fetched_part(part).is_none() && u64::from(part.bytes) < READ_AHEAD_BYTES {
            let bytes = self
                .file
                .bytes
                .saturating_sub(part.offset)
                .min(READ_AHEAD_BYTES);
            self.fetched = (part.offset, self.file.read(part.offset, bytes)?);
        }
        self.fetched_part(part)
            .map_or_else(|| self.file.read_part(part), |bytes| Ok(bytes.into()))
            .map(Some)
    }

    pub fn section(&mut self, view: u32) -> Result<Section, ArchiveError> {
        let section = match self.form {
            Form::Sections(_, sections) => self
                .fetch(sections, view, |entry| entry.section)?
                .map(|bytes| self.file.parse(&bytes))
                .transpose()?,
            Form::Divided(ref journal) => journal
                .sections
                .get(&view)
                .map(|(section, _)| section.clone()),
        };
        Ok(section.unwrap_or_default())
    }

    /// The bytes of a view's [`Shifts`].
    pub fn shifts(&mut self, view: u32) -> Result<Vec<u8>, ArchiveError> {
        let shifts = match self.form {
            Form::Sections(_, sections) => self
                .fetch(sections, view, |entry| entry.shifts)?
                .map(|bytes| self.file.decompress(&bytes))
                .transpose()?,
            Form::Divided(ref journal) => journal
                .sections
                .get(&view)
                .map(|(_, shifts)| shifts.clone()),
        };
        Ok(shifts.unwrap_or_default())
    }
}
