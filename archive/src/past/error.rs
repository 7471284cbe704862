//! What can go wrong with an archive.

use std::io;

use rib::{Lost, Time};

/// Each names the file or the time that it is about.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ArchiveError {
    /// Somebody else has removed files of a writer.
    #[error(
        "files were removed or cut short, and what they held is lost: {count} in all, the first {first}"
    )]
    Removed {
        /// How many.
        count: usize,
        /// Its path in the archive.
        first: String,
    },
    #[error("{file} is damaged: {cause}")]
    Damaged { file: String, cause: String },
    #[error(
        "{file} has format version {version}, and this release reads up to {}",
        super::VERSION
    )]
    Newer { file: String, version: u32 },
    #[error("{0} is not there, perhaps since it was merged or has expired; ask again")]
    Missing(String),
    #[error("cannot {action} {file}: {cause}")]
    Access {
        action: &'static str,
        file: String,
        cause: io::Error,
    },
    #[error("{0}")]
    Setup(String),
    #[error("the archive is empty")]
    Empty,
    #[error("{asked} is before the archive, which begins at {begins}")]
    Before { asked: Time, begins: Time },
    #[error("the archive has no whole table from {0} or before that can be read{1}")]
    NoTable(Time, String),
    #[error("the archive no longer has the changes that this page goes on from")]
    Expired,
    #[error(transparent)]
    Refused(#[from] query::Refusal),
}

impl ArchiveError {
    /// For `map_err`.
    pub(super) fn of(
        action: &'static str,
        file: impl ToString,
    ) -> impl FnOnce(io::Error) -> ArchiveError {
        move |cause| ArchiveError::Access {
            action,
            file: file.to_string(),
            cause,
        }
    }

    /// The same, unless the cause is the error of a file that was read meanwhile.
    pub(super) fn or_of(
        action: &'static str,
        file: impl ToString,
    ) -> impl FnOnce(io::Error) -> ArchiveError {
        move |cause| {
            cause
                .downcast()
                .unwrap_or_else(ArchiveError::of(action, file))
        }
    }

    pub(super) fn is_not_found(&self) -> bool {
        match self {
            ArchiveError::Access { cause, .. } => cause.kind() == io::ErrorKind::NotFound,
            other => matches!(other, ArchiveError::Missing(_)),
        }
    }
}

impl From<ArchiveError> for Lost {
    fn from(error: ArchiveError) -> Lost {
        Lost::Stored(error.to_string())
    }
}

/// So that it passes through what writes a file.
impl From<ArchiveError> for io::Error {
    fn from(error: ArchiveError) -> io::Error {
        io::Error::other(error)
    }
}
