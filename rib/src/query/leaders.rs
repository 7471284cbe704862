//! The two best paths of each prefix of a tile, found a run at a time and from grades alone.
//!
//! That settles most prefixes of a query that wants one row of each: the best paths, or one peer's.

use super::Row;
use crate::best::{Grade, PeerOrder, reason_over};
use crate::path::widen_version;
use crate::table::{Run, Slots, Stretch, WIDTH};
use crate::{Reason, Snapshot};

/// A path's grade, its peer's place and the index of its run. Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Contender(u32);

impl Contender {
    const NONE: Contender = Contender(u32::MAX);

    #[inline(always)]
    fn new(grade: Grade, place: u16, run: usize) -> Contender {
        Contender(u32::from(grade.0) << 24 | u32::from(place) << 8 | run as u32)
    }

    fn grade(self) -> Grade {
        Grade((self.0 >> 24) as u8)
    }

    fn run(self) -> usize {
        (self.0 & 0xff) as usize
    }
}

pub(super) struct Leaders<'a> {
    snapshot: &'a Snapshot,
    order: &'a PeerOrder,
    stretch: Stretch<'a>,
    /// The slots that it knows all paths of.
    known: Slots,
    first: [Contender; WIDTH],
    second: [Contender; WIDTH],
    paths: [u8; WIDTH],
}

impl<'a> Leaders<'a> {
    /// `None` if ranking each prefix is as quick, or if the tile has too many runs.
    pub fn of(snapshot: &'a Snapshot, stretch: Stretch<'a>) -> Option<Leaders<'a>> {
        let runs = &stretch.columns.runs;
        if !(2..=usize::from(u8::MAX)).contains(&runs.len()) || stretch.slots.size() < 8 {
            return None;
        }
        let order = snapshot.peer_order();
        let (mut first, mut second, mut paths) = ([Contender::NONE; WIDTH], [Contender::NONE; WIDTH], [0; WIDTH]);
        // A run that is not among the snapshot's peers has only prefixes that have changed since.
        for (index, run) in runs.iter().enumerate().filter(|(_, run)| !(run.present & stretch.slots).is_empty()) {
            let place = order.get(run.peer).place;
            for (slot, route) in run.routes() {
                let contender = Contender::new(route.grade, place, index);
                second[slot] = second[slot].min(first[slot].max(contender));
                first[slot] = first[slot].min(contender);
                paths[slot] += 1;
            }
        }
        Some(Leaders { snapshot, order, stretch, known: !stretch.columns.loose_slots(), first, second, paths })
    }

    fn run(&self, contender: Contender) -> &Run {
        &self.stretch.columns.runs[contender.run()]
    }

    fn shares_as(&self, run: &Run) -> bool {
        self.order.get(run.peer).shares_as
    }

    /// The leader, if the prefix has only usual paths.
    fn leader(&self, slot: usize) -> Option<Contender> {
        Some(self.first[slot]).filter(|first| self.known.has(slot) && first.grade() != Grade::UNUSUAL)
    }

    fn row(&self, slot: usize, run: &Run, best: Option<Reason>) -> Row {
        let path = self.stretch.keys.place(slot).path_in(run);
        let prefix_version = widen_version(path.prefix_version, self.snapshot.taken_at);
        Row { path_count: self.paths[slot].into(), best, ..Row::alone(path, prefix_version) }
    }

    /// The row of the best path. `None` if it takes a full ranking, since MEDs may have a say.
    #[inline]
    pub fn best_row(&self, slot: usize) -> Option<Row> {
        let (first, second) = (self.leader(slot)?, self.second[slot]);
        if second == Contender::NONE {
            return Some(self.row(slot, self.run(first), Some(Reason::OnlyPath)));
        }
        let [best, next] = [first, second].map(|contender| self.run(contender));
        if first.grade() == second.grade() && (self.shares_as(best) || self.shares_as(next)) {
            return None;
        }
        let reason = reason_over(self.snapshot, (first.grade(), best.peer), (second.grade(), next.peer));
        Some(self.row(slot, best, Some(reason)))
    }

    /// The row of the path that a run has there. `None` if it takes a full ranking.
    #[inline]
    pub fn row_of(&self, slot: usize, run: &Run, needs_group: bool) -> Option<Row> {
        let first = self.leader(slot)?;
        let leader = self.run(first);
        if leader.owner() == run.owner() {
            return self.best_row(slot);
        }
        let row = self.row(slot, run, None);
        let may_win = self.shares_as(leader) && row.path.grade == first.grade();
        (!may_win && !(needs_group && self.shares_as(run))).then_some(row)
    }
}
