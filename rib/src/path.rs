//! One path, as it is passed around. The table stores it more tightly.

use crate::best::Grade;
use crate::{AttrId, Destination, Label, PeerId, Validity};

/// What tells one path of a table from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathKey {
    /// The destination.
    pub prefix: Destination,
    /// Who announced it.
    pub peer: PeerId,
    /// The add-path identifier, 0 where there is none.
    pub path_id: u32,
}

/// One path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    /// The destination.
    pub prefix: Destination,
    /// Who announced it.
    pub peer: PeerId,
    /// The add-path identifier, 0 where there is none.
    pub path_id: u32,
    /// Its attributes, in the snapshot that it came from.
    pub attrs: AttrId,
    /// Its first label. It differs from prefix to prefix, and so is no part of the set.
    pub label: Label,
    /// When it was announced, in seconds since 1970.
    pub updated: u32,
    /// What the ROAs say of it.
    pub validity: Validity,
    /// Whether it dates from an earlier session.
    pub is_stale: bool,
    pub(crate) grade: Grade,
    /// The low half of the version at which a path of its prefix was last announced or withdrawn.
    pub(crate) prefix_version: u32,
}

impl Path {
    /// Its identity.
    pub fn key(&self) -> PathKey {
        PathKey {
            prefix: self.prefix,
            peer: self.peer,
            path_id: self.path_id,
        }
    }
}

/// The latest version up to `now` that has this low half.
pub(crate) fn widen_version(low_half: u32, now: u64) -> u64 {
    now.saturating_sub((now as u32).wrapping_sub(low_half).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_survive_beyond_32_bits() {
        for version in [u64::from(u32::MAX), (1 << 32) + 7] {
            assert_eq!(widen_version(version as u32, (1 << 32) + 100), version);
        }
    }
}
