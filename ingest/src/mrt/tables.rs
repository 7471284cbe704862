//! Lets a table dump replace the earlier ones of its collector.
//!
//! GoBGP and FRR append dump after dump to one file, and a route that is gone is simply not in the later one. Other
//! dumps add up: those of other collectors, and those that are written peer by peer or family by family. Which kind a
//! dump is shows only at its end, so what it may replace is stale until then.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use rib::{
    Catalog, Caveat, Family, Fate, Outlet, PeerEvent, PeerId, PeerState, Reason, ViewEvent, ViewId,
};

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
    /// Each peer and family that the dump had routes of.
    filled: HashSet<(PeerId, Family)>,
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
const ENTANGLED: &str = "the dumps of two collectors or views have routes of one peer, so a later dump cannot replace either; \
                         load one of each";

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

    /// The peers and families that have got routes since `before`.
    fn filled(&self, before: &Catalog, after: &Catalog) -> HashSet<(PeerId, Family)> {
        let fresh_paths = |catalog: &Catalog, (peer, family): (PeerId, Family)| {
            catalog
                .view(VIEW)
                .find_peer(peer)
                .map_or(0, |peer| peer.fresh_paths(family))
        };
        self.parts()
            .filter(|&part| fresh_paths(after, part) > fresh_paths(before, part))
            .collect()
    }

    fn parts(&self) -> impl Iterator<Item = (PeerId, Family)> {
        self.peers
            .iter()
            .flat_map(|&peer| Family::ALL.map(|family| (peer, family)))
    }
}

impl Table {
    fn has_family(&self, family: Family) -> bool {
        self.filled.iter().any(|&(_, other)| other == family)
    }

    /// Changes the routes of its peers, which updates may have given any family, but for those that `others` have filled.
    fn strike(&self, out: &mut Outlet<'_>, others: &[&Table], fate: Fate) {
        let is_its_alone =
            |part: &(PeerId, Family)| !others.iter().any(|other| other.filled.contains(part));
        for (peer, family) in self.heading.parts().filter(is_its_alone) {
            out.batch().strike(VIEW, peer, family, fate);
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
        let earlier: Vec<Table> = self
            .whole
            .extract_if(.., |old| heading.follows(&old.heading, catalog))
            .collect();
        for fate in [Fate::DropStale, Fate::MarkStale] {
            earlier
                .iter()
                .for_each(|table| table.strike(out, &Vec::from_iter(&self.whole), fate));
        }
        let before = out.catalog().clone();
        self.open = Some(OpenDump {
            heading,
            earlier,
            before,
        });
    }

    /// Notes a peer that no index has listed.
    pub(super) fn add_peer(&mut self, peer: PeerId) {
        let open = self.open.as_mut().map(|open| &mut open.heading);
        if let Some(heading) = open.or(self.whole.last_mut().map(|last| &mut last.heading)) {
            heading.peers.insert(peer);
        }
    }

    pub(super) fn end_dump(&mut self, out: &mut Outlet<'_>) {
        let Some(OpenDump {
            heading,
            earlier,
            before,
        }) = self.open.take()
        else {
            return;
        };
        let after = out.catalog();
        let new = Table {
            filled: heading.filled(&before, after),
            heading,
        };
        let is_replaced = |old: &Table| {
            let is_empty = new.filled.is_empty() || old.filled.is_empty();
            let overlaps = Family::ALL
                .into_iter()
                .any(|family| old.has_family(family) && new.has_family(family));
            (is_empty || overlaps) && new.heading.follows(&old.heading, after)
        };
        let (replaced, kept): (Vec<Table>, Vec<Table>) = earlier.into_iter().partition(is_replaced);
        let staying: Vec<&Table> = self.whole.iter().chain(&kept).collect();
        for table in &replaced {
            table.strike(out, &staying, Fate::DropStale);
            if staying
                .iter()
                .any(|other| !other.filled.is_disjoint(&table.filled))
            {
                out.batch().view(
                    VIEW,
                    ViewEvent::Loss(Reason::doubt(Caveat::WithdrawalsMissing, ENTANGLED)),
                );
            }
        }
        for table in &kept {
            table.strike(out, &Vec::from_iter(&self.whole), Fate::ReviveStale);
        }
        self.whole.extend(kept);
        self.whole.push(new);
        self.replaced += replaced.len() as u64;
        let is_listed = |peer: &PeerId| {
            self.whole
                .iter()
                .any(|table| table.heading.peers.contains(peer))
        };
        for peer in replaced
            .into_iter()
            .flat_map(|table| table.heading.peers)
            .filter(|peer| !is_listed(peer))
        {
            out.batch()
                .peer(VIEW, peer, PeerEvent::Enter(PeerState::Idle, None));
        }
    }
}
