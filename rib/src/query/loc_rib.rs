//! Tells which peer's path a Loc-RIB entry is.
//!
//! BMP does not say. The two copies of a path also differ, since routers leave attributes out of one
//! or add some to the other. So the AS path must be equal, and the other attributes vote.

use crate::{Path, Snapshot};

/// How much a peer's path resembles the router's. `None` if it cannot be the same.
fn likeness(snapshot: &Snapshot, chosen: &Path, path: &Path) -> Option<[bool; 4]> {
    let (ours, theirs, afi) = (snapshot.attrs(chosen.attrs), snapshot.attrs(path.attrs), path.prefix.afi());
    let same_next_hop = ours.next_hop(afi).address == theirs.next_hop(afi).address;
    // Only the next hop tells the router's own route from an internal peer's.
    let is_possible = ours.as_path() == theirs.as_path() && (same_next_hop || !ours.as_path().is_empty());
    is_possible.then(|| {
        [
            same_next_hop,
            ours.origin() == theirs.origin() && ours.med().unwrap_or(0) == theirs.med().unwrap_or(0),
            ours.communities().eq(theirs.communities()) && ours.large_communities().eq(theirs.large_communities()),
            theirs.local_pref(true).is_none_or(|preference| ours.local_pref(true) == Some(preference)),
        ]
    })
}

/// The place of the path that `chosen` is a copy of. Among equals it is the first.
pub(super) fn original<'a>(snapshot: &Snapshot, chosen: &Path, paths: impl Iterator<Item = &'a Path>) -> Option<usize> {
    let scored = paths.enumerate().filter_map(|(at, path)| Some((likeness(snapshot, chosen, path)?, at)));
    scored.min_by_key(|&(likeness, _)| std::cmp::Reverse(likeness)).map(|(_, at)| at)
}
