//! New paths. Those for one table are staged and stored together, so that their cache misses overlap.

use super::Writer;
use super::sets::StoredSet;
use crate::best::Grade;
use crate::table::{Announced, MOST_ANNOUNCED, OriginMark, Stored};
use crate::{AttrId, Family, Label, Note, Path, PathKey, Replaced, ViewId};

/// What a path is announced with.
#[derive(Clone, Copy)]
pub(super) struct Announcement {
    /// `None` if it found no room.
    pub set: Option<StoredSet>,
    pub label: Label,
    pub time: u32,
}

/// Paths that wait to be stored, all of one table. Their sets must be held meanwhile.
pub(super) struct Staged {
    view: ViewId,
    family: Family,
    paths: Vec<Path>,
    /// One for each.
    origins: Vec<OriginMark>,
    outcomes: Vec<Stored>,
}

impl Default for Staged {
    fn default() -> Staged {
        Staged {
            view: ViewId::DEFAULT,
            family: Family::Ipv4,
            paths: Vec::new(),
            origins: Vec::new(),
            outcomes: Vec::new(),
        }
    }
}

impl Staged {
    #[inline(always)]
    fn takes(&self, view: ViewId, key: &PathKey) -> bool {
        let is_alike = self.view == view && self.family == key.prefix.family();
        self.paths.len() < MOST_ANNOUNCED && is_alike
    }
}

impl Writer {
    /// Stores a path at once.
    pub(super) fn announce(&mut self, id: ViewId, key: PathKey, announcement: Announcement) {
        self.stage(id, &key, announcement);
        self.store_staged();
    }

    /// The same, by the next [`store_staged`](Self::store_staged) at the latest.
    #[inline(always)]
    pub(super) fn stage(
        &mut self,
        id: ViewId,
        key: &PathKey,
        Announcement { set, label, time }: Announcement,
    ) {
        let may_be_full = self.paths + self.staged.paths.len() as u64 >= self.most_paths;
        if may_be_full || set.is_none() || !self.staged.takes(id, key) {
            self.store_staged();
        }
        let has_room = !may_be_full || self.has_room_for(id, *key);
        let (Some(set), true) = (set, has_room) else {
            return self.lose_path(id, *key);
        };
        let PathKey {
            ref prefix,
            peer,
            path_id,
        } = *key;
        // A grade knows nothing of MAC mobility, nor of the paths that share traffic.
        let may_be_usual = path_id == 0 && prefix.family().is_unicast();
        let is_usual =
            may_be_usual && set.facts.first_as == self.catalog.view(id).peer(peer).graded_as;
        let validity = self.validity_of(id, *prefix, set.id);
        self.staged.view = id;
        self.staged.family = prefix.family();
        self.staged.origins.push(set.facts.origin);
        // Made in place: copying it from the stack would stall the processor.
        self.staged.paths.extend(std::iter::once_with(|| Path {
            prefix: *prefix,
            peer,
            path_id,
            attrs: set.id,
            label,
            updated: time,
            validity,
            is_stale: false,
            grade: if is_usual {
                set.facts.grade
            } else {
                Grade::UNUSUAL
            },
            prefix_version: 0,
        }));
    }

    pub(super) fn store_staged(&mut self) {
        let Staged {
            view,
            family,
            paths,
            origins,
            outcomes,
        } = &mut self.staged;
        let family = *family;
        if paths.is_empty() {
            return;
        }
        let announced = Announced {
            paths,
            origins,
            pages: &self.attrs.pages,
        };
        self.contents[view.index()].tables.get_mut(family).announce(
            announced,
            self.catalog.version as u32,
            outcomes,
        );
        let changes = outcomes
            .iter()
            .filter(|outcome| !matches!(outcome, Stored::Unchanged))
            .count();
        if changes > 0 {
            for tap in &self.taps {
                self.tell_staged(&mut *tap.lock());
            }
            self.account_for_staged(family, changes as u64);
        }
        self.staged.paths.clear();
        self.staged.origins.clear();
        self.staged.outcomes.clear();
    }

