//! Reads one table as it was: a moment ago by undoing changes, or long ago from what is stored.

mod changed;
mod recalled;
mod undone;
mod window;

use std::io;

pub(crate) use recalled::Recalled;
pub(crate) use undone::{Present, Undone};

use crate::attrs::AttrPages;
use crate::table::{Probe, Sighting, Stretch, Table};
use crate::{AttrId, Attrs, Destination, Path, Prefix, Span};

/// Why a table can no longer be read as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Lost {
    /// The changes since took more room than there is.
    #[error("the table has changed more since than there is room to keep")]
    NoRoom,
    /// Those that were spilled cannot be read back.
    #[error("the changes since cannot be read back: {0}")]
    Unreadable(String),
    /// What is stored of a past time cannot be read. The text says why, and names the file.
    #[error("{0}")]
    Stored(String),
    /// The snapshot was taken for its counters alone.
    #[error("the snapshot has no paths of this family")]
    NoPaths,
}

impl From<io::Error> for Lost {
    fn from(error: io::Error) -> Lost {
        Lost::Unreadable(error.to_string())
    }
}

/// The methods are described at [`Undone`].
#[allow(
    clippy::large_enum_variant,
    reason = "the large one is that of every live reply"
)]
pub(crate) enum Past {
    Undone(Undone),
    Recalled(Box<Recalled>),
}

impl Past {
    #[inline(always)]
    fn undone(&self) -> Option<&Undone> {
        match self {
            Past::Undone(undone) => Some(undone),
            Past::Recalled(_) => None,
        }
    }

    pub fn resume(&mut self, present: Present, pages: &AttrPages) -> Result<bool, Lost> {
        match self {
            Past::Undone(undone) => undone.resume(present, pages),
            Past::Recalled(_) => Ok(false),
        }
    }

    pub fn pause(&mut self) -> bool {
        match self {
            Past::Undone(undone) => undone.pause(),
            Past::Recalled(_) => false,
        }
    }

    pub fn copied_attrs(&self, id: AttrId) -> Option<Attrs<'_>> {
        match self {
            Past::Undone(undone) => undone.copied_attrs(id),
            Past::Recalled(recalled) => recalled.attrs(id),
        }
    }

    pub fn table(&self) -> Option<&dyn Table> {
        self.undone()?.table()
    }

    pub fn prepare(&mut self, span: Span, pages: &AttrPages) -> Result<Span, Lost> {
        match self {
            Past::Undone(undone) => undone.prepare(span, pages),
            Past::Recalled(recalled) => recalled.prepare(span),
        }
    }

    pub fn learn_changes(&mut self, lookups: usize) -> Result<bool, Lost> {
        match self {
            Past::Undone(undone) => undone.learn_changes(lookups),
            Past::Recalled(_) => Ok(false),
        }
    }

    pub fn may_have_changed(&self, target: Prefix, least: u8) -> bool {
        self.undone()
            .is_none_or(|undone| undone.may_have_changed(target.into(), least))
    }

    pub fn first_changed(&self, span: Span) -> Option<Destination> {
        self.undone()?.first_changed(span)
    }

    pub fn unchanged_stretch(&self, span: Span) -> Option<Stretch<'_>> {
        self.undone()?.unchanged_stretch(span)
    }

    pub fn read(&self, span: Span, enough: usize, paths: &mut Vec<Path>) -> Span {
        match self {
            Past::Undone(undone) => undone.read(span, enough, paths),
            Past::Recalled(recalled) => recalled.read(span, enough, paths),
        }
    }

    pub fn search(&self, span: Span, probe: &dyn Probe) -> Sighting {
        match self {
            Past::Undone(undone) => undone.search(span, |table, span| table.search(span, probe)),
            Past::Recalled(recalled) => recalled.search(span, probe),
        }
    }

    /// The same with a search of the present table's own. A stored table is not searched, and may match anywhere.
    pub fn search_table(
        &self,
        span: Span,
        search: &impl Fn(&dyn Table, Span) -> Sighting,
    ) -> Sighting {
        match self {
            Past::Undone(undone) => undone.search(span, search),
            Past::Recalled(_) => Sighting::Found(span.first),
        }
    }

    pub fn longest_match(
        &mut self,
        target: Destination,
        pages: &AttrPages,
    ) -> Result<Option<Destination>, Lost> {
        match self {
            Past::Undone(undone) => undone.longest_match(target, pages),
            Past::Recalled(recalled) => recalled.longest_match(target),
        }
    }
}
