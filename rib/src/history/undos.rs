//! Undo records of one table as they are kept. What only some families have is apart, so that unicast pays nothing for it.

use super::log::Undo;
use crate::best::Grade;
use crate::{AttrId, Destination, Family, Label, Path, PeerId, Prefix, Validity};

#[derive(Clone, Copy)]
struct Common {
    version: u64,
    ip: Prefix,
    peer: PeerId,
    path_id: u32,
    attrs: AttrId,
    updated: u32,
    prefix_version: u32,
    validity: Validity,
    is_stale: bool,
    grade: Grade,
}

/// In order of time.
#[derive(Clone, Default)]
pub(super) struct Undos {
    common: Vec<Common>,
    /// One for each, or none in unicast.
    further: Vec<(Destination, Label)>,
}

impl Undos {
    /// The bytes of one record.
    pub fn record_bytes(family: Family) -> usize {
        size_of::<Common>()
            + if family.is_unicast() {
                0
            } else {
                size_of::<(Destination, Label)>()
            }
    }

    pub fn push(&mut self, &Undo { old, version }: &Undo) {
        let Path {
            prefix,
            peer,
            path_id,
            attrs,
            label,
            updated,
            validity,
            is_stale,
            grade,
            prefix_version,
        } = old;
        let ip = prefix.ip();
        self.common.push(Common {
            version,
            ip,
            peer,
            path_id,
            attrs,
            updated,
            prefix_version,
            validity,
            is_stale,
            grade,
        });
        if !prefix.family().is_unicast() {
            self.further.push((prefix, label));
        }
    }

    pub fn len(&self) -> usize {
        self.common.len()
    }

    pub fn is_empty(&self) -> bool {
        self.common.is_empty()
    }

    pub fn prefix(&self, at: usize) -> Destination {
        self.further
            .get(at)
            .map_or_else(|| self.common[at].ip.into(), |&(prefix, _)| prefix)
    }

    pub fn get(&self, at: usize) -> Undo {
        let Common {
            version,
            ip,
            peer,
            path_id,
            attrs,
            updated,
            prefix_version,
            validity,
            is_stale,
            grade,
        } = self.common[at];
        let (prefix, label) = self
            .further
            .get(at)
            .copied()
            .unwrap_or_else(|| (ip.into(), Label::NONE));
        Undo {
            old: Path {
                prefix,
                peer,
                path_id,
                attrs,
                label,
                updated,
                validity,
                is_stale,
                grade,
                prefix_version,
            },
            version,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Undo> {
        (0..self.len()).map(|at| self.get(at))
    }

    /// The version of the latest.
    pub fn version(&self) -> Option<u64> {
        self.common.last().map(|last| last.version)
    }

    /// The places of those after a version.
    pub fn since(&self, version: u64) -> std::ops::Range<usize> {
        self.common.partition_point(|undo| undo.version <= version)..self.len()
    }

    pub fn shrink_to_fit(&mut self) {
        self.common.shrink_to_fit();
        self.further.shrink_to_fit();
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.common) + size_of_val(&*self.further)
    }
}

impl Extend<Undo> for Undos {
    fn extend<I: IntoIterator<Item = Undo>>(&mut self, undos: I) {
        undos.into_iter().for_each(|undo| self.push(&undo));
    }
}
