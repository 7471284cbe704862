//! The files of one archive, in its folder and in its bucket.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::bucket::Bucket;
use crate::past::name::{CHANGES, Content, EVENTS, FileName, LOGS, TABLES};

const PARTIAL: &str = "partial";
const PAUSES_AFTER_NOT_FOUND: [Duration; 2] =
    [Duration::from_millis(10), Duration::from_millis(100)];

/// A file, and its size.
pub type Listed = (FileName, u64);

pub struct Files {
    root: PathBuf,
    name: String,
    bucket: Option<Arc<Bucket>>,
}

fn unless_missing<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(T::default())
        } else {
            Err(error)
        }
    })
}

/// It does not zero its buffer first, for which the allocator would ask the kernel.
pub fn read_exactly(source: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    source.take(length).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == length {
        Ok(bytes)
    } else {
        Err(ErrorKind::UnexpectedEof.into())
    }
}

/// The names and sizes of what a folder has.
fn entries(folder: &Path) -> io::Result<Vec<(String, u64)>> {
    let mut found = Vec::new();
    for entry in unless_missing(fs::read_dir(folder).map(Some))?
        .into_iter()
        .flatten()
    {
        let entry = entry?;
        let bytes =
            unless_missing(fs::metadata(entry.path()).map(|metadata| Some(metadata.len())))?;
        found.extend(entry.file_name().into_string().ok().zip(bytes));
    }
    Ok(found)
}

fn ours(entries: Vec<(String, u64)>, folder: &str) -> impl Iterator<Item = Listed> {
    let named = entries
        .into_iter()
        .filter_map(|(name, bytes)| Some((FileName::parse(&name)?, bytes)));
    named.filter(move |(name, _)| folder == EVENTS || name.folder() == folder)
}

impl Files {
    pub(super) fn new(root: PathBuf, name: &str, bucket: Option<Arc<Bucket>>) -> Files {
        Files {
            root,
            name: name.into(),
            bucket,
        }
    }

    /// Those of the archives at a location.
    pub(super) fn names(root: &Path, bucket: Option<&Bucket>) -> io::Result<Vec<String>> {
        let mut names: BTreeSet<String> = entries(&root.join(TABLES))?
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        names.extend(
            bucket
                .map(|bucket| bucket.folders(TABLES))
                .transpose()?
                .into_iter()
                .flatten(),
        );
        Ok(names.into_iter().filter(|name| is_plain(name)).collect())
    }

    pub fn has_bucket(&self) -> bool {
        self.bucket.is_some()
    }

    pub fn folder(&self, folder: &str) -> PathBuf {
        self.root.join(folder).join(&self.name)
    }

    /// Its path within the archive's location.
    pub fn relative(&self, folder: &str, name: &FileName) -> String {
        format!("{folder}/{}/{name}", self.name)
    }

    pub fn path(&self, name: &FileName) -> PathBuf {
        self.root.join(self.relative(name.folder(), name))
    }

    /// Makes those that it lacks.
    pub(super) fn make_folders(&self) -> io::Result<()> {
        [LOGS, TABLES, CHANGES, EVENTS]
            .into_iter()
            .try_for_each(|folder| fs::create_dir_all(self.folder(folder)))
    }

    /// Whether a file in its folder has its twin in `events`.
    pub fn has_twin(&self, name: &FileName) -> bool {
        self.root.join(self.relative(EVENTS, name)).exists()
    }

    /// Removes the twin of a file from its folder.
    pub fn remove_twin(&self, name: &FileName) -> io::Result<()> {
        unless_missing(fs::remove_file(self.root.join(self.relative(EVENTS, name))))
    }

    /// Removes what a process left that was killed while it wrote a file.
    pub(super) fn remove_leftovers(&self) -> io::Result<()> {
        for (name, _) in entries(&self.folder(LOGS))?
            .into_iter()
            .filter(|(name, _)| name.ends_with(PARTIAL))
        {
            fs::remove_file(self.folder(LOGS).join(name))?;
        }
        for (name, _) in ours(entries(&self.folder(EVENTS))?, EVENTS)
            .filter(|(name, _)| !self.path(name).exists())
        {
            self.remove_twin(&name)?;
        }
        Ok(())
    }

