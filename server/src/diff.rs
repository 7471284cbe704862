//! The two sides of a diff.

use render::diff::Diff;
use render::{Refusal, Request};
use rib::{Reason, Snapshot, Snapshots, Status, Wanted};

use crate::daemon::Daemon;
use crate::replies::Prepared;

/// The request's own view, and the other.
#[derive(Clone)]
pub struct Sides(pub [Snapshot; 2]);

impl Sides {
    /// Two of the present are of one instant.
    pub fn of(daemon: &Daemon, request: &Request) -> Result<Sides, Refusal> {
        let other = request.other_side();
        if request.at.is_some() || other.at.is_some() {
            return Ok(Sides([
                daemon.snapshots(request)?.first(),
                daemon.snapshots(&other)?.first(),
            ]));
        }
        let choose = |catalog: &rib::Catalog| {
            Ok([request.selections(catalog)?, other.selections(catalog)?].concat())
        };
        let wanted = Wanted::Paths(request.families.list());
        let both: Snapshots = daemon
            .read(|rib| rib.snapshots::<Refusal>(request.subject.aspect(), wanted, choose))?;
        request.check_filter(both.catalog())?;
        Ok(Sides([both.get(0), both.get(1)]))
    }

    /// The worst state of all that is compared, and the reason of each side.
    pub fn status(&self, request: &Request) -> Status {
        let families = request.compared_families(&self.0);
        let [here, there] = self.0.each_ref().map(|side| {
            let worst = render::worst(families.iter().map(|&family| render::status(side, family)));
            worst.unwrap_or_else(|| render::status(side, request.families.list()[0]))
        });
        let text = match [&here.reason.text, &there.reason.text] {
            [here, there] if here == there => here.to_string(),
            [here, there] => format!("here: {here}; there: {there}"),
        };
        let reason = Reason::doubt(here.reason.caveats | there.reason.caveats, text);
        Status::new(
            here.state.max(there.state),
            here.since.max(there.since),
            reason,
        )
    }

    pub fn prepared(self, request: &Request) -> Result<Prepared, Refusal> {
        let status = self.status(request);
        Ok(Prepared::walk(
            Diff::new(request, self.0)?.into_reply(),
            request.format,
            Some(status),
        ))
    }
}
