//! One peer's paths in one tile.
//!
//! Nearly half of a real feed's routes equal that of the prefix before, since they came in one UPDATE.
//! So a route is stored once for each stretch of slots that have it.

use arrayvec::ArrayVec;

use super::buffer::Buffer;
use super::slots::{Slots, WIDTH};
use crate::best::Grade;
use crate::cache::{warm_all, warm_at};
use crate::{AttrId, Path, PeerId, Validity};

/// What a path has besides its key, in 9 bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed)]
pub(crate) struct Route {
    attrs_and_validity: u32,
    updated: u32,
    pub grade: Grade,
}

impl Route {
    #[inline(always)]
    pub fn of(path: &Path) -> Route {
        let attrs_and_validity = path.attrs.0 | (path.validity as u32) << AttrId::BITS;
        Route {
            attrs_and_validity,
            updated: path.updated,
            grade: path.grade,
        }
    }

    #[inline(always)]
    pub fn attrs(self) -> AttrId {
        AttrId(self.attrs_and_validity & ((1 << AttrId::BITS) - 1))
    }

    #[inline(always)]
    pub fn validity(self) -> Validity {
        match self.attrs_and_validity >> AttrId::BITS {
            0 => Validity::Unchecked,
            1 => Validity::Valid,
            2 => Validity::Invalid,
            _ => Validity::NotFound,
        }
    }

    #[inline(always)]
    pub fn updated(self) -> u32 {
        self.updated
    }
}

/// Whose paths a run holds: a peer's, under one path id.
pub(crate) type Owner = (PeerId, u32);

#[derive(Clone)]
pub(crate) struct Run {
    pub peer: PeerId,
    pub path_id: u32,
    pub present: Slots,
    pub stale: Slots,
    /// The slots at which a stretch begins. No two neighbouring stretches have the same route.
    starts: Slots,
    /// How many there are.
    stretches: u8,
    routes: Buffer<Route>,
}

impl Run {
    /// From paths in the order of their slots, each with whether it is stale.
    pub fn new((peer, path_id): Owner, paths: impl Iterator<Item = (usize, Route, bool)>) -> Run {
        let mut routes = ArrayVec::<Route, WIDTH>::new();
        let [mut present, mut stale, mut starts] = [Slots::NONE; 3];
        for (slot, route, is_stale) in paths {
            present.set(slot, true);
            stale.set(slot, is_stale);
            if routes.last() != Some(&route) {
                starts.set(slot, true);
                routes.push(route);
            }
        }
        let stretches = routes.len() as u8;
        Run {
            peer,
            path_id,
            present,
            stale,
            starts,
            stretches,
            routes: Buffer::new(&routes, routes.len()),
        }
    }

    #[inline(always)]
    pub fn owner(&self) -> Owner {
        (self.peer, self.path_id)
    }

    /// The route of a slot that is present.
    #[inline(always)]
    pub fn route(&self, slot: usize) -> Route {
        self.routes.items()[(self.starts & Slots::through(slot)).size() - 1]
    }

    /// Each route, with the slots that have it.
    #[inline(always)]
    pub fn stretches(&self) -> impl Iterator<Item = (Route, Slots)> + Clone {
        let (mut later_starts, mut left) = (self.starts, self.present);
        self.routes.items()[..self.stretches.into()]
            .iter()
            .map(move |&route| {
                later_starts.next();
                let slots = left & later_starts.before_lowest();
                left &= !slots;
                (route, slots)
            })
    }

    /// The byte of each slot's grade.
    #[inline(always)]
    pub fn grades(&self, absent: Grade) -> [u8; WIDTH] {
        const USUAL_LENGTH: usize = 16;
        let (mut grades, mut starts) = ([absent.0; 2 * WIDTH], self.starts);
        // Each stretch is written as if it were longer, which takes no loop. The next one overwrites the excess.
        for route in &self.routes.items()[..self.stretches.into()] {
            let start = starts.next().unwrap_or(0);
            grades[start..][..USUAL_LENGTH].fill(route.grade.0);
            if (starts & Slots::before(start + USUAL_LENGTH + 1)).is_empty() {
                grades[start..][..WIDTH].fill(route.grade.0);
            }
        }
        for slot in !self.present {
            grades[slot] = absent.0;
        }
        std::array::from_fn(|slot| grades[slot])
    }

