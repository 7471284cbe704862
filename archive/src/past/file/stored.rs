//! A file that is whole, wherever it is. Every part of it is checked as it is read.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use tempfile::SpooledData;

use super::index::{FORMAT_KEY, INDEX_KEY, Index, Part, TAIL_BYTES, value_of};
use crate::past::name::FileName;
use crate::past::store::Files;
use crate::past::{ArchiveError, VERSION};

/// More than this is taken for damage, and not allocated.
const MOST_PART_BYTES: u64 = 1 << 30;

enum Place {
    Store(Arc<Files>),
    /// It is no part of the archive, or not yet.
    Memory(Vec<u8>),
    /// The same for a larger one.
    Open(File),
}

pub struct StoredFile {
    pub name: FileName,
    pub bytes: u64,
    /// Whether it has yet to be uploaded.
    pub is_waiting: AtomicBool,
    /// Whether a reader has not found it. Only a new listing tells whether it is gone.
    pub is_missed: AtomicBool,
    place: Place,
    index: OnceLock<Index>,
    /// What a reader has found wrong with it. Later ones leave it out.
    damage: OnceLock<String>,
}

impl StoredFile {
    fn at(place: Place, name: FileName, bytes: u64, is_waiting: bool) -> Arc<StoredFile> {
        Arc::new(StoredFile {
            name,
            bytes,
            is_waiting: is_waiting.into(),
            is_missed: false.into(),
            place,
            index: OnceLock::new(),
            damage: OnceLock::new(),
        })
    }

    pub fn new(
        files: &Arc<Files>,
        name: FileName,
        bytes: u64,
        is_waiting: bool,
    ) -> Arc<StoredFile> {
        StoredFile::at(Place::Store(files.clone()), name, bytes, is_waiting)
    }

    /// One that is no part of the archive, or not yet.
    pub fn apart(name: FileName, content: SpooledData) -> io::Result<Arc<StoredFile>> {
        let (bytes, place) = match content {
            SpooledData::InMemory(content) => (
                content.get_ref().len() as u64,
                Place::Memory(content.into_inner()),
            ),
            SpooledData::OnDisk(file) => (file.metadata()?.len(), Place::Open(file)),
        };
        Ok(StoredFile::at(place, name, bytes, false))
    }

    pub fn is_waiting(&self) -> bool {
        self.is_waiting.load(Ordering::Relaxed)
    }

    /// How replies name it. They do not tell where the archive is.
    fn shown(&self) -> String {
        match &self.place {
            Place::Store(files) => files.relative(self.name.folder(), &self.name),
            Place::Memory(_) | Place::Open(_) => self.name.to_string(),
        }
    }

    /// What is wrong with it, as far as is known.
    pub fn damage(&self) -> Option<ArchiveError> {
        self.damage.get().map(|cause| ArchiveError::Damaged {
            file: self.shown(),
            cause: cause.clone(),
        })
    }

    /// Notes that it is damaged.
    pub fn damaged(&self, cause: impl ToString) -> ArchiveError {
        let error = ArchiveError::Damaged {
            file: self.shown(),
            cause: cause.to_string(),
        };
        if self.damage.set(cause.to_string()).is_ok() {
            tracing::warn!("in the archive, {error}; replies about its time will say so");
        }
        error
    }

    pub(super) fn read(&self, offset: u64, bytes: u64) -> Result<Vec<u8>, ArchiveError> {
        let end = offset
            .checked_add(bytes)
            .filter(|&end| end <= self.bytes && bytes <= MOST_PART_BYTES);
        let end = end.ok_or_else(|| self.damaged("a part lies beyond its end"))?;
        match &self.place {
            Place::Memory(content) => Ok(content[offset as usize..end as usize].into()),
            Place::Open(file) => {
                let mut content = vec![0; bytes as usize];
                file.read_exact_at(&mut content, offset)
                    .map_err(ArchiveError::of("read", self.shown()))?;
                Ok(content)
            }
            Place::Store(files) => files
                .read(&self.name, offset..end)
                .map_err(|cause| match cause.kind() {
                    std::io::ErrorKind::NotFound => {
                        self.is_missed.store(true, Ordering::Relaxed);
                        ArchiveError::Missing(self.shown())
                    }
                    std::io::ErrorKind::UnexpectedEof => self.damaged("it is cut short"),
                    _ => ArchiveError::of("read", self.shown())(cause),
                }),
        }
    }

    pub(super) fn read_part(&self, part: Part) -> Result<Vec<u8>, ArchiveError> {
        let mut bytes = self.read(part.offset, part.bytes.into())?;
        // The fault may be of the way here, and not of the file.
        if crc32fast::hash(&bytes) == part.checksum {
            return Ok(bytes);
        }
        bytes = self.read(part.offset, part.bytes.into())?;
        if crc32fast::hash(&bytes) != part.checksum {
            return Err(self.damaged(format_args!(
                "the checksum of the bytes at offset {} is wrong",
                part.offset
            )));
        }
        Ok(bytes)
    }

    pub(super) fn decompress(&self, compressed: &[u8]) -> Result<Vec<u8>, ArchiveError> {
        let mut plain = Vec::new();
        let read = zstd::Decoder::with_buffer(compressed)
            .and_then(|all| all.take(MOST_PART_BYTES).read_to_end(&mut plain));
        read.map(|_| plain).map_err(|cause| self.damaged(cause))
    }

    pub fn index(&self) -> Result<&Index, ArchiveError> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let tail = self.read(
            self.bytes.saturating_sub(TAIL_BYTES),
            self.bytes.min(TAIL_BYTES),
        )?;
        let version = value_of(&tail, FORMAT_KEY).and_then(|text| text.parse().ok());
        let index = match (version, value_of(&tail, INDEX_KEY).and_then(Part::parse)) {
            (Some(version), _) if version > VERSION => {
                return Err(ArchiveError::Newer {
                    file: self.shown(),
                    version,
                });
            }
            (Some(version), Some(part)) => Index::read(&self.read_part(part)?, part, version)
                .map_err(|cause| self.damaged(cause))?,
            _ => return Err(self.damaged("it does not end as a file of an archive does")),
        };
        Ok(self.index.get_or_init(|| index))
    }
}
