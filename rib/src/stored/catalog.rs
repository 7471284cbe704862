//! Puts a catalog together from what was kept of one.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use crate::{
    Catalog, DefaultRouter, Family, Peer, PeerId, RouterViews, Session, Time, View, ViewId,
    ViewInfo,
};

/// What is kept of a peer.
#[allow(missing_docs, reason = "the fields are those of a peer")]
pub struct PeerFacts {
    pub address: IpAddr,
    pub twin_number: u16,
    pub asn: u32,
    pub router_id: Ipv4Addr,
    pub description: Option<Arc<str>>,
    pub is_deleted: bool,
    pub session: Session,
}

/// The first two views must be the default one and that of its refused routes.
pub struct CatalogBuilder(Catalog);

impl CatalogBuilder {
    /// One for the catalog of a time.
    pub fn new(time: Time) -> CatalogBuilder {
        CatalogBuilder(Catalog {
            version: time.seconds().into(),
            time: Some(time),
            ..Catalog::default()
        })
    }

    /// Adds the next view, whose siblings must all be added too.
    pub fn add_view(&mut self, info: ViewInfo) -> ViewId {
        let mut view = View::new(info);
        view.totals
            .change_all(|totals| totals.version = self.0.version);
        self.0.views.push(view);
        self.0.added_views = self.0.views.len().saturating_sub(2);
        ViewId::at(self.0.views.len() - 1)
    }

    fn make_room(&mut self, view: ViewId, peers: usize) {
        while self.0.view(view).peers.len() < peers {
            self.0
                .views
                .get_mut(view.index())
                .peers
                .push(Peer::vacant());
        }
    }

    /// Adds a peer under its number.
    pub fn add_peer(&mut self, view: ViewId, id: PeerId, facts: PeerFacts) {
        self.make_room(view, id.index() + 1);
        let view = self.0.views.get_mut(view.index());
        let PeerFacts {
            address,
            twin_number,
            asn,
            router_id,
            description,
            is_deleted,
            session,
        } = facts;
        let mut peer = Peer::new(address, twin_number);
        peer.identify(asn, router_id);
        peer.description = description;
        peer.is_deleted = is_deleted;
        peer.session = session;
        let before = std::mem::replace(view.peers.get_mut(id.index()), peer);
        view.peer_count += usize::from(before.is_vacant);
        if address == Peer::UNKNOWN {
            view.unknown = Some(id);
        }
    }

    /// Counts paths of a peer that was added.
    pub fn count_paths(
        &mut self,
        (view, family): (ViewId, Family),
        peer: PeerId,
        is_stale: bool,
        paths: i64,
    ) {
        let view = self.0.views.get_mut(view.index());
        view.peers.get_mut(peer.index()).counts[family].count(is_stale, paths);
        view.totals[family].paths = view.totals[family].paths.saturating_add_signed(paths);
    }

    /// Says how many prefixes a table has.
    pub fn count_prefixes(&mut self, (view, family): (ViewId, Family), prefixes: u64) {
        self.0.views.get_mut(view.index()).totals[family].prefixes = prefixes;
    }

    /// Adds a router, whose views must all be added too.
    pub fn add_router(&mut self, name: &str, views: &RouterViews) {
        Arc::make_mut(&mut self.0.aliases).set_router(&name.into(), Some(views));
    }

    /// The catalog, in which `default` stands for this.
    pub fn finish(mut self, default: DefaultRouter) -> Catalog {
        // Views that are read side by side must know the same numbers, even at an instant when only one had a new peer.
        let mut pairs = vec![[ViewId::DEFAULT, ViewId::REFUSED]];
        for (id, view) in self.0.views() {
            let siblings = view
                .info
                .monitored
                .iter()
                .flat_map(|source| source.siblings)
                .flatten();
            pairs.extend(siblings.map(|sibling| [id, sibling]));
        }
        for pair in pairs {
            let most = pair.map(|id| self.0.view(id).peers.len());
            pair.into_iter()
                .for_each(|id| self.make_room(id, most[0].max(most[1])));
        }
        Arc::make_mut(&mut self.0.aliases).default = default;
        self.0
    }
}
