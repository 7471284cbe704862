//! Where an archive is, and which of those there is ours.
//!
//! Files are always written to a folder. With an object store that is a spool, from which they are uploaded.

mod bucket;
mod files;

use std::fs::{self, File, TryLockError};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

use parking_lot::Mutex;

use crate::past::ArchiveError;
use crate::past::name::LOGS;
use bucket::Bucket;
use files::is_plain;

pub use files::{Files, Listed, read_exactly};

/// Where an archive is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// In a folder.
    Folder(PathBuf),
    /// In a bucket of an object store, under a path that may be empty.
    Bucket(String, String),
}

impl FromStr for Location {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Location, &'static str> {
        const EXPECTED: &str = "expected a folder, or s3://BUCKET/PATH";
        match text.trim().split_once("://") {
            None if text.trim().is_empty()
                || text.trim().to_ascii_lowercase().starts_with("s3:") =>
            {
                Err(EXPECTED)
            }
            None => Ok(Location::Folder(text.into())),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => {
                let (bucket, path) = rest.split_once('/').unwrap_or((rest, ""));
                let steps: Vec<&str> = path.split('/').filter(|step| !step.is_empty()).collect();
                match (
                    is_plain(bucket),
                    steps.iter().all(|step| is_plain(&step.replace('=', ""))),
                ) {
                    (true, true) => Ok(Location::Bucket(bucket.into(), steps.join("/"))),
                    _ => Err(
                        "a bucket and its path take letters, digits, '.', '-' and '_'; credentials come from the environment",
                    ),
                }
            }
            Some(_) => Err(EXPECTED),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Folder(path) => path.display().fmt(f),
            Location::Bucket(bucket, path) => write!(f, "s3://{bucket}/{path}"),
        }
    }
}

/// Which of the archives at a location is meant.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// Its name, if one was given.
    pub name: Option<String>,
    /// That of this host, which is the usual name in a bucket.
    pub host: String,
    /// The folder under which a bucket's spool is.
    pub spool: PathBuf,
}

impl Identity {
    /// Reads a name.
    pub fn parse_name(text: &str) -> Result<String, &'static str> {
        Some(text.trim().into())
            .filter(|name: &String| is_plain(name))
            .ok_or("expected letters, digits, '.', '-' and '_', as in edge-1")
    }

    fn usual_name(&self, location: &Location) -> String {
        match location {
            Location::Bucket(..) if is_plain(&self.host) => self.host.clone(),
            _ => "default".into(),
        }
    }
}

/// What keeps a second writer out.
struct Claim {
    /// The folder of logs.
    lock: Mutex<File>,
    /// Daemons with different spools would not see each other's lock.
    _on_host: Option<UnixDatagram>,
}

pub struct Store {
    pub name: String,
    pub files: Arc<Files>,
    claim: Option<Claim>,
}

/// The folder that files are written to, and the bucket that they then go to.
fn connect(
    location: &Location,
    identity: &Identity,
) -> Result<(PathBuf, Option<Arc<Bucket>>), ArchiveError> {
    match location {
        Location::Folder(path) => Ok((path.clone(), None)),
        Location::Bucket(name, path) => {
            let bucket = Bucket::open(name, path).map_err(ArchiveError::of("use", location))?;
            Ok((
                identity
                    .spool
                    .join(format!("{name}-{:08x}", bucket.fingerprint)),
                Some(Arc::new(bucket)),
            ))
        }
    }
}

/// A spool may be in a folder that all users share, where another could have made it first.
fn make_private(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o750)
        .create(folder)?;
    let is_ours =
        fs::symlink_metadata(folder)?.uid() == tempfile::tempfile_in(folder)?.metadata()?.uid();
    if is_ours {
        Ok(())
    } else {
        Err(io::Error::other("it belongs to another user"))
    }
}

impl Store {
    pub fn open(location: &Location, identity: &Identity) -> Result<Store, ArchiveError> {
        let (root, bucket) = connect(location, identity)?;
        let names =
            Files::names(&root, bucket.as_deref()).map_err(ArchiveError::of("list", location))?;
        let (usual, listed) = (identity.usual_name(location), names.join(", "));
        let chosen = match (&identity.name, &names[..]) {
            (_, []) => Err(format!(
                "there is no archive at {location}; `ribstream import` makes one, and so does a daemon with a feed"
            )),
            (Some(name), _) if names.contains(name) => Ok(name),
            (Some(name), _) => Err(format!(
                "{location} has no archive named {name:?}, but {listed}"
            )),
            (None, [only]) => Ok(only),
            (None, _) if names.contains(&usual) => Ok(&usual),
            (None, _) => Err(format!(
                "{location} has several archives ({listed}); name one with --archive-name"
            )),
        };
        let name = chosen.map_err(ArchiveError::Setup)?.clone();
        Ok(Store {
            files: Arc::new(Files::new(root, &name, bucket)),
            name,
            claim: None,
        })
    }

    /// `None` if another process has it.
    fn try_claim(files: &Files, bucket: Option<&Bucket>, name: &str) -> io::Result<Option<Claim>> {
        let on_host = bucket.map(|bucket| {
            let name = format!(
                "ribstream-archive-{:08x}-{:08x}",
                bucket.fingerprint,
                crc32fast::hash(name.as_bytes())
            );
            UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(name)?)
        });
        let on_host = match on_host.transpose() {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Ok(None),
            other => other?,
        };
        files.make_folders()?;
        let lock = File::open(files.folder(LOGS))?;
        match lock.try_lock() {
            Ok(()) => files.remove_leftovers().map(|()| {
                Some(Claim {
                    lock: Mutex::new(lock),
                    _on_host: on_host,
                })
            }),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn claim(location: &Location, identity: &Identity) -> Result<Store, ArchiveError> {
        let (root, bucket) = connect(location, identity)?;
        if bucket.is_some() {
            make_private(&identity.spool).map_err(ArchiveError::of(
                "keep a spool in",
                identity.spool.display(),
            ))?;
        }
        let name = identity
            .name
            .clone()
            .unwrap_or_else(|| identity.usual_name(location));
        let files = Files::new(root.clone(), &name, bucket.clone());
        match Store::try_claim(&files, bucket.as_deref(), &name)
            .map_err(ArchiveError::of("write to", root.display()))?
        {
            None => Err(ArchiveError::Setup(format!(
                "another ribstream writes to {location} as {name:?}; give each its own --archive-name"
            ))),
            claim => Ok(Store {
                name,
                files: Arc::new(files),
                claim,
            }),
        }
    }

    /// Makes its folders again and claims them, if they were removed.
    pub fn mend_folders(&self) -> io::Result<()> {
        let Some(claim) = &self.claim else {
            return Ok(());
        };
        self.files.make_folders()?;
        let folder = File::open(self.files.folder(LOGS))?;
        let mut lock = claim.lock.lock();
        if folder.metadata()?.ino() != lock.metadata()?.ino() {
            folder
                .try_lock()
                .map_err(|_| io::Error::other("another ribstream has claimed its folder"))?;
            *lock = folder;
        }
        Ok(())
    }

    /// Whether this process alone writes to it, and so knows all that is there.
    pub fn is_claimed(&self) -> bool {
        self.claim.is_some()
    }
}
