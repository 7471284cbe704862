//! The pass that counts watches anew.

use std::collections::HashMap;

use super::{Judged, Matches, Watch, WatchCounts, WatchList, Watches};
use crate::table::Table;
use crate::{Destination, Family, Span, ViewId};

impl Watches {
    /// Replaces the list, and returns the old one. A watch that is in both keeps its counts.
    pub fn replace(&mut self, list: WatchList) -> WatchList {
        let old = std::mem::replace(&mut self.list, list);
        let mut known: HashMap<_, _> =
            old.watches.iter().map(|watch| &watch.identity).zip(self.counts.drain(..)).collect();
        let unknown = || WatchCounts { is_counting: true, ..WatchCounts::default() };
        self.counts =
            self.list.watches.iter().map(|watch| known.remove(&watch.identity).unwrap_or_else(unknown)).collect();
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
                for watched in counts.views.values_mut() {
                    watched.paths = 0;
                    watched.prefixes = 0;
                }
                self.frontier = Some((ViewId::DEFAULT, Span::all(Family::ALL[0]).first));
            }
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
        self.counts.iter_mut().for_each(|counts| counts.is_counting = false);
    }

    /// Takes the pass a little further in the table that it is at. Returns how much work that was, in paths.
    pub fn count_on(&mut self, judged: Judged<'_>, table: &dyn Table, from: Destination) -> usize {
        const PATHS_PER_READ: usize = 1024;
        let family = from.family();
        let mut rest = Span { first: from, ..Span::all(family) };
        self.paths.clear();
        rest = if self.are_on(judged.id, family) {
            table.read(rest, PATHS_PER_READ, &mut self.paths)
        } else {
            rest.after(rest.last)
        };
        let [found, Matches { places: of_prefix, .. }] = &mut self.found;
        for paths in self.paths.chunk_by(|a, b| a.prefix == b.prefix) {
            of_prefix.clear();
            for path in paths {
                self.list.find(judged, path, found);
                of_prefix.extend(found.places.iter().filter(|&&place| self.counts[place as usize].is_counting));
            }
            of_prefix.sort_unstable();
            for same in of_prefix.chunk_by(|a, b| a == b) {
                let watched = self.counts[same[0] as usize].views.entry(judged.id).or_default();
                watched.paths += same.len() as u64;
                watched.prefixes += 1;
            }
        }
        found.tagged.of = None;
        self.frontier = Some(match Family::ALL.get(family as usize + 1) {
            _ if !rest.is_empty() => (judged.id, rest.first),
            Some(&next) => (judged.id, Span::all(next).first),
            None => (ViewId::at(judged.id.index() + 1), Span::all(Family::ALL[0]).first),
        });
        1 + self.paths.len()
    }
}
