//! Changes to views.

use std::sync::Arc;

use super::{Contents, Writer};
use crate::watch::partner_of;
use crate::{
    Catalog, Caveat, Completeness, Family, NoRoom, Note, PeerEvent, PeerId, Reason, RibKind,
    Status, View, ViewEvent, ViewId, ViewInfo,
};

/// What every row of a view depends on.
fn basis(info: &ViewInfo) -> (u32, Option<bool>) {
    (
        info.local_as,
        info.monitored.as_ref().map(|source| source.is_partial),
    )
}

/// The view beside which this one is read as the router's choice, if it is a Loc-RIB that the router sends.
fn followed_by(info: &ViewInfo) -> Option<ViewId> {
    let source = info
        .monitored
        .as_ref()
        .filter(|source| source.kind == RibKind::LocRib && source.is_sent)?;
    source.siblings[RibKind::PostPolicy as usize]
}

impl Writer {
    pub fn add_view(&mut self, info: ViewInfo) -> Result<ViewId, NoRoom> {
        self.catalog.check_room_for_view()?;
        self.catalog.added_views += 1;
        let id = match self.vacant_views.pop() {
            Some(id) => self.reuse_view(id, info),
            None => self.push_view(info),
        };
        self.tell(id, Note::View);
        Ok(id)
    }

    fn reuse_view(&mut self, id: ViewId, info: ViewInfo) -> ViewId {
        *self.catalog.views.get_mut(id.index()) = View::new(info);
        // The tokens of the view that had its number are not its own.
        self.touch_all(id);
        self.catalog
            .views
            .get_mut(id.index())
            .totals
            .change_all(|totals| totals.basis = totals.version);
        id
    }

    /// Takes the views and peers of a catalog for its own, without their paths, and so as loading. It must have no paths itself.
    pub fn adopt(&mut self, catalog: &Catalog) {
        for (index, view) in catalog.views.iter().enumerate() {
            if index == self.contents.len() {
                self.push_view(ViewInfo::named(""));
            }
            let (mut view, mut contents) = (
                View {
                    totals: Default::default(),
                    ..view.clone()
                },
                Contents::default(),
            );
            let mut peers: Vec<_> = view
                .peers()
                .map(|(id, peer)| (peer.twin_number, peer.address(), id))
                .collect();
            peers.sort_unstable();
            for (_, address, id) in peers {
                contents
                    .peers_by_address
                    .entry(address)
                    .or_default()
                    .push(id);
                view.peers.get_mut(id.index()).counts = Default::default();
            }
            Arc::make_mut(&mut view.info).status = Status::new(
                Completeness::Loading,
                self.clock,
                Reason::doubt(Caveat::Loading, "its paths are being read"),
            );
            self.contents[index] = contents;
            *self.catalog.views.get_mut(index) = view;
        }
        self.catalog.added_views = catalog.added_views;
        self.catalog.aliases = catalog.aliases.clone();
    }

    pub(super) fn push_view(&mut self, info: ViewInfo) -> ViewId {
        self.catalog.views.push(View::new(info));
        self.contents.push(Contents::default());
        self.history.add_view();
        ViewId(self.contents.len() as u32 - 1)
    }

    fn remove_view(&mut self, id: ViewId) {
        let peers: Vec<PeerId> = self
            .catalog
            .view(id)
            .peers()
            .map(|(peer, _)| peer)
            .collect();
        for peer in peers {
            self.change_peer(id, peer, &PeerEvent::Remove);
        }
        self.describe(id, |info| *info = ViewInfo::named(""));
        self.rechecks.retain(|job| !job.reads(id));
        self.contents[id.index()] = Contents::default();
        *self.catalog.views.get_mut(id.index()) = View {
            is_vacant: true,
            ..View::new(ViewInfo::named(""))
        };
        self.catalog.added_views -= 1;
        self.vacant_views.push(id);
        self.tell(id, Note::View);
    }

    /// Gives a table a new version, for a change that shows in replies but is no change of a path.
    fn touch(&mut self, view: ViewId, family: Family) {
        self.catalog.version += 1;
        self.catalog.views.get_mut(view.index()).totals[family].version = self.catalog.version;
    }

    /// The same for every family.
    pub(super) fn touch_all(&mut self, view: ViewId) {
        self.catalog.version += 1;
        let version = self.catalog.version;
        self.catalog
            .views
            .get_mut(view.index())
            .totals
            .change_all(|totals| totals.version = version);
    }

    /// The same, for a change that can alter any row, so that no undo record could tell it.
    pub(super) fn start_over(&mut self, view: ViewId, family: Family) {
        self.touch(view, family);
        self.catalog.views.get_mut(view.index()).totals[family].basis = self.catalog.version;
    }

