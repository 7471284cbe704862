//! The paths of one prefix, as the changes so far have left them.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::RandomState;
use rib::{AttrId, Destination, Excerpt, Label, PathKey, PeerId, StoredPath};

use crate::past::file::{Owners, Rows};
use crate::past::journal::PeerName;

/// By name and AS.
pub type PeerNumbers = HashMap<(PeerName, u32), PeerId, RandomState>;

/// Which stored view of a router's table a row is from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    View,
    OwnRoutes,
}

/// A path, as the changes so far have left it.
pub struct Held {
    owner: (PeerName, u32),
    part: Part,
    peer: PeerId,
    wire: Vec<u8>,
    label: Label,
    updated: u32,
    /// The handle of its set, if the present excerpt has that.
    pub attrs: Option<AttrId>,
}

impl Held {
    pub fn path(&mut self, prefix: Destination, excerpt: &mut Excerpt) -> StoredPath {
        let key = PathKey {
            prefix,
            peer: self.peer,
            path_id: self.owner.1,
        };
        let attrs = *self
            .attrs
            .get_or_insert_with(|| excerpt.add_set(&self.wire));
        StoredPath {
            key,
            attrs,
            label: self.label,
            updated: self.updated,
            is_stale: false,
        }
    }
}

/// The paths of one prefix.
pub struct Paths {
    pub prefix: Destination,
    pub held: Vec<Held>,
}

/// That of the path of a row. `None` if its peer is not among those.
#[inline]
pub fn key_of(
    owners: &Owners,
    at: usize,
    prefix: Destination,
    peers: &PeerNumbers,
) -> Option<PathKey> {
    let (name, path_id) = owners.owner(at);
    Some(PathKey {
        prefix,
        peer: *peers.get(&(name, owners.peer_as(at)))?,
        path_id,
    })
}

impl Paths {
    /// Returns where the excerpt has them.
    pub fn add_to(&mut self, excerpt: &mut Excerpt) -> Range<usize> {
        let first = excerpt.path_count();
        for held in &mut self.held {
            let path = held.path(self.prefix, excerpt);
            excerpt.add_path(path);
        }
        first..excerpt.path_count()
    }

    /// Applies a row of a peer. Returns the path that was there, unless the row is none of the table.
    pub fn apply(
        &mut self,
        rows: Rows<'_>,
        at: usize,
        peer: PeerId,
        part: Part,
    ) -> Option<Option<Held>> {
        let row = rows.get(at, self.prefix);
        let owner = rows.owners.owner(at);
        let place = self.held.iter().position(|held| held.owner == owner);
        // Some routers send their own routes in both views. The copy in the Loc-RIB then says nothing new.
        let is_copy = place.map_or(row.is_withdrawal, |place| {
            self.held[place].part == Part::View
        });
        if part == Part::OwnRoutes && is_copy {
            return None;
        }
        let old = place.map(|place| self.held.swap_remove(place));
        if !row.is_withdrawal {
            let mut wire = Vec::with_capacity(128);
            rows.sets.wire(at, self.prefix.family(), &mut wire);
            self.held.push(Held {
                owner,
                part,
                peer,
                wire,
                label: row.label,
                updated: row.updated,
                attrs: None,
            });
        }
        Some(old)
    }
}
