//! What stands between the records of a file and a table.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::fast::RandomState;
use parking_lot::Mutex;
use rib::{
    Admission, Batch, Catalog, Destination, Event, NoRoom, PeerEvent, PeerId, Rib, Sink, Time,
    ViewId, ViewInfo,
};

use super::transfer::Difference;
use crate::past::file::stored_form;
use crate::past::journal::PeerName;

/// A table without the limit on paths, which is for a daemon's memory.
pub fn new_table() -> Rib {
    Rib::default()
}

/// A table, and what looks at each batch after it.
///
/// It gives the table each set in one form, whether that came from a dump, an update or the archive. Else a repeat could pass for a change.
struct Inlet<'a, F>(&'a Rib, F);

impl<F: Fn(&Batch) + Sync> Sink for Inlet<'_, F> {
    fn prepare(&self, batch: &mut Batch) {
        batch.rewrite_sets(|attrs, out| stored_form(attrs, None, out));
        batch.prepare();
    }

    fn apply(&self, batch: &Batch) {
        if !batch.is_rewritten() {
            let mut copy = batch.clone();
            self.prepare(&mut copy);
            return self.apply(&copy);
        }
        self.0.apply(batch);
        self.1(batch);
    }

    fn catalog(&self) -> Catalog {
        self.0.catalog()
    }

    fn catalog_after(&self, batch: &Batch) -> Catalog {
        self.apply(batch);
        self.catalog()
    }

    fn add_view(&self, info: ViewInfo) -> Result<ViewId, NoRoom> {
        self.0.add_view(info)
    }

    fn add_peer(
        &self,
        view: ViewId,
        address: IpAddr,
        admission: Admission,
    ) -> Result<PeerId, NoRoom> {
        self.0.add_peer(view, address, admission)
    }

    fn peers_at(&self, view: ViewId, address: IpAddr) -> Vec<PeerId> {
        self.0.peers_at(view, address)
    }
}

/// The way into a table of an import.
pub fn normalising(rib: &Rib) -> impl Sink {
    Inlet(rib, |_: &Batch| {})
}

/// The same for a dump. It raises `latest` to the last time at which one of its paths was announced, as far as that is possible.
pub fn for_dump<'a>(rib: &'a Rib, start: Time, latest: &'a AtomicU32) -> impl Sink {
    let last_possible = (start + rib::LONGEST_DUMP).seconds();
    Inlet(rib, move |batch: &Batch| {
        let times = batch.events().iter().map(|event| match *event {
            Event::Announce { time, .. } if time <= last_possible => time,
            _ => 0,
        });
        latest.fetch_max(times.max().unwrap_or(0), Ordering::Relaxed);
    })
}

/// The paths that some updates are about.
#[derive(Default)]
pub struct Touched {
    paths: HashSet<(PeerName, Destination, u32), RandomState>,
    /// The peers that went down.
    peers: HashSet<PeerName>,
}

impl Touched {
    /// Notes what goes into a table.
    pub fn noting<'a>(touched: &'a Mutex<Touched>, rib: &'a Rib) -> impl Sink {
        Inlet(rib, move |batch: &Batch| {
            let catalog = rib.catalog();
            let name = |peer| PeerName::of(catalog.view(ViewId::DEFAULT).peer(peer));
            let mut touched = touched.lock();
            for event in batch.events() {
                match *event {
                    Event::Announce { key, .. } | Event::Withdraw { key, .. } => {
                        _ = touched
                            .paths
                            .insert((name(key.peer), key.prefix, key.path_id))
                    }
                    Event::Peer(_, peer, PeerEvent::Paths(..)) => {
                        _ = touched.peers.insert(name(peer))
                    }
                    _ => {}
                }
            }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.peers.is_empty()
    }

    pub fn has(&self, difference: &Difference) -> bool {
        self.peers.contains(&difference.peer)
            || self
                .paths
                .contains(&(difference.peer, difference.prefix, difference.path_id))
    }
}
