//! The one place where tables change. It takes batches, and knows nothing of where they come from.

mod announce;
mod loc_rib;
mod paths;
mod peers;
mod revalidate;
mod views;
mod watching;

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;

use announce::{Announcement, Staged, StoredSet};
use arrayvec::ArrayVec;
use loc_rib::Recheck;
pub(crate) use loc_rib::likeness;
use revalidate::Revalidation;
pub use revalidate::RoaUpdate;

use crate::attrs::AttrStore;
use crate::batch::Set;
use crate::cache::warm_at;
use crate::history::{History, SpillJob};
use crate::table::Tables;
use crate::watch::Watches;
use crate::{
    Batch, Catalog, DEFAULT_VIEW, Destination, Event, HeldSet, Note, PathKey, PeerEvent, PeerId,
    PerFamily, Roas, ViewId, ViewInfo, WARM_BATCH,
};

/// The paths of a view, and what only the writer needs of it.
#[derive(Default)]
pub(crate) struct Contents {
    pub tables: Tables,
    peers_by_address: HashMap<IpAddr, Vec<PeerId>, foldhash::fast::RandomState>,
    vacant_peers: Vec<PeerId>,
    /// How many of its peers' tables have lost paths to the limit.
    overflows: u32,
    has_lasting_loss: bool,
    has_lasting_loss_in: PerFamily<bool>,
}

pub(crate) struct Writer {
    pub catalog: Catalog,
    /// By view.
    pub contents: Vec<Contents>,
    pub attrs: AttrStore,
    pub history: History,
    pub roas: Option<Arc<Roas>>,
    pub taps: Vec<crate::subscription::SharedTap>,
    pub watches: Watches,
    vacant_views: Vec<ViewId>,
    revalidations: VecDeque<Revalidation>,
    rechecks: VecDeque<Recheck>,
    /// In all views.
    paths: u64,
    /// The time of the present batch.
    clock: u32,
    /// Its sets. `None` is one that found no room.
    sets: Vec<Option<StoredSet>>,
    staged: Staged,
}

impl Default for Writer {
    fn default() -> Writer {
        let mut writer = Writer {
            catalog: Catalog::default(),
            contents: Vec::new(),
            attrs: AttrStore::default(),
            history: History::default(),
            roas: None,
            taps: Vec::new(),
            watches: Watches::default(),
            vacant_views: Vec::new(),
            revalidations: VecDeque::new(),
            rechecks: VecDeque::new(),
            paths: 0,
            clock: 0,
            sets: Vec::new(),
            staged: Staged::default(),
        };
        writer.push_view(ViewInfo::named(DEFAULT_VIEW));
        writer.push_view(ViewInfo::named(""));
        writer
    }
}

/// The path that an event changes, if it is one.
fn target(event: &Event) -> Option<(ViewId, PathKey)> {
    match *event {
        Event::Announce { view, key, .. }
        | Event::Withdraw { view, key }
        | Event::Choose { view, key, .. } => Some((view, key)),
        _ => None,
    }
}

/// Whether an event only counts messages, so that staged paths need not be stored before it.
fn is_count(event: &Event) -> bool {
    matches!(event, Event::Peer(_, _, PeerEvent::Count(_)))
}

impl Writer {
    pub fn apply(&mut self, batch: &Batch) {
        self.clock = batch.time;
        self.store_sets(batch);
        for events in batch.events.chunks(WARM_BATCH) {
            self.warm(events);
            for event in events {
                self.apply_event(event);
            }
        }
        self.store_staged();
        for set in self.sets.drain(..).flatten() {
            self.attrs.release(set.id, 1);
        }
    }

    /// Fills `sets`, with a reference to each.
    fn store_sets(&mut self, batch: &Batch) {
        /// By how many sets each step of fetching one is ahead of the next step.
        const LEAD: usize = 12;
        for lead in 0..batch.sets.len() + 2 * LEAD {
            let behind = |distance| batch.sets.get(lead.wrapping_sub(distance));
            if let Some(Set::Record(_, hash)) = behind(0) {
                self.attrs.warm_index(*hash);
            }
            if let Some(Set::Record(range, hash)) = behind(LEAD) {
                self.attrs.warm_set(*hash);
                warm_at(&batch.records, range.start);
            }
            if let Some(set) = behind(2 * LEAD) {
                let stored = self.store_set(batch, set);
                self.sets.push(stored);
            }
        }
    }

    #[inline(always)]
    fn store_set(&mut self, batch: &Batch, set: &Set) -> Option<StoredSet> {
        match set {
            Set::Record(range, hash) => {
                let record = &batch.records[range.clone()];
                self.attrs
                    .intern(record, *hash)
                    .map(|id| StoredSet::new(id, crate::Attrs::read(record)))
            }
            Set::Held(HeldSet(id)) => {
                self.attrs.retain(*id);
                Some(StoredSet::new(*id, self.attrs.get(*id)))
            }
        }
    }

