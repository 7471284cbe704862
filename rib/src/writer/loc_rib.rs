//! Files each entry of a Loc-RIB under the peer whose path it is a copy of, by comparing it with the peers' paths.
//!
//! The two copies of a path can differ, since routers leave attributes out of one or add some to the
//! other. So the AS path must be equal, and the other attributes vote.

use super::Writer;
use super::announce::Announcement;
use super::sets::StoredSet;
use crate::digest::Facts;
use crate::{
    AttrId, Attrs, Destination, Family, Filing, Path, PathKey, PeerId, Replacing, Span, ViewId,
};

/// How much a peer's path resembles a Loc-RIB entry. More is better, and `None` cannot be the same.
pub(crate) fn likeness(entry: Attrs<'_>, path: Attrs<'_>, family: Family) -> Option<[bool; 4]> {
    let same_next_hop = entry.next_hop(family).address == path.next_hop(family).address;
    // Only the next hop tells the router's own route from an internal peer's.
    let is_possible =
        entry.as_path() == path.as_path() && (same_next_hop || !entry.as_path().is_empty());
    is_possible.then(|| {
        [
            same_next_hop,
            entry.origin() == path.origin() && entry.med().unwrap_or(0) == path.med().unwrap_or(0),
            entry.communities().eq(path.communities())
                && entry.large_communities().eq(path.large_communities()),
            path.local_pref(true)
                .is_none_or(|preference| entry.local_pref(true) == Some(preference)),
        ]
    })
}

/// The peers whose paths an entry may be a copy of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Originals {
    None,
    One(PeerId),
    /// Nothing tells them apart.
    Several,
}

/// The stale entries of one peer in a Loc-RIB, which are still to be held against the peers' paths.
#[derive(PartialEq, Eq)]
pub(super) struct Recheck {
    loc_rib: ViewId,
    peer: PeerId,
    rest: Span,
    originals: ViewId,
    if_several: PeerId,
}

impl Recheck {
    pub fn reads(&self, view: ViewId) -> bool {
        self.loc_rib == view || self.originals == view
    }
}

impl Writer {
    fn paths_of(&self, view: ViewId, prefix: Destination) -> Vec<Path> {
        let mut paths = Vec::new();
        self.contents[view.index()]
            .tables
            .get(prefix.family())
            .read_prefix(prefix, &mut paths);
        paths
    }

    /// The peers of a view that have a fresh path with the next hop and the AS path of `entry`.
    fn originals(&self, view: ViewId, prefix: Destination, entry: AttrId) -> Originals {
        let (mut found, mut best) = (Originals::None, [true, false, false, false]);
        for path in self
            .paths_of(view, prefix)
            .iter()
            .filter(|path| !path.is_stale)
        {
            let score = if path.attrs == entry {
                Some([true; 4])
            } else {
                likeness(
                    self.attrs.get(entry),
                    self.attrs.get(path.attrs),
                    prefix.family(),
                )
            };
            if let Some(score) = score.filter(|&score| score >= best) {
                let is_tie =
                    score == best && found != Originals::None && found != Originals::One(path.peer);
                found = if is_tie {
                    Originals::Several
                } else {
                    Originals::One(path.peer)
                };
                best = score;
            }
        }
        found
    }

    pub(super) fn choose(
        &mut self,
        view: ViewId,
        key: PathKey,
        announcement: Announcement,
        filing: Filing,
        replacing: Replacing,
    ) {
        let found = filing
            .originals
            .zip(announcement.set)
            .map(|(originals, set)| self.originals(originals, key.prefix, set.id));
        let peer = match found.unwrap_or(Originals::None) {
            Originals::None => key.peer,
            Originals::One(peer) => peer,
            Originals::Several => filing.if_several,
        };
        let key = PathKey { peer, ..key };
        self.announce(view, key, announcement);
        self.unchoose(view, (key.prefix, key.path_id), replacing, Some(key));
    }

    pub(super) fn unchoose(
        &mut self,
        view: ViewId,
        (prefix, path_id): (Destination, u32),
        replacing: Replacing,
        kept: Option<PathKey>,
    ) {
        for entry in self.paths_of(view, prefix) {
            if (replacing == Replacing::All || entry.path_id == path_id)
                && Some(entry.key()) != kept
            {
                self.withdraw(view, entry.key());
            }
        }
    }

    pub(super) fn claim(
        &mut self,
        view: ViewId,
        prefix: Destination,
        stand_in: PeerId,
        originals: ViewId,
    ) {
        if self
            .catalog
            .view(view)
            .peer(stand_in)
            .paths(prefix.family())
            == 0
        {
            return;
        }
        for entry in self
            .paths_of(view, prefix)
            .iter()
            .filter(|entry| entry.peer == stand_in && !entry.is_stale)
        {
            if let Originals::One(peer) = self.originals(originals, prefix, entry.attrs) {
                self.refile(view, entry, peer);
            }
        }
    }

    /// Files an entry under another peer, or afresh under its own.
    fn refile(&mut self, view: ViewId, entry: &Path, peer: PeerId) {
        let set = StoredSet {
            id: entry.attrs,
            facts: Facts::of(self.attrs.get(entry.attrs)),
        };
        self.announce(
            view,
            PathKey {
                peer,
                ..entry.key()
            },
            Announcement {
                set: Some(set),
                label: entry.label,
                time: entry.updated,
            },
        );
        if peer != entry.peer {
            self.withdraw(view, entry.key());
        }
    }

    pub(super) fn queue_recheck(
        &mut self,
        (loc_rib, peer, family): (ViewId, PeerId, Family),
        originals: ViewId,
        if_several: PeerId,
    ) {
        let job = Recheck {
            loc_rib,
            peer,
            rest: Span::all(family),
            originals,
            if_several,
        };
        if !self.rechecks.contains(&job)
            && self.catalog.view(loc_rib).peer(peer).stale_paths(family) > 0
        {
            self.rechecks.push_back(job);
        }
    }

    /// Takes one short step. Returns `false` if there was nothing to do.
    pub(super) fn recheck(&mut self) -> bool {
        const MOST_VISITED: usize = 16_384;
        const MOST_CHECKED: usize = 512;
        let Some(mut job) = self.rechecks.pop_front() else {
            return false;
        };
        let table = self.contents[job.loc_rib.index()]
            .tables
            .get(job.rest.first.family());
        let (mut entries, mut stale, mut visited) = (Vec::new(), Vec::new(), 0);
        while !job.rest.is_empty() && visited < MOST_VISITED && stale.len() < MOST_CHECKED {
            job.rest = table.read(job.rest, MOST_CHECKED, &mut entries);
            visited += entries.len();
            stale.extend(
                entries
                    .drain(..)
                    .filter(|entry| entry.peer == job.peer && entry.is_stale),
            );
        }
        for entry in stale {
            match self.originals(job.originals, entry.prefix, entry.attrs) {
                Originals::None => self.withdraw(job.loc_rib, entry.key()),
                Originals::One(original) => self.refile(job.loc_rib, &entry, original),
                Originals::Several => self.refile(job.loc_rib, &entry, job.if_several),
            }
        }
        if !job.rest.is_empty() {
            self.rechecks.push_back(job);
        }
        true
    }
}
