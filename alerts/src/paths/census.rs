//! Counts the findings of one snapshot, in short steps.

use rib::{Bundles, Cursor, Family, Filter, Part, QueryError, Reach, Scope, Snapshot};

use super::{Judge, Plan, Tally};

pub(crate) struct Census {
    snapshot: Snapshot,
    judge: Judge,
    /// Those that it has yet to begin.
    scopes: Vec<Scope>,
    cursor: Option<Cursor>,
    pub tally: Tally,
}

impl Plan {
    /// The parts of a view that can have a finding.
    pub fn scopes(&self) -> Vec<Scope> {
        let is_watched = |family| {
            let mut watches = self.watches.iter();
            watches.any(|&(place, _)| self.settings.watches[place].family == family)
        };
        let scope_of = |family: Family| {
            if is_watched(family) || family.is_unicast() && self.verifies() {
                return Some(Scope::all(family));
            }
            (family.is_unicast() && self.has_own_space()).then(|| Scope {
                reach: Reach::Longer,
                prefixes: self.settings.network.prefixes().into(),
                ..Scope::all(family)
            })
        };
        Family::ALL.into_iter().filter_map(scope_of).collect()
    }
}

fn bits(word: u64) -> impl Iterator<Item = usize> {
    let without_lowest = |&rest: &u64| Some(rest & rest.wrapping_sub(1));
    let rests = std::iter::successors(Some(word), without_lowest).take_while(|&rest| rest != 0);
    rests.map(|rest| rest.trailing_zeros() as usize)
}

/// The paths of a bundle are judged together, but for those that may have a finding.
fn count_bundles(judge: &mut Judge, snapshot: &Snapshot, bundles: Bundles<'_>, tally: &mut Tally) {
    Part::ALL.into_iter().for_each(|part| bundles.warm(part));
    let present = bundles
        .list
        .iter()
        .fold(0, |all, bundle| all | bundle.prefixes());
    let plain = bits(present).filter(|&bit| judge.is_plain(bundles.prefix(bit)));
    let plain = plain.fold(0, |all, bit| all | 1 << bit);
    for bundle in bundles.list {
        judge.foresee(snapshot.attrs(bundle.attrs()));
    }
    for bundle in bundles.list {
        let attrs = snapshot.attrs(bundle.attrs());
        let mut together = bundle.prefixes() & plain;
        if together != 0 {
            let path = bundles.row(bundle, together).path;
            if !judge.count_unless_leak(
                snapshot,
                (&path, attrs),
                together.count_ones().into(),
                tally,
            ) {
                together = 0;
            }
        }
        for bit in bits(bundle.prefixes() & !together) {
            let path = bundles.row(bundle, 1 << bit).path;
            judge.count(snapshot, (&path, attrs), 1, tally);
        }
    }
}

impl Census {
    pub fn new(snapshot: Snapshot, plan: Plan) -> Census {
        let mut scopes = plan.scopes();
        scopes.retain(|scope| snapshot.table(scope.family).paths() > 0);
        Census {
            judge: Judge::new(plan, snapshot.time()),
            snapshot,
            scopes,
            cursor: None,
            tally: Tally::default(),
        }
    }

    /// Takes a step. Returns `false` if there was none left.
    pub fn step(&mut self) -> Result<bool, QueryError> {
        self.cursor.take_if(|cursor| cursor.is_finished());
        let Some(cursor) = &mut self.cursor else {
            let begin = |scope| {
                let mut cursor = Cursor::new(&self.snapshot, scope, Filter::default());
                cursor.ignore_best();
                cursor.ignore_best_of_neighbor();
                cursor
            };
            self.cursor = self.scopes.pop().map(begin);
            return Ok(self.cursor.is_some());
        };
        let bundled = cursor.step_in_bundles(&mut self.snapshot)?;
        self.judge.forget_sets();
        if let Some(bundled) = bundled {
            let bundles = cursor.bundles(&self.snapshot, bundled)?;
            count_bundles(&mut self.judge, &self.snapshot, bundles, &mut self.tally);
        }
        for row in cursor.rows() {
            let attrs = self.snapshot.attrs(row.path.attrs);
            self.judge
                .count(&self.snapshot, (&row.path, attrs), 1, &mut self.tally);
        }
        cursor.consume(cursor.rows().len());
        Ok(true)
    }

    /// Lets go of the present table until the next step.
    pub fn pause(&mut self) {
        if let Some(cursor) = &mut self.cursor {
            cursor.pause(&mut self.snapshot);
        }
    }
}
