//! Looks up a few dozen prefixes at once, so that their cache misses overlap.

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::Cursor;
use crate::query::bests::Bests;
use crate::table::{Spot, WARM_BATCH};
use crate::{Destination, Prefix, QueryError, Reach, Row, Snapshot, warm_at};

/// With fewer runs in a tile, ranking one prefix is as quick as remembering.
const LEAST_RUNS: usize = 2;

/// What a lookup will come to. It holds until the cursor pauses.
#[derive(Clone, Copy)]
pub enum Foreseen {
    /// No path.
    Nothing,
    /// This one.
    Only(Row),
    /// What an exact lookup of this prefix finds.
    At(Prefix),
    /// It takes a walk to know.
    Unknown,
}

type Spots<'a> = ArrayVec<Option<Spot<'a>>, WARM_BATCH>;

impl Cursor {
    /// Tells it how many lookups it will make together with its forks.
    pub fn expect_lookups(&mut self, snapshot: &Snapshot, lookups: u64) {
        /// A tile must be met a few times for its ranking to pay.
        const PREFIXES_PER_LOOKUP: u64 = 16;
        let table = snapshot.table(self.family);
        let is_worthwhile = lookups * PREFIXES_PER_LOOKUP > table.prefixes()
            && table.paths() > 2 * table.prefixes();
        if is_worthwhile && self.selector.wants_best_alone(snapshot) && self.can_foresee(snapshot) {
            self.bests = Some(Arc::new(Bests::new()));
        }
    }

    fn can_foresee(&self, snapshot: &Snapshot) -> bool {
        self.family.is_unicast()
            && snapshot.time().is_none()
            && snapshot.beside(self.family).is_none()
    }

    /// Appends what each of some lookups in its family will come to, and makes those that take a walk faster.
    pub fn foresee(
        &mut self,
        snapshot: &mut Snapshot,
        lookups: &[(Prefix, Reach)],
        answers: &mut Vec<Foreseen>,
    ) -> Result<(), QueryError> {
        if snapshot.time().is_some() {
            answers.extend(lookups.iter().map(|_| Foreseen::Unknown));
            return Ok(snapshot.foresee(self.family, lookups.iter().map(|&(prefix, _)| prefix))?);
        }
        for lookups in lookups.chunks(WARM_BATCH) {
            let start = answers.len();
            answers.resize(start + lookups.len(), Foreseen::Unknown);
            if self.can_foresee(snapshot) {
                self.settle(snapshot, lookups, &mut answers[start..])?;
            }
            let walked = lookups.iter().zip(&answers[start..]);
            let walked = walked.filter_map(|(&(target, _), answer)| match *answer {
                Foreseen::At(prefix) => Some(prefix),
                Foreseen::Unknown => Some(target),
                Foreseen::Nothing | Foreseen::Only(_) => None,
            });
            snapshot.warm(self.family, walked)?;
        }
        Ok(())
    }

    /// Answers those lookups that no change since the snapshot has a bearing on.
    fn settle(
        &mut self,
        snapshot: &mut Snapshot,
        lookups: &[(Prefix, Reach)],
        answers: &mut [Foreseen],
    ) -> Result<(), QueryError> {
        snapshot.resume(self.family)?;
        if !snapshot.access.pasts_mut()?.0[0].learn_changes(lookups.len())? {
            return Ok(());
        }
        let past = &snapshot.access.pasts()?[0];
        let Some(table) = past.table() else {
            return Ok(());
        };
        let targets: ArrayVec<Destination, WARM_BATCH> =
            lookups.iter().map(|&(prefix, _)| prefix.into()).collect();
        let mut spots = Spots::new();
        table.longest_matches(&targets, &mut spots);
        for ((spot, answer), &(target, reach)) in spots.iter_mut().zip(&mut *answers).zip(lookups) {
            let longest = spot.as_ref().map(|spot| spot.prefix);
            let found = longest.filter(|&prefix| reach == Reach::Longest || prefix == target);
            let is_plain = matches!(reach, Reach::Longest | Reach::Exact);
            if is_plain && !past.may_have_changed(target, longest.map_or(0, Prefix::length)) {
                *answer = found.map_or(Foreseen::Nothing, Foreseen::At);
            }
            spot.take_if(|spot| {
                !matches!(answer, Foreseen::At(_)) || spot.stretch.columns.runs.len() < LEAST_RUNS
            });
        }
        self.recall_bests(snapshot, &spots, answers)
    }

    /// Each pass fetches what the next one reads.
    fn recall_bests(
        &mut self,
        snapshot: &Snapshot,
        spots: &Spots<'_>,
        answers: &mut [Foreseen],
    ) -> Result<(), QueryError> {
        let Some(bests) = &self.bests else {
            return Ok(());
        };
        spots.iter().flatten().for_each(|spot| bests.warm(spot));
        let mut tiles = ArrayVec::<_, WARM_BATCH>::new();
        for (at, spot) in spots.iter().enumerate() {
            if let Some(spot) = spot
                && let Some(tile) = bests.of(snapshot, spot)
            {
                crate::cache::warm_ends(tile);
                warm_at(&tile.slots, spot.slot);
                tiles.push((at, spot, tile));
            }
        }
        let mut found = ArrayVec::<_, WARM_BATCH>::new();
        for (at, spot, tile) in tiles {
            if let Some(best) = tile.at(spot) {
                crate::cache::warm_ends(best.run(spot.stretch));
                found.push((at, spot, best));
            }
        }
        for (_, spot, best) in &found {
            best.run(spot.stretch).warm_slot(spot.slot);
        }
        for &(at, spot, best) in &found {
            let row = best.row(snapshot, spot.stretch, spot.slot);
            snapshot.warm_sets([row.path.attrs]);
            answers[at] = Foreseen::Only(row);
        }
        for answer in answers {
            if let Foreseen::Only(row) = answer
                && !self.selector.filter.passes(snapshot, &row.path)?
            {
                *answer = Foreseen::Nothing;
            }
        }
        Ok(())
    }
}
