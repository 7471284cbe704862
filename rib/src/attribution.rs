//! Tells which peer's path a Loc-RIB entry is, by comparing it with the peers' paths.
//!
//! The two copies of a path can differ, since routers leave attributes out of one or add some to the
//! other. So the AS path must be equal, and the other attributes vote.

use std::ops::ControlFlow;

use crate::{Afi, AttrId, Attrs, Path, PathKey, PeerId, Prefix, Rib, ViewId};

/// How much a peer's path resembles a Loc-RIB entry. More is better, and `None` cannot be the same.
pub(crate) fn likeness(entry: Attrs<'_>, path: Attrs<'_>, afi: Afi) -> Option<[bool; 4]> {
    let same_next_hop = entry.next_hop(afi).address == path.next_hop(afi).address;
    // Only the next hop tells the router's own route from an internal peer's.
    let is_possible = entry.as_path() == path.as_path() && (same_next_hop || !entry.as_path().is_empty());
    is_possible.then(|| {
        [
            same_next_hop,
            entry.origin() == path.origin() && entry.med().unwrap_or(0) == path.med().unwrap_or(0),
            entry.communities().eq(path.communities()) && entry.large_communities().eq(path.large_communities()),
            path.local_pref(true).is_none_or(|preference| entry.local_pref(true) == Some(preference)),
        ]
    })
}

/// The peers whose paths a Loc-RIB entry may be a copy of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Originals {
    /// No peer has such a path.
    None,
    /// One has.
    One(PeerId),
    /// Several have, and nothing tells them apart.
    Several,
}

/// The stale entries of one peer in a Loc-RIB, which are still to be held against the peers' paths.
pub(crate) struct Recheck {
    loc_rib: ViewId,
    adj_rib_in: ViewId,
    /// Takes an entry that several peers may have sent.
    unknown: PeerId,
    /// The next to visit, and whose they are.
    next: PathKey,
}

impl Rib {
    /// The peers of `adj_rib_in` that have a path of the present session with the next hop and the AS path of `entry`.
    pub fn originals(&self, adj_rib_in: ViewId, prefix: Prefix, entry: AttrId) -> Originals {
        let view = self.view(adj_rib_in);
        let (mut found, mut best) = (Originals::None, [true, false, false, false]);
        let _ = view.table(prefix.afi()).visit_through(PathKey::first(prefix), prefix, |path| {
            let score = if path.attrs == entry {
                Some([true; 4])
            } else {
                likeness(self.attrs.get(entry), self.attrs.get(path.attrs), prefix.afi())
            };
            if let Some(score) = score.filter(|&score| score >= best && !view.peer(path.peer).is_stale(&path)) {
                let is_tie = score == best && found != Originals::None && found != Originals::One(path.peer);
                found = if is_tie { Originals::Several } else { Originals::One(path.peer) };
                best = score;
            }
            ControlFlow::Continue(())
        });
        found
    }

    /// Appends the paths of one prefix.
    pub fn paths_of(&self, view: ViewId, prefix: Prefix, paths: &mut Vec<Path>) {
        self.view(view).table(prefix.afi()).paths_of(prefix, paths);
    }

    /// Files a Loc-RIB entry under another peer, or afresh under its own.
    pub fn reattribute(&mut self, loc_rib: ViewId, entry: &Path, peer: PeerId) {
        self.announce(loc_rib, PathKey { peer, ..entry.key() }, entry.attrs, entry.updated);
        if peer != entry.peer {
            self.withdraw(loc_rib, entry.key());
        }
    }

    /// Leaves a peer's stale Loc-RIB entries to [`sweep`](Self::sweep), which keeps those that some peer still has.
    pub fn recheck_stale(&mut self, [loc_rib, adj_rib_in]: [ViewId; 2], [peer, unknown]: [PeerId; 2], afi: Afi) {
        let next = PathKey { prefix: Prefix::default_route(afi), peer, path_id: 0 };
        let is_queued = self.rechecks.iter().any(|job| (job.loc_rib, job.next) == (loc_rib, next));
        if !is_queued && self.view(loc_rib).peer(peer).stale_paths(afi) > 0 {
            self.rechecks.push_back(Recheck { loc_rib, adj_rib_in, unknown, next });
        }
    }

    /// Takes one short step. Returns `false` if there was nothing to do.
    pub(crate) fn recheck(&mut self) -> bool {
        const MOST_VISITED: usize = 32_768;
        const MOST_CHECKED: usize = 512;
        let Some(job) = self.rechecks.pop_front() else { return false };
        let view = self.view(job.loc_rib);
        let (peer, afi) = (job.next.peer, job.next.prefix.afi());
        let (mut stale, mut visited, mut rest) = (Vec::new(), 0, None);
        let _ = view.table(afi).visit(job.next, peer.bit(), |entry| {
            let is_new_prefix = entry.prefix > job.next.prefix;
            if is_new_prefix && (visited >= MOST_VISITED || stale.len() >= MOST_CHECKED) {
                rest = Some(PathKey { prefix: entry.prefix, peer, path_id: 0 });
                return ControlFlow::Break(());
            }
            visited += 1;
            if entry.peer == peer && view.peer(peer).is_stale(&entry) && !view.peer(peer).is_doomed(&entry) {
                stale.push(entry);
            }
            ControlFlow::Continue(())
        });
        for entry in stale {
            match self.originals(job.adj_rib_in, entry.prefix, entry.attrs) {
                Originals::None => _ = self.withdraw(job.loc_rib, entry.key()),
                Originals::One(original) => self.reattribute(job.loc_rib, &entry, original),
                Originals::Several => self.reattribute(job.loc_rib, &entry, job.unknown),
            }
        }
        if let Some(next) = rest {
            self.rechecks.push_back(Recheck { next, ..job });
        }
        true
    }
}
