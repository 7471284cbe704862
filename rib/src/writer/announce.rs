//! New paths. Those for one table are staged and stored together, so that their cache misses overlap.

use super::Writer;
use crate::best::Grade;
use crate::table::{MOST_ANNOUNCED, Stored};
use crate::{AttrId, Attrs, Family, Label, Note, Path, PathKey, Replaced, ViewId};

/// A set of the store, with what the grade of a path needs of it.
#[derive(Clone, Copy)]
pub(super) struct StoredSet {
    pub id: AttrId,
    grade: Grade,
    first_as: u32,
}

impl StoredSet {
    pub fn new(id: AttrId, attrs: Attrs<'_>) -> StoredSet {
        StoredSet {
            id,
            grade: Grade::of(attrs),
            first_as: attrs.as_path().first().unwrap_or(0),
        }
    }
}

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
    paths: Vec<Path>,
    outcomes: Vec<Stored>,
}

impl Default for Staged {
    fn default() -> Staged {
        Staged {
            view: ViewId::DEFAULT,
            paths: Vec::new(),
            outcomes: Vec::new(),
        }
    }
}

impl Staged {
    #[inline(always)]
    fn takes(&self, view: ViewId, key: PathKey) -> bool {
        let is_alike =
            |first: &Path| self.view == view && first.prefix.family() == key.prefix.family();
        self.paths.len() < MOST_ANNOUNCED && self.paths.first().is_none_or(is_alike)
    }
}

impl Writer {
    /// Stores a path at once.
    pub(super) fn announce(&mut self, id: ViewId, key: PathKey, announcement: Announcement) {
        self.stage(id, key, announcement);
        self.store_staged();
    }

    /// The same, by the next [`store_staged`](Self::store_staged) at the latest.
    #[inline(always)]
    pub(super) fn stage(
        &mut self,
        id: ViewId,
        key: PathKey,
        Announcement { set, label, time }: Announcement,
    ) {
        let may_be_full = self.paths + self.staged.paths.len() as u64 >= self.catalog.limits.paths;
        if may_be_full || set.is_none() || !self.staged.takes(id, key) {
            self.store_staged();
        }
        let Some(set) = set.filter(|_| !may_be_full || self.has_room_for(id, key)) else {
            return self.lose_path(id, key);
        };
        let PathKey {
            prefix,
            peer,
            path_id,
        } = key;
        // A grade knows nothing of MAC mobility, nor of the paths that share traffic.
        let may_be_usual = path_id == 0 && prefix.family().is_unicast();
        let is_usual = may_be_usual && set.first_as == self.catalog.view(id).peer(peer).graded_as;
        let validity = self.validity_of(id, prefix, set.id);
        self.staged.view = id;
        self.staged.paths.push(Path {
            prefix,
            peer,
            path_id,
            attrs: set.id,
            label,
            updated: time,
            validity,
            is_stale: false,
            grade: if is_usual { set.grade } else { Grade::UNUSUAL },
            prefix_version: 0,
        });
    }

    fn has_room_for(&self, id: ViewId, key: PathKey) -> bool {
        let table = self.contents[id.index()].tables.get(key.prefix.family());
        self.paths < self.catalog.limits.paths || table.get(key).is_some()
    }

    #[cold]
    fn lose_path(&mut self, view: ViewId, key: PathKey) {
        // What it would have replaced is no longer true.
        self.withdraw(view, key);
        self.catalog.lost_paths += 1;
        if !std::mem::replace(
            &mut self.peer_mut(view, key.peer).counts[key.prefix.family()].has_lost,
            true,
        ) {
            self.count_overflow(view, 1);
        }
    }

    pub(super) fn store_staged(&mut self) {
        let Staged {
            view,
            paths,
            outcomes,
        } = &mut self.staged;
        let Some(family) = paths.first().map(|path| path.prefix.family()) else {
            return;
        };
        self.contents[view.index()].tables.get_mut(family).announce(
            paths,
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
        self.staged.outcomes.clear();
    }

    fn tell_staged(&self, tap: &mut dyn crate::Tap) {
        for (path, outcome) in self.staged.paths.iter().zip(&self.staged.outcomes) {
            let (replaced, updated) = match outcome {
                Stored::Unchanged => continue,
                Stored::Added(_) => (Replaced::Nothing, path.updated),
                Stored::Replaced(old) if !old.is_stale => (Replaced::Fresh, path.updated),
                Stored::Replaced(old) if (old.attrs, old.label) == (path.attrs, path.label) => {
                    (Replaced::StaleTwin, old.updated)
                }
                Stored::Replaced(_) => (Replaced::Stale, path.updated),
            };
            let stored = Path { updated, ..*path };
            tap.note(
                &self.catalog,
                self.staged.view,
                Note::Announced(&stored, self.attrs.get(path.attrs), replaced),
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
        for (path, outcome) in self.staged.paths.iter().zip(&self.staged.outcomes) {
            match outcome {
                Stored::Unchanged => continue,
                Stored::Replaced(old) => view.count(old, -1),
                Stored::Added(_) => {}
            }
            view.count(path, 1);
            self.attrs.retain(path.attrs);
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