    pub fn logs(&self) -> io::Result<Vec<Listed>> {
        let mut logs: Vec<Listed> = ours(entries(&self.folder(LOGS))?, LOGS).collect();
        logs.sort_unstable();
        Ok(logs)
    }

    /// The tables and changes in its folder.
    pub fn in_folder(&self) -> io::Result<Vec<Listed>> {
        let [tables, changes] = [TABLES, CHANGES]
            .map(|folder| Ok::<_, io::Error>(ours(entries(&self.folder(folder))?, folder)));
        Ok(tables?.chain(changes?).collect())
    }

    /// Those in its bucket.
    pub fn in_bucket(&self) -> io::Result<Vec<Listed>> {
        let Some(bucket) = &self.bucket else {
            return Ok(Vec::new());
        };
        let list = |folder| {
            Ok::<_, io::Error>(ours(
                bucket.list(&format!("{folder}/{}", self.name))?,
                folder,
            ))
        };
        Ok(list(TABLES)?.chain(list(CHANGES)?).collect())
    }

    pub fn read(&self, name: &FileName, range: Range<u64>) -> io::Result<Vec<u8>> {
        match (File::open(self.path(name)), &self.bucket) {
            (Err(error), Some(bucket)) if error.kind() == ErrorKind::NotFound => {
                let path = self.relative(name.folder(), name);
                let mut outcome = bucket.read(&path, range.clone());
                // A proxy may say "not found" in passing.
                for pause in PAUSES_AFTER_NOT_FOUND {
                    if outcome
                        .as_ref()
                        .is_err_and(|error| error.kind() == ErrorKind::NotFound)
                    {
                        std::thread::sleep(pause);
                        outcome = bucket.read(&path, range.clone());
                    }
                }
                outcome
            }
            (file, _) => {
                let mut file = file?;
                file.seek(io::SeekFrom::Start(range.start))?;
                read_exactly(&mut file, range.end - range.start)
            }
        }
    }

    /// Writes a file where no engine looks.
    fn draft(
        &self,
        name: String,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<tempfile::TempPath> {
        let path =
            tempfile::TempPath::try_from_path(self.folder(LOGS).join(format!("{name}.{PARTIAL}")))?;
        let mut file = BufWriter::with_capacity(256 << 10, File::create(&path)?);
        write(&mut file)?;
        file.into_inner()?.sync_data()?;
        Ok(path)
    }

    /// Adds a file, and its twin in `events`, which is made from it. Returns its size.
    pub fn add(
        &self,
        name: &FileName,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
        write_twin: impl FnOnce(File, &mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<u64> {
        self.make_folders()?;
        let draft = self.draft(name.to_string(), write)?;
        let twin = self.draft(format!("{name}.{EVENTS}"), |out| {
            write_twin(File::open(&draft)?, out)
        })?;
        let bytes = fs::metadata(&draft)?.len();
        twin.persist(self.root.join(self.relative(EVENTS, name)))?;
        draft.persist(self.path(name))?;
        // What it was made from is about to be removed.
        File::open(self.folder(name.folder()))?.sync_all()?;
        Ok(bytes)
    }

    /// Moves a file from the spool to the bucket. Its twin goes second, so that it never tells of what is not there.
    pub fn upload(&self, name: &FileName) -> io::Result<()> {
        let Some(bucket) = &self.bucket else {
            return Ok(());
        };
        let paths = [name.folder(), EVENTS].map(|folder| self.relative(folder, name));
        for path in &paths {
            if let Some(file) = unless_missing(File::open(self.root.join(path)).map(Some))? {
                bucket.write(path, file)?;
            }
        }
        paths
            .iter()
            .rev()
            .try_for_each(|path| unless_missing(fs::remove_file(self.root.join(path))))
    }

    pub fn remove(&self, name: &FileName) -> io::Result<()> {
        if name.content == Content::Log {
            return unless_missing(fs::remove_file(self.path(name)));
        }
        for path in [EVENTS, name.folder()].map(|folder| self.relative(folder, name)) {
            self.bucket
                .iter()
                .try_for_each(|bucket| unless_missing(bucket.remove(&path)))?;
            unless_missing(fs::remove_file(self.root.join(path)))?;
        }
        Ok(())
    }
}

/// Engines skip a folder whose name begins with a dot or an underscore.
pub(super) fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.len() <= 128
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
}
