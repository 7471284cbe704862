//! Loads only those paths of some files that one lookup can find, which takes no memory to speak of.

use std::net::IpAddr;

use query::{Request, Routes};
use rib::{Admission, Batch, Catalog, NoRoom, PeerId, Prefix, Reach, Rib, Sink, ViewId, ViewInfo};

/// The prefix that all which a request can show contain, if there is one.
pub fn target_of(request: &Request) -> Option<Prefix> {
    let selection = &request.selection;
    let is_unicast = selection
        .families
        .list()
        .iter()
        .all(|family| family.is_unicast());
    match selection.query.prefixes.as_ref()? {
        (Reach::Exact | Reach::Longest, targets)
            if selection.routes == Routes::Lookup && is_unicast =>
        {
            targets.first().copied().filter(|_| targets.len() == 1)
        }
        _ => None,
    }
}

/// A table that takes only the paths whose prefixes contain a target.
pub struct Covering<'a> {
    pub rib: &'a Rib,
    pub target: Prefix,
}

impl Sink for Covering<'_> {
    fn prepare(&self, _: &mut Batch) {}

    fn apply(&self, batch: &Batch) {
        self.rib.apply(&batch.covering(self.target));
    }

    fn catalog(&self) -> Catalog {
        self.rib.catalog()
    }

    fn catalog_after(&self, batch: &Batch) -> Catalog {
        self.rib.catalog_after(&batch.covering(self.target))
    }

    fn add_view(&self, info: ViewInfo) -> Result<ViewId, NoRoom> {
        self.rib.add_view(info)
    }

    fn add_peer(
        &self,
        view: ViewId,
        address: IpAddr,
        admission: Admission,
    ) -> Result<PeerId, NoRoom> {
        self.rib.add_peer(view, address, admission)
    }

    fn peers_at(&self, view: ViewId, address: IpAddr) -> Vec<PeerId> {
        self.rib.peers_at(view, address)
    }
}