    fn tell_staged(&self, tap: &mut dyn crate::Tap) {
        let view = self.staged.view;
        let are_alike =
            |a: &Path, b: &Path| (a.attrs, a.peer, a.is_stale) == (b.attrs, b.peer, b.is_stale);
        let runs = self.staged.paths.chunk_by(are_alike);
        for alike in runs.clone() {
            tap.foresee(view, self.attrs.get(alike[0].attrs));
        }
        let mut outcomes = &self.staged.outcomes[..];
        for alike in runs {
            let own = outcomes.split_off(..alike.len()).unwrap_or_default();
            let attrs = self.attrs.get(alike[0].attrs);
            let are_new = own
                .iter()
                .all(|outcome| matches!(outcome, Stored::Added(_)));
            if !(are_new && tap.take_new(&self.catalog, view, alike, attrs)) {
                self.tell_each(tap, alike.iter().zip(own), attrs);
            }
        }
    }

    fn tell_each<'a>(
        &self,
        tap: &mut dyn crate::Tap,
        paths: impl Iterator<Item = (&'a Path, &'a Stored)>,
        attrs: crate::Attrs<'_>,
    ) {
        for (path, outcome) in paths {
            let (replaced, updated) = match outcome {
                Stored::Unchanged => continue,
                Stored::Added(_) => (Replaced::Nothing, path.updated),
                Stored::Replaced(old) if !old.is_stale => (Replaced::Fresh, path.updated),
                Stored::Replaced(old) if (old.attrs, old.label) == (path.attrs, path.label) => {
                    (Replaced::StaleTwin, old.updated)
                }
                Stored::Replaced(_) => (Replaced::Stale, path.updated),
            };
            if let Stored::Replaced(old) = outcome {
                let displaced = Note::Displaced(old, self.attrs.get(old.attrs));
                tap.note(&self.catalog, self.staged.view, displaced);
            }
            let stored = Path { updated, ..*path };
            tap.note(
                &self.catalog,
                self.staged.view,
                Note::Announced(&stored, attrs, replaced),
            );
        }
    }

    /// Counts the changes that the staged paths have made, and records what they replaced.
    fn account_for_staged(&mut self, family: Family, changes: u64) {
        let (id, version) = (self.staged.view, self.catalog.version);
        let had_paths = self.catalog.view(id).table(family).paths();
        // The last of the versions is the one that `advance` takes.
        self.catalog.version += changes - 1;
        self.advance(id, family);
        let view = self.catalog.views.get_mut(id.index());
        let mut outcomes = &self.staged.outcomes[..];
        // The paths of one UPDATE are counted together.
        let are_alike =
            |a: &Path, b: &Path| (a.attrs, a.peer, a.validity) == (b.attrs, b.peer, b.validity);
        for alike in self.staged.paths.chunk_by(are_alike) {
            let own = outcomes.split_off(..alike.len()).unwrap_or_default();
            let stored = own
                .iter()
                .filter(|outcome| !matches!(outcome, Stored::Unchanged))
                .count() as u32;
            view.count(&alike[0], stored.into());
            self.attrs.retain(alike[0].attrs, stored);
            // One may have replaced another of them.
            for outcome in own {
                if let Stored::Replaced(old) = outcome {
                    view.count(old, -1);
                }
            }
        }
        self.paths += view.table(family).paths() - had_paths;
        if self.watches.are_on(id, family) {
            let staged = std::mem::take(&mut self.staged);
            self.watch_announced((id, family), &staged.paths, &staged.outcomes);
            self.staged = staged;
        }
        self.record_staged(family, version);
        if had_paths == 0 {
            self.note_first_or_last_path(id, family);
        }
    }

    /// Gives the history what the staged paths replaced. Their changes have the versions after `version`.
    fn record_staged(&mut self, family: Family, version: u64) {
        let id = self.staged.view;
        let is_recorded = self.history.wants((id, family), self.catalog.version);
        let outcomes = self.staged.paths.iter().zip(&self.staged.outcomes);
        for ((path, outcome), version) in outcomes
            .filter(|(_, outcome)| !matches!(outcome, Stored::Unchanged))
            .zip(version + 1..)
        {
            match *outcome {
                Stored::Replaced(ref old) => self.history.record(&mut self.attrs, id, old, version),
                Stored::Added(prefix_version) if is_recorded => {
                    let absent = Path {
                        attrs: AttrId::NONE,
                        prefix_version,
                        ..*path
                    };
                    self.history.record(&mut self.attrs, id, &absent, version);
                }
                Stored::Added(_) | Stored::Unchanged => {}
            }
        }
    }
}