    fn describe(&mut self, id: ViewId, change: impl FnOnce(&mut ViewInfo)) {
        let old = self.catalog.view(id).info.clone();
        let mut new = ViewInfo::clone(&old);
        change(&mut new);
        if new == *old {
            return;
        }
        self.touch_all(id);
        for family in Family::ALL {
            let totals = *self.catalog.view(id).table(family);
            if basis(&new) != basis(&old) && totals.paths > 0 {
                self.start_over(id, family);
            }
            let has_had_paths = totals.paths > 0 || totals.basis > 0;
            if followed_by(&new) != followed_by(&old) && has_had_paths {
                followed_by(&new)
                    .or(followed_by(&old))
                    .into_iter()
                    .for_each(|follower| self.start_over(follower, family));
            }
        }
        if new.local_as != old.local_as && self.roas.is_some() {
            self.queue_revalidation(id, None);
        }
        if new.local_as != old.local_as && self.catalog.view(id).paths() > 0 {
            self.watches.note_new_asn();
        }
        let had_partner = partner_of(self.catalog.view(id));
        let view = self.catalog.views.get_mut(id.index());
        if new.local_as != old.local_as {
            view.forget_peer_order();
        }
        view.info = Arc::new(new);
        let view = self.catalog.view(id);
        if let Some(partner) = partner_of(view).filter(|&partner| Some(partner) != had_partner)
            && view.kind() == Some(RibKind::LocRib)
            && view.paths().min(self.catalog.view(partner).paths()) > 0
        {
            self.watches.note_new_partner(id);
        }
        self.tell(id, Note::View);
    }

    pub(super) fn change_view(&mut self, id: ViewId, event: &ViewEvent) {
        let now = self.clock;
        match event {
            ViewEvent::Identify {
                local_as,
                router_id,
            } => self.describe(id, |info| {
                info.local_as = local_as.unwrap_or(info.local_as);
                info.router_id = router_id.unwrap_or(info.router_id);
            }),
            ViewEvent::Monitor(named) => self.describe(id, |info| {
                let (name, source) = &**named;

                info.name = name.clone();
                info.monitored = Some(source.clone());
            }),
            ViewEvent::Synthetic(synthetic) => {
                self.describe(id, |info| info.synthetic = *synthetic)
            }
            ViewEvent::Status(state, reason) => self.describe(id, |info| {
                let since = if info.status.state == *state {
                    info.status.since
                } else {
                    now
                };
                info.status = Status {
                    state: *state,
                    since,
                    reason: reason.clone(),
                };
            }),
            ViewEvent::Mismatches(count) => self.describe(id, |info| info.mismatches = *count),
            ViewEvent::Connected(is_open) => {
                self.describe(id, |info| info.is_connected = Some(*is_open))
            }
            ViewEvent::Gap(family, _) | ViewEvent::LossIn(family, _)
                if self.contents[id.index()].has_lasting_loss_in[*family] => {}
            ViewEvent::Gap(family, reason) => self.set_gap(id, *family, reason.as_ref()),
            ViewEvent::LossIn(family, reason) => {
                self.contents[id.index()].has_lasting_loss_in[*family] = true;
                self.set_gap(id, *family, Some(reason));
            }
            ViewEvent::Loss(reason) => {
                if !std::mem::replace(&mut self.contents[id.index()].has_lasting_loss, true) {
                    self.set_loss(id, Some(reason.clone()));
                }
            }
            ViewEvent::Remove => self.remove_view(id),
        }
    }

    pub(super) fn count_overflow(&mut self, id: ViewId, change: i32) {
        let view = if id == ViewId::REFUSED {
            ViewId::DEFAULT
        } else {
            id
        };
        let contents = &mut self.contents[view.index()];
        contents.overflows = contents.overflows.saturating_add_signed(change);
        if !contents.has_lasting_loss {
            let reason = (contents.overflows > 0).then(|| {
                Reason::doubt(
                    Caveat::LimitReached,
                    format!("paths were lost to {}", self.catalog.limit_reached()),
                )
            });
            self.set_loss(view, reason);
        }
    }

    fn set_loss(&mut self, view: ViewId, reason: Option<Reason>) {
        let loss = &mut self.catalog.views.get_mut(view.index()).loss;
        let since = loss.as_ref().map_or(self.clock, |loss| loss.since);
        *loss = reason.map(|reason| Status::new(Completeness::Incomplete, since, reason));
        self.touch_all(view);
        self.tell(view, Note::View);
    }

    fn set_gap(&mut self, id: ViewId, family: Family, reason: Option<&Arc<str>>) {
        self.describe(id, |info| {
            info.gaps.retain(|&(other, _)| other != family);
            info.gaps
                .extend(reason.map(|reason| (family, reason.clone())));
            info.gaps.sort_by_key(|&(family, _)| family);
        });
    }
}
