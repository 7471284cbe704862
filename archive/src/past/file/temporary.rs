//! Files that last for as long as they are read.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::Key;
use super::merge::merge_rows;
use super::stored::StoredFile;
use super::writer::FileWriter;
use crate::past::ArchiveError;
use crate::past::journal::Journal;
use crate::past::name::FileName;

const MOST_IN_MEMORY: usize = 64 << 10;

impl StoredFile {
    /// One whose bytes `write` gives. If they are many, they are kept in `folder`, under no name.
    pub fn temporary(
        name: FileName,
        folder: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Arc<StoredFile>, ArchiveError> {
        let mut content = tempfile::spooled_tempfile_in(MOST_IN_MEMORY, folder);
        let file = write(&mut content).and_then(|()| StoredFile::apart(name, content.into_inner()));
        file.map_err(ArchiveError::or_of("write", "a temporary file"))
    }

    /// One with the rows that some files have in some ranges of keys. It has the name of the first, and no journal.
    pub fn extract(
        files: &[Arc<StoredFile>],
        ranges: &[[Key; 2]],
        folder: &Path,
    ) -> Result<Arc<StoredFile>, ArchiveError> {
        StoredFile::temporary(files[0].name, folder, |out| {
            let mut file = FileWriter::new(out)?;
            merge_rows(files, ranges, &mut file, "")?;
            file.finish(&Journal::default())
        })
    }
}
