//! The one place where tables change. It takes batches, and knows nothing of where they come from.

mod announce;
mod compaction;
mod loc_rib;
mod paths;
mod peers;
mod revalidate;
mod room;
mod sets;
mod views;
mod watching;

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;

use announce::{Announcement, Staged};
use arrayvec::ArrayVec;
use compaction::Compaction;
use loc_rib::Recheck;
pub(crate) use loc_rib::likeness;
use revalidate::Revalidation;
pub use revalidate::RoaUpdate;
use sets::StoredSet;

use crate::attrs::{AttrStore, PartId};
use crate::cache::warm_at;
use crate::history::{History, SpillJob};
use crate::table::Tables;
use crate::watch::Watches;
use crate::{
    Batch, Catalog, DEFAULT_VIEW, Destination, Event, Family, Note, PathKey, PeerEvent, PeerId,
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
    /// The most paths since each table was last compacted, as of its last loss.
    peak_paths: PerFamily<u64>,
}

pub(crate) struct Writer {
    pub catalog: Catalog,
    /// That which readers see, while a turn is under way.
    pub before_turn: Option<Catalog>,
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
    compactions: VecDeque<Compaction>,
    /// In all views.
    paths: u64,
    tile_bytes: usize,
    /// As of the start of the present batch.
    is_out_of_memory: bool,
    /// It takes no further path while it has so many.
    most_paths: u64,
    /// The time of the present batch.
    clock: u32,
    /// Its heads and its tails. `None` is one that found no room.
    parts: [Vec<Option<PartId>>; 2],
    /// The same for its sets.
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
            before_turn: None,
            compactions: VecDeque::new(),
            tile_bytes: 0,
            is_out_of_memory: false,
            most_paths: u64::MAX,
            parts: Default::default(),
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
        self.review_room();
        self.store_sets(batch);
        for events in batch.events.chunks(WARM_BATCH) {
            self.warm(events);
            for (at, event) in events.iter().enumerate() {
                // Another core has written them.
                warm_at(events, at + WARM_BATCH);
                self.apply_event(event);
            }
        }
        self.store_staged();
        self.release_sets();
    }

    /// Whether a batch strikes paths in a table that is too large to go through while readers wait.
    pub fn takes_long(&self, batch: &Batch) -> bool {
        /// About a millisecond's worth.
        const MOST_PREFIXES: u64 = 30_000;
        let prefixes = |event: &Event| {
            let view = self.catalog.find_view(event.struck_view()?)?;
            let is_struck = |&family: &Family| match *event {
                Event::Peer(_, peer, PeerEvent::Paths(only, fate)) => {
                    only == family && view.peer(peer).counts[family].struck_by(fate) > 0
                }
                _ => true,
            };
            let struck = Family::ALL.into_iter().filter(is_struck);
            Some(
                struck
                    .map(|family| view.table(family).prefixes())
                    .sum::<u64>(),
            )
        };
        batch.events.iter().filter_map(prefixes).sum::<u64>() > MOST_PREFIXES
    }

    /// From now on, readers see no change until [`end_hiding`](Self::end_hiding).
    pub fn begin_hiding(&mut self) {
        self.history.keep_all_since(self.catalog.version);
        self.before_turn = Some(self.catalog.clone());
    }

    /// `of_standby` is the history that readers have used meanwhile, if that is not its own.
    pub fn end_hiding(&mut self, of_standby: Option<&mut History>) {
        self.history.keep_only_needed(of_standby);
        self.before_turn = None;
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
                ref key,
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
            Event::LeftOut(announcements) => self.catalog.version += announcements,
            Event::Clock(time) => {
                self.clock = time.seconds();
                self.tell(ViewId::DEFAULT, Note::Clock(time));
            }
        }
    }

    /// Tells each tap.
    #[inline(always)]
    fn tell(&self, view: ViewId, note: Note<'_>) {
        for tap in &self.taps {
            tap.lock().note(&self.catalog, view, note);
        }
    }

    pub fn note_sweeping(&mut self) {
        self.catalog.is_sweeping = !self.rechecks.is_empty() || !self.revalidations.is_empty();
    }

    /// Ends a piece of work under the lock. Says whether work is left for the sweep.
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
        self.catalog.is_sweeping || self.watches.frontier().is_some() || self.has_leftovers()
    }

    /// Whether the history has something urgent to give back.
    pub fn has_leftovers(&self) -> bool {
        self.history.needs_care(&self.attrs, &self.catalog.limits)
    }

    /// Takes one short step. Returns `false` if there was nothing to do.
    pub fn sweep(&mut self) -> bool {
        // Each gets a turn, so that none waits for another's whole job.
        let has_counted = self.count_watches();
        let has_tidied = self.tidy();
        self.recheck() || self.revalidate() || has_tidied || has_counted || self.compact()
    }

    /// The same for what the history has to give back.
    pub fn tidy(&mut self) -> bool {
        self.history.tidy(&mut self.attrs, &self.catalog.limits)
    }

    pub fn plan_spill(&mut self) -> Option<SpillJob> {
        self.history.plan_spill(&self.attrs, &self.catalog.limits)
    }
}
