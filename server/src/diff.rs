//! The two sides of a diff.

use query::diff::{Answer, Comparison, Diff};
use query::{Refusal, Selection};
use rib::{Aspect, Catalog, Snapshots, Wanted};

use crate::daemon::Daemon;
use crate::replies::{Prepared, Work};

/// The views of each side. Those of the present are all of one instant.
pub fn sides(
    daemon: &Daemon,
    here: &Selection,
    there: &Selection,
) -> Result<[Snapshots; 2], Refusal> {
    if here.at.is_some() || there.at.is_some() {
        return Ok([
            daemon.snapshots(&here.clone().into())?,
            daemon.snapshots(&there.clone().into())?,
        ]);
    }
    let mut boundary = 0;
    let choose = |catalog: &Catalog| {
        let own = here.views.choose(catalog)?;
        boundary = own.len();
        Ok([own, there.views.choose(catalog)?].concat())
    };
    let wanted = Wanted::Paths(here.families.list());
    Ok(daemon
        .rib
        .snapshots::<Refusal>(Aspect::Routes, wanted, choose)?
        .split_at(boundary))
}

pub fn prepare(
    here: &Selection,
    comparison: &Comparison,
    sides: &[Snapshots; 2],
) -> Result<Prepared, Refusal> {
    let reply = render::differences(here, comparison, sides)?;
    let work = if matches!(comparison.answer, Answer::Groups(..)) {
        Work::Count
    } else {
        Work::Walk
    };
    Ok(Prepared {
        work,
        ..Prepared::walk(reply, comparison.answer.format(), Diff::status(here, sides))
    })
}
