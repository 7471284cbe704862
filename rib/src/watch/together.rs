//! A watch on several views counts a prefix once, however many of them have it.
//!
//! A prefix joins that count when it comes to match in one view while it matches in no other, and leaves it likewise.
//! During a pass that counts anew, only the places where the pass has been are among the others.

use super::{Crossing, Judged, Watch, WatchCounts, Watches};
use crate::table::Table;
use crate::{Catalog, ChosenView, Destination, Family, Path, ViewId};

/// The paths of every view.
pub(crate) trait Tables {
    fn table(&self, view: ViewId, family: Family) -> &dyn Table;
}

/// Which paths of a view are counted with those of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Share {
    All,
    OwnRoutes,
}

/// The views of a watch, if it has several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Members(Vec<(ViewId, Share)>);

impl Members {
    /// Those that some chosen views read. They are none for one view, which needs no count of its own.
    pub fn new(catalog: &Catalog, chosen: &[ChosenView]) -> Members {
        let mut members = Vec::new();
        for view in chosen.iter().filter(|_| chosen.len() > 1) {
            members.push((view.id(), Share::All));
            members.extend(
                catalog
                    .own_routes_of(view)
                    .map(|loc_rib| (loc_rib, Share::OwnRoutes)),
            );
        }
        members.sort_unstable();
        members.dedup_by_key(|&mut (view, _)| view);
        Members(members)
    }

    pub(super) fn share_of(&self, view: ViewId) -> Option<Share> {
        self.0
            .binary_search_by_key(&view, |&(member, _)| member)
            .ok()
            .map(|at| self.0[at].1)
    }

    /// Whether a prefix matches in one of those that `is_other` admits.
    pub(super) fn any_matches(
        &self,
        watch: &Watch,
        judged: Judged<'_>,
        prefix: Destination,
        is_other: impl Fn(ViewId) -> bool,
        paths: &mut Vec<Path>,
    ) -> bool {
        self.0
            .iter()
            .filter(|&&(id, _)| is_other(id))
            .any(|&(id, share)| {
                let other = Judged {
                    id,
                    view: judged.catalog.view(id),
                    partner: None,
                    ..judged
                };
                let is_counted = |path: &&Path| share == Share::All || other.is_own(path);
                paths.clear();
                judged
                    .tables
                    .table(id, prefix.family())
                    .read_prefix(prefix, paths);
                paths
                    .iter()
                    .filter(is_counted)
                    .any(|path| watch.matches(other, path, &mut Vec::new()))
            })
    }
}

impl WatchCounts {
    /// How many prefixes match in any of some views. `None` unless those are the ones that it counts together.
    pub fn prefixes_in(&self, members: &Members) -> Option<u64> {
        (self.members == *members && !members.0.is_empty()).then_some(self.prefixes_together)
    }
}

impl Watches {
    /// Gives each watch the members at its place, and counts anew those for which they have changed.
    pub fn set_members(&mut self, members: Vec<Members>) {
        let mut is_changed = Vec::new();
        for (counts, members) in self.counts.iter_mut().zip(members) {
            is_changed.push(counts.members != members && !members.0.is_empty());
            counts.members = members;
        }
        if is_changed.contains(&true) {
            self.count_anew(|place, _| is_changed.get(place as usize) == Some(&true));
        }
    }

    /// Counts a prefix that has come to match in a share of one view, or ceased to, unless it matches in another.
    pub(super) fn settle_together(
        &mut self,
        judged: Judged<'_>,
        share: Share,
        of_prefix: Crossing,
    ) {
        let Crossing {
            watch,
            prefix,
            change,
            ..
        } = of_prefix;
        let counts = &self.counts[watch as usize];
        let is_counted = |view| !counts.is_counting || Some((view, prefix)) < self.frontier;
        if change == 0
            || counts.members.share_of(judged.id) != Some(share)
            || !is_counted(judged.id)
        {
            return;
        }
        let is_other = |view| view != judged.id && is_counted(view);
        if !counts.members.any_matches(
            &self.list.watches[watch as usize],
            judged,
            prefix,
            is_other,
            &mut self.paths,
        ) {
            let total = &mut self.counts[watch as usize].prefixes_together;
            *total = total.wrapping_add_signed(change);
        }
    }
}
