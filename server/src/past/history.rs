//! The answer to a request for changes.

use std::sync::Arc;

use archive::past::{ArchiveError, Changes};
use render::history::{Frame, Gap, ViewHistories};
use render::{Refusal, Request};
use rib::{Sink, Time};

use super::{PastError, refusal};
use crate::daemon::Daemon;
use crate::params::HistoryRequest;
use crate::replies::Prepared;

pub struct History {
    pub request: Request,
    changes: Arc<Changes>,
    shows_replaced: bool,
}

impl History {
    /// Finds the files and the gaps. It may wait for a disk or a network.
    pub fn find(daemon: &Daemon, question: HistoryRequest) -> Result<History, PastError> {
        let (
            HistoryRequest {
                request,
                from,
                until,
                after,
                shows_replaced,
            },
            past,
        ) = (question, daemon.past.get().ok_or(Refusal::NoArchive)?);
        request.check_filter(&daemon.rib.catalog())?;
        let until = match (until, past.now()) {
            (until, Some(now)) => until.unwrap_or(now).min(now),
            (until, None) if past.status().is_some() => {
                until.unwrap_or_else(crate::clock::exactly_now)
            }
            (until, None) => until
                .map_or_else(|| past.archive.last_time(), Ok)
                .map_err(refusal)?,
        };
        if let Some(from) = from.filter(|&from| from > until) {
            return Err(Refusal::NotArchived(format!(
                "{from} is after the archive, which ends at {until}"
            ))
            .into());
        }
        let permit = past.admit(until, &daemon.settings().limits)?;
        match past
            .archive
            .changes(&request, (from, until), after, (daemon.rib.roas(), permit))
        {
            Ok(changes) => Ok(History {
                request,
                changes: Arc::new(changes),
                shows_replaced,
            }),
            Err(expired @ ArchiveError::Expired) => Err(PastError::Expired(expired.to_string())),
            Err(error) => Err(refusal(error).into()),
        }
    }

    /// The first time and the last.
    pub fn times(&self) -> [Time; 2] {
        self.changes.times
    }

    pub fn walks(&self) -> ViewHistories {
        Box::new(self.changes.walks(&self.request))
    }

    pub fn prepared(self) -> Prepared {
        let frame = Frame {
            times: self.times(),
            gaps: self.changes.gaps.clone(),
            shows_replaced: self.shows_replaced,
        };
        let reply = render::history::respond(&self.request, frame, self.walks());
        Prepared::of(&self.request, reply, Some(Gap::status(&self.changes.gaps)))
    }
}
