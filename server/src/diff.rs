//! The two sides of a diff.

use render::diff::Diff;
use render::{Refusal, Request};
use rib::{Completeness, Snapshot, Snapshots, Wanted};

use crate::daemon::Daemon;
use crate::replies::{Prepared, Work};

/// The request's own view, and the other.
#[derive(Clone)]
pub struct Sides(pub [Snapshot; 2]);

impl Sides {
    /// Two of the present are of one instant.
    pub fn of(daemon: &Daemon, request: &Request) -> Result<Sides, Refusal> {
        let other = request.other_side();
        if request.at.is_some() || other.at.is_some() {
            return Ok(Sides([daemon.snapshots(request)?.first(), daemon.snapshots(&other)?.first()]));
        }
        let choose = |catalog: &rib::Catalog| Ok([request.selections(catalog)?, other.selections(catalog)?].concat());
        let wanted = Wanted::Paths(request.families.list());
        let both: Snapshots = daemon.read(|rib| rib.snapshots::<Refusal>(request.subject.aspect(), wanted, choose))?;
        request.check_filter(both.catalog())?;
        Ok(Sides([both.get(0), both.get(1)]))
    }

    /// The worst state of all that is compared, and the reason of each side.
    pub fn status(&self, request: &Request) -> (Completeness, String) {
        let families = request.compared_families(&self.0);
        let [here, there] = self.0.each_ref().map(|side| {
            let worst = families.iter().copied().max_by_key(|&family| side.state(family));
            let family = worst.unwrap_or(request.families.list()[0]);
            (side.state(family), render::reason(side, family))
        });
        (here.0.max(there.0), if here == there { here.1 } else { format!("here: {}; there: {}", here.1, there.1) })
    }

    pub fn prepared(self, request: &Request) -> Result<Prepared, Refusal> {
        let ((state, reason), format) = (self.status(request), request.format);
        let reply = Diff::new(request, self.0)?.into_reply();
        Ok(Prepared { reply, format, work: Work::Walk, state: Some(state), reason: Some(reason) })
    }
}
