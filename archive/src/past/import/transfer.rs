//! Makes one table like another, path by path.

use std::ops::Range;

use rib::{
    Admission, Attrs, Batch, Destination, Family, Path, PathKey, PeerEvent, PeerId, Rib, Scan,
    Sink, Snapshot, View, ViewId,
};

use super::sinks::normalising;
use crate::past::ArchiveError;
use crate::past::file::stored_form;
use crate::past::journal::{ByName, Outline, PeerName, Peers, Portion};

/// A path that two tables do not have alike.
pub struct Difference {
    pub prefix: Destination,
    pub peer: PeerName,
    pub path_id: u32,
    /// Whether the table that is changed has it.
    pub is_there: bool,
}

impl Difference {
    pub fn portion(&self) -> Portion {
        (self.peer, ByName(self.prefix.family()))
    }
}

/// A path, with the place of its set.
#[derive(Clone)]
struct Copied {
    key: (Destination, PeerName, u32),
    path: Path,
    set: Range<usize>,
}

/// The paths of one family of a table, in the order of their keys.
struct Side {
    scan: Scan,
    has_more: bool,
    /// Those of the last step that are not taken yet, the next last.
    paths: Vec<Copied>,
    wires: Vec<u8>,
}

impl Side {
    fn new(family: Family) -> Side {
        Side {
            scan: Scan::new(family),
            has_more: true,
            paths: Vec::new(),
            wires: Vec::new(),
        }
    }

    fn needs_step(&self) -> bool {
        self.paths.is_empty() && self.has_more
    }

    fn step(&mut self, snapshot: &mut Snapshot) -> Result<(), ArchiveError> {
        self.wires.clear();
        let copy = |snapshot: &Snapshot, path: &Path| {
            let start = self.wires.len();
            snapshot.attrs(path.attrs).push_wire(&mut self.wires);
            let key = (
                path.prefix,
                PeerName::of(snapshot.peer(path.peer)),
                path.path_id,
            );
            self.paths.push(Copied {
                key,
                path: *path,
                set: start..self.wires.len(),
            });
        };
        self.has_more = self
            .scan
            .step(snapshot, copy)
            .map_err(|lost| ArchiveError::Setup(lost.to_string()))?;
        self.paths
            .sort_unstable_by_key(|copied| std::cmp::Reverse(copied.key));
        Ok(())
    }

    fn wire(&self, copied: &Copied) -> &[u8] {
        &self.wires[copied.set.clone()]
    }
}

fn are_alike(wires: [&[u8]; 2], family: Family) -> bool {
    let form = |wire| {
        let mut out = Vec::new();
        stored_form(
            Attrs::of_wire(wire, &mut Vec::new()),
            Some(family),
            &mut out,
        );
        out
    };
    wires[0] == wires[1] || form(wires[0]) == form(wires[1])
}

/// The table that is changed.
struct Target<'a> {
    rib: &'a Rib,
    peers: Peers,
    batch: Batch,
}

impl Target<'_> {
    /// The number that it has for a peer of another view, which it gets if it lacks it.
    fn peer(&mut self, name: PeerName, view: &View, id: PeerId) -> Result<PeerId, ArchiveError> {
        // Peers that share an address are numbered as they come.
        while !self.peers.contains_key(&name) {
            let added = self
                .rib
                .add_peer(ViewId::DEFAULT, name.0, Admission::New)
                .map_err(|full| ArchiveError::Setup(full.to_string()))?;
            let own_name = PeerName::of(self.rib.catalog().view(ViewId::DEFAULT).peer(added));
            self.peers.insert(own_name, added);
            if own_name.1 >= name.1 {
                let peer = view.peer(id);
                self.peers.insert(name, added);
                self.batch.peer(
                    ViewId::DEFAULT,
                    added,
                    PeerEvent::Identify {
                        asn: peer.asn(),
                        router_id: peer.router_id(),
                    },
                );
                self.batch.peer(
                    ViewId::DEFAULT,
                    added,
                    PeerEvent::Enter(peer.session.state, None),
                );
            }
        }
        Ok(self.peers[&name])
    }

    fn announce(
        &mut self,
        Copied {
            key: (_, name, _),
            path,
            ..
        }: &Copied,
        wire: &[u8],
        view: &View,
    ) -> Result<(), ArchiveError> {
        let peer = self.peer(*name, view, path.peer)?;
        let set = self
            .batch
            .add_set(wire)
            .map_err(|cause| ArchiveError::Setup(cause.to_string()))?;
        self.batch.announce_labeled(
            ViewId::DEFAULT,
            PathKey { peer, ..path.key() },
            (set, path.label),
            path.updated,
        );
        Ok(())
    }

    fn send(&mut self) {
        normalising(self.rib).apply(&self.batch);
        self.batch.clear();
    }
}

/// Gives the default view of a table the paths of another view, where they differ and that `is_wanted`. It calls `pause` after each batch.
pub fn transfer(
    from: &Snapshot,
    to: &Rib,
    is_wanted: impl Fn(&Difference) -> bool,
    mut pause: impl FnMut() -> Result<(), ArchiveError>,
) -> Result<(), ArchiveError> {
    let mut target = Target {
        rib: to,
        peers: Outline::peers_by_name(to.catalog().view(ViewId::DEFAULT)),
        batch: Batch::default(),
    };
    for family in Family::ALL {
        let mut from = from.clone();
        let mut new = Side::new(family);
        let mut old = Side::new(family);
        loop {
            if new.needs_step() || old.needs_step() {
                target.send();
                pause()?;
                // What is changed is behind the scan, so each step may have a new snapshot, and none holds old paths.
                if new.needs_step() {
                    new.step(&mut from)?
                } else {
                    old.step(&mut to.snapshot(ViewId::DEFAULT))?
                }
                continue;
            }
            let Some(key @ (prefix, peer, path_id)) = new
                .paths
                .last()
                .into_iter()
                .chain(old.paths.last())
                .map(|copied| copied.key)
                .min()
            else {
                break;
            };
            let wanted = new.paths.pop_if(|copied| copied.key == key);
            let there = old.paths.pop_if(|copied| copied.key == key);
            let is_alike = |(wanted, there): (&Copied, &Copied)| {
                wanted.path.label == there.path.label
                    && are_alike([new.wire(wanted), old.wire(there)], family)
            };
            if wanted.as_ref().zip(there.as_ref()).is_some_and(is_alike)
                || !is_wanted(&Difference {
                    prefix,
                    peer,
                    path_id,
                    is_there: there.is_some(),
                })
            {
                continue;
            }
            match (wanted, there) {
                (Some(wanted), _) => target.announce(&wanted, new.wire(&wanted), &from)?,
                (None, there) => there
                    .into_iter()
                    .for_each(|there| target.batch.withdraw(ViewId::DEFAULT, there.path.key())),
            }
        }
    }
    target.send();
    pause()
}
