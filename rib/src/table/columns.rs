//! The paths of one tile, by slot. It does not know what the slots stand for.
//!
//! A peer with several paths in the tile has a run. The few paths of other peers lie loose in one list,
//! which keeps a thousand small peers as cheap as one large one. No owner has paths in both.

use super::Stored;
use super::labels::Labels;
use super::routes::Route;
use super::run::{Owner, Run};
use super::slots::Slots;
use crate::{Destination, Label, Path, PeerId};

/// From this many paths on, a run is no larger than as many loose ones and is quicker.
const LEAST_IN_RUN: usize = 4;

/// A path that is in no run.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(crate) struct Loose {
    pub slot: u8,
    pub peer: PeerId,
    pub path_id: u32,
    pub route: Route,
    pub is_stale: bool,
}

impl Loose {
    #[inline(always)]
    fn owner(&self) -> Owner {
        (self.peer, self.path_id)
    }

    #[inline(always)]
    pub fn path(&self, place: Place<'_>) -> Path {
        place.path(self.owner(), self.route, self.is_stale)
    }
}

/// A slot, and what its paths have in common.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub slot: usize,
    pub prefix: Destination,
    pub version: u32,
    /// `None` in a family without labels.
    pub labels: Option<&'a Labels>,
}

impl Place<'_> {
    #[inline(always)]
    pub fn path(self, (peer, path_id): Owner, route: Route, is_stale: bool) -> Path {
        Path {
            prefix: self.prefix,
            peer,
            path_id,
            attrs: route.attrs(),
            label: self
                .labels
                .map_or(Label::NONE, |labels| labels.get(self.slot, (peer, path_id))),
            updated: route.updated(),
            validity: route.validity(),
            is_stale,
            grade: route.grade,
            prefix_version: self.version,
        }
    }

    /// The path that a run has here.
    #[inline(always)]
    pub fn path_in(self, run: &Run) -> Path {
        self.path(run.owner(), run.route(self.slot), run.stale.has(self.slot))
    }
}

/// What happens to all paths of a peer at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The fresh ones become stale.
    MarkStale,
    /// The stale ones become fresh.
    ReviveStale,
    /// The stale ones go.
    DropStale,
    /// All go.
    DropAll,
}

impl Fate {
    pub(crate) fn removes(self) -> bool {
        matches!(self, Fate::DropStale | Fate::DropAll)
    }

    pub(crate) fn strikes(self, is_stale: bool) -> bool {
        match self {
            Fate::MarkStale => !is_stale,
            Fate::ReviveStale | Fate::DropStale => is_stale,
            Fate::DropAll => true,
        }
    }