    /// Each slot that is present, with its route.
    #[inline(always)]
    pub fn routes(&self) -> impl Iterator<Item = (usize, Route)> {
        let (routes, starts, mut begun) = (self.routes.items(), self.starts, 0);
        self.present.map(move |slot| {
            begun += usize::from(starts.has(slot));
            (slot, routes[begun - 1])
        })
    }

    #[inline(always)]
    fn begin_stretch(&mut self, at: usize, slot: usize, route: Route) {
        self.routes.insert(self.stretches.into(), at, route);
        self.stretches += 1;
        self.starts.set(slot, true);
    }

    fn end_stretch(&mut self, at: usize, slot: usize) {
        self.routes.remove(self.stretches.into(), at);
        self.stretches -= 1;
        self.starts.set(slot, false);
    }

    fn move_start(&mut self, from: usize, to: usize) {
        self.starts.set(from, false);
        self.starts.set(to, true);
    }

    #[inline(always)]
    fn next_present(&self, slot: usize) -> Option<usize> {
        (self.present & !Slots::through(slot)).lowest()
    }

    /// Fills a slot that is empty.
    #[inline(always)]
    pub fn insert(&mut self, slot: usize, route: Route, is_stale: bool) {
        let next = self.next_present(slot);
        let at = if next.is_none() {
            self.stretches.into()
        } else {
            (self.starts & Slots::before(slot)).size()
        };
        let previous = self.routes.items().get(at.wrapping_sub(1)).copied();
        self.present.set(slot, true);
        self.stale.set(slot, is_stale);
        match (previous, next) {
            (Some(previous), _) if previous == route => {}
            (Some(previous), Some(next)) if !self.starts.has(next) => {
                self.begin_stretch(at, next, previous);
                self.begin_stretch(at, slot, route);
            }
            (_, Some(next)) if self.routes.items()[at] == route => self.move_start(next, slot),
            _ => self.begin_stretch(at, slot, route),
        }
    }

    /// Empties a slot that is present.
    pub fn remove(&mut self, slot: usize) {
        self.present.set(slot, false);
        self.stale.set(slot, false);
        if !self.starts.has(slot) {
            return;
        }
        let at = (self.starts & Slots::before(slot)).size();
        match self.next_present(slot) {
            Some(next) if !self.starts.has(next) => self.move_start(slot, next),
            Some(next) if at > 0 && self.routes.items()[at - 1] == self.routes.items()[at + 1] => {
                self.end_stretch(at + 1, next);
                self.end_stretch(at, slot);
            }
            _ => self.end_stretch(at, slot),
        }
    }

    /// Its paths outside `slots`.
    pub fn without(&self, slots: Slots) -> Run {
        let kept = self.routes().filter(|&(slot, _)| !slots.has(slot));
        Run::new(
            self.owner(),
            kept.map(|(slot, route)| (slot, route, self.stale.has(slot))),
        )
    }

    /// Its paths in `slots`, which are moved together.
    pub fn subset(&self, slots: Slots) -> Run {
        let kept = slots
            .enumerate()
            .filter(|&(_, slot)| self.present.has(slot));
        Run::new(
            self.owner(),
            kept.map(|(place, slot)| (place, self.route(slot), self.stale.has(slot))),
        )
    }

    #[inline(always)]
    pub fn open_gap(&mut self, slot: usize) {
        self.present.open_gap(slot);
        self.stale.open_gap(slot);
        self.starts.open_gap(slot);
    }

    /// Fetches all its routes.
    #[inline(always)]
    pub fn warm(&self) {
        warm_all(&self.routes.items()[..self.stretches.into()]);
    }

    /// Fetches the route of one slot.
    #[inline(always)]
    pub fn warm_slot(&self, slot: usize) {
        warm_at(
            self.routes.items(),
            (self.starts & Slots::through(slot))
                .size()
                .saturating_sub(1),
        );
    }

    /// The bytes of its routes.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.routes.bytes()
    }
}
