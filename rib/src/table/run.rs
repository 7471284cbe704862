//! One peer's paths in one tile.
//!
//! Nearly half of a real feed's routes equal that of the prefix before, since they came in one UPDATE.
//! So a route is stored once for each stretch of slots that have it.

use arrayvec::ArrayVec;

use super::buffer::Buffer;
use super::routes::{self, Route, Routes, Widths};
use super::slots::{Slots, WIDTH};
use crate::PeerId;
use crate::best::Grade;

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
    widths: Widths,
    buffer: Buffer<u8>,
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
        let (buffer, widths) = routes::encode(&routes);
        Run {
            peer,
            path_id,
            present,
            stale,
            starts,
            stretches: routes.len() as u8,
            widths,
            buffer,
        }
    }

    #[inline(always)]
    pub fn owner(&self) -> Owner {
        (self.peer, self.path_id)
    }

    /// That of each stretch.
    #[inline(always)]
    pub fn routes(&self) -> Routes<'_> {
        Routes::of(&self.buffer, self.widths, self.stretches)
    }

    /// The route of a slot that is present.
    #[inline(always)]
    pub fn route(&self, slot: usize) -> Route {
        self.routes()
            .get((self.starts & Slots::through(slot)).size() - 1)
    }

    /// The slots of each stretch.
    #[inline(always)]
    pub fn stretch_slots(&self) -> impl Iterator<Item = Slots> + Clone {
        let mut later_starts = self.starts;
        let mut left = self.present;
        std::iter::from_fn(move || {
            later_starts.next()?;
            let slots = left & later_starts.before_lowest();
            left &= !slots;
            Some(slots)
        })
    }

    /// Each route, with the slots that have it.
    #[inline(always)]
    pub fn stretches(&self) -> impl Iterator<Item = (Route, Slots)> + Clone {
        self.routes().iter().zip(self.stretch_slots())
    }

    /// The byte of each slot's grade.
    #[inline(always)]
    pub fn grades(&self, absent: Grade) -> [u8; WIDTH] {
        const USUAL_LENGTH: usize = 16;
        let (mut grades, mut starts) = ([absent.0; 2 * WIDTH], self.starts);
        // Each stretch is written as if it were longer, which takes no loop. The next one overwrites the excess.
        for grade in self.routes().grades() {
            let start = starts.next().unwrap_or(0);
            grades[start..][..USUAL_LENGTH].fill(grade.0);
            if (starts & Slots::before(start + USUAL_LENGTH + 1)).is_empty() {
                grades[start..][..WIDTH].fill(grade.0);
            }
        }
        for slot in !self.present {
            grades[slot] = absent.0;
        }
        std::array::from_fn(|slot| grades[slot])
    }

    /// Each slot that is present, with its route.
    #[inline(always)]
    fn paths(&self) -> impl Iterator<Item = (usize, Route)> {
        self.stretches()
            .flat_map(|(route, slots)| slots.map(move |slot| (slot, route)))
    }

    #[inline(always)]
    fn begin_stretch(&mut self, at: usize, slot: usize, route: Route) {
        routes::insert(
            &mut self.buffer,
            &mut self.widths,
            self.stretches,
            at,
            route,
        );
        self.stretches += 1;
        self.starts.set(slot, true);
    }

    fn end_stretch(&mut self, at: usize, slot: usize) {
        routes::remove(&mut self.buffer, self.widths, self.stretches, at);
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
        let previous = at.checked_sub(1).map(|before| self.routes().get(before));
        self.present.set(slot, true);
        self.stale.set(slot, is_stale);
        match (previous, next) {
            (Some(previous), _) if previous == route => {}
            (Some(previous), Some(next)) if !self.starts.has(next) => {
                self.begin_stretch(at, next, previous);
                self.begin_stretch(at, slot, route);
            }
            (_, Some(next)) if self.routes().get(at) == route => self.move_start(next, slot),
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
            Some(next) if at > 0 && self.routes().get(at - 1) == self.routes().get(at + 1) => {
                self.end_stretch(at + 1, next);
                self.end_stretch(at, slot);
            }
            _ => self.end_stretch(at, slot),
        }
    }

    /// Its paths outside `slots`.
    pub fn without(&self, slots: Slots) -> Run {
        let kept = self.paths().filter(|&(slot, _)| !slots.has(slot));
        Run::new(
            self.owner(),
            kept.map(|(slot, route)| (slot, route, self.stale.has(slot))),
        )
    }

    /// Its paths in `slots`, which are moved together. It must have one.
    pub fn subset(&self, slots: Slots) -> Run {
        if let Some(lowest) = slots.lowest()
            && slots == Slots::through(slots.highest().unwrap_or(0)) & !Slots::before(lowest)
        {
            return self.range(slots, lowest);
        }
        let kept = self.paths().filter(|&(slot, _)| slots.has(slot));
        let mut places = slots.enumerate();
        let moved = kept.map(|(slot, route)| {
            let place = places.find(|&(_, other)| other == slot);
            (
                place.map_or(0, |(place, _)| place),
                route,
                self.stale.has(slot),
            )
        });
        Run::new(self.owner(), moved)
    }

    /// The same for slots without a gap, as when a tile is split. Its rows are copied as they are.
    fn range(&self, slots: Slots, lowest: usize) -> Run {
        let present = self.present & slots;
        let first = present.lowest().unwrap_or(lowest);
        let starts = self.starts & slots | Slots::only(first);
        let first_row = (self.starts & Slots::through(first)).size() - 1;
        Run {
            present: present.lowered(lowest),
            stale: (self.stale & slots).lowered(lowest),
            starts: starts.lowered(lowest),
            stretches: starts.size() as u8,
            buffer: routes::excerpt(
                &self.buffer,
                self.widths,
                first_row..first_row + starts.size(),
            ),
            ..*self
        }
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
        routes::warm(&self.buffer, self.widths, self.stretches);
    }

    /// Fetches the route of one slot.
    #[inline(always)]
    pub fn warm_slot(&self, slot: usize) {
        let begun = (self.starts & Slots::through(slot)).size();
        routes::warm_one(&self.buffer, self.widths, begun.saturating_sub(1));
    }

    /// The bytes of its routes.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.buffer.bytes()
    }
}