    fn strikes_in(self, run: &Run) -> Slots {
        match self {
            Fate::MarkStale => run.present & !run.stale,
            Fate::ReviveStale | Fate::DropStale => run.stale,
            Fate::DropAll => run.present,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Columns {
    /// The slots that have a path.
    pub live: Slots,
    /// By owner. None is empty.
    pub runs: Vec<Run>,
    /// By slot, then by owner.
    pub loose: Vec<Loose>,
    /// The bytes of the runs' routes.
    route_bytes: usize,
}

/// Grows by a quarter, since there are very many of these vectors.
pub(super) fn insert_tightly<T>(items: &mut Vec<T>, at: usize, item: T) {
    if items.len() == items.capacity() {
        items.reserve_exact(1 + items.len() / 4);
    }
    items.insert(at, item);
}

pub(super) fn shrink_if_sparse<T>(items: &mut Vec<T>) {
    if items.len() <= items.capacity() / 2 {
        items.shrink_to_fit();
    }
}

impl Columns {
    #[inline(always)]
    pub fn find_run(&self, owner: Owner) -> Result<usize, usize> {
        let number = |(peer, path_id): Owner| u64::from(peer.0) << 32 | u64::from(path_id);
        self.runs
            .binary_search_by_key(&number(owner), |run| number(run.owner()))
    }

    fn find_loose(&self, slot: usize, owner: Owner) -> Result<usize, usize> {
        self.loose
            .binary_search_by_key(&(slot, owner), |loose| (loose.slot.into(), loose.owner()))
    }

    #[inline(always)]
    fn loose_at(&self, slot: usize) -> &[Loose] {
        if self.loose.is_empty() {
            return &[];
        }
        let later = &self.loose[self
            .loose
            .partition_point(|loose| usize::from(loose.slot) < slot)..];
        &later[..later
            .iter()
            .take_while(|loose| usize::from(loose.slot) == slot)
            .count()]
    }

    /// The slots that have a loose path.
    pub fn loose_slots(&self) -> Slots {
        self.loose.iter().fold(Slots::NONE, |slots, loose| {
            slots | Slots::only(loose.slot.into())
        })
    }

    #[inline(always)]
    pub fn get(&self, place: Place<'_>, owner: Owner) -> Option<Path> {
        match self.find_run(owner) {
            Ok(at) => self.runs[at]
                .present
                .has(place.slot)
                .then(|| place.path_in(&self.runs[at])),
            Err(_) => self
                .find_loose(place.slot, owner)
                .ok()
                .map(|at| self.loose[at].path(place)),
        }
    }

    pub fn has(&self, slot: usize, owner: Owner) -> bool {
        self.find_run(owner).map_or_else(
            |_| self.find_loose(slot, owner).is_ok(),
            |at| self.runs[at].present.has(slot),
        )
    }

    /// How many paths a slot has.
    pub fn count(&self, slot: usize) -> usize {
        self.runs.iter().filter(|run| run.present.has(slot)).count() + self.loose_at(slot).len()
    }

    /// Appends the paths of a slot.
    #[inline(always)]
    pub fn read(&self, place: Place<'_>, paths: &mut Vec<Path>) {
        for run in &self.runs {
            if run.present.has(place.slot) {
                // Made in place: copying it from the stack would stall the processor.
                paths.extend(std::iter::once_with(
                    #[inline(always)]
                    || place.path_in(run),
                ));
            }
        }
        paths.extend(
            self.loose_at(place.slot)
                .iter()
                .map(|loose| loose.path(place)),
        );
    }

    /// Adds a fresh path, if its owner has a run and that lacks the slot. Says whether it did.
    ///
    /// `guess` is where the run may be, and is corrected.
    #[inline(always)]
    pub fn join_run(&mut self, slot: usize, path: &Path, guess: &mut u8) -> bool {
        let (owner, mut at) = ((path.peer, path.path_id), usize::from(*guess));
        if self.runs.get(at).is_none_or(|run| run.owner() != owner) {
            let Ok(found) = self.find_run(owner) else {
                return false;
            };
            at = found;
            *guess = found as u8;
        }
        let run = &mut self.runs[at];
        if run.present.has(slot) {
            return false;
        }
        self.route_bytes -= run.bytes();
        run.insert(slot, Route::of(path), false);
        self.route_bytes += run.bytes();
        self.live.set(slot, true);
        true
    }

    /// See [`Table::announce`](super::Table::announce).
    #[inline(never)]
    pub fn announce(&mut self, place: Place<'_>, path: &Path) -> Stored {
        let old = self.get(place, (path.peer, path.path_id));
        let is_same = |old: &Path| (old.attrs, old.label) == (path.attrs, path.label);
        let updated = match old {
            Some(old) if is_same(&old) && !old.is_stale => return Stored::Unchanged,
            Some(old) if is_same(&old) => old.updated,
            _ => path.updated,
        };
        self.put(place.slot, &Path { updated, ..*path });
        old.map_or(Stored::Added(place.version), Stored::Replaced)
    }

    /// Adds or replaces a path.
    #[inline(always)]
    pub fn put(&mut self, slot: usize, path: &Path) {
        self.live.set(slot, true);
        let run = match self.find_run((path.peer, path.path_id)) {
            Ok(at) => &mut self.runs[at],
            Err(at) => return self.put_loose(slot, path, at),
        };
        self.route_bytes -= run.bytes();
        if run.present.has(slot) {
            run.remove(slot);
        }
        run.insert(slot, Route::of(path), path.is_stale);
        self.route_bytes += run.bytes();
    }

    /// `run_at` is where a run of its owner belongs.
    #[inline(never)]
    fn put_loose(&mut self, slot: usize, path: &Path, run_at: usize) {
        let &Path {
            peer,
            path_id,
            is_stale,
            ..
        } = path;
        let new = Loose {
            slot: slot as u8,
            peer,
            path_id,
            route: Route::of(path),
            is_stale,
        };
        match self.find_loose(slot, new.owner()) {
            Ok(at) => self.loose[at] = new,
            Err(at) => insert_tightly(&mut self.loose, at, new),
        }
        let own = || {
            self.loose
                .iter()
                .filter(|loose| loose.owner() == new.owner())
        };
        if self.live.size() < LEAST_IN_RUN || own().count() < LEAST_IN_RUN {
            return;
        }
        let run = Run::new(
            new.owner(),
            own().map(|loose| (loose.slot.into(), loose.route, loose.is_stale)),
        );
        self.route_bytes += run.bytes();
        insert_tightly(&mut self.runs, run_at, run);
        self.loose.retain(|loose| loose.owner() != new.owner());
        shrink_if_sparse(&mut self.loose);
    }

    /// Removes a path that is there.
    pub fn remove(&mut self, slot: usize, owner: Owner) {
        if let Ok(at) = self.find_run(owner) {
            let run = &mut self.runs[at];
            self.route_bytes -= run.bytes();
            run.remove(slot);
            if run.present.is_empty() {
                self.runs.remove(at);
                shrink_if_sparse(&mut self.runs);
            } else {
                self.route_bytes += run.bytes();
            }
        } else if let Ok(at) = self.find_loose(slot, owner) {
            self.loose.remove(at);
            shrink_if_sparse(&mut self.loose);
        }
        let has_path =
            self.runs.iter().any(|run| run.present.has(slot)) || !self.loose_at(slot).is_empty();
        self.live.set(slot, has_path);
    }

    fn runs_of(&self, peer: PeerId) -> std::ops::Range<usize> {
        let first = self.runs.partition_point(|run| run.peer < peer);
        first
            ..first
                + self.runs[first..]
                    .iter()
                    .take_while(|run| run.peer == peer)
                    .count()
    }

    /// Whether [`strike`](Self::strike) would change anything.
    pub fn is_struck(&self, peer: PeerId, fate: Fate) -> bool {
        self.runs[self.runs_of(peer)]
            .iter()
            .any(|run| !fate.strikes_in(run).is_empty())
            || self
                .loose
                .iter()
                .any(|loose| { loose.peer } == peer && fate.strikes(loose.is_stale))
    }

    /// Gives a peer's paths their fate. Passes on each run as it was with the slots that changed, and each loose path.
    pub fn strike(
        &mut self,
        (peer, fate): (PeerId, Fate),
        mut each_run: impl FnMut(Run, Slots),
        mut each_loose: impl FnMut(&Loose),
    ) {
        for at in self.runs_of(peer).rev() {
            let run = &mut self.runs[at];
            let struck = fate.strikes_in(run);
            if struck.is_empty() {
                continue;
            }
            let old = match fate {
                Fate::MarkStale | Fate::ReviveStale => {
                    let old = run.clone();
                    run.stale = if fate == Fate::MarkStale {
                        run.present
                    } else {
                        Slots::NONE
                    };
                    old
                }
                Fate::DropStale | Fate::DropAll if struck == run.present => self.runs.remove(at),
                Fate::DropStale | Fate::DropAll => {
                    let rest = run.without(struck);
                    std::mem::replace(run, rest)
                }
            };
            each_run(old, struck);
        }
        self.loose.retain_mut(|loose| {
            if { loose.peer } != peer || !fate.strikes(loose.is_stale) {
                return true;
            }
            each_loose(loose);
            loose.is_stale = fate == Fate::MarkStale;
            !fate.removes()
        });
        shrink_if_sparse(&mut self.loose);
        shrink_if_sparse(&mut self.runs);
        self.recount();
    }

    fn recount(&mut self) {
        self.live = self
            .runs
            .iter()
            .fold(self.loose_slots(), |live, run| live | run.present);
        self.route_bytes = self.runs.iter().map(Run::bytes).sum();
    }

    /// Moves the paths from `slot` on up by one slot.
    pub fn open_gap(&mut self, slot: usize) {
        self.live.open_gap(slot);
        for run in &mut self.runs {
            run.open_gap(slot);
        }
        for loose in self
            .loose
            .iter_mut()
            .rev()
            .take_while(|loose| usize::from(loose.slot) >= slot)
        {
            loose.slot += 1;
        }
    }

    /// The paths of `slots`, moved together.
    pub fn subset(&self, slots: Slots) -> Columns {
        let place = |slot| (slots & Slots::before(slot)).size();
        let mut subset = Columns::default();
        let kept = self
            .loose
            .iter()
            .filter(|loose| slots.has(loose.slot.into()));
        subset.loose.extend(kept.map(|loose| Loose {
            slot: place(loose.slot.into()) as u8,
            ..*loose
        }));
        for run in &self.runs {
            if (run.present & slots).size() >= LEAST_IN_RUN {
                subset.runs.push(run.subset(slots));
                continue;
            }
            let Run { peer, path_id, .. } = *run;
            subset.loose.extend((run.present & slots).map(|slot| Loose {
                slot: place(slot) as u8,
                peer,
                path_id,
                route: run.route(slot),
                is_stale: run.stale.has(slot),
            }));
        }
        subset
            .loose
            .sort_unstable_by_key(|loose| (loose.slot, loose.owner()));
        subset.runs.shrink_to_fit();
        subset.loose.shrink_to_fit();
        subset.recount();
        subset
    }

    /// Fetches all its routes.
    pub fn warm(&self) {
        self.runs.iter().for_each(Run::warm);
    }

    /// About how many paths a slot has. It is at least 1.
    pub fn depth(&self) -> usize {
        (self.runs.len() + self.loose.len() / self.live.size().max(1)).max(1)
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.route_bytes
            + self.runs.capacity() * size_of::<Run>()
            + self.loose.capacity() * size_of::<Loose>()
    }
}
