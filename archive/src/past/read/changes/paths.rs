//! The paths of one prefix, as the changes so far have left them.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use rib::{AttrId, Destination, Excerpt, Label, PathKey, PeerId, StoredPath};

use crate::past::file::Rows;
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
    pub owner: (PeerName, u32),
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

impl Paths {
    /// Applies a row. Returns the key of its path and what was there, unless it is none of the table.
    pub fn apply(
        &mut self,
        rows: Rows<'_>,
        at: usize,
        peers: &PeerNumbers,
        part: Part,
    ) -> Option<(PathKey, Option<Held>)> {
        let row = rows.get(at, self.prefix);
        let owner = rows.owners.owner(at);
        let peer = *peers.get(&(owner.0, rows.peer_as(at)))?;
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
        Some((
            PathKey {
                prefix: self.prefix,
                peer,
                path_id: owner.1,
            },
            old,
        ))
    }
}
