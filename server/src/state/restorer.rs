//! Turns the records of a saved table into batches, and hands its routers back to the BMP station.

use std::collections::HashMap;
use std::net::IpAddr;

use archive::BadRecord;
use archive::state::{Owner, Record, Records, SavedParts, SavedPath, SavedView, StateError};
use ingest::bmp::Station;
use ingest::{Context, DecodeError, SetChecker};
use rib::{
    Admission, Batch, Family, Fate, HeldSet, Limit, Monitored, NoRoom, Outlet, PathKey, PeerEvent,
    PeerId, Rib, SetId, ViewEvent, ViewId, ViewInfo,
};

/// So many sets are released in one step.
const SETS_PER_STEP: usize = 8192;

/// Why a file cannot be restored.
#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    /// It cannot be read.
    #[error(transparent)]
    File(#[from] StateError),
    /// One of its records cannot.
    #[error(transparent)]
    Record(#[from] BadRecord),
    /// The table cannot take what a record says.
    #[error(transparent)]
    Content(#[from] DecodeError),
    /// Only a part fits the table.
    #[error("{0} of its paths are beyond {1}")]
    TooLarge(u64, &'static str),
}

/// The view whose paths are being read.
struct OpenView {
    id: ViewId,
    /// `None` for the daemon's own.
    router: Option<Box<Monitored>>,
    /// By their number in the file.
    peers: Vec<PeerId>,
}

impl OpenView {
    fn peer(&self, place: u16) -> Result<PeerId, BadRecord> {
        let peer = self.peers.get(usize::from(place));
        peer.copied().ok_or(BadRecord::Missing("a peer"))
    }
}

/// `None` is one that found no room.
type HeldSets = HashMap<u32, Option<HeldSet>, foldhash::fast::RandomState>;

/// Applies the blocks of one file.
pub struct Restorer {
    /// It keeps the sets, since a path may name one from any earlier block.
    rib: Rib,
    view: Option<OpenView>,
    /// The sets that are held until the end.
    held: Vec<HeldSet>,
    /// By the number of a head in the file, one of those that has it.
    heads: HeldSets,
    /// The same for tails.
    tails: HeldSets,
    records: Records,
    checker: SetChecker,
    /// The sets of this block.
    new_sets: Batch,
    /// Their numbers in the file.
    new_numbers: Vec<SavedParts>,
    /// The paths of this block.
    paths: Vec<SavedPath>,
}

/// Peers that share an address keep their order.
fn own_peers(out: &mut Outlet<'_>, saved: &SavedView) -> Result<Vec<PeerId>, NoRoom> {
    let mut earlier = HashMap::<IpAddr, usize>::new();
    let mut ids = Vec::new();
    for peer in &saved.peers {
        let twins = earlier.entry(peer.address).or_default();
        ids.push(
            match out.peers_at(ViewId::DEFAULT, peer.address).get(*twins) {
                Some(&known) => known,
                None => out.add_peer(ViewId::DEFAULT, peer.address, Admission::New)?,
            },
        );
        *twins += 1;
    }
    Ok(ids)
}

/// What the settings say comes first.
fn identify(out: &mut Outlet<'_>, saved: &SavedView, peers: &[PeerId]) {
    let view = ViewId::DEFAULT;
    let info = out.catalog().view(view).info().clone();
    let local_as = (info.local_as == 0).then_some(saved.local_as);
    let router_id = info.router_id.is_unspecified().then_some(saved.router_id);
    out.batch().view(
        view,
        ViewEvent::Identify {
            local_as,
            router_id,
        },
    );
    out.batch().view(
        view,
        ViewEvent::Synthetic(info.synthetic || saved.synthetic),
    );
    for (peer, &id) in saved.peers.iter().zip(peers) {
        out.batch().peer(
            view,
            id,
            PeerEvent::Identify {
                asn: peer.asn,
                router_id: peer.router_id,
            },
        );
    }
}

fn open_view(
    context: &mut Context<'_>,
    station: &mut Station,
    saved: SavedView,
) -> Result<OpenView, DecodeError> {
    Ok(match saved.owner {
        Owner::Router(router) => {
            let info = ViewInfo {
                local_as: saved.local_as,
                router_id: saved.router_id,
                ..ViewInfo::named("")
            };
            let peers = Vec::from_iter(
                saved
                    .peers
                    .iter()
                    .map(|peer| (peer.address, peer.asn, peer.router_id)),
            );
            let (id, peers) = station.restore_view(context, &info, &router, &peers)?;
            OpenView {
                id,
                router: Some(router),
                peers,
            }
        }
        Owner::Refused => OpenView {
            id: ViewId::REFUSED,
            router: None,
            peers: own_peers(&mut context.out, &saved)?,
        },
        Owner::Default => {
            let peers = own_peers(&mut context.out, &saved)?;
            identify(&mut context.out, &saved, &peers);
            OpenView {
                id: ViewId::DEFAULT,
                router: None,
                peers,
            }
        }
    })
}

impl Restorer {
    /// One for the table that the contexts' changes go to.
    pub fn new(rib: Rib) -> Restorer {
        Restorer {
            rib,
            view: None,
            held: Vec::new(),
            heads: HashMap::default(),
            tails: HashMap::default(),
            records: Records::default(),
            checker: SetChecker::default(),
            new_sets: Batch::default(),
            new_numbers: Vec::new(),
            paths: Vec::new(),
        }
    }

    /// Applies one block. Each view is marked as stale at its end.
    pub fn apply(
        &mut self,
        context: &mut Context<'_>,
        station: &mut Station,
        mut block: &[u8],
    ) -> Result<(), RestoreError> {
        while !block.is_empty() {
            let Some(record) = self.records.read(&mut block)? else {
                continue;
            };
            match (record, &self.view) {
                (Record::Path(path), Some(_)) => self.paths.push(path),
                (Record::Set(number, bytes), _) => {
                    self.checker.add_set(&mut self.new_sets, bytes)?;
                    self.new_numbers.push(number);
                }
                (Record::Loss(place, family, limit), Some(view)) => {
                    let lost = PeerEvent::Lost {
                        family,
                        paths: 0,
                        limit,
                    };
                    context.out.batch().peer(view.id, view.peer(place)?, lost);
                }
                (Record::View(saved), None) => {
                    self.view = Some(open_view(context, station, saved)?)
                }
                (Record::EndOfView, Some(_)) => {
                    self.announce(context.out.batch())?;
                    self.close_view(context, station)?;
                }
                _ => return Err(BadRecord::Invalid("the order of the saved records").into()),
            }
        }
        Ok(self.announce(context.out.batch())?)
    }

    fn hold_new_sets(&mut self) {
        for (number, set) in self
            .new_numbers
            .drain(..)
            .zip(self.rib.hold_sets(&self.new_sets))
        {
            for known in [self.heads.entry(number.head), self.tails.entry(number.tail)] {
                let known = known.or_default();
                *known = set.or(*known);
            }
            self.held.extend(set);
        }
        self.new_sets.clear();
    }

    fn announce(&mut self, batch: &mut Batch) -> Result<(), BadRecord> {
        self.hold_new_sets();
        let Some(view) = &self.view else {
            return Ok(());
        };
        // By peer, the set of its last path, which the next often has too.
        let mut last: Vec<Option<(SavedParts, SetId)>> = vec![None; view.peers.len()];
        for path in self.paths.drain(..) {
            let peer = view.peer(path.peer)?;
            let last = &mut last[usize::from(path.peer)];
            let set = match *last {
                Some((parts, set)) if parts == path.parts => set,
                _ => {
                    let both = self
                        .heads
                        .get(&path.parts.head)
                        .zip(self.tails.get(&path.parts.tail));
                    let (head, tail) = both.ok_or(BadRecord::Missing("an attribute set"))?;
                    let Some((head, tail)) = head.zip(*tail) else {
                        let lost = PeerEvent::Lost {
                            family: path.prefix.family(),
                            paths: 1,
                            limit: Limit::Memory,
                        };
                        batch.peer(view.id, peer, lost);
                        continue;
                    };
                    batch.add_held_set(head.with_tail_of(tail))
                }
            };
            *last = Some((path.parts, set));
            let key = PathKey {
                prefix: path.prefix,
                peer,
                path_id: path.path_id,
            };
            batch.announce_labeled(view.id, key, (set, path.label), path.updated);
        }
        Ok(())
    }

    fn close_view(
        &mut self,
        context: &mut Context<'_>,
        station: &mut Station,
    ) -> Result<(), DecodeError> {
        let Some(view) = self.view.take() else {
            return Ok(());
        };
        for peer in view.peers {
            for family in Family::ALL {
                context
                    .out
                    .batch()
                    .strike(view.id, peer, family, Fate::MarkStale);
            }
        }
        if let Some(router) = view.router {
            station.adopt_view(context, &router)?;
        }
        Ok(())
    }

    /// Takes one short step of ending the restore, also after an error. Returns whether there is more to do.
    pub fn finish(&mut self, context: &mut Context<'_>, station: &mut Station) -> bool {
        // What found no room is lost already.
        let _ = self.close_view(context, station);
        let kept = self.held.len().saturating_sub(SETS_PER_STEP);
        context.out.send();
        self.rib.release_sets(&self.held.split_off(kept));
        kept > 0
    }
}
