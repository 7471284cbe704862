//! Changes to paths that are there, with their counters and their undo records.

use super::Writer;
use crate::{Family, Fate, Note, Path, PathKey, PeerId, Removed, RibKind, Validity, View, ViewId};

impl View {
    #[inline(always)]
    pub(super) fn count(&mut self, path: &Path, change: i64) {
        let family = path.prefix.family();
        self.totals[family].count(path.validity, change);
        self.peers.get_mut(path.peer.index()).counts[family].count(path.is_stale, change);
    }
}

impl Writer {
    /// Gives a table the next version after a change to its paths, and returns its view to count them in.
    #[inline(always)]
    pub(super) fn advance(&mut self, id: ViewId, family: Family) -> &mut View {
        self.catalog.version += 1;
        let had = self.catalog.view(id).table(family).prefixes;
        let prefixes = self.note_size(id, family);
        self.tell(
            id,
            Note::Prefixes(family, prefixes.wrapping_sub(had).cast_signed()),
        );
        let view = self.catalog.views.get_mut(id.index());
        view.totals[family].version = self.catalog.version;
        view
    }

    /// Copies the size of a table into its view's counters. Returns its number of prefixes.
    #[inline(always)]
    pub(super) fn note_size(&mut self, id: ViewId, family: Family) -> u64 {
        let (prefixes, bytes) = self.contents[id.index()].tables.get(family).size();
        let totals = &mut self.catalog.views.get_mut(id.index()).totals[family];
        self.tile_bytes = self.tile_bytes + bytes - totals.bytes;
        totals.prefixes = prefixes;
        totals.bytes = bytes;
        prefixes
    }

    /// A Loc-RIB decides the best paths only while it has any, so its first and last change them all.
    #[cold]
    pub(super) fn note_first_or_last_path(&mut self, view: ViewId, family: Family) {
        if self.catalog.view(view).kind() == Some(RibKind::LocRib) {
            self.start_over(view, family);
        }
    }

    #[inline(always)]
    fn tell_displaced(&self, id: ViewId, old: &Path) {
        if !self.taps.is_empty() {
            self.tell(id, Note::Displaced(old, self.attrs.get(old.attrs)));
        }
    }

    pub(super) fn withdraw(&mut self, id: ViewId, key: PathKey) {
        let (family, version) = (key.prefix.family(), self.catalog.version + 1);
        if self.catalog.view(id).peer(key.peer).paths(family) == 0 {
            return;
        }
        let Some(old) = self.contents[id.index()]
            .tables
            .get_mut(family)
            .withdraw(key, version as u32)
        else {
            return;
        };
        self.tell_displaced(id, &old);
        self.tell(id, Note::Withdrawn(&old));
        let view = self.advance(id, family);
        view.count(&old, -1);
        let was_last = view.totals[family].paths == 0;
        self.paths -= 1;
        self.note_loss(id, family, 1);
        self.watch_change(id, &old, None);
        self.history.record(&mut self.attrs, id, &old, version);
        if was_last {
            self.note_first_or_last_path(id, family);
        }
    }

    pub(super) fn set_validity(&mut self, id: ViewId, old: &Path, validity: Validity) {
        let (family, new) = (old.prefix.family(), Path { validity, ..*old });
        self.contents[id.index()].tables.get_mut(family).amend(&new);
        self.tell_displaced(id, old);
        if !self.taps.is_empty() {
            self.tell(id, Note::Revalidated(&new, self.attrs.get(new.attrs)));
        }
        let view = self.advance(id, family);
        view.count(old, -1);
        view.count(&new, 1);
        self.watch_change(id, old, Some(&new));
        self.attrs.retain(old.attrs, 1);
        self.history
            .record(&mut self.attrs, id, old, self.catalog.version);
    }

    /// Changes all of a peer's paths in one version, so that no reader sees a part of that.
    pub(super) fn strike(&mut self, id: ViewId, peer: PeerId, family: Family, fate: Fate) {
        let counts = self.catalog.view(id).peer(peer).counts[family];
        self.change_losses((id, peer, family), |losses| losses.after(fate));
        let paths = counts.struck_by(fate);
        if paths == 0 {
            return;
        }
        let struck = self.contents[id.index()]
            .tables
            .get_mut(family)
            .strike(peer, fate);
        if fate.removes() && !self.taps.is_empty() {
            self.tell(
                id,
                Note::Removed(
                    peer,
                    &Removed {
                        family,
                        fate,
                        struck: struck.clone(),
                    },
                ),
            );
        } else {
            self.tell(
                id,
                Note::Marked {
                    peer,
                    family,
                    is_stale: fate == Fate::MarkStale,
                    paths,
                },
            );
        }
        let view = self.advance(id, family);
        view.peers.get_mut(peer.index()).counts[family].undergo(fate);
        if fate.removes() {
            view.totals[family].count_out(&struck, paths);
            self.paths -= paths;
            self.note_loss(id, family, paths);
        }
        self.watch_struck((id, family), &struck, fate);
        let version = self.catalog.version;
        for old in struck.loose {
            if !fate.removes() {
                self.attrs.retain(old.attrs, 1);
            }
            self.history.record(&mut self.attrs, id, &old, version);
        }
        for runs in struck.runs {
            self.history
                .record_runs((id, family), runs, fate.removes(), version);
        }
        if self.catalog.view(id).table(family).paths() == 0 {
            self.note_first_or_last_path(id, family);
        }
    }
}
