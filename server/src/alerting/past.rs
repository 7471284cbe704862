//! Runs the rules over the daemon's archive.

use std::sync::Arc;

use alerts::{ReplayError, Timeline};
use query::history::{Gap, ViewHistories};
use query::{Families, Refusal, Request, Selection, Views};
use rib::{QueryError, Rpki, Snapshots, Time};

use super::board::Findings;
use crate::daemon::Daemon;
use crate::past::Past;
use crate::settings::Settings;

struct Reader<'a> {
    past: &'a Past,
    /// The same for the whole run.
    rpki: &'a Rpki,
    is_abandoned: &'a dyn Fn() -> bool,
}

impl alerts::Archive for Reader<'_> {
    fn snapshots(&self, request: &Request, time: Time) -> Result<Snapshots, Refusal> {
        self.past.snapshots(request, time, self.rpki.clone())
    }

    fn changes(
        &self,
        selection: &Selection,
        [from, until]: [Time; 2],
    ) -> Result<ViewHistories, Refusal> {
        let changes = self
            .past
            .changes(selection, (Some(from), Some(until)), self.rpki.clone())?;
        Ok(Box::new(Arc::new(changes).walks(selection)))
    }

    fn is_abandoned(&self) -> bool {
        (self.is_abandoned)()
    }
}

pub struct Replayed {
    pub findings: Findings,
    pub gaps: Vec<Gap>,
}

/// The incidents from one time until another, which are by default the ends of the archive.
pub fn replay(
    daemon: &Daemon,
    settings: &Settings,
    times: (Option<Time>, Option<Time>),
    is_abandoned: &dyn Fn() -> bool,
) -> Result<Replayed, ReplayError> {
    let past = daemon.past.get().ok_or(Refusal::NoArchive)?;
    let rpki = daemon.rib.rpki();
    let everything = Selection {
        views: Views::Instances,
        ..Selection::new(Families::Unicast)
    };
    let changes = past.changes(&everything, times, rpki.clone())?;
    let mut events = changes.changes_of_state.clone();
    for batch in changes.sessions().0 {
        events.extend(
            batch
                .map_err(QueryError::from)?
                .iter()
                .map(|change| change.time),
        );
    }
    let timeline = Timeline {
        times: changes.times,
        events,
        restarts: changes.restarts.clone(),
        gaps: changes.gaps,
    };
    let rules = Arc::new(settings.rules_of_alerts());
    let reader = Reader {
        past,
        rpki: &rpki,
        is_abandoned,
    };
    let monitor = alerts::replay(&reader, &timeline, &rules, &rpki)?;
    Ok(Replayed {
        findings: Findings::of(&monitor, &rules),
        gaps: timeline.gaps,
    })
}