    pub fn hold_sets(&mut self, batch: &Batch) -> Vec<Option<HeldSet>> {
        self.store_sets(batch);
        self.sets
            .drain(..)
            .map(|set| Some(HeldSet(set?.id)))
            .collect()
    }

    /// Fetches the tiles of some changes, unless they are all staged together and so see to that themselves.
    fn warm(&self, events: &[Event]) {
        let Some((view, first)) = events.iter().find_map(target) else {
            return;
        };
        let is_staged =
            |event: &Event| matches!(*event, Event::Announce { view: other, .. } if other == view);
        if events
            .iter()
            .all(|event| is_staged(event) || is_count(event))
        {
            return;
        }
        let family = first.prefix.family();
        let alike = events
            .iter()
            .filter_map(target)
            .filter(|(other, key)| *other == view && key.prefix.family() == family);
        let prefixes: ArrayVec<Destination, WARM_BATCH> =
            alike.map(|(_, key)| key.prefix).collect();
        self.contents[view.index()]
            .tables
            .get(family)
            .warm(&prefixes, None);
    }

    #[inline(always)]
    fn apply_event(&mut self, event: &Event) {
        if !matches!(event, Event::Announce { .. }) && !is_count(event) {
            self.store_staged();
        }
        match *event {
            Event::Announce {
                view,
                key,
                set,
                label,
                time,
            } => self.stage(
                view,
                key,
                Announcement {
                    set: self.sets[set.0 as usize],
                    label,
                    time,
                },
            ),
            Event::Withdraw { view, key } => self.withdraw(view, key),
            Event::Choose {
                view,
                key,
                set,
                label,
                time,
                filing,
                replacing,
            } => {
                self.choose(
                    view,
                    key,
                    Announcement {
                        set: self.sets[set.0 as usize],
                        label,
                        time,
                    },
                    filing,
                    replacing,
                );
            }
            Event::Unchoose {
                view,
                prefix,
                path_id,
                replacing,
            } => self.unchoose(view, (prefix, path_id), replacing, None),
            Event::Claim {
                view,
                prefix,
                stand_in,
                originals,
            } => self.claim(view, prefix, stand_in, originals),
            Event::Peer(view, peer, ref event) => self.change_peer(view, peer, event),
            Event::View(view, ref event) => self.change_view(view, event),
            Event::Router(ref name, ref views) => {
                Arc::make_mut(&mut self.catalog.aliases).set_router(name, views.as_deref());
                self.tell(ViewId::DEFAULT, Note::Router(name));
            }
            Event::DefaultRouter(ref default) => {
                Arc::make_mut(&mut self.catalog.aliases).default = default.clone();
                self.tell(ViewId::DEFAULT, Note::DefaultRouter);
            }
            Event::Clock(time) => {
                self.clock = time.seconds();
                self.tell(ViewId::DEFAULT, Note::Clock(time));
            }
            Event::ExpectSets(sets) => self.attrs.reserve(sets),
        }
    }

    /// Tells each tap.
    #[inline(always)]
    fn tell(&mut self, view: ViewId, note: Note<'_>) {
        for tap in &self.taps {
            tap.lock().note(&self.catalog, view, note);
        }
    }

    pub fn note_sweeping(&mut self) {
        self.catalog.is_sweeping = !self.rechecks.is_empty() || !self.revalidations.is_empty();
    }

    /// Ends a turn with the lock. Says whether work is left for the sweep.
    pub fn finish_work(&mut self) -> bool {
        /// More than a batch adds, and little enough that the lock is soon free.
        const MOST_TRIMS: usize = 4;
        self.note_sweeping();
        for tap in &self.taps {
            tap.lock().end_batch();
        }
        let is_over =
            (0..MOST_TRIMS).all(|_| self.history.trim(&mut self.attrs, &self.catalog.limits));
        is_over || self.has_work()
    }

    pub fn has_work(&self) -> bool {
        self.catalog.is_sweeping
            || self.watches.frontier().is_some()
            || self.history.needs_care(&self.attrs, &self.catalog.limits)
    }

    /// Takes one short step. Returns `false` if there was nothing to do.
    pub fn sweep(&mut self) -> bool {
        // Each gets a turn, so that none waits for another's whole job.
        let has_counted = self.count_watches();
        let has_tidied = self.history.tidy(&mut self.attrs, &self.catalog.limits);
        self.recheck() || self.revalidate() || has_tidied || has_counted
    }

    pub fn plan_spill(&mut self) -> Option<SpillJob> {
        self.history.plan_spill(&self.attrs, &self.catalog.limits)
    }
}
