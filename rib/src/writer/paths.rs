//! Changes to paths that are there, with their counters and their undo records.

use super::Writer;
use crate::{Afi, Fate, Path, PathKey, PeerId, RibKind, Validity, View, ViewId};

impl View {
    #[inline(always)]
    pub(super) fn count(&mut self, path: &Path, change: i64) {
        let afi = path.prefix.afi();
        self.totals[afi].count(path.validity, change);
        self.peers.get_mut(path.peer.index()).counts[afi].count(path.is_stale, change);
    }
}

impl Writer {
    /// Gives a table the next version after a change to its paths, and returns its view to count them in.
    #[inline(always)]
    pub(super) fn advance(&mut self, id: ViewId, afi: Afi) -> &mut View {
        self.catalog.version += 1;
        let table = self.contents[id.index()].tables.get(afi);
        let view = self.catalog.views.get_mut(id.index());
        let totals = &mut view.totals[afi];
        totals.version = self.catalog.version;
        (totals.prefixes, totals.bytes) = table.size();
        view
    }

    /// A Loc-RIB decides the best paths only while it has any, so its first and last change them all.
    #[cold]
    pub(super) fn note_first_or_last_path(&mut self, view: ViewId, afi: Afi) {
        if self.catalog.view(view).kind() == Some(RibKind::LocRib) {
            self.start_over(view, afi);
        }
    }

    pub(super) fn withdraw(&mut self, id: ViewId, key: PathKey) {
        let (afi, version) = (key.prefix.afi(), self.catalog.version + 1);
        if self.catalog.view(id).peer(key.peer).paths(afi) == 0 {
            return;
        }
        let Some(old) = self.contents[id.index()].tables.get_mut(afi).withdraw(key, version as u32) else { return };
        let view = self.advance(id, afi);
        view.count(&old, -1);
        let was_last = view.totals[afi].paths == 0;
        self.paths -= 1;
        self.history.record(&mut self.attrs, id, &old, version);
        if was_last {
            self.note_first_or_last_path(id, afi);
        }
    }

    pub(super) fn set_validity(&mut self, id: ViewId, old: &Path, validity: Validity) {
        let (afi, new) = (old.prefix.afi(), Path { validity, ..*old });
        self.contents[id.index()].tables.get_mut(afi).amend(&new);
        let view = self.advance(id, afi);
        view.count(old, -1);
        view.count(&new, 1);
        self.attrs.retain(old.attrs);
        self.history.record(&mut self.attrs, id, old, self.catalog.version);
    }

    /// Changes all of a peer's paths in one version, so that no reader sees a part of that.
    pub(super) fn strike(&mut self, id: ViewId, peer: PeerId, afi: Afi, fate: Fate) {
        let counts = self.catalog.view(id).peer(peer).counts[afi];
        // What the peer lost, it will send again.
        if counts.has_lost && fate.strikes(false) {
            self.peer_mut(id, peer).counts[afi].has_lost = false;
            self.count_overflow(id, -1);
        }
        let paths = counts.struck_by(fate);
        if paths == 0 {
            return;
        }
        let struck = self.contents[id.index()].tables.get_mut(afi).strike(peer, fate);
        let view = self.advance(id, afi);
        view.peers.get_mut(peer.index()).counts[afi].undergo(fate);
        if fate.removes() {
            view.totals[afi].count_out(&struck, paths);
            self.paths -= paths;
        }
        let version = self.catalog.version;
        for old in struck.loose {
            if !fate.removes() {
                self.attrs.retain(old.attrs);
            }
            self.history.record(&mut self.attrs, id, &old, version);
        }
        for runs in struck.runs {
            self.history.record_runs((id, afi), runs, fate.removes(), version);
        }
        if self.catalog.view(id).table(afi).paths() == 0 {
            self.note_first_or_last_path(id, afi);
        }
    }
}
