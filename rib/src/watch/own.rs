//! A router shows its post-policy table together with the own routes of its Loc-RIB, so a watch on it counts both.
//!
//! The two are views of their own. The own routes are counted apart in the Loc-RIB, and the post-policy view counts the
//! prefixes that match in both, so that the sum can have each once.

use super::{Crossing, Judged, Share, Watch, WatchCounts, WatchedPaths, Watches};
use crate::table::Table;
use crate::{Catalog, Destination, Family, Path, RibKind, View, ViewId};

/// The other of a router's two views, with its table of the same family.
#[derive(Clone, Copy)]
pub(crate) struct Partner<'a> {
    pub id: ViewId,
    pub view: &'a View,
    pub table: &'a dyn Table,
}

/// The Loc-RIB of a post-policy view, or the post-policy view of a Loc-RIB.
pub(crate) fn partner_of(view: &View) -> Option<ViewId> {
    let source = view.info().monitored.as_ref()?;
    match source.kind {
        RibKind::PostPolicy => source.siblings[RibKind::LocRib as usize],
        RibKind::LocRib => source.siblings[RibKind::PostPolicy as usize],
        _ => None,
    }
}

impl Judged<'_> {
    /// Whether a path is the router's own. A view may get routes before it is known to be a Loc-RIB.
    pub(super) fn is_own(self, path: &Path) -> bool {
        self.view.peer(path.peer).is_router()
    }

    /// Whether the partner adds a match at a prefix to the sum: any of a post-policy view, or an own route of a Loc-RIB.
    pub(super) fn partner_matches(
        self,
        watch: &Watch,
        prefix: Destination,
        paths: &mut Vec<Path>,
    ) -> bool {
        let Some(Partner { id, view, table }) = self.partner else {
            return false;
        };
        let partner = Judged {
            id,
            view,
            partner: None,
            ..self
        };
        let is_added =
            |path: &&Path| view.kind() == Some(RibKind::PostPolicy) || partner.is_own(path);
        paths.clear();
        table.read_prefix(prefix, paths);
        paths
            .iter()
            .filter(is_added)
            .any(|path| watch.matches(partner, path, &mut Vec::new()))
    }
}

impl Watches {
    /// Counts the own routes among the paths that have crossed a watch at one prefix of a Loc-RIB.
    pub(super) fn settle_own(&mut self, judged: Judged<'_>, table: &dyn Table, net: Crossing) {
        let watch = &self.list.watches[net.watch as usize];
        self.paths.clear();
        table.read_prefix(net.prefix, &mut self.paths);
        let is_matching = |path: &&Path| {
            judged.is_own(path) && watch.matches(judged, path, &mut self.found[0].text)
        };
        let now = self.paths.iter().filter(is_matching).count() as i64;
        let change_of_prefixes = i64::from(now > 0) - i64::from(now > net.change);
        if let Some(watched) = self.counted_at(judged.id, net) {
            watched.own.add(net.change, change_of_prefixes);
        }
        self.settle_together(
            judged,
            Share::OwnRoutes,
            Crossing {
                change: change_of_prefixes,
                ..net
            },
        );
        if let Some(post_policy) = judged.partner {
            self.settle_shared(
                judged,
                post_policy.id,
                Crossing {
                    change: change_of_prefixes,
                    ..net
                },
            );
        }
    }

    /// Counts a prefix that has come to match in one of the two views, or ceased to, if it matches in the other.
    pub(super) fn settle_shared(
        &mut self,
        judged: Judged<'_>,
        post_policy: ViewId,
        of_prefix: Crossing,
    ) {
        let watch = &self.list.watches[of_prefix.watch as usize];
        if of_prefix.change != 0
            && judged.partner_matches(watch, of_prefix.prefix, &mut self.paths)
            && let Some(watched) = self.counted_at(post_policy, of_prefix)
        {
            watched.shared_prefixes = watched
                .shared_prefixes
                .wrapping_add_signed(of_prefix.change);
        }
    }

    /// Learns that a Loc-RIB has got its partner while both had paths. Any prefix that they share has not been counted.
    pub fn note_new_partner(&mut self, loc_rib: ViewId) {
        let has_own = |counts: &WatchCounts| {
            counts
                .views
                .get(&loc_rib)
                .is_some_and(|watched| watched.own.paths > 0)
        };
        let chosen: Vec<bool> = self
            .counts
            .iter()
            .map(|counts| counts.is_counting || has_own(counts))
            .collect();
        if chosen.contains(&true) {
            self.count_anew(|place, _| chosen[place as usize]);
        }
    }
}

impl WatchCounts {
    /// What it has in a view alone.
    pub fn in_view(&self, view: ViewId) -> WatchedPaths {
        self.views
            .get(&view)
            .map(|watched| watched.all)
            .unwrap_or_default()
    }

    /// What it has in a post-policy view together with the own routes of its Loc-RIB.
    pub fn with_own_routes(
        &self,
        catalog: &Catalog,
        post_policy: ViewId,
        family: Family,
    ) -> WatchedPaths {
        let view = catalog.view(post_policy);
        let of_view = |id| self.views.get(&id).copied().unwrap_or_default();
        let accepted = of_view(post_policy);
        // Some routers send their own routes among the post-policy ones.
        let has_them = view
            .peers()
            .any(|(_, peer)| peer.is_router() && peer.paths(family) > 0);
        let Some(own) = partner_of(view)
            .filter(|_| !has_them)
            .map(|loc_rib| of_view(loc_rib).own)
        else {
            return accepted.all;
        };
        WatchedPaths {
            paths: accepted.all.paths + own.paths,
            prefixes: (accepted.all.prefixes + own.prefixes)
                .saturating_sub(accepted.shared_prefixes),
            entered: accepted.all.entered + own.entered,
        }
    }
}
