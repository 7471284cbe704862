//! The pass that counts watches anew.

use std::collections::HashMap;

use super::{InView, Judged, Share, Watch, WatchCounts, WatchList, WatchedPaths, Watches};
use crate::table::Table;
use crate::{Destination, Family, RibKind, Span, ViewId};

impl Watches {
    /// Replaces the list, and returns the old one. A watch that is in both keeps its counts.
    pub fn replace(&mut self, list: WatchList) -> WatchList {
        let old = std::mem::replace(&mut self.list, list);
        let mut known: HashMap<_, _> = old
            .watches
            .iter()
            .map(|watch| &watch.identity)
            .zip(self.counts.drain(..))
            .collect();
        let unknown = || WatchCounts {
            is_counting: true,
            ..WatchCounts::default()
        };
        self.counts = self
            .list
            .watches
            .iter()
            .map(|watch| known.remove(&watch.identity).unwrap_or_else(unknown))
            .collect();
        self.frontier = None;
        self.count_anew(|_, _| false);
        old
    }

    /// Begins the pass again, for those that it was counting and those that are chosen by their place.
    pub(super) fn count_anew(&mut self, is_chosen: impl Fn(u32, &Watch) -> bool) {
        for ((counts, watch), place) in self.counts.iter_mut().zip(&self.list.watches).zip(0..) {
            counts.is_counting |= is_chosen(place, watch);
            if counts.is_counting {
                counts.crossings = 0;
                counts.prefixes_together = 0;
                for watched in counts.views.values_mut() {
                    let emptied = |old: WatchedPaths| WatchedPaths {
                        entered: old.entered,
                        ..WatchedPaths::default()
                    };
                    *watched = InView {
                        all: emptied(watched.all),
                        own: emptied(watched.own),
                        shared_prefixes: 0,
                    };
                }
                self.frontier = Some((ViewId::DEFAULT, Span::all(Family::ALL[0]).first));
            }
        }
    }

    /// Learns that the ASPAs or the roles have changed.
    pub fn note_new_verifier(&mut self) {
        if self
            .list
            .watches
            .iter()
            .any(|watch| watch.filter.reads_aspa())
        {
            self.count_anew(|_, watch| watch.filter.reads_aspa());
        }
    }

    /// Learns that paths have stayed while the AS of their peer, or the local one, has changed.
    pub fn note_new_asn(&mut self) {
        if self.list.watches.iter().any(Watch::reads_asns) {
            self.count_anew(|_, watch| watch.reads_asns());
        }
    }

    /// Where the pass goes on. `None` if there is none.
    pub fn frontier(&self) -> Option<(ViewId, Destination)> {
        self.frontier
    }

    /// Ends the pass, which has left the last view.
    pub fn end_pass(&mut self) {
        self.frontier = None;
        self.counts
            .iter_mut()
            .for_each(|counts| counts.is_counting = false);
    }

    /// Takes the pass a little further in the table that it is at. Returns how much work that was, in paths.
    pub fn count_on(&mut self, judged: Judged<'_>, table: &dyn Table, from: Destination) -> usize {
        const PATHS_PER_READ: usize = 1024;
        let family = from.family();
        let mut rest = Span {
            first: from,
            ..Span::all(family)
        };
        self.paths.clear();
        rest = if self.are_on(judged.id, family) {
            table.read(rest, PATHS_PER_READ, &mut self.paths)
        } else {
            rest.after(rest.last)
        };
        let found = &mut self.found[0];
        // The place of each watch that a path of one prefix matches, and whether that is an own route.
        let mut of_prefix: Vec<(u32, bool)> = Vec::new();
        let mut of_partner = Vec::new();
        for paths in self.paths.chunk_by(|a, b| a.prefix == b.prefix) {
            of_prefix.clear();
            for path in paths {
                self.list.find(judged, path, found);
                let counting = found
                    .places
                    .iter()
                    .filter(|&&place| self.counts[place as usize].is_counting);
                of_prefix.extend(counting.map(|&place| (place, judged.is_own(path))));
            }
            of_prefix.sort_unstable();
            for same in of_prefix.chunk_by(|a, b| a.0 == b.0) {
                let place = same[0].0 as usize;
                let own = same.iter().filter(|(_, is_own)| *is_own).count() as i64;
                let is_shared = judged.view.kind() == Some(RibKind::PostPolicy)
                    && judged.partner_matches(
                        &self.list.watches[place],
                        paths[0].prefix,
                        &mut of_partner,
                    );
                let members = &self.counts[place].members;
                let is_member = members
                    .share_of(judged.id)
                    .is_some_and(|share| share == Share::All || own > 0);
                let is_earlier = |view| view < judged.id;
                if is_member
                    && !members.any_matches(
                        &self.list.watches[place],
                        judged,
                        paths[0].prefix,
                        is_earlier,
                        &mut of_partner,
                    )
                {
                    self.counts[place].prefixes_together += 1;
                }
                let watched = self.counts[place].views.entry(judged.id).or_default();
                watched.all.add(same.len() as i64, 1);
                watched.own.add(own, own.signum());
                watched.shared_prefixes += u64::from(is_shared);
            }
        }
        found.tagged.of = None;
        self.frontier = Some(match Family::ALL.get(family as usize + 1) {
            _ if !rest.is_empty() => (judged.id, rest.first),
            Some(&next) => (judged.id, Span::all(next).first),
            None => (
                ViewId::at(judged.id.index() + 1),
                Span::all(Family::ALL[0]).first,
            ),
        });
        1 + self.paths.len()
    }
}
