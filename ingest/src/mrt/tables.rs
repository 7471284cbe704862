//! Lets a table dump replace the earlier ones of its collector.
//!
//! GoBGP and FRR append dump after dump to one file, and a route that is gone is simply not in the later one. Other
//! dumps add up: those of other collectors, and those that are written peer by peer or family by family. Which kind a
//! dump is shows only at its end, so what it may replace is stale until then.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use rib::{Catalog, Family, Fate, Outlet, PeerEvent, PeerId, PeerState, PerFamily, ViewId};

/// Whose table a dump is of.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Owner {
    pub collector: Ipv4Addr,
    pub view_name: Vec<u8>,
}

/// What begins a dump.
pub(super) struct Heading {
    pub owner: Owner,
    pub time: u32,
    pub peers: HashSet<PeerId>,
}

/// A dump, with the updates that followed it.
struct Table {
    heading: Heading,
    /// The families that the dump had routes of.
    families: PerFamily<bool>,
}

/// The dump that is being read.
struct OpenDump {
    heading: Heading,
    /// The tables that it may replace, which are stale.
    earlier: Vec<Table>,
    /// The counters before its first route.
    before: Catalog,
}

/// The tables that the files of one load have had so far.
#[derive(Default)]
pub struct Tables {
    whole: Vec<Table>,
    open: Option<OpenDump>,
    replaced: u64,
}

const VIEW: ViewId = ViewId::DEFAULT;

impl Heading {
    /// Whether it may be of a later state of the same table.
    fn follows(&self, earlier: &Heading, catalog: &Catalog) -> bool {
        // Every collector lists itself as a peer without an address.
        let is_real = |&&peer: &&PeerId| !catalog.view(VIEW).peer(peer).address().is_unspecified();
        let mut real_peers = self.peers.iter().filter(is_real).peekable();
        let has_no_peers = real_peers.peek().is_none();
        let may_share_peers = has_no_peers || real_peers.any(|peer| earlier.peers.contains(peer));
        self.owner == earlier.owner && self.time != earlier.time && may_share_peers
    }

    fn fresh_paths(&self, catalog: &Catalog, family: Family) -> u64 {
        let own = catalog.view(VIEW).peers().filter(|(id, _)| self.peers.contains(id));
        own.map(|(_, peer)| peer.fresh_paths(family)).sum()
    }
}

impl Table {
    /// Changes its routes. Updates may have given it further families, but not those that `others` have of a peer.
    fn strike<'a>(&self, out: &mut Outlet<'_>, others: impl Iterator<Item = &'a Table> + Clone, fate: Fate) {
        for &peer in &self.heading.peers {
            let sharing = others.clone().filter(|other| other.heading.peers.contains(&peer));
            let is_its = |&family: &Family| self.families[family] || !sharing.clone().any(|one| one.families[family]);
            for family in Family::ALL.into_iter().filter(is_its) {
                out.batch().strike(VIEW, peer, family, fate);
            }
        }
    }
}

impl Tables {
    /// How many tables a later one has replaced.
    pub fn replaced(&self) -> u64 {
        self.replaced
    }

    pub(super) fn begin_dump(&mut self, out: &mut Outlet<'_>, heading: Heading) {
        let catalog = out.catalog();
        let earlier: Vec<Table> = self.whole.extract_if(.., |old| heading.follows(&old.heading, catalog)).collect();
        for fate in [Fate::DropStale, Fate::MarkStale] {
            for table in &earlier {
                table.strike(out, self.whole.iter().chain(&earlier), fate);
            }
        }
        let before = out.catalog().clone();
        self.open = Some(OpenDump { heading, earlier, before });
    }

    /// Notes a peer that no index has listed.
    pub(super) fn add_peer(&mut self, peer: PeerId) {
        let open = self.open.as_mut().map(|open| &mut open.heading);
        if let Some(heading) = open.or(self.whole.last_mut().map(|last| &mut last.heading)) {
            heading.peers.insert(peer);
        }
    }

    pub(super) fn end_dump(&mut self, out: &mut Outlet<'_>) {
        let Some(OpenDump { heading, earlier, before }) = self.open.take() else { return };
        let after = out.catalog();
        let has_grown = |family| heading.fresh_paths(after, family) > heading.fresh_paths(&before, family);
        let families = PerFamily::from_fn(has_grown);
        let is_replaced = |old: &Table| {
            let is_empty = [families, old.families].contains(&PerFamily::default());
            let overlaps = families.chosen().any(|family| old.families[family]);
            (is_empty || overlaps) && heading.follows(&old.heading, after)
        };
        let (replaced, kept): (Vec<Table>, Vec<Table>) = earlier.into_iter().partition(is_replaced);
        for table in &replaced {
            table.strike(out, self.whole.iter().chain(&kept), Fate::DropStale);
        }
        for table in &kept {
            table.strike(out, self.whole.iter(), Fate::ReviveStale);
        }
        self.whole.extend(kept);
        self.whole.push(Table { heading, families });
        self.replaced += replaced.len() as u64;
        let is_listed = |peer: &PeerId| self.whole.iter().any(|table| table.heading.peers.contains(peer));
        for peer in replaced.into_iter().flat_map(|table| table.heading.peers).filter(|peer| !is_listed(peer)) {
            out.batch().peer(VIEW, peer, PeerEvent::Enter(PeerState::Idle, None));
        }
    }
}
