//! Where a feed leaves its batches, and all that it can learn in return: numbers for its views and peers, and counters.

use std::net::IpAddr;

use crate::{Batch, Catalog, NoRoom, PeerId, ViewId, ViewInfo};

/// Which peer a feed asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// The first at the address, or else a new one.
    FirstOrNew,
    /// A new one, although others may have its address.
    New,
    /// A new one after all others, for a caller that keeps the limit on peers itself.
    Next,
}

/// What takes batches.
pub trait Sink: Sync {
    /// Does ahead what [`apply`](Self::apply) would do with a whole batch, on a core that is free for it.
    fn prepare(&self, batch: &mut Batch) {
        batch.prepare();
    }

    /// Makes the changes.
    fn apply(&self, batch: &Batch);
    /// The same, perhaps by another thread and a moment later, but before any further call. It may swap the batch for another.
    fn post(&self, batch: &mut Batch) {
        self.apply(batch);
    }
    /// The views and peers with their counters, after every batch so far.
    fn catalog(&self) -> Catalog;
    /// Both at once, which spares waiting for another feed's batch in between.
    fn catalog_after(&self, batch: &Batch) -> Catalog;
    /// Adds an empty view.
    fn add_view(&self, info: ViewInfo) -> Result<ViewId, NoRoom>;
    /// The number of a peer.
    fn add_peer(
        &self,
        view: ViewId,
        address: IpAddr,
        admission: Admission,
    ) -> Result<PeerId, NoRoom>;
    /// The peers with this address, the first to appear first.
    fn peers_at(&self, view: ViewId, address: IpAddr) -> Vec<PeerId>;
}

/// A batch that is being filled, and its sink. It is sent before any question, and when the outlet is dropped.
pub struct Outlet<'a> {
    sink: &'a dyn Sink,
    batch: &'a mut Batch,
    /// `None` once a change has outdated it.
    catalog: Option<Catalog>,
}

impl<'a> Outlet<'a> {
    /// The caller keeps the batch, so that its memory serves again.
    pub fn new(sink: &'a dyn Sink, batch: &'a mut Batch, time: u32) -> Outlet<'a> {
        batch.time = time;
        Outlet {
            sink,
            batch,
            catalog: None,
        }
    }

    /// The batch, to add to. Its sets last until it is sent, which adding a view or a peer does not count as.
    pub fn batch(&mut self) -> &mut Batch {
        self.catalog = None;
        self.batch
    }

    /// Hands over the changes so far.
    pub fn send(&mut self) {
        if !self.batch.is_empty() {
            self.sink.apply(self.batch);
        }
        self.batch.clear();
    }

    /// The same for routes whose outcome need not be waited for.
    pub fn post(&mut self) {
        if !self.batch.is_empty() {
            self.sink.post(self.batch);
        }
        self.batch.clear();
    }

    fn send_events(&mut self) {
        self.catalog = None;
        if !self.batch.is_empty() {
            self.sink.apply(self.batch);
        }
        self.batch.events.clear();
    }

    /// The counters, after the changes so far.
    pub fn catalog(&mut self) -> &Catalog {
        if !self.batch.is_empty() {
            self.catalog = Some(self.sink.catalog_after(self.batch));
        }
        self.batch.clear();
        self.catalog.get_or_insert_with(|| self.sink.catalog())
    }

    /// See [`Sink::add_view`].
    pub fn add_view(&mut self, info: ViewInfo) -> Result<ViewId, NoRoom> {
        self.send_events();
        self.sink.add_view(info)
    }

    /// See [`Sink::add_peer`].
    pub fn add_peer(
        &mut self,
        view: ViewId,
        address: IpAddr,
        admission: Admission,
    ) -> Result<PeerId, NoRoom> {
        self.send_events();
        self.sink.add_peer(view, address, admission)
    }

    /// See [`Sink::peers_at`].
    pub fn peers_at(&mut self, view: ViewId, address: IpAddr) -> Vec<PeerId> {
        self.send();
        self.sink.peers_at(view, address)
    }
}

impl Drop for Outlet<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.send();
        }
    }
}
