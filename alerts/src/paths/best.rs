//! Whether a router has chosen an offending path as its best.

use rib::{Cursor, Destination, Filter, QueryError, Reach, Scope, Snapshot};

use super::plan::{Duty, Share};
use super::{Finding, Judge, Plan, Tally};

/// The routers' tables, as they are at the time of a look.
pub(crate) trait BestPaths {
    /// Whether the best path of one of these prefixes has the finding. `None` if there is no time to ask.
    fn have(&mut self, site: &str, finding: &Finding, prefixes: &[Destination]) -> Option<bool>;
}

/// The same in a router's table, given the plan of any of its views.
pub(crate) fn has_best(
    mut snapshot: Snapshot,
    plan: &Plan,
    finding: &Finding,
    prefixes: &[Destination],
) -> Result<bool, QueryError> {
    let plan = Plan {
        duty: Duty::Table,
        watches: (0..plan.settings.watches.len())
            .map(|place| (place, Share::All))
            .collect(),
        ..plan.clone()
    };
    let mut judge = Judge::new(plan, snapshot.time());
    let mut tally = Tally::default();
    for family in rib::Family::UNICAST {
        let of_family = prefixes.iter().filter(|prefix| prefix.family() == family);
        let scope = Scope {
            reach: Reach::Exact,
            prefixes: of_family.map(|prefix| prefix.ip()).collect(),
            ..Scope::all(family)
        };
        if scope.prefixes.is_empty() {
            continue;
        }
        let mut cursor = Cursor::new(&snapshot, scope, Filter::best());
        while !cursor.is_finished() {
            cursor.step(&mut snapshot)?;
            judge.forget_sets();
            for row in cursor.rows() {
                judge.count(
                    &snapshot,
                    (&row.path, snapshot.attrs(row.path.attrs)),
                    1,
                    &mut tally,
                );
            }
            if tally.offences.contains_key(finding) {
                return Ok(true);
            }
            cursor.consume(cursor.rows().len());
        }
    }
    Ok(false)
}
