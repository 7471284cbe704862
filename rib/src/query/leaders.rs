//! The two best paths of each prefix of a tile, found a run at a time and from grades alone.
//!
//! That settles most prefixes of a query that wants one row of each: the best paths, or one peer's.

use std::hint::select_unpredictable as select;

use arrayvec::ArrayVec;

use super::Row;
use crate::best::{Grade, PeerOrder, reason_over};
use crate::table::{Run, Slots, Stretch, WIDTH};
use crate::{SelectionReason, Snapshot};

/// Worse than any grade.
const ABSENT: u8 = u8::MAX;

/// A path's grade, and the index of its run.
#[derive(Clone, Copy)]
struct Contender(u8, u8);

impl Contender {
    fn grade(self) -> Grade {
        Grade(self.0)
    }
}

/// One contender for each slot, laid out so that many slots are compared at once.
struct Contenders {
    grades: [u8; WIDTH],
    runs: [u8; WIDTH],
}

impl Contenders {
    const NONE: Contenders = Contenders {
        grades: [ABSENT; WIDTH],
        runs: [0; WIDTH],
    };

    #[inline(always)]
    fn get(&self, slot: usize) -> Contender {
        Contender(self.grades[slot], self.runs[slot])
    }
}

/// The best path of a slot.
#[derive(Clone, Copy)]
pub(super) struct Best {
    /// The index of its run.
    run: u8,
    /// How many paths the slot has.
    paths: u8,
    reason: SelectionReason,
}

impl Best {
    #[inline(always)]
    pub fn run(self, stretch: Stretch<'_>) -> &Run {
        &stretch.columns.runs[usize::from(self.run)]
    }

    #[inline(always)]
    pub fn row(self, snapshot: &Snapshot, stretch: Stretch<'_>, slot: usize) -> Row {
        Row {
            path_count: self.paths.into(),
            best: Some(self.reason),
            ..Row::unranked(
                snapshot,
                stretch.keys.place(slot).path_in(self.run(stretch)),
            )
        }
    }
}

pub(super) struct Leaders<'a> {
    snapshot: &'a Snapshot,
    order: &'a PeerOrder,
    stretch: Stretch<'a>,
    /// The slots that it knows all paths of.
    known: Slots,
    first: Contenders,
    second: Contenders,
    paths: [u8; WIDTH],
}

impl<'a> Leaders<'a> {
    /// `None` if ranking each prefix is as quick, or if the tile has too many runs.
    pub fn of(snapshot: &'a Snapshot, stretch: Stretch<'a>) -> Option<Leaders<'a>> {
        let runs = &stretch.columns.runs;
        if !(2..=usize::from(u8::MAX)).contains(&runs.len()) || stretch.slots.size() < 8 {
            return None;
        }
        stretch.columns.warm();
        let order = snapshot.peer_order();
        // A run that is not among the snapshot's peers has only prefixes that have changed since.
        let present = (0..u8::MAX)
            .zip(runs)
            .filter(|(_, run)| !(run.present & stretch.slots).is_empty() && order.has(run.peer));
        let mut by_place: ArrayVec<(u16, u8), { u8::MAX as usize }> = present
            .map(|(index, run)| (order.get(run.peer).place, index))
            .collect();
        by_place.sort_unstable();
        let (mut first, mut second, mut paths) = (Contenders::NONE, Contenders::NONE, [0; WIDTH]);
        // In this order, a later run needs a better grade to pass an earlier one.
        for (_, run) in by_place {
            let grades = runs[usize::from(run)].grades(Grade(ABSENT));
            for (slot, &grade) in grades.iter().enumerate() {
                let (is_first, is_second) =
                    (grade < first.grades[slot], grade < second.grades[slot]);
                second.runs[slot] = select(
                    is_first,
                    first.runs[slot],
                    select(is_second, run, second.runs[slot]),
                );
                second.grades[slot] = second.grades[slot].min(first.grades[slot].max(grade));
                first.runs[slot] = select(is_first, run, first.runs[slot]);
                first.grades[slot] = first.grades[slot].min(grade);
                paths[slot] += u8::from(grade != ABSENT);
            }
        }
        Some(Leaders {
            snapshot,
            order,
            stretch,
            known: !stretch.columns.loose_slots(),
            first,
            second,
            paths,
        })
    }

    fn run(&self, contender: Contender) -> &Run {
        &self.stretch.columns.runs[usize::from(contender.1)]
    }

    fn shares_as(&self, run: &Run) -> bool {
        self.order.get(run.peer).shares_as
    }

    /// The leader, if the prefix has only usual paths.
    fn leader(&self, slot: usize) -> Option<Contender> {
        Some(self.first.get(slot))
            .filter(|first| self.known.has(slot) && first.grade() != Grade::UNUSUAL)
    }

    /// `None` if it takes a full ranking, since MEDs may have a say.
    pub fn best(&self, slot: usize) -> Option<Best> {
        let first = self.leader(slot).filter(|first| first.0 != ABSENT)?;
        let second = self.second.get(slot);
        let reason = if second.0 == ABSENT {
            SelectionReason::OnlyPath
        } else {
            let [best, next] = [first, second].map(|contender| self.run(contender));
            if first.grade() == second.grade() && (self.shares_as(best) || self.shares_as(next)) {
                return None;
            }
            reason_over(
                self.snapshot,
                (first.grade(), best.peer),
                (second.grade(), next.peer),
            )
        };
        Some(Best {
            run: first.1,
            paths: self.paths[slot],
            reason,
        })
    }

    /// Its row.
    pub fn best_row(&self, slot: usize) -> Option<Row> {
        Some(self.best(slot)?.row(self.snapshot, self.stretch, slot))
    }

    /// The row of the path that a run has there. `None` if it takes a full ranking.
    pub fn row_of(&self, slot: usize, run: &Run, needs_group: bool) -> Option<Row> {
        let first = self.leader(slot)?;
        let leader = self.run(first);
        if leader.owner() == run.owner() {
            return self.best_row(slot);
        }
        let row = Row {
            path_count: self.paths[slot].into(),
            ..Row::unranked(self.snapshot, self.stretch.keys.place(slot).path_in(run))
        };
        let may_win = self.shares_as(leader) && row.path.grade == first.grade();
        let may_lose_group = needs_group && self.shares_as(run);
        (!may_win && !may_lose_group).then_some(row)
    }
}
